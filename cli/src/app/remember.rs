//! `remember`: one fact, as a source and as a cited block, in one step.

use lore_engine::decide::compile::{self, ChangeSet, Run};
use lore_engine::decide::{remember, sources};
use lore_engine::log::Draft;
use lore_engine::text::{names, one_line, shorten};
use lore_engine::{Error, Result, VaultLog};
use lore_projections::records::SourceRecord;
use serde::Serialize;

use super::vault::Vault;
use super::wiki::vault_path;
use super::{Appended, init};
use crate::collect::{self, Gates, Kind};
use crate::context::{Context, random_id};

const TITLE_CHARS: usize = 60;

#[derive(Serialize)]
pub(crate) struct Remembered {
    pub source: SourceRecord,
    /// Its path.
    pub page: String,
}

/// The page that answers to `name`, unless it is only a source's digest.
fn page_named(log: &VaultLog, name: &str) -> Result<Option<String>> {
    if let Some((_, path)) = log.page_about(name)? {
        return Ok(Some(path));
    }
    let path = log.page_called(name)?;
    let listing = path.map(|path| log.listing_at(&path)).transpose()?.flatten();
    Ok(listing.filter(|listing| listing.page_type != "source").map(|listing| listing.path))
}

/// The fact goes on `page`, a path or a title; else on the page called `title`; else on one named after its first words.
pub(crate) fn remember(
    context: &Context,
    text: &str,
    title: Option<String>,
    page: Option<String>,
    allow_sensitive: bool,
) -> Result<Appended<Remembered>> {
    let root = init::find_or_make(context)?;
    let gates = Gates::of(context, &root, allow_sensitive)?;
    for (name, flag) in [(&title, "--title"), (&page, "--page")] {
        name.iter().try_for_each(|name| gates.check_name(name, flag))?;
    }
    let mut collected = collect::collect(Kind::Text, text, None, &gates)?.collected;
    let first_words = shorten(one_line(text).trim_end_matches(['.', '。']), TITLE_CHARS);
    collected.title = title.clone().unwrap_or_else(|| first_words.clone());
    let mut vault = Vault::open_at(context, &root)?;
    let (path, title) = match page {
        Some(path) if names::is_markdown(&path) => (vault_path(&root, &path)?, title),
        name => {
            let name = name.or(title).unwrap_or(first_words);
            let unused = || {
                compile::unused_path(&vault.log, &[format!("wiki/pages/{}.md", names::slug(&name))], |path| {
                    vault.disk.path(path).exists()
                })
            };
            (page_named(&vault.log, &name)?.map_or_else(unused, Ok)?, Some(name))
        }
    };

    let (source, mut draft) = (collected.source_id(), Draft::new(vault.stamp()?, remember::KIND, ""));
    let text = collected.text().unwrap_or_default().to_owned();
    let snapshot = sources::capture(&vault.log, &source, collected, &mut draft)?.capture.snapshot;
    let title = title.filter(|_| vault.log.listing_at(&path).is_ok_and(|listing| listing.is_none()));
    let change = remember::change(&text, &snapshot, &path, title, allow_sensitive);
    let set = ChangeSet { summary: "Remembered a fact".into(), changes: vec![change], ..ChangeSet::default() };
    let run = Run::at_once(&vault.log, random_id("run")?, source.clone(), snapshot, &draft)?;
    let mut errors = compile::compile(&vault.log, &vault.profile()?, &run, &set, &mut draft)?.errors;
    errors.extend(vault.obstacle_on_disk(&path)?);
    if !errors.is_empty() {
        return Err(Error::invalid(errors.join("; "), "Nothing was stored"));
    }
    let page = draft.events.iter().find_map(|event| event.outcome()).map_or(path, |outcome| outcome.path.clone());
    let transaction = Some(vault.append(draft)?);
    Ok(Appended { reply: Remembered { source: (&vault.log.find_source(&source)?).into(), page }, transaction })
}
