//! Reading YAML within limits, and writing it.

mod pinned;

pub use pinned::{write_on_one_line, write_pinned};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub fn options() -> serde_saphyr::Options {
    serde_saphyr::options! { strict_booleans: true, with_snippet: false }
}

/// The error says what is wrong and on which line.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_saphyr::from_str_with_options(text, options()).map_err(|error| format!("{error}{}", likely_slip(text)))
}

/// What pasting leaves behind, and a parser's own message does not name. Empty, or a clause to add to that message.
pub fn likely_slip(text: &str) -> String {
    let slips = text.lines().zip(1..).filter_map(|(line, number)| match line.trim_start_matches(' ') {
        line if line.starts_with("```") && number == 1 => Some("it is wrapped in a code fence".into()),
        line if line.starts_with('\u{a0}') || line.contains(":\u{a0}") => {
            Some(format!("line {number} has a no-break space"))
        }
        line if line.starts_with("//") && text.starts_with('{') => {
            Some(format!("line {number} is a // comment, which is not allowed"))
        }
        _ => None,
    });
    slips.take(1).map(|slip| format!(" ({slip})")).collect()
}

/// For settings and other files whose exact bytes do not matter. Each value stays on one line.
pub fn write(value: &Value) -> String {
    let options = serde_saphyr::ser_options! { compact_list_indent: false, prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).expect("every JSON value has a form in YAML")
}
