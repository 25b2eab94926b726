//! A page taken apart into pieces, and put together again.

use std::collections::{HashMap, HashSet};

use comrak::nodes::NodeValue;
use serde_json::json;

use super::markdown::{self, Arena};
use super::{FrontMatter, blocks, bookkeeping, citations, fields, footer, links};
use crate::events::{Block, BlockId, BlockKind, Capture, Evidence, Fields, Link, Revision};
use crate::text::{Lines, shorten};
use crate::{Hash, Result};

const FRONT_BLOCKS: [(BlockKind, &str); 4] = [
    (BlockKind::Title, "title"),
    (BlockKind::Description, "description"),
    (BlockKind::Tag, "tags"),
    (BlockKind::Alias, "aliases"),
];

/// A block with its text.
#[derive(Clone, Debug)]
pub struct Piece {
    pub id: BlockId,
    pub twins: Vec<BlockId>,
    pub kind: BlockKind,
    pub text: String,
    /// The whitespace between it and the piece above, where that is known.
    pub gap: Option<String>,
}

impl Piece {
    pub fn new(kind: BlockKind, text: impl Into<String>) -> Self {
        Self { id: 0, twins: Vec::new(), kind, text: text.into(), gap: None }
    }

    pub fn holds_links(&self) -> bool {
        !self.kind.is_front_matter() && self.kind != BlockKind::Code
    }

    /// Gives each link the target that `retarget` returns. Returns whether any changed.
    pub fn rewrite_links(&mut self, retarget: impl FnMut(&Link) -> Option<links::Retarget>) -> bool {
        let in_table = matches!(self.kind, BlockKind::TableHeader | BlockKind::TableRow);
        let text = links::rewrite(&self.text, in_table, retarget);
        std::mem::replace(&mut self.text, text) != self.text
    }

    /// Rewrites the targets of the piece's links, and stops if finding one fails.
    pub fn retarget_links(
        &mut self,
        mut retarget: impl FnMut(&Link) -> Result<Option<links::Retarget>>,
    ) -> Result<bool> {
        if !self.holds_links() || !self.text.contains('[') {
            return Ok(false);
        }
        let mut failure = None;
        let has_changed = self.rewrite_links(|link| retarget(link).map_err(|error| failure = Some(error)).ok()?);
        failure.map_or(Ok(has_changed), Err)
    }

