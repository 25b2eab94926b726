//! Bytes as text, and text as one line or as literal Markdown.

mod decode;
mod json;

pub use decode::{Decoded, decode, decode_declared, every_reading};
pub use json::well_formed_json;

/// Whether `c` belongs to a script that is written without spaces between words, or to Hangul.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// `text` with each run of whitespace as one space, and no control characters.
pub fn one_line(text: &str) -> String {
    if text.contains("\u{1b}[") {
        // What follows the escape is a terminal's colour code, and no word.
        let after_codes = text.split("\u{1b}[").enumerate().map(|(n, piece)| {
            if n == 0 {
                piece
            } else {
                piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m').unwrap_or(piece)
            }
        });
        return one_line(&after_codes.collect::<String>().replace('\u{1b}', " "));
    }
    let is_gap = |c: char| c.is_whitespace() || c.is_control();
    let (mut line, mut rest) = (String::with_capacity(text.len()), text.trim_matches(is_gap));
    while let Some(at) = first_odd_gap(rest) {
        line.extend([rest[..at].trim_end_matches(' '), " "]);
        rest = rest[at..].trim_start_matches(is_gap);
    }
    line + rest
}

/// Where the first whitespace or control character is that is not a lone space. Most text has few, and is copied in long runs.
fn first_odd_gap(text: &str) -> Option<usize> {
    let mut before = 0;
    text.bytes().enumerate().position(|(at, byte)| {
        let is_odd = match byte {
            b'!'..=b'~' | 0x80..=0xbf => false,
            b' ' => before == b' ',
            _ => text[at..].starts_with(|c: char| c.is_whitespace() || c.is_control()),
        };
        before = byte;
        is_odd
    })
}

/// At most `limit` characters of `text`, with an ellipsis where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match (text.len() > limit).then(|| text.char_indices().nth(limit)).flatten() {
        None => text.to_owned(),
        Some(_) => text.chars().take(limit.saturating_sub(1)).collect::<String>().trim_end().to_owned() + "…",
    }
}

/// One line of Markdown that displays as exactly `text`.
pub fn escape_markdown(text: &str) -> String {
    // An index escapes every title in a folder, and most need nothing.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b" .,:;-'()/?!".contains(&byte);
    if text.bytes().all(is_plain) && text.trim().len() == text.len() && !text.contains("  ") {
        return text.into();
    }
    let chars: Vec<char> = one_line(text).chars().collect();
    let in_word =
        |n: usize| n > 0 && chars[n - 1].is_alphanumeric() && chars.get(n + 1).is_some_and(|c| c.is_alphanumeric());
    let starts_entity = |n: usize| chars.get(n + 1).is_some_and(|c| c.is_alphabetic() || *c == '#');
    let mut escaped = String::new();
    for (n, &c) in chars.iter().enumerate() {
        if "\\`*[]<>|~".contains(c) || (c == '_' && !in_word(n)) || (c == '&' && starts_entity(n)) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Keeps a line from being read as a heading, a rule or a list.
pub fn as_paragraph(line: &str) -> String {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &line[..line.len() - after_digits.len()];
    let starts_block = match digits.is_empty() {
        true => {
            line.starts_with(['#', '=', '+'])
                || line.starts_with("- ")
                || (!line.is_empty() && line.bytes().all(|byte| byte == b'-'))
        }
        false => after_digits.starts_with(". ") || after_digits.starts_with(") "),
    };
    if starts_block { format!("{digits}\\{after_digits}") } else { line.into() }
}

/// "1 page", "2 pages".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Notes pasted from a terminal carry its escape codes.
pub fn without_colour_codes(text: &str) -> String {
    console::strip_ansi_codes(text).replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_run_of_gaps_becomes_one_space() {
        assert_eq!(one_line(" \ta b  c \n d\u{a0} é\0\u{3000}缓 \u{7f}存\u{85} "), "a b c d é 缓 存");
        assert_eq!(one_line(" \r\n"), "");
    }
}
