//! Finds the revision that a saved file was read from. What was written since then was not seen, and must stay.
//!
//! The best sign is what only lore writes: the time in the front matter, and the footer. A person who deletes a fact
//! leaves the time as it is, and a stale buffer has an older one. A change that left no such mark is told by its lines.

use std::collections::{BTreeSet, HashSet};

use lore_engine::events::{Action, PageId, VaultEvent};
use lore_engine::hand_edit::{HandEdit, Saved};
use lore_engine::log::Origin;
use lore_engine::page::{FrontMatter, footer, prose};
use lore_engine::state::RevisionRef;
use lore_engine::text::{decode, words};
use lore_engine::{Hash, Result, Timestamp, VaultLog};
use serde_json::Value;

/// How many revisions back an editor's buffer is looked for by its lines. One with marks is looked for in all.
const MAX_COMPARED: usize = 32;

/// Ends the summary of an edit that a file syncer brought.
pub(super) const ELSEWHERE: &str = ", elsewhere";
#[derive(Clone, Copy)]
pub(super) enum Base {
    AsGiven,
    /// The file brings back a page that a person deleted. This is its last outcome.
    Gone(PageId, RevisionRef),
    Earlier(PageId, RevisionRef),
    /// It was begun with no sight of the page that has its path.
    Apart(PageId),
}

/// A page's text, ready to be compared.
pub(super) struct Version {
    text: String,
    marks: [Option<Value>; 3],
    /// The places that its footer lists.
    cited: BTreeSet<[String; 3]>,
}

impl Version {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let text = decode(bytes).unwrap_or_default().into_owned();
        let front = FrontMatter::read(&text).0;
        // People and their editors write a time in other ways.
        let is_ours = |time: &String| Timestamp::parse(time).is_some_and(|read| read.to_string() == *time);
        let time = front.string("timestamp").filter(is_ours).map(Value::from);
        let cited = footer::evidence_in(&text).iter().map(|item| item.place().map(String::from)).collect();
        Self { marks: [time, front.get("generated").cloned(), front.get("lore.evidence").cloned()], cited, text }
    }

    pub(super) fn at(log: &VaultLog, revision: &RevisionRef) -> Result<Self> {
        Ok(Self::of(&revision.content.map(|content| log.blob(content)).transpose()?.unwrap_or_default()))
    }

    fn is_marked(&self) -> bool {
        self.marks.iter().any(Option::is_some)
    }

    fn lines(&self) -> HashSet<&str> {
        lines_of(&self.text)
    }

    fn distance_to(&self, other: &Self) -> usize {
        self.lines().symmetric_difference(&other.lines()).count()
    }

    /// Whether it has at least half of the lines of `earlier`.
    pub(super) fn descends_from(&self, earlier: &Self) -> bool {
        let (own, theirs) = (self.lines(), earlier.lines());
        !theirs.is_empty() && 2 * own.intersection(&theirs).count() >= theirs.len()
    }
}

