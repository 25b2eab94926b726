//! Hands our terms to tantivy, on its own indexing threads.

use tantivy::Index;
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use super::words::{Language, Stems};

pub(super) const TOKENIZER: &str = "lore";

/// A tokenizer is given only text, so the first byte of that names its language.
pub(super) fn in_language(language: Language, text: &str) -> String {
    let mut tagged = String::with_capacity(text.len() + 1);
    tagged.push(char::from(language as u8));
    tagged + text
}

pub(super) fn register_tokenizer(index: &Index) {
    index.tokenizers().register(TOKENIZER, Terms::default());
}

#[derive(Default)]
struct Terms {
    stems: Stems,
    joined: String,
    ends: Vec<usize>,
    token: Token,
}

impl Clone for Terms {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Tokenizer for Terms {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Stream<'a> {
        self.joined.clear();
        self.ends.clear();
        self.stems.of_text(&text[1..], Language::ALL[usize::from(text.as_bytes()[0])], &mut |term| {
            self.joined.push_str(term);
            self.ends.push(self.joined.len());
        });
        Stream { terms: self, next: 0 }
    }
}

struct Stream<'a> {
    terms: &'a mut Terms,
    next: usize,
}

impl TokenStream for Stream<'_> {
    fn advance(&mut self) -> bool {
        let Terms { joined, ends, token, .. } = &mut *self.terms;
        let Some(end) = ends.get(self.next) else { return false };
        token.text.clear();
        token.text.push_str(&joined[self.next.checked_sub(1).map_or(0, |before| ends[before])..*end]);
        token.position = self.next;
        self.next += 1;
        true
    }

    fn token(&self) -> &Token {
        &self.terms.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.terms.token
    }
}
