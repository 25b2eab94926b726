//! Ties each block of a change to the evidence that it cites or, citing none, to the run's snapshot.

use std::collections::{HashMap, HashSet};

use lore_engine::events::{BlockId, BlockKind, Evidence, Ground, Quote, Support, by_block};
use lore_engine::page::citations;
use lore_engine::{Result, VaultDraft};

use super::body::WrittenBlock;
use super::change::Compiler;
use super::{Citation, Findings, claims};
use crate::edit::PageEdit;

/// So many blocks are each held against all of a change's evidence.
const MAX_UNMARKED: usize = 50;

/// What the labels in a change's body can mean.
struct Labels<'a> {
    /// The change's own evidence, as sent, and under the ids that it will have on the page.
    sent: &'a [Quote],
    renamed: Vec<Evidence>,
    /// The evidence that the page lists already.
    listed: Vec<Evidence>,
    /// The labels that each old block had.
    had: HashMap<BlockId, Vec<String>>,
    footnotes: HashSet<String>,
}

enum Meaning<'a> {
    Sent(usize),
    /// The block did not cite it before.
    Listed(&'a Evidence),
    /// A footnote, or a citation that the block had already.
    Unchanged,
    Nothing,
}

impl Labels<'_> {
    fn meaning(&self, block: BlockId, label: &str) -> Meaning<'_> {
        let listed = self.listed.iter().find(|item| item.id.eq_ignore_ascii_case(label));
        let sent = self.sent.iter().position(|quote| quote.evidence.id.eq_ignore_ascii_case(label));
        let had_it = self.had.get(&block).is_some_and(|had| had.iter().any(|old| old == label));
        match (sent, listed) {
            // On a block that had it already, a clashing id still means the other source's evidence.
            (Some(sent), Some(old)) if had_it && old.source_id != self.renamed[sent].source_id => Meaning::Unchanged,
            (Some(sent), _) => Meaning::Sent(sent),
            (None, _) if had_it || self.footnotes.contains(label) => Meaning::Unchanged,
            (None, Some(listed)) => Meaning::Listed(listed),
            (None, None) => Meaning::Nothing,
        }
    }

    fn quote(&self, sent: usize) -> Quote {
        Quote { evidence: self.renamed[sent].clone(), span: self.sent[sent].span }
    }
}

fn quotes_the_same(support: &Support, evidence: &Evidence) -> bool {
    support.ground.quote().is_some_and(|quote| quote.evidence.place() == evidence.place())
}

