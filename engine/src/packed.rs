//! Looks inside packed files, where a search of the bytes finds nothing: zip (and so Office), gzip, PDF, mail and zstd.

use std::borrow::Cow;
use std::io::{Cursor, Read, Write};
use std::ops::Range;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use flate2::write::GzEncoder;
use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{MessageParser, MimeHeaders};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const ZIP: &[u8] = b"PK\x03\x04";
const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
const MAX_DEPTH: usize = 4;
/// A small file can unpack to any size, so the search of one stops here.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// Gives `visit` the name and the plain bytes of everything that is packed in `bytes`, at any depth, with the
/// stretch of `bytes` that it comes from.
pub(crate) fn each_part(bytes: &[u8], mut visit: impl FnMut(&str, &[u8], Range<usize>)) {
    Unpacker { left: MAX_UNPACKED_BYTES }.walk(bytes, 0, &mut visit);
}

struct Unpacker {
    left: u64,
}

type Visit<'a> = dyn FnMut(&str, &[u8], Range<usize>) + 'a;

impl Unpacker {
    /// What comes before any damage still counts.
    fn read(&mut self, reader: impl Read) -> Vec<u8> {
        let mut plain = Vec::new();
        let _ = reader.take(self.left).read_to_end(&mut plain);
        self.left -= plain.len() as u64;
        plain
    }

    fn found(&mut self, name: &str, plain: &[u8], span: Range<usize>, depth: usize, visit: &mut Visit) {
        visit(name, plain, span.clone());
        if depth < MAX_DEPTH {
            self.walk(plain, depth + 1, &mut |inner, plain, _| {
                visit(if inner.is_empty() { name } else { inner }, plain, span.clone())
            });
        }
    }

    fn walk(&mut self, bytes: &[u8], depth: usize, visit: &mut Visit) {
        if let Some(mut archive) = archive(bytes) {
            for index in 0..archive.len() {
                let Ok(mut file) = archive.by_index(index) else { continue };
                let start = file.data_start().unwrap_or_default() as usize;
                let (name, span) = (
                    String::from_utf8_lossy(file.name_raw()).into_owned(),
                    start..start + file.compressed_size() as usize,
                );
                let plain = self.read(&mut file);
                self.found(&name, &plain, span, depth, visit);
            }
        } else if bytes.starts_with(GZIP) {
            let plain = self.read(MultiGzDecoder::new(bytes));
            self.found("", &plain, 0..bytes.len(), depth, visit);
        } else if bytes.starts_with(b"%PDF-") {
            for keyword in places(bytes, b"stream") {
                let mut decoder = ZlibDecoder::new(bytes[keyword + 6..].trim_ascii_start());
                let (start, plain) = (bytes.len() - decoder.get_ref().len(), self.read(&mut decoder));
                self.found("", &plain, start..bytes.len() - decoder.get_ref().len(), depth, visit);
            }
        } else if let Some(mail) =
            Some(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).filter(|mail| is_mail(mail))
        {
            let in_a_box = MessageIterator::new(mail).flatten().map(|mail| mail.unwrap_contents().into());
            let mails: Vec<Cow<[u8]>> = if mail.starts_with(b"From ") { in_a_box.collect() } else { vec![mail.into()] };
            for mail in mails.iter().filter_map(|mail| MessageParser::default().parse(&**mail)) {
                for part in &mail.parts {
                    self.found(
                        part.attachment_name().unwrap_or_default(),
                        part.contents(),
                        0..bytes.len(),
                        depth,
                        visit,
                    );
                }
            }
        } else {
            // Our own segments and databases hold such frames anywhere, and damaged ones have no index to go by.
            for start in places(bytes, ZSTD) {
                let Ok(decoder) = zstd::Decoder::with_buffer(&bytes[start..]) else { continue };
                let mut decoder = decoder.single_frame();
                let plain = self.read(&mut decoder);
                self.found("", &plain, start..bytes.len() - decoder.get_ref().len(), depth, visit);
            }
        }
    }
}

/// Whether it is packed in a way that cannot be looked into: xz, bzip2, 7z or RAR, or a zip with such a part or a password.
pub fn is_opaque(bytes: &[u8]) -> bool {
    [&b"\xfd7zXZ\0"[..], b"BZh9", b"7z\xbc\xaf", b"Rar!\x1a"].iter().any(|mark| bytes.starts_with(mark))
        || archive(bytes).is_some_and(|mut zip| (0..zip.len()).any(|index| zip.by_index(index).is_err()))
}

/// Whether it opens as a mail or a mailbox does, and has an encoded part.
fn is_mail(bytes: &[u8]) -> bool {
    let name = bytes.iter().take(80).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-').count();
    (bytes.starts_with(b"From ") || bytes.get(name) == Some(&b':'))
        && bytes
            .split(|byte| *byte == b'\n')
            .any(|line| line.get(..25).is_some_and(|name| name.eq_ignore_ascii_case(b"content-transfer-encoding")))
}

fn archive(bytes: &[u8]) -> Option<ZipArchive<Cursor<&[u8]>>> {
    bytes.starts_with(ZIP).then(|| ZipArchive::new(Cursor::new(bytes)).ok())?
}

fn places<'a>(bytes: &'a [u8], mark: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    bytes.windows(mark.len()).enumerate().filter(move |(_, at)| at[0] == mark[0] && *at == mark).map(|(start, _)| start)
}

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP) || bytes.starts_with(GZIP)
}

/// A zip or a gzip file with each name and each part as `change` leaves it. `None` for any other file.
pub(crate) fn repacked(bytes: &[u8], change: impl Fn(&[u8]) -> Vec<u8>) -> Option<Vec<u8>> {
    let mut unpacker = Unpacker { left: MAX_UNPACKED_BYTES };
    let packed = if bytes.starts_with(GZIP) {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(&change(&unpacker.read(MultiGzDecoder::new(bytes)))).ok()?;
        encoder.finish().ok()?
    } else {
        let (mut old, mut new) = (archive(bytes)?, ZipWriter::new(Cursor::new(Vec::new())));
        for index in 0..old.len() {
            // A part that cannot be read, such as an encrypted one, is copied as it is.
            let part = old.by_index(index).ok().map(|mut file| (file.name_raw().to_vec(), unpacker.read(&mut file)));
            match part.map(|(name, plain)| ([change(&name), change(&plain)], [name, plain])) {
                Some((changed @ [_, _], before)) if changed != before => {
                    new.start_file(String::from_utf8_lossy(&changed[0]), SimpleFileOptions::default()).ok()?;
                    new.write_all(&changed[1]).ok()?;
                }
                _ => new.raw_copy_file(old.by_index_raw(index).ok()?).ok()?,
            }
        }
        new.finish().ok()?.into_inner()
    };
    (unpacker.left > 0).then_some(packed)
}
