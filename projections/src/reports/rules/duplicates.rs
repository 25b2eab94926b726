//! Pages that repeat an earlier one, in the order of their paths.
//!
//! A page that is stale or superseded may share its title and body with the page that took its place.

use std::collections::BTreeSet;
use std::hash::Hash;

use lore_engine::state::Listing;
use lore_engine::text::{names, one_line};
use lore_engine::{PageType, Result, page, sha256};
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::{Depth, Inspection, Problem, Surveyed};

pub(super) fn ids(vault: &Inspection) -> Result<Vec<Problem>> {
    sharing(vault, "lore.id", |page| Ok(page.fields.concept_id.as_ref()))
}

pub(super) fn merge_keys(vault: &Inspection) -> Result<Vec<Problem>> {
    sharing(vault, "lore.merge_key", |page| Ok(page.fields.merge_key.as_ref()))
}

pub(super) fn bodies(vault: &Inspection) -> Result<Vec<Problem>> {
    sharing(vault, "body", |page| {
        if vault.depth != Depth::Full || !page.listing.is_current() {
            return Ok(None);
        }
        let words = one_line(&page::prose(&vault.log.text(page.text)?));
        Ok((!words.is_empty()).then(|| sha256(words)))
    })
}

/// Titles are the same if they differ only in case, character width, the gaps between words, or a plural.
/// A source's page is named after its file, so it may share a title with any page.
fn title_keys(page: &Listing) -> Option<(String, Option<String>)> {
    (page.is_current() && page.page_type != PageType::Source).then(|| {
        let title = if page.title.is_ascii() { &page.title } else { &page.title.nfkc().collect() };
        // `likeness` tells a plural from an acronym by its case, which would keep `DOCS` apart from `Docs`.
        (names::likeness(title), title.ends_with(['s', 'S']).then(|| names::fold(title)))
    })
}

/// Short of reading their bodies, two pages can only repeat each other if they share one of these.
pub(crate) fn twin_keys(page: &Surveyed) -> BTreeSet<String> {
    let (likeness, plural) = title_keys(&page.listing).unzip();
    let keys = [likeness, plural.flatten(), page.fields.concept_id.clone(), page.fields.merge_key.clone()];
    keys.into_iter().flatten().collect()
}

pub(super) fn titles(vault: &Inspection) -> Result<Vec<Problem>> {
    let (mut problems, mut firsts, mut plurals) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
    for page in vault.survey.pages.iter().map(|page| &page.listing) {
        let Some((likeness, plural)) = title_keys(page) else { continue };
        let mut first = *firsts.entry(likeness).or_insert(&page.path);
        if let Some(plural) = plural {
            first = first.min(*plurals.entry(plural).or_insert(&page.path));
        }
        if *first != page.path {
            let message = format!("Its title is that of {first}, or nearly; `lore wiki merge` joins them.");
            problems.push(Problem::at(&page.path, message).with_target(first));
        }
    }
    Ok(problems)
}

fn sharing<'a, K: Eq + Hash>(
    vault: &Inspection<'a>,
    what: &str,
    key_of: impl Fn(&'a Surveyed) -> Result<Option<K>>,
) -> Result<Vec<Problem>> {
    let (mut problems, mut firsts) = (Vec::new(), FxHashMap::default());
    for page in &vault.survey.pages {
        let Some(key) = key_of(page)? else { continue };
        let first = *firsts.entry(key).or_insert(&page.listing.path);
        if *first != page.listing.path {
            problems.push(Problem::at(&page.listing.path, format!("It has the same {what} as {first}.")));
        }
    }
    Ok(problems)
}
