//! Which coding agents are here, and installing the Skills for them.

pub mod as_model;
mod hooks;
pub mod uninstall;

use std::path::{Path, PathBuf};

use lore_engine::{Code, Error, Result};
use lore_skills::{AGENTS, Agent, Folder, Home, Outcome, SHARED_FOLDER, SKILLS, Skill, State};
use serde::Serialize;

use crate::context::Context;

#[derive(Serialize)]
pub struct AgentStatus {
    pub kind: &'static str,
    pub label: &'static str,
    pub detected: bool,
    detection_paths: Vec<String>,
    pub skills_directory: String,
    skills: Vec<SkillStatus>,
    pub missing_skills: Vec<&'static str>,
    pub outdated_skills: Vec<&'static str>,
    /// The outdated ones that may hold the user's work.
    pub needs_force: Vec<&'static str>,
    pub ready: bool,
    /// Whether its settings have our hooks and our MCP server. Left out if it has no hooks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hooks: Option<bool>,
}

#[derive(Serialize)]
struct SkillStatus {
    name: &'static str,
    status: &'static str,
    /// Why it is outdated.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Installation {
    kind: &'static str,
    pub label: &'static str,
    pub target: String,
    action: &'static str,
    #[serde(flatten)]
    pub changes: Changes,
    /// The files that were changed to hold our hooks and our MCP server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Vec<String>>,
}

#[derive(Clone, Default, Serialize)]
pub struct Changes {
    pub installed: Vec<&'static str>,
    pub updated: Vec<&'static str>,
    pub skipped: Vec<&'static str>,
    kept: Vec<KeptSkill>,
}

/// The copy of a Skill that was replaced by force.
#[derive(Clone, Serialize)]
struct KeptSkill {
    name: &'static str,
    path: String,
}

#[derive(Serialize)]
pub struct SkillNames(pub Vec<&'static str>);

#[derive(Serialize)]
pub struct InstalledSkills {
    pub target: String,
    pub installed: Vec<&'static str>,
    kept: Vec<KeptSkill>,
}

/// Where the Skills should go. Each place is checked as it is added, so a bad one is refused before any work.
#[derive(Clone, Default)]
pub struct Selection {
    places: Vec<Place>,
    /// Replace what may hold the user's work, after keeping a copy.
    pub force: bool,
    /// Add our hooks and our MCP server too.
    pub hooks: bool,
}

#[derive(Clone, PartialEq)]
struct Place {
    kind: &'static str,
    label: &'static str,
    folder: PathBuf,
}

fn named(name: &str) -> Result<&'static Agent> {
    Agent::named(name).ok_or_else(|| {
        let kinds = AGENTS.each_ref().map(|agent| agent.kind).join(", ");
        let next_step = format!("Choose from {kinds}, or give the folder that it reads Skills from");
        Error::new(Code::UnsupportedAgent, format!("{name:?} is not an agent that lore knows"), next_step)
    })
}

impl Selection {
    pub fn add_agent(&mut self, context: &Context, name: &str) -> Result<()> {
        let agent = named(name)?;
        self.add(agent.kind, agent.label, &agent.skills_folder(&context.agents_home()?))
    }

    pub fn add_folder(&mut self, context: &Context, folder: &Path) -> Result<()> {
        self.add("custom", "Custom folder", &with_home(context, folder)?)
    }

    /// The detected agents that installing would change.
    pub fn add_detected(&mut self, context: &Context) -> Result<()> {
        let Self { force, hooks, .. } = *self;
        let is_wanting = |agent: &AgentStatus| agent.would_change(force) || (hooks && agent.hooks.is_some());
        let mut wanting = detected(context).into_iter().filter(is_wanting);
        wanting.try_for_each(|agent| self.add_agent(context, agent.kind))
    }

    fn add(&mut self, kind: &'static str, label: &'static str, folder: &Path) -> Result<()> {
        let place = Place { kind, label, folder: usable(folder)? };
        if !self.places.contains(&place) {
            self.places.push(place);
        }
        Ok(())
    }

