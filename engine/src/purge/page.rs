//! What purging a source takes from one page's history.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use crate::events::{Block, BlockId, BlockKind, Ground, Outcome, PageId, Revision, VaultEvent};
use crate::log::{Masks, Role};
use crate::page::{Document, footer, heading_level};
use crate::settle::History;
use crate::state::Liveness;
use crate::{Hash, Result, SourceId, VaultLog};

pub(super) struct Taken {
    blocks: HashSet<BlockId>,
    /// Every path that the page has had, if it holds nothing else and so its name goes too.
    pub paths: BTreeSet<String>,
}

impl Taken {
    /// `later` are the transactions that follow the purge.
    pub(super) fn of(
        log: &VaultLog,
        page: PageId,
        source: &SourceId,
        purged: &HashSet<&SourceId>,
        later: &HashSet<Hash>,
    ) -> Result<Self> {
        let history = History::load(log, &Liveness::now(log), page)?;
        let (mut blocks, mut others) = (HashSet::new(), HashSet::<BlockId>::new());
        for write in &history.writes {
            for support in write.event.supports.iter().filter(|support| support.ground.keeps_alive()) {
                match support.ground.source().filter(|id| purged.contains(id) && !later.contains(&write.at.id)) {
                    Some(id) if id == source => blocks.extend(&support.blocks),
                    Some(_) => {}
                    None => others.extend(&support.blocks),
                }
            }
        }
        blocks.retain(|block| !others.contains(block));
        // A title or a heading stays if anyone else's words have stood under it.
        for index in 0..history.writes.len() {
            let mut above: Vec<(usize, BlockId)> = Vec::new();
            for piece in &history.document(index)?.pieces {
                if piece.kind.is_structure() {
                    let level = match piece.kind {
                        BlockKind::Title => 0,
                        BlockKind::Heading => heading_level(&piece.text),
                        _ => usize::MAX,
                    };
                    above.retain(|(outer, _)| *outer < level);
                    above.push((level, piece.id));
                }
                if piece.twins.iter().chain([&piece.id]).any(|block| others.contains(block)) {
                    above.iter().for_each(|(_, block)| _ = blocks.remove(block));
                }
            }
        }
        // Links that were woven to it are told apart by its path.
        let fed = log.pages_ever_fed_by(source)?;
        let is_all_its_own = others.is_empty() && log.pages_woven_to(page)?.iter().all(|weaver| fed.contains(weaver));
        Ok(Self { blocks, paths: if is_all_its_own { log.known_page(page)?.paths().clone() } else { BTreeSet::new() } })
    }

    fn takes(&self, block: &Block) -> bool {
        block.twins.iter().chain([&block.id]).all(|id| self.blocks.contains(id))
    }

    pub(super) fn rivals_in<'a>(&'a self, event: &'a VaultEvent) -> impl Iterator<Item = &'a str> {
        let supports = if let VaultEvent::PageSettled(settlement) = event { &settlement.supports[..] } else { &[] };
        supports.iter().filter_map(|support| match &support.ground {
            Ground::Rival { block, text } if self.blocks.contains(block) => Some(text.as_str()),
            _ => None,
        })
    }

    /// Adds the ranges of an outcome's files, and returns its strings that go, each with its role.
    /// With `named`, a source's id and URIs, what names that source goes too.
    pub(super) fn mask(
        &self,
        log: &VaultLog,
        outcome: &Outcome,
        named: Option<(&SourceId, &[String])>,
        masks: &mut Masks,
    ) -> Result<HashSet<(Role, String)>> {
        let Some(revision) = &outcome.revision else { return Ok(HashSet::new()) };
        let (text, mut ranges, mut strings) = (log.text(revision.text)?, Vec::new(), HashSet::new());
        let first = revision.blocks.iter().find(|block| !block.kind.is_front_matter());
        if let Some(heading) = &revision.fields.heading
            && first.is_some_and(|first| self.takes(first))
        {
            strings.insert((Role::Heading, heading.clone()));
        }
        for (block, piece) in
            revision.blocks.iter().zip(Document::of(revision, &text).pieces).filter(|(block, _)| self.takes(block))
        {
            let role = match block.kind {
                BlockKind::Title => Role::Title,
                BlockKind::Description => Role::Description,
                BlockKind::Tag => Role::Tag,
                BlockKind::Alias => Role::Alias,
                _ => {
                    ranges.push(block.span());
                    continue;
                }
            };
            ranges.extend(in_front_matter(&text, block.span(), &piece.text));
            strings.insert((role, piece.text));
        }
        if !ranges.is_empty() {
            strings.extend(links_within(revision, &text, &ranges).map(|target| (Role::LinkTarget, target)));
        }
        if let Some((source, uris)) = named {
            ranges.extend(footer_labels(&text, source));
            let front = &text[..first.map_or(text.len(), |first| first.span().start).min(text.len())];
            ranges.extend(uris.iter().filter(|_| !self.blocks.is_empty()).flat_map(|uri| places(front, uri)));
        }
        if revision.content != revision.text && !ranges.is_empty() {
            // Saved with other line ends, or in another encoding.
            let saved = log.blob(revision.content)?;
            let lines = ranges.iter().flat_map(|range| text.get(range.clone()).unwrap_or_default().lines());
            match str::from_utf8(&saved).ok().filter(|saved| !saved.contains('\0')) {
                Some(saved) => masks.add(revision.content, lines.flat_map(|line| places(saved, line))),
                None => masks.add(revision.content, std::iter::once(0..saved.len())),
            }
        }
        masks.add(revision.text, ranges);
        Ok(strings)
    }
}

fn places(text: &str, part: &str) -> Vec<Range<usize>> {
    text.match_indices(part).take_while(|_| !part.is_empty()).map(|(start, _)| start..start + part.len()).collect()
}

/// A value that YAML escaped or folded spans its whole entry. Only its words go then, so that the rest still parses.
fn in_front_matter(text: &str, span: Range<usize>, value: &str) -> Vec<Range<usize>> {
    let entry = text.get(span.clone()).unwrap_or_default();
    if entry == value {
        return vec![span];
    }
    let start = entry.find(':').unwrap_or(0);
    let words = value.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1);
    let found = words.flat_map(|word| places(&entry[start..], word));
    found.map(|place| span.start + start + place.start..span.start + start + place.end).collect()
}

/// The targets that are written nowhere but in `ranges`.
fn links_within<'a>(
    revision: &'a Revision,
    text: &'a str,
    ranges: &'a [Range<usize>],
) -> impl Iterator<Item = String> + 'a {
    let is_taken = |place: &Range<usize>| ranges.iter().any(|range| range.contains(&place.start));
    revision
        .links
        .iter()
        .filter(move |link| places(text, &link.target).iter().all(is_taken))
        .map(|link| link.target.clone())
}

/// A footer gives the source's title as the label of each link to it.
fn footer_labels(text: &str, source: &SourceId) -> Vec<Range<usize>> {
    footer::find(text).0.into_iter().filter(|link| link.source == &**source).map(|link| link.label).collect()
}
