//! What a Change Set must satisfy, apart from its evidence.

use std::collections::BTreeSet;

use lore_engine::profile::Profile;
use lore_engine::state::{Page, Rank};
use lore_engine::text::names::{self, fold};
use lore_engine::text::one_line;
use lore_engine::{PageType, Result, Timestamp, VaultLog, secrets, sha256};

use super::{Change, ChangeAction, ChangeSet, Input, Run};

const MAX_FIELD_BYTES: usize = 4096;
pub(super) const MAX_LIST_ITEMS: usize = 1000;

/// Collects the message of each rule that is broken.
#[derive(Default)]
struct Errors {
    found: Vec<String>,
    /// Text whose secrets someone has let in already.
    allowed: String,
}

impl Errors {
    fn unless(&mut self, holds: bool, message: impl FnOnce() -> String) {
        if !holds {
            self.found.push(message());
        }
    }

    fn one_of(&mut self, key: &str, value: Option<&impl ToString>, allowed: &[impl ToString]) {
        let allowed: Vec<String> = allowed.iter().map(ToString::to_string).collect();
        let holds = value.is_none_or(|value| allowed.contains(&value.to_string()));
        self.unless(holds, || format!("{key} must be one of: {}", allowed.join(", ")));
    }

    fn text(&mut self, key: &str, value: Option<&String>, limit: usize) {
        let Some(value) = value else { return };
        self.unless(value.lines().any(|line| !one_line(line).is_empty()), || {
            format!("{key} is empty; give it a value")
        });
        self.unless(value.len() <= limit, || format!("{key} is longer than {limit} bytes"));
        self.unless(!value.contains('\0'), || format!("{key} holds a NUL character"));
        self.found.extend(
            secrets::refuse_new(value, &self.allowed, key, "").err().map(|error| format!("{}; remove it", error.cause)),
        );
    }

    fn list(&mut self, key: &str, items: Option<&Vec<String>>) {
        let Some(items) = items else { return };
        self.unless(items.len() <= MAX_LIST_ITEMS, || format!("{key} has more than {MAX_LIST_ITEMS} items"));
        self.unless(BTreeSet::from_iter(items).len() == items.len(), || format!("{key} lists an item twice"));
        items
            .iter()
            .take(MAX_LIST_ITEMS)
            .for_each(|item| self.text(&format!("an item of {key}"), Some(item), MAX_FIELD_BYTES));
    }
}

pub(super) fn check_set(log: &VaultLog, profile: &Profile, run: &Run, set: &ChangeSet) -> Result<Vec<String>> {
    let mut errors = Errors::default();
    errors.unless(set.version != Some(0), || "version must be 1 or more".into());
    errors.one_of("operation", set.operation.as_ref(), &["compile"]);
    errors.text("summary", Some(&set.summary), MAX_FIELD_BYTES);
    errors.list("questions", set.questions.as_ref());
    errors.unless(set.run_id.as_ref().is_none_or(|id| *id == run.id), || format!("run_id must be {}", run.id));
    let base = run.wiki_revision.to_string();
    let same_base = set.base_revision.as_ref().is_none_or(|given| given.wiki_sha256 == base);
    errors.unless(same_base, || format!("base_revision.wiki_sha256 must be the packet's, {base}"));
    if let Some(inputs) = &set.inputs {
        let own = Input { source_id: run.source.clone(), snapshot_id: run.snapshot.clone() };
        errors.unless(inputs.contains(&own), || format!("inputs must include {} with {}", run.source, run.snapshot));
        errors.unless(BTreeSet::from_iter(inputs).len() == inputs.len(), || "inputs lists an item twice".into());
    }
    if log.source(&run.source)?.is_some_and(|source| source.is_withdrawn()) {
        errors
            .found
            .push(format!("source {0} was withdrawn; run `lore source restore {0}` to compile it again", run.source));
    }

    let limits = &profile.compile;
    let too_many = |count: usize, what, key, most| {
        format!("{count} {what} is more than {key} allows, {most}; split them over runs")
    };
    let count = set.changes.len();
    errors.unless(count <= limits.max_changes as usize, || {
        too_many(count, "changes", "compile.max_changes", limits.max_changes)
    });
    let mut new = 0;
    for change in set.changes.iter().take(limits.max_changes as usize) {
        let makes_one = change.action == ChangeAction::Append && log.listing_at(&change.target.path)?.is_none();
        new += usize::from(makes_one || change.action == ChangeAction::Create);
    }
    errors.unless(new <= limits.max_new_pages as usize, || {
        too_many(new, "new pages", "compile.max_new_pages", limits.max_new_pages)
    });
    Ok(errors.found)
}

