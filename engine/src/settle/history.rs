//! The authored writes of a page, and of all that were ever merged with it, each judged live or dead.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::events::{Action, Block, BlockId, BlockKind, PageId, PageWrite, Revision, Support};
use crate::log::Position;
use crate::page::{Document, Piece, match_key};
use crate::state::steps::{Appended, Step};
use crate::state::{Family, Liveness, RevisionRef, bare, key};
use crate::{Hash, Result, SourceId, VaultLog};

pub struct History<'a> {
    log: &'a VaultLog,
    pub(super) page: PageId,
    pub family: Family,
    /// The writes are in the agreed order. Other modules name a write by its index here.
    pub writes: Vec<Write<'a>>,
    /// The page's own revisions.
    revisions: Vec<RevisionRef>,
    bases: HashMap<Hash, Vec<Hash>>,
    /// What has ever undone each merge of the family, and each of those undos.
    undos: HashMap<Hash, Vec<Hash>>,
    is_linear: bool,
    /// The write that added each block.
    pub adders: HashMap<BlockId, usize>,
    /// A digest of what is live. Equal digests mean equal pages.
    pub inputs: Hash,
}

pub struct Write<'a> {
    log: &'a VaultLog,
    pub at: Position,
    /// Its revision may lack all but its hashes and its type. [`Write::revision`] gives the whole.
    pub event: PageWrite,
    /// Where the whole event is, unless `event` is that.
    elsewhere: Option<RevisionRef>,
    whole: OnceCell<Option<Revision>>,
    pub(super) appended: Option<Appended>,
    /// The last of the writes that follow it by only appending. The page after that has its blocks as it left them.
    pub(super) last_of_run: usize,
    /// Whether its drops, moves, restatements and fields count.
    pub live: bool,
    /// What it adds to the digest of its page.
    share: Hash,
    /// Whether each of its supports counts.
    live_supports: Vec<bool>,
    /// The pages that its woven links still lead to.
    live_woven: Vec<PageId>,
    document: OnceCell<(Document, HashMap<BlockId, usize>)>,
    blocks: OnceCell<HashSet<BlockId>>,
}

impl<'a> Write<'a> {
    pub(crate) fn page(&self) -> PageId {
        self.event.outcome.page
    }

    pub(super) fn live_supports(&self) -> impl Iterator<Item = &Support> {
        self.event.supports.iter().zip(&self.live_supports).filter(|(_, live)| **live).map(|(support, _)| support)
    }

    pub(super) fn is_deletion(&self) -> bool {
        self.event.outcome.revision.is_none()
    }

    pub fn revision(&self) -> Result<Option<&Revision>> {
        let Some(elsewhere) = &self.elsewhere else { return Ok(self.event.outcome.revision.as_ref()) };
        if self.whole.get().is_none() {
            _ = self.whole.set(self.log.outcome(elsewhere)?.revision);
        }
        Ok(self.whole.get().and_then(Option::as_ref))
    }

    pub fn blocks(&self) -> Result<&[Block]> {
        Ok(self.revision()?.map_or(&[], |revision| &revision.blocks))
    }

    /// The blocks that the page held just after this write.
    pub(super) fn shown(&self) -> Result<&HashSet<BlockId>> {
        let blocks = self.blocks()?;
        Ok(self.blocks.get_or_init(|| blocks.iter().map(|block| block.id).collect()))
    }

    /// The id and the kind of each block that it added.
    pub(crate) fn added_blocks(&self) -> Result<Vec<(BlockId, BlockKind)>> {
        if let Some(appended) = &self.appended {
            return Ok(appended.blocks.clone());
        }
        let added: HashSet<BlockId> = self.event.added.iter().map(|added| added.block).collect();
        let blocks = if added.is_empty() { &[] } else { self.blocks()? };
        Ok(blocks.iter().filter(|block| added.contains(&block.id)).map(|block| (block.id, block.kind)).collect())
    }

    fn judge(log: &'a VaultLog, at: Position, event: PageWrite, liveness: &Liveness) -> Result<Self> {
        let undone = liveness.is_undone(at.id)?;
        let mut withdrawn = BTreeSet::new();
        if let Some(source) = &event.source
            && liveness.is_withdrawn(source, &event.outlived)?
        {
            withdrawn.insert(source.to_string());
        }
        let mut live = !undone && withdrawn.is_empty();
        let mut live_woven = Vec::new();
        for page in event.woven.iter().filter(|_| !undone) {
            if liveness.shows(*page)? { live_woven.push(*page) } else { _ = withdrawn.insert(page.to_string()) }
        }
        // A write that only wove is gone with its last link, so that the page returns to its exact bytes.
        live &= event.action != Action::Weave || !live_woven.is_empty();
        let mut live_supports = Vec::new();
        for support in &event.supports {
            let ended = liveness.has_ended(support)?;
            withdrawn.extend(support.ground.source().filter(|_| ended).map(SourceId::to_string));
            live_supports.push(!undone && !ended && (live || support.ground.keeps_alive()));
        }
        let share = match (live || live_supports.contains(&true), withdrawn.is_empty()) {
            (false, _) => Hash::default(),
            (true, true) => at.id,
            (true, false) => Hash::of([at.id.as_ref(), Vec::from_iter(withdrawn).join("\0").as_bytes()].concat()),
        };
        Ok(Self {
            log,
            at,
            event,
            elsewhere: None,
            whole: OnceCell::new(),
            appended: None,
            last_of_run: 0,
            live,
            share,
            live_supports,
            live_woven,
            document: OnceCell::new(),
            blocks: OnceCell::new(),
        })
    }
}