impl Compiler<'_> {
    /// Returns the change's evidence under its final ids.
    pub(super) fn support(
        &mut self,
        edit: &mut PageEdit,
        draft: &VaultDraft,
        appends: bool,
        placed: &[WrittenBlock],
        sent: &[Quote],
        findings: &mut Findings,
    ) -> Result<Vec<Evidence>> {
        let old_labels = |text: &str| citations::labels(text).into_iter().map(String::from).collect();
        let labels = Labels {
            sent,
            renamed: edit.free_ids(sent.iter().map(|quote| &quote.evidence)),
            listed: edit.before.revision.as_ref().map(|revision| revision.fields.evidence.clone()).unwrap_or_default(),
            had: edit.old.pieces.iter().filter(|_| !appends).map(|piece| (piece.id, old_labels(&piece.text))).collect(),
            footnotes: edit
                .new
                .pieces
                .iter()
                .filter_map(|piece| citations::defined(&piece.text))
                .map(String::from)
                .collect(),
        };
        let (standing, added) = (edit.before.supports.clone(), edit.added_blocks());
        let before = by_block(&standing);
        let places: HashMap<BlockId, usize> =
            edit.new.pieces.iter().enumerate().map(|(at, piece)| (piece.id, at)).collect();

        let title = edit.new.pieces.iter().find(|piece| piece.kind == BlockKind::Title);
        let title = title.map(|title| title.text.clone()).unwrap_or_default();
        let (mut used, mut uncited, mut borrowed) = (HashSet::new(), Vec::new(), Vec::new());
        for WrittenBlock { block, labels: marks } in placed {
            let (mut cited, is_new) = (Vec::new(), added.contains(block));
            for label in marks {
                match labels.meaning(*block, label) {
                    Meaning::Sent(sent) => {
                        used.insert(sent);
                        cited.push(labels.quote(sent));
                    }
                    Meaning::Listed(evidence) => match self.check_listed(draft, evidence, &standing)? {
                        Ok(quote) => cited.push(quote),
                        Err(cause) => findings.errors.push(format!("[^{label}] cannot be cited: {cause}")),
                    },
                    Meaning::Nothing => findings.warnings.push(format!("[^{label}] {}", super::CITES_NOTHING)),
                    Meaning::Unchanged => {}
                }
            }
            // A block that an append only repeated keeps the page's text, whose labels are final already.
            let piece = &mut edit.new.pieces[places[block]];
            if !marks.is_empty() && (is_new || !appends) {
                piece.text = citations::rewrite(&piece.text, |label| match labels.meaning(*block, label) {
                    Meaning::Sent(sent) => Some(labels.renamed[sent].id.clone()),
                    _ => Some(label.into()),
                });
            }
            let is_a_claim = is_new && !self.run.only_quotes;
            let unquoted = is_a_claim.then(|| claims::unquoted(piece, &title, &cited, &self.snapshots)).flatten();
            findings.warnings.extend(unquoted.map(|what| format!("{what}, {}", super::IS_NOT_QUOTED)));
            if cited.is_empty() && (is_new || appends) {
                uncited.push((*block, piece.kind));
            } else if is_new && cited.iter().all(|quote| quote.evidence.source_id != self.run.source) {
                borrowed.push(*block);
            }
            for quote in cited {
                // A run that takes the snapshot again must outlast an undo, on another device, of the run that took it first.
                let taken = draft.snapshot_of(&quote.evidence.source_id);
                let had = before
                    .get(block)
                    .filter(|_| taken.is_none_or(|taken| taken.snapshot != quote.evidence.snapshot_id));
                self.cite(edit, *block, quote, had.map_or(&[], Vec::as_slice))?;
            }
        }

        let (source, snapshot) = (self.run.source.clone(), self.run.snapshot.clone());
        let outlived = self.liveness.withdrawals(&source)?;
        if !borrowed.is_empty() {
            // Other sources' quotes keep these alive, but this run chose their words.
            edit.support(borrowed, Ground::Rewording { sources: vec![source.clone()] }, outlived.clone());
        }
        if !uncited.is_empty() {
            edit.support(
                uncited.iter().map(|(block, _)| *block).collect(),
                Ground::Snapshot { source, snapshot },
                outlived,
            );
        }
        uncited.retain(|(_, kind)| kind.is_content() && !kind.is_front_matter());
        let unused = (0..sent.len()).filter(|sent| !used.contains(sent)).map(|sent| labels.quote(sent));
        // Where no block has a mark, all the evidence is that of each.
        for (block, _) in
            uncited.iter().filter(|(block, _)| used.is_empty() && added.contains(block)).take(MAX_UNMARKED)
        {
            let unquoted = claims::unquoted(&edit.new.pieces[places[block]], &title, sent, &self.snapshots);
            findings.warnings.extend(unquoted.map(|what| format!("{what}, which none of the evidence has")));
        }
        self.mention(edit, unused, uncited.into_iter().map(|(block, _)| block).collect())?;
        Ok(labels.renamed)
    }

    /// A page's own list may have been typed by hand, so citing from it is checked like any other quote.
    fn check_listed(
        &mut self,
        draft: &VaultDraft,
        listed: &Evidence,
        standing: &[Support],
    ) -> Result<Result<Quote, String>> {
        let Evidence { id, source_id, snapshot_id, locator, quote_sha256 } = listed.clone();
        let [id, locator, quote_sha256] = [id, locator, quote_sha256].map(Some);
        let (source_id, snapshot_id) = (Some(source_id), Some(snapshot_id));
        let citation = Citation { id, source_id, snapshot_id, locator, quote_sha256, quote: None };
        let span = standing
            .iter()
            .find(|support| quotes_the_same(support, listed))
            .and_then(|support| support.ground.quote()?.span);
        Ok(self.snapshots.check(self.log, draft, self.run, &citation)?.map(|quote| Quote { span, ..quote }))
    }

    fn cite(&self, edit: &mut PageEdit, block: BlockId, quote: Quote, had: &[&Support]) -> Result<()> {
        // Citing a quote again adds nothing, unless another snapshot's was cited in between.
        let of_source = had.iter().rev().filter(|support| matches!(&support.ground, Ground::Quote(had) if had.evidence.source_id == quote.evidence.source_id));
        let mut newest = of_source
            .take_while(|support| support.ground.snapshot().is_some_and(|(_, id)| *id == quote.evidence.snapshot_id));
        if !newest.any(|support| quotes_the_same(support, &quote.evidence)) {
            let outlived = self.liveness.withdrawals(&quote.evidence.source_id)?;
            edit.support(vec![block], Ground::Quote(quote), outlived);
        }
        Ok(())
    }

    /// Evidence that no block cites is listed for as long as the change's uncited blocks show.
    fn mention(&self, edit: &mut PageEdit, quotes: impl Iterator<Item = Quote>, uncited: Vec<BlockId>) -> Result<()> {
        let standing = edit.standing();
        for quote in quotes {
            let is_listed = standing.iter().any(|support| quotes_the_same(support, &quote.evidence));
            if !is_listed || (!uncited.is_empty() && quote.evidence.source_id == self.run.source) {
                let outlived = self.liveness.withdrawals(&quote.evidence.source_id)?;
                edit.support(uncited.clone(), Ground::Mention(quote), outlived);
            }
        }
        Ok(())
    }
}