/// `page` is what shows at the change's path.
pub(super) fn check_change(
    log: &VaultLog,
    profile: &Profile,
    set: &ChangeSet,
    index: usize,
    page: Option<&Page>,
) -> Result<Vec<String>> {
    let mut errors = Errors::default();
    let change = &set.changes[index];
    if let Some(revision) = page.and_then(|page| page.revision.as_ref()) {
        errors.allowed = log.text(revision.text)?;
    }
    if change.fact.as_ref().is_some_and(|fact| fact.is_vouched) {
        errors.allowed += &change.concept.body;
    }
    check_fields(&mut errors, profile, change);
    check_target(&mut errors, log, change, page)?;
    let path = fold(&change.target.path);
    let within = |outer: &str, inner: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let twice = set.changes[..index]
        .iter()
        .map(|other| fold(&other.target.path))
        .any(|other| within(&other, &path) || within(&path, &other));
    errors.unless(!twice, || "an earlier change has the same path; join the two".into());
    check_names(&mut errors, log, set, index, page)?;
    Ok(errors.found)
}

fn check_fields(errors: &mut Errors, profile: &Profile, Change { action, concept, target, reason, .. }: &Change) {
    let lore = &concept.lore;
    let texts = [
        ("target.path", Some(&target.path)),
        ("target.section", target.section.as_ref()),
        ("reason", reason.as_ref()),
        ("title", concept.title.as_ref()),
        ("description", concept.description.as_ref()),
        ("resource", concept.resource.as_ref()),
        ("lore.id", lore.id.as_ref()),
        ("lore.merge_key", lore.merge_key.as_ref()),
        ("lore.superseded_by", lore.superseded_by.as_ref()),
    ];
    texts.into_iter().for_each(|(key, value)| errors.text(key, value, MAX_FIELD_BYTES));
    errors.text("body", Some(&concept.body), lore_engine::page::MAX_PAGE_BYTES);
    errors.list("tags", concept.tags.as_ref());
    errors.list("aliases", concept.aliases.as_ref());
    errors.list("lore.supersedes", lore.supersedes.as_ref());
    errors.one_of("type", concept.page_type.as_ref(), &profile.page_types);
    errors.one_of("lore.status", lore.status.as_ref(), &["draft", "active", "stale", "superseded"]);
    errors.one_of("lore.confidence", lore.confidence.as_ref(), &["low", "medium", "high"]);
    let is_time = concept.timestamp.as_ref().is_none_or(|time| Timestamp::parse(time).is_some());
    errors.unless(is_time, || "timestamp is not an ISO 8601 time such as 2026-01-31T09:00:00Z".into());
    let evidence = lore.evidence.as_deref().unwrap_or_default();
    errors.unless(evidence.len() <= MAX_LIST_ITEMS, || format!("lore.evidence has more than {MAX_LIST_ITEMS} items"));
    evidence.iter().take(MAX_LIST_ITEMS).for_each(|item| errors.text("an evidence id", item.id.as_ref(), 100));

    let appends = *action == ChangeAction::Append;
    errors.unless(appends || concept.page_type.is_some(), || "concept.type is missing".into());
    errors.unless(appends || target.section.is_none(), || "target.section is only for append".into());
    let status = lore.status.as_deref();
    let supersedes =
        *action != ChangeAction::Supersede || (status == Some("superseded") && lore.superseded_by.is_some());
    errors.unless(supersedes, || "supersede needs lore.status: superseded, and lore.superseded_by".into());
    errors.unless(*action != ChangeAction::Retire || status == Some("stale"), || {
        "retire needs lore.status: stale".into()
    });
}

