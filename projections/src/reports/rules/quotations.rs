//! Quotations that a person has changed, so that they no longer say what their sources do.

use lore_engine::events::{BlockKind, Evidence, Ground, by_block};
use lore_engine::page::markdown::{self, Arena};
use lore_engine::page::{Document, Piece, citations, prose};
use lore_engine::text::{Lines, find_whole, one_line, quote_at, shorten};
use lore_engine::{Result, VaultLog};

use super::{Inspection, Problem};

pub(super) fn altered(vault: &Inspection) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for surveyed in vault.survey.pages.iter().filter(|page| !page.evidence.is_empty() && vault.checks_quotes_of(page)) {
        let page = vault.log.known_page(surveyed.listing.id)?;
        let mut by_hand = by_block(&page.supports);
        by_hand.retain(|_, supports| supports.iter().any(|support| support.ground == Ground::Author));
        let Some(revision) = page.revision.as_ref().filter(|_| !by_hand.is_empty()) else { continue };
        for piece in Document::of(revision, &vault.log.text(revision.text)?).pieces {
            let Some(quotation) = quotation_in(&piece).filter(|_| by_hand.contains_key(&piece.id)) else { continue };
            let labels = citations::labels(&piece.text);
            let is_cited = |item: &&Evidence| labels.iter().any(|label| item.id.eq_ignore_ascii_case(label));
            let cited = lines_of(vault.log, revision.fields.evidence.iter().filter(is_cited))?;
            if !cited.is_empty() && !is_said_by(&quotation, &cited) {
                let words = shorten(&one_line(&quotation.replace('>', " ")), 80);
                let message = format!(
                    "“{words}” was changed by hand, and the lines that it cites do not say that. Put it back, or set it as your own words."
                );
                problems.push(Problem::at(&page.path, message));
            }
        }
    }
    Ok(problems)
}

/// What stands before a block's last citation mark, if the block is set as a quotation.
fn quotation_in(piece: &Piece) -> Option<String> {
    let text = piece.text[..piece.text.rfind("[^")?].trim_start();
    let quoted = match piece.kind {
        BlockKind::Code => text,
        BlockKind::ListItem => text.strip_prefix("- [[")?.split_once("]]: ")?.1,
        _ => Some(text).filter(|text| text.starts_with('>') && !text.starts_with("> [!"))?,
    };
    Some(prose(quoted))
}

fn lines_of<'a>(log: &VaultLog, evidence: impl Iterator<Item = &'a Evidence>) -> Result<String> {
    let mut lines = String::new();
    for item in evidence {
        let hash = log.source(&item.source_id)?.and_then(|source| source.snapshot(&item.snapshot_id)?.text);
        let Some(text) = hash.map(|hash| log.text(hash)).transpose()? else { continue };
        lines.extend(quote_at(&text, &Lines::of(&text), &item.locator).into_iter().flat_map(|quote| [quote, "\n\n"]));
    }
    Ok(lines)
}

/// Markup may differ, and an ellipsis may stand for words that are left out.
fn is_said_by(quotation: &str, cited: &str) -> bool {
    let is_fence =
        |line: &&str| ["```", "~~~"].iter().any(|fence| line.trim_start_matches(['>', ' ']).starts_with(fence));
    let plain = |text: &str| markdown::plain_text(markdown::parse(&Arena::new(), text));
    let holds = |text: &str, quotation: &str| {
        let (text, quotation) = (bare_words(text), quotation.replace("...", "…"));
        quotation.split('…').map(bare_words).all(|part| part.is_empty() || find_whole(&text, &part).is_some())
    };
    let (fences, lines): (Vec<_>, Vec<_>) = quotation.lines().partition(is_fence);
    holds(cited, &lines.join("\n")) || (fences.is_empty() && holds(&plain(cited), &plain(quotation)))
}

/// Letters and digits, with the signs and points of numbers.
fn bare_words(text: &str) -> String {
    let next = text.chars().skip(1).chain([' ']);
    let counts = |own: char, next: char| own.is_alphanumeric() || (".,-−".contains(own) && next.is_ascii_digit());
    one_line(&String::from_iter(text.chars().zip(next).map(|(own, next)| if counts(own, next) { own } else { ' ' })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_an_ellipsis_change_nothing_but_a_word_or_a_sign_does() {
        let cited = "Keep [the room](room.md) at **-20** degrees.\nDo not open port 7000.";
        for same in ["> Keep the room at *-20* degrees.", "> Keep the room … port 7000", "```\nDo not open\n```"] {
            assert!(is_said_by(same, cited), "{same}");
        }
        for other in ["> Keep the room at 20 degrees.", "> Do open port 7000.", "> open port 700", "```\nDo open\n```"]
        {
            assert!(!is_said_by(other, cited), "{other}");
        }
    }
}
