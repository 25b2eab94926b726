//! Writes blocks of Markdown, and notes the line on which each page starts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lore_base::text::{as_paragraph, escape_markdown, is_cjk};

use crate::Converted;
use crate::sheet::Sheet;

#[derive(Default)]
pub(crate) struct Markdown {
    written: Converted,
    lines: u32,
    /// The levels of the list items above the next block, and the width of each one's marker.
    open_items: Vec<(usize, usize)>,
}

impl Markdown {
    fn push(&mut self, text: &str, is_apart: bool) {
        let gap = if is_apart && !self.written.text.is_empty() { "\n" } else { "" };
        self.lines += (gap.len() + text.matches('\n').count() + 1) as u32;
        self.written.text.extend([gap, text, "\n"]);
    }

    /// `text` is Markdown. All the others take plain words.
    pub(crate) fn block(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.open_items.clear();
            self.push(text.trim_matches('\n').trim_end(), true);
        }
    }

    pub(crate) fn start_page(&mut self) {
        self.written.pages.push(self.lines + 1);
    }

    pub(crate) fn paragraph(&mut self, words: &str) {
        self.block(&as_paragraph(&escape_markdown(words)));
    }

    pub(crate) fn heading(&mut self, level: usize, words: &str) {
        if !words.trim().is_empty() {
            self.block(&format!("{} {}", "#".repeat(level.clamp(1, 6)), escape_markdown(words)));
        }
    }

    /// `label` is as the document shows it, or empty for a bullet.
    pub(crate) fn item(&mut self, level: usize, label: &str, words: &str) {
        let is_markdowns =
            label.strip_suffix(['.', ')']).is_some_and(|digits| digits.len() < 9 && digits.parse::<u32>().is_ok());
        let (marker, words) =
            if is_markdowns { (format!("{label} "), words.into()) } else { ("- ".into(), format!("{label} {words}")) };
        let (words, is_first) = (as_paragraph(&escape_markdown(&words)), self.open_items.is_empty());
        if !words.is_empty() {
            self.open_items.retain(|(above, _)| *above < level);
            let indent = " ".repeat(self.open_items.iter().map(|(_, width)| width).sum());
            self.push(&format!("{indent}{marker}{words}"), is_first);
            self.open_items.push((level, marker.len()));
        }
    }

    pub(crate) fn code(&mut self, language: &str, code: &str) {
        let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        if !code.trim().is_empty() {
            self.block(&format!("{fence}{language}\n{}\n{fence}", code.trim_matches('\n').trim_end()));
        }
    }

    /// The first row is its header.
    pub(crate) fn table(&mut self, rows: &[Vec<String>]) {
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut rows =
            rows.iter().filter(|row| row.iter().any(|cell| !cell.trim().is_empty())).map(|row| table_row(row, columns));
        if let Some(header) = rows.next() {
            self.block(&[header, "|---".repeat(columns) + "|"].into_iter().chain(rows).collect::<Vec<_>>().join("\n"));
        }
    }

    /// Each row opens with its number. A line alone above the first table is its caption, and an empty row ends one.
    pub(crate) fn sheet(&mut self, name: &str, sheet: &Sheet) {
        self.start_page();
        self.heading(2, name);
        let rows: Vec<_> = sheet.iter().collect();
        let is_header = |cells: &BTreeMap<usize, String>| cells.values().all(|cell| cell.contains(char::is_alphabetic));
        for table in rows.chunk_by(|(above, _), (below, cells)| **below == **above + 1 || !is_header(cells)) {
            let captions = table.iter().position(|(_, cells)| cells.len() > 1).unwrap_or(0);
            for (number, cells) in &table[..captions] {
                self.paragraph(&format!("Row {number}: {}", cells.values().cloned().collect::<String>()));
            }
            let columns: BTreeSet<usize> =
                table[captions..].iter().flat_map(|(_, cells)| cells.keys().copied()).collect();
            let row = |(number, cells): &(&usize, &BTreeMap<usize, String>)| {
                let values = columns.iter().map(|column| cells.get(column).cloned().unwrap_or_default());
                [format!("Row {number}")].into_iter().chain(values).collect()
            };
            let mut rows: Vec<Vec<String>> = table[captions..].iter().map(row).collect();
            // Markdown has one row of header, and a header with holes goes on in the next.
            if let [top, next, _, ..] = &mut rows[..]
                && top[1..].iter().skip_while(|cell| cell.is_empty()).any(String::is_empty)
                && next[1..].iter().all(|cell| cell.is_empty() || !cell.contains(|c: char| c.is_ascii_digit()))
                && next[1..].iter().filter(|cell| !cell.is_empty()).count() > 1
            {
                top.iter_mut().zip(next).skip(1).for_each(|(own, below)| own.extend([" ", below]));
                rows.remove(1);
            }
            self.table(&rows);
        }
    }

    /// A chapter or an attachment, with what it lacks.
    pub(crate) fn part(&mut self, part: Converted) {
        self.block(&part.text);
        self.written.gaps.extend(part.gaps);
        part.left_out.iter().for_each(|(count, noun, what)| self.written.leave_out(*count, noun, what));
    }

    /// Notes what could not be read.
    pub(crate) fn gap(&mut self, what: String) {
        self.written.gaps.push(what);
    }

    pub(crate) fn finish(self) -> Converted {
        self.written
    }
}

pub(crate) fn table_row(cells: &[String], columns: usize) -> String {
    let cell = |column| cells.get(column).map_or(String::new(), |cell: &String| escape_markdown(cell));
    format!("| {} |", (0..columns).map(cell).collect::<Vec<_>>().join(" | "))
}

/// A character counts as a word where there are no spaces between them.
pub(crate) fn words_in(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|c: char| !c.is_alphanumeric()).flat_map(|run| run.split_inclusive(is_cjk));
    runs.filter(|word| !word.is_empty())
}

/// How many words of `there` did not come out. One that has joined its neighbour has come out.
pub(crate) fn words_lost(there: &str, out: &str) -> usize {
    let mut kept: HashMap<&str, usize> = HashMap::new();
    words_in(out).for_each(|word| *kept.entry(word).or_default() += 1);
    let mut lost: Vec<&str> = words_in(there).collect();
    lost.retain(|word| kept.get_mut(word).filter(|count| **count > 0).map(|count| *count -= 1).is_none());
    let mut letters: HashMap<char, usize> = HashMap::new();
    kept.iter().for_each(|(word, count)| word.chars().for_each(|c| *letters.entry(c).or_default() += count));
    let is_in_another = |word: &&&str, letters: &mut HashMap<char, usize>| {
        word.chars().all(|c| letters.get_mut(&c).filter(|count| **count > 0).map(|count| *count -= 1).is_some())
    };
    lost.iter().filter(|word| !is_in_another(word, &mut letters)).count()
}