fn check_target(
    errors: &mut Errors,
    log: &VaultLog,
    Change { action, target, .. }: &Change,
    page: Option<&Page>,
) -> Result<()> {
    match (action, page.and_then(|page| page.revision.as_ref())) {
        (ChangeAction::Create, Some(_)) => errors.found.push("the page exists; use update or append".into()),
        (ChangeAction::Create | ChangeAction::Append, None) => match names::check_new_page_path(&target.path) {
            Ok(()) => errors.found.extend(log.obstacle_to(&target.path, None)?.map(|cause| format!("{cause}; choose another path"))),
            Err(cause) => errors.found.push(cause),
        },
        (ChangeAction::Append, Some(_)) => {}
        (_, None) if !names::stays_in_wiki(&target.path) => errors.found.extend(names::check_new_page_path(&target.path).err()),
        (_, None) => errors.found.push("there is no such page; use create, or see `lore wiki list`".into()),
        (_, Some(revision)) => match &target.expected_sha256 {
            Some(expected) => errors.unless(expected.eq_ignore_ascii_case(&sha256(log.blob(revision.content)?)), || {
                "the page is not the one that expected_sha256 names; read it again with `lore wiki show`, and keep what changed".into()
            }),
            None => errors.found.push("target.expected_sha256 is missing; `lore wiki show` gives it as content_sha256".into()),
        },
    }
    let unexpected = *action == ChangeAction::Create && target.expected_sha256.is_some();
    errors.unless(!unexpected, || "create takes no expected_sha256".into());
    Ok(())
}

/// The names that a change claims for its page, and that no other page may hold.
fn claimed(change: &Change, is_new: bool) -> Vec<(Rank, &str)> {
    let concept = &change.concept;
    let mut claimed = Vec::new();
    if concept.page_type != Some(PageType::Source) {
        let title = concept.title.as_deref().or(is_new.then(|| names::stem(&change.target.path)));
        claimed.extend(title.map(|title| (Rank::Title, title)));
        claimed.extend(concept.aliases.iter().flatten().map(|alias| (Rank::Title, alias.as_str())));
    }
    claimed.extend(concept.lore.id.as_deref().map(|id| (Rank::ConceptId, id)));
    claimed.extend(concept.lore.merge_key.as_deref().map(|key| (Rank::MergeKey, key)));
    claimed
}

fn check_names(errors: &mut Errors, log: &VaultLog, set: &ChangeSet, index: usize, page: Option<&Page>) -> Result<()> {
    let change = &set.changes[index];
    // A page that this run takes out of use hands its names on.
    let is_leaving = |path: &str| {
        let leaves = |other: &Change| matches!(other.action, ChangeAction::Supersede | ChangeAction::Retire);
        set.changes.iter().any(|other| other.target.path == path && leaves(other))
    };
    for (rank, name) in claimed(change, page.is_none()).into_iter().take(MAX_LIST_ITEMS) {
        let mut holders = log.named(name)?;
        holders.retain(|named| match rank {
            Rank::Title => {
                matches!(named.rank, Rank::Title | Rank::Alias) && !named.is_source_page && !is_leaving(&named.path)
            }
            _ => named.rank == rank,
        });
        // A name that the page has already is not this change's doing.
        if holders.iter().any(|named| Some(named.page) == page.map(|page| page.id)) || is_leaving(&change.target.path) {
            continue;
        }
        let same = |(other_rank, other): &(Rank, &str)| *other_rank == rank && fold(other.trim()) == fold(name.trim());
        let earlier = set.changes[..index].iter().filter(|other| !is_leaving(&other.target.path));
        let earlier = earlier.filter(|other| claimed(other, other.action == ChangeAction::Create).iter().any(same));
        if let Some(holder) =
            holders.iter().map(|named| &named.path).chain(earlier.map(|other| &other.target.path)).next()
        {
            let what = match rank {
                Rank::Title => "title or alias",
                Rank::ConceptId => "lore.id",
                _ => "lore.merge_key",
            };
            errors.found.push(format!(
                "`{}` is already the {what} of {holder}; update that page or append to it",
                one_line(name)
            ));
        }
    }

    let lore = &change.concept.lore;
    for reference in lore.superseded_by.iter().chain(lore.supersedes.iter().flatten()).take(MAX_LIST_ITEMS) {
        let in_set = set
            .changes
            .iter()
            .find(|other| other.target.path == *reference || other.concept.lore.id.as_ref() == Some(reference));
        match log.referenced(reference)?.or(in_set.map(|other| other.target.path.clone())) {
            Some(path) => errors.unless(path != change.target.path, || "a page cannot supersede itself".into()),
            None => {
                errors.found.push(format!("`{}` names no page; give a page's path or lore.id", one_line(reference)))
            }
        }
    }
    Ok(())
}
