//! Events about pages: what a page became, and which blocks and supports that took.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::text::{Lines, quote_at};
use crate::{Hash, PageType, SnapshotId, SourceId, sha256};

/// Page and block ids stay below 2^53, so that JSON readers keep them exact.
pub type PageId = u64;
pub type BlockId = u64;

/// What a page became. This is all that the files need.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub page: PageId,
    pub path: String,
    /// The transactions whose outcomes for this page this one follows.
    pub base: Vec<Hash>,
    /// A digest of the live writes that the page follows from, not counting this event.
    pub inputs: Hash,
    /// `None` if the page is gone.
    pub revision: Option<Revision>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    /// The file's bytes.
    pub content: Hash,
    /// The file as UTF-8 with LF line ends, which is what spans count in. It is usually the same blob as `content`.
    pub text: Hash,
    pub fields: Fields,
    pub links: Vec<Link>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fields {
    pub page_type: Option<PageType>,
    pub title: Option<String>,
    /// The text of a leading level-1 heading.
    pub heading: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub aliases: Vec<String>,
    pub timestamp: Option<String>,
    pub concept_id: Option<String>,
    pub status: Option<String>,
    pub confidence: Option<String>,
    pub merge_key: Option<String>,
    pub supersedes: Vec<String>,
    pub superseded_by: Option<String>,
    pub evidence: Vec<Evidence>,
    /// `None` if the file itself says it, or nothing does.
    pub generated: Option<Generated>,
    pub has_front_matter: bool,
    /// Why the front matter is not valid, if it is not.
    pub problem: Option<String>,
}

impl Fields {
    pub(crate) fn only_type(&self) -> Self {
        Self { page_type: self.page_type.clone(), ..Self::default() }
    }
}

/// OKF's `generated`: who last compiled the page, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generated {
    pub by: String,
    pub at: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    /// As written, with any `#anchor`.
    pub target: String,
    pub syntax: Syntax,
    pub embed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    Wiki,
    Markdown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub id: BlockId,
    pub kind: BlockKind,
    pub start: u32,
    pub end: u32,
    /// Other blocks with the same text, which show as this one.
    pub twins: Vec<BlockId>,
}

impl Block {
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Title,
    Description,
    Tag,
    Alias,
    Heading,
    Paragraph,
    ListItem,
    TableHeader,
    TableRow,
    Code,
    /// A footnote or link definition, or a thematic break: it says nothing alone.
    Accessory,
}

impl BlockKind {
    pub fn is_front_matter(self) -> bool {
        matches!(self, Self::Title | Self::Description | Self::Tag | Self::Alias)
    }

    /// Such a block stays while anything under it does, whoever wrote it.
    pub fn is_structure(self) -> bool {
        matches!(self, Self::Title | Self::Heading | Self::TableHeader)
    }

    /// A page stays while it has such a block.
    pub fn is_content(self) -> bool {
        !self.is_structure() && self != Self::Accessory
    }
}

/// One item of a page's `lore.evidence`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub id: String,
    pub source_id: SourceId,
    pub snapshot_id: SnapshotId,
    pub locator: String,
    /// Empty if it was read from a footer, and the log lacked its snapshot.
    pub quote_sha256: String,
}

impl Evidence {
    /// What it points at, whatever its id.
    pub fn place(&self) -> [&str; 3] {
        [&self.source_id, &self.snapshot_id, &self.locator]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    pub evidence: Evidence,
    /// The bytes of the snapshot's text that were quoted, where that is less than its whole lines.
    pub span: Option<(u32, u32)>,
}

impl Quote {
    /// Its evidence with the very lines that it quotes, since neighbouring quotes may share one footnote.
    pub fn narrowed(&self, text: &str, lines: &Lines) -> Evidence {
        let own = self.span.map(|(start, end)| lines.locate(start as usize..end as usize));
        let narrower = own.filter(|own| own.to_string() != self.evidence.locator);
        match narrower.and_then(|own| Some((own.to_string(), text.get(lines.span(own).ok()?)?))) {
            Some((locator, quoted)) => Evidence { locator, quote_sha256: sha256(quoted), ..self.evidence.clone() },
            None => self.evidence.clone(),
        }
    }

    /// What was quoted from `text`, which is its snapshot's and has these `lines`.
    pub fn within<'a>(&self, text: &'a str, lines: &Lines) -> Option<&'a str> {
        match self.span {
            Some((start, end)) => text.get(start as usize..end as usize),
            None => quote_at(text, lines, &self.evidence.locator).ok(),
        }
    }
}

