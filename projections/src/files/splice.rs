//! Changes a few lines of a folder's index, which costs far less than listing thousands of pages again.

use std::borrow::Cow;

use lore_engine::text::names;
use lore_engine::{Hash, Result, VaultLog};
use percent_encoding::percent_decode_str;

use super::Files;
use super::generated::{FOLDERS, group_of, heading_of, index_of, line_for};
use super::manifest::MANIFEST;
use crate::Touched;

/// Each costs a lookup, and listing a folder costs less for each page.
const MAX_CHANGES: usize = 64;

impl Files<'_> {
    /// The generated file at `path`, if it is an index in which `touched` only changes lines of the present sections.
    pub(super) fn spliced_index(&self, log: &VaultLog, path: &str, touched: &Touched) -> Result<Option<String>> {
        let folder = names::folder(path);
        let within = touched.paths.iter().filter_map(|path| path.strip_prefix(folder)?.strip_prefix('/'));
        let changed: Vec<&str> = within.take(MAX_CHANGES + 1).collect();
        // The front page, and the list of folders, depend on other folders.
        let is_local = folder != "wiki" && changed.iter().all(|name| !name.contains('/'));
        if touched.since.is_none() || path != index_of(folder) || !is_local || changed.len() > MAX_CHANGES {
            return Ok(None);
        }
        let Some(written) = self.cache.rows.get(&MANIFEST, path)? else { return Ok(None) };
        let ours = self.disk.read(path).ok().flatten().filter(|bytes| Hash::of(bytes) == written.content);
        let Some(old) = ours.and_then(|bytes| String::from_utf8(bytes).ok()) else { return Ok(None) };

        let mut sections: Vec<(&str, Vec<Cow<str>>)> = Vec::new();
        for line in old.split_inclusive('\n').filter(|line| *line != "\n") {
            match sections.last_mut().filter(|_| line.starts_with('*')) {
                Some((_, lines)) => lines.push(line.into()),
                None => sections.push((line, Vec::new())),
            }
        }
        for name in changed {
            let place_in = |lines: &[Cow<str>]| lines.binary_search_by(|line| listed_name(line).as_ref().cmp(name));
            for (_, lines) in &mut sections {
                _ = place_in(lines).map(|place| lines.remove(place));
            }
            let Some(page) = log.listing_at(&format!("{folder}/{name}"))? else { continue };
            let heading = heading_of(&group_of(&page));
            let section = sections.iter_mut().find(|(known, _)| *known == heading && heading != FOLDERS);
            let Some((_, lines)) = section else { return Ok(None) };
            let (Ok(place) | Err(place)) = place_in(lines);
            lines.insert(place, line_for(&page, folder).into());
        }
        if sections.iter().any(|(_, lines)| lines.is_empty()) {
            return Ok(None);
        }
        let mut text = String::with_capacity(old.len() + 1024);
        for (heading, lines) in &sections {
            text.extend([if text.is_empty() { "" } else { "\n" }, heading, "\n"]);
            text.extend(lines.iter().map(AsRef::<str>::as_ref));
        }
        Ok(Some(text))
    }
}

/// The file that a line of an index links to.
fn listed_name(line: &str) -> Cow<'_, str> {
    let mut is_escaped = false;
    let ends_title = |c: char| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        c == ']' && !was_escaped
    };
    let link = line.find(ends_title).and_then(|at| line[at..].strip_prefix("](")?.split_once(')'));
    percent_decode_str(link.unwrap_or_default().0).decode_utf8_lossy()
}
