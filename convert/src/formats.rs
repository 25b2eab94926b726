//! The table of formats: how each is recognised, what reads it, and what it is called.

use crate::package::Package;
use crate::{Converted, docx, epub, excel, html, light, mail, notebook, odf, pdf, pptx, rtf, subtitles};

const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
/// A text format shows what it is within so many bytes.
const TELLING_BYTES: usize = 2048;

pub struct Format {
    /// The first is its name, and what a page of the web is stored as.
    pub extensions: &'static [&'static str],
    /// It also says what [`Converted::pages`] counts.
    pub media_type: &'static str,
    pub(crate) reader: Reader,
    /// Whether some bytes are of this format, whatever they are called.
    is_shown_by: fn(&[u8]) -> bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Reader {
    Bytes(fn(&[u8]) -> Result<Converted, String>),
    /// Text that declares its own encodings. It is decoded first only if an editor has saved it anew.
    Declared(fn(&[u8]) -> Result<Converted, String>),
    /// It is given the decoded text.
    Text(fn(&str) -> Result<Converted, String>),
    /// The same, and each line stays at its number, so that an editor can open the file there.
    Lines(fn(&str) -> String),
}

const fn format(
    extensions: &'static [&'static str],
    media_type: &'static str,
    reader: Reader,
    is_shown_by: fn(&[u8]) -> bool,
) -> Format {
    Format { extensions, media_type, reader, is_shown_by }
}

#[rustfmt::skip]
pub static FORMATS: [Format; 17] = {
    use Reader::{Bytes, Declared, Lines, Text};
    [
        format(&["pdf"], "application/pdf", Bytes(pdf::convert), |bytes| bytes.starts_with(b"%PDF-")),
        format(&["docx", "docm", "dotx"], "application/vnd.openxmlformats-officedocument.wordprocessingml.document", Bytes(docx::convert), |bytes| packs(bytes, "word/")),
        format(&["pptx", "pptm", "ppsx"], "application/vnd.openxmlformats-officedocument.presentationml.presentation", Bytes(pptx::convert), |bytes| packs(bytes, "ppt/")),
        format(&["xlsx", "xlsm"], "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", Bytes(excel::xlsx), |bytes| packs(bytes, "xl/")),
        format(&["xls"], "application/vnd.ms-excel", Bytes(excel::xls), never),
        format(&["odt"], "application/vnd.oasis.opendocument.text", Bytes(odf::convert), never),
        format(&["ods"], "application/vnd.oasis.opendocument.spreadsheet", Bytes(odf::convert), never),
        format(&["odp"], "application/vnd.oasis.opendocument.presentation", Bytes(odf::convert), never),
        format(&["epub"], "application/epub+zip", Bytes(epub::convert), never),
        format(&["rtf"], "application/rtf", Declared(rtf::convert), |bytes| bytes.starts_with(b"{\\rtf")),
        format(&["eml", "mbox", "mhtml", "mht"], "message/rfc822", Declared(mail::convert), mail::is_shown_by),
        format(&["html", "htm", "xhtml"], "text/html", Text(html::convert), is_html),
        format(&["ipynb"], "application/x-ipynb+json", Text(notebook::convert), never),
        format(&["srt", "vtt"], "application/x-subrip", Text(subtitles::convert), never),
        format(&["rst"], "text/x-rst", Lines(light::rst::convert), never),
        format(&["adoc", "asciidoc"], "text/x-asciidoc", Lines(light::asciidoc::convert), never),
        format(&["org"], "text/x-org", Lines(light::org::convert), never),
    ]
};

