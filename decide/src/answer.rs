//! Files an answer as a page, each block supported by whatever supports the text that it cites.

use std::collections::{BTreeSet, HashMap, HashSet};

use lore_engine::events::{Action, BlockId, BlockKind, Ground, PageId, Support, by_block};
use lore_engine::page::SCHEMA_VERSION;
use lore_engine::page::answer::{PAGE_TYPE, QUESTION, question_of};
use lore_engine::page::{Document, Piece, match_key};
use lore_engine::provenance::{CitedText, answering_blocks};
use lore_engine::settle::History;
use lore_engine::state::{Liveness, Page};
use lore_engine::text::{escape_markdown, names, one_line, shorten};
use lore_engine::{Hash, Result, SnapshotId, SourceId, VaultDraft, VaultLog, secrets};
use serde_json::json;

use super::compile::unused_path;
use super::edit::PageEdit;
use super::weave::{can_be_linked, link_to};

const FOLDER: &str = "wiki/analyses";
const TITLE_CHARS: usize = 120;

pub struct Statement {
    /// Markdown, as `page::portable` gives it.
    pub text: String,
    pub origins: Vec<CitedText>,
}

/// The page that answers `question` already, whatever its letter case and closing mark, and wherever it has moved.
fn page_for(log: &VaultLog, question: &str, path: &str) -> Result<Option<Page>> {
    let gist = |text: &str| names::fold(one_line(text).trim_end_matches(['?', '？', '.', '。', '!', '！', ' ']));
    let mut ids = log.pages_ever_at(path)?;
    let alike =
        log.listings_in(FOLDER)?.into_iter().filter(|page| page.path.starts_with(names::without_extension(path)));
    ids.extend(alike.map(|listing| listing.id));
    for id in ids {
        let page = log.known_page(id)?;
        let Some(revision) = &page.revision else { continue };
        if question_of(&log.text(revision.text)?).is_some_and(|asked| gist(&asked) == gist(question)) {
            return Ok(Some(page));
        }
    }
    Ok(None)
}

/// A statement's blocks, with what stands behind each of them.
struct Backed {
    pieces: Vec<Piece>,
    supports: Vec<Support>,
    linked: Vec<PageId>,
}

/// Returns `None` if nothing that the statement cites still stands.
fn back(log: &VaultLog, statement: &Statement) -> Result<Option<Backed>> {
    let (mut supports, mut rests_on, mut unquoted) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for origin in &statement.origins {
        let Some(found) = origin.supports(log)? else { continue };
        let alive = || found.iter().filter(|support| support.ground.keeps_alive());
        let sources: Option<BTreeSet<&SourceId>> = alive().map(|support| support.ground.source()).collect();
        let outlived: BTreeSet<Hash> = alive().flat_map(|support| support.outlived.clone()).collect();
        rests_on.insert(sources.map(|sources| (Vec::from_iter(sources.into_iter().cloned()), outlived)));
        if let CitedText::Blocks { page, .. } = origin
            && alive().all(|support| support.ground.quote().is_none())
        {
            unquoted.insert(*page);
        }
        supports.extend(found);
    }
    // It may outlive one of the passages that it draws on, and is then flagged.
    let has_several = rests_on.len() > 1;
    supports.extend(rests_on.into_iter().flatten().filter(|_| has_several).map(|(sources, outlived)| Support {
        blocks: Vec::new(),
        ground: Ground::Rewording { sources },
        outlived: Vec::from_iter(outlived),
    }));

    // With no quote to cite, it points at the page.
    let (mut pieces, mut pointers, mut linked) = (Document::parse_body(&statement.text), Vec::new(), Vec::new());
    for page in unquoted {
        if let Some(listing) = log.known_page(page)?.listing().filter(|listing| can_be_linked(&listing.path)) {
            pointers.push(link_to(&listing.path, &listing.title));
            linked.push(page);
        }
    }
    let last_prose = pieces.iter().rposition(|piece| piece.kind == BlockKind::Paragraph && !piece.text.ends_with(':'));
    match last_prose {
        _ if pointers.is_empty() => {}
        Some(at) => pieces[at].text += &format!(" ({})", pointers.join(", ")),
        None => pieces.push(Piece::new(BlockKind::Paragraph, format!("({})", pointers.join(", ")))),
    }
    Ok(supports.iter().any(|support| support.ground.keeps_alive()).then_some(Backed { pieces, supports, linked }))
}