    fn block(&self, span: std::ops::Range<usize>) -> Block {
        Block {
            id: self.id,
            kind: self.kind,
            start: span.start as u32,
            end: span.end as u32,
            twins: self.twins.clone(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub front: FrontMatter,
    /// The pieces of the front matter come first.
    pub pieces: Vec<Piece>,
}

impl Document {
    #[cfg(test)]
    pub(crate) fn parse(text: &str) -> Self {
        Self::read(text).0
    }

    /// Reads a page that no write has described yet, and the revision that it is, block for piece. Neither has ids.
    pub fn read(text: &str) -> (Self, Revision) {
        let (front, body) = FrontMatter::read(text);
        let revision = outline(text, &front, body, Parts::All);
        (Self { front, pieces: pieces(&revision, text) }, revision)
    }

    /// The pieces of a body that has no front matter. Its hash, links and evidence are not worked out.
    pub fn parse_body(body: &str) -> Vec<Piece> {
        let front = FrontMatter::default();
        let front = front.with_logseq_properties(body);
        let (fields, blanked, arena) = (fields::read(&front), footer::blank_out(body), Arena::new());
        let mut blocks = front_blocks(body, &front, &fields);
        blocks.extend(body_blocks(markdown::parse(&arena, &blanked), &blanked, 0));
        pieces_at(&blocks, &fields, body)
    }

    /// `pieces` as a body with no front matter.
    pub fn join(pieces: &[Piece]) -> String {
        let gaps = pieces.windows(2).map(|pair| pair[1].gap.as_deref().unwrap_or(default_gap(&pair[0], &pair[1])));
        [""].into_iter().chain(gaps).zip(pieces).flat_map(|(gap, piece)| [gap, &piece.text]).collect()
    }

    pub fn of(revision: &Revision, text: &str) -> Self {
        let mut front = FrontMatter::read(text).0;
        bookkeeping::restore(&mut front, &revision.fields);
        Self { front, pieces: pieces(revision, text) }
    }

    /// Writes the page out, to stand at `path` with `evidence` in its footer.
    pub fn compose<'a>(
        &mut self,
        path: &str,
        evidence: &[Evidence],
        snapshot_of: impl Fn(&Evidence) -> Option<&'a Capture>,
    ) -> (String, Revision) {
        self.write_front_blocks();
        bookkeeping::list_evidence(&mut self.front, &[]);
        let mut text = bookkeeping::shown(&self.front).render();
        let (mut body_blocks, mut above, mut cited) = (Vec::new(), None, HashSet::new());
        for piece in self.pieces.iter().filter(|piece| !piece.kind.is_front_matter()) {
            match above {
                Some(above) => text.push_str(piece.gap.as_deref().unwrap_or(default_gap(above, piece))),
                // Without the blank line, a leading `---` rule would open front matter.
                None if !text.is_empty() || piece.text.starts_with("---") => text.push('\n'),
                None => {}
            }
            body_blocks.push(piece.block(text.len()..text.len() + piece.text.len()));
            text.push_str(&piece.text);
            cited.extend(citations::labels(&piece.text));
            above = Some(piece);
        }
        text.extend(above.map(|_| '\n'));
        if !evidence.is_empty() {
            let items = evidence.iter().map(|item| (item, snapshot_of(item), cited.contains(&*item.id)));
            text.extend(["\n", &footer::render(path, &items.collect::<Vec<_>>())]);
        }

        // The body's blocks are the pieces, however Markdown would cut the joined text.
        let (front, body) = FrontMatter::read(&text);
        let mut revision = outline(&text, &front, body, Parts::Front);
        let read = pieces(&revision, &text);
        let known: HashMap<_, _> = self.pieces.iter().map(|piece| ((piece.kind, piece.text.as_str()), piece)).collect();
        let front_blocks = read.iter().zip(&revision.blocks).filter_map(|(piece, block)| {
            known.get(&(piece.kind, piece.text.as_str())).map(|known| known.block(block.span()))
        });
        revision.blocks = front_blocks.chain(body_blocks).collect();
        revision.fields.evidence = evidence.to_vec();
        bookkeeping::keep(&self.front, &mut revision.fields);
        (text, revision)
    }

    fn write_front_blocks(&mut self) {
        let current = fields::read(&self.front);
        for (kind, key) in FRONT_BLOCKS {
            let mut seen = HashSet::new();
            let wanted = self.pieces.iter().filter(|piece| piece.kind == kind).map(|piece| piece.text.as_str());
            let wanted: Vec<&str> = wanted.filter(|text| seen.insert(*text)).collect();
            if wanted != front_texts(&current, kind) {
                let is_list = matches!(kind, BlockKind::Tag | BlockKind::Alias);
                self.front.set(key, wanted.last().map(|last| if is_list { json!(wanted) } else { json!(last) }));
            }
        }
    }
}

fn default_gap(above: &Piece, below: &Piece) -> &'static str {
    use BlockKind::{ListItem, TableHeader, TableRow};
    match (above.kind, below.kind) {
        (TableHeader | TableRow, TableRow) => "\n",
        (ListItem, ListItem)
            if below.text.trim_start().starts_with(|c: char| c.is_ascii_digit() || "-*+".contains(c)) =>
        {
            "\n"
        }
        _ => "\n\n",
    }
}

fn front_texts(fields: &Fields, kind: BlockKind) -> Vec<&str> {
    let texts = match kind {
        BlockKind::Title => fields.title.as_slice(),
        BlockKind::Description => fields.description.as_slice(),
        BlockKind::Tag => &fields.tags,
        _ => &fields.aliases,
    };
    texts.iter().map(String::as_str).collect()
}

/// Which blocks a revision is given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parts {
    All,
    /// Those of the front matter, and no evidence from the footer, for a caller that knows the rest.
    Front,
}

fn outline(text: &str, front: &FrontMatter, body: &str, parts: Parts) -> Revision {
    let front = &*front.with_logseq_properties(body);
    let mut fields = fields::read(front);
    if parts == Parts::All && front.get("lore.evidence").is_none() {
        fields.evidence = footer::evidence_in(body);
    }
    let mut blocks = front_blocks(text, front, &fields);
    let (offset, body, arena) = (text.len() - body.len(), footer::blank_out(body), Arena::new());
    let root = markdown::parse(&arena, &body);
    if parts == Parts::All {
        blocks.extend(body_blocks(root, &body, offset));
    }
    let is_title =
        |node: &markdown::Node| matches!(&node.data().value, NodeValue::Heading(heading) if heading.level == 1);
    let heading = root.first_child().filter(is_title).map(markdown::plain_text);
    fields.heading = heading.filter(|heading| !heading.is_empty()).map(|heading| shorten(&heading, 200));
    let hash = Hash::of(text);
    Revision { content: hash, text: hash, fields, links: links::collect(root, front), blocks }
}