    fn agents_with_hooks(&self) -> impl Iterator<Item = &'static Agent> {
        self.places.iter().filter_map(|place| Agent::named(place.kind)).filter(|agent| !agent.settings.is_empty())
    }

    /// The settings that lack our hooks or our MCP server.
    pub fn settings_to_change(&self, context: &Context) -> Result<Vec<PathBuf>> {
        let home = context.agents_home()?;
        let files = self.agents_with_hooks().flat_map(|agent| agent.settings);
        Ok(files.filter(|file| !hooks::is_set_up(file, &home)).map(|file| home.place_of(file.path)).collect())
    }

    /// Refuses settings that cannot take our hooks, before anything is written.
    pub fn check(&self, context: &Context) -> Result<()> {
        self.agents_with_hooks().filter(|_| self.hooks).try_for_each(|agent| hooks::to_add(context, agent).map(drop))
    }

    /// The Skills in these places that only force would replace.
    pub fn needing_force(&self) -> Vec<PathBuf> {
        let in_place = |place: &Place| {
            let names = names_where(&place.folder, State::may_hold_users_work);
            names.into_iter().map(|name| place.folder.join(name)).collect::<Vec<_>>()
        };
        let mut paths: Vec<_> = self.places.iter().flat_map(in_place).collect();
        paths.sort();
        paths.dedup();
        paths
    }
}

impl AgentStatus {
    fn of(agent: &Agent, home: &Home, search_path: &[PathBuf]) -> Self {
        let (signs, folder) = (agent.signs(home, search_path), agent.skills_folder(home));
        let states = SKILLS.each_ref().map(|skill| (skill.name, skill.state_in(&folder)));
        let skills = states.map(|(name, state)| {
            let (status, reason) = match state {
                State::Missing => ("missing", None),
                State::Current => ("current", None),
                State::Untouched => ("outdated", Some("other_release")),
                State::Edited => ("outdated", Some("edited")),
                State::Unknown => ("outdated", Some("unknown_origin")),
            };
            SkillStatus { name, status, reason }
        });
        let with = |status| skills.iter().filter(|skill| skill.status == status).map(|skill| skill.name).collect();
        Self {
            kind: agent.kind,
            label: agent.label,
            detected: !signs.is_empty(),
            detection_paths: signs.iter().map(|path| shown(path)).collect(),
            skills_directory: shown(&folder),
            missing_skills: with("missing"),
            outdated_skills: with("outdated"),
            needs_force: states
                .iter()
                .filter(|(_, state)| state.may_hold_users_work())
                .map(|(name, _)| *name)
                .collect(),
            ready: states.iter().all(|(_, state)| *state == State::Current),
            skills: skills.into(),
            hooks: agent.settings.first().map(|_| agent.settings.iter().all(|file| hooks::is_set_up(file, home))),
        }
    }

    pub fn would_change(&self, force: bool) -> bool {
        self.missing_skills.len() + self.outdated_skills.len() > if force { 0 } else { self.needs_force.len() }
    }
}

pub fn status(context: &Context) -> Result<Vec<AgentStatus>> {
    let home = context.agents_home()?;
    Ok(AGENTS.iter().map(|agent| AgentStatus::of(agent, &home, &context.search_path)).collect())
}

/// None where there is no home folder.
pub fn detected(context: &Context) -> Vec<AgentStatus> {
    status(context).into_iter().flatten().filter(|agent| agent.detected).collect()
}

/// Agents that share a folder, even through a link, each report the one install into it.
pub fn install(context: &Context, selection: &Selection) -> Result<Vec<Installation>> {
    selection.check(context)?;
    let (mut done, mut installations) = (Vec::<(PathBuf, Changes)>::new(), Vec::new());
    for Place { kind, label, folder } in selection.places.iter().cloned() {
        let real = || dunce::canonicalize(&folder).unwrap_or_else(|_| folder.clone());
        let changes = match done.iter().find(|(other, _)| *other == real()) {
            Some((_, changes)) => changes.clone(),
            None => {
                let changes = install_into(context, &folder, &SKILLS.each_ref(), selection.force)?;
                mention_left(context, &shown(&folder), &names_where(&folder, State::may_hold_users_work));
                done.push((real(), changes.clone()));
                changes
            }
        };
        let action = match (changes.updated.is_empty(), changes.installed.is_empty()) {
            (false, _) => "updated",
            (true, false) => "installed",
            (true, true) => "skipped",
        };
        let hooked = Agent::named(kind).filter(|agent| selection.hooks && !agent.settings.is_empty());
        let settings = hooked.map(|agent| hooks::add(context, agent)).transpose()?;
        if selection.hooks && settings.is_none() {
            context.notice(format!("{label} gets only the Skills, since lore has no hooks for it."));
        }
        installations.push(Installation { kind, label, target: shown(&folder), action, changes, settings });
    }
    Ok(installations)
}

