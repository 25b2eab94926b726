//! Making a vault and setting agents up for it, and choosing the default one.

use std::path::{Path, PathBuf};

use lore_engine::decide::create_vault;
use lore_engine::{Code, Error, Result};
use lore_projections::disk::Disk;
use lore_projections::segments;
use serde::Serialize;

use super::agents::{self, AgentStatus, Installation, Selection};
use super::vault::{self, Lock, Vault};
use super::{Appended, health, migrate, settings};
use crate::context::{Context, no_vault_at, vault_above};

#[derive(Serialize)]
pub(crate) struct Initialised {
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
pub(crate) struct DefaultVault {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
    pub default_vault: PathBuf,
}

/// `choose` says where the Skills go. It is asked only once the vault is sound, and no lock is held meanwhile.
pub(crate) fn init(
    context: &Context,
    path: Option<PathBuf>,
    set_default: bool,
    choose: impl FnOnce() -> Result<Selection>,
) -> Result<Appended<Initialised>> {
    let mut made = make_vault(context, path, set_default)?;
    // Before installing, which makes the very folders that are taken for signs of an agent.
    let detected: Vec<_> = agents::detected(context).iter().map(|agent| agent.kind).collect();
    made.reply.agent_installations = agents::install(context, &choose()?)?;
    made.reply.detected_agents = agents::detected(context);
    made.reply.detected_agents.retain(|agent| detected.contains(&agent.kind));
    agents::mention_outdated(context, &made.reply.detected_agents);
    Ok(made)
}

/// Adds what a vault lacks, and overwrites nothing.
pub(super) fn make_vault(context: &Context, path: Option<PathBuf>, set_default: bool) -> Result<Appended<Initialised>> {
    let config = set_default.then(|| context.config()).transpose()?;
    let path = path.map_or_else(|| context.place_for_new_vault(), Ok)?;
    let root = std::fs::create_dir_all(&path).and_then(|()| dunce::canonicalize(&path));
    let disk = Disk::new(&root.map_err(|error| Error::storage("create", &path, &error))?);
    if disk.metadata("lore.yaml")?.is_some() {
        vault::check_format(&disk)?;
    }
    let lock = Lock::wait(&disk, &context.operation)?;
    let resumed = disk.metadata("lore.yaml")?.is_some();
    resumed.then(|| migrate::finish(&disk)).transpose()?;
    let (mut created_files, mut existing_files) = (Vec::new(), Vec::new());
    let mut provide = |disk: &Disk, path: &str, text: Option<String>| {
        let existed = disk.metadata(path)?.is_some();
        if existed { &mut existing_files } else { &mut created_files }.push(path.to_owned());
        text.filter(|_| !existed).map_or(Ok(()), |text| disk.write_durably(path, text.as_bytes()))
    };
    for (path, lines) in settings::SHARED_FILES {
        provide(&disk, path, None)?;
        settings::with_lines(&disk, path, lines)?.map(|bytes| disk.write_durably(path, &bytes)).transpose()?;
    }
    for (path, text) in settings::defaults()? {
        provide(&disk, path, Some(text))?;
    }
    ["wiki/index.md", "wiki/log.md", vault::EVENTS].into_iter().try_for_each(|path| provide(&disk, path, None))?;

    let log = vault::open_log(&disk)?;
    let mut vault = Vault::assemble(context, disk, log, lock)?;
    let mut transaction = None;
    // A vault whose log is lost must be recovered, not begun again.
    if vault.log.is_empty()
        && segments::list(&vault.disk)?.is_empty()
        && (!resumed || vault.disk.walk("raw")?.is_empty())
    {
        transaction = Some(vault.stage(create_vault(vault.stamp()?))?);
        vault.log.commit()?;
    }
    vault.refresh()?;
    // Last, since this is the file that makes the folder a vault.
    provide(&vault.disk, "lore.yaml", Some(settings::for_new_vault(&vault.root())))?;

    let root = vault.root();
    let default_vault = config.map(|config| context.make_default(config, &root)).transpose()?;
    let validation = (&health::validation(&mut vault)?).into();
    let reply = Initialised {
        root,
        resumed,
        created_files,
        existing_files,
        default_vault,
        detected_agents: Vec::new(),
        agent_installations: Vec::new(),
        validation,
    };
    Ok(Appended { reply, transaction })
}

/// The vault that commands would use, made if there is none. No Skill is installed.
pub(crate) fn find_or_make(context: &Context) -> Result<PathBuf> {
    match context.find_vault() {
        // A default vault that has gone may be on a drive that is not mounted.
        Err(error)
            if error.code == Code::VaultNotFound
                && (context.names_a_root() || context.config()?.default_vault().is_none()) =>
        {
            let made = make_vault(context, None, !context.names_a_root())?.reply;
            context.notice(format!("Made a new vault at {}.", made.root.display()));
            Ok(made.root)
        }
        found => found,
    }
}

pub(crate) fn default_vault(context: &Context) -> Result<DefaultVault> {
    let none =
        || Error::new(Code::VaultNotFound, "no default vault is set", "Run `lore init`, or `lore vault use <path>`");
    Ok(DefaultVault { version: None, default_vault: context.config()?.default_vault().ok_or_else(none)? })
}

pub(crate) fn use_vault(context: &Context, path: &Path) -> Result<DefaultVault> {
    let root = vault_above(path).ok_or_else(|| no_vault_at(path))?;
    context.config()?.set_default_vault(&root)?;
    Ok(DefaultVault { version: Some(1), default_vault: root })
}
