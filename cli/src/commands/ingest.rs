//! `ingest`, `refresh` and `watch` on a terminal: a progress bar, and a question before anything is written.

use std::process::ExitCode;

use lore_app::add::ingest::refresh::{self, Planned, RefreshRequest};
use lore_app::add::ingest::{self, Belonging, CompilerChoice, IngestRequest, Plan};
use lore_app::context::Context;
use lore_engine::Result;

use super::args::Sensitive;
use super::output::Output;
use super::prompt::{agrees, has_a_person};
use super::views::Round;

#[derive(clap::Args)]
pub(super) struct IngestArgs {
    /// Files, folders, globs or URLs
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<String>,
    /// Write the pages, rather than show the diff first
    #[arg(long)]
    apply: bool,
    /// How pages are written [default: model if one is set, otherwise extractive]
    #[arg(long, value_parser = super::choices::compiler())]
    compiler: Option<CompilerChoice>,
    /// The project that they belong to [default: the name of their git repository, if they are in one]
    #[arg(long)]
    project: Option<String>,
    /// Let every project see them, even if they are in a git repository
    #[arg(long, conflicts_with = "project")]
    no_project: bool,
    /// The source that the one input is a new edition of
    #[arg(long, value_name = "SOURCE")]
    replaces: Option<String>,
    #[command(flatten)]
    sensitive: Sensitive,
}

#[derive(clap::Args)]
pub(super) struct RefreshArgs {
    /// Write the changes, rather than show the diff first
    #[arg(long)]
    apply: bool,
    /// Withdraw the sources whose files are gone
    #[arg(long)]
    prune: bool,
    /// Read the stored originals of documents again, as this release reads them
    #[arg(long)]
    reconvert: bool,
    /// Follow this folder, file or address no more; can be repeated
    #[arg(long, value_name = "INPUT")]
    forget: Vec<String>,
    /// Only list what is followed
    #[arg(long, conflicts_with_all = ["apply", "prune", "forget", "reconvert"])]
    list: bool,
}

pub(super) fn run(args: IngestArgs, context: &Context, out: &Output) -> Result<ExitCode> {
    let IngestArgs { inputs, apply, compiler, project, no_project, replaces, sensitive: Sensitive { allow_sensitive } } =
        args;
    let project = project.map_or(if no_project { Belonging::Nowhere } else { Belonging::ByRepository }, Belonging::In);
    let request = IngestRequest { inputs, compiler, allow_sensitive, project, replaces };
    if apply {
        return out.reply(out.with_progress("files", |progress| ingest::at_once(context, &request, progress))?);
    }
    offer(out.with_progress("files", |progress| ingest::plan(context, &request, progress))?, out)
}

pub(super) fn refresh(args: RefreshArgs, context: &Context, out: &Output) -> Result<ExitCode> {
    if args.list {
        return out.reply(refresh::list(context)?);
    }
    let request = RefreshRequest {
        prune: args.prune,
        reconvert: args.reconvert,
        forget: args.forget,
        ..RefreshRequest::default()
    };
    if args.apply {
        return out.reply(out.with_progress("files", |progress| refresh::at_once(context, &request, progress))?);
    }
    if !request.forget.is_empty() {
        context.notice("Nothing is forgotten until you add --apply.");
    }
    match out.with_progress("files", |progress| refresh::plan(context, &request, progress))? {
        Planned::Idle(reply) => out.reply(*reply),
        Planned::Plan(plan) => offer(*plan, out),
    }
}

fn offer(plan: Plan, out: &Output) -> Result<ExitCode> {
    let exit = out.reply(plan.preview()?)?;
    if plan.has_work() && has_a_person(out) && agrees("Apply these changes now?") {
        return out.reply(plan.apply()?);
    }
    Ok(exit)
}

/// A round that fails is reported, and the next may succeed.
pub(super) fn watch(allow_model: bool, context: &Context, out: &Output) -> Result<ExitCode> {
    out.announce("Watching; Ctrl-C stops it");
    ingest::watch::watch(context, allow_model, &|round| {
        round.map_or_else(|error| Ok(out.failure(&error)), |done| out.reply(Round(done))).map(drop)
    })?;
    Ok(ExitCode::SUCCESS)
}
