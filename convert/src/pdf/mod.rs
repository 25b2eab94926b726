//! A PDF's text in reading order, page by page.
//!
//! pdf_oxide reads the runs of text. Its own layout mixes columns and scrambles Chinese lines, so that part is ours.

mod fonts;
mod furniture;
mod glyphs;
mod lines;
mod order;
mod paragraphs;
mod tables;

use pdf_oxide::PdfDocument;

use crate::Converted;
use crate::markdown::words_lost;

const MAX_PAGES: usize = 10_000;

pub(crate) fn convert(bytes: &[u8]) -> Result<Converted, String> {
    const ENCRYPTED: &str = "it is an encrypted PDF, and needs a password";
    let unreadable = |error| match error {
        pdf_oxide::Error::EncryptedPdf => ENCRYPTED.to_owned(),
        other => format!("it is not a PDF that can be read ({other})"),
    };
    let is_whole = bytes.windows(5).rev().any(|word| word == b"%%EOF");
    let document = PdfDocument::from_bytes(bytes.to_vec()).map_err(unreadable)?;
    if document.is_encrypted() && !document.is_authenticated() {
        return Err(ENCRYPTED.into());
    }
    let count = document.page_count().map_err(unreadable)?;
    if count > MAX_PAGES {
        return Err(format!("it has more than the limit of {MAX_PAGES} pages"));
    }
    let resources = fonts::Resources::of(&document, count);
    let document = fonts::with_encodings(&document, bytes, &resources)
        .and_then(|mended| PdfDocument::from_bytes(mended).ok())
        .unwrap_or(document);
    let page = |page| {
        let [upright, sideways] = order::pieces_of(&document, page);
        [lines::of(upright), sideways].concat()
    };
    let pages: Vec<_> = (0..count).map(page).collect();
    let textless: Vec<String> = pages
        .iter()
        .zip(1..)
        .filter(|(lines, _)| lines.is_empty())
        .map(|(_, page): (_, usize)| page.to_string())
        .collect();
    if textless.len() == count && !is_whole {
        return Err("it is a PDF that is cut short or damaged".into());
    }
    if textless.len() == count {
        return Err("it is a PDF with no text layer, most likely scanned, and needs OCR first".into());
    }
    let gaps = (!textless.is_empty())
        .then(|| format!("no text was found on page {}, which may be scanned", textless.join(", ")));
    let there: String = pages.iter().flatten().flat_map(|line| [&*line.text, " "]).collect();
    let mut converted = Converted { gaps: gaps.into_iter().collect(), ..paragraphs::write(pages) };
    converted.leave_out(words_lost(&there, &converted.text), "word", "of running headers and page numbers");
    let unknown = converted.text.matches(|c| matches!(c, '\u{fffd}' | '\u{e000}'..='\u{f8ff}')).count();
    converted.leave_out(unknown, "character", "whose font does not say what it is");
    converted.leave_out_pictures(resources.pictures);
    Ok(converted)
}
