//! The reply of `lint`: what would make the wiki better to read, and the pages that it lacks.

use std::collections::{BTreeMap, BTreeSet};

use lore_engine::Result;
use lore_engine::state::Wanted;
use lore_engine::text::names;
use serde::Serialize;

use super::rules::Reporter;
use super::{Diagnostic, Inspection, Survey};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub path: String,
    pub code: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

/// By path, then code.
pub fn lint(vault: &Inspection) -> Result<Vec<Finding>> {
    let finding = |Diagnostic { path, code, message, target, .. }| Finding { path, code, message, target };
    Ok(vault.run(Reporter::Lint)?.into_iter().map(finding).collect())
}

/// The pages that broken links ask for, each with the pages that ask. The most wanted come first.
pub fn wanted_pages(survey: &Survey) -> Vec<(Wanted, BTreeSet<String>)> {
    let mut wanted = BTreeMap::new();
    for asker in &survey.pages {
        let path = &asker.listing.path;
        for page in asker.broken.iter().filter_map(|link| Wanted::by(path, link)) {
            let key = page.path.as_deref().map_or_else(|| names::likeness(&page.name), names::fold);
            wanted.entry(key).or_insert((page, BTreeSet::new())).1.insert(path.clone());
        }
    }
    let mut wanted: Vec<_> = wanted.into_values().collect();
    wanted.sort_by_key(|(_, askers)| std::cmp::Reverse(askers.len()));
    wanted
}
