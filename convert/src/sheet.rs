//! The cells of a spreadsheet, whichever format it came in.

use std::collections::BTreeMap;

/// A cell that is merged over more rows is only a part of the layout.
const MAX_MERGED_ROWS: usize = 1000;

/// Each cell that shows something, by its row from 1 and then its column from 0.
pub(crate) type Sheet = BTreeMap<usize, BTreeMap<usize, String>>;

pub(crate) fn put(sheet: &mut Sheet, row: usize, column: usize, text: &str) {
    if !text.trim().is_empty() {
        sheet.entry(row).or_default().entry(column).and_modify(|cell| cell.extend([" ", text])).or_insert(text.into());
    }
}

/// Each row that a merged cell covers gets its value, so that the row stands alone.
pub(crate) fn fill_down(sheet: &mut Sheet, first: usize, last: usize, column: usize) {
    if let Some(value) = sheet.get(&first).and_then(|row| row.get(&column)).cloned() {
        let below = sheet.range_mut(first..=last.clamp(first, first + MAX_MERGED_ROWS));
        below.for_each(|(_, row)| _ = row.entry(column).or_insert(value.clone()));
    }
}
