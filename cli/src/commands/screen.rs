//! Text for people: lines, aligned tables and diffs, coloured on a terminal.

use std::collections::BTreeSet;
use std::fmt::Display;

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use console::{Style, Term, truncate_str};
use lore_engine::text::one_line;

use super::wrap;

/// How many of a long list's items people are shown. JSON has them all.
const LISTED: usize = 20;
const LEAST_LAST_COLUMN: usize = 30;
const MAX_CELL_LINES: usize = 3;

pub(super) struct Screen {
    text: String,
    columns: Option<usize>,
}

/// Text from pages and sources must not steer the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

impl Screen {
    pub(super) fn new() -> Self {
        Self { text: String::new(), columns: wrap::columns(&Term::stdout()) }
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }

    /// For text whose line breaks mean something.
    pub(super) fn verbatim(&mut self, text: &str) {
        self.put(Style::new(), text);
    }

    fn put(&mut self, style: Style, text: &str) {
        self.text += &format!("{}\n", style.apply_to(printable(text)));
    }

    pub(super) fn styled(&mut self, style: Style, text: impl AsRef<str>) {
        self.put(style, &wrap::to_fit(text.as_ref(), self.columns));
    }

    pub(super) fn line(&mut self, text: impl AsRef<str>) {
        self.styled(Style::new(), text);
    }

    /// A passage, with the words that `matched` in bold. Its lines keep their breaks.
    pub(super) fn marked(&mut self, text: &str, matched: &BTreeSet<String>) {
        let text = printable(&wrap::to_fit(text, self.columns));
        let mut is_marked = vec![false; text.len()];
        for (at, word) in matched.iter().flat_map(|word| text.match_indices(word.as_str())) {
            let goes_on = |next: Option<char>, edge: Option<char>| {
                [next, edge].iter().all(|c| c.is_some_and(|c| c.is_lowercase()))
            };
            if !goes_on(text[..at].chars().next_back(), word.chars().next())
                && !goes_on(text[at + word.len()..].chars().next(), word.chars().next_back())
            {
                is_marked[at..at + word.len()].fill(true);
            }
        }
        let mut at = 0;
        for run in is_marked.chunk_by(|a, b| a == b) {
            let style = if run[0] { Style::new().bold().yellow() } else { Style::new() };
            self.text += &style.apply_to(&text[at..at + run.len()]).to_string();
            at += run.len();
        }
        self.text.push('\n');
    }

    pub(super) fn heading(&mut self, text: impl AsRef<str>) {
        self.styled(Style::new().bold(), text);
    }

    pub(super) fn dim(&mut self, text: impl AsRef<str>) {
        self.styled(Style::new().dim(), text);
    }

    pub(super) fn warning(&mut self, text: impl AsRef<str>) {
        self.styled(Style::new().yellow(), text);
    }

    /// A titled list, or nothing if it is empty.
    pub(super) fn list(&mut self, title: &str, items: impl IntoIterator<Item = impl Display>) {
        let items: Vec<_> = items.into_iter().collect();
        if !items.is_empty() {
            self.heading(format!("{title}:"));
            items.iter().take(LISTED).for_each(|item| self.line(format!("  {item}")));
        }
        if items.len() > LISTED {
            self.dim(format!("  and {} more; --json lists them all", items.len() - LISTED));
        }
    }

    pub(super) fn facts<const N: usize>(&mut self, facts: [(&str, String); N]) {
        let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (name, value) in facts {
            self.text += &format!("{}  {}\n", Style::new().dim().apply_to(format!("{name:width$}")), printable(&value));
        }
    }

    /// Aligned columns. On a terminal the last wraps, and goes below the others if they leave it too little room.
    /// `empty` stands in for a table with no rows.
    pub(super) fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
        empty: &str,
    ) {
        let rows: Vec<[String; N]> = rows.map(|row| row.map(|cell| printable(&one_line(&cell)))).collect();
        if rows.is_empty() {
            return self.line(empty);
        }
        let mut table = Table::new();
        table.load_preset(presets::NOTHING).set_truncation_indicator("…").set_header(header);
        table.add_rows(&rows).row_iter_mut().for_each(|row| _ = row.max_height(MAX_CELL_LINES));
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        if let Some(last) = table.column_mut(N - 1) {
            last.set_padding((0, 0));
        }
        if let Some(columns) = self.columns {
            let widths: Vec<usize> = table.column_max_content_widths().into_iter().map(usize::from).collect();
            let before_last: usize = widths[..N - 1].iter().map(|width| width + 2).sum();
            if before_last + widths[N - 1].min(LEAST_LAST_COLUMN) > columns {
                return self.stacked(header.map(String::from), &rows);
            }
            // Ids and paths must stay whole, so that they can be copied.
            table.set_constraints(vec![ColumnConstraint::ContentWidth; N - 1]);
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(columns as u16);
        }
        for (number, line) in table.lines().enumerate() {
            self.put(if number == 0 { Style::new().bold() } else { Style::new() }, line.trim_end());
        }
    }

    fn stacked<const N: usize>(&mut self, header: [String; N], rows: &[[String; N]]) {
        let room = self.columns.unwrap_or_default() * (MAX_CELL_LINES - 1);
        for (number, row) in [&header].into_iter().chain(rows).enumerate() {
            let style = if number == 0 { Style::new().bold() } else { Style::new() };
            self.styled(style.clone(), row[..N - 1].join("  "));
            self.styled(style, format!("    {}", truncate_str(&row[N - 1], room, "…")));
        }
    }

    pub(super) fn diff(&mut self, diff: &str) {
        for line in diff.lines() {
            let style = match line.as_bytes() {
                [b'd', ..] | [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => Style::new().bold(),
                [b'+', ..] => Style::new().green(),
                [b'-', ..] => Style::new().red(),
                [b'@', ..] => Style::new().cyan(),
                _ => Style::new(),
            };
            self.put(style, line);
        }
    }
}
