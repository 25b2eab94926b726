//! A PDF's text in reading order, page by page.

use pdf_oxide::PdfDocument;
use pdf_oxide::converters::ConversionOptions;

use super::Converted;

const MAX_PAGES: usize = 10_000;

pub(super) fn convert(bytes: Vec<u8>) -> Result<Converted, String> {
    const ENCRYPTED: &str = "it is an encrypted PDF, and needs a password";
    let unreadable = |error| match error {
        pdf_oxide::Error::EncryptedPdf => ENCRYPTED.to_owned(),
        other => format!("it is not a PDF that can be read ({other})"),
    };
    let document = PdfDocument::from_bytes(bytes).map_err(unreadable)?;
    if document.is_encrypted() && !document.is_authenticated() {
        return Err(ENCRYPTED.into());
    }
    let count = document.page_count().map_err(unreadable)?;
    if count > MAX_PAGES {
        return Err(format!("it has more than the limit of {MAX_PAGES} pages"));
    }
    let options = ConversionOptions {
        expand_ligatures: true,
        strip_running_headers_footers: true,
        ..ConversionOptions::default()
    };
    let (mut converted, mut line, mut textless) = (Converted::default(), 1, Vec::new());
    for page in 0..count {
        let text = document.to_markdown(page, &options).unwrap_or_default();
        converted.pages.push(line);
        if text.trim().is_empty() {
            textless.push((page + 1).to_string());
        } else {
            let text = format!("{}\n\n", text.trim());
            line += text.matches('\n').count() as u32;
            converted.text += &text;
        }
    }
    if converted.text.is_empty() {
        return Err("it is a PDF with no text layer, most likely scanned, and needs OCR first".into());
    }
    converted.gaps.extend(
        (!textless.is_empty())
            .then(|| format!("no text was found on page {}, which may be scanned", textless.join(", "))),
    );
    Ok(converted)
}
