//! Review flags. They are derived from state each time, so they come and go with their causes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use crate::events::{BlockId, FlagId, Ground, Quote, Support, VaultEvent, by_block};
use crate::log::{Draft, Stamp};
use crate::page::{Piece, pieces};
use crate::state::{Liveness, Page, Source};
use crate::text::{Lines, find_whole, words};
use crate::{Hash, Result, SnapshotId, SourceId, TransactionKind, VaultDraft, VaultLog};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The block rewords text that a withdrawn source gave, or rests on a source whose adding was undone.
    Withdrawn,
    /// The source's latest snapshot lacks the block's quote, or another source has replaced it.
    Outdated,
    /// Two writes replaced one block, or set one key, and the other is hidden.
    Diverged,
}

#[derive(Clone, Debug)]
pub struct Flag {
    pub id: FlagId,
    pub path: String,
    pub reason: Reason,
    /// The block, or for `Diverged` the hidden side.
    pub text: String,
    pub source: Option<SourceId>,
}

/// The open flags on one page, from its top down.
pub fn flags_of(log: &VaultLog, page: &Page) -> Result<Vec<Flag>> {
    Reviewer::new(log).flags(page)
}

/// Why some blocks of a page are flagged, if any is.
pub fn doubt_about_blocks(log: &VaultLog, page: &Page, blocks: &[BlockId]) -> Result<Option<Reason>> {
    let mut reviewer = Reviewer::new(log);
    let own = page.supports.iter().filter(|support| support.blocks.iter().any(|block| blocks.contains(block)));
    if !reviewer.may_flag(own)? {
        return Ok(None);
    }
    let flags = reviewer.flags_where(page, |block| blocks.contains(&block))?;
    Ok(flags.into_iter().find(|flag| blocks.contains(&flag.id.block)).map(|flag| flag.reason))
}

/// Every open flag, by path. It reads only the pages that can have one.
pub fn all_flags(log: &VaultLog) -> Result<Vec<Flag>> {
    let (mut reviewer, mut flags) = (Reviewer::new(log), Vec::new());
    let mut pages = BTreeSet::from_iter(log.pages_with_rivals()?);
    for source in log.sources_that_moved()?.into_iter().chain(log.sources_ever_replaced()?) {
        pages.extend(log.pages_ever_fed_by(&source)?);
    }
    for page in pages {
        flags.extend(reviewer.flags(&log.known_page(page)?)?);
    }
    flags.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(flags)
}

/// Why a remembered fact is in doubt: the lines that it cites have changed, or another device replaced the same fact.
/// `passed_over` gathers the transactions that cannot be a cause, since one may have stored a great many facts.
pub fn doubt_about(log: &VaultLog, fact: &SourceId, passed_over: &mut HashSet<Hash>) -> Result<Option<Reason>> {
    let mut pages = BTreeSet::new();
    for at in log.source_history(fact)? {
        if passed_over.contains(&at.id) {
            continue;
        }
        // Most facts cite and replace nothing, and their pages need not be read.
        match (log.headline(at.id)?.kind == TransactionKind::Remember).then(|| log.entry(at.id)).transpose()? {
            Some(entry) if entry.sources.len() > 1 => pages.extend(entry.pages.into_iter().map(|page| (page, at.id))),
            _ => _ = passed_over.insert(at.id),
        }
    }
    for (page, transaction) in pages {
        let (written, page) = (log.revision_ref(page, transaction)?, log.home_of(page)?);
        let own = page.supports.iter().filter(|support| support.ground.source() == Some(fact));
        let blocks: BTreeSet<_> = own.flat_map(|support| &support.blocks).collect();
        let is_hidden_side = |flag: &Flag| {
            let hidden = flag.id.cause.parse().ok().filter(|_| flag.reason == Reason::Diverged);
            written.zip(hidden).is_some_and(|(written, hidden)| written.adds(hidden))
        };
        let is_of_it = |flag: &Flag| blocks.contains(&flag.id.block) || is_hidden_side(flag);
        if let Some(flag) = flags_of(log, &page)?.into_iter().find(is_of_it) {
            return Ok(Some(flag.reason));
        }
    }
    Ok(None)
}

