//! `agent uninstall`: takes out the Skills, the hooks and the MCP server that we added, and nothing else.

use lore_engine::Result;
use lore_skills::{AGENTS, Agent, Folder, SKILLS, State};
use serde::Serialize;

use super::{failed, hooks, named, names_where, shown};
use crate::context::Context;

#[derive(Serialize)]
pub struct Uninstalled {
    kind: &'static str,
    pub label: &'static str,
    /// The Skills that went.
    pub removed: Vec<&'static str>,
    /// Those that may hold the user's work, or that another agent uses.
    pub left: Vec<&'static str>,
    /// The files that were changed.
    pub settings: Vec<String>,
}

/// With no `names`, for every agent.
pub fn uninstall(context: &Context, names: &[String]) -> Result<Vec<Uninstalled>> {
    let (home, named) = (context.agents_home()?, names.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?);
    let is_chosen = |agent: &&Agent| names.is_empty() || named.iter().any(|named| named.kind == agent.kind);
    let (chosen, others): (Vec<_>, Vec<_>) = AGENTS.iter().partition(is_chosen);
    let edits = chosen.iter().map(|agent| hooks::to_remove(context, agent)).collect::<Result<Vec<_>>>()?;
    let mut replies = Vec::new();
    for (agent, edits) in chosen.into_iter().zip(edits) {
        let (settings, path, mut removed) = (hooks::remove(context, &edits)?, agent.skills_folder(&home), Vec::new());
        let is_shared = others.iter().any(|other| {
            other.skills_folder(&home) == path
                && other.settings.first().is_some_and(|file| hooks::is_set_up(file, &home))
        });
        if path.is_dir() && !is_shared {
            let folder = Folder::open(&path).map_err(failed)?;
            for skill in &SKILLS {
                if folder.remove(skill).map_err(failed)? {
                    removed.push(skill.name);
                }
            }
        }
        let left = names_where(&path, |state| state != State::Missing);
        if !left.is_empty() {
            let reason = if is_shared { "another agent uses them" } else { "they may hold your work" };
            context.notice(format!("These stay in {}, since {reason}: {}.", shown(&path), left.join(", ")));
        }
        if !(removed.is_empty() && settings.is_empty() && names.is_empty()) {
            replies.push(Uninstalled { kind: agent.kind, label: agent.label, removed, left, settings });
        }
    }
    Ok(replies)
}