/// Says how to update the Skills that only force would replace.
pub fn mention_outdated(context: &Context, agents: &[AgentStatus]) {
    agents.iter().for_each(|agent| mention_left(context, &agent.skills_directory, &agent.needs_force));
}

fn mention_left(context: &Context, folder: &str, names: &[&str]) {
    if !names.is_empty() {
        context.notice(format!(
            "Outdated in {folder}, and left alone in case you changed them: {}. \
             `lore agent install --force --target '{}'` updates them, and keeps a copy of each.",
            names.join(", "),
            folder.replace('\'', r"'\''")
        ));
    }
}

pub fn skill_names() -> SkillNames {
    SkillNames(SKILLS.iter().map(|skill| skill.name).collect())
}

/// All of them if `names` is empty. Unless forced, one that is there already stops them all.
pub fn install_skills(
    context: &Context,
    names: &[String],
    target: Option<&Path>,
    force: bool,
) -> Result<InstalledSkills> {
    let known = skill_names().0;
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(Error::invalid(format!("there is no Skill {name:?}"), format!("Choose from {}", known.join(", "))));
    }
    let folder = usable(&match target {
        Some(target) => with_home(context, target)?,
        None => context.home()?.join(SHARED_FOLDER),
    })?;
    let is_wanted = |skill: &&Skill| names.is_empty() || names.iter().any(|name| name == skill.name);
    let skills: Vec<_> = SKILLS.iter().filter(is_wanted).collect();
    if let Some(skill) = skills.iter().find(|skill| !force && skill.state_in(&folder) != State::Missing) {
        let cause = format!("{} is there already", folder.join(skill.name).display());
        let next_step = "Add --force to replace it and keep a copy of your changes, \
                         or use `lore agent install --target <folder>` to add only what is missing";
        return Err(Error::new(Code::Conflict, cause, next_step));
    }
    let kept = install_into(context, &folder, &skills, force)?.kept;
    Ok(InstalledSkills { target: shown(&folder), installed: skills.iter().map(|skill| skill.name).collect(), kept })
}

fn install_into(context: &Context, path: &Path, skills: &[&Skill], force: bool) -> Result<Changes> {
    let keep_in = force.then(|| context.own_place("replaced-skills")).transpose()?;
    let (folder, mut changes) = (Folder::open(path).map_err(failed)?, Changes::default());
    for skill in skills {
        match folder.install(skill, keep_in.as_deref()).map_err(failed)? {
            Outcome::Added => changes.installed.push(skill.name),
            Outcome::Left => changes.skipped.push(skill.name),
            Outcome::Replaced(copy) => {
                changes.updated.push(skill.name);
                if let Some(copy) = copy.as_deref().map(shown) {
                    // A notice is shown even if a later Skill fails.
                    context.notice(format!("What was in {} is kept in {copy}.", path.join(skill.name).display()));
                    changes.kept.push(KeptSkill { name: skill.name, path: copy });
                }
            }
        }
    }
    Ok(changes)
}

fn failed(error: lore_skills::Error) -> Error {
    Error::storage(error.verb, &error.path, &error.cause)
}

fn names_where(folder: &Path, test: impl Fn(State) -> bool) -> Vec<&'static str> {
    SKILLS.iter().filter(|skill| test(skill.state_in(folder))).map(|skill| skill.name).collect()
}

/// No shell expands the `~` of `--target=~/x`, or of an answer to the picker.
fn with_home(context: &Context, folder: &Path) -> Result<PathBuf> {
    folder.strip_prefix("~").map_or_else(|_| Ok(folder.to_owned()), |rest| Ok(context.home()?.join(rest)))
}

/// The absolute path of a folder that exists or could be made.
fn usable(folder: &Path) -> Result<PathBuf> {
    let refusal = |cause| Error::invalid(cause, "Mend that, or choose another folder for the Skills");
    let folder = std::path::absolute(folder).map_err(|error| refusal(format!("{folder:?} is no folder: {error}")))?;
    match folder.ancestors().find(|path| path.symlink_metadata().is_ok()).filter(|nearest| !nearest.is_dir()) {
        Some(link) if !link.exists() => Err(refusal(format!("{} is a link that leads nowhere", link.display()))),
        Some(file) => Err(refusal(format!("{} is not a folder", file.display()))),
        None => Ok(folder),
    }
}

/// JSON cannot hold a path that is not UTF-8.
fn shown(path: &Path) -> String {
    path.display().to_string()
}
