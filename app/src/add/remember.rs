//! `remember`: one fact, as a source and as a cited block, in one step.

use lore_decide::remember::{self, Statement, first_words};
use lore_decide::{compile, sources};
use lore_engine::events::{Belonging, Capture, Follow, Followed};
use lore_engine::log::Draft;
use lore_engine::state::Source;
use lore_engine::text::names;
use lore_engine::{Error, PageType, Result, RunId, SourceId, TransactionKind, VaultLog};
use lore_projections::records::SourceRecord;
use lore_retrieval::{Query, Scope};
use serde::Serialize;

use super::{following, projects};
use crate::collect::{self, Gates, Kind, original_path};
use crate::context::Context;
use crate::context::clock::random_id;
use crate::find::filters::Filters;
use crate::find::wiki::vault_path;
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer, create};

const MAX_SIMILAR: usize = 5;
const SIMILAR_BYTES: usize = 160;
/// A fact is compared with others by this much of its start.
const COMPARED_BYTES: usize = 2000;

#[derive(Default)]
pub struct RememberRequest {
    pub text: String,
    pub title: Option<String>,
    /// A path or a title. With none, the fact goes on the page called `title`, or on one named after its first words.
    pub page: Option<String>,
    pub allow_sensitive: bool,
    /// The source id of the fact whose place it takes.
    pub replaces: Option<String>,
    pub project: Option<String>,
    /// Each is `FILE:A-B`.
    pub cites: Vec<String>,
}

#[derive(Serialize)]
pub struct Remembered {
    pub source: SourceRecord,
    /// Its path.
    pub page: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<SourceId>,
    /// The facts that it may contradict or repeat.
    pub similar: Vec<SimilarFact>,
}

#[derive(Serialize)]
pub struct SimilarFact {
    pub source_id: SourceId,
    pub text: String,
    pub date: String,
}

/// The page that answers to `name`, unless it is only a source's digest.
fn page_named(log: &VaultLog, name: &str) -> Result<Option<String>> {
    if let Some((_, path)) = log.page_about(name)? {
        return Ok(Some(path));
    }
    let path = log.page_called(name)?;
    let listing = path.map(|path| log.listing_at(&path)).transpose()?.flatten();
    Ok(listing.filter(|listing| listing.page_type != PageType::Source).map(|listing| listing.path))
}

/// The path of the page that the fact goes on, and its title if it is new.
fn place(vault: &Snapshot, request: &RememberRequest, old: Option<&Source>) -> Result<(String, Option<String>)> {
    let RememberRequest { text, title, page, .. } = request;
    let (path, title) = match page {
        Some(path) if names::is_markdown(path) => (vault_path(vault.disk.root(), path)?, title.clone()),
        name => {
            let name = name.clone().or(title.clone()).unwrap_or_else(|| first_words(text));
            let wanted = [format!("wiki/pages/{}.md", names::slug(&name))];
            let unused = || compile::unused_path(&vault.log, &wanted, |path| vault.disk.path(path).exists());
            (page_named(&vault.log, &name)?.map_or_else(unused, Ok)?, Some(name))
        }
    };
    let Some(old) = old.map(|old| remember::page_of(&vault.log, old.id())).transpose()?.flatten() else {
        return Ok((path, title));
    };
    if page.is_some() && old.path != path {
        vault.context.notice(format!("It takes the old fact's place on {}, so --page is not used.", old.path));
    }
    Ok((old.path, None))
}

fn old_fact(log: &VaultLog, id: &str) -> Result<Source> {
    let old = sources::replaceable(log, id)?;
    if old.first().kind != Capture::FACT {
        let cause = format!("source {} is a whole document, and a fact can replace only a fact", old.id());
        return Err(Error::invalid(
            cause,
            "Correct the line on its page, or run `lore ingest --replaces` with a new edition",
        ));
    }
    Ok(old)
}

/// What becomes of a fact that its page has already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfKnown {
    SayAgain,
    Leave,
}

pub fn remember(context: &Context, request: &RememberRequest) -> Result<Appended<Remembered>> {
    store(context, request, IfKnown::SayAgain)
}

