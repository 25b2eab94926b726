//! Review flags. They are derived from state each time, so they come and go with their causes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::events::{FlagId, Ground, Quote, Support, VaultEvent, by_block};
use crate::log::{Draft, Stamp};
use crate::page::{Document, Piece};
use crate::state::{Liveness, Page, Source};
use crate::text::{Lines, find_whole, words};
use crate::{Result, VaultDraft, VaultLog};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The block rewords text that a withdrawn source gave, or rests on a source whose adding was undone.
    Withdrawn,
    /// The source's latest snapshot lacks the block's quote.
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
    pub source: Option<String>,
}

/// The open flags on one page, from its top down.
pub fn flags_of(log: &VaultLog, page: &Page) -> Result<Vec<Flag>> {
    Reviewer::new(log).flags(page)
}

/// Every open flag, by path. It reads only the pages that can have one.
pub fn all_flags(log: &VaultLog) -> Result<Vec<Flag>> {
    let (mut reviewer, mut flags) = (Reviewer::new(log), Vec::new());
    let mut pages = BTreeSet::from_iter(log.pages_with_rivals()?);
    for source in log.sources_that_moved()? {
        pages.extend(log.pages_ever_fed_by(&source)?);
    }
    for page in pages {
        flags.extend(reviewer.flags(&log.known_page(page)?)?);
    }
    flags.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(flags)
}

/// Accepts a page as it stands. `None` if nothing on it is flagged.
pub fn resolve(log: &VaultLog, page: &Page, stamp: Stamp) -> Result<Option<VaultDraft>> {
    let (mut reviewer, mut flags) = (Reviewer::new(log), Vec::new());
    // A block shows one flag for each reason, so accepting it can uncover another.
    while let more @ [_, ..] = &reviewer.flags(page)?[..] {
        reviewer.accepted.extend(more.iter().map(|flag| flag.id.clone()));
        flags.extend(more.iter().map(|flag| flag.id.clone()));
    }
    let mut draft = Draft::new(stamp, "review", format!("Accepted {} as it stands", page.path));
    draft.events.extend((!flags.is_empty()).then_some(VaultEvent::ReviewResolved { page: page.id, flags }));
    Ok((!draft.events.is_empty()).then_some(draft))
}

struct Reviewer<'a> {
    log: &'a VaultLog,
    liveness: Liveness<'a>,
    sources: HashMap<String, Option<Source>>,
    texts: HashMap<crate::Hash, (String, Lines)>,
    accepted: BTreeSet<FlagId>,
}

impl<'a> Reviewer<'a> {
    fn new(log: &'a VaultLog) -> Self {
        let (sources, texts, accepted) = Default::default();
        Self { log, liveness: Liveness::now(log), sources, texts, accepted }
    }

    fn flags(&mut self, page: &Page) -> Result<Vec<Flag>> {
        let mut may_have_any = false;
        for support in &page.supports {
            may_have_any |= match support.ground.snapshot() {
                Some((source, snapshot)) => {
                    self.newer_snapshot(source, snapshot)?.is_some() || self.was_undone(source)?
                }
                None => support.ground != Ground::Author,
            };
        }
        let Some(revision) = page.revision.as_ref().filter(|_| may_have_any) else { return Ok(Vec::new()) };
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
        for piece in Document::of(revision, &self.log.text(revision.text)?).pieces {
            let mut found = self.causes(&piece, supports.get(&piece.id).map_or(&[], Vec::as_slice))?;
            found.retain(|flag| !resolved.contains(&flag.id) && !self.accepted.contains(&flag.id));
            found.dedup_by(|a, b| a.reason == b.reason && a.text == b.text);
            flags.extend(found.into_iter().map(|flag| Flag { path: page.path.clone(), ..flag }));
        }
        Ok(flags)
    }

    fn causes(&mut self, piece: &Piece, supports: &[&Support]) -> Result<Vec<Flag>> {
        let flag = |reason, cause: &str, text: &str, source: Option<&str>| Flag {
            id: FlagId { block: piece.id, cause: cause.into() },
            path: String::new(),
            reason,
            text: text.into(),
            source: source.map(String::from),
        };
        let (mut found, mut quotes) = (Vec::new(), BTreeMap::<&str, Vec<&Support>>::new());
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
                ground => quotes.entry(ground.source().unwrap_or_default()).or_default().push(support),
            }
        }
        let mut alive =
            supports.iter().filter(|support| support.ground.keeps_alive()).map(|support| support.ground.source());
        if let Some(Some(source)) = alive.next()
            && piece.kind.is_content()
            && alive.all(|other| other == Some(source))
            && self.was_undone(source)?
        {
            found.push(flag(Reason::Withdrawn, source, &piece.text, Some(source)));
        }
        for (source, supports) in quotes {
            if let Some(latest) = self.outdating_snapshot(piece, source, &supports)? {
                found.push(flag(Reason::Outdated, &format!("{source}/{latest}"), &piece.text, Some(source)));
            }
        }
        Ok(found)
    }

    /// The source's latest snapshot, if it lacks a quote that `piece` rests on.
    fn outdating_snapshot(&mut self, piece: &Piece, source: &str, supports: &[&Support]) -> Result<Option<String>> {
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

    fn source(&mut self, id: &str) -> Result<Option<&Source>> {
        if !self.sources.contains_key(id) {
            self.sources.insert(id.into(), self.log.source(id)?);
        }
        Ok(self.sources[id].as_ref())
    }

    /// Whether its adding was undone. Another device may have cited it meanwhile.
    fn was_undone(&mut self, source: &str) -> Result<bool> {
        Ok(self.source(source)?.is_none() && !self.log.source_record(source)?.captures.is_empty())
    }

    /// The latest snapshot's id, and the texts of `snapshot` and of it, if the source has moved on.
    fn newer_snapshot(&mut self, source: &str, snapshot: &str) -> Result<Option<(String, crate::Hash, crate::Hash)>> {
        let moved_on = self.source(source)?.filter(|source| source.latest().snapshot != snapshot);
        Ok(moved_on.and_then(|source| {
            Some((source.latest().snapshot.clone(), source.snapshot(snapshot)?.text?, source.latest().text?))
        }))
    }
}