/// Ties blocks to where they came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Support {
    /// Empty for a mention that belongs to the page as a whole.
    pub blocks: Vec<BlockId>,
    pub ground: Ground,
    /// The withdrawals of its sources that came before it, and so do not end it.
    pub outlived: Vec<Hash>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ground {
    /// The blocks cite this quote.
    Quote(Quote),
    /// The blocks cite nothing, and a run over this snapshot wrote them.
    Snapshot { source: SourceId, snapshot: SnapshotId },
    /// A person wrote the blocks.
    Author,
    /// The blocks came in with another wiki.
    Import,
    /// The blocks only hold a place for a name that other pages link to.
    Placeholder,
    /// The page lists this quote while one of the blocks shows. It keeps no block alive.
    Mention(Quote),
    /// The blocks reword one that only these sources supported. It keeps no block alive.
    Rewording { sources: Vec<SourceId> },
    /// The block hides another that replaced the same one. With no blocks, `text` is `key: value` for a value of the
    /// front matter that lost to another. Only settlements hold this.
    Rival { block: BlockId, text: String },
}

impl Ground {
    pub fn keeps_alive(&self) -> bool {
        matches!(self, Self::Quote(_) | Self::Snapshot { .. } | Self::Author | Self::Import | Self::Placeholder)
    }

    /// The source whose withdrawal ends it.
    pub fn source(&self) -> Option<&SourceId> {
        self.snapshot().map(|(source, _)| source)
    }

    pub fn snapshot(&self) -> Option<(&SourceId, &SnapshotId)> {
        match self {
            Self::Snapshot { source, snapshot } => Some((source, snapshot)),
            _ => self.quote().map(|quote| (&quote.evidence.source_id, &quote.evidence.snapshot_id)),
        }
    }

    pub fn quote(&self) -> Option<&Quote> {
        match self {
            Self::Quote(quote) | Self::Mention(quote) => Some(quote),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Append,
    Supersede,
    Retire,
    Edit,
    Revert,
    Rename,
    Merge,
    Relink,
    Delete,
    Import,
    Placeholder,
    Weave,
    Answer,
    Tidy,
    /// A model wrote the page's summary, or reworded its flagged blocks.
    Synthesize,
}

/// An authored change to a page. Each block follows the one before it in the outcome's list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PageWrite {
    pub outcome: Outcome,
    pub action: Action,
    /// The source of the run that wrote it. Withdrawing that source takes back its drops, moves and fields.
    pub source: Option<SourceId>,
    pub outlived: Vec<Hash>,
    pub renamed_from: Option<String>,
    /// The path that an imported page had, if it could not keep it. Links to that path still find it.
    pub imported_as: Option<String>,
    pub added: Vec<Added>,
    pub dropped: Vec<BlockId>,
    pub moved: Vec<BlockId>,
    /// Blocks whose whitespace, citations or link markup changed.
    pub restated: Vec<BlockId>,
    /// The front-matter keys that it set or removed, such as `type` or `lore.status`.
    pub fields: Vec<String>,
    pub supports: Vec<Support>,
    /// The pages that it wove links to. Each such link is plain text while its page is gone.
    pub woven: Vec<PageId>,
}

impl PageWrite {
    pub(crate) fn is_by_hand(&self) -> bool {
        matches!(self.action, Action::Edit | Action::Revert)
    }

    /// Whether it sets the key that `support` holds a lost value of, and so chooses between the values.
    pub(crate) fn chooses_over(&self, support: &Support) -> bool {
        let Ground::Rival { text, .. } = &support.ground else { return false };
        let is_its_key = |key: &String| text.strip_prefix(key).is_some_and(|rest| rest.starts_with(": "));
        support.blocks.is_empty() && self.fields.iter().any(is_its_key)
    }

    /// The blocks that it drops or replaces.
    pub fn removed(&self) -> impl Iterator<Item = BlockId> {
        self.added.iter().flat_map(|added| &added.replaces).chain(&self.dropped).copied()
    }

    /// Whether a person took this mention out of the page, though a block that it belongs to still shows.
    /// `revision` is the one that it left.
    pub(crate) fn unlists(&self, revision: Option<&Revision>, support: &Support) -> bool {
        let (Ground::Mention(quote), Some(revision)) = (&support.ground, revision) else { return false };
        self.is_by_hand()
            && revision.fields.evidence.iter().all(|listed| listed.place() != quote.evidence.place())
            && (support.blocks.is_empty() || revision.blocks.iter().any(|block| support.blocks.contains(&block.id)))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Added {
    pub block: BlockId,
    pub replaces: Vec<BlockId>,
}

/// What the one rule made of a page's writes.
#[derive(Clone, Debug)]
pub struct Settlement {
    pub outcome: Outcome,
    /// Everything that stands behind the blocks that show.
    pub supports: Vec<Support>,
}

/// One review flag: a block, and the source, snapshot or rival block that raised it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FlagId {
    pub block: BlockId,
    pub cause: String,
}

/// A file under `wiki/` that is not a page, such as a picture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub path: String,
    /// `None` if it is gone.
    pub content: Option<Hash>,
    pub imported_as: Option<String>,
}

pub fn by_block(supports: &[Support]) -> HashMap<BlockId, Vec<&Support>> {
    let mut by_block: HashMap<_, Vec<_>> = HashMap::new();
    for support in supports {
        support.blocks.iter().for_each(|block| by_block.entry(*block).or_default().push(support));
    }
    by_block
}
