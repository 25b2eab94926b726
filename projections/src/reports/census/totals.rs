//! Adds up a census. The figures are those that `validate` and a quick `audit` would give.

use std::collections::{BTreeMap, BTreeSet};

use lore_engine::Result;
use lore_engine::events::PageId;
use lore_engine::state::device::DeviceRun;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::Census;
use crate::reports::growth::{Growth, growth};
use crate::reports::rules::{self, Reach, Reporter};
use crate::reports::{Diagnostic, Inspection, Severity, Survey};

/// Those of `audit` include those of `validate`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Problems {
    pub validation_errors: usize,
    pub validation_warnings: usize,
    pub errors: usize,
    pub warnings: usize,
}

impl Problems {
    pub(super) fn count(&mut self, report: Reporter, severity: Severity) {
        let (of_validation, in_all) = match severity {
            Severity::Error => (&mut self.validation_errors, &mut self.errors),
            Severity::Warning => (&mut self.validation_warnings, &mut self.warnings),
        };
        *of_validation += usize::from(report == Reporter::Validate);
        *in_all += 1;
    }

    fn plus(self, other: Self) -> Self {
        Self {
            validation_errors: self.validation_errors + other.validation_errors,
            validation_warnings: self.validation_warnings + other.validation_warnings,
            errors: self.errors + other.errors,
            warnings: self.warnings + other.warnings,
        }
    }
}

pub struct Totals {
    pub pages: usize,
    pub sources: usize,
    pub snapshots: usize,
    pub latest_snapshots_compiled: usize,
    pub problems: Problems,
    pub growth: Growth,
}

impl Census {
    /// `met` is what the command met on its way here, and `bytes` the size of the pages' files.
    pub fn totals(
        &self,
        vault: &Inspection,
        met: &[Diagnostic],
        open_runs: &[DeviceRun],
        bytes: u64,
    ) -> Result<Totals> {
        let mut problems = self.pages.iter().map(|row| row.problems).fold(Problems::default(), Problems::plus);
        BTreeSet::from_iter(met).iter().for_each(|it| problems.count(Reporter::Validate, it.severity));
        let twins = Survey::of_some(vault.log, &self.twins())?;
        let mut part = vault.over(&twins);
        part.open_runs = open_runs;
        for report in [Reporter::Validate, Reporter::Audit] {
            for reach in [Reach::Vault, Reach::Twins] {
                part.run_within(report, reach)?.iter().for_each(|found| problems.count(report, found.severity));
            }
        }
        problems.warnings += self.orphans(vault) + self.neglected_sources(vault);

        let links = self.pages.iter().map(|row| row.targets.len()).sum();
        let active_sources = self.sources.iter().filter(|row| row.is_active).count();
        Ok(Totals {
            pages: self.pages.len(),
            sources: self.sources.len(),
            snapshots: self.sources.iter().map(|row| row.snapshots).sum(),
            latest_snapshots_compiled: self.sources.iter().filter(|row| row.is_compiled).count(),
            problems,
            growth: growth(self.pages.iter().map(|row| &row.kind), links, active_sources, bytes),
        })
    }

    fn twins(&self) -> Vec<PageId> {
        let mut seen = FxHashSet::default();
        let shared =
            FxHashSet::from_iter(self.pages.iter().flat_map(|row| &row.twin_keys).filter(|key| !seen.insert(*key)));
        self.pages.iter().filter(|row| row.twin_keys.iter().any(|key| shared.contains(key))).map(|row| row.id).collect()
    }

    fn orphans(&self, vault: &Inspection) -> usize {
        if !vault.settings.check_orphan_pages {
            return 0;
        }
        let linked_to = FxHashSet::from_iter(self.pages.iter().flat_map(|row| row.targets.iter().copied()));
        let pages = self.pages.iter();
        pages.filter(|row| rules::is_orphan(self.pages.len(), row.targets.len(), linked_to.contains(&row.path))).count()
    }

    /// One for each source that is stale, and one for each that waits to be compiled.
    fn neglected_sources(&self, vault: &Inspection) -> usize {
        let (is_stale, sources) = (rules::staleness(vault), self.sources.iter());
        let stale = sources.clone().filter(|row| is_stale(&row.id, row.ages_from));
        let is_checked = vault.settings.check_uncompiled_latest_snapshots;
        stale.count() + sources.filter(|row| is_checked && row.is_kept_up && !row.is_compiled).count()
    }

    /// The project of each active source that has one, in the order of their ids.
    pub fn projects(&self) -> impl Iterator<Item = &String> {
        let active = self.sources.iter().filter(|row| row.is_active);
        BTreeMap::from_iter(active.filter_map(|row| Some((&row.id, row.project.as_ref()?)))).into_values()
    }
}
