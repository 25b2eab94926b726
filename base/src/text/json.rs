//! JSON as JavaScript programs write it. One that cuts a string inside an emoji leaves half a surrogate pair.

use std::borrow::Cow;

/// With U+FFFD for each such half, and for each byte that is not UTF-8.
pub fn well_formed_json(bytes: &[u8]) -> Cow<'_, str> {
    let mut text = String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let unit = |text: &str, at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut from = 0;
    while let Some(at) = text.as_bytes().iter().skip(from).position(|byte| *byte == b'\\').map(|at| from + at) {
        from = match (unit(&text, at), unit(&text, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at + 12,
            (Some(0xd800..0xe000), _) => {
                text.to_mut().replace_range(at + 2..at + 6, "fffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_half_that_stands_alone_is_replaced() {
        let read = |json: &str| serde_json::from_str::<String>(&well_formed_json(json.as_bytes())).unwrap();
        assert_eq!(
            read(r#""\ud83d \ud83d\ude00 \ude00 \\ud83d \ud83d\ud83d\ude00""#),
            "\u{fffd} 😀 \u{fffd} \\ud83d \u{fffd}😀"
        );
    }
}
