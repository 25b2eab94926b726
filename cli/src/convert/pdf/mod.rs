//! A PDF's text in reading order, page by page.
//!
//! pdf_oxide reads the runs of text. Its own layout mixes columns and scrambles Chinese lines, so that part is ours.

mod furniture;
mod lines;
mod paragraphs;

use pdf_oxide::PdfDocument;

use super::Converted;

const MAX_PAGES: usize = 10_000;

pub(super) fn convert(bytes: Vec<u8>) -> Result<Converted, String> {
    const ENCRYPTED: &str = "it is an encrypted PDF, and needs a password";
    let unreadable = |error| match error {
        pdf_oxide::Error::EncryptedPdf => ENCRYPTED.to_owned(),
        other => format!("it is not a PDF that can be read ({other})"),
    };
    let is_whole = bytes.windows(5).rev().any(|word| word == b"%%EOF");
    let document = PdfDocument::from_bytes(bytes).map_err(unreadable)?;
    if document.is_encrypted() && !document.is_authenticated() {
        return Err(ENCRYPTED.into());
    }
    let count = document.page_count().map_err(unreadable)?;
    if count > MAX_PAGES {
        return Err(format!("it has more than the limit of {MAX_PAGES} pages"));
    }
    let pages: Vec<_> = (0..count).map(|page| lines::of(document.extract_spans(page).unwrap_or_default())).collect();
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
    Ok(Converted { gaps: gaps.into_iter().collect(), ..paragraphs::write(pages) })
}
