//! Turns a file's bytes into the text that locators count in.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

const SAMPLE_BYTES: usize = 64 * 1024;

/// The text in `bytes` with no BOM and LF line ends, or `None` if they are not text.
///
/// A lone CR ends a line only in a file that has no LF, so that quotes of any other UTF-8 file equal Lore's.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (encoding, bom) = Encoding::for_bom(bytes).or_else(|| Some((guess(bytes)?, 0)))?;
    let (text, _) = encoding.decode_without_bom_handling(&bytes[bom..]);
    if is_binary(&text) {
        return None;
    }
    Some(match (text.contains('\r'), text.contains('\n')) {
        (false, _) => text,
        (true, true) => text.replace("\r\n", "\n").into(),
        (true, false) => text.replace('\r', "\n").into(),
    })
}

fn guess(bytes: &[u8]) -> Option<&'static Encoding> {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    if bytes.contains(&0) && !has_stray_nul(bytes) {
        return utf16_without_bom(sample).or_else(|| cjk_utf16_without_bom(sample));
    }
    let Err(invalid) = std::str::from_utf8(bytes) else { return Some(UTF_8) };
    if is_mostly_utf8(bytes) {
        return Some(UTF_8);
    }
    if let Some(encoding) = cjk_utf16_without_bom(sample) {
        return Some(encoding);
    }
    // Everything before the first invalid byte may be ASCII, which tells the detector nothing.
    let start = bytes[..invalid.valid_up_to()].iter().rposition(|byte| *byte == b'\n').unwrap_or(0);
    let end = bytes.len().min(invalid.valid_up_to() + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[start..end], end == bytes.len());
    Some(detector.guess(None, Utf8Detection::Deny))
}

/// One stray byte must not turn a UTF-8 file into another encoding.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    good >= 4 * bad
}

/// Spaces and line ends put UTF-16's zero bytes almost all on one side of each pair.
fn utf16_without_bom(sample: &[u8]) -> Option<&'static Encoding> {
    let zeros = |side: usize| sample.iter().skip(side).step_by(2).filter(|byte| **byte == 0).count();
    let (even, odd) = (zeros(0), zeros(1));
    let encoding = if odd > even { UTF_16LE } else { UTF_16BE };
    let one_sided = even.max(odd) > 4 * even.min(odd) && even.max(odd) * 40 >= sample.len().max(80);
    (sample.len().is_multiple_of(2) && one_sided).then_some(encoding)
}

/// Chinese has few zero bytes, or none. But no other encoding has the bytes of its UTF-16 full stop or line end.
fn cjk_utf16_without_bom(sample: &[u8]) -> Option<&'static Encoding> {
    let is_usual = |c: &char| matches!(c, '\t'..='~' | '\u{2010}'..='\u{2027}' | '\u{3000}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}');
    [UTF_16LE, UTF_16BE].into_iter().filter(|_| sample.len().is_multiple_of(2)).find(|encoding| {
        let (text, _) = encoding.decode_without_bom_handling(sample);
        text.contains(['\n', '。', '，']) && text.chars().filter(is_usual).count() * 100 >= text.chars().count() * 98
    })
}

/// A few NULs in what is otherwise UTF-8 are a slip, not a sign of a binary file or of UTF-16.
fn has_stray_nul(bytes: &[u8]) -> bool {
    let count = bytes.iter().filter(|byte| **byte == 0).count();
    count <= 3 && count * 20 < bytes.len() && std::str::from_utf8(bytes).is_ok()
}

fn is_binary(text: &str) -> bool {
    let sample = &text.as_bytes()[..text.len().min(SAMPLE_BYTES)];
    let controls = sample.iter().filter(|byte| **byte < 0x20 && !b"\t\n\r\x0b\x0c\x1b".contains(byte)).count();
    (text.contains('\0') && !has_stray_nul(text.as_bytes()))
        || text.starts_with("%PDF-")
        || (controls > 2 && controls * 20 > sample.len())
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
            (chinese, utf16(chinese, u16::to_le_bytes)),
            (chinese, utf16(chinese, u16::to_be_bytes)),
            (&chinese[13..76], utf16(&chinese[13..76], u16::to_le_bytes)),
            (chinese, encoding_rs::GBK.encode(chinese).0.into_owned()),
            (french, utf16(french, u16::to_be_bytes)),
            (french, encoding_rs::WINDOWS_1252.encode(french).0.into_owned()),
        ];
        for (n, (text, bytes)) in saved.iter().enumerate() {
            assert_eq!(decode(bytes).as_deref(), Some(*text), "form {n}");
        }
    }

    #[test]
    fn a_stray_byte_or_cr_changes_nothing_else() {
        assert_eq!(decode(&["数据库备份".as_bytes(), b"\xff"].concat()).unwrap(), "数据库备份\u{fffd}");
        assert_eq!(decode(b"a\rb\r\nc").unwrap(), "a\rb\nc");
    }

    #[test]
    fn binary_files_are_not_text() {
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"), None);
        assert_eq!(decode(&[0; 64]), None);
    }
}