/// What we cannot read, by its extensions, with its name and what to save it as.
const UNREAD: [(&str, &str, &str); 12] = [
    ("pages", "an Apple Pages document", "DOCX"),
    ("numbers", "an Apple Numbers spreadsheet", "XLSX"),
    ("doc dot", "a Word document in the older format", "DOCX"),
    ("ppt pps", "a PowerPoint presentation in the older format", "PPTX"),
    ("key", "an Apple Keynote presentation", "PPTX"),
    ("one onepkg", "a OneNote notebook", "DOCX or PDF"),
    ("msg pst ost", "Outlook mail", "EML or mbox"),
    ("webarchive", "a Safari web archive", "HTML or PDF"),
    ("mobi azw azw3 djvu chm", "an e-book", "EPUB or PDF"),
    ("xps oxps wpd wps pub vsdx odg", "an office document", "PDF or DOCX"),
    ("xlsb", "a binary Excel workbook", "XLSX"),
    ("zip 7z rar gz tgz xz tar", "an archive", "the files that it holds"),
];
/// Markup that would be taken for text, by a sign near its start.
const UNREAD_MARKUP: [(&str, &str, &str); 4] = [
    ("<?mso-application", "Office's XML of 2003", "DOCX or XLSX"),
    ("<office:document ", "flat OpenDocument XML", "ODT or ODS"),
    ("<en-export", "an Evernote export", "HTML"),
    ("<FictionBook", "a FictionBook", "EPUB"),
];

fn never(_: &[u8]) -> bool {
    false
}

fn packs(bytes: &[u8], folder: &str) -> bool {
    bytes.starts_with(b"PK") && Package::open(bytes).is_ok_and(|package| package.has_folder(folder))
}

fn start_of(bytes: &[u8]) -> String {
    lore_base::text::decode(&bytes[..bytes.len().min(TELLING_BYTES)]).unwrap_or_default().into()
}

fn is_html(bytes: &[u8]) -> bool {
    let start = start_of(bytes).trim_start().to_lowercase();
    start.starts_with('<') && ["<html", "<!doctype html", "<table"].iter().any(|tag| start.contains(tag))
}

impl Format {
    pub fn name(&self) -> &'static str {
        self.extensions[0]
    }

    /// `None` for plain text, and for what nothing here reads.
    pub fn of(bytes: &[u8], extension: &str) -> Option<&'static Self> {
        let named = FORMATS.iter().find(|format| format.extensions.contains(&extension)).filter(|_| !bytes.is_empty());
        // Programs export HTML and RTF as `.doc` and `.xls`. A note or a script that opens with markup is still text.
        let may_be_misnamed =
            matches!(named, Some(format) if !format.is_text()) || ["", "bin", "doc"].contains(&extension);
        let always = |format: &&Self| may_be_misnamed || ["pdf", "rtf"].contains(&format.name());
        let shown = FORMATS.iter().filter(always).find(|format| (format.is_shown_by)(bytes));
        // Some export plain text so too.
        let is_only_called_so = |format: &&Self| {
            format.name() == "xls" && !bytes.starts_with(COMPOUND_FILE) && lore_base::text::decode(bytes).is_some()
        };
        shown.or(named.filter(|format| !is_only_called_so(format)))
    }

    pub fn with_media_type(media_type: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.media_type == media_type)
    }

    /// Whether it is to be decoded before it is converted.
    pub fn is_text(&self) -> bool {
        matches!(self.reader, Reader::Text(_) | Reader::Lines(_))
    }

    pub fn keeps_lines(&self) -> bool {
        matches!(self.reader, Reader::Lines(_))
    }
}

/// What a file with no text is, and what to save it as.
pub fn unread(extension: &str) -> Option<(&'static str, &'static str)> {
    UNREAD
        .iter()
        .find(|(extensions, ..)| extensions.split(' ').any(|own| own == extension))
        .map(|(_, name, better)| (*name, *better))
}

/// The same for a text that is only markup.
pub fn unread_markup(text: &str) -> Option<(&'static str, &'static str)> {
    let start = text[..text.floor_char_boundary(TELLING_BYTES)].trim_start();
    if start.starts_with("%!PS") {
        return Some(("PostScript", "PDF"));
    }
    UNREAD_MARKUP
        .iter()
        .find(|(sign, ..)| start.starts_with("<?xml") && start.contains(sign))
        .map(|(_, name, better)| (*name, *better))
}

pub(crate) fn refuse_compound_file(bytes: &[u8]) -> Result<(), String> {
    if bytes.starts_with(COMPOUND_FILE) {
        Err("it is an encrypted Office file, or one in an older format".into())
    } else {
        Ok(())
    }
}