/// Accepts a page as it stands. `None` if nothing on it is flagged.
pub fn resolve(log: &VaultLog, page: &Page, stamp: Stamp) -> Result<Option<VaultDraft>> {
    let (mut reviewer, mut flags) = (Reviewer::new(log), Vec::new());
    // A block shows one flag for each reason, so accepting it can uncover another.
    while let more @ [_, ..] = &reviewer.flags(page)?[..] {
        reviewer.accepted.extend(more.iter().map(|flag| flag.id.clone()));
        flags.extend(more.iter().map(|flag| flag.id.clone()));
    }
    let mut draft = Draft::new(stamp, TransactionKind::Review, format!("Accepted {} as it stands", page.path));
    if !flags.is_empty() {
        draft.events.push(VaultEvent::ReviewResolved { page: page.id, flags });
    }
    Ok((!draft.events.is_empty()).then_some(draft))
}

struct Reviewer<'a> {
    log: &'a VaultLog,
    liveness: Liveness<'a>,
    sources: HashMap<SourceId, Option<Source>>,
    texts: HashMap<Hash, (String, Lines)>,
    accepted: BTreeSet<FlagId>,
    ever_replaced: Option<BTreeSet<SourceId>>,
}

impl<'a> Reviewer<'a> {
    fn new(log: &'a VaultLog) -> Self {
        let (sources, texts, accepted) = Default::default();
        Self { log, liveness: Liveness::now(log), sources, texts, accepted, ever_replaced: None }
    }

