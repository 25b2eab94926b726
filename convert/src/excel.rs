//! Excel workbooks. office_oxide reads their cells.

use std::collections::HashMap;
use std::io::Cursor;

use office_oxide::cfb::CfbReader;
use office_oxide::xls::{self, XlsDocument};
use office_oxide::xlsx::{Cell, CellValue, XlsxDocument};

use crate::Converted;
use crate::markdown::Markdown;
use crate::number_formats::{built_in, shown};
use crate::package::Package;
use crate::sheet::{Sheet, fill_down, put};

fn unreadable(error: impl std::fmt::Display) -> String {
    format!("it is not an Excel workbook that can be read ({error})")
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

fn value_of(book: &XlsxDocument, cell: &Cell) -> String {
    let (styles, style) = book.styles.as_ref().zip(cell.style_index).unzip();
    let code =
        || styles?.number_format_override_for(style?).or_else(|| built_in(styles?.number_format_id_for(style?)?));
    match &cell.value {
        CellValue::Number(number) => shown(*number, code(), book.workbook.date1904),
        _ => book.format_cell_value(cell),
    }
}

/// The format code of each style of an XLS file, which office_oxide keeps to itself.
#[derive(Default)]
struct Styles {
    codes: HashMap<u16, String>,
    formats: Vec<u16>,
    counts_from_1904: bool,
}

impl Styles {
    /// `None` if it is from before Excel 97, or is encrypted.
    fn of(bytes: &[u8]) -> Option<Self> {
        const END: u16 = 0x0a;
        const DATE_1904: u16 = 0x22;
        const PASSWORD: u16 = 0x2f;
        const STYLE: u16 = 0xe0;
        const FORMAT: u16 = 0x41e;
        let stream = CfbReader::new(Cursor::new(bytes)).ok()?.open_stream("Workbook").ok()?;
        let word = |bytes: &[u8], at: usize| Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        let (mut styles, mut rest) = (Self::default(), &stream[..]);
        loop {
            let (record, after) = rest.get(4..)?.split_at_checked(word(rest, 2)?.into())?;
            match word(rest, 0)? {
                END => return Some(styles),
                PASSWORD => return None,
                DATE_1904 => styles.counts_from_1904 = word(record, 0)? == 1,
                STYLE => styles.formats.push(word(record, 2)?),
                FORMAT => {
                    let (is_wide, text) = (record.get(4)? & 1 == 1, &record[5..]);
                    let wide = || encoding_rs::UTF_16LE.decode_without_bom_handling(text).0;
                    let code = if is_wide { wide() } else { encoding_rs::mem::decode_latin1(text) };
                    styles.codes.insert(word(record, 0)?, code.into());
                }
                _ => {}
            }
            rest = after;
        }
    }

    /// `None` for a cell that is no number.
    fn value(&self, sheet: &xls::Sheet, row: usize, column: usize) -> Option<String> {
        let xls::CellValue::Number(number) = sheet.rows[row][column] else { return None };
        let format = *self.formats.get(usize::from(*sheet.xf.get(row)?.get(column)?))?;
        let code = self.codes.get(&format).map(String::as_str).or(built_in(format.into()));
        Some(shown(number, code, self.counts_from_1904))
    }
}

pub(crate) fn xlsx(bytes: &[u8]) -> Result<Converted, String> {
    Package::open(bytes)?.refuse_if_too_large()?;
    let mut book = XlsxDocument::from_reader(Cursor::new(bytes)).map_err(unreadable)?;
    book.ensure_styles();
    let (mut out, mut gaps) = (Markdown::default(), Vec::new());
    let mut formulas = book
        .worksheets
        .iter()
        .flat_map(|sheet| &sheet.rows)
        .flat_map(|row| &row.cells)
        .filter(|cell| cell.formula().is_some());
    // Libraries write formulas without working them out.
    let has_results = formulas.any(|cell| !value_of(&book, cell).is_empty());
    for worksheet in &book.worksheets {
        let mut sheet = Sheet::new();
        for cell in worksheet.rows.iter().flat_map(|row| &row.cells) {
            put(
                &mut sheet,
                cell.reference.row as usize + 1,
                cell.reference.col as usize,
                &cell
                    .formula()
                    .filter(|_| !has_results)
                    .map_or_else(|| value_of(&book, cell), |formula| format!("={formula}")),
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
    converted.leave_out_pictures(book.worksheets.iter().map(|sheet| sheet.images.len()).sum());
    Ok(converted)
}

pub(crate) fn xls(bytes: &[u8]) -> Result<Converted, String> {
    let book = XlsDocument::from_reader(Cursor::new(bytes)).map_err(unreadable)?;
    let (styles, mut out) = (Styles::of(bytes).unwrap_or_default(), Markdown::default());
    for worksheet in &book.sheets {
        let mut sheet = Sheet::new();
        for (row, cells) in worksheet.rows.iter().enumerate() {
            (0..cells.len()).for_each(|column| {
                let value = styles
                    .value(worksheet, row, column)
                    .map(Into::into)
                    .or_else(|| worksheet.display_text(row, column));
                put(&mut sheet, row + 1, column, &value.unwrap_or_default())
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