pub(super) fn store(context: &Context, request: &RememberRequest, if_known: IfKnown) -> Result<Appended<Remembered>> {
    let project = request.project.as_deref().map(projects::checked_name).transpose()?;
    let root = create::find_or_make(context)?;
    let gates = Gates::of(context, &root, request.allow_sensitive)?;
    for (name, flag) in [(&request.title, "--title"), (&request.page, "--page")] {
        name.iter().try_for_each(|name| gates.check_name(name, flag))?;
    }
    let mut collected = collect::collect(Kind::Text, &request.text, None, &gates)?.collected;
    collected.title = request.title.clone().unwrap_or_else(|| first_words(&request.text));

    let mut vault = Writer::open_at(context, &root)?;
    let old = request.replaces.as_deref().map(|id| old_fact(&vault.log, id)).transpose()?;
    // A replaced fact that is said again comes back in its own project.
    let returning =
        Some(collected.source_id()).filter(|id| vault.log.successor_of(id).is_ok_and(|next| next.is_some()));
    let before = old.as_ref().map(|old| old.id().clone()).or(returning);
    let inherited = before.map(|id| vault.log.project_of(&id)).transpose()?.flatten();
    if let Some((old, project)) = old.as_ref().zip(project.as_ref())
        && inherited.as_deref().map(names::fold) != Some(names::fold(project))
    {
        let whose = inherited.as_ref().map_or("every project".into(), |own| format!("the project {own}"));
        context
            .notice(format!("Fact {} held for {whose}, and now only {project} has an answer in its place.", old.id()));
    }
    let project = project.or(inherited);
    // The same words in another project are another fact, or saying them would take them from the first.
    let is_anothers = |own: Option<String>| own.as_deref().map(names::fold) != project.as_deref().map(names::fold);
    if vault.log.source(&collected.source_id())?.is_some() && is_anothers(vault.log.project_of(&collected.source_id())?)
    {
        collected.uri +=
            &format!("#{}", &lore_engine::sha256(names::fold(project.as_deref().unwrap_or_default()))[..12]);
    }
    let (source, (path, title)) = (collected.source_id(), place(&vault, request, old.as_ref())?);
    let is_known = old.is_none() && vault.log.source(&source)?.is_some() && vault.log.successor_of(&source)?.is_none();
    if is_known
        && if_known == IfKnown::Leave
        && remember::page_of(&vault.log, &source)?.is_some_and(|page| page.path == path)
    {
        let source = (&vault.log.find_source(&source)?).into();
        let reply = Remembered { source, page: path, project, replaced: None, similar: Vec::new() };
        return Ok(Appended { reply, transaction: None });
    }
    let cited = collect::cited_lines(&request.cites, &source, &gates)?;
    let files: Vec<_> = cited
        .iter()
        .filter_map(|(lines, _)| Some((lines.source_id(), original_path(&lines.kind, &lines.uri)?)))
        .collect();
    let replaced = old.as_ref().map(|old| old.id().clone()).filter(|old| *old != source);

    let (is_vouched, mut draft) = (request.allow_sensitive, Draft::new(vault.stamp()?, TransactionKind::Remember, ""));
    let statement =
        Statement { collected, path: path.clone(), title, is_vouched, project: project.clone(), replaces: old, cited };
    let mut errors =
        remember::remember(&vault.log, &vault.profile()?, statement, RunId::new(random_id("run")?), &mut draft)?;
    errors.extend(vault.obstacle_on_disk(&path)?);
    if !errors.is_empty() {
        return Err(Error::invalid(errors.join("; "), "Nothing was stored"));
    }
    let page = draft.events.iter().find_map(|event| event.outcome()).map_or(path, |outcome| outcome.path.clone());
    let transaction = Some(vault.stage(draft)?);
    let follow = |(lines, file): (SourceId, std::path::PathBuf)| Follow {
        place: file.to_string_lossy().into(),
        what: Followed::Cited(lines),
        project: Belonging::Nowhere,
        uses_model: false,
        allows_sensitive: false,
        since: transaction,
        is_on: true,
    };
    following::stage(&mut vault, files.into_iter().map(follow))?;
    vault.commit()?;

    let record = (&vault.log.find_source(&source)?).into();
    // The fact is stored, so a failure here must not look as if it were not.
    let similar = vault.into_snapshot().and_then(|vault| similar_to(&vault, &request.text, project.as_deref()));
    let similar =
        similar.inspect_err(|error| context.notice(format!("Similar facts were not looked for: {}.", error.cause)));
    let others = similar.into_iter().flatten().filter(|fact| is_known || fact.source_id != source);
    let similar = others.take(MAX_SIMILAR).collect();
    Ok(Appended { reply: Remembered { source: record, page, project, replaced, similar }, transaction })
}

fn opening_of(text: String) -> String {
    if text.len() <= SIMILAR_BYTES { text } else { format!("{}…", &text[..text.floor_char_boundary(SIMILAR_BYTES)]) }
}

fn similar_to(vault: &Snapshot, text: &str, project: Option<&str>) -> Result<Vec<SimilarFact>> {
    let query = Query::new(&text[..text.floor_char_boundary(COMPARED_BYTES)]);
    let filters = Filters { project: project.map(String::from), ..Filters::default() };
    let mut similar: Vec<SimilarFact> = Vec::new();
    for fact in filters.find(vault, |finder| finder.rank(&query, Scope::default())?.similar_facts())? {
        let source = fact.lines.as_ref().map(|lines| lines.capture.source.clone());
        if let Some(source_id) = source.filter(|source| similar.iter().all(|known| known.source_id != *source)) {
            similar.push(SimilarFact { source_id, text: opening_of(fact.text()), date: fact.time.date() });
        }
    }
    Ok(similar)
}
