//! The vault's events as they are stored. Every name and every order here is part of the format: see `docs/format.md`.
//!
//! Only the log's edge meets these shapes, and all else works with the types in `events`. A shape that stops matching
//! its working type field for field leaves the tables, and implements [`Shape`] and [`Classified`] by hand.

mod revision;
mod shape;

use serde::{Deserialize, Serialize};
pub(crate) use shape::{Classified, Shape};

use self::revision::StoredRevision;
use self::shape::{enums, layout, structs, unchanged};
use crate::events::*;
use crate::log::{Layout, Role};
use crate::{Hash, PageType, RunId, SnapshotId, SourceId, Timestamp};

unchanged!(String, PageType);
unchanged!(fixed: bool, u32, u64, usize, (u32, u32), Hash, Timestamp, Action, BlockKind, Mark, Syntax);
unchanged!(fixed: SourceId, SnapshotId, RunId);

enums! {
    StoredEvent for VaultEvent {
        "vault_created" = VaultCreated { renderer: u32 },
        "source_captured" = SourceCaptured(snapshot: StoredSnapshot),
        "source_marked" = SourceMarked { source: SourceId, mark: Mark },
        "source_assigned" = SourceAssigned { source: SourceId, project: Option<String> as Other },
        "source_replaced" = SourceReplaced { source: SourceId, by: SourceId, outlived: Vec<Hash> },
        "run_applied" = RunApplied(run: StoredRun),
        "records_kept" = RecordsKept { source: SourceId, records: Vec<StoredRecord> },
        "page_written" = PageWritten(write: Box<StoredWrite>),
        "page_settled" = PageSettled(settlement: Box<StoredSettlement>),
        "pages_merged" = PagesMerged { page: PageId, into: PageId },
        "file_attached" = FileAttached(attachment: StoredAttachment),
        "undone" = Undone { transactions: Vec<Hash>, keeps_sources: bool },
        "review_resolved" = ReviewResolved { page: PageId, flags: Vec<StoredFlag> },
    }

    StoredGround for Ground {
        "quote" = Quote(quote: StoredQuote),
        "snapshot" = Snapshot { source: SourceId, snapshot: SnapshotId },
        "author" = Author,
        "import" = Import,
        "placeholder" = Placeholder,
        "mention" = Mention(quote: StoredQuote),
        "rewording" = Rewording { sources: Vec<SourceId> },
        "rival" = Rival { block: BlockId, text: String as Rival },
    }
}

structs! {
    StoredSnapshot for Capture {
        source: SourceId, kind: String as Fixed, uri: String as Uri, title: String as Title, snapshot: SnapshotId,
        at: Timestamp, media_type: String as Fixed, collector: String as Fixed, content_path: String as Fixed,
        content_sha256: String as Fixed, content: Hash, text: Option<Hash>, pages: Vec<u32>,
    }
    StoredRun for AppliedRun {
        run: RunId, source: SourceId, snapshot: SnapshotId, part: Option<StoredPart>, at: Timestamp,
        outlived: Vec<Hash>, wiki_before: Hash, wiki_after: Hash, changes: Vec<StoredChange>,
        model: Option<String> as Other,
    }
    StoredPart for Part {
        index: usize, count: usize, first_line: usize, last_line: usize, first_byte: usize, end_byte: usize,
    }
    StoredChange for AppliedChange { action: Action, path: String as Path, content_sha256: String as Fixed, }
    StoredRecord for KeptRecord { rendered: Hash, text: String as Record, }

    StoredWrite for PageWrite {
        outcome: StoredOutcome, action: Action, source: Option<SourceId>, outlived: Vec<Hash>,
        renamed_from: Option<String> as Path, imported_as: Option<String> as Path, added: Vec<StoredAdded>,
        dropped: Vec<BlockId>, moved: Vec<BlockId>, restated: Vec<BlockId>, fields: Vec<String> as Other,
        supports: Vec<StoredSupport>, woven: Vec<PageId>,
    }
    StoredSettlement for Settlement { outcome: StoredOutcome, supports: Vec<StoredSupport>, }
    StoredOutcome for Outcome {
        page: PageId, path: String as Path, base: Vec<Hash>, inputs: Hash, revision: Option<StoredRevision>,
    }
    StoredFields for Fields {
        page_type: Option<PageType> as Other, title: Option<String> as Title, heading: Option<String> as Heading,
        description: Option<String> as Description, tags: Vec<String> as Tag, aliases: Vec<String> as Alias,
        timestamp: Option<String> as Other, concept_id: Option<String> as Other, status: Option<String> as Other,
        confidence: Option<String> as Other, merge_key: Option<String> as Other, supersedes: Vec<String> as Other,
        superseded_by: Option<String> as Other, evidence: Vec<StoredEvidence>, generated: Option<StoredGenerated>,
        has_front_matter: bool, problem: Option<String> as Other,
    }
    StoredGenerated for Generated { by: String as Other, at: String as Other, }
    StoredLink for Link { target: String as LinkTarget, syntax: Syntax, embed: bool, }
    StoredBlock for Block { id: BlockId, kind: BlockKind, start: u32, end: u32, twins: Vec<BlockId>, }
    StoredAdded for Added { block: BlockId, replaces: Vec<BlockId>, }
    StoredSupport for Support { blocks: Vec<BlockId>, ground: StoredGround, outlived: Vec<Hash>, }
    StoredQuote for Quote { evidence: StoredEvidence, span: Option<(u32, u32)>, }
    StoredEvidence for Evidence {
        id: String as Other, source_id: SourceId, snapshot_id: SnapshotId, locator: String as Fixed,
        quote_sha256: String as Fixed,
    }

    StoredAttachment for Attachment {
        path: String as Path, content: Option<Hash>, imported_as: Option<String> as Path,
    }
    StoredFlag for FlagId { block: BlockId, cause: String as Fixed, }
}