fn lines_of(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// `device` is the one that the file was saved on.
pub(super) fn of(log: &VaultLog, edit: &HandEdit, device: u64) -> Result<Base> {
    let bytes = edit.bytes.as_deref().unwrap_or_default();
    let Some((page, given)) = edit.base.filter(|(_, given)| given.content.is_some()) else {
        return left_behind(log, edit, &Version::of(bytes), device);
    };
    if given.content == Some(Hash::of(bytes)) {
        return Ok(Base::AsGiven);
    }
    let mut history = log.revisions(page)?;
    history.retain(|revision| revision.at <= given.at);
    let (saved, ours) = (Version::of(bytes), Version::at(log, &given)?);
    let found = if edit.saved == Saved::InConflict {
        let Some(ancestor) = shared_ancestor(log, &history, &saved, &ours)? else { return Ok(Base::Apart(page)) };
        Some(ancestor)
    } else if saved.marks != ours.marks {
        // A plugin may have set the time, and then only the footer tells.
        let marked = with_its_marks(log, &history, &saved, &ours, device)?;
        marked.map_or_else(|| with_its_footer(log, &history, &saved, &ours, device), |found| Ok(Some(found)))?
    } else if let Some(found) = with_its_footer(log, &history, &saved, &ours, device)? {
        Some(found)
    } else {
        let Some(found) = before_unseen_lines(log, &history, &saved, &ours, device)? else { return Ok(Base::AsGiven) };
        // A save that does nothing but take that change back is how a person says that they mean it. An editor that
        // has saved from that revision before may only have taken back its own typing.
        let only_reverts = edit.saved != Saved::BeforeOurs && saved.distance_to(&Version::at(log, &found)?) == 0;
        let is_meant = only_reverts && last_save_from(log, page, found, edit, device)?.at == found.at;
        (!is_meant).then_some(found)
    };
    let Some(found) = found.filter(|found| found.at != given.at) else { return Ok(Base::AsGiven) };
    Ok(Base::Earlier(page, last_save_from(log, page, found, edit, device)?))
}

/// An editor that has not reloaded saves again and again, and each save is a change to the one before it.
fn last_save_from(
    log: &VaultLog,
    page: PageId,
    mut read: RevisionRef,
    edit: &HandEdit,
    device: u64,
) -> Result<RevisionRef> {
    for pair in log.revisions(page)?.windows(2).filter(|_| edit.saved == Saved::AnyTime) {
        if pair[0].at <= read.at || pair[1].content.is_none() {
            continue;
        }
        let entry = log.entry(pair[1].at.id)?;
        let is_typed_here =
            entry.origin == Origin::HandEdit && entry.device == device && !entry.summary.ends_with(ELSEWHERE);
        if is_typed_here
            && entry.undoes.is_empty()
            && log.outcome(&pair[1])?.base == [read.at.id]
            && !log.is_undone(entry.position.id)?
        {
            read = pair[1];
        }
    }
    Ok(read)
}

/// The file is where no page is, though one may have been.
fn left_behind(log: &VaultLog, edit: &HandEdit, saved: &Version, device: u64) -> Result<Base> {
    // Several pages may have been here. The one with the file's marks counts before one that only has its lines.
    let mut alike = Vec::new();
    for page in edit.base.map(|(page, _)| page).into_iter().chain(log.pages_ever_at(&edit.path)?) {
        let history = log.revisions(page)?;
        let Some(last) = history.last() else { continue };
        let mut here = Vec::new();
        for revision in history.iter().filter(|revision| revision.content.is_some()) {
            if log.outcome(revision)?.path == edit.path {
                here.push(*revision);
            }
        }
        let Some(likest) = closest(log, here.iter().rev().take(MAX_COMPARED), saved, Some(device))? else { continue };
        let marked = if saved.is_marked() { closest_with_marks(log, &here, saved, Some(device))? } else { None };
        let has_moved = log.home_of(page)?.revision.is_some();
        // A new note from the same template, at a path that was given up, has most of the old one's lines too.
        let is_same = match has_moved {
            true => here.last().is_some_and(|last| last.content == edit.bytes.as_ref().map(Hash::of)),
            false => saved.descends_from(&Version::at(log, &likest)?),
        };
        if marked.is_none() && !is_same {
            continue;
        }
        let was_deleted = matches!(log.page_event(last)?, VaultEvent::PageWritten(write) if write.source.is_none());
        let was_taken_back = marked.is_some() && !was_deleted;
        let found = match has_moved || was_taken_back {
            true => Base::Earlier(page, last_save_from(log, page, marked.unwrap_or(likest), edit, device)?),
            false => Base::Gone(page, *last),
        };
        let distance = marked.map(|marked| Version::at(log, &marked)).transpose()?.map(|then| saved.distance_to(&then));
        alike.push((distance.unwrap_or(usize::MAX), found));
    }
    Ok(alike.into_iter().min_by_key(|(distance, _)| *distance).map_or(Base::AsGiven, |(_, found)| found))
}

/// The first of those that differ from `saved` in the fewest lines. One that `device` made comes before another
/// device's, which may never have been a file here.
fn closest<'a>(
    log: &VaultLog,
    revisions: impl Iterator<Item = &'a RevisionRef>,
    saved: &Version,
    device: Option<u64>,
) -> Result<Option<RevisionRef>> {
    let mut best = ((usize::MAX, true), None);
    for revision in revisions.filter(|revision| revision.content.is_some()) {
        let is_anothers = Some(log.headline(revision.at.id)?.device) != device;
        let distance = (saved.distance_to(&Version::at(log, revision)?), is_anothers);
        if distance < best.0 {
            best = (distance, Some(*revision));
        }
    }
    Ok(best.1)
}

fn closest_with_marks(
    log: &VaultLog,
    history: &[RevisionRef],
    saved: &Version,
    device: Option<u64>,
) -> Result<Option<RevisionRef>> {
    let mut alike = Vec::new();
    for revision in history.iter().rev().filter(|revision| revision.content.is_some()) {
        if alike.len() < MAX_COMPARED && Version::at(log, revision)?.marks == saved.marks {
            alike.push(revision);
        }
    }
    closest(log, alike.into_iter(), saved, device)
}

/// After the last write of anyone else's, the marks can only have been changed by this person.
fn before_others<'a>(log: &VaultLog, mut history: &'a [RevisionRef], device: u64) -> Result<&'a [RevisionRef]> {
    while let [earlier @ .., last] = history {
        history = earlier;
        if is_news(log, last, device)? {
            break;
        }
    }
    Ok(history)
}

/// A withdrawal or another device's write may change the footer and leave the time.
fn with_its_footer(
    log: &VaultLog,
    history: &[RevisionRef],
    saved: &Version,
    ours: &Version,
    device: u64,
) -> Result<Option<RevisionRef>> {
    if saved.cited == ours.cited || (!saved.is_marked() && saved.cited.is_empty()) {
        return Ok(None);
    }
    let mut alike = Vec::new();
    for revision in before_others(log, history, device)?.iter().rev().take(MAX_COMPARED) {
        let then = Version::at(log, revision)?;
        if (then.marks == saved.marks || saved.marks != ours.marks) && then.cited == saved.cited {
            alike.push(revision);
        }
    }
    closest(log, alike.into_iter(), saved, Some(device))
}

