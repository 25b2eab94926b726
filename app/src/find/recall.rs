//! Notes on this device what a question was given.

use std::collections::BTreeSet;

use lore_engine::events::{PageId, Recall};
use lore_engine::{Result, SourceId, sha256};
use lore_retrieval::Passage;

use crate::vault::Snapshot;

/// What a question was given, best first. It may hold repeats.
#[derive(Default)]
pub(crate) struct Recalled {
    pub pages: Vec<PageId>,
    pub sources: Vec<SourceId>,
    pub fallback_used: bool,
}

impl Recalled {
    pub(crate) fn of<'a>(passages: impl IntoIterator<Item = &'a Passage>) -> Self {
        let mut recalled = Self::default();
        for passage in passages {
            match (&passage.page, &passage.lines) {
                (Some(page), _) => recalled.pages.push(page.id),
                (None, lines) => recalled.sources.extend(lines.as_ref().map(|lines| lines.capture.source.clone())),
            }
        }
        Self { fallback_used: !recalled.sources.is_empty(), ..recalled }
    }
}

/// Returns whether it could be recorded.
pub(crate) fn record(vault: &Snapshot, id: &str, question: &str, recalled: Recalled) -> Result<bool> {
    let recall = Recall {
        query: id.into(),
        question_sha256: sha256(question),
        question: vault.profile()?.usage.store_question_text.then(|| question.into()),
        pages: distinct(recalled.pages),
        sources: distinct(recalled.sources),
        fallback_used: recalled.fallback_used,
    };
    vault.note_recall(recall)
}

fn distinct<T: Clone + Ord>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}
