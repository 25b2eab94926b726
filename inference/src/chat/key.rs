//! The API key, which goes into one header and is taken out of whatever comes back.

use lore_base::text::{one_line, shorten};

const HIDDEN: &str = "[key]";
/// A shorter key is a stand-in such as `ollama`, which a reply may hold as a word.
const MIN_SECRET_BYTES: usize = 8;
const MAX_MESSAGE_CHARS: usize = 300;

/// Printable ASCII. It has no `Debug` or `Display`, so that it cannot be printed by mistake.
pub(super) struct Key(pub Option<String>);

impl Key {
    pub(super) fn hidden_in_reply(&self, reply: &str) -> String {
        match self.0.as_deref().filter(|key| key.len() >= MIN_SECRET_BYTES) {
            Some(key) => reply.replace(key, HIDDEN),
            None => reply.to_owned(),
        }
    }

    /// What a server or a command said, as one short line. Servers echo keys whole, cut short, escaped or starred.
    pub(super) fn hidden_in_message(&self, message: &str) -> String {
        let mut message = one_line(message);
        if let Some(key) = &self.0 {
            let pieces: Vec<_> = key.as_bytes().windows(MIN_SECRET_BYTES).map(String::from_utf8_lossy).collect();
            let shows_key = |word: &str| word.contains("***") || pieces.iter().any(|piece| word.contains(&**piece));
            let whole_hidden = message.replace(key, HIDDEN);
            let words = whole_hidden.split(' ').take(MAX_MESSAGE_CHARS);
            message = words.map(|word| if shows_key(word) { HIDDEN } else { word }).collect::<Vec<_>>().join(" ");
        }
        shorten(message.trim_end_matches('.'), MAX_MESSAGE_CHARS)
    }
}
