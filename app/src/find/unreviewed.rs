//! Lessons that wait in the inbox, for a question that asks for what is inactive too. They are in no index.

use lore_engine::events::InboxStatus;
use lore_engine::text::{Locator, names};
use lore_engine::{PageType, Result, sha256};
use lore_projections::search::words::Language;
use lore_retrieval::{Confidence, Finder, Ranking};

use super::filters::{Filters, start_of};
use super::passage::{FilePlace, PassageReply};
use super::wiki::Hit;
use crate::add::lessons::one_step::project_of;
use crate::vault::Snapshot;

const MAX_LESSONS: usize = 3;
const TEXT_BYTES: usize = 700;

/// Those that match, best first, each with how sure that is.
pub(super) fn lessons(
    vault: &Snapshot,
    finder: &Finder,
    ranking: &Ranking,
    filters: &Filters,
) -> Result<Vec<(Confidence, PassageReply)>> {
    if !filters.include_inactive || filters.within.is_some() {
        return Ok(Vec::new());
    }
    let (since, mut found) = (filters.since.as_deref().map(start_of).transpose()?, Vec::new());
    let is_same = |a: &str, b: &str| names::fold(a.trim()) == names::fold(b.trim());
    for entry in vault.device()?.inbox("")? {
        let (lesson, text) = (&entry.lesson, format!("{}\n\n{}", entry.lesson.summary, entry.lesson.details));
        let share = ranking.share_in(&format!("{} {text}", lesson.title), Language::of(&text));
        let is_waiting = matches!(entry.status, InboxStatus::Pending | InboxStatus::NeedsConfirmation);
        if !is_waiting || Confidence::at(share) == Confidence::None || since > Some(entry.created_at) {
            continue;
        }
        let project = project_of(vault, lesson, |name| finder.has_project(name))?;
        let is_others = filters.project.as_ref().zip(project.as_ref()).is_some_and(|(asked, own)| !is_same(asked, own));
        if is_others || filters.tag.as_ref().is_some_and(|asked| !lesson.tags.iter().any(|tag| is_same(asked, tag))) {
            continue;
        }
        let text = text[..text.floor_char_boundary(TEXT_BYTES)].trim_end().to_owned();
        let locator = Locator { first: 1, last: text.lines().count().max(1) }.to_string();
        let passage = PassageReply {
            text,
            heading: lesson.title.clone(),
            place: FilePlace { file: format!("inbox/{}", entry.id), locator, page: None, anchor: None, on_disk: None },
            source_id: None,
            path: None,
            date: entry.created_at.date(),
            project,
            state: Some("unreviewed".into()),
            matched: Default::default(),
            standing: None,
        };
        found.push((share, passage));
    }
    found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    Ok(found.into_iter().take(MAX_LESSONS).map(|(share, passage)| (Confidence::at(share), passage)).collect())
}

pub(super) fn as_hit(PassageReply { text, heading, place, state, matched, .. }: PassageReply) -> Hit {
    Hit {
        path: place.file.clone(),
        title: heading,
        page_type: PageType::Concept,
        description: None,
        tags: Vec::new(),
        score: 0.0,
        match_fields: vec!["body"],
        excerpt: text.clone(),
        place: Some(place),
        state,
        matched,
        standing: None,
        content_sha256: sha256(&text),
        frontmatter: Default::default(),
        body: text,
        partial: false,
    }
}
