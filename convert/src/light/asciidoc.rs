//! AsciiDoc.

use std::collections::HashMap;

use super::{ADMONITIONS, FENCE, heading, joined, rule_of};
use crate::numerals::Numerals;

/// How each level of a list counts, unless it says otherwise.
const NUMBERINGS: [(&str, &str); 5] =
    [("arabic", "1"), ("loweralpha", "a"), ("lowerroman", "i"), ("upperalpha", "A"), ("upperroman", "I")];
const MAX_SETTING_BYTES: usize = 200;

#[derive(Default)]
struct Reader<'a> {
    /// The delimiter of the code or the comment that is open.
    open: Option<&'a str>,
    /// What the brackets above the next block say.
    attributes: &'a str,
    /// What `{name}` stands for.
    settings: HashMap<&'a str, String>,
    /// The last number at each level of a list, and how it counts.
    numbers: Vec<(usize, &'static str)>,
    above: &'a str,
    /// The line that opened the table, and its attributes.
    table: Option<(usize, &'a str)>,
    out: Vec<String>,
}

pub(crate) fn convert(text: &str) -> String {
    let mut reader = Reader::default();
    for line in text.lines().map(str::trim_end) {
        let written = reader.line(line);
        reader.out.push(written);
        reader.above = line;
    }
    joined(reader.out)
}

/// How many of `mark` open the line, and its words.
fn marked(line: &str, mark: char) -> Option<(usize, &str)> {
    let words = line.strip_prefix(mark)?.trim_start_matches(mark).strip_prefix(' ')?;
    Some((line.len() - words.len() - 1, words))
}

/// Puts each row on one line, from the line that opened the table. One with merged cells is left as it is.
fn square(lines: &mut [String], attributes: &str) -> Option<()> {
    let count =
        |column: &str| column.split_once('*').and_then(|(count, _)| count.trim().parse().ok()).unwrap_or(1usize);
    let stated = attributes.split_once("cols=").and_then(|(_, rest)| rest.trim_start_matches('"').split('"').next());
    let stated = stated
        .map(|list| list.parse().unwrap_or_else(|_| list.split([',', ';']).map(count).fold(0, usize::saturating_add)));
    let columns = stated.or_else(|| Some(lines.iter().find(|line| !line.is_empty())?.matches('|').count()))?;
    let text = lines.join(" ");
    let cells: Vec<&str> = text.trim().strip_prefix('|')?.split('|').map(str::trim).collect();
    if columns == 0
        || !cells.len().is_multiple_of(columns)
        || text.contains("+|")
        || cells.len() / columns >= lines.len()
    {
        return None;
    }
    let mut rows = cells.chunks(columns).map(|row| format!("| {} |", row.join(" | ")));
    let mut rows = [rows.next()?, "|---".repeat(columns) + "|"].into_iter().chain(rows);
    lines.fill_with(|| rows.next().unwrap_or_default());
    Some(())
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str) -> String {
        if let Some(open) = self.open {
            self.open = self.open.filter(|_| open != line);
            return if open.starts_with('/') { "" } else { self.open.map_or(FENCE, |_| line) }.into();
        }
        let (rule, attributes) = (rule_of(line).filter(|_| line.len() >= 4), std::mem::take(&mut self.attributes));
        let is_under_a_title =
            self.above.starts_with(char::is_alphanumeric) && self.above.chars().count().abs_diff(line.len()) < 2;
        if let Some(level) = rule.and_then(|rule| "=-~^+".find(rule)).filter(|_| is_under_a_title) {
            self.out.last_mut().into_iter().for_each(|title| *title = heading(level + 1, title));
        } else if rule.is_some_and(|rule| "-./+".contains(rule)) {
            self.open = Some(line);
            let language = attributes.split(',').nth(1).unwrap_or_default().trim();
            return if line.starts_with('/') { String::new() } else { format!("{FENCE}{language}") };
        } else if let Some(name) =
            line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|name| !name.contains("] "))
        {
            self.attributes = name;
            let is_admonition = ADMONITIONS.split(' ').any(|own| own.eq_ignore_ascii_case(name));
            return if is_admonition {
                format!("{name}:")
            } else {
                name.strip_prefix("quote,").unwrap_or_default().trim().into()
            };
        } else if let Some((name, value)) =
            line.strip_prefix(':').and_then(|rest| rest.split_once(':')).filter(|(name, _)| !name.contains(' '))
        {
            let value = self.filled_in(value.trim());
            self.settings.extend((value.len() <= MAX_SETTING_BYTES).then_some((name, value)));
        } else if line.starts_with("|===") {
            match self.table.take() {
                Some((top, attributes)) => _ = square(&mut self.out[top..], attributes),
                None => self.table = Some((self.out.len(), attributes)),
            }
        } else if !(["", "+", "--"].contains(&line)
            || rule.is_some()
            || ["//", "ifdef::", "ifndef::", "ifeval::", "endif::"].iter().any(|start| line.starts_with(start)))
        {
            return self.words(&self.filled_in(line), attributes);
        }
        String::new()
    }

    fn filled_in(&self, line: &str) -> String {
        let mut pieces = line.split('{');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            match piece.split_once('}').and_then(|(name, rest)| Some((self.settings.get(name)?, rest))) {
                Some((value, rest)) => text + value + rest,
                None => text + "{" + piece,
            }
        })
    }

    fn words(&mut self, line: &str, attributes: &str) -> String {
        match (marked(line, '='), marked(line, '*'), marked(line, '.')) {
            (_, Some((level, words)), _) => format!("{}- {words}", "  ".repeat(level - 1)),
            (.., Some((level, words))) => {
                format!("{}{} {words}", "   ".repeat(level - 1), self.label(level, attributes))
            }
            (title, ..) => {
                self.numbers.truncate(if self.above.is_empty() { 0 } else { usize::MAX });
                let caption = line.strip_prefix('.').filter(|caption| caption.starts_with(char::is_alphabetic));
                title.map_or_else(|| caption.unwrap_or(line).into(), |(level, words)| heading(level, words))
            }
        }
    }

    fn label(&mut self, level: usize, attributes: &str) -> String {
        self.numbers.resize(level, (0, NUMBERINGS[(level - 1) % NUMBERINGS.len()].1));
        let start =
            attributes.split(',').find_map(|one| one.trim().strip_prefix("start=")?.trim_matches('"').parse().ok());
        let (number, first) = &mut self.numbers[level - 1];
        *number = start.unwrap_or(number.saturating_add(1));
        *first = NUMBERINGS.iter().find(|(name, _)| attributes.contains(name)).map_or(first, |(_, own)| own);
        format!("{}{}.", if *first == "1" { "" } else { "- " }, Numerals::named(first).of(*number))
    }
}