fn with_its_marks(
    log: &VaultLog,
    history: &[RevisionRef],
    saved: &Version,
    ours: &Version,
    device: u64,
) -> Result<Option<RevisionRef>> {
    let Some(found) = closest_with_marks(log, before_others(log, history, device)?, saved, Some(device))? else {
        return Ok(None);
    };
    if !saved.is_marked() {
        // A person who only took the front matter out still has the words that came with it.
        let [then, ours, saved] = [&Version::at(log, &found)?, ours, saved].map(|version| prose(&version.text));
        let gained = &lines_of(&ours) - &lines_of(&then);
        if !gained.is_empty() && 2 * gained.intersection(&lines_of(&saved)).count() > gained.len() {
            return Ok(None);
        }
    }
    Ok(Some(found))
}

/// The revision before a change of someone else's, of which the file shows no trace.
fn before_unseen_lines(
    log: &VaultLog,
    history: &[RevisionRef],
    saved: &Version,
    ours: &Version,
    device: u64,
) -> Result<Option<RevisionRef>> {
    let mut best = (saved.distance_to(ours), None);
    for pair in history.windows(2).rev().take(MAX_COMPARED) {
        if pair[0].content.is_none() || !is_news(log, &pair[1], device)? {
            continue;
        }
        let then = Version::at(log, &pair[0])?;
        let distance = saved.distance_to(&then);
        if then.marks == saved.marks && distance < best.0 && !has_seen(saved, &then, ours) {
            best = (distance, Some(pair[0]));
        }
    }
    Ok(best.1)
}

/// Whether `saved` has a line that came between `then` and `ours`, or rewordings of most of them.
fn has_seen(saved: &Version, then: &Version, ours: &Version) -> bool {
    let (saved, then, ours) = (saved.lines(), then.lines(), ours.lines());
    let (gained, typed) = (&ours - &then, &saved - &then);
    if !gained.is_disjoint(&typed) {
        return true;
    }
    // Two people may write much the same, but nobody types again the very lines that the other took out.
    let lost = &then - &ours;
    if !lost.is_empty() && lost.is_subset(&saved) {
        return false;
    }
    let [gained, typed] = [gained, typed].map(|lines| lines.into_iter().map(words).collect::<Vec<_>>());
    let is_reworded =
        |old: &&BTreeSet<_>| typed.iter().any(|new| 3 * old.intersection(new).count() > 2 * old.len().max(new.len()));
    // Past this many pairs the file is taken for stale, which loses nothing.
    gained.len() * typed.len() <= 250_000 && 2 * gained.iter().filter(is_reworded).count() > gained.len()
}

/// Whether a revision brought something that the person at this editor did not type.
fn is_news(log: &VaultLog, revision: &RevisionRef, device: u64) -> Result<bool> {
    let entry = log.headline(revision.at.id)?;
    if entry.origin == Origin::HandEdit && entry.device == device {
        return Ok(false);
    }
    // A person may take a woven link out, and to lose one does no harm.
    Ok(!matches!(log.page_event(revision)?, VaultEvent::PageWritten(write) if write.action == Action::Weave))
}

/// The revision that both sides of a syncer's conflict were made from, if they were made from one.
fn shared_ancestor(
    log: &VaultLog,
    history: &[RevisionRef],
    saved: &Version,
    ours: &Version,
) -> Result<Option<RevisionRef>> {
    let recent = &history[history.len().saturating_sub(MAX_COMPARED)..];
    let marked = closest_with_marks(log, history, saved, None)?.filter(|_| saved.marks != ours.marks);
    // Where both sides changed one line they are as close to each other as to their ancestor, so the older wins.
    let Some(found) = marked.map_or_else(|| closest(log, recent.iter(), saved, None), |found| Ok(Some(found)))? else {
        return Ok(None);
    };
    let then = Version::at(log, &found)?;
    if saved.distance_to(&then) > 0 {
        // The first revision may be the other side itself.
        let is_unrelated =
            found.at == history[0].at && marked.is_none() && saved.distance_to(&then) > saved.lines().len();
        return Ok((!is_unrelated).then_some(found));
    }
    // If the other side came first and passed for a later edit, it took out what this one added. That is written again.
    let before = history.iter().rfind(|earlier| earlier.at < found.at && earlier.content.is_some());
    let earlier = before.map_or_else(|| Ok(Version::of(&[])), |before| Version::at(log, before))?;
    let was_typed = log.headline(found.at.id)?.origin == Origin::HandEdit && !log.is_undone(found.at.id)?;
    let is_overwritten = was_typed && !(&then.lines() - &earlier.lines()).is_subset(&ours.lines());
    Ok(if is_overwritten { before.copied() } else { Some(found) })
}
