//! A lesson in one command: from its words to the inbox or, where that is allowed, to its page.

use std::path::Path;

use lore_engine::events::{Decision, InboxStatus, Lesson};
use lore_engine::text::one_line;
use lore_engine::{Code, Error, Result, SourceId};
use serde::Serialize;

use super::{inbox, judge_and_file};
use crate::add::projects;
use crate::add::remember::{self, IfKnown, RememberRequest, Remembered, SimilarFact};
use crate::collect::{self, Gates};
use crate::context::Context;
use crate::context::clock::now;
use crate::reply::Appended;
use crate::settings::lesson_policy::Policy;
use crate::vault::{Snapshot, Writer};

pub struct LessonRequest {
    pub text: String,
    pub title: String,
    pub category: String,
    pub confidence: f64,
    pub questions: Vec<String>,
    /// The user has said to keep it.
    pub is_accepted: bool,
}

#[derive(Default, Serialize)]
pub struct Learned {
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate_id: Option<String>,
    /// The rules that exclude it, or the kinds of secret that it seems to hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excluded_by: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<SourceId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub similar: Vec<SimilarFact>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is on its page.
    Kept,
    /// In the inbox.
    Waiting,
    /// In the inbox, and the user should be asked now.
    Ask,
    /// It was proposed before.
    Known,
    #[default]
    Excluded,
}

/// It comes from the work in the repository around the working folder, if there is one.
pub fn learn(context: &Context, request: LessonRequest) -> Result<Appended<Learned>> {
    let LessonRequest { text, title, category, confidence, questions, is_accepted } = request;
    if [&text, &title, &category].iter().any(|given| given.trim().is_empty()) {
        return Err(Error::invalid("the lesson, its title or its category is empty", "Give all three"));
    }
    if !(0.0..=1.0).contains(&confidence) {
        return Err(Error::invalid(format!("--confidence is {confidence}"), "Give a number from 0 to 1"));
    }
    let (summary, title, origin) = (text.trim().into(), one_line(&title), "task_summary".into());
    let mut lesson = Lesson { title, summary, category, confidence, questions, origin, ..Lesson::default() };
    let root = context.find_vault()?;
    if let Ok(work) = collect::uncommitted(&context.working_folder, &Gates::of(context, &root, false)?, |_| true) {
        (lesson.origin, lesson.repository) = ("git_diff".into(), Some(work.repository.to_string_lossy().into()));
        lesson.changed_paths = work.excluded_paths;
    }

    let mut vault = Writer::open_at(context, &root)?;
    let (proposed, policy) = (judge_and_file(&mut vault, lesson.into())?, Policy::of(&vault.disk)?);
    drop(vault);
    let Some(candidate) = proposed.candidate else {
        let excluded_by =
            proposed.sensitive_kinds.into_iter().map(String::from).chain(proposed.matched_rules).collect();
        return Ok(Appended { reply: Learned { excluded_by, ..Learned::default() }, transaction: None });
    };
    let is_waiting = matches!(candidate.status, InboxStatus::Pending | InboxStatus::NeedsConfirmation);
    let outcome = match proposed.decision {
        _ if is_waiting && (is_accepted || (proposed.auto_accept && policy.auto_apply)) => {
            return keep(context, &candidate.candidate_id, None);
        }
        _ if proposed.deduplicated => Outcome::Known,
        Decision::Include => Outcome::Waiting,
        _ => Outcome::Ask,
    };
    let reply = Learned { outcome, candidate_id: Some(candidate.candidate_id), ..Learned::default() };
    Ok(Appended { reply, transaction: None })
}

/// The project of the repository that it came from.
pub(crate) fn project_of(
    vault: &Snapshot,
    lesson: &Lesson,
    is_known: impl Fn(&str) -> Result<bool>,
) -> Result<Option<String>> {
    match lesson.repository.as_ref().map(Path::new) {
        Some(top) if top.is_absolute() && top.exists() => projects::of_work_in(vault, top, is_known),
        top => Ok(top.and_then(Path::file_name).map(|name| name.to_string_lossy().into())),
    }
}

pub(super) fn project_by_log(vault: &Snapshot, lesson: &Lesson) -> Result<Option<String>> {
    project_of(vault, lesson, |name| projects::exists(&vault.log, name))
}

/// Puts a lesson of the inbox on `page`, or else on the page that has its title, as a fact.
pub fn keep(context: &Context, id: &str, page: Option<String>) -> Result<Appended<Learned>> {
    let vault = Snapshot::open(context)?;
    let mut entry = vault.device()?.find_in_inbox(id)?;
    let refusal = match entry.status {
        InboxStatus::Pending | InboxStatus::NeedsConfirmation => None,
        InboxStatus::Accepted => Some("Apply its run, which `lore inbox show` names"),
        InboxStatus::Rejected => Some("To keep it after all, use `lore remember`"),
        InboxStatus::Completed => Some("It is in the wiki already"),
    };
    if let Some(next_step) = refusal {
        return Err(inbox::refusal(Code::Conflict, "apply", &entry, next_step));
    }
    let (Lesson { title, summary, details, .. }, project) = (&entry.lesson, project_by_log(&vault, &entry.lesson)?);
    drop(vault);
    let text = format!("{summary}\n\n{details}").trim_end().into();
    let request = RememberRequest { text, title: Some(title.clone()), page, project, ..RememberRequest::default() };
    // An earlier try may have been stopped between the page and the inbox.
    let Appended { reply: Remembered { source, page, similar, .. }, transaction } =
        remember::store(context, &request, IfKnown::Leave)?;
    (entry.source, entry.status, entry.updated_at) = (Some(source.source_id), InboxStatus::Completed, now());
    inbox::file(&mut Writer::open(context)?, &entry, None)?;
    let (candidate_id, source_id, page) = (Some(entry.id), entry.source, Some(page));
    let reply = Learned { outcome: Outcome::Kept, candidate_id, excluded_by: Vec::new(), source_id, page, similar };
    Ok(Appended { reply, transaction })
}
