//! A coding agent as the model. A source is data, so it runs in an empty folder, with no tools and no hooks.

use std::path::Path;
use std::process::Command;

use lore_base::child;
use serde_json::{Value, json};

use super::faults::Fault;
use super::settings::Settings;
use super::{Completion, Failure, Prompt, command};

/// Even with no tools, these programs read the file that `@path` names into the prompt. So they get this in its place.
const AT_SIGN: &str = "\u{fe6b}";
const CODEX_FEATURES: &str = "shell_tool unified_exec code_mode_host hooks apps plugins multi_agent view_image \
    image_generation browser_use computer_use goals sleep_tool memories";
const DENY_EVERY_TOOL: &str = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n";

#[derive(Clone, Copy)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// By its program, or as `lore agent` calls it.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        Self::ALL.into_iter().find(|agent| agent.program() == name.trim_end_matches("-code").trim_end_matches("-cli"))
    }

    pub(super) fn run(self, prompt: &Prompt, settings: &Settings) -> Result<Completion, Fault> {
        let folder =
            tempfile::tempdir().map_err(|error| unusable(format!("no temporary folder can be made: {error}")))?;
        let mut agent = self.started_in(folder.path());
        match self {
            Self::Claude => {
                agent.args(["--print", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"]);
                agent.args(["--no-session-persistence", "--settings", r#"{"disableAllHooks":true}"#]);
                agent.args(["--system-prompt", "Do what the message asks, and reply with nothing else."]);
                agent.args(settings.effort.iter().flat_map(|effort| ["--effort", effort]));
            }
            Self::Codex => {
                agent.args(["exec", "--skip-git-repo-check", "--ephemeral", "--sandbox", "read-only"]);
                agent.args(codex_without_tools()).args(["-c", &self.without_servers(folder.path(), settings)?]);
                let effort = settings.effort.iter().map(|effort| format!("model_reasoning_effort={effort}"));
                agent.args(effort.flat_map(|setting| ["-c".into(), setting]));
            }
            Self::Gemini => {
                let written = std::fs::write(folder.path().join("policy.toml"), DENY_EVERY_TOOL);
                written.map_err(|error| unusable(format!("a temporary file cannot be written: {error}")))?;
                agent.args(["--skip-trust", "--policy", "policy.toml", "--extensions", "none"]);
                agent.args(["--allowed-mcp-server-names", "none", "--prompt", ""]);
            }
        }
        if settings.name != self.program() {
            agent.args(["--model", &settings.name]);
        }
        let input = command::transcript(prompt).replace('@', AT_SIGN);
        let completion = command::complete(&mut agent, &input, settings)?;
        Ok(Completion { text: completion.text.map(|text| text.replace(AT_SIGN, "@")), ..completion })
    }

    fn started_in(self, folder: &Path) -> Command {
        let mut agent = child::command(self.program());
        // `CLAUDECODE` tells Claude Code that it runs within another, as it may when an agent calls `lore`.
        agent.current_dir(folder).env("LORE_HOOKS", "off").env_remove("CLAUDECODE");
        agent
    }

    /// Codex merges a setting into the user's, so each of their MCP servers must be turned off by name.
    fn without_servers(self, folder: &Path, settings: &Settings) -> Result<String, Fault> {
        let mut lister = self.started_in(folder);
        let listed =
            command::complete(lister.args(["mcp", "list", "--json"]).args(codex_without_tools()), "", settings)?;
        let servers: Vec<Value> = serde_json::from_str(&listed.text.unwrap_or_default())
            .map_err(|_| unusable("`codex mcp list --json` gave no list, so its tools cannot be turned off".into()))?;
        let off: Vec<_> = servers.iter().map(|server| format!("{}={{enabled=false}}", json!(server["name"]))).collect();
        Ok(format!("mcp_servers={{{}}}", off.join(",")))
    }
}

fn codex_without_tools() -> impl Iterator<Item = String> {
    let features = CODEX_FEATURES.split_whitespace().map(|feature| format!("features.{feature}=false"));
    features
        .chain(["web_search=disabled".into(), "agents.enabled=false".into()])
        .flat_map(|setting| ["-c".into(), setting])
}

fn unusable(cause: String) -> Fault {
    Fault::Final(Failure::Unusable(cause))
}
