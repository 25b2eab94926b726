//! One authored write in the making. Compiles, hand edits, renames and merges all record theirs through this.

use std::collections::{BTreeSet, HashMap, HashSet};

use lore_engine::events::{
    Action, Added, BlockId, Evidence, FlagId, Ground, Outcome, PageId, PageWrite, Revision, Support, VaultEvent,
    by_block,
};
use lore_engine::page::{Document, Listed, Match, Piece, align, citations, loses_substance, unused_id};
use lore_engine::settle::compose;
use lore_engine::state::{Liveness, Page, RevisionRef, key, standing_after};
use lore_engine::text::names;
use lore_engine::{Error, Hash, Result, SourceId, VaultDraft, VaultLog, small_id};

/// Keys that blocks or supports decide, and so no write sets.
const DERIVED_KEYS: [&str; 5] = ["title", "description", "tags", "aliases", "lore.evidence"];

pub(crate) struct PageEdit {
    /// The page as this write found it.
    pub before: Page,
    pub old: Document,
    pub old_text: String,
    base: Vec<Hash>,
    inputs: Hash,
    resolved: BTreeSet<FlagId>,

    pub path: String,
    pub imported_as: Option<String>,
    pub new: Document,
    /// The run's source, and the withdrawals that it has outlived.
    pub source: Option<(SourceId, Vec<Hash>)>,
    /// Keys that count as set even if their values did not change.
    pub supplied_keys: BTreeSet<String>,
    pub woven: Vec<PageId>,
    added: Vec<Added>,
    moved: Vec<BlockId>,
    /// Each new block that rewords an old one, with that one.
    rewordings: Vec<(BlockId, BlockId)>,
    supports: Vec<Support>,
    next_block: BlockId,
}

impl PageEdit {
    /// A new page. Its id comes from its path, so two devices that make one path make one page.
    pub(crate) fn create(log: &VaultLog, draft: &VaultDraft, path: &str) -> Result<Self> {
        let folded = names::fold(path);
        for earlier in 0u64.. {
            let id = small_id(&key([folded.as_bytes(), earlier.to_string().as_bytes()]));
            let drafted = draft.events.iter().rev().filter_map(VaultEvent::outcome).any(|outcome| outcome.page == id);
            if !drafted && log.page(id)?.is_none() {
                return Self::begin(log, draft, id, path);
            }
        }
        Err(Error::internal("no page id is free"))
    }

    /// A first write to the page `id`, which follows none that it may have already.
    pub(crate) fn begin(log: &VaultLog, draft: &VaultDraft, id: PageId, path: &str) -> Result<Self> {
        let mut page = Page::default();
        (page.id, page.path) = (id, path.into());
        Self::open(log, draft, page)
    }

    pub(crate) fn open(log: &VaultLog, draft: &VaultDraft, page: Page) -> Result<Self> {
        let old_text = page.revision.as_ref().map(|revision| log.text(revision.text)).transpose()?.unwrap_or_default();
        let old = page.revision.as_ref().map(|revision| Document::of(revision, &old_text)).unwrap_or_default();
        Ok(Self {
            base: page.heads.keys().copied().collect(),
            inputs: page.inputs().unwrap_or_default(),
            resolved: log.resolved_flags(page.id, &Liveness::now(log))?,
            path: page.path.clone(),
            imported_as: None,
            new: old.clone(),
            source: None,
            supplied_keys: BTreeSet::new(),
            woven: Vec::new(),
            added: Vec::new(),
            moved: Vec::new(),
            rewordings: Vec::new(),
            supports: Vec::new(),
            next_block: small_id(&key([&draft.stamp.salt.0, &page.id.to_be_bytes()])),
            before: page,
            old,
            old_text,
        })
    }

    /// An edit of a revision that the log has since moved past. The page will need settling.
    pub(crate) fn open_earlier(
        log: &VaultLog,
        draft: &VaultDraft,
        earlier: &RevisionRef,
        supports: Vec<Support>,
    ) -> Result<Self> {
        let Outcome { page: id, path, revision, .. } = log.outcome(earlier)?;
        let mut page = Page::default();
        (page.id, page.path, page.revision, page.supports) = (id, path, revision, supports);
        page.heads.insert(earlier.at.id, earlier.inputs);
        Self::open(log, draft, page)
    }

