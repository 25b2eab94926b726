//! What people call pages, sources and changes, where the log has paths and ids.

use lore_decide::remember::first_words;
use lore_engine::state::{Entry, Listing, Source};
use lore_engine::text::names;
use lore_engine::{Result, SourceId, TransactionKind, VaultLog};

/// A summary names few things, so a transaction with more is one that only counts them.
const MAX_NAMED: usize = 8;

/// A source's title and id.
pub(super) type Titled = (String, SourceId);

/// A fact that was given no title goes by its first words.
pub(super) fn of_source(log: &VaultLog, source: &Source) -> Result<Titled> {
    let title = match (source.first().given_title(), source.latest().text) {
        _ if source.first().is_purged() => "a purged source".into(),
        (None, Some(text)) => first_words(&log.text(text)?),
        _ => source.name.clone(),
    };
    Ok((title, source.id().clone()))
}

/// A source whose adding was undone keeps its title here.
pub(super) fn of_source_id(log: &VaultLog, id: &SourceId) -> Result<Titled> {
    match (log.source(id)?, log.source_facts(id)?.captures.pop()) {
        (Some(source), _) => of_source(log, &source),
        (None, Some((_, undone))) => match (undone.given_title(), undone.text) {
            (None, Some(text)) => Ok((first_words(&log.text(text)?), id.clone())),
            _ => Ok((undone.title, id.clone())),
        },
        (None, None) => Ok((id.to_string(), id.clone())),
    }
}

/// Of the page that is at `path`, or was there last.
pub(super) fn of_page(log: &VaultLog, path: &str) -> Result<String> {
    if let Some(listing) = log.listing_at(path)? {
        return Ok(listing.title);
    }
    for page in log.pages_ever_at(path)? {
        let last = log.revisions(page)?.into_iter().rfind(|revision| revision.content.is_some());
        if let Some(revision) = last.map(|last| log.outcome(&last)).transpose()?.and_then(|outcome| outcome.revision) {
            return Ok(Listing::of(page, path, revision.content, &revision.fields).title);
        }
    }
    Ok(names::stem(path).into())
}

/// An entry's summary, with titles and a fact's words.
pub(super) fn of_entry(log: &VaultLog, entry: &Entry) -> Result<String> {
    let [undone] = entry.undoes[..] else { return of_own_work(log, entry) };
    let undone = log.entry(undone)?;
    Ok(match undone.undoes[..] {
        [again] => format!("Brought back: {}", of_own_work(log, &log.entry(again)?)?),
        _ => format!("Undid: {}", of_own_work(log, &undone)?),
    })
}

fn of_own_work(log: &VaultLog, entry: &Entry) -> Result<String> {
    let mut summary = entry.summary.clone();
    for id in entry.sources.iter().take(MAX_NAMED) {
        let is_stated = || log.compilations_of(id).map(|runs| runs.iter().any(|run| run.position == entry.position));
        if entry.kind == TransactionKind::Remember && is_stated()? {
            return Ok(format!("Remembered: {}", of_source_id(log, id)?.0));
        }
        let first = log.source_facts(id)?.captures.into_iter().next().map(|(_, capture)| capture);
        let made_up = first.filter(|capture| capture.given_title().is_none()).map(|capture| capture.title);
        if let Some(name) = made_up.into_iter().chain([id.to_string()]).find(|name| summary.contains(name)) {
            summary = summary.replace(&name, &format!("“{}”", of_source_id(log, id)?.0));
        }
    }
    // The paths are what a rename is about.
    for path in entry.paths.iter().take(MAX_NAMED).filter(|_| entry.kind != TransactionKind::Rename) {
        if summary.contains(path) {
            summary = summary.replace(path, &format!("“{}”", of_page(log, path)?));
        }
    }
    Ok(summary)
}
