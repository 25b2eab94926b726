//! `vault remote`, `vault status` and `vault clone`.

use std::fs;
use std::path::{Path, PathBuf};

use lore_engine::{Code, Error, Result};
use lore_projections::disk::Disk;
use serde::Serialize;

use super::{KNOWLEDGE, SETTINGS};
use crate::context::Context;
use crate::git::{self, DEFAULT_BRANCH, Repository, address};
use crate::settings::VAULT_FORMAT;
use crate::vault::{Snapshot, create, format_of};

pub struct RemoteBranch {
    pub remote: String,
    /// `None` for the one that the vault last synced on.
    pub branch: Option<String>,
}

impl RemoteBranch {
    pub(super) fn branch(&self, root: &Path) -> String {
        self.branch.clone().or_else(|| git::sync_branch(root)).unwrap_or_else(|| DEFAULT_BRANCH.into())
    }

    pub(super) fn repository(&self, root: &Path) -> Result<Option<Repository>> {
        Repository::of(root, &self.remote, &self.branch(root))
    }
}

#[derive(Default, Serialize)]
pub struct GitState {
    root: PathBuf,
    pub initialized: bool,
    pub branch: String,
    pub remote: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upstream: Option<String>,
    pub ahead: usize,
    pub behind: usize,
    pub dirty_paths: Vec<String>,
}

impl GitState {
    pub(super) fn in_step(root: &Path, repository: &Repository, dirty_paths: Vec<String>) -> Self {
        let (remote, branch) = (repository.remote.clone(), repository.branch.clone());
        let (remote_url, upstream) =
            (repository.url().map(address::without_credentials), Some(format!("{remote}/{branch}")));
        Self {
            root: root.into(),
            initialized: true,
            branch,
            remote,
            remote_url,
            upstream,
            ahead: 0,
            behind: 0,
            dirty_paths,
        }
    }
}

#[derive(Serialize)]
pub struct RemoteAdded {
    pub remote: String,
    pub url: String,
    pub branch: String,
}

#[derive(Serialize)]
pub struct Remote {
    pub name: String,
    pub url: String,
}

#[derive(Serialize)]
pub struct Cloned {
    pub root: PathBuf,
    remote: String,
    branch: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_vault: Option<PathBuf>,
}

/// A name that is taken gets the new URL.
pub fn add(context: &Context, target: &RemoteBranch, url: &str) -> Result<RemoteAdded> {
    let (url, root) = (address::checked_url(url)?, Snapshot::open(context)?.root());
    let repository = Repository::of_or_new(&root, &target.remote, &target.branch(&root))?;
    repository.settle_on_branch(&root)?;
    repository.set_url(&url)?;
    if let Some(old) = repository.url().filter(|old| *old != url) {
        context.notice(format!("{} was {}.", target.remote, address::without_credentials(old)));
    }
    Ok(RemoteAdded { remote: repository.remote, url, branch: repository.branch })
}

pub fn list(context: &Context) -> Result<Vec<Remote>> {
    let repository = Repository::of(&context.find_vault()?, "origin", DEFAULT_BRANCH)?;
    let remote = |(name, url): (&str, &str)| Remote { name: name.into(), url: address::without_credentials(url) };
    Ok(repository.iter().flat_map(Repository::remotes).map(remote).collect())
}

/// As of the last fetch: it uses no network.
pub fn status(context: &Context, target: &RemoteBranch) -> Result<GitState> {
    let root = Snapshot::open(context)?.root();
    let Some(repository) = target.repository(&root)? else {
        return Ok(GitState {
            branch: target.branch(&root),
            remote: target.remote.clone(),
            root,
            ..GitState::default()
        });
    };
    let (commits, dirty) =
        (repository.commits()?, repository.git.changed_paths(&[&SETTINGS[..], &KNOWLEDGE].concat())?);
    let ([ahead, behind], state) = (repository.count_apart(&commits)?, GitState::in_step(&root, &repository, dirty));
    Ok(GitState { ahead, behind, upstream: state.upstream.clone().filter(|_| commits[1].is_some()), ..state })
}

pub fn clone(
    context: &Context,
    target: &RemoteBranch,
    url: &str,
    path: Option<PathBuf>,
    set_default: bool,
) -> Result<Cloned> {
    let url = address::checked_url(url)?;
    address::check_name(&target.remote, "remote")?;
    let usual = || git::usual_branch_at(&std::env::temp_dir(), &url, context.timeout);
    let branch = &*target.branch.clone().map_or_else(usual, Ok)?;
    address::check_name(branch, "branch")?;
    let config = set_default.then(|| context.config()).transpose()?;
    let path = path.map_or_else(|| context.place_for_new_vault(), Ok)?;
    let failed = |error| Error::storage("create", &path, &error);
    if path.exists() && path.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
        let next_step =
            "Name a new folder. To join a vault that is there, run `lore vault remote add` and `lore vault sync` in it";
        return Err(Error::new(
            Code::Conflict,
            format!("{} exists and is not an empty folder", path.display()),
            next_step,
        ));
    }
    // Made beside its place, so that a failure or a kill leaves nothing that looks like a vault.
    let place = dunce::canonicalize(&path).or_else(|_| std::path::absolute(&path)).map_err(failed)?;
    let partial = place.with_added_extension("lore-partial");
    let _ = fs::remove_dir_all(&partial);
    let cloned = fs::create_dir_all(&partial).map_err(failed).and_then(|()| {
        Repository::clone_into(&partial, &url, &target.remote, branch, context.timeout)?;
        let format = format_of_clone(&partial, &url)?;
        Repository::of_or_new(&partial, &target.remote, branch)?.settle_on_branch(&partial)?;
        move_into_place(&partial, &place).map_err(failed).map(|()| format)
    });
    let format = cloned.inspect_err(|_| _ = fs::remove_dir_all(&partial))?;
    let root = dunce::canonicalize(&place).map_err(failed)?;
    match format {
        VAULT_FORMAT => _ = create::make_vault(context, Some(root.clone()), false)?,
        _ => context.notice("Lore 0.6 wrote this vault. Run `lore migrate apply` in it, and then `lore vault sync`."),
    }
    let default_vault = config.map(|config| context.make_default(config, &root)).transpose()?;
    Ok(Cloned { root, remote: target.remote.clone(), branch: branch.into(), default_vault })
}

fn format_of_clone(folder: &Path, url: &str) -> Result<u32> {
    if !folder.join("lore.yaml").is_file() {
        return Err(Error::new(Code::VaultNotFound, format!("{url} holds no vault"), "Check the URL and the branch"));
    }
    format_of(&Disk::new(folder)).map_err(|error| match error.code {
        Code::UnsupportedVaultVersion => Error::newer_format(format!("the vault at {url}")),
        _ => error,
    })
}

/// An empty folder that is there stays the same folder, since a shell may be in it.
fn move_into_place(partial: &Path, place: &Path) -> std::io::Result<()> {
    if !place.exists() {
        return fs::rename(partial, place);
    }
    let mut names = partial.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>()?;
    names.sort_by_key(|name| name == "lore.yaml");
    names.iter().try_for_each(|name| fs::rename(partial.join(name), place.join(name)))?;
    fs::remove_dir(partial)
}
