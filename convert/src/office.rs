//! Excel workbooks, and Word's older binary files. office_oxide reads them, and formats each value as the sheet does.

use std::io::Cursor;

use office_oxide::xls::XlsDocument;
use office_oxide::xlsx::XlsxDocument;
use office_oxide::{Document, DocumentFormat};

use crate::Converted;
use crate::markdown::{Markdown, Sheet};
use crate::package::Package;

/// A cell that is merged over more rows is only a part of the layout.
const MAX_MERGED_ROWS: usize = 1000;

fn unreadable(what: &str, error: impl std::fmt::Display) -> String {
    format!("it is not {what} that can be read ({error})")
}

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

/// The row and the column of a name such as `B7`.
fn place_of(name: &str) -> Option<(usize, usize)> {
    let (letters, digits) =
        name.split_at(name.find(|c: char| !c.is_ascii_uppercase()).filter(|at| (1..=3).contains(at))?);
    Some((
        digits.parse().ok()?,
        letters.bytes().fold(0, |column, letter| 26 * column + usize::from(letter - b'A') + 1) - 1,
    ))
}

pub(crate) fn xlsx(bytes: &[u8]) -> Result<Converted, String> {
    Package::open(bytes)?.refuse_if_too_large()?;
    let mut book =
        XlsxDocument::from_reader(Cursor::new(bytes)).map_err(|error| unreadable("an Excel workbook", error))?;
    book.ensure_styles();
    let (mut out, mut gaps) = (Markdown::default(), Vec::new());
    for worksheet in &book.worksheets {
        let mut sheet = Sheet::new();
        for cell in worksheet.rows.iter().flat_map(|row| &row.cells) {
            put(
                &mut sheet,
                cell.reference.row as usize + 1,
                cell.reference.col as usize,
                &book.format_cell_value(cell),
            );
        }
        let merged = worksheet.merged_cells.iter().filter_map(|range| range.split_once(':'));
        for ((first, column), (last, _)) in merged.filter_map(|(from, to)| place_of(from).zip(place_of(to))) {
            fill_down(&mut sheet, first, last, column);
        }
        for (comment, (row, column)) in
            worksheet.comments.iter().filter_map(|comment| Some((comment, place_of(&comment.cell_ref)?)))
        {
            put(&mut sheet, row, column, &format!("(comment: {})", comment.text));
        }
        out.sheet(&worksheet.name, &sheet);
        gaps.extend(
            worksheet.damage.as_ref().map(|damage| format!("the sheet {} is damaged ({damage})", worksheet.name)),
        );
    }
    gaps.extend(
        book.unreadable_sheets.iter().map(|(name, cause)| format!("the sheet {name} cannot be read ({cause})")),
    );
    let mut converted = Converted { gaps, ..out.finish() };
    converted.leave_out(book.chart_text.len(), "chart", "whose values are in the sheets");
    converted.leave_out(
        book.worksheets.iter().map(|sheet| sheet.images.len()).sum(),
        "picture",
        "whose content is not read",
    );
    Ok(converted)
}

pub(crate) fn xls(bytes: &[u8]) -> Result<Converted, String> {
    let book = XlsDocument::from_reader(Cursor::new(bytes)).map_err(|error| unreadable("an Excel workbook", error))?;
    let mut out = Markdown::default();
    for worksheet in &book.sheets {
        let mut sheet = Sheet::new();
        for (row, cells) in worksheet.rows.iter().enumerate() {
            (0..cells.len()).for_each(|column| {
                put(&mut sheet, row + 1, column, &worksheet.display_text(row, column).unwrap_or_default())
            });
        }
        for (first, last, column, _) in worksheet.merged_cells.iter().copied() {
            fill_down(&mut sheet, usize::from(first) + 1, usize::from(last) + 1, column.into());
        }
        for comment in &worksheet.comments {
            put(&mut sheet, usize::from(comment.row) + 1, comment.col.into(), &format!("(comment: {})", comment.text));
        }
        out.sheet(&worksheet.name, &sheet);
    }
    let gaps = book.truncated().then(|| "it is cut short or damaged, and only a part was read".into());
    Ok(Converted { gaps: gaps.into_iter().collect(), ..out.finish() })
}

pub(crate) fn doc(bytes: &[u8]) -> Result<Converted, String> {
    let document = Document::from_reader(Cursor::new(bytes.to_vec()), DocumentFormat::Doc)
        .map_err(|error| unreadable("a Word document", error))?;
    let gaps = (!document.damage().is_empty()).then(|| "it is damaged, and only a part was read".into());
    let marks = [("<sup>", "^"), ("</sup>", ""), ("<sub>", "_"), ("</sub>", "")];
    let text = marks.iter().fold(document.to_markdown(), |text, (tag, mark)| text.replace(tag, mark));
    Ok(Converted { text, gaps: gaps.into_iter().collect(), ..Converted::default() })
}