fn front_blocks(text: &str, front: &FrontMatter, fields: &Fields) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (kind, key) in FRONT_BLOCKS {
        let entry = front.span(key);
        let mut from = text.floor_char_boundary((entry.start + key.len()).min(entry.end));
        for value in front_texts(fields, kind) {
            let exact = text[from..entry.end].find(value).map(|at| from + at..from + at + value.len());
            from = exact.as_ref().map_or(from, |span| span.end);
            blocks.push(Piece::new(kind, "").block(exact.unwrap_or(entry.clone())));
        }
    }
    blocks
}

/// `body` starts at `offset` in its page.
fn body_blocks(root: markdown::Node, body: &str, offset: usize) -> impl Iterator<Item = Block> + use<> {
    let cut = blocks::cut(root, body, &Lines::of(body)).into_iter();
    cut.map(move |(kind, span)| Piece::new(kind, "").block(offset + span.start..offset + span.end))
}

/// The pieces of a page, for a caller that has no use for its front matter.
pub fn pieces(revision: &Revision, text: &str) -> Vec<Piece> {
    pieces_at(&revision.blocks, &revision.fields, text)
}

fn pieces_at(blocks: &[Block], fields: &Fields, text: &str) -> Vec<Piece> {
    let mut fronts = FRONT_BLOCKS.map(|(kind, _)| (kind, front_texts(fields, kind).into_iter()));
    let mut above = None;
    let mut piece = |block: &Block| {
        let (own, gap) = match fronts.iter_mut().find(|(kind, _)| *kind == block.kind) {
            Some((_, texts)) => (texts.next(), None),
            None => (
                text.get(block.span()),
                above.replace(block.span().end).and_then(|end| text.get(end..block.span().start)),
            ),
        };
        let gap = gap.filter(|gap| gap.trim().is_empty()).map(String::from);
        Piece { id: block.id, twins: block.twins.clone(), kind: block.kind, text: own.unwrap_or_default().into(), gap }
    };
    blocks.iter().map(&mut piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = "---\ntitle: Birds\ntags: [a, b]\n---\n\n# Birds\n\nOne\nparagraph.\n\n\n- item\n  - nested\n\n  tail\n\n\
        | h |\n|---|\n| r |\n\n```\ncode\n\nmore\n```\n\n[^q]\n\n[ref]: x.md\n";

    #[test]
    fn a_page_is_cut_into_blocks() {
        use BlockKind::*;
        let pieces: Vec<_> = Document::parse(PAGE).pieces.into_iter().map(|piece| (piece.kind, piece.text)).collect();
        let expected = [
            (Title, "Birds"),
            (Tag, "a"),
            (Tag, "b"),
            (Heading, "# Birds"),
            (Paragraph, "One\nparagraph."),
            (ListItem, "- item"),
            (ListItem, "  - nested"),
            (ListItem, "  tail"),
            (TableHeader, "| h |\n|---|"),
            (TableRow, "| r |"),
            (Code, "```\ncode\n\nmore\n```\n\n[^q]"),
            (Accessory, "[ref]: x.md"),
        ];
        assert_eq!(pieces, expected.map(|(kind, text)| (kind, text.to_owned())));
    }

    #[test]
    fn composing_what_was_read_changes_no_byte() {
        assert_eq!(Document::parse(PAGE).compose("wiki/birds.md", &[], |_| None).0, PAGE);
    }

    #[test]
    fn the_footer_is_no_block_but_words_below_it_are() {
        let page = "Fact.[^a]\n\n## Evidence\n\n- [n, line 1](lore://source/s/snapshot/t#line:1-1)\n\n\
            [^a]: [n, line 2](lore://source/s/snapshot/t#line:2-2)\nMy own note.\n";
        let texts: Vec<_> = Document::parse(page).pieces.into_iter().map(|piece| piece.text).collect();
        assert_eq!(texts, ["Fact.[^a]", "My own note."]);
    }
}
