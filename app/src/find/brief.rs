//! `brief`: a project's decisions, recent facts and main pages, for the start of a task.

use std::path::Path;

use lore_engine::text::{names, one_line};
use lore_engine::{Error, Result, SourceId};
use lore_projections::search::Filter;
use lore_retrieval::{Finder, Passage, Query, Scope};
use serde::Serialize;

use super::passage::{Namer, envelope_bytes, json_bytes};
use crate::add::projects;
use crate::context::Context;
use crate::vault::Snapshot;

pub const DEFAULT_BYTES: usize = 4000;
const ITEM_BYTES: usize = 400;
/// How much of the room decisions may take, and then facts of what is left, in fifths.
const FIFTHS: [usize; 2] = [2, 4];

#[derive(Default, Serialize)]
pub struct Brief {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub decisions: Vec<BriefItem>,
    pub facts: Vec<BriefItem>,
    pub pages: Vec<BriefPage>,
}

#[derive(Serialize)]
pub struct BriefItem {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<SourceId>,
    pub date: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
}

#[derive(Serialize)]
pub struct BriefPage {
    pub path: String,
    pub title: String,
}

/// With no `project`, it is that of the working folder.
pub fn brief(context: &Context, project: Option<&str>, budget: usize) -> Result<Brief> {
    let (project, vault) = (project.map(projects::checked_name).transpose()?, Snapshot::open(context)?);
    within_project(&vault, project.as_deref(), &context.working_folder, |finder, project| {
        let room = budget
            .checked_sub(envelope_bytes(&vault) + json_bytes(&Brief { project: project.clone(), ..Brief::default() }));
        let too_small = || Error::invalid("the budget is too small for even an empty brief", "Raise --budget");
        gather(&vault, finder, project, room.ok_or_else(too_small)?)
    })
}

/// Lets `read` find in one project, and in what has none. Unless it is `named`, it is that of `folder`, if that has one.
pub(crate) fn within_project<T>(
    vault: &Snapshot,
    named: Option<&str>,
    folder: &Path,
    read: impl Fn(&Finder, Option<String>) -> Result<T>,
) -> Result<T> {
    vault.find(|finder| {
        let project = match named {
            Some(named) => Some(named.into()),
            None => projects::of_work_in(vault, folder, |name| finder.has_project(name))?,
        };
        // No project has an empty name.
        let filter = Filter { project: Some(project.clone().unwrap_or_default()), ..Filter::default() };
        read(&Finder { segments: &filter.apply(finder.segments)?, ..*finder }, project)
    })
}

/// Its lists take at most `room` bytes as JSON.
pub(crate) fn gather(vault: &Snapshot, finder: &Finder, project: Option<String>, mut room: usize) -> Result<Brief> {
    let query = Query::by_words_alone("");
    let (ranking, namer) = (finder.rank(&query, Scope::default())?, Namer::new(vault, finder));
    let overview = ranking.overview((room / 200).clamp(4, 500))?;
    let item = |passage: Passage, path: Option<String>| {
        let (state, passage) = (namer.state_of(&passage)?, ranking.narrowed(passage, ITEM_BYTES));
        let source_id = passage.lines.as_ref().map(|lines| lines.capture.source.clone());
        let (text, date) = (passage.text(), passage.time.date());
        Ok(BriefItem { text, path: path.or(passage.page.map(|page| page.path)), source_id, date, state })
    };
    let decisions = overview.decisions.into_iter().map(|passage| item(passage, None));
    let decisions = fitting(decisions, room * FIFTHS[0] / 5, &mut room)?;
    let is_new =
        |fact: &Result<BriefItem>| !matches!(fact, Ok(fact) if decisions.iter().any(|other| other.text == fact.text));
    let facts = overview.facts.into_iter().map(|(passage, path)| item(passage, path)).filter(is_new);
    let facts = fitting(facts, room * FIFTHS[1] / 5, &mut room)?;
    let is_unnamed = |path: &String| !facts.iter().any(|fact| fact.path.as_ref() == Some(path));
    let page = |path: String| {
        let title =
            vault.log.listing_at(&path)?.map_or_else(|| names::stem(&path).into(), |page| one_line(&page.title));
        Ok(BriefPage { path, title })
    };
    let pages = fitting(overview.pages.into_iter().filter(is_unnamed).map(page), room, &mut room)?;
    Ok(Brief { project, decisions, facts, pages })
}

/// The first of `items`, as far as they fit `share`. Their bytes are taken from `room`.
fn fitting<T: Serialize>(items: impl Iterator<Item = Result<T>>, mut share: usize, room: &mut usize) -> Result<Vec<T>> {
    let mut kept = Vec::new();
    for item in items {
        let item = item?;
        let bytes = json_bytes(&item) + ",".len();
        let Some(left) = share.checked_sub(bytes) else { break };
        (share, *room) = (left, *room - bytes);
        kept.push(item);
    }
    Ok(kept)
}
