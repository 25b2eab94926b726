//! A folder or a repository as one snapshot: each text file under a heading, in Lore's form.

use std::fmt::Write;
use std::path::Path;

use lore_decide::sources::Text;
use lore_engine::text::one_line;
use lore_engine::{Code, Error, MAX_SOURCE_BYTES, Result};

use super::file::{extension_of, extract};
use super::read::too_large;
use super::{Collection, FoundInput, Gates, LeftOut, expand_whole, file_uri, name_of, read_limited, real_path};
use crate::git::Checkout;

/// Lore leaves these out, and a snapshot's id depends on what is in it.
const GENERATED_FOLDERS: [&str; 6] = [".git", ".lore", "node_modules", "dist", "build", "coverage"];

pub(super) fn directory(given: &Path, gates: &Gates) -> Result<Collection> {
    let real = real_path(given)?;
    if !real.is_dir() {
        return Err(Error::invalid(format!("{} is not a folder", given.display()), "Use --kind file"));
    }
    let listed = expand_whole(given, gates)?;
    snapshot("directory", &real, format!("# 目录快照：{}\n", name_of(&real)), listed.found, listed.skipped, gates)
}

/// The tracked files, as they are in the working tree.
pub(super) fn repository(given: &Path, gates: &Gates) -> Result<Collection> {
    let repository = Checkout::around(&real_path(given)?)?;
    let top = repository.top.clone();
    let (mut found, mut skipped, mut rules) = (Vec::new(), Vec::new(), gates.rules_within(&top));
    for name in repository.tracked_files()? {
        let path = top.join(&name);
        let reason = match dunce::canonicalize(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Some("it is not in the working tree".into()),
            Ok(real) if real != path => Some("it is a symbolic link, and those are not followed".into()),
            Ok(real) if real.is_dir() => Some("it is a submodule; add it as a source of its own".into()),
            _ => rules.reason_to_ignore(&name)?,
        };
        match reason {
            Some(reason) => skipped.push(LeftOut { input: name, reason }),
            None => found.push(FoundInput { path: Some(path), input: name.clone(), name, is_named: false }),
        }
    }
    let heading = format!("# Git 仓库快照：{}\n\n- HEAD: `{}`\n", name_of(&top), repository.head()?);
    snapshot("git", &top, heading, found, skipped, gates)
}

fn snapshot(
    kind: &str,
    top: &Path,
    mut text: String,
    mut files: Vec<FoundInput>,
    mut skipped: Vec<LeftOut>,
    gates: &Gates,
) -> Result<Collection> {
    let heading_bytes = text.len();
    files.sort_by(|a, b| a.name.cmp(&b.name));
    for FoundInput { path, input, name, .. } in files {
        let content = match name.split('/').rev().skip(1).find(|folder| GENERATED_FOLDERS.contains(folder)) {
            Some(folder) => Err(format!("it is under {folder}/, which holds generated files")),
            None => read(&path.unwrap_or_default(), &input, gates, &mut skipped)?,
        };
        match content {
            Ok(content) => {
                gates.refuse_secrets(&content, &input)?;
                let longest = content
                    .lines()
                    .map(|line| line.trim_start().bytes().take_while(|byte| *byte == b'`').count())
                    .max();
                let fence = "`".repeat(longest.unwrap_or(0).max(3) + 1);
                let _ = write!(text, "\n## {}\n\n{fence}text\n{}\n{fence}\n", one_line(&name), content.trim_end());
            }
            Err(reason) => skipped.push(LeftOut { input, reason }),
        }
        if text.len() > MAX_SOURCE_BYTES {
            let next_step =
                "Use `lore ingest`, which makes a source of each file, or leave some out with .loreignore".into();
            return Err(Error { next_step, ..too_large(&format!("the text in {}", top.display()), MAX_SOURCE_BYTES) });
        }
    }
    if text.len() == heading_bytes {
        let cause = format!("{} holds no text file that can be read", top.display());
        return Err(Error::new(
            Code::SourceNotFound,
            cause,
            "Check the path, its ignore rules, and that its drive is mounted",
        ));
    }
    Ok(Collection { skipped, ..Collection::of_text(kind, file_uri(top)?, name_of(top), "md", text) })
}

/// A file's text, or why it is left out. HTML, JSON and light markup in a folder are source code, and stay as they are.
fn read(path: &Path, name: &str, gates: &Gates, gaps: &mut Vec<LeftOut>) -> Result<Result<String, String>> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_SOURCE_BYTES as u64) {
        return Ok(Err("it is larger than the limit of 100 MiB".into()));
    }
    let (bytes, extension) = (read_limited(path, MAX_SOURCE_BYTES)?, extension_of(path));
    if lore_convert::conversations::Kind::of(&bytes, &extension).is_some() {
        return Ok(Err(super::conversation::UNNAMED.into()));
    }
    let is_markup = lore_convert::Format::of(&bytes, &extension)
        .map_or(extension.contains("json"), |format| format.keeps_lines() || format.name() == "html");
    let extension = if is_markup { "txt" } else { &extension };
    let extracted = extract(&bytes, extension, None, name, gates).inspect(|read| gaps.extend_from_slice(&read.skipped));
    Ok(match extracted.map(|extracted| extracted.text) {
        Ok(Text::SameAsBytes) => Ok(String::from_utf8_lossy(&bytes).into()),
        Ok(Text::Extracted(text)) => Ok(text),
        Ok(Text::None) => Err("it is not text".into()),
        Err(error) => Err(error.cause),
    })
}