/// Files the answer, in place of any earlier one to `question`, and returns its path. What people wrote on the page
/// stays, and what they removed stays out. `draft` gains nothing if the page would not change.
/// `is_blocked` knows of files that the log does not.
pub fn save(
    log: &VaultLog,
    question: &str,
    statements: &[Statement],
    is_blocked: impl Fn(&str) -> bool,
    draft: &mut VaultDraft,
) -> Result<String> {
    secrets::refuse(question, "the question", "Take it out, and ask again")?;
    for statement in statements {
        secrets::refuse(&statement.text, "the answer", "Ask again without --save")?;
    }
    let title = shorten(&one_line(question), TITLE_CHARS);
    let wanted = format!("{FOLDER}/{}.md", names::slug(&title));
    let (mut edit, earlier, overruled) = match page_for(log, question, &wanted)? {
        Some(page) => {
            let (earlier, overruled) = (
                answering_blocks(log, &page)?,
                History::load(log, &Liveness::now(log), page.id)?.removed_by(|write| write.action != Action::Answer)?,
            );
            (PageEdit::open(log, draft, page)?, earlier, overruled)
        }
        None => {
            let path = unused_path(log, &[wanted], is_blocked)?;
            (PageEdit::create(log, draft, &path)?, HashSet::new(), HashSet::new())
        }
    };
    let mut backed = Vec::new();
    for statement in statements {
        backed.extend(back(log, statement)?);
    }
    if edit.old.pieces.is_empty() {
        head(&mut edit, question, &title, &backed);
    }
    let is_changed = place(&mut edit, backed, &earlier, &overruled);
    let path = edit.path.clone();
    if is_changed {
        let time = draft.stamp.time.to_string();
        edit.new.front.set("generated", Some(json!({"by": draft.stamp.actor, "at": time})));
        edit.new.front.set("timestamp", Some(time.into()));
        edit.compose(log, draft, Action::Answer, &[])?;
    }
    Ok(path)
}

fn head(edit: &mut PageEdit, question: &str, title: &str, backed: &[Backed]) {
    let heading = format!("# {}", escape_markdown(title));
    let blocks = [(BlockKind::Title, title), (BlockKind::Heading, &heading)];
    let blocks = blocks.map(|(kind, text)| edit.push(Piece::new(kind, text)));
    for support in backed.iter().flat_map(|backed| &backed.supports).filter(|support| support.ground.keeps_alive()) {
        let whole = |(source, snapshot): (&SourceId, &SnapshotId)| Ground::Snapshot {
            source: source.into(),
            snapshot: snapshot.into(),
        };
        let ground = support.ground.snapshot().map_or_else(|| support.ground.clone(), whole);
        edit.support(blocks.into(), ground, support.outlived.clone());
    }
    edit.new.front.set("type", Some(PAGE_TYPE.into()));
    edit.new.front.set("lore.schema_version", Some(SCHEMA_VERSION.into()));
    edit.new.front.set(QUESTION, Some(one_line(question).into()));
}

/// Puts the new answer where the `earlier` one stood, keeping the blocks that both have. Returns whether they differ.
fn place(edit: &mut PageEdit, backed: Vec<Backed>, earlier: &HashSet<BlockId>, overruled: &HashSet<String>) -> bool {
    let is_earlier = |piece: &Piece| {
        earlier.contains(&piece.id) && !piece.kind.is_front_matter() && piece.kind != BlockKind::Heading
    };
    let standing = edit.before.supports.clone();
    let had = by_block(&standing);
    let keys: HashMap<BlockId, String> =
        edit.old.pieces.iter().filter(|piece| is_earlier(piece)).map(|piece| (piece.id, match_key(piece))).collect();
    let first = edit.new.pieces.iter().position(is_earlier);
    let (mut at, mut kept) = (first.unwrap_or(edit.new.pieces.len()), HashSet::new());

    for Backed { pieces, supports, linked } in backed {
        for piece in pieces.into_iter().filter(|piece| !overruled.contains(&match_key(piece))) {
            // A block that says the same on other grounds is a new one, or the old grounds would keep it alive.
            let has_these_grounds = |block: &BlockId| {
                let (old, new) = (had.get(block).into_iter().flatten().copied(), supports.iter());
                let within = |a: &Support, b: &Support| a.ground == b.ground && a.outlived == b.outlived;
                old.clone().all(|a| new.clone().any(|b| within(a, b)))
                    && new.clone().all(|a| old.clone().any(|b| within(a, b)))
            };
            let key = match_key(&piece);
            let is_same = |old: &Piece| keys.get(&old.id) == Some(&key) && has_these_grounds(&old.id);
            if let Some(ahead) = edit.new.pieces[at..].iter().position(is_same) {
                kept.insert(edit.new.pieces[at + ahead].id);
                at += ahead + 1;
                continue;
            }
            let block = edit.insert(at, piece);
            at += 1;
            supports
                .iter()
                .for_each(|support| edit.support(vec![block], support.ground.clone(), support.outlived.clone()));
            edit.woven.extend(&linked);
        }
    }
    edit.woven.sort_unstable();
    edit.woven.dedup();
    let mut follows_a_drop = false;
    edit.new.pieces.retain_mut(|piece| {
        piece.gap.take_if(|_| follows_a_drop);
        follows_a_drop = is_earlier(piece) && !kept.contains(&piece.id);
        !follows_a_drop
    });
    !edit.added_blocks().is_empty() || !edit.removed().is_empty()
}
