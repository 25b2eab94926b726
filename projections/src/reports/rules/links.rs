//! Links that lead nowhere, and pages that no link reaches.

use lore_engine::Result;
use lore_engine::events::Fields;

use super::{Inspection, Problem};

pub(super) fn broken(vault: &Inspection) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for page in &vault.survey.pages {
        for link in &page.broken {
            let message = format!("The link to `{}` leads nowhere.", link.target);
            problems.push(Problem::at(&page.listing.path, message).with_target(&link.target));
        }
    }
    Ok(problems)
}

/// A page that is alone in the wiki has nothing to link to, so it is no orphan.
pub(crate) fn is_orphan(pages_in_all: usize, targets: usize, has_backlinks: bool) -> bool {
    pages_in_all > 1 && targets == 0 && !has_backlinks
}

pub(super) fn orphans(vault: &Inspection) -> Result<Vec<Problem>> {
    vault.pages_where(|page| {
        let is_orphan = is_orphan(vault.survey.pages.len(), page.targets.len(), page.has_backlinks);
        is_orphan.then_some("It has no link to or from another page.")
    })
}

pub(super) fn without_backlinks(vault: &Inspection) -> Result<Vec<Problem>> {
    vault.pages_where(|page| (!page.targets.is_empty() && !page.has_backlinks).then_some("No other page links to it."))
}

pub(super) fn missing_successors(vault: &Inspection) -> Result<Vec<Problem>> {
    naming_no_page(vault, |fields| fields.superseded_by.as_slice())
}

pub(super) fn missing_predecessors(vault: &Inspection) -> Result<Vec<Problem>> {
    naming_no_page(vault, |fields| &fields.supersedes)
}

fn naming_no_page(vault: &Inspection, references: fn(&Fields) -> &[String]) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for page in &vault.survey.pages {
        for reference in references(&page.fields) {
            if vault.log.referenced(reference)?.is_none() {
                problems.push(Problem::at(&page.listing.path, format!("`{reference}` names no page.")));
            }
        }
    }
    Ok(problems)
}
