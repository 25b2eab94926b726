//! Turns a file's bytes into the text that locators count in.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

const SAMPLE_BYTES: usize = 64 * 1024;

pub struct Decoded<'a> {
    /// It has no byte-order mark, and its lines end with LF.
    pub text: Cow<'a, str>,
    pub encoding: &'static str,
    /// False if the encoding is a guess, or if some bytes mean nothing in it.
    pub is_certain: bool,
}

/// The text in `bytes`, or `None` if they are not text.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    decode_declared(bytes, None).map(|decoded| decoded.text)
}

/// `label` is the encoding that a server or a page has named.
pub fn decode_declared<'a>(bytes: &'a [u8], label: Option<&str>) -> Option<Decoded<'a>> {
    let declared = label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
    let (encoding, is_guess) = match (str::from_utf8(bytes), declared) {
        // Labels are often left over from before a file was saved again, so UTF-8 is known by its bytes alone.
        (Ok(_), _) if declared != Some(ISO_2022_JP) => (UTF_8, false),
        (_, Some(declared)) if declared.output_encoding() != UTF_8 => (declared, false),
        (checked, _) => (guess(bytes, checked.map_or_else(|error| error.valid_up_to(), str::len)), true),
    };
    // A byte-order mark overrules the encoding that is given here.
    let (text, used, is_malformed) = encoding.decode(bytes);
    if is_binary(&text, used) {
        return None;
    }
    let is_certain = !is_malformed && (!is_guess || Encoding::for_bom(bytes).is_some());
    Some(Decoded { text: with_lf(text), encoding: used.name(), is_certain })
}

/// Every text that `bytes` may hold, for a search that must miss nothing. UTF-16 need not have a byte-order mark.
pub fn every_reading(bytes: &[u8]) -> String {
    let others = [UTF_8, UTF_16LE, UTF_16BE].into_iter().take(if bytes.contains(&0) { 3 } else { 1 });
    let others = others.map(|encoding| encoding.decode_without_bom_handling(bytes).0);
    let mut readings: Vec<Cow<str>> = decode(bytes).into_iter().chain(others).collect();
    readings.dedup();
    readings.join("\n")
}

/// The detector is slow, so it stops a little after the first byte that is not UTF-8.
fn guess(bytes: &[u8], first_odd_byte: usize) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..bytes.len().min(first_odd_byte + SAMPLE_BYTES)], false);
    detector.guess(None, Utf8Detection::Allow)
}

/// A lone CR ends a line only in a file that has no LF, so that quotes of any other UTF-8 file equal Lore's.
fn with_lf(text: Cow<str>) -> Cow<str> {
    match (text.contains('\r'), text.contains('\n')) {
        (false, _) => text,
        (true, true) => text.replace("\r\n", "\n").into(),
        (true, false) => text.replace('\r', "\n").into(),
    }
}

fn is_binary(text: &str, encoding: &Encoding) -> bool {
    let sample = &text.as_bytes()[..text.len().min(SAMPLE_BYTES)];
    let controls = sample.iter().filter(|byte| **byte < 0x20 && !b"\t\n\r\x0b\x0c\x1b".contains(byte)).count();
    // A few NULs in UTF-8 are a slip. Elsewhere they mean a binary file, or UTF-16 with no byte-order mark.
    let nuls = text.matches('\0').take(4).count();
    let has_few_nuls = nuls == 0 || (encoding == UTF_8 && nuls <= 3 && nuls * 20 < text.len());
    !has_few_nuls || text.starts_with("%PDF-") || (controls > 2 && controls * 20 > sample.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_saved_form_reads_alike() {
        let chinese = "备份策略\n数据库每晚两点自动备份，备份文件保留三十天。\n";
        let french = "Résumé\nLa sauvegarde a été vérifiée à Genève.\n";
        let utf16 = |text: &str, pack: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(pack).collect::<Vec<u8>>();
        let saved = [
            (chinese, format!("\u{feff}{chinese}").into_bytes()),
            (chinese, chinese.replace('\n', "\r\n").into_bytes()),
            (chinese, chinese.replace('\n', "\r").into_bytes()),
            (chinese, utf16(&format!("\u{feff}{chinese}"), u16::to_le_bytes)),
            (chinese, encoding_rs::GBK.encode(chinese).0.into_owned()),
            (french, utf16(&format!("\u{feff}{french}"), u16::to_be_bytes)),
            (french, encoding_rs::WINDOWS_1252.encode(french).0.into_owned()),
        ];
        for (n, (text, bytes)) in saved.iter().enumerate() {
            assert_eq!(decode(bytes).as_deref(), Some(*text), "form {n}");
        }
    }

    #[test]
    fn a_guess_or_a_bad_byte_is_not_certain() {
        let read = |bytes: &[u8], label| {
            decode_declared(bytes, label).map(|decoded| (decoded.text.into_owned(), decoded.is_certain)).unwrap()
        };
        assert_eq!(read("é".as_bytes(), Some("koi8-r")), ("é".into(), true));
        assert_eq!(read(b"\xff\xfe\xe9\0", None), ("é".into(), true));
        assert_eq!(read(b"\xcb\xf8", Some("GBK")), ("锁".into(), true));
        assert_eq!(read(b"Un caf\xe9 noir", Some("utf-8")), ("Un café noir".into(), false));
        assert_eq!(read(&"数据库".as_bytes()[..8], None), ("数据\u{fffd}".into(), false));
    }

    #[test]
    fn a_stray_cr_or_nul_changes_nothing_else() {
        assert_eq!(decode(b"a\rb\r\nc").unwrap(), "a\rb\nc");
        assert_eq!(decode(b"Herons wade in the shallows.\0").unwrap(), "Herons wade in the shallows.\0");
    }

    #[test]
    fn binary_files_are_not_text() {
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"), None);
        assert_eq!(decode(&[0; 64]), None);
        for text in ["Herons wade.", "备份策略\n数据库每晚两点自动备份，备份文件保留三十天。"]
        {
            assert_eq!(decode(&text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()), None);
        }
    }
}