impl<'a> History<'a> {
    pub fn load(log: &'a VaultLog, liveness: &Liveness, page: PageId) -> Result<Self> {
        let family = Family::of(log, liveness, page)?;
        let (mut writes, mut own, mut is_linear) = (Vec::new(), Vec::new(), family.pages.len() == 1);
        let mut bases = HashMap::<Hash, Vec<Hash>>::new();
        for member in &family.pages {
            let revisions = log.revisions(*member)?;
            for (n, reference) in revisions.iter().enumerate() {
                let step = log.step(*member, reference)?;
                let base = match &step {
                    Step::Settled(base) => base,
                    Step::Written { write, .. } => &write.outcome.base,
                };
                is_linear &= n == 0 || base.contains(&revisions[n - 1].at.id);
                bases.entry(reference.at.id).or_default().extend(base);
                if let Step::Written { write, is_whole, appended } = step {
                    let elsewhere = (!is_whole).then_some(*reference);
                    writes.push(Write { elsewhere, appended, ..Write::judge(log, reference.at, *write, liveness)? });
                }
            }
            if *member == page {
                own = revisions;
            }
        }
        writes.sort_by_key(|write| write.at);
        for index in (0..writes.len()).rev() {
            let only_appends = |next: &&Write| {
                let own = &writes[index];
                next.appended.is_some() && next.page() == own.page() && next.event.outcome.base == [own.at.id]
            };
            writes[index].last_of_run =
                writes.get(index + 1).filter(only_appends).map_or(index, |next| next.last_of_run);
        }
        let mut adders = HashMap::new();
        for (index, write) in writes.iter().enumerate() {
            adders.extend(write.event.added.iter().map(|added| (added.block, index)));
        }
        let undos = liveness.undos_ever(family.asked.iter().map(|merge| merge.at.id).collect())?;
        let history = Self {
            log,
            page,
            family,
            writes,
            revisions: own,
            bases,
            undos,
            is_linear,
            adders,
            inputs: Hash::default(),
        };
        Ok(Self { inputs: history.digest(), ..history })
    }

    fn digest(&self) -> Hash {
        let of_page = |page: PageId, shares: Hash| Hash::of(key([&page.to_be_bytes(), &shares.0]));
        if self.is_merged_away() {
            return of_page(self.page, Hash::default());
        }
        let mut by_page: BTreeMap<PageId, Hash> = BTreeMap::new();
        for write in &self.writes {
            if self.belongs(write) || (write.share != Hash::default() && self.reaches_in(write)) {
                let shares = by_page.entry(write.page()).or_default();
                *shares = *shares ^ write.share;
            }
        }
        // One transaction may write to two pages of a family, and its shares must not cancel out.
        let own = by_page.remove(&self.page).unwrap_or_default();
        by_page.into_iter().fold(own, |digest, (page, shares)| digest ^ of_page(page, shares))
    }

    pub(super) fn is_merged_away(&self) -> bool {
        self.family.merges.contains_key(&self.page)
    }

    /// Whether it was made on this page, or on one that is merged into it.
    pub(super) fn belongs(&self, write: &Write) -> bool {
        self.family.home_of(write.page()) == self.page
    }

    /// Whether it was made on a page that is merged into this one.
    pub(super) fn is_guest(&self, write: &Write) -> bool {
        write.page() != self.page && self.belongs(write)
    }

    pub(super) fn has_guests(&self) -> bool {
        self.family.merges.values().any(|merge| merge.into == self.page)
    }

    /// The page that the block was first written on.
    pub(super) fn birthplace(&self, block: BlockId) -> PageId {
        self.adders.get(&block).map_or(self.page, |adder| self.writes[*adder].page())
    }

    /// Whether it was made on another page, to blocks of this one, during a merge that is now undone.
    pub fn reaches_in(&self, write: &Write) -> bool {
        let supported = write.event.supports.iter().flat_map(|support| &support.blocks).copied();
        let is_ours = |block| self.adders.get(&block).is_some_and(|adder| self.belongs(&self.writes[*adder]));
        !self.belongs(write) && write.event.removed().chain(supported).any(is_ours)
    }

    pub(super) fn created(&self) -> Position {
        self.revisions.first().map(|first| first.at).unwrap_or_default()
    }

    pub fn earlier_with_same_inputs(&self) -> Option<&RevisionRef> {
        self.revisions.iter().rev().find(|earlier| earlier.inputs == self.inputs)
    }

