//! Undo moves forward: it appends a transaction that names others, and settles what they reached.

use std::collections::{BTreeSet, HashSet};

use lore_engine::events::{Action, BlockId, Capture, PageWrite, VaultEvent};
use lore_engine::log::{Draft, Origin, Position, Stamp};
use lore_engine::settle::{History, settle};
use lore_engine::state::{Entry, Family, Liveness};
use lore_engine::text::{counted, shorten};
use lore_engine::{Code, Error, Hash, Result, SourceId, TransactionKind, VaultDraft, VaultLog};
use serde_json::json;

use super::merge::{pages_reached, with_all_undone};

#[derive(Clone, Copy)]
pub struct Options {
    /// Also undo the later work that stands in the way.
    pub cascade: bool,
    /// A rollback takes back what a run wrote, but not the source that was added with it.
    pub is_rollback: bool,
}

pub fn can_be_undone(entry: &Entry) -> bool {
    entry.origin != Origin::Settlement
        && !entry.parents.is_empty()
        && ![TransactionKind::Migrate, TransactionKind::Purge].contains(&entry.kind)
}

/// How the actor of `watch` begins. What it writes is nobody's last command.
pub const WATCHER: &str = "lore-watch/";

/// This device's newest command, batch or hand edit that is neither undone nor an undo.
pub fn newest_of(log: &VaultLog, device: u64) -> Result<Vec<Hash>> {
    let (liveness, mut batch, mut open) = (Liveness::now(log), None, Vec::new());
    // The order of arrival, since a plan that is applied late stands early in the agreed order.
    for index in (0..log.len()).rev() {
        let (id, header) = log.header(index)?;
        if header.device != device {
            continue;
        }
        let entry = log.entry(id)?;
        let is_wanted = batch.is_none_or(|batch| entry.batch == Some(batch)) && !entry.actor.starts_with(WATCHER);
        if is_wanted && can_be_undone(&entry) && entry.undoes.is_empty() && !liveness.is_undone(id)? {
            open.push(id);
            // Other commands can fall between the transactions of a batch, so only the whole log shows its start.
            batch = entry.batch;
            if batch.is_none() {
                break;
            }
        }
    }
    if open.is_empty() {
        let next_step = "Run `lore log`, and give `lore undo` the id of a transaction";
        return Err(Error::new(Code::Conflict, "this device has nothing left to undo", next_step));
    }
    Ok(open)
}

/// Returns the last transaction of the command that wrote `id`, and all of its transactions that can still be undone.
pub fn command_of(log: &VaultLog, id: Hash) -> Result<(Hash, Vec<Hash>)> {
    let named = log.entry(id)?;
    // Hand edits that were found together have only that in common.
    if named.batch.is_none() || named.origin == Origin::HandEdit {
        return Ok((id, vec![id]));
    }
    let (mut entries, mut open) = (log.entries(usize::MAX)?, Vec::new());
    entries.retain(|entry| entry.batch == named.batch);
    for entry in entries.iter().filter(|entry| can_be_undone(entry) && entry.origin != Origin::HandEdit) {
        if !log.is_undone(entry.position.id)? {
            open.push(entry.position.id);
        }
    }
    Ok((entries.first().map_or(id, |last| last.position.id), open))
}

/// The draft, and the transactions that it undoes, newest first.
pub fn undo(log: &VaultLog, targets: &[Hash], options: Options, stamp: Stamp) -> Result<(VaultDraft, Vec<Hash>)> {
    let mut all = BTreeSet::new();
    let mut summary = String::new();
    for id in targets {
        let entry = log.entry(*id)?;
        if !can_be_undone(&entry) {
            let cause = format!("transaction {} is of kind {}, which cannot be undone", id.short(), entry.kind);
            return Err(Error::invalid(cause, "Undo one of the changes around it instead"));
        }
        if let Some((by, _)) = Liveness::now(log).undos_of(*id)?.first() {
            let cause = format!("transaction {} is already undone", id.short());
            return Err(Error::new(Code::Conflict, cause, format!("To bring it back, run `lore undo {}`", by.short())));
        }
        all.insert(entry.position);
        summary = format!("Undid {} {}", entry.kind, id.short());
    }

    let ids = |positions: &BTreeSet<Position>| positions.iter().rev().map(|position| position.id).collect::<Vec<_>>();
    loop {
        let blockers = blockers(log, &ids(&all), options)?;
        if blockers.is_subset(&all) {
            break;
        }
        all.extend(blockers);
    }
    let transactions = ids(&all);
    let later: Vec<Hash> = transactions.iter().filter(|id| !targets.contains(id)).copied().collect();
    for id in &later {
        let entry = log.entry(*id)?;
        if !can_be_undone(&entry) {
            let cause = format!("transaction {} ({}) builds on it, and cannot be undone", id.short(), entry.kind);
            return Err(Error::new(Code::Conflict, cause, "Take sources back with `lore source withdraw` instead"));
        }
    }
    if !later.is_empty() && !options.cascade {
        return Err(refusal(log, later)?);
    }

    let summary = if all.len() > 1 { format!("Undid {}", counted(all.len(), "transaction")) } else { summary };
    let mut draft =
        Draft::new(stamp, if options.is_rollback { TransactionKind::Rollback } else { TransactionKind::Undo }, summary);
    draft.events.push(VaultEvent::Undone { transactions: transactions.clone(), keeps_sources: options.is_rollback });
    let liveness = Liveness::after_undoing(log, &transactions, options.is_rollback);
    settle(log, &liveness, pages_reached(log, &transactions)?, &mut draft)?;
    Ok((draft, transactions))
}

