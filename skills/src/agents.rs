//! The coding agents that we know, and the signs that one is on this machine.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use crate::settings::{Hooks, SettingsFile, Syntax};

/// Several agents read this one, so a Skill there is installed once for all of them.
pub const SHARED_FOLDER: &str = ".agents/skills";

/// The home folder, and the folders that a variable has moved out of it.
pub struct Home {
    pub folder: PathBuf,
    /// `CLAUDE_CONFIG_DIR`
    pub claude: Option<PathBuf>,
    /// `CODEX_HOME`
    pub codex: Option<PathBuf>,
    /// `GEMINI_CLI_HOME`
    pub gemini: Option<PathBuf>,
}

impl Home {
    /// Where that is which would usually be at `path` in the home folder.
    pub fn place_of(&self, path: &str) -> PathBuf {
        let (top, rest) = path.split_once('/').unwrap_or((path, ""));
        let moved = match top {
            ".claude" => self.claude.clone(),
            ".claude.json" => self.claude.as_ref().map(|folder| folder.join(top)),
            ".codex" => self.codex.clone(),
            ".gemini" => self.gemini.as_ref().map(|folder| folder.join(top)),
            _ => None,
        };
        let top = moved.unwrap_or_else(|| self.folder.join(top));
        if rest.is_empty() { top } else { top.join(rest) }
    }
}

const fn hooks_in(path: &'static str, hooks: Hooks) -> SettingsFile {
    SettingsFile { path, syntax: Syntax::Json, hooks: Some(hooks), has_server: false }
}

const fn server_in(path: &'static str, syntax: Syntax) -> SettingsFile {
    SettingsFile { path, syntax, hooks: None, has_server: true }
}

/// Its folders are relative to the home folder.
pub struct Agent {
    pub kind: &'static str,
    pub label: &'static str,
    executables: &'static [&'static str],
    folders: &'static [&'static str],
    skills: &'static str,
    /// Empty if it has no hooks.
    pub settings: &'static [SettingsFile],
}

pub static AGENTS: [Agent; 6] = [
    Agent {
        kind: "codex",
        label: "Codex",
        executables: &["codex"],
        folders: &[".codex", ".agents"],
        skills: SHARED_FOLDER,
        settings: &[hooks_in(".codex/hooks.json", Hooks::Claude), server_in(".codex/config.toml", Syntax::Toml)],
    },
    Agent {
        kind: "claude-code",
        label: "Claude Code",
        executables: &["claude"],
        folders: &[".claude"],
        skills: ".claude/skills",
        settings: &[hooks_in(".claude/settings.json", Hooks::Claude), server_in(".claude.json", Syntax::Json)],
    },
    Agent {
        kind: "trae",
        label: "TRAE 国际版",
        executables: &["trae"],
        folders: &[".trae"],
        skills: ".trae/skills",
        settings: &[],
    },
    Agent {
        kind: "trae-cn",
        label: "TRAE 国内版",
        executables: &["trae-cn"],
        folders: &[".trae-cn"],
        skills: ".trae-cn/skills",
        settings: &[],
    },
    // Its command line is also called `agent`, which is too common a name to be a sign.
    Agent {
        kind: "cursor",
        label: "Cursor",
        executables: &["cursor", "cursor-agent"],
        folders: &[".cursor"],
        skills: SHARED_FOLDER,
        settings: &[hooks_in(".cursor/hooks.json", Hooks::Cursor), server_in(".cursor/mcp.json", Syntax::Json)],
    },
    Agent {
        kind: "gemini-cli",
        label: "Gemini CLI",
        executables: &["gemini"],
        folders: &[".gemini"],
        skills: SHARED_FOLDER,
        settings: &[SettingsFile {
            path: ".gemini/settings.json",
            syntax: Syntax::JsonWithComments,
            hooks: Some(Hooks::Gemini),
            has_server: true,
        }],
    },
];

impl Agent {
    /// By its kind, or by the command that starts it.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_ascii_lowercase();
        AGENTS.iter().find(|agent| agent.kind == name || agent.executables.contains(&&*name))
    }

    pub fn skills_folder(&self, home: &Home) -> PathBuf {
        home.place_of(self.skills)
    }

    /// Its executables on the search path, and its folders that exist. Nothing is run.
    pub fn signs(&self, home: &Home, search_path: &[PathBuf]) -> Vec<PathBuf> {
        let executables = self.executables.iter().filter_map(|name| find_program(name, search_path));
        executables
            .chain(self.folders.iter().map(|folder| home.place_of(folder)).filter(|path| path.is_dir()))
            .collect()
    }
}

pub fn find_program(name: &str, search_path: &[PathBuf]) -> Option<PathBuf> {
    // npm installs its commands on Windows as `.cmd` files.
    let suffixes: &[&str] = if cfg!(windows) { &[EXE_SUFFIX, ".cmd", ".bat"] } else { &[EXE_SUFFIX] };
    let names = |folder| suffixes.iter().map(move |suffix| Path::join(folder, format!("{name}{suffix}")));
    search_path.iter().map(PathBuf::as_path).flat_map(names).find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| {
        #[cfg(unix)]
        if std::os::unix::fs::PermissionsExt::mode(&found.permissions()) & 0o111 == 0 {
            return false;
        }
        found.is_file()
    })
}