    fn adopt(&mut self, piece: &mut Piece, replaces: Vec<BlockId>) {
        self.next_block += 1;
        (piece.id, piece.twins) = (self.next_block, Vec::new());
        self.added.push(Added { block: piece.id, replaces });
    }

    /// Adds a new block at `at`, and returns its id.
    pub(crate) fn insert(&mut self, at: usize, mut piece: Piece) -> BlockId {
        self.adopt(&mut piece, Vec::new());
        if let Some(below) = self.new.pieces.get_mut(at) {
            below.gap = None;
        }
        self.new.pieces.insert(at, piece);
        self.next_block
    }

    /// Adds a new block at the end of the body, or after the front matter's others.
    pub(crate) fn push(&mut self, piece: Piece) -> BlockId {
        let pieces = &self.new.pieces;
        let front = pieces.iter().take_while(|piece| piece.kind.is_front_matter()).count();
        self.insert(if piece.kind.is_front_matter() { front } else { pieces.len() }, piece)
    }

    /// Puts those of `blocks` that are in the body at its end, in that order.
    pub(crate) fn move_to_end(&mut self, blocks: &[BlockId]) {
        let (added, pieces) = (self.added_blocks(), &mut self.new.pieces);
        let place = |piece: &Piece| {
            blocks.iter().position(|block| *block == piece.id).filter(|_| !piece.kind.is_front_matter())
        };
        if pieces.is_sorted_by_key(place) {
            return;
        }
        for at in (0..pieces.len()).rev() {
            let is_moving = place(&pieces[at]).is_some();
            if is_moving && !added.contains(&pieces[at].id) {
                self.moved.push(pieces[at].id);
            }
            if is_moving || (at > 0 && place(&pieces[at - 1]).is_some()) {
                pieces[at].gap = None;
            }
        }
        pieces.sort_by_cached_key(place);
    }

    /// Takes out the `old` blocks. Those of `new` that this write added go where the first of them stood, and replace them.
    pub(crate) fn put_in_place_of(&mut self, new: &[BlockId], old: &[BlockId]) {
        let Some(first) = self.new.pieces.iter().find(|piece| old.contains(&piece.id)) else { return };
        let (added, is_front, pieces) = (self.added_blocks(), first.kind.is_front_matter(), &mut self.new.pieces);
        let is_new = |piece: &mut Piece| {
            new.contains(&piece.id) && added.contains(&piece.id) && piece.kind.is_front_matter() == is_front
        };
        let arriving: Vec<Piece> = pieces.extract_if(.., is_new).collect();
        let at = pieces.iter().position(|piece| old.contains(&piece.id)).unwrap_or(pieces.len());
        for place in (1..pieces.len()).rev() {
            if old.contains(&pieces[place - 1].id) {
                pieces[place].gap = None;
            }
        }
        let gone = pieces.extract_if(.., |piece| old.contains(&piece.id));
        let replaces = gone.flat_map(|piece| [piece.id].into_iter().chain(piece.twins)).collect();
        if let Some(heir) =
            self.added.iter_mut().find(|added| arriving.first().is_some_and(|first| first.id == added.block))
        {
            heir.replaces = replaces;
        }
        pieces.splice(at..at, arriving);
    }

