//! Making a vault and setting agents up for it, and choosing the default one.

use std::path::{Path, PathBuf};

use lore_engine::{Code, Error, Result};
use serde::Serialize;

use super::agents::{self, AgentStatus, Installation, Selection};
use super::health;
use crate::context::{Context, no_vault_at, vault_above};
use crate::reply::Appended;
use crate::vault::create::{Made, make_vault};

#[derive(Serialize)]
pub struct Initialised {
    pub root: PathBuf,
    pub resumed: bool,
    pub created_files: Vec<String>,
    existing_files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_vault: Option<PathBuf>,
    pub detected_agents: Vec<AgentStatus>,
    pub agent_installations: Vec<Installation>,
    validation: health::ValidationSummary,
}

#[derive(Serialize)]
pub struct DefaultVault {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
    pub default_vault: PathBuf,
}

/// `choose` says where the Skills go. It is asked only once the vault is sound, and no lock is held meanwhile.
pub fn init(
    context: &Context,
    path: Option<PathBuf>,
    set_default: bool,
    choose: impl FnOnce() -> Result<Selection>,
) -> Result<Appended<Initialised>> {
    let Made { vault, resumed, created_files, existing_files, default_vault, transaction } =
        make_vault(context, path, set_default)?;
    let (root, validation) = (vault.root(), (&health::validation(&vault)?).into());
    drop(vault);
    // Before installing, which makes the very folders that are taken for signs of an agent.
    let detected: Vec<_> = agents::detected(context).iter().map(|agent| agent.kind).collect();
    let agent_installations = agents::install(context, &choose()?)?;
    let mut detected_agents = agents::detected(context);
    detected_agents.retain(|agent| detected.contains(&agent.kind));
    agents::mention_outdated(context, &detected_agents);
    let reply = Initialised {
        root,
        resumed,
        created_files,
        existing_files,
        default_vault,
        detected_agents,
        agent_installations,
        validation,
    };
    Ok(Appended { reply, transaction })
}

pub fn default_vault(context: &Context) -> Result<DefaultVault> {
    let none =
        || Error::new(Code::VaultNotFound, "no default vault is set", "Run `lore init`, or `lore vault use <path>`");
    Ok(DefaultVault { version: None, default_vault: context.config()?.default_vault().ok_or_else(none)? })
}

pub fn use_vault(context: &Context, path: &Path) -> Result<DefaultVault> {
    let root = vault_above(path).ok_or_else(|| no_vault_at(path))?;
    context.config()?.set_default_vault(&root)?;
    Ok(DefaultVault { version: Some(1), default_vault: root })
}
