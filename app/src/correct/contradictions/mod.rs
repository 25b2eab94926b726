//! `lint --deep`: a model reads related pages side by side, and each contradiction that it finds is quoted from both.

mod compare;
mod plan;
mod verdicts;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use lore_engine::Result;
use lore_inference::chat::{Failure, Usage, in_parallel};
use serde::Serialize;

use self::compare::{Clash, Comparer};
use self::plan::{Comparison, Statements};
use self::verdicts::Verdicts;
use crate::context::Context;
use crate::vault::Snapshot;
use crate::vault::model_cache::ModelCache;

/// After this many failures in a row, the rest would only cost time and money.
const MAX_FAILURES_IN_A_ROW: usize = 8;

#[derive(Serialize)]
pub struct Deep {
    pub model: String,
    pub tokens: Usage,
    /// How many pairs of pages, or single pages with several sources, have a verdict.
    pub compared: usize,
    /// How many of those verdicts an earlier run paid for.
    pub cached: usize,
    /// How many of them were too long to read whole, so that only their closest passages were compared.
    pub abridged: usize,
    pub uncompared: Vec<Uncompared>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Uncompared {
    pub paths: BTreeSet<String>,
    pub reason: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Side {
    pub path: String,
    pub quote: String,
}

pub(super) struct Contradiction {
    pub sides: [Side; 2],
    pub reason: String,
}

/// The vault is open only while its pages are read. `progress` gets how many comparisons are done, of how many.
pub(super) fn find(context: &Context, progress: &dyn Fn(usize, usize)) -> Result<(Vec<Contradiction>, Deep)> {
    let model = context.required_model("`lint --deep`")?;
    let root = context.find_vault()?;
    let vault = Snapshot::open_at(context, &root)?;
    let (pages, verdicts) = (plan::read_all(&vault.log)?, Verdicts::new(ModelCache::of(context, &root)?, model.name()));
    let comparisons = plan::choose(&vault, &pages)?;
    drop(vault);
    verdicts.keep_only(&comparisons)?;
    let (mut settled, mut open, mut uncompared) = (Vec::new(), Vec::new(), Vec::new());
    for comparison in &comparisons {
        match verdicts.get(comparison) {
            Some(verdict) => settled.push((comparison, verdict)),
            None => open.push(comparison),
        }
    }

    let (cached, total) = (settled.len(), open.len());
    let (comparer, failures) = (Comparer::new(&model), AtomicUsize::new(0));
    let compare = |comparison| match failures.load(Ordering::Relaxed) {
        MAX_FAILURES_IN_A_ROW.. => (comparison, Err(Failure::Failed("the model failed too often before it".into()))),
        _ => (comparison, comparer.compare(comparison)),
    };
    in_parallel(open, model.parallel(), compare, |(comparison, outcome): (&Comparison, _)| {
        match outcome {
            Ok(verdict) => {
                failures.store(0, Ordering::Relaxed);
                verdicts.put(comparison, &verdict)?;
                settled.push((comparison, verdict));
            }
            Err(failure @ Failure::Unusable(_)) => return Err(failure.into()),
            Err(failure) => {
                failures.fetch_add(1, Ordering::Relaxed);
                let paths = comparison.pages.iter().map(|page| page.path.clone()).collect();
                uncompared.push(Uncompared { paths, reason: failure.to_string() });
            }
        }
        progress(settled.len() - cached + uncompared.len(), total);
        Ok(())
    })?;

    uncompared.sort();
    let abridged = settled.iter().filter(|(_, verdict)| verdict.is_abridged).count();
    let deep = Deep {
        model: model.name().into(),
        tokens: model.usage(),
        compared: settled.len(),
        cached,
        abridged,
        uncompared,
    };
    let mut found = Vec::new();
    for (comparison, verdict) in settled {
        for Clash { sides, reason } in verdict.clashes {
            let mut sides = sides.map(|(second, quote)| Side { path: comparison.page(second).path.clone(), quote });
            sides.sort();
            found.push(Contradiction { sides, reason });
        }
    }
    // Pages quote each other, so one contradiction may show between several of them.
    found.sort_by(|a, b| a.sides.cmp(&b.sides));
    let mut seen = BTreeSet::new();
    found.retain(|found| seen.insert(BTreeSet::from(found.sides.each_ref().map(|side| side.quote.clone()))));
    Ok((found, deep))
}

impl Contradiction {
    /// Whether both pages still say what is quoted. They may have changed while the model read them.
    pub(super) fn stands(&self, vault: &Snapshot) -> Result<bool> {
        for Side { path, quote } in &self.sides {
            let page = vault.log.page_at(path)?.map(|page| Statements::of(&vault.log, &page)).transpose()?.flatten();
            if !page.is_some_and(|page| page.statements.iter().any(|statement| statement.text.contains(quote))) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
