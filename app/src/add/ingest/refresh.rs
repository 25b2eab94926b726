//! `refresh`: ingests again all that was ingested on this device, and notes what has gone.

use std::path::{Path, PathBuf};

use lore_decide::{relink, sources};
use lore_engine::events::{Follow, Followed, Mark};
use lore_engine::{Code, Error, Result};
use serde::Serialize;

use super::look::{self, Look};
use super::stamps::Stamps;
use super::store::Ingestion;
use super::{Ingested, OnProgress, Options, Plan, Storing, cited, compile, finish};
use crate::add::bindings::{self, Absent};
use crate::add::following::{self, Reach};
use crate::collect::{Gates, LeftOut};
use crate::context::Context;
use crate::reply::Appended;
use crate::vault::Snapshot;

#[derive(Default)]
pub struct RefreshRequest {
    /// Withdraw the sources whose files are gone.
    pub prune: bool,
    /// Read the stored originals of documents again.
    pub reconvert: bool,
    /// Inputs to follow no more.
    pub forget: Vec<String>,
    /// Leave addresses alone.
    pub only_files: bool,
    /// Store the snapshots of files that a model compiled, and leave their pages.
    pub spares_model: bool,
}

#[derive(Serialize)]
pub struct FollowedInput {
    pub input: String,
    /// `folder`, `glob`, `file`, `address` or `cited`.
    pub kind: &'static str,
}

pub enum Planned<'a> {
    /// No file has changed, which was seen without reading any.
    Idle(Box<Ingested>),
    Plan(Box<Plan<'a>>),
}

/// What one round did, and the folders in which a change would call for another.
pub(super) struct Round {
    pub done: Appended<Ingested>,
    pub folders: Vec<PathBuf>,
}

pub fn list(context: &Context) -> Result<Vec<FollowedInput>> {
    let vault = Snapshot::open(context)?;
    let kind = |follow: &Follow| match &follow.what {
        Followed::Folder { pattern: None, .. } => "folder",
        Followed::Folder { .. } => "glob",
        Followed::File(_) => "file",
        Followed::Address(_) => "address",
        Followed::Cited(_) => "cited",
    };
    let follows = following::in_force(&vault)?.into_iter().chain(look::adopted(&vault)?);
    let mut inputs: Vec<_> =
        follows.map(|follow| FollowedInput { input: follow.input(), kind: kind(&follow) }).collect();
    inputs.sort_by(|a, b| (&a.input, a.kind).cmp(&(&b.input, b.kind)));
    inputs.dedup_by(|a, b| (&a.input, a.kind) == (&b.input, b.kind));
    Ok(inputs)
}

pub fn plan<'a>(context: &'a Context, request: &RefreshRequest, progress: OnProgress) -> Result<Planned<'a>> {
    let job = Job::of(context, request)?;
    if job.is_idle {
        return Ok(Planned::Idle(Ingested { diff: Some(String::new()), ..job.reply(false) }.into()));
    }
    let (ingestion, stamps) = job.run(request, Storing::Plan, progress)?;
    let mut plan = Plan::of(ingestion, stamps)?;
    plan.keep_stamps_if_idle()?;
    Ok(Planned::Plan(plan.into()))
}

pub fn at_once(context: &Context, request: &RefreshRequest, progress: OnProgress) -> Result<Appended<Ingested>> {
    round(context, request, progress).map(|round| round.done)
}

pub(super) fn round(context: &Context, request: &RefreshRequest, progress: OnProgress) -> Result<Round> {
    let mut job = Job::of(context, request)?;
    let folders = std::mem::take(&mut job.look.folders);
    if job.is_idle {
        return Ok(Round { done: Appended { reply: job.reply(true), transaction: None }, folders });
    }
    let (ingestion, stamps) = job.run(request, Storing::AtOnce, progress)?;
    Ok(Round { done: finish(ingestion, stamps)?, folders })
}

struct Job<'a> {
    context: &'a Context,
    root: PathBuf,
    look: Look,
    /// What begins or ends to be followed.
    changes: Vec<Follow>,
    /// What is forgotten and pruned. The user has said that its files are gone, mounted or not.
    given_up: Vec<PathBuf>,
    is_idle: bool,
}

impl<'a> Job<'a> {
    fn of(context: &'a Context, request: &RefreshRequest) -> Result<Self> {
        let vault = Snapshot::as_committed(context, &context.find_vault()?)?;
        let (known, mut follows) = (Stamps::read(&vault)?, following::in_force(&vault)?);
        let mut changes = if known.has_adopted { Vec::new() } else { look::adopted(&vault)? };
        follows.extend(changes.clone());
        let forgotten = take_forgotten(&mut follows, &request.forget)?;
        if follows.is_empty() && forgotten.is_empty() {
            context.notice("Nothing is followed here yet. `lore ingest` follows what it is given.");
        }
        follows.retain(|follow| !(request.only_files && matches!(follow.what, Followed::Address(_))));
        // Each file is looked at, since its pages may be of an older text.
        let known = if request.reconvert { Stamps::default() } else { known };
        let mut look = Look::at(&vault, follows, &known)?;
        look.unchanged.since = known.since;
        look.reaches.extend(forgotten.iter().filter(|_| request.prune).filter_map(Reach::of));
        let given_up = forgotten.iter().map(|follow| follow.place.clone().into()).collect();
        changes.extend(forgotten.into_iter().map(|follow| Follow { is_on: false, ..follow }));
        let is_idle = known.is_settled
            && !request.prune
            && look.unchanged.count() == known.count()
            && look.to_read.is_empty()
            && look.cited.is_empty()
            && look.failed.is_empty()
            && changes.is_empty();
        Ok(Self { context, root: vault.root(), look, changes, given_up, is_idle })
    }

