//! What a text holds that nobody is meant to read: comments, encoded data and private keys.

use std::borrow::Cow;
use std::ops::Range;

use super::blocks::{Fences, code_span_length};
use crate::secrets::private_keys;

/// It takes the place of each hidden byte, so that offsets and line numbers stay.
pub const BLANK: char = '\0';
/// A run of base64's letters that is this long is no word, path or hash.
const MIN_DATA_BYTES: usize = 200;

/// `has_comments` says that the text is Markdown, in which `<!-- -->` and `%% %%` hide what they enclose.
pub fn without_hidden(text: &str, has_comments: bool) -> Cow<'_, str> {
    let mut hidden = private_keys(text);
    hidden.extend(encoded_data(text));
    if has_comments && (text.contains("<!--") || text.contains("%%")) {
        hidden.extend(comments(text));
    }
    let mut text = Cow::from(text);
    if !hidden.is_empty() {
        text = blanked(&text, &hidden).into();
    }
    text
}

/// The spans must lie on the edges of characters.
pub fn blanked(text: &str, spans: &[Range<usize>]) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for span in spans {
        bytes
            .get_mut(span.clone())
            .into_iter()
            .flatten()
            .filter(|byte| **byte != b'\n')
            .for_each(|byte| *byte = BLANK as u8);
    }
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

fn encoded_data(text: &str) -> Vec<Range<usize>> {
    let (bytes, is_data) = (text.as_bytes(), |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
    let (mut found, mut at) = (Vec::new(), 0);
    // Any run that is long enough has one of these places in it.
    while at < bytes.len() {
        let start = at - bytes[..at].iter().rev().take_while(|byte| is_data(byte)).count();
        let end = at + bytes[at..].iter().take_while(|byte| is_data(byte)).count();
        let run = &bytes[start..end];
        if run.len() >= MIN_DATA_BYTES
            && (text[..start].ends_with("base64,")
                || run.iter().any(u8::is_ascii_digit) && run.iter().any(u8::is_ascii_uppercase))
        {
            let scheme = text[text.floor_char_boundary(start.saturating_sub(80))..start].rsplit_once("data:");
            found.push(
                start - scheme.filter(|(_, kind)| kind.ends_with("base64,")).map_or(0, |(_, kind)| kind.len() + 5)..end,
            );
        }
        at = end + MIN_DATA_BYTES - 1;
    }
    found
}

fn comments(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut fences, mut line_start) = (Vec::<Range<usize>>::new(), Fences::default(), 0);
    // Where the last closing marks are, so that openings which nothing closes cost no search.
    let (last_arrow, last_percents) = (text.rfind("-->"), text.rfind("%%"));
    for line in text.split_inclusive('\n') {
        let (mut at, line_end) = (line_start.max(found.last().map_or(0, |last| last.end)), line_start + line.len());
        if at == line_start && fences.is_code(line) {
            at = line_end;
        }
        while at < line_end {
            let rest = &text.as_bytes()[at..];
            let closed_by = |mark: &str| text[at + 2..].find(mark).map(|length| at + 2 + length + mark.len());
            let end = if rest.starts_with(b"<!--") && last_arrow >= Some(at + 2) {
                closed_by("-->")
            } else if rest.starts_with(b"%%") && last_percents >= Some(at + 2) {
                // Two stray marks, as in format strings, must not hide all that lies between them.
                closed_by("%%").filter(|end| text[line_start..at].trim().is_empty() || !text[at..*end].contains("\n\n"))
            } else {
                None
            };
            found.extend(end.map(|end| at..end));
            at = end.unwrap_or_else(|| match rest[0] {
                b'`' => at + code_span_length(&text[at..line_end]),
                b'\\' => at + 2,
                _ => at + 1,
            });
        }
        line_start = line_end;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_data_go_and_code_stays() {
        let shown = |text: &str| without_hidden(text, true).replace(BLANK, "");
        assert_eq!(shown("a %%b%% c <!-- d\n\ne --> f\n%%\ng\n\nh\n%%\n"), "a  c \n\n f\n\n\n\n\n\n");
        assert_eq!(shown(&format!("![p](data:image/png;base64,{}) é", "Ab3+".repeat(60))), "![p]() é");
        for text in ["`%%a%%` and\n```\n<!-- b -->\n```", "use %%d here\n\nand %%s there", "<!-- open"] {
            assert_eq!(shown(text), text);
        }
    }
}
