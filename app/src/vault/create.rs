//! Making a vault, or adding what one lacks.

use std::path::PathBuf;

use lore_decide::create_vault;
use lore_engine::{Code, Error, Hash, Result};
use lore_projections::disk::Disk;
use lore_projections::segments;

use super::{EVENTS, Lock, Writer, check_format, open_log, switch};
use crate::context::Context;
use crate::settings;

pub(crate) struct Made<'a> {
    pub vault: Writer<'a>,
    /// Whether the folder was a vault already.
    pub resumed: bool,
    pub created_files: Vec<String>,
    pub existing_files: Vec<String>,
    pub default_vault: Option<PathBuf>,
    pub transaction: Option<Hash>,
}

/// Adds what a vault lacks, and overwrites nothing.
pub(crate) fn make_vault(context: &Context, path: Option<PathBuf>, set_default: bool) -> Result<Made<'_>> {
    let config = set_default.then(|| context.config()).transpose()?;
    let path = path.map_or_else(|| context.place_for_new_vault(), Ok)?;
    let root = std::fs::create_dir_all(&path).and_then(|()| dunce::canonicalize(&path));
    let disk = Disk::new(&root.map_err(|error| Error::storage("create", &path, &error))?);
    if disk.metadata("lore.yaml")?.is_some() {
        check_format(&disk)?;
    }
    let lock = Lock::wait(&disk, &context.operation)?;
    let resumed = disk.metadata("lore.yaml")?.is_some();
    resumed.then(|| switch::finish(&disk)).transpose()?;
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
    ["wiki/index.md", "wiki/log.md", EVENTS].into_iter().try_for_each(|path| provide(&disk, path, None))?;

    let log = open_log(&disk)?;
    let mut vault = Writer::assemble(context, disk, log, lock)?;
    let mut transaction = None;
    // A vault whose log is lost must be recovered, not begun again.
    if vault.log.is_empty()
        && segments::list(&vault.disk)?.is_empty()
        && (!resumed || vault.disk.walk("raw")?.is_empty())
    {
        let creation = create_vault(vault.stamp()?);
        transaction = Some(vault.stage(creation)?);
        vault.log.commit()?;
    }
    vault.refresh()?;
    // Last, since this is the file that makes the folder a vault.
    provide(&vault.disk, "lore.yaml", Some(settings::for_new_vault(&vault.root())))?;

    let root = vault.root();
    let default_vault = config.map(|config| context.make_default(config, &root)).transpose()?;
    Ok(Made { vault, resumed, created_files, existing_files, default_vault, transaction })
}

/// The vault that commands would use, made if there is none. No Skill is installed.
pub(crate) fn find_or_make(context: &Context) -> Result<PathBuf> {
    match context.find_vault() {
        // A default vault that has gone may be on a drive that is not mounted.
        Err(error)
            if error.code == Code::VaultNotFound
                && (context.names_a_root() || context.config()?.default_vault().is_none()) =>
        {
            let root = make_vault(context, None, !context.names_a_root())?.vault.root();
            context.notice(format!("Made a new vault at {}.", root.display()));
            Ok(root)
        }
        found => found,
    }
}
