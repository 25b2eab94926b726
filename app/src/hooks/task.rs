//! Whether a task has changed code, and so may have taught something.

use std::path::Path;
use std::time::{Duration, SystemTime};

use lore_engine::Result;
use lore_projections::disk::Disk;
use serde::{Deserialize, Serialize};

use super::conversation::Conversation;
use crate::add::lessons;
use crate::context::Context;
use crate::git::{self, Git};
use crate::settings::lesson_policy::{DURABLE, Mode, Policy};

pub(super) const OPENING: &str = "lore: this task changed code.";
/// An agent stops after every turn. More changes within this time are taken for the same task.
const ONE_TASK: Duration = Duration::from_secs(30 * 60);

/// How things stood when the conversation began, or when it was last asked for a lesson.
#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    time: SystemTime,
    commit: Option<String>,
}

impl Start {
    pub(super) fn now(folder: &Path) -> Self {
        Self { time: SystemTime::now(), commit: dunce::canonicalize(folder).ok().and_then(|folder| git::head(&folder)) }
    }
}

pub(super) fn call_for_lesson(
    context: &Context,
    root: &Path,
    conversation: &mut Conversation,
) -> Result<Option<String>> {
    let (start, policy) = (conversation.task.as_ref(), Policy::of(&Disk::new(root))?);
    let is_soon =
        conversation.was_asked && start.is_some_and(|start| start.time.elapsed().unwrap_or_default() < ONE_TASK);
    let folder = dunce::canonicalize(&context.working_folder).unwrap_or_default();
    let Some((top, _)) = git::repository_of(&folder).filter(|(top, _)| *top != root) else { return Ok(None) };
    if is_soon || policy.mode == Mode::Off {
        return Ok(None);
    }
    let git = Git::at(top);
    let mut paths = git.changed_paths(&[])?;
    // A file that was deleted has left its time on a folder.
    let time_of = |path: &String| top.join(path).ancestors().find_map(|at| at.symlink_metadata().ok()?.modified().ok());
    paths.retain(|path| {
        !top.join(path).starts_with(root) && start.is_none_or(|start| time_of(path) >= Some(start.time))
    });
    if let Some(start) = start.filter(|start| git::head(top) != start.commit) {
        paths.extend(git.just_committed(start.time, start.commit.as_deref())?.paths);
    }
    if !lessons::may_teach(context, root, &policy, top, &paths)? {
        return Ok(None);
    }
    (conversation.was_asked, conversation.task) = (true, Some(Start::now(top)));
    Ok(Some(format!(
        "{OPENING} If it taught something lasting that the code does not show, run:\n\
         lore --json capture lesson --title '<title>' --category <category> --confidence <0 to 1> -- '<the lesson, and why>'\n\
         The categories are {}. Most tasks teach nothing of the kind. If this one did not, reply only \"No lesson.\"",
        DURABLE.join(", ")
    )))
}
