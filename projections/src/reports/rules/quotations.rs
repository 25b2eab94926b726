//! Quotations that a person has changed, so that they no longer say what their sources do.

use lore_engine::events::{BlockKind, Evidence, Ground, by_block};
use lore_engine::page::markdown::{self, Arena};
use lore_engine::page::{Document, Piece, citations, prose};
use lore_engine::text::{Lines, one_line, quote_at, shorten};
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

/// Markup may differ, and an ellipsis may stand for words that are left out. Code must be the same but for its spaces.
fn is_said_by(quotation: &str, cited: &str) -> bool {
    let is_fence = |line: &&str| line.starts_with("```") || line.starts_with("~~~");
    let (fences, lines): (Vec<_>, Vec<_>) = unquoted(quotation).partition(is_fence);
    let holds = |read: fn(&str) -> String| {
        let [quotation, cited] = [lines.clone(), unquoted(cited).collect()]
            .map(|lines| Vec::from_iter(lines.into_iter().map(read)).join("\n").replace("...", "…"));
        has_parts_of(&tokens(&cited, !fences.is_empty()), &quotation, !fences.is_empty())
    };
    holds(str::to_owned)
        || (fences.is_empty() && holds(|line| markdown::plain_text(markdown::parse(&Arena::new(), line))))
}

fn unquoted(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.trim_start_matches(['>', ' ']))
}

/// A part may start or end inside a sentence only at an ellipsis, or a lost `Never` would pass.
fn has_parts_of(cited: &[Token], quotation: &str, is_code: bool) -> bool {
    let last = quotation.matches('…').count();
    quotation.split('…').enumerate().all(|(place, part)| {
        let part = tokens(part, is_code);
        let stands_at = |(start, own): (usize, &[Token])| {
            let ends_sentence = cited.get(start + own.len()).is_none_or(|next| next.opens_sentence);
            own.iter().zip(&part).all(|(own, quoted)| own.text == quoted.text)
                && (place > 0 || own[0].opens_sentence)
                && (place < last || ends_sentence)
        };
        part.is_empty() || cited.windows(part.len()).enumerate().any(stands_at)
    })
}

/// A word, a number or a sign.
struct Token<'a> {
    text: &'a str,
    opens_sentence: bool,
}

fn tokens(text: &str, is_code: bool) -> Vec<Token<'_>> {
    const SIGNS: &str = "<>=%$€£¥+/&±≤≥≠×°";
    const STOPS: &str = "\n.!?:;|…。！？：；";
    let (mut found, mut rest, mut opens_sentence) = (Vec::new(), text, true);
    while let Some(first) = rest.chars().next() {
        let length = rest.bytes().take_while(u8::is_ascii_alphanumeric).count().max(first.len_utf8());
        let (text, after) = rest.split_at(length);
        let is_in_a_number = ".,-−".contains(first) && after.starts_with(|next: char| next.is_ascii_digit());
        let is_a_sign = SIGNS.contains(first) || (first == '!' && after.starts_with('='));
        if first.is_alphanumeric() || is_in_a_number || is_a_sign || (is_code && !first.is_whitespace() && first != '…')
        {
            found.push(Token { text, opens_sentence: std::mem::take(&mut opens_sentence) });
        } else {
            opens_sentence |= STOPS.contains(first);
        }
        rest = after;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_an_ellipsis_change_nothing_but_a_word_a_sign_or_a_cut_does() {
        let cited = "Keep [the room](room.md) at **-20** degrees. Never open port 7000 if load < 80%.\nIt costs $5.\n不要开门。\n[ $a == $b ]";
        for same in [
            "> Keep the room at *-20* degrees.",
            "> Keep the room … port 7000…",
            "> … open port 7000 if load < 80%",
            "> It costs $5. 不要开门。",
            "```\n[ $a  == $b ]\n```",
        ] {
            assert!(is_said_by(same, cited), "{same}");
        }
        for other in [
            "> Keep the room at 20 degrees.",
            "> open port 7000 if load < 80%.",
            "> Never open port 7000.",
            "> Never open port 700 if load < 80%.",
            "> Never open port 7000 if load > 80%.",
            "> It costs €5.",
            "> 开门。",
            "```\n[ $a != $b ]\n```",
        ] {
            assert!(!is_said_by(other, cited), "{other}");
        }
    }
}
