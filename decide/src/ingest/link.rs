//! Gives each change its final body: in the right place on its page, and linked to the pages that it mentions.

use std::collections::{BTreeSet, HashMap, HashSet};

use lore_engine::events::{BlockKind, Link, Syntax, VaultEvent};
use lore_engine::page::links::Retarget;
use lore_engine::page::{Document, Piece};
use lore_engine::state::{RevisionHead, bare, linked_path};
use lore_engine::text::names::{self, likeness};
use lore_engine::text::{Glossary, escape_markdown};
use lore_engine::{Result, VaultDraft, VaultLog};

use super::aim::Aimed;
use super::join::{heading, is_title, pieces_of, without_title};
use crate::compile::{Change, ChangeAction, body};
use crate::weave::{can_be_linked, link_mentions};

#[derive(Default)]
pub(super) struct Linked {
    /// The paths that each change's body links to, by the change's path.
    targets: HashMap<String, BTreeSet<String>>,
    /// The blocks of each change's body, by its path.
    pub bodies: HashMap<String, Vec<Piece>>,
    pub awaited: BTreeSet<(usize, String)>,
}

pub(super) fn link(log: &VaultLog, aimed: &mut Aimed, glossary: &Glossary) -> Result<Linked> {
    let (mut linked, mut pages) = (Linked::default(), HashMap::new());
    let related = super::related(log, &aimed.changes[1..])?;
    let written: Vec<String> = aimed.changes.iter().map(|change| change.target.path.clone()).collect();
    for (index, change) in aimed.changes.iter_mut().enumerate() {
        let (mut pieces, path) = (placed(log, change)?, change.target.path.clone());
        let mut targets = aim_links(log, &aimed.moved, &written, &path, &mut pieces)?;
        // A page links to another once, and what is appended comes below that link.
        let mut known = BTreeSet::from([path.clone()]);
        let before = appended_to(log, change)?;
        known.extend(before.iter().flat_map(|before| &before.links).map(|link| format!("wiki/{}.md", link.target)));
        let mut failure = None;
        link_mentions(&mut pieces, glossary, |term| {
            let name = &glossary.terms()[term].name;
            let find = || {
                let page = log.page_about(name).map_err(|error| failure = Some(error)).ok()?;
                page.map(|(_, path)| path).or_else(|| aimed.moved.get(&likeness(name)).cloned())
            };
            let Some(target) = pages.entry(term).or_insert_with(find) else {
                linked.awaited.insert((term, path.clone()));
                return None;
            };
            (can_be_linked(target) && !known.contains(target) && targets.insert(target.clone())).then(|| target.clone())
        });
        failure.map_or(Ok(()), Err)?;
        change.concept.body = Document::join(&pieces);
        if index == 0 {
            change.concept.body += &related;
            pieces.extend(body::read(&related, &HashSet::new()));
            targets.extend(written[1..].iter().cloned());
        }
        pieces.first_mut().into_iter().for_each(|first| first.gap = None);
        linked.bodies.insert(path.clone(), pieces);
        targets.remove(&path);
        linked.targets.insert(path, targets);
    }
    Ok(linked)
}

fn appended_to(log: &VaultLog, change: &Change) -> Result<Option<RevisionHead>> {
    let listing = log.listing_at(&change.target.path)?.filter(|_| change.action == ChangeAction::Append);
    Ok(listing.map(|listing| log.page_head(listing.id)).transpose()?.flatten().and_then(|page| page.revision))
}

/// The change's blocks. A new page opens with its title, and what is appended to no section goes below the page's.
fn placed(log: &VaultLog, change: &mut Change) -> Result<Vec<Piece>> {
    let mut pieces = pieces_of(change);
    let names_section = |first: &Piece| {
        change.target.section.as_deref().is_some_and(|section| heading(section) == heading(&first.text))
    };
    pieces.drain(
        ..usize::from(
            pieces.len() > 1
                && pieces[0].kind == BlockKind::Heading
                && !is_title(&pieces[0])
                && names_section(&pieces[0]),
        ),
    );
    if change.action == ChangeAction::Append {
        if change.target.section.is_none() {
            let title = appended_to(log, change)?.and_then(|page| page.fields.heading);
            change.target.section = title.map(|title| escape_markdown(&title));
        }
        return Ok(without_title(pieces));
    }
    let section =
        change.target.section.take().map(|section| Piece::new(BlockKind::Heading, heading(&section).trim_end()));
    if !pieces.first().is_some_and(is_title) && change.action == ChangeAction::Create {
        let title = escape_markdown(change.concept.title.as_deref().unwrap_or_default());
        let title = title.strip_suffix(" #").map_or(title.clone(), |rest| format!("{rest} \\#"));
        pieces.splice(..0, [Piece::new(BlockKind::Heading, format!("# {title}"))].into_iter().chain(section));
    }
    Ok(pieces)
}

/// Writes each wikilink that leads somewhere by its path, and returns those paths.
fn aim_links(
    log: &VaultLog,
    moved: &HashMap<String, String>,
    written: &[String],
    from: &str,
    pieces: &mut [Piece],
) -> Result<BTreeSet<String>> {
    let find = |link: &Link| {
        let asked = linked_path(from, link).unwrap_or_else(|| format!("wiki/{}.md", bare(&link.target)));
        let here =
            moved.get(&asked).or(written.iter().find(|path| **path == asked)).or(moved.get(&likeness(&link.target)));
        match (here, log.page_about(names::without_extension(&link.target))?) {
            (Some(path), _) => Ok(Some(path.clone())),
            (None, Some((_, path))) => Ok(Some(path)),
            (None, None) => log.resolve(from, link),
        }
    };
    let (mut targets, mut failure) = (BTreeSet::new(), None);
    for piece in pieces.iter_mut().filter(|piece| piece.holds_links() && piece.text.contains("[[")) {
        piece.rewrite_links(|link| {
            let is_plain =
                link.syntax == Syntax::Wiki && !link.embed && !link.target.trim_end_matches('#').contains('#');
            let found = is_plain.then(|| find(link))?.map_err(|error| failure = Some(error)).ok()?;
            let path = found.filter(|path| can_be_linked(path))?;
            targets.insert(path.clone());
            Some(Retarget::To(bare(&path).into()))
        });
    }
    failure.map_or(Ok(targets), Err)
}

impl Linked {
    /// Notes on each write of `draft` the pages that it links to, so that each link goes with its page.
    pub(super) fn record(&self, log: &VaultLog, draft: &mut VaultDraft) -> Result<()> {
        let outcomes = draft.events.iter().filter_map(VaultEvent::outcome);
        let drafted: HashMap<_, _> = outcomes.map(|outcome| (outcome.path.clone(), outcome.page)).collect();
        for event in &mut draft.events {
            let VaultEvent::PageWritten(write) = event else { continue };
            for path in self.targets.get(&write.outcome.path).into_iter().flatten() {
                let page = drafted.get(path).copied();
                write.woven.extend(if page.is_some() { page } else { log.listing_at(path)?.map(|listing| listing.id) });
            }
        }
        Ok(())
    }
}
