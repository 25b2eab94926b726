//! The lines of a file that a fact cites. Only they are stored, each at its own line number.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lore_decide::sources::Collected;
use lore_engine::events::Capture;
use lore_engine::text::{Locator, counted, decode};
use lore_engine::{Error, MAX_SOURCE_BYTES, Result, SourceId};

use super::{Collection, Gates, file_uri, name_of, read_limited, real_path};

const MAX_CITATIONS: usize = 20;
const MAX_BYTES: usize = 64 << 10;

pub(crate) fn lines_of_file(path: &Path) -> Result<String> {
    let bytes = read_limited(path, MAX_SOURCE_BYTES)?;
    let text = decode(&bytes)
        .ok_or_else(|| Error::invalid(format!("{} is not text", path.display()), "Cite lines of a text file"))?;
    Ok(text.into_owned())
}

/// How often `file` has these whole lines. Only spaces at the ends of lines may differ.
pub(crate) fn copies_of(lines: &str, file: &str) -> usize {
    let framed =
        |text: &str| text.trim_matches('\n').lines().flat_map(|line| ["\0", line.trim_end(), "\n"]).collect::<String>();
    framed(file).matches(&framed(lines)).count()
}

/// Each of `citations` is `FILE:A-B` or `FILE:A`. The lines of one file make one source.
pub(crate) fn cited_lines(
    citations: &[String],
    fact: &SourceId,
    gates: &Gates,
) -> Result<Vec<(Collected, Vec<Locator>)>> {
    if citations.len() > MAX_CITATIONS {
        return Err(Error::invalid(format!("a fact can cite at most {MAX_CITATIONS} places"), "Make it several facts"));
    }
    let mut by_file: BTreeMap<PathBuf, Vec<Locator>> = BTreeMap::new();
    for citation in citations {
        let (file, locator) = parse(citation).ok_or_else(|| {
            Error::invalid(
                format!("--cite `{citation}` does not name lines"),
                "Give the file and its lines, such as src/retry.rs:10-24",
            )
        })?;
        by_file.entry(real_path(Path::new(file))?).or_default().push(locator);
    }
    by_file.into_iter().map(|(path, locators)| Ok((collect(&path, &locators, fact, gates)?, locators))).collect()
}

fn parse(citation: &str) -> Option<(&str, Locator)> {
    let (file, range) = citation.trim().rsplit_once([':', '#'])?;
    let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
    let [first, last] = [first, last].map(|number| number.trim_start_matches('L').parse::<usize>().ok());
    let locator = Locator { first: first?, last: last? };
    (1..=locator.last).contains(&locator.first).then_some((file.trim_end_matches(":line"), locator))
}

fn collect(path: &Path, locators: &[Locator], fact: &SourceId, gates: &Gates) -> Result<Collected> {
    gates.refuse_ignored(path)?;
    let (text, name) = (lines_of_file(path)?, path.display().to_string());
    let lines: Vec<&str> = text.lines().collect();
    let mut kept = Vec::new();
    for Locator { first, last } in locators.iter().copied() {
        let cited = lines.get(first - 1..last).ok_or_else(|| {
            Error::invalid(
                format!("{name} has {}, and so no line {last}", counted(lines.len(), "line")),
                "Check the lines",
            )
        })?;
        if cited.iter().all(|line| line.trim().is_empty())
            || cited.iter().map(|line| line.len()).sum::<usize>() > MAX_BYTES
        {
            let cause = format!("lines {first}-{last} of {name} are blank, or are more than 64 KiB");
            return Err(Error::invalid(cause, "Cite the few lines that show the fact"));
        }
        kept.resize(kept.len().max(last), "");
        kept[first - 1..last].copy_from_slice(cited);
    }
    // Where the file has the same lines elsewhere too, a change to these shows only in their number.
    let quotes: Vec<String> =
        locators.iter().map(|locator| lines[locator.first - 1..locator.last].join("\n")).collect();
    let uri = match quotes.iter().map(|quote| copies_of(quote, &text)).sum::<usize>() {
        copies if copies > quotes.len() => format!("{}?copies={copies}#{fact}", file_uri(path)?),
        _ => format!("{}#{fact}", file_uri(path)?),
    };
    let lines = Collection::of_text(Capture::CITED_LINES, uri, name_of(path), "txt", kept.join("\n") + "\n");
    Ok(lines.checked(&name, gates)?.collected)
}
