//! Puts a model's sentences on a page. Each is a block that rests on checked quotes, so that a withdrawal reaches it.

mod material;

use std::collections::BTreeSet;

use lore_engine::events::{Action, BlockKind, Evidence, Ground, Quote};
use lore_engine::page::Piece;
use lore_engine::state::Liveness;
use lore_engine::text::{Lines, as_paragraph, figures_lacking, find_quote, one_line, shorten};
use lore_engine::{Error, Result, VaultDraft, VaultLog, page, secrets, sha256};
pub use material::Assignment;
use serde::{Deserialize, Serialize};

use self::material::body_start;
use super::edit::PageEdit;

const MAX_SUMMARY_SENTENCES: usize = 8;
/// A shorter quote is in any text, and shows nothing.
const MIN_QUOTE_BYTES: usize = 12;

/// As a model gives it. Blocks and excerpts are counted from 1.
#[derive(Serialize, Deserialize)]
pub struct Sentence {
    /// The flagged block that it takes the place of, or 0 if it is of the summary.
    pub block: usize,
    pub text: String,
    pub evidence: Vec<Cited>,
}

#[derive(Serialize, Deserialize)]
pub struct Cited {
    pub excerpt: usize,
    pub quote: String,
}

impl Assignment {
    /// Says what is wrong with `sentences`, in words for the model.
    pub fn check(&self, sentences: &[Sentence]) -> Result<(), String> {
        let summary = sentences.iter().filter(|sentence| sentence.block == 0).count();
        match (self.wants_summary, summary) {
            (true, 1..=MAX_SUMMARY_SENTENCES) | (false, 0) => {}
            (true, _) => return Err(format!("the summary needs 1 to {MAX_SUMMARY_SENTENCES} sentences with block 0")),
            (false, _) => return Err("no summary was asked for, so no sentence may have block 0".into()),
        }
        sentences.iter().try_for_each(|sentence| {
            let fault = |fault| format!("\"{}\" {fault}", shorten(&one_line(&sentence.text), 60));
            secrets::refuse(&sentence.text, "a sentence", "").map_err(|secret| secret.cause)?;
            self.check_one(sentence).map_err(fault)
        })
    }

    fn check_one(&self, Sentence { block, text, evidence }: &Sentence) -> Result<(), String> {
        if *block > self.flagged.len() {
            return Err(format!("is for block {block}, and there is none"));
        }
        if evidence.is_empty() || !text.contains(char::is_alphanumeric) {
            return Err("needs words, and a quote that says them".into());
        }
        let (mut quoted, mut sources) = (self.title.clone(), BTreeSet::new());
        for Cited { excerpt, quote } in evidence {
            let given = excerpt.checked_sub(1).and_then(|index| self.excerpts.get(index));
            let Some(given) = given.filter(|given| find_quote(&given.text, quote).is_some()) else {
                return Err(format!("has a quote that is not in excerpt {excerpt}, word for word"));
            };
            if quote.trim().len() < MIN_QUOTE_BYTES.min(given.text.trim().len()) {
                return Err("has a quote that is too short to say it".into());
            }
            quoted.extend(["\n", quote]);
            sources.insert(&given.capture.source);
        }
        // It would outlive the withdrawal of one of them, with what that one said.
        if sources.len() > 1 {
            return Err("quotes several sources, and must be one sentence for each".into());
        }
        match &figures_lacking(text, &quoted)[..] {
            [] => Ok(()),
            lacking => Err(format!("has {}, which none of its quotes has", lacking.join(", "))),
        }
    }

    /// Whether the page and its sources are still as the model saw them.
    pub fn is_current(&self, log: &VaultLog) -> Result<bool> {
        for capture in self.excerpts.iter().map(|excerpt| &excerpt.capture) {
            let source = log.source(&capture.source)?.filter(|source| source.is_active());
            if source.is_none_or(|source| source.latest().text != capture.text) {
                return Ok(false);
            }
        }
        Ok(log.page(self.page)?.and_then(|page| page.revision).is_some_and(|now| now.content == self.content))
    }

