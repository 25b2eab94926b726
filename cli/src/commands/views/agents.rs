use lore_app::look_after::agents::uninstall::Uninstalled;
use lore_app::look_after::agents::{AgentStatus, Installation, InstalledSkills, SkillNames};
use lore_app::look_after::init::Initialised;

use super::{Screen, View};

/// The agents, numbered from 1.
pub(in crate::commands) struct Menu<'a>(pub &'a [AgentStatus]);

impl View for Initialised {
    fn show(&self, screen: &mut Screen) {
        match self.resumed {
            false => screen.heading(format!("Made a vault at {}", self.root.display())),
            true => screen.heading(format!("The vault at {} is ready", self.root.display())),
        }
        screen.list("Added", self.created_files.iter().filter(|_| self.resumed));
        self.default_vault.iter().for_each(|_| screen.line("It is your default vault."));
        if !self.agent_installations.is_empty() {
            self.agent_installations.show(screen);
        }
        let ready: Vec<_> = self.detected_agents.iter().filter(|agent| agent.ready).map(|agent| agent.label).collect();
        if !ready.is_empty() && self.agent_installations.is_empty() {
            screen.line(format!("The Skills are current for {}.", ready.join(", ")));
        }
        suggest_install(screen, &self.detected_agents);
        match ready.is_empty() && self.agent_installations.is_empty() {
            true => screen.dim("Next: lore ingest <folder>"),
            false => screen.dim("Next: tell your agent \"remember this\", or run lore ingest <folder>"),
        }
    }
}

impl View for Vec<AgentStatus> {
    fn show(&self, screen: &mut Screen) {
        let rows = self.iter().map(|agent| {
            let hooks = agent.hooks.map_or("", |has| if has { "yes" } else { "no" }).into();
            [agent.kind.into(), agent.label.into(), found(agent), skills(agent), hooks, agent.skills_directory.clone()]
        });
        screen.table(["Agent", "Name", "Found", "Skills", "Hooks", "Folder"], rows, "");
        suggest_install(screen, self);
    }
}

impl View for Menu<'_> {
    fn show(&self, screen: &mut Screen) {
        let rows = self.0.iter().zip(1..).map(|(agent, number): (_, u32)| {
            [number.to_string(), agent.kind.into(), found(agent), skills(agent), agent.skills_directory.clone()]
        });
        screen.table(["", "Agent", "Found", "Skills", "Folder"], rows, "");
    }
}

fn found(agent: &AgentStatus) -> String {
    if agent.detected { "yes" } else { "no" }.into()
}

fn skills(agent: &AgentStatus) -> String {
    let lacks = counts(&[(&agent.missing_skills, "missing"), (&agent.outdated_skills, "outdated")]);
    if agent.ready { "current".into() } else { lacks }
}

/// Such as "1 missing, 3 outdated", without the empty lists.
fn counts(lists: &[(&Vec<&str>, &str)]) -> String {
    let filled = lists.iter().filter(|(names, _)| !names.is_empty());
    filled.map(|(names, what)| format!("{} {what}", names.len())).collect::<Vec<_>>().join(", ")
}

fn suggest_install(screen: &mut Screen, agents: &[AgentStatus]) {
    let wanting = agents.iter().filter(|agent| agent.detected && agent.would_change(false));
    let labels: Vec<_> = wanting.map(|agent| agent.label).collect();
    if !labels.is_empty() {
        screen.line(format!("`lore agent install --auto` installs the Skills for {}.", labels.join(", ")));
    }
}

impl View for Vec<Installation> {
    fn show(&self, screen: &mut Screen) {
        let rows = self.iter().map(|Installation { label, target, changes, .. }| {
            let done =
                [(&changes.installed, "installed"), (&changes.updated, "updated"), (&changes.skipped, "unchanged")];
            [label.to_string(), counts(&done), target.clone()]
        });
        screen.table(["Agent", "Skills", "Folder"], rows, "Nothing was installed. See `lore agent status`.");
        let settings: Vec<_> = self.iter().flat_map(|done| done.settings.iter().flatten()).collect();
        screen.list("Hooks and the MCP server were added to", &settings);
        if !settings.is_empty()
            || self.iter().any(|done| !done.changes.installed.is_empty() || !done.changes.updated.is_empty())
        {
            screen.dim("Restart an agent that is running, so that it loads them.");
        }
    }
}

impl View for Vec<Uninstalled> {
    fn show(&self, screen: &mut Screen) {
        let row = |Uninstalled { label, removed, left, settings, .. }: &Uninstalled| {
            [label.to_string(), counts(&[(removed, "removed"), (left, "left")]), settings.join(", ")]
        };
        screen.table(["Agent", "Skills", "Settings changed"], self.iter().map(row), "Nothing was installed.");
    }
}

impl View for SkillNames {
    fn show(&self, screen: &mut Screen) {
        self.0.iter().for_each(|name| screen.line(name));
    }
}

impl View for InstalledSkills {
    fn show(&self, screen: &mut Screen) {
        screen.list(&format!("Installed in {}", self.target), &self.installed);
    }
}