    /// Gives `evidence` from elsewhere ids that are free on this page, reusing any that it has here already.
    pub(crate) fn free_ids<'a>(&self, evidence: impl Iterator<Item = &'a Evidence>) -> Vec<Evidence> {
        let listed = self.before.revision.as_ref().map_or(&[][..], |revision| &revision.fields.evidence);
        let footnotes = self.old.pieces.iter().filter_map(|piece| citations::defined(&piece.text));
        let mut taken = listed.iter().map(|item| item.id.as_str()).chain(footnotes).map(str::to_lowercase).collect();
        let mut renamed: Vec<Evidence> = Vec::new();
        for item in evidence {
            let known = listed.iter().chain(&renamed).find(|known| known.place() == item.place());
            let id = known.map_or_else(|| unused_id(&item.id, &mut taken), |known| known.id.clone());
            renamed.push(Evidence { id, ..item.clone() });
        }
        renamed
    }

    /// Makes `pieces` the whole page. Those that were there before keep their ids.
    pub(crate) fn replace_all(&mut self, mut pieces: Vec<Piece>, by_hand: bool) {
        let matches = align(&self.old.pieces, &pieces);
        for (piece, found) in pieces.iter_mut().zip(matches) {
            let differs = |old: &Piece| loses_substance(old, piece) || (by_hand && loses_substance(piece, old));
            let found = match found {
                Match::Kept { old, .. } if differs(&self.old.pieces[old]) => Match::Replaces { old, rewords: true },
                found => found,
            };
            match found {
                Match::Kept { old, moved } => {
                    (piece.id, piece.twins) = (self.old.pieces[old].id, self.old.pieces[old].twins.clone());
                    if moved {
                        self.moved.push(piece.id);
                    }
                }
                Match::Replaces { old, rewords } => {
                    let Piece { id: old, twins, .. } = self.old.pieces[old].clone();
                    self.adopt(piece, [old].into_iter().chain(twins).collect());
                    if rewords || by_hand {
                        self.rewordings.push((piece.id, old));
                    }
                }
                Match::New => self.adopt(piece, Vec::new()),
            }
        }
        self.new.pieces = pieces;
    }

    /// Makes `document` the whole page as it was written, and gives the blocks of its `revision` their ids.
    pub(crate) fn take_as_written(&mut self, document: Document, revision: &mut Revision) {
        self.new.front = document.front;
        self.replace_all(document.pieces, false);
        revision.blocks.iter_mut().zip(&self.new.pieces).for_each(|(block, piece)| block.id = piece.id);
    }

    pub(crate) fn added_blocks(&self) -> HashSet<BlockId> {
        self.added.iter().map(|added| added.block).collect()
    }

    /// The texts of the old body's blocks that a person wrote.
    pub(crate) fn blocks_by_hand(&self) -> Vec<String> {
        let typed = self.before.supports.iter().filter(|support| support.ground == Ground::Author);
        let typed: HashSet<&BlockId> = typed.flat_map(|support| &support.blocks).collect();
        let body = self.old.pieces.iter().filter(|piece| !piece.kind.is_front_matter());
        body.filter(|piece| typed.contains(&piece.id)).map(|piece| piece.text.clone()).collect()
    }

    /// The new blocks that take the place of any of `old`.
    pub(crate) fn successors_of(&self, old: &[BlockId]) -> Vec<BlockId> {
        let replacing = self.added.iter().filter(|added| added.replaces.iter().any(|block| old.contains(block)));
        replacing.map(|added| added.block).collect()
    }

    /// The old block that a new one takes the place of.
    pub(crate) fn predecessor_of(&self, new: BlockId) -> Option<&Piece> {
        let old = self.added.iter().find(|added| added.block == new)?.replaces.first()?;
        self.old.pieces.iter().find(|piece| piece.id == *old)
    }

    /// The old blocks that this write drops or replaces.
    pub(crate) fn removed(&self) -> Vec<&Piece> {
        let kept: HashSet<BlockId> = self.new.pieces.iter().map(|piece| piece.id).collect();
        self.old.pieces.iter().filter(|piece| !kept.contains(&piece.id)).collect()
    }

    pub(crate) fn support(&mut self, blocks: Vec<BlockId>, ground: Ground, outlived: Vec<Hash>) {
        match self.supports.iter_mut().rfind(|known| known.ground == ground && known.outlived == outlived) {
            Some(known) if !known.blocks.is_empty() && !blocks.is_empty() => {
                known.blocks.extend(blocks);
                known.blocks.sort_unstable();
                known.blocks.dedup();
            }
            _ => self.supports.push(Support { blocks, ground, outlived }),
        }
    }

    /// What stands behind the page's blocks, as it is now.
    pub(crate) fn standing(&self) -> Vec<Support> {
        standing_after(&self.before.supports, self.new.pieces.iter().map(|piece| piece.id), &self.supports)
    }

    /// Stops treating some new blocks as rewordings, because their own supports are known.
    pub(crate) fn forget_rewordings(&mut self, is_known: impl Fn(BlockId) -> bool) {
        self.rewordings.retain(|(new, _)| !is_known(*new));
    }

    /// Treats `flags` as resolved, so that rewording their blocks does not hand them on.
    pub(crate) fn forgive(&mut self, flags: impl IntoIterator<Item = FlagId>) {
        self.resolved.extend(flags);
    }

    /// Notes, on each rewording, the sources that alone supported the words it came from.
    fn record_rewordings(&mut self) {
        let (before, added) = (by_block(&self.before.supports), by_block(&self.supports));
        let sources = |supports: Option<&Vec<&Support>>| -> Option<BTreeSet<SourceId>> {
            let alive = supports.into_iter().flatten().filter(|support| support.ground.keeps_alive());
            alive.map(|support| support.ground.source().cloned()).collect()
        };
        let mut influences = Vec::new();
        for (new, old) in &self.rewordings {
            let supports = before.get(old).into_iter().flatten();
            let outlived: BTreeSet<Hash> = supports.clone().flat_map(|support| support.outlived.clone()).collect();
            let direct = sources(before.get(old)).map(|sources| (Vec::from_iter(sources), Vec::from_iter(outlived)));
            let inherited = supports.filter_map(|support| match &support.ground {
                Ground::Rewording { sources } => Some((sources.clone(), support.outlived.clone())),
                _ => None,
            });
            let own = sources(added.get(new)).unwrap_or_default();
            for (sources, outlived) in direct.into_iter().chain(inherited).collect::<BTreeSet<_>>() {
                let accepted = sources
                    .iter()
                    .any(|cause| self.resolved.contains(&FlagId { block: *old, cause: cause.to_string() }));
                if !accepted && !sources.iter().all(|source| own.contains(source)) {
                    influences.push((*new, sources, outlived));
                }
            }
        }
        for (block, sources, outlived) in influences {
            self.support(vec![block], Ground::Rewording { sources }, outlived);
        }
    }

    /// Writes the page out with the evidence that its supports give, and records the write.
    /// `cited` is the evidence, beyond the old page's, that marks in the new blocks may name.
    pub(crate) fn compose(
        mut self,
        log: &VaultLog,
        draft: &mut VaultDraft,
        action: Action,
        cited: &[Evidence],
    ) -> Result<()> {
        let listed = Listed::of(&self.standing());
        let old = self.before.revision.iter().flat_map(|revision| &revision.fields.evidence);
        let meant: HashMap<String, &Evidence> = old.chain(cited).map(|item| (item.id.to_lowercase(), item)).collect();
        for piece in &mut self.new.pieces {
            listed.mark(piece, |label| meant.get(&label.to_lowercase()).copied());
        }
        let revision = compose(log, &mut self.new, &self.path, &listed, draft)?;
        self.record(draft, action, Some(revision));
        Ok(())
    }

    /// Records the write, whose outcome is `revision`.
    pub(crate) fn record(mut self, draft: &mut VaultDraft, action: Action, revision: Option<Revision>) {
        self.record_rewordings();
        let replaced: HashSet<BlockId> = self.added.iter().flat_map(|added| added.replaces.clone()).collect();
        let removed: HashSet<BlockId> = self.removed().iter().map(|piece| piece.id).collect();
        let mut dropped: Vec<BlockId> =
            self.removed().into_iter().flat_map(|piece| piece.twins.iter().chain([&piece.id])).copied().collect();
        dropped.retain(|block| !replaced.contains(block));
        // Whoever changes a block that hid a rival has chosen between them.
        dropped.extend(self.before.supports.iter().filter_map(|support| match support.ground {
            Ground::Rival { block, .. } if support.blocks.iter().any(|winner| removed.contains(winner)) => Some(block),
            _ => None,
        }));
        let old_texts: HashMap<BlockId, &str> = self.old.pieces.iter().map(|piece| (piece.id, &*piece.text)).collect();
        let is_restated = |piece: &&Piece| old_texts.get(&piece.id).is_some_and(|old| *old != piece.text);
        let mut fields =
            if revision.is_some() { self.new.front.changed_since(&self.old.front) } else { BTreeSet::new() };
        fields.extend(self.supplied_keys);
        fields.retain(|key| !DERIVED_KEYS.contains(&key.as_str()));
        let (source, outlived) = self.source.unzip();
        draft.events.push(VaultEvent::PageWritten(Box::new(PageWrite {
            action,
            source,
            outlived: outlived.unwrap_or_default(),
            renamed_from: (self.path != self.before.path).then_some(self.before.path),
            imported_as: self.imported_as,
            added: self.added,
            dropped,
            moved: self.moved,
            restated: self.new.pieces.iter().filter(is_restated).map(|piece| piece.id).collect(),
            fields: fields.into_iter().collect(),
            supports: self.supports,
            woven: self.woven,
            outcome: Outcome { page: self.before.id, path: self.path, base: self.base, inputs: self.inputs, revision },
        })));
    }

    pub(crate) fn delete(mut self, draft: &mut VaultDraft, action: Action) {
        self.new = Document::default();
        self.record(draft, action, None);
    }
}