    /// Adds the write to `draft`. A flagged block with no sentence goes, since no live source says it any more.
    pub fn write(&self, log: &VaultLog, sentences: &[Sentence], draft: &mut VaultDraft) -> Result<()> {
        let mut edit = PageEdit::open(log, draft, log.known_page(self.page)?)?;
        let quotes = sentences.iter().map(|sentence| sentence.evidence.iter().map(|it| self.quote(log, it)).collect());
        let mut quotes: Vec<Vec<Quote>> = quotes.collect::<Result<_>>()?;
        let renamed = edit.free_ids(quotes.iter().flatten().map(|quote| &quote.evidence));
        quotes.iter_mut().flatten().zip(renamed).for_each(|(quote, evidence)| quote.evidence = evidence);

        let summary = self.wants_summary.then(|| (0, self.summary.clone()));
        for (number, old) in summary.into_iter().chain((1..).zip(self.flagged.iter().map(|(block, _)| vec![*block]))) {
            let at = edit.new.pieces.iter().position(|piece| old.contains(&piece.id));
            let like = at.map(|at| edit.new.pieces[at].clone());
            let (at, mut new) = (at.unwrap_or_else(|| body_start(&edit.new.pieces)), Vec::new());
            let most = if like.as_ref().is_some_and(|like| like.kind.is_front_matter()) { 1 } else { usize::MAX };
            for (sentence, quotes) in sentences.iter().zip(&quotes).filter(|(it, _)| it.block == number).take(most) {
                let block = edit.insert(at + new.len(), piece(&sentence.text, like.as_ref()));
                for quote in quotes {
                    let outlived = Liveness::now(log).withdrawals(&quote.evidence.source_id)?;
                    edit.support(vec![block], Ground::Quote(quote.clone()), outlived);
                }
                new.push(block);
            }
            edit.put_in_place_of(&new, &old);
        }
        match edit.new.pieces.iter().any(|piece| piece.kind.is_content()) {
            true => edit.compose(log, draft, Action::Synthesize, &[])?,
            false => edit.delete(draft, Action::Synthesize),
        }
        Ok(())
    }

    fn quote(&self, log: &VaultLog, cited: &Cited) -> Result<Quote> {
        let unchecked = || Error::internal("a sentence was written before it was checked");
        let excerpt = cited.excerpt.checked_sub(1).and_then(|index| self.excerpts.get(index)).ok_or_else(unchecked)?;
        let found = find_quote(&excerpt.text, &cited.quote).ok_or_else(unchecked)?;
        let (span, capture) = (excerpt.start + found.start..excerpt.start + found.end, &excerpt.capture);
        let text = log.text(capture.text.ok_or_else(unchecked)?)?;
        let lines = Lines::of(&text);
        let locator = lines.locate(span.clone());
        let quote_sha256 = sha256(&text[lines.span(locator).map_err(Error::internal)?]);
        let (id, source_id, snapshot_id) = (quote_sha256[..6].into(), capture.source.clone(), capture.snapshot.clone());
        let evidence = Evidence { id, source_id, snapshot_id, locator: locator.to_string(), quote_sha256 };
        Ok(Quote { evidence, span: Some((span.start as u32, span.end as u32)) })
    }
}

/// A sentence as a block of the same kind as the one that it replaces.
fn piece(sentence: &str, like: Option<&Piece>) -> Piece {
    let safe = page::portable(&as_paragraph(&one_line(sentence)));
    match like.map(|like| (like.kind, like.text.trim_start())) {
        Some((BlockKind::Description, _)) => Piece::new(BlockKind::Description, one_line(sentence)),
        Some((BlockKind::ListItem, item)) => {
            let indent = like.map_or("", |like| &like.text[..like.text.len() - item.len()]);
            let marker = item.split(' ').next().filter(|marker| marker.ends_with(['-', '*', '+', '.', ')']));
            Piece::new(BlockKind::ListItem, format!("{indent}{} {safe}", marker.unwrap_or("-")))
        }
        _ => Piece::new(BlockKind::Paragraph, safe),
    }
}
