//! reStructuredText, AsciiDoc and Org as Markdown, line for line. A fence takes the place of a marker or a blank line.

pub(crate) mod asciidoc;
pub(crate) mod org;
pub(crate) mod rst;

const FENCE: &str = "````";
const ADMONITIONS: &str = "note warning tip important caution danger attention hint error seealso admonition deprecated versionadded versionchanged";

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn heading(level: usize, words: &str) -> String {
    format!("{} {}", "#".repeat(level.clamp(1, 6)), words.trim())
}

fn joined(lines: Vec<String>) -> String {
    lines.join("\n") + "\n"
}

/// The character of a line that only repeats one, as under a title.
fn rule_of(line: &str) -> Option<char> {
    let line = line.trim_end();
    line.chars().next().filter(|c| c.is_ascii_punctuation() && line.len() > 2 && line.chars().all(|other| other == *c))
}
