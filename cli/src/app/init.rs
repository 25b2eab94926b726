//! Making a vault, and choosing the default one.

use std::path::{Path, PathBuf};

use lore_engine::decide::compile::{ChangeSet, LoreBlock};
use lore_engine::decide::create_vault;
use lore_engine::log::FORMAT;
use lore_engine::profile::Profile;
use lore_engine::text::decode;
use lore_engine::{Code, Error, Result, yaml};
use lore_projections::disk::Disk;
use lore_projections::records::SourceRecord;
use lore_projections::segments;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Value, json};

use super::vault::{self, Lock, Look, Vault};
use super::{Appended, health};
use crate::context::{Context, no_vault_at, vault_above};

/// Files that a user may have already. The lines that are missing are added to theirs.
const SHARED_FILES: [(&str, &[&str]); 2] = [
    (".gitignore", &[".lore/", "/log/events.redb*", "/log/device", ".lore-partial", ".DS_Store"]),
    // Git must not change line ends: the log holds each file's exact bytes.
    (".gitattributes", &["/wiki/** -text", "/raw/** -text", "/log/** -text"]),
];

#[derive(Serialize)]
pub(crate) struct Initialised {
    pub root: PathBuf,
    pub resumed: bool,
    pub created_files: Vec<String>,
    existing_files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_vault: Option<PathBuf>,
    detected_agents: [(); 0],
    agent_installations: [(); 0],
    validation: health::ValidationSummary,
}

#[derive(Serialize)]
pub(crate) struct DefaultVault {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
    pub default_vault: PathBuf,
}

/// The front matter of a page. Any other key is allowed, and keeps its exact text.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct FrontMatter {
    r#type: String,
    title: Option<String>,
    description: Option<String>,
    resource: Option<String>,
    tags: Option<Vec<String>>,
    aliases: Option<Vec<String>>,
    timestamp: Option<String>,
    lore: Option<LoreBlock>,
}

fn schema<T: JsonSchema>() -> String {
    format!("{:#}\n", SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().as_value())
}

/// Adds what a vault lacks, and overwrites nothing.
pub(crate) fn init(context: &Context, path: Option<PathBuf>, set_default: bool) -> Result<Appended<Initialised>> {
    let config = set_default.then(|| context.config()).transpose()?;
    let path = path.map_or_else(|| context.place_for_new_vault(), Ok)?;
    let root = std::fs::create_dir_all(&path).and_then(|()| dunce::canonicalize(&path));
    let disk = Disk::new(&root.map_err(|error| Error::storage("create", &path, &error))?);
    if disk.metadata("lore.yaml")?.is_some() {
        vault::check_format(&disk)?;
    }
    let lock = Lock::wait(&disk, &context.operation)?;
    let resumed = disk.metadata("lore.yaml")?.is_some();
    let (mut created_files, mut existing_files) = (Vec::new(), Vec::new());
    let mut provide = |disk: &Disk, path: &str, text: Option<String>| {
        let existed = disk.metadata(path)?.is_some();
        if existed { &mut existing_files } else { &mut created_files }.push(path.to_owned());
        text.filter(|_| !existed).map_or(Ok(()), |text| disk.write_durably(path, text.as_bytes()))
    };
    for (path, lines) in SHARED_FILES {
        provide(&disk, path, None)?;
        add_lines(&disk, path, lines)?;
    }
    for (path, text) in settings()? {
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
    vault.refresh(Look::Everywhere)?;
    // Last, since this is the file that makes the folder a vault.
    provide(&vault.disk, "lore.yaml", Some(vault_settings(&vault.root())))?;

    let root = vault.root();
    let default_vault = config.map(|config| config.set_default_vault(&root).map(|()| root.clone())).transpose()?;
    let validation = (&health::validation(&mut vault)?).into();
    let reply = Initialised {
        root,
        resumed,
        created_files,
        existing_files,
        default_vault,
        detected_agents: [],
        agent_installations: [],
        validation,
    };
    Ok(Appended { reply, transaction })
}

fn settings() -> Result<[(&'static str, String); 6]> {
    Ok([
        (".loreignore", ".env\n.env.*\nnode_modules/\n.git/\n".into()),
        ("schema/profile.yaml", yaml::write(&serde_json::to_value(Profile::default()).map_err(Error::internal)?)),
        ("schema/migrations.yaml", yaml::write(&json!({"version": FORMAT, "migrations": []}))),
        ("schema/concept.schema.json", schema::<FrontMatter>()),
        ("schema/source.schema.json", schema::<SourceRecord>()),
        ("schema/change-set.schema.json", schema::<ChangeSet>()),
    ])
}

fn vault_settings(root: &Path) -> String {
    let name = Value::from(root.file_name().unwrap_or_default().to_string_lossy());
    yaml::write(&json!({
        "version": FORMAT, "name": name, "raw_dir": "raw", "wiki_dir": "wiki", "schema_dir": "schema",
        "runtime_dir": ".lore", "profile": "schema/profile.yaml",
    }))
}

fn add_lines(disk: &Disk, path: &str, lines: &[&str]) -> Result<()> {
    let mut bytes = disk.read(path)?.unwrap_or_default();
    let text = decode(&bytes).unwrap_or_default().into_owned();
    let missing: String = lines
        .iter()
        .filter(|line| !text.lines().any(|had| had.trim() == **line))
        .map(|line| format!("{line}\n"))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    // Git cannot read UTF-16, and bytes added to it would garble it.
    if bytes.contains(&0) {
        bytes = text.into_bytes();
    }
    bytes.extend(bytes.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
    bytes.extend(missing.bytes());
    disk.write_durably(path, &bytes)
}

/// The vault that commands would use, made if there is none.
pub(crate) fn find_or_make(context: &Context) -> Result<PathBuf> {
    match context.find_vault() {
        // A default vault that has gone may be on a drive that is not mounted.
        Err(error)
            if error.code == Code::VaultNotFound
                && (context.names_a_root() || context.config()?.default_vault().is_none()) =>
        {
            let made = init(context, None, !context.names_a_root())?.reply;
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
