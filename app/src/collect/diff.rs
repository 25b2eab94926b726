//! What changed between a revision and HEAD, in the form of `git diff`, without ignored files.

use std::collections::BTreeSet;
use std::path::Path;

use lore_engine::text::decode;
use lore_engine::{Error, MAX_SOURCE_BYTES, Result};
use similar::TextDiff;
use url::form_urlencoded::Serializer;

use super::read::too_large;
use super::repository::{self, TrackedFile};
use super::{Collection, Gates, LeftOut, file_uri, name_of};

pub(super) fn collect(given: &Path, revision: &str, gates: &Gates) -> Result<Collection> {
    let (repository, top) = repository::open(given)?;
    repository::head(&repository)?;
    let (old, new) = (repository::files_at(&repository, revision)?, repository::files_at(&repository, "HEAD")?);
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
    for (path, source) in changed.iter().zip(&sources).filter(|(path, _)| !sources.contains(&Some(**path))) {
        let side =
            |entry: Option<&TrackedFile>| entry.map_or(Ok(Vec::new()), |entry| repository::content(&repository, entry));
        let (before, after) = (old.get(*path), new.get(*path));
        let patch = match source {
            Some(from) => {
                format!("diff --git a/{from} b/{path}\nsimilarity index 100%\nrename from {from}\nrename to {path}\n")
            }
            None => {
                let (old, new) = (side(before)?, side(after)?);
                header(path, before, after) + &body(path, before.map(|_| &*old), after.map(|_| &*new))
            }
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

fn header(path: &str, before: Option<&TrackedFile>, after: Option<&TrackedFile>) -> String {
    let id = |entry: Option<&TrackedFile>| entry.map_or("0000000".into(), |(_, id)| id.to_hex_with_len(7).to_string());
    let index = format!("index {}..{}", id(before), id(after));
    let details = match (before, after) {
        (Some((old, _)), Some((new, _))) if old == new => format!("{index} {new}\n"),
        (Some((old, a)), Some((new, b))) => {
            format!("old mode {old}\nnew mode {new}\n{}", if a == b { String::new() } else { index + "\n" })
        }
        (Some((old, _)), None) => format!("deleted file mode {old}\n{index}\n"),
        (None, new) => format!("new file mode {}\n{index}\n", new.map_or("", |(mode, _)| mode)),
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
