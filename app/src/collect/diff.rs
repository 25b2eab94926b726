//! What changed between a revision and HEAD, in the form of `git diff`, without ignored files.

use std::collections::BTreeSet;
use std::path::Path;

use lore_engine::text::decode;
use lore_engine::{Error, MAX_SOURCE_BYTES, Result};
use similar::TextDiff;
use url::form_urlencoded::Serializer;

use super::read::too_large;
use super::{Collection, Gates, LeftOut, file_uri, name_of, real_path};
use crate::git::{Checkout, TreeEntry};

/// So many files are read from git at a time.
const FILES_AT_ONCE: usize = 32;

pub(super) fn collect(given: &Path, revision: &str, gates: &Gates) -> Result<Collection> {
    let repository = Checkout::around(&real_path(given)?)?;
    let (top, head) = (repository.top.clone(), repository.head()?);
    let (old, new) = (repository.files_at(revision)?, repository.files_at(&head)?);
    let (mut text, mut skipped, mut rules, mut changed) =
        (String::new(), Vec::new(), gates.rules_within(&top), Vec::new());
    for path in old
        .keys()
        .chain(new.keys())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter(|path| old.get(*path) != new.get(*path))
    {
        match rules.reason_to_ignore(path)? {
            Some(reason) => skipped.push(LeftOut { input: path.clone(), reason }),
            None => changed.push(path),
        }
    }
    // A file that only moved is one entry, at its new path.
    let mut gone: Vec<&String> = changed.iter().copied().filter(|path| !new.contains_key(*path)).collect();
    let mut source_of = |path: &&String| {
        let at = gone.iter().position(|gone| !old.contains_key(*path) && old.get(*gone) == new.get(*path))?;
        Some(gone.remove(at))
    };
    let sources: Vec<_> = changed.iter().map(&mut source_of).collect();
    let shown = Vec::from_iter(changed.iter().zip(&sources).filter(|(path, _)| !sources.contains(&Some(**path))));
    let mut contents = Vec::new().into_iter();
    for (place, (path, source)) in shown.iter().enumerate() {
        if place % FILES_AT_ONCE == 0 {
            let sides = shown[place..].iter().take(FILES_AT_ONCE).flat_map(|(path, source)| {
                [old.get(**path), new.get(**path)].map(|side| side.filter(|_| source.is_none()))
            });
            contents = repository.contents(&Vec::from_iter(sides))?.into_iter();
        }
        let [before, after] = [(); 2].map(|()| contents.next().flatten());
        let patch = match source {
            Some(from) => {
                format!("diff --git a/{from} b/{path}\nsimilarity index 100%\nrename from {from}\nrename to {path}\n")
            }
            None => header(path, old.get(**path), new.get(**path)) + &body(path, before.as_deref(), after.as_deref()),
        };
        gates.refuse_secrets(&patch, &format!("the diff of {path}"))?;
        text += &patch;
        if text.len() > MAX_SOURCE_BYTES {
            return Err(Error {
                next_step: "Give a later --revision".into(),
                ..too_large("the diff", MAX_SOURCE_BYTES)
            });
        }
    }
    if text.is_empty() {
        let but = if skipped.is_empty() { "" } else { " but ignored files" };
        return Err(Error::invalid(
            format!("nothing{but} changed between {revision} and HEAD"),
            "Give an earlier --revision",
        ));
    }
    let query = Serializer::new(String::new())
        .append_pair("repository", &file_uri(&top)?)
        .append_pair("base", revision)
        .finish();
    let (uri, title) = (format!("lore+git-diff://snapshot?{query}"), format!("{}：{revision}..HEAD", name_of(&top)));
    Ok(Collection { skipped, ..Collection::of_text("git_diff", uri, title, "diff", text) })
}

fn header<'a>(path: &str, before: Option<&'a TreeEntry>, after: Option<&'a TreeEntry>) -> String {
    let id = |entry: Option<&'a TreeEntry>| entry.and_then(|entry| entry.id.get(..7)).unwrap_or("0000000");
    let index = format!("index {}..{}", id(before), id(after));
    let details = match (before, after) {
        (Some(old), Some(new)) if old.mode == new.mode => format!("{index} {}\n", new.mode),
        (Some(old), Some(new)) => {
            let index = if old.id == new.id { String::new() } else { index + "\n" };
            format!("old mode {}\nnew mode {}\n{index}", old.mode, new.mode)
        }
        (Some(old), None) => format!("deleted file mode {}\n{index}\n", old.mode),
        (None, new) => format!("new file mode {}\n{index}\n", new.map_or("", |new| &new.mode)),
    };
    format!("diff --git a/{path} b/{path}\n{details}")
}

/// The hunks between two versions of a file, of which one may be absent.
pub(super) fn body(path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let name = |tree, side: Option<_>| side.map_or("/dev/null".into(), |_| format!("{tree}/{path}"));
    let (from, to) = (name('a', old), name('b', new));
    let (Some(old), Some(new)) = (decode(old.unwrap_or_default()), decode(new.unwrap_or_default())) else {
        return format!("Binary files {from} and {to} differ\n");
    };
    let (diff, lines) = (TextDiff::from_lines(&*old, &*new), old.lines().collect::<Vec<_>>());
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        // Git names each hunk after the nearest line above it that starts like a definition.
        let above = &lines[..hunk.ops().first().map_or(0, |op| op.old_range().start).min(lines.len())];
        let definition =
            above.iter().rfind(|line| line.starts_with(|c: char| c.is_ascii_alphabetic() || "_$".contains(c)));
        let name =
            definition.map_or(String::new(), |line| format!(" {}", line[..line.floor_char_boundary(80)].trim_end()));
        text += &hunk.to_string().replacen("@@\n", &format!("@@{name}\n"), 1);
    }
    if text.is_empty() { text } else { format!("--- {from}\n+++ {to}\n{text}") }
}