    /// The targets, as written, of the woven links that no longer count.
    pub(super) fn dead_links(&self) -> Result<HashSet<String>> {
        let writes = || self.writes.iter().filter(|write| self.belongs(write));
        let live: BTreeSet<PageId> = writes().flat_map(|write| &write.live_woven).copied().collect();
        let all: BTreeSet<PageId> = writes().flat_map(|write| &write.event.woven).copied().collect();
        let targets = |pages: Vec<&PageId>| {
            let mut targets = HashSet::new();
            for page in pages {
                targets.extend(self.log.known_page(*page)?.paths().iter().map(|path| bare(path).to_owned()));
            }
            Ok::<_, crate::Error>(targets)
        };
        let dead = targets(all.difference(&live).collect())?;
        // A later page may stand where the one that went did.
        Ok(if dead.is_empty() { dead } else { &dead - &targets(live.iter().collect())? })
    }

    /// The match keys of the blocks that live writes which `counts` have dropped or reworded.
    pub fn removed_by(&self, counts: impl Fn(&PageWrite) -> bool) -> Result<HashSet<String>> {
        let mut removed = HashSet::new();
        for write in self.writes.iter().filter(|write| write.live && counts(&write.event)) {
            for block in write.event.removed() {
                let Some(adder) = self.adders.get(&block) else { continue };
                removed.extend(self.piece(*adder, block)?.map(match_key));
            }
        }
        Ok(removed)
    }

    /// The path that the last live write to set one gave it.
    pub(super) fn path(&self) -> &str {
        let mut own = self.writes.iter().filter(|write| write.page() == self.page);
        let renamed = own.clone().rfind(|write| write.live && write.event.renamed_from.is_some());
        renamed.or(own.next()).map_or("", |write| &write.event.outcome.path)
    }

    /// Whether the write at `later` was made in sight of the one at `earlier`.
    pub(super) fn saw(&self, later: usize, earlier: usize) -> bool {
        if self.is_linear || later <= earlier {
            return later > earlier;
        }
        self.seen_by(later).contains(&self.writes[earlier].at.id)
    }

    /// Whether `later` saw `earlier` on its own page, or on one that had been merged into that by then.
    pub(super) fn saw_on_its_page(&self, later: usize, earlier: usize) -> bool {
        let (page, other) = (self.writes[later].page(), self.writes[earlier].page());
        if page == other {
            return self.saw(later, earlier);
        }
        let seen = self.seen_by(later);
        // A merge that stands now may have been undone at the time.
        let then = self.family.as_seen(|merge| seen.contains(&merge.at.id) && !self.was_undone(merge.at.id, &seen));
        then.way_home(other).any(|merge| merge.into == page) && seen.contains(&self.writes[earlier].at.id)
    }

    /// For someone who had seen just these transactions.
    fn was_undone(&self, id: Hash, seen: &HashSet<Hash>) -> bool {
        self.undos.get(&id).into_iter().flatten().any(|undo| seen.contains(undo) && !self.was_undone(*undo, seen))
    }

    fn seen_by(&self, write: usize) -> HashSet<Hash> {
        let (mut open, mut seen) = (vec![self.writes[write].at.id], HashSet::new());
        while let Some(id) = open.pop() {
            open.extend(self.bases.get(&id).into_iter().flatten().filter(|base| seen.insert(**base)));
        }
        seen
    }

    fn indexed(&self, write: usize) -> Result<&(Document, HashMap<BlockId, usize>)> {
        let Write { document, .. } = &self.writes[write];
        if let Some(known) = document.get() {
            return Ok(known);
        }
        let read = match self.writes[write].revision()? {
            Some(revision) => Document::of(revision, &self.log.text(revision.text)?),
            None => Document::default(),
        };
        let places = read.pieces.iter().enumerate().map(|(place, piece)| (piece.id, place)).collect();
        Ok(document.get_or_init(|| (read, places)))
    }

    /// The page just after a write.
    pub fn document(&self, write: usize) -> Result<&Document> {
        Ok(&self.indexed(write)?.0)
    }

    /// A block as a write left it.
    pub(super) fn piece(&self, write: usize, block: BlockId) -> Result<Option<&Piece>> {
        Ok(self.down_to(self.writes[write].last_of_run, block)?.last())
    }

    /// The pieces of the page just after a write, from its top down to `block`.
    pub(crate) fn down_to(&self, write: usize, block: BlockId) -> Result<&[Piece]> {
        let (document, places) = self.indexed(write)?;
        Ok(places.get(&block).map_or(&[], |place| &document.pieces[..=*place]))
    }
}

/// The match keys of the blocks that anyone but `source` has dropped from `page`, or reworded there.
pub fn removed_by_others(log: &VaultLog, page: PageId, source: &SourceId) -> Result<HashSet<String>> {
    let mut may_have = false;
    for member in log.with_kin([page])? {
        may_have |= log.revisions(member)?.iter().any(|revision| revision.removes && !revision.is_by(source));
    }
    if !may_have {
        return Ok(HashSet::new());
    }
    History::load(log, &Liveness::now(log), page)?.removed_by(|write| write.source.as_ref() != Some(source))
}
