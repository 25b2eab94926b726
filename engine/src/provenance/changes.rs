//! What one transaction did to the pages, as a list and as a diff.

use similar::TextDiff;

use crate::events::{Outcome, PageId, VaultEvent};
use crate::{Hash, Result, VaultLog};

/// A page's path and text blob before and after. `None` where it did not show.
pub struct PageChange {
    pub page: PageId,
    pub before: Option<(String, Hash)>,
    pub after: Option<(String, Hash)>,
}

impl PageChange {
    pub fn path(&self) -> &str {
        self.after.as_ref().or(self.before.as_ref()).map_or("", |(path, _)| path)
    }
}

/// The pages whose path or text `transaction` changed, by path.
pub fn changes_of(log: &VaultLog, transaction: Hash) -> Result<Vec<PageChange>> {
    let shown = |outcome: &Outcome| outcome.revision.as_ref().map(|revision| (outcome.path.clone(), revision.text));
    let mut changes = Vec::new();
    for outcome in log.transaction(transaction)?.body.events.iter().filter_map(VaultEvent::outcome) {
        let bases = outcome.base.iter().filter_map(|base| log.revision_ref(outcome.page, *base).transpose());
        let base = bases.collect::<Result<Vec<_>>>()?.into_iter().max_by_key(|base| base.at);
        let before = base.map(|base| log.outcome(&base)).transpose()?.as_ref().and_then(shown);
        let after = shown(outcome);
        if before != after {
            changes.push(PageChange { page: outcome.page, before, after });
        }
    }
    changes.sort_by(|a, b| a.path().cmp(b.path()));
    Ok(changes)
}

pub fn unified_diff(log: &VaultLog, changes: &[PageChange]) -> Result<String> {
    let mut diff = String::new();
    for change in changes {
        let text = |side: &Option<(String, Hash)>| side.as_ref().map_or(Ok(String::new()), |(_, text)| log.text(*text));
        let name = |side: &Option<(String, Hash)>, tree| {
            side.as_ref().map_or("/dev/null".into(), |(path, _)| format!("{tree}/{path}"))
        };
        let old_path = change.before.as_ref().map_or(change.path(), |(path, _)| path);
        diff += &format!("diff --lore a/{old_path} b/{}\n", change.path());
        diff += &format!("--- {}\n+++ {}\n", name(&change.before, 'a'), name(&change.after, 'b'));
        diff += &TextDiff::from_lines(&text(&change.before)?, &text(&change.after)?).unified_diff().to_string();
    }
    Ok(diff)
}
