//! Lets a built-in compiler write a source's page again without disturbing what others did to it.

use std::collections::{HashMap, HashSet};

use lore_engine::events::{BlockId, BlockKind, Ground, by_block};
use lore_engine::page::{Document, Piece, has_same_substance, match_key};
use lore_engine::settle::{free_path, removed_by_others};
use lore_engine::state::Page;
use lore_engine::{Result, SourceId, VaultLog, sha256};

use super::{Change, ChangeAction, body};

/// The first of `paths` that is free, or the last with a number. `is_claimed` knows of pages not yet in the log.
pub fn unused_path(log: &VaultLog, paths: &[String], is_claimed: impl Fn(&str) -> bool) -> Result<String> {
    let is_free = |path: &str| Ok(!is_claimed(path) && log.pages_like(path)?.is_empty());
    for path in paths {
        if is_free(path)? {
            return Ok(path.clone());
        }
    }
    free_path(paths.last().map_or("wiki/page.md", String::as_str), is_free)
}

/// Turns a `create` into an `update` of `page`. What `source` wrote there is replaced; what people and other
/// sources wrote stays, and what they removed does not come back.
pub(crate) fn refresh(log: &VaultLog, page: &Page, source: &SourceId, change: &mut Change) -> Result<()> {
    let Some(revision) = &page.revision else { return Ok(()) };
    let removed = removed_by_others(log, page.id, source)?;
    let supports = by_block(&page.supports);
    let is_foreign = |block: BlockId| {
        let grounds = supports.get(&block).into_iter().flatten().map(|support| &support.ground);
        grounds.filter(|ground| ground.keeps_alive()).any(|ground: &Ground| ground.source() != Some(source))
    };
    let old = Document::of(revision, &log.text(revision.text)?).pieces;
    let shown: HashSet<String> = old.iter().map(match_key).collect();
    let is_wanted = |piece: &Piece| shown.contains(&match_key(piece)) || !removed.contains(&match_key(piece));
    let mut new: Vec<Piece> = body::read(&change.concept.body, &HashSet::new()).into_iter().filter(is_wanted).collect();

    // Each foreign block goes back below the nearest block above it that the new body has too.
    let places: HashMap<String, usize> =
        new.iter().enumerate().rev().map(|(at, piece)| (match_key(piece), at + 1)).collect();
    let (mut kept, mut below) = (vec![Vec::new(); new.len() + 1], 0);
    for piece in old.iter().filter(|piece| !piece.kind.is_front_matter()) {
        match places.get(&match_key(piece)) {
            Some(place) => {
                below = *place;
                if is_foreign(piece.id) && !has_same_substance(piece, &new[place - 1]) {
                    new[place - 1] = piece.clone();
                }
            }
            None if is_foreign(piece.id) => kept[below].push(piece.clone()),
            None => {}
        }
    }
    let mut pieces = std::mem::take(&mut kept[0]);
    new.into_iter()
        .zip(kept.into_iter().skip(1))
        .for_each(|(piece, kept)| pieces.extend([piece].into_iter().chain(kept)));
    pieces.iter_mut().for_each(|piece| piece.gap = None);
    // If people removed all of it, the source's new passages are still better than an empty page.
    if !pieces.is_empty() {
        change.concept.body = Document::join(&pieces);
    }

    let concept = &mut change.concept;
    let foreign = |kind: BlockKind| old.iter().filter(move |piece| piece.kind == kind && is_foreign(piece.id));
    for (kind, field) in [(BlockKind::Title, &mut concept.title), (BlockKind::Description, &mut concept.description)] {
        field.take_if(|text| foreign(kind).next().is_some() || !is_wanted(&Piece::new(kind, &*text)));
    }
    let tags = concept.tags.get_or_insert_default();
    tags.retain(|tag| {
        is_wanted(&Piece::new(BlockKind::Tag, tag)) && foreign(BlockKind::Tag).all(|kept| kept.text != *tag)
    });
    tags.extend(foreign(BlockKind::Tag).map(|piece| piece.text.clone()));
    concept
        .aliases
        .iter_mut()
        .for_each(|aliases| aliases.retain(|alias| is_wanted(&Piece::new(BlockKind::Alias, alias))));
    change.action = ChangeAction::Update;
    change.target.path.clone_from(&page.path);
    change.target.expected_sha256 = Some(sha256(log.blob(revision.content)?));
    Ok(())
}