    fn reply(&self, applied: bool) -> Ingested {
        let (root, count, failed) = (self.root.clone(), self.look.unchanged.sources.len(), self.look.failed.clone());
        Ingested { root, applied, sources: count, unchanged: count, failed, ..Ingested::default() }
    }

    fn run<'p>(
        self,
        request: &RefreshRequest,
        mode: Storing,
        progress: OnProgress<'p>,
    ) -> Result<(Ingestion<'a, 'p>, Stamps)> {
        let (context, reply) = (self.context, self.reply(mode == Storing::AtOnce));
        let Look { to_read, cited, reaches, unchanged: mut stamps, .. } = self.look;
        let total = to_read.iter().map(|(_, files)| files.len()).sum();
        let mut ingestion = Ingestion::new(context, reply, mode, progress, total)?;
        if request.reconvert {
            super::reconvert::all(&mut ingestion, &Gates::of(context, &self.root, false)?)?;
        }
        let needs_model = !request.spares_model && to_read.iter().any(|(follow, _)| follow.uses_model);
        let model = needs_model.then(|| context.model()).transpose()?.flatten();
        for (Follow { project, uses_model, allows_sensitive, .. }, files) in to_read {
            // Quotations must not take the place of what a model wrote.
            let only_captures = uses_model && model.is_none();
            ingestion.options = Options { project, keeps_projects: true, only_captures, ..Options::default() };
            let gates = Gates::of(context, &self.root, allows_sensitive)?;
            compile(files, &gates, model.as_ref().filter(|_| uses_model), &mut ingestion)?;
        }
        let gates = Gates::of(context, &self.root, false)?;
        ingestion.step(|ingestion, vault| {
            for (lines, path, stamp) in cited {
                match cited::check(&lines, &path, &gates, ingestion, vault) {
                    Err(error) if error.code == Code::InvalidArgument => ingestion
                        .reply
                        .failed
                        .push(LeftOut { input: path.display().to_string(), reason: error.to_string() }),
                    checked => checked.map(|()| stamps.others.extend(stamp))?,
                }
            }
            let Absent { missing, out_of_sight } = bindings::absent(vault, &reaches, &ingestion.found, &self.given_up)?;
            ingestion.reply.missing = missing;
            ingestion.reply.failed.extend(out_of_sight.iter().map(|folder| {
                let input = folder.display().to_string();
                let reason = format!("{input} is not the folder that it was, so nothing of it was changed. Mount its drive, or delete it if its files are gone for good.");
                LeftOut { input, reason }
            }));
            if request.prune {
                prune(ingestion, vault)?;
            }
            following::stage(vault, self.changes)
        })?;
        stamps.is_settled = ingestion.reply.missing.is_empty() && ingestion.reply.failed.is_empty();
        stamps.has_adopted = true;
        ingestion.add_stamps(&mut stamps);
        Ok((ingestion, stamps))
    }
}

fn prune(ingestion: &mut Ingestion, vault: &mut Snapshot) -> Result<()> {
    for missing in std::mem::take(&mut ingestion.reply.missing) {
        let source = vault.log.find_source(&missing.source_id)?;
        if let Some(draft) = sources::mark(&vault.log, &source, Mark::Withdrawn, ingestion.stamp(vault)?)? {
            let id = ingestion.stage(vault, draft)?;
            relink::mend(&vault.log, &[id], ingestion.stamp(vault)?)?
                .map(|mended| ingestion.stage(vault, mended))
                .transpose()?;
        }
        ingestion.reply.pruned.push(missing);
    }
    Ok(())
}

/// Takes out of `follows` those that are, or are under, one of `inputs`.
fn take_forgotten(follows: &mut Vec<Follow>, inputs: &[String]) -> Result<Vec<Follow>> {
    let mut forgotten = Vec::new();
    for input in inputs {
        // It may be gone, so only the part that is still there can be resolved.
        let given = std::path::absolute(input).unwrap_or_default();
        let real = given
            .ancestors()
            .find_map(|above| Some(dunce::canonicalize(above).ok()?.join(given.strip_prefix(above).ok()?)));
        let is_it = |follow: &mut Follow| {
            follow.place == *input || real.as_ref().is_some_and(|real| Path::new(&follow.input()).starts_with(real))
        };
        let count = forgotten.len();
        forgotten.extend(follows.extract_if(.., is_it));
        if forgotten.len() == count {
            return Err(Error::invalid(format!("{input} is not followed"), "Run `lore refresh --list` to see what is"));
        }
    }
    Ok(forgotten)
}
