//! JSON with its escapes read, so that its words can be found. Each line stays at its number.

use lore_base::text::well_formed_json;

/// `None` if it has no such escape.
pub fn readable(json: &str) -> Option<String> {
    let json = well_formed_json(json.as_bytes());
    let (mut read, mut rest) = (String::with_capacity(json.len()), &*json);
    while let Some(at) = rest.find('\\') {
        read += &rest[..at];
        rest = &rest[at..];
        let decoded =
            |length: usize| Some((length, serde_json::from_str::<char>(&format!("\"{}\"", rest.get(..length)?)).ok()?));
        let escape = [2, 6, 12].into_iter().find_map(decoded);
        match escape {
            // These would end the string, or start another escape.
            Some((_, c @ ('"' | '\\'))) => read.extend(['\\', c]),
            Some((_, c)) => read.push(if c.is_control() { ' ' } else { c }),
            None => read.push('\\'),
        }
        let length = escape.map_or(1, |(length, _)| length);
        rest = &rest[length..];
    }
    Some(read + rest).filter(|read| *read != json)
}