    fn may_flag<'s>(&mut self, supports: impl Iterator<Item = &'s Support>) -> Result<bool> {
        for support in supports {
            let is_suspect = match (support.ground.snapshot(), &support.ground) {
                (Some((source, snapshot)), _) => {
                    self.newer_snapshot(source, snapshot)?.is_some()
                        || self.was_undone(source)?
                        || self.successor(source)?.is_some()
                }
                (None, Ground::Rewording { sources }) => {
                    sources.first().map_or(Ok(false), |first| self.liveness.is_withdrawn(first, &support.outlived))?
                }
                (None, ground) => matches!(ground, Ground::Rival { .. }),
            };
            if is_suspect {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn flags(&mut self, page: &Page) -> Result<Vec<Flag>> {
        if self.may_flag(page.supports.iter())? { self.flags_where(page, |_| true) } else { Ok(Vec::new()) }
    }

    fn flags_where(&mut self, page: &Page, is_wanted: impl Fn(BlockId) -> bool) -> Result<Vec<Flag>> {
        let Some(revision) = &page.revision else { return Ok(Vec::new()) };
        let resolved = self.log.resolved_flags(page.id, &self.liveness)?;
        let (supports, mut flags) = (by_block(&page.supports), Vec::new());
        for support in page.supports.iter().filter(|support| support.blocks.is_empty()) {
            let Ground::Rival { block, text } = &support.ground else { continue };
            let id = FlagId { block: *block, cause: block.to_string() };
            if !resolved.contains(&id) && !self.accepted.contains(&id) {
                flags.push(Flag {
                    id,
                    path: page.path.clone(),
                    reason: Reason::Diverged,
                    text: text.clone(),
                    source: None,
                });
            }
        }
        self.texts.clear();
        for piece in pieces(revision, &self.log.text(revision.text)?).into_iter().filter(|piece| is_wanted(piece.id)) {
            let mut found = self.causes(&piece, supports.get(&piece.id).map_or(&[], Vec::as_slice))?;
            found.retain(|flag| !resolved.contains(&flag.id) && !self.accepted.contains(&flag.id));
            found.dedup_by(|a, b| a.reason == b.reason && a.text == b.text);
            flags.extend(found.into_iter().map(|flag| Flag { path: page.path.clone(), ..flag }));
        }
        Ok(flags)
    }

    fn causes(&mut self, piece: &Piece, supports: &[&Support]) -> Result<Vec<Flag>> {
        let flag = |reason, cause: &str, text: &str, source: Option<&SourceId>| Flag {
            id: FlagId { block: piece.id, cause: cause.into() },
            path: String::new(),
            reason,
            text: text.into(),
            source: source.cloned(),
        };
        let (mut found, mut quotes) = (Vec::new(), BTreeMap::<&SourceId, Vec<&Support>>::new());
        for support in supports {
            match &support.ground {
                Ground::Rewording { sources } => {
                    let withdrawn = sources.iter().map(|source| self.liveness.is_withdrawn(source, &support.outlived));
                    if let (Some(source), true) =
                        (sources.first(), withdrawn.collect::<Result<Vec<_>>>()?.iter().all(|is| *is))
                    {
                        found.push(flag(Reason::Withdrawn, source, &piece.text, Some(source)));
                    }
                }
                Ground::Rival { block, text } => found.push(flag(Reason::Diverged, &block.to_string(), text, None)),
                ground => {
                    if let Some(source) = ground.source() {
                        quotes.entry(source).or_default().push(support)
                    }
                }
            }
        }
        let mut alive =
            supports.iter().filter(|support| support.ground.keeps_alive()).map(|support| support.ground.source());
        if let Some(Some(source)) = alive.next()
            && piece.kind.is_content()
            && alive.all(|other| other == Some(source))
        {
            if self.was_undone(source)? {
                found.push(flag(Reason::Withdrawn, source, &piece.text, Some(source)));
            } else if let Some(successor) = self.successor(source)? {
                found.push(flag(Reason::Outdated, &format!("{source}/{successor}"), &piece.text, Some(source)));
            }
        }
        for (source, supports) in quotes {
            if let Some(latest) = self.outdating_snapshot(piece, source, &supports)? {
                found.push(flag(Reason::Outdated, &format!("{source}/{latest}"), &piece.text, Some(source)));
            }
        }
        Ok(found)
    }

    /// The source's latest snapshot, if it lacks a quote that `piece` rests on.
    fn outdating_snapshot(
        &mut self,
        piece: &Piece,
        source: &SourceId,
        supports: &[&Support],
    ) -> Result<Option<SnapshotId>> {
        // Only the snapshot that the block was last checked against counts.
        let Some((_, snapshot)) = supports.last().and_then(|support| support.ground.snapshot()) else {
            return Ok(None);
        };
        let Some((latest, old, new)) = self.newer_snapshot(source, snapshot)? else { return Ok(None) };
        for text in [old, new] {
            if !self.texts.contains_key(&text) {
                let read = self.log.text(text)?;
                let lines = Lines::of(&read);
                self.texts.insert(text, (read, lines));
            }
        }
        let ((old, lines), (new, _)) = (&self.texts[&old], &self.texts[&new]);
        let quoted = |quote: &Quote| quote.within(old, lines);
        let of_snapshot = supports.iter().filter(|support| support.ground.snapshot() == Some((source, snapshot)));
        let quotes = of_snapshot
            .filter_map(|support| Some((matches!(support.ground, Ground::Quote(_)), quoted(support.ground.quote()?)?)));
        // A block that cites nothing is judged by the page's quotes that share the most words with it.
        let own = words(&piece.text);
        let fit =
            |(cites, quote): (bool, &str)| if cites { usize::MAX } else { words(quote).intersection(&own).count() };
        let best = quotes.clone().map(fit).max();
        let is_gone = |quote: &str| !quote.trim().is_empty() && find_whole(new, quote).is_none();
        Ok(quotes.filter(|quote| Some(fit(*quote)) == best).any(|(_, quote)| is_gone(quote)).then_some(latest))
    }

    fn source(&mut self, id: &SourceId) -> Result<Option<&Source>> {
        if !self.sources.contains_key(id) {
            self.sources.insert(id.clone(), self.log.source(id)?);
        }
        Ok(self.sources[id].as_ref())
    }

    fn successor(&mut self, source: &SourceId) -> Result<Option<SourceId>> {
        if self.ever_replaced.is_none() {
            self.ever_replaced = Some(self.log.sources_ever_replaced()?);
        }
        let may_be = self.ever_replaced.as_ref().is_some_and(|replaced| replaced.contains(source));
        if may_be { self.log.successor_of(source) } else { Ok(None) }
    }

    /// Whether its adding was undone. Another device may have cited it meanwhile.
    fn was_undone(&mut self, source: &SourceId) -> Result<bool> {
        Ok(self.source(source)?.is_none() && !self.log.source_facts(source)?.captures.is_empty())
    }

    /// The latest snapshot's id, and the texts of `snapshot` and of it, if the source has moved on.
    fn newer_snapshot(&mut self, source: &SourceId, snapshot: &SnapshotId) -> Result<Option<(SnapshotId, Hash, Hash)>> {
        let moved_on = self.source(source)?.filter(|source| source.latest().snapshot != snapshot);
        Ok(moved_on.and_then(|source| {
            Some((source.latest().snapshot.clone(), source.snapshot(snapshot)?.text?, source.latest().text?))
        }))
    }
}
