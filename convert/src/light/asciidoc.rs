//! AsciiDoc.

use super::{ADMONITIONS, FENCE, heading, joined, rule_of};

#[derive(Default)]
struct Reader<'a> {
    /// The delimiter of the code or the comment that is open.
    open: Option<&'a str>,
    /// What the brackets above the next block say.
    attributes: &'a str,
    /// The last number at each level of a list.
    numbers: Vec<usize>,
    /// The line that opened the table.
    table: Option<usize>,
    out: Vec<String>,
}

pub(crate) fn convert(text: &str) -> String {
    let mut reader = Reader::default();
    for line in text.lines().map(str::trim_end) {
        let written = reader.line(line);
        reader.out.push(written);
    }
    joined(reader.out)
}

/// How many of `mark` open the line, and its words.
fn marked(line: &str, mark: char) -> Option<(usize, &str)> {
    let words = line.strip_prefix(mark)?.trim_start_matches(mark).strip_prefix(' ')?;
    Some((line.len() - words.len() - 1, words))
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str) -> String {
        if let Some(open) = self.open {
            self.open = self.open.filter(|_| open != line);
            return if open.starts_with('/') { "" } else { self.open.map_or(FENCE, |_| line) }.into();
        }
        let (is_delimiter, attributes) =
            (line.len() >= 4 && rule_of(line).is_some(), std::mem::take(&mut self.attributes));
        if is_delimiter && line.starts_with(['-', '.', '/', '+']) {
            self.open = Some(line);
            let language = attributes.split(',').nth(1).unwrap_or_default().trim();
            return if line.starts_with('/') { String::new() } else { format!("{FENCE}{language}") };
        }
        if let Some(name) =
            line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|name| !name.contains("] "))
        {
            self.attributes = name;
            let is_admonition = ADMONITIONS.split(' ').any(|own| own.eq_ignore_ascii_case(name));
            return if is_admonition { format!("{name}:") } else { String::new() };
        }
        if line.starts_with("|===") {
            self.table = self.table.xor(Some(self.out.len()));
            return String::new();
        }
        // A table's first row moves up to the opening line, to make room for its rule.
        if self.table.is_some_and(|top| top + 1 == self.out.len())
            && line.starts_with('|')
            && line.matches('|').count() > 1
        {
            self.out.last_mut().into_iter().for_each(|top| *top = line.into());
            return "|---".repeat(line.matches('|').count()) + "|";
        }
        if line.is_empty() || is_delimiter || line.starts_with("//") || ["+", "--"].contains(&line) {
            return String::new();
        }
        let starts_a_block = self.out.last().is_none_or(String::is_empty);
        match (marked(line, '='), marked(line, '*'), marked(line, '.')) {
            (_, Some((level, words)), _) => format!("{}- {words}", "  ".repeat(level - 1)),
            (.., Some((level, words))) => {
                format!("{}{}. {words}", "   ".repeat(level - 1), self.number(level, attributes))
            }
            (title, ..) => {
                self.numbers.truncate(if starts_a_block { 0 } else { usize::MAX });
                let words = line.strip_prefix('.').filter(|caption| caption.starts_with(char::is_alphanumeric));
                title.map_or_else(|| words.unwrap_or(line).into(), |(level, words)| heading(level, words))
            }
        }
    }

    fn number(&mut self, level: usize, attributes: &str) -> usize {
        let start =
            attributes.split(',').find_map(|one| one.trim().strip_prefix("start=")?.trim_matches('"').parse().ok());
        self.numbers.resize(level, 0);
        self.numbers[level - 1] = start.unwrap_or(self.numbers[level - 1].saturating_add(1));
        self.numbers[level - 1]
    }
}
