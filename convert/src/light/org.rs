//! Emacs' Org.

use super::{FENCE, heading, indent, joined};

/// `[[address][words]]` would be a link to a page.
fn inline(line: &str) -> String {
    // `7. [@7]` says where a list starts, and so does its number.
    let counted =
        line.split_once(". [@").and_then(|(number, rest)| Some(format!("{number}.{}", rest.split_once(']')?.1)));
    let mut pieces = counted.as_deref().unwrap_or(line).split("[[");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        match piece.split_once("]]").map(|(link, rest)| (link.split_once("]["), link, rest)) {
            Some((Some((address, words)), _, rest)) => format!("{text}[{words}]({address}){rest}"),
            Some((None, link, rest)) if !link.starts_with(' ') => text + link + rest,
            _ => text + "[[" + piece,
        }
    })
}

pub(crate) fn convert(text: &str) -> String {
    let has_title = text.lines().take(20).any(|line| line.to_lowercase().starts_with("#+title:"));
    let mut block = None::<String>;
    let line = |line: &str| {
        let (words, lower) = (line.trim(), line.trim().to_lowercase());
        let is_code = |kind: &str| ["src", "example", "export"].contains(&kind);
        match block.as_deref() {
            Some(kind) if lower.strip_prefix("#+end_") == Some(kind) => {
                return block.take().filter(|kind| is_code(kind)).map_or("", |_| FENCE).into();
            }
            Some("comment") => return String::new(),
            Some(kind) if is_code(kind) => return line.into(),
            _ => {}
        }
        let stars = line.len() - line.trim_start_matches('*').len();
        if let Some(opening) = lower.strip_prefix("#+begin_") {
            let mut opening = opening.split_whitespace();
            let kind = block.insert(opening.next().unwrap_or_default().into());
            if is_code(kind) { format!("{FENCE}{}", opening.next().unwrap_or_default()) } else { String::new() }
        } else if let Some((key, value)) = words.strip_prefix("#+").and_then(|setting| setting.split_once(':')) {
            match &*key.to_lowercase() {
                "title" => heading(1, value),
                "author" | "date" | "caption" | "subtitle" | "filetags" | "description" => format!("{key}:{value}"),
                _ => String::new(),
            }
        } else if stars > 0 && line[stars..].starts_with(' ') {
            heading(stars + usize::from(has_title), &inline(&line[stars..]))
        } else if words.starts_with("# ")
            || [":properties:", ":logbook:", ":end:"].contains(&&*lower)
            || lower.starts_with(":custom_id:")
        {
            String::new()
        } else if words.starts_with("|-") && words.chars().all(|c| "|-+".contains(c)) {
            words.replace('+', "|")
        } else {
            inline(if indent(line) >= 4 && words.starts_with(char::is_alphabetic) { words } else { line })
        }
    };
    joined(text.lines().map(line).collect())
}
