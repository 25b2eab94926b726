//! Pages that say the same in other words, or in another language.

use lore_engine::page::prose;
use lore_engine::{PageType, Result, VaultLog};
use lore_projections::reports::Finding;
use lore_projections::search::Class;
use lore_retrieval::{Finder, nearest};

use crate::vault::Snapshot;
use crate::vault::meaning::Vectors;

/// How far from a usual answer towards the very same text two pages must be.
const SAMENESS: f32 = 0.55;

/// None unless search by meaning is on.
pub(super) fn find(vault: &Snapshot) -> Result<Vec<Finding>> {
    let is_wanted = vault.profile().unwrap_or_default().audit.check_duplicate_pages;
    let Some(vectors) = vault.vectors().filter(|_| is_wanted) else { return Ok(Vec::new()) };
    let (paths, sums): (Vec<_>, Vec<_>) = vault.find(|finder| pages(finder, &vectors))?.into_iter().unzip();
    let twins = nearest(&sums, vectors.choice.scale.towards_same(SAMENESS), |_, _| true);
    let finding = |(page, twins): (usize, &Vec<(usize, f32)>)| {
        let first = &paths[twins.iter().find(|(other, _)| *other < page)?.0];
        let message = format!("It means nearly the same as {first}; `lore wiki merge` joins them.");
        Some(Finding { path: paths[page].clone(), code: "likely_duplicate", message, target: Some(first.clone()) })
    };
    Ok(twins.iter().enumerate().filter_map(finding).collect())
}

/// By path, the sum of the vectors of each page's own statements. Many pages quote the same lines, and are no twins.
fn pages(finder: &Finder, vectors: &Vectors) -> Result<Vec<(String, Vec<f32>)>> {
    let (mut pages, (by_key, keys)) = (Vec::new(), vectors.read(finder, |vector| vector.into_owned())?);
    for (segment, keys) in finder.segments.iter().zip(keys) {
        for group in segment.groups().filter(|group| segment.class(group.start) == Class::CurrentPage) {
            let own = group.clone().filter(|doc| matches!(segment.class(*doc), Class::Block | Class::Fact));
            let mut sum = Vec::new();
            for vector in own.filter_map(|doc| by_key.get(&keys[doc])) {
                sum.resize(vector.numbers().len(), 0.0);
                sum.iter_mut().zip(vector.numbers()).for_each(|(sum, number)| *sum += number);
            }
            let path = segment.place(group.start)?;
            if !sum.is_empty() && says_something(finder.log, &path)? {
                pages.push((path, sum));
            }
        }
    }
    pages.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(pages)
}

/// Templates and lists of links are alike without saying the same, and a source's page only follows its source.
fn says_something(log: &VaultLog, path: &str) -> Result<bool> {
    let revision = log.page_at(path)?.and_then(|page| page.revision);
    let Some(revision) = revision.filter(|revision| revision.fields.page_type != Some(PageType::Source)) else {
        return Ok(false);
    };
    Ok(prose(&log.text(revision.text)?).lines().any(|line| line.trim_end().ends_with(['.', '!', '。', '！', '।'])))
}
