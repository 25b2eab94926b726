//! Renaming, merging, deleting and tidying pages, with the links that follow.

use std::collections::BTreeSet;

use lore_decide::{merge, restructure, tidy};
use lore_engine::provenance::changes_of;
use lore_engine::state::Page;
use lore_engine::text::names;
use lore_engine::{Code, Error, Result, VaultDraft};
use serde::Serialize;

use crate::context::Context;
use crate::find::wiki::{find_page, vault_path};
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer, change_or_try};

#[derive(Serialize)]
pub struct Moved {
    /// Every path that changed, those of pages whose links followed included.
    pub pages: BTreeSet<String>,
    /// Those of them that are no page's path any more.
    #[serde(skip)]
    pub gone: BTreeSet<String>,
}

fn restructured(
    context: &Context,
    given: &str,
    decide: impl FnOnce(&Snapshot, Page, Vec<Page>) -> Result<VaultDraft>,
) -> Result<Appended<Moved>> {
    let mut vault = Writer::open(context)?;
    let page = find_page(&vault, given)?;
    let linking = vault.inbound(&page)?;
    let draft = decide(&vault, page, linking)?;
    let id = vault.stage(draft)?;
    let mut changes = changes_of(&vault.log, id)?;
    // Pages with links woven to one that goes are due a settlement, which another device would otherwise make.
    if let Some(settlement) = merge::merge(&vault.log, &[id], vault.stamp()?)? {
        let settled = vault.stage(settlement)?;
        changes.extend(changes_of(&vault.log, settled)?);
    }
    vault.commit()?;
    let before: BTreeSet<_> = changes.iter().filter_map(|change| Some(change.before.as_ref()?.0.clone())).collect();
    let after: BTreeSet<_> = changes.iter().filter_map(|change| Some(change.after.as_ref()?.0.clone())).collect();
    Ok(Appended { reply: Moved { pages: &before | &after, gone: &before - &after }, transaction: Some(id) })
}

pub fn rename(context: &Context, given: &str, new: &str) -> Result<Appended<Moved>> {
    restructured(context, given, |vault, page, linking| {
        let path = vault_path(vault.disk.root(), new)?;
        // Where case is ignored, the file that seems to be in the way is the page's own.
        if let Some(obstacle) = vault
            .obstacle_on_disk(&path)?
            .filter(|_| names::fold(&path) != names::fold(&page.path) && !names::is_generated(&path))
        {
            return Err(Error::new(Code::Conflict, obstacle, "Nothing was renamed"));
        }
        restructure::rename(&vault.log, page, &path, linking, vault.stamp()?)
    })
}

pub fn merge(context: &Context, given: &str, into: &str) -> Result<Appended<Moved>> {
    restructured(context, given, |vault, page, linking| {
        let into = find_page(vault, into)?;
        restructure::merge(&vault.log, page, into, linking, vault.stamp()?)
    })
}

pub fn delete(context: &Context, given: &str) -> Result<Appended<Moved>> {
    restructured(context, given, |vault, page, linking| restructure::delete(&vault.log, page, linking, vault.stamp()?))
}

#[derive(Serialize)]
pub struct Tidied {
    pub pages: Vec<String>,
    pub dry_run: bool,
}

pub fn tidy(context: &Context, dry_run: bool) -> Result<Appended<Tidied>> {
    change_or_try(context, dry_run, |vault| {
        let draft = tidy::tidy(&vault.log, vault.stamp()?)?;
        let outcomes = draft.iter().flat_map(|draft| &draft.events).filter_map(|event| event.outcome());
        let reply = Tidied { pages: outcomes.map(|outcome| outcome.path.clone()).collect(), dry_run };
        Ok(Appended { reply, transaction: draft.filter(|_| !dry_run).map(|draft| vault.stage(draft)).transpose()? })
    })
}
