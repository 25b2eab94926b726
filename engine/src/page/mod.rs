//! A page's text: front matter, blocks, links and citations.
//!
//! Pages are edited by byte span and never re-rendered from a syntax tree, so untouched text keeps its bytes.

mod abridge;
mod align;
mod blocks;
pub(crate) mod citations;
mod document;
mod evidence;
mod fields;
pub(crate) mod footer;
mod front_matter;
pub(crate) mod links;
mod literal;
pub mod markdown;
mod portable;
mod standard;

pub use abridge::{Abridged, abridge};
pub(crate) use align::{Match, align, has_same_substance, loses_substance, match_key};
pub(crate) use blocks::{close_open_fence, has_conflict_markers, heading_level};
pub use citations::space_before_mark;
pub(crate) use document::{Document, Piece};
pub(crate) use evidence::{Listed, unused_id};
pub use footer::evidence_uri;
pub use front_matter::FrontMatter;
pub use links::link_of;
pub(crate) use literal::literal;
pub use portable::{blocks_of, label_of, portable};
pub use standard::standard;

/// The largest page that lore reads or writes.
pub(crate) const MAX_PAGE_BYTES: usize = 16 << 20;

/// The words of a page's body, without its evidence footer, its citation marks or the paths of labelled wikilinks.
pub fn prose(text: &str) -> String {
    links::as_labels(&citations::rewrite(&footer::blank_out(FrontMatter::skip(text)), |_| None))
}

/// What people read of a page: no front matter, and no evidence footer.
pub fn body(text: &str) -> String {
    footer::blank_out(FrontMatter::skip(text)).trim().into()
}
