//! A quote can be true while the block that cites it says another figure.

use lore_engine::events::{BlockKind, Quote};
use lore_engine::page::markdown::{self, Arena};
use lore_engine::page::{Piece, citations};
use lore_engine::text::{figures_lacking, one_line, shorten};

use super::quotes::SnapshotTexts;

const MAX_NAMED: usize = 8;

/// The start of a warning, if `block` has a figure that neither `quotes` nor its page's `title` has.
pub(super) fn unquoted(block: &Piece, title: &str, quotes: &[Quote], texts: &SnapshotTexts) -> Option<String> {
    if quotes.is_empty() || ![BlockKind::Paragraph, BlockKind::ListItem, BlockKind::TableRow].contains(&block.kind) {
        return None;
    }
    let (quoted, claim) = (
        Vec::from_iter(quotes.iter().filter_map(|quote| texts.words_of(quote))),
        citations::rewrite(&block.text, |_| None),
    );
    // Most blocks of an ingest are their quotes.
    if quoted.iter().any(|quote| quote.contains(claim.trim_start_matches(['-', ' ']).trim_end())) {
        return None;
    }
    let words = markdown::plain_text(markdown::parse(&Arena::new(), claim.trim_start()));
    let mut lacking = figures_lacking(&words, &format!("{title}\n{}", quoted.join("\n")));
    lacking.truncate(MAX_NAMED);
    (!lacking.is_empty())
        .then(|| format!("\"{}\" has {}", shorten(&one_line(&words), 60), shorten(&lacking.join(", "), 200)))
}
