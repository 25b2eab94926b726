//! A page's text: front matter, blocks, links and citations.
//!
//! Pages are edited by byte span and never re-rendered from a syntax tree, so untouched text keeps its bytes.

mod abridge;
mod align;
pub mod answer;
mod blocks;
pub mod bookkeeping;
pub mod citations;
mod document;
mod evidence;
mod fields;
pub mod footer;
mod front_matter;
mod hidden;
pub mod links;
mod listing;
mod literal;
pub mod markdown;
mod portable;
mod standard;

pub use abridge::{Abridged, abridge};
pub use align::{Match, align, has_same_substance, loses_substance, match_key};
pub(crate) use blocks::has_conflict_markers;
pub use blocks::{Fences, close_open_fence, heading_level};
pub use citations::space_before_mark;
pub use document::{Document, Piece, pieces};
pub use evidence::{Listed, unused_id};
pub use footer::evidence_uri;
pub use front_matter::FrontMatter;
pub use hidden::{BLANK, blanked, without_hidden};
pub use links::link_of;
pub use listing::is_generated_listing;
pub use literal::{literal, quotable};
pub use portable::{label_of, portable};
pub use standard::standard;

/// The heading under which a source's page lists the notes that its author linked to.
pub const LINKED_NOTES: &str = "Linked notes";

/// The largest page that lore reads or writes.
pub const MAX_PAGE_BYTES: usize = 16 << 20;

/// The words of a page's body, without its evidence footer, its citation marks or the paths of labelled wikilinks.
pub fn prose(text: &str) -> String {
    links::as_labels(&citations::rewrite(&footer::blank_out(FrontMatter::skip(text)), |_| None))
}

/// Some blocks of a page as they read: with no mark that cites its `evidence`, and woven links as their labels.
pub fn as_read(blocks: &str, evidence: &[crate::events::Evidence]) -> String {
    let is_ours = |label: &str| evidence.iter().any(|item| item.id.eq_ignore_ascii_case(label));
    links::as_labels(&citations::rewrite(blocks, |label| (!is_ours(label)).then(|| label.into())))
}

/// What people read of a page: no front matter, and no evidence footer.
pub fn body(text: &str) -> String {
    footer::blank_out(FrontMatter::skip(text)).trim().into()
}

/// The `lore.schema_version` of a page's front matter.
pub const SCHEMA_VERSION: u32 = 5;