fn refusal(log: &VaultLog, blocked_by: Vec<Hash>) -> Result<Error> {
    let mut named = Vec::new();
    for id in blocked_by.iter().take(5) {
        let entry = log.entry(*id)?;
        named.push(format!("{} ({}: {})", id.short(), entry.kind, shorten(&entry.summary, 60)));
    }
    if blocked_by.len() > 5 {
        named.push(format!("{} more", blocked_by.len() - 5));
    }
    let cause = format!("later work builds on it: {}", named.join(", "));
    let error = Error::new(Code::Conflict, cause, "Undo that first, or add --cascade to undo it too");
    Ok(error.with_details(json!({ "blocked_by": blocked_by })))
}

/// The transactions that would be left standing on something that undoing `targets` takes away.
fn blockers(log: &VaultLog, targets: &[Hash], options: Options) -> Result<BTreeSet<Position>> {
    let (before, after) = (Liveness::now(log), Liveness::after_undoing(log, targets, options.is_rollback));
    let (mut found, mut pages, mut sources, mut ending) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new(), HashSet::new());
    for id in with_all_undone(log, targets)? {
        let entry = log.entry(id)?;
        sources.extend(entry.sources);
        if after.is_undone(id)? && !before.is_undone(id)? {
            ending.insert(id);
            pages.extend(entry.pages);
        }
    }
    for page in pages {
        let home = Family::of(log, &after, page)?.home_of(page);
        let then = History::load(log, &after, home)?;
        if home != Family::of(log, &before, page)?.home_of(page) {
            // The pages part again, so what was done to this one's blocks on the other would be left behind.
            found.extend(then.writes.iter().filter(|write| write.live && then.reaches_in(write)).map(|write| write.at));
        }
        // A page that only returns to how it once stood leaves nothing hanging.
        if then.earlier_with_same_inputs().is_some() {
            continue;
        }
        let writes = History::load(log, &before, page)?.writes;
        for (n, earlier) in writes.iter().enumerate().filter(|(_, write)| ending.contains(&write.at.id)) {
            let later = writes[n + 1..].iter().filter(|later| later.live && !ending.contains(&later.at.id));
            found.extend(later.filter(|later| changes_the_same(&earlier.event, &later.event)).map(|later| later.at));
        }
    }
    for source in sources {
        found.extend(left_without_a_snapshot(log, &before, &after, &source)?);
    }
    Ok(found)
}

fn changes_the_same(earlier: &PageWrite, later: &PageWrite) -> bool {
    let touched: HashSet<&BlockId> = earlier.added.iter().map(|added| &added.block).chain(&earlier.restated).collect();

    // A later restatement would carry the new link with it.
    let relinked = matches!(earlier.action, Action::Relink | Action::Rename)
        && later.restated.iter().any(|block| earlier.restated.contains(block));
    later.removed().any(|block| touched.contains(&block))
        || relinked
        || (earlier.renamed_from.is_some() && later.renamed_from.is_some())
}

/// Finds the work that would need a snapshot that is gone. If that work is itself coming back, it finds the undo that
/// took the snapshot away.
fn left_without_a_snapshot(
    log: &VaultLog,
    before: &Liveness,
    after: &Liveness,
    source: &SourceId,
) -> Result<Vec<Position>> {
    let (mut kept, mut lost) = (HashSet::new(), Vec::new());
    for (position, Capture { snapshot, .. }) in log.source_facts(source)?.captures {
        if after.keeps_captures(position.id)? { _ = kept.insert(snapshot) } else { lost.push((position.id, snapshot)) }
    }
    lost.retain(|(_, snapshot)| !kept.contains(snapshot));
    let mut found = Vec::new();
    for position in log.source_history(source)?.into_iter().filter(|_| !lost.is_empty()) {
        if after.is_undone(position.id)? {
            continue;
        }
        let transaction = log.transaction(position.id)?;
        for (capture, snapshot) in &lost {
            let needs = |event: &VaultEvent| match event {
                VaultEvent::SourceMarked { source: marked, .. } => marked == source && kept.is_empty(),
                VaultEvent::RunApplied(run) => run.source == source && run.snapshot == *snapshot,
                VaultEvent::PageWritten(write) => {
                    write.supports.iter().any(|support| support.ground.snapshot() == Some((source, snapshot)))
                }
                _ => false,
            };
            match transaction.body.events.iter().any(needs) {
                true if before.is_undone(position.id)? => {
                    for (undo, _) in after.undos_of(*capture)? {
                        found.extend(log.position(undo)?);
                    }
                }
                true if !before.keeps_captures(*capture)? => {}
                true => found.push(position),
                false => {}
            }
        }
    }
    Ok(found)
}
