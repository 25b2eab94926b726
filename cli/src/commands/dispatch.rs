//! From each command to its use case.

use std::process::ExitCode;

use clap::CommandFactory;
use lore_app::add::compile::{self, CompileTarget};
use lore_app::add::packet_budget::Budget;
use lore_app::add::packet_budget::SHELL_BYTES;
use lore_app::add::remember::RememberRequest;
use lore_app::add::sources::AddRequest;
use lore_app::add::{self, bindings, import, projects, remember};
use lore_app::collect::Kind;
use lore_app::context::Context;
use lore_app::correct::{self, garden, restructure, synthesis, undo, withdraw};
use lore_app::find::ask::AskRequest;
use lore_app::find::context::ContextRequest;
use lore_app::find::history::{self, LogRequest};
use lore_app::find::query::{self, QueryRequest};
use lore_app::find::search::{self, BriefHit, SearchRequest, USUAL_HITS};
use lore_app::find::{ask, brief, review, sources, wiki};
use lore_app::look_after::{health, migrate, recover, usage, verify};
use lore_app::reply::Appended;
use lore_app::share::{export, transfer};
use lore_decide::compile::MAX_CHANGE_SET_BYTES;
use lore_engine::events::{Belonging, Mark};
use lore_engine::{Error, Result};

use super::args::*;
use super::input::given_text;
use super::output::{Output, print};

pub(super) fn dispatch(command: Command, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        Command::Init(args) => super::agents::init(args, context, out),
        Command::Agent(command) => super::agents::agent(command, context, out),
        Command::Skill(command) => super::agents::skill(command, context, out),
        Command::Capture(command) => super::lessons::run(command, context, out),
        Command::Inbox(command) => super::lessons::inbox(command, context, out),
        Command::Hook { .. } => Ok(ExitCode::SUCCESS),
        Command::Brief { project, budget } => out.reply(brief::brief(context, project.as_deref(), budget)?),
        Command::Mcp => crate::mcp::serve(context).map(|()| ExitCode::SUCCESS),
        Command::Migrate(MigrateCommand::Plan | MigrateCommand::Status) => out.reply(migrate::plan(context)?),
        Command::Migrate(MigrateCommand::Apply) => out.reply(out.while_busy("Migrating", || migrate::apply(context))?),
        Command::Ingest(args) => super::ingest::run(args, context, out),
        Command::Embed(args) => super::embed::run(args, context, out),
        Command::Search(args) => {
            let is_cut = out.json && !args.brief && out.length.max_bytes.is_none();
            search_command(args, is_cut.then_some(SHELL_BYTES / USUAL_HITS - 100), context, out)
        }
        Command::Query(QueryCommand::Prepare { words, fallback, wiki_limit, raw_limit, budget, no_track, filters }) => {
            let request = QueryRequest {
                question: words.join(" "),
                fallback,
                wiki_limit,
                raw_limit,
                budget,
                filters: filters.into(),
                track: !no_track,
            };
            out.reply(query::prepare(context, request)?)
        }
        Command::Wiki(command) => wiki_command(command, context, out),
        Command::Source(command) => source_command(command, context, out),
        Command::Compile(command) => compile_command(command, context, out),
        Command::Diff { run } => out.reply(super::views::Diff(compile::diff(context, &run)?)),
        Command::Apply { run } => out.reply(compile::apply(context, &run)?),
        Command::Rollback { run, flags } => out.reply(undo::rollback(context, &run, flags.cascade, flags.dry_run)?),
        Command::Undo { id, flags } => out.reply(undo::undo(context, id.as_deref(), flags.cascade, flags.dry_run)?),
        Command::Review(ReviewCommand::List) => out.reply(review::list(context)?),
        Command::Review(ReviewCommand::Resolve { path }) => out.reply(correct::review::resolve(context, &path)?),
        Command::Log(LogArgs { page, source, actor, device, command: Some(_), .. })
            if device || page.is_some() || source.is_some() || actor.is_some() =>
        {
            let cause = "--page, --source, --actor and --device apply only to the list that `lore log` shows";
            Err(Error::invalid(cause, "Leave them out"))
        }
        Command::Log(LogArgs { limit, page, source, actor, device, command }) => match command {
            None => out.reply(history::log(context, LogRequest { limit, page, source, actor, device })?),
            Some(LogCommand::Show { id }) => out.reply(history::show(context, &id)?),
            Some(LogCommand::Export { file, format }) => {
                out.reply(out.while_busy("Exporting", || transfer::export(context, &file, format))?)
            }
            Some(LogCommand::Import { file }) => {
                out.reply(out.while_busy("Importing", || transfer::import(context, &file))?)
            }
        },
        Command::Replay { at, output } => {
            out.reply(out.while_busy("Replaying", || history::replay(context, &at, &output))?)
        }
        Command::Import { folder } => out.reply(out.while_busy("Importing", || import::import(context, &folder))?),
        Command::Export { folder } => out.reply(out.while_busy("Exporting", || export::export(context, &folder))?),
        Command::Convert { format, cpu_seconds } => {
            Ok(print(&lore_convert::serve(format, cpu_seconds)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
        }
        Command::Remember { text, title, page, allow_sensitive, replaces, project, cite: cites } => {
            let request =
                RememberRequest { text: given_text(text)?, title, page, allow_sensitive, replaces, project, cites };
            out.reply(remember::remember(context, &request)?)
        }
        Command::Refresh(args) => super::ingest::refresh(args, context, out),
        Command::Watch { allow_model } => super::ingest::watch(allow_model, context, out),
        Command::Ask { words, save, at, filters } => {
            let request = AskRequest { question: words.join(" "), save, at, filters: filters.into() };
            out.reply(out.while_busy("Answering", || ask::ask(context, &request))?)
        }
        Command::Context { words, budget, no_track, filters } => {
            let request =
                ContextRequest { question: words.join(" "), budget, filters: filters.into(), track: !no_track };
            out.reply(lore_app::find::context::context(context, &request)?)
        }
        Command::Lint { fix, deep } => {
            out.reply(out.with_progress("comparisons", |progress| garden::lint(context, fix, deep, progress))?)
        }
        Command::Grow { write: true, apply, .. } => {
            out.reply(out.with_progress("pages", |progress| synthesis::write(context, apply, progress))?)
        }
        Command::Grow { dry_run, .. } => out.reply(garden::grow(context, dry_run)?),
        Command::Dashboard(args) => super::dashboard::run(args, context, out),
        Command::Completions { shell } => {
            out.reply(super::views::Script(super::help::completions(shell, Cli::command())))
        }
        Command::Status => out.reply(health::status(context)?),
        Command::Validate => out.reply(health::validate(context)?),
        Command::Audit => out.reply(out.while_busy("Checking quotes", || health::audit(context))?),
        Command::Verify => out.reply(out.while_busy("Verifying", || verify::verify(context))?),
        Command::Rebuild => out.reply(out.while_busy("Rebuilding", || verify::rebuild(context))?),
        Command::Recover(RecoverCommand::Status) => out.reply(recover::status(context)?),
        Command::Recover(RecoverCommand::Apply) => out.reply(out.while_busy("Recovering", || recover::apply(context))?),
        Command::Usage(UsageCommand::Stats { window, cold }) => out.reply(usage::stats(context, window, cold)?),
        Command::Vault(command) => super::vault::vault(command, context, out),
        Command::Purge(args) => super::vault::purge(args, context, out),
    }
}

fn search_command(args: SearchArgs, share: Option<usize>, context: &Context, out: &Output) -> Result<ExitCode> {
    let (words, limit, filters) = (args.words.join(" "), args.limit as usize, args.filters.into());
    let hits = search::search(
        context,
        &SearchRequest { words, limit, filters, exact: args.exact, share, marks_words: !out.json },
    )?;
    if args.brief { out.reply(hits.into_iter().map(BriefHit::from).collect::<Vec<_>>()) } else { out.reply(hits) }
}

fn wiki_command(command: WikiCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        WikiCommand::Search(args) => search_command(args, None, context, out),
        WikiCommand::List => out.reply(wiki::list(context)?),
        WikiCommand::Show { path, at } => out.reply(wiki::show(context, &path, at.as_deref())?),
        WikiCommand::Blame { path } => out.reply(wiki::blame(context, &path)?),
        WikiCommand::History { path } => {
            out.reply(history::log(context, LogRequest { page: Some(path), ..LogRequest::default() })?)
        }
        WikiCommand::Links { path } => out.reply(wiki::links(context, &path)?),
        WikiCommand::Rename { path, new } => out.reply(restructure::rename(context, &path, &new)?),
        WikiCommand::Merge { path, into } => out.reply(restructure::merge(context, &path, &into)?),
        WikiCommand::Delete { path } => out.reply(restructure::delete(context, &path)?),
        WikiCommand::Tidy { dry_run } => out.reply(restructure::tidy(context, dry_run)?),
    }
}

fn source_command(command: SourceCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    let add = |input, kind, title, revision, Sensitive { allow_sensitive }| {
        let request = AddRequest { input, kind, title, revision, allow_sensitive, project: None };
        out.reply(out.while_busy("Reading", || add::sources::add(context, request))?)
    };
    match command {
        SourceCommand::Add { input, kind, title, revision, sensitive } => add(input, kind, title, revision, sensitive),
        SourceCommand::AddText { text, title, sensitive } => {
            add(given_text(text)?, Some(Kind::Text), title, None, sensitive)
        }
        SourceCommand::Sync { id: Some(id), sensitive, .. } => {
            out.reply(add::sources::sync(context, &id, sensitive.allow_sensitive)?)
        }
        SourceCommand::Sync { id: None, sensitive, .. } => {
            out.reply(out.while_busy("Reading sources", || add::sources::sync_all(context, sensitive.allow_sensitive))?)
        }
        SourceCommand::Bind { id, path } => out.reply(bindings::bind(context, &id, &path)?),
        SourceCommand::Assign { ids, project, .. } => out.reply(projects::assign(context, &ids, project.as_deref())?),
        SourceCommand::Bindings => out.reply(bindings::list(context)?),
        SourceCommand::List => out.reply(sources::list(context)?),
        SourceCommand::Read { id, lines } => out.reply(sources::read_lines(context, &id, lines.as_deref())?),
        SourceCommand::Show { id } => out.reply(sources::show(context, &id)?),
        SourceCommand::History { id } => out.reply(sources::history(context, &id)?),
        SourceCommand::Impact { id } => out.reply(sources::impact(context, &id)?),
        SourceCommand::Tombstone { id } => out.reply(withdraw::mark(context, &id, Mark::Tombstoned)?),
        SourceCommand::Restore { id } => out.reply(withdraw::mark(context, &id, Mark::Restored)?),
        SourceCommand::Withdraw { id, dry_run, brief: false } => out.reply(withdraw::withdraw(context, &id, dry_run)?),
        SourceCommand::Withdraw { id, dry_run, brief: true } => {
            let Appended { reply, transaction } = withdraw::withdraw(context, &id, dry_run)?;
            out.reply(Appended { reply: withdraw::BriefWithdrawal::from(reply), transaction })
        }
    }
}

fn compile_command(command: CompileCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    let within = |given: PacketBudget| given.budget.map_or(Ok(Budget::DEFAULT), Budget::of);
    match command {
        CompileCommand::Prepare { mut source_id, input, project, budget, snapshot, recompile, review } => {
            let budget = within(budget)?;
            if let Some(input) = input {
                let project = Some(project.map_or(Belonging::ByRepository, Belonging::In));
                let request =
                    AddRequest { input, kind: None, title: None, revision: None, allow_sensitive: false, project };
                let added = out.while_busy("Reading", || add::sources::add(context, request))?.reply;
                if let [first, others @ ..] = &added.skipped[..] {
                    context.notice(format!(
                        "Left out of {}: {}; and {} more.",
                        first.input,
                        first.reason,
                        others.len()
                    ));
                }
                source_id = Some(added.source.source_id.to_string());
            }
            let source = CompileTarget::Source { id: source_id.unwrap_or_default(), snapshot, recompile };
            out.reply(compile::prepare(context, review.map_or(source, CompileTarget::FlaggedPage), budget)?)
        }
        CompileCommand::Show { run, budget } => out.reply(compile::show(context, &run, within(budget)?)?),
        CompileCommand::Evidence { run, locator } => out.reply(compile::evidence(context, &run, &locator)?),
        CompileCommand::Submit { run, file } => {
            let (name, text) = super::input::read_file(&file, "a Change Set", MAX_CHANGE_SET_BYTES)?;
            out.reply(compile::submit(context, &run, &text, &name)?)
        }
        CompileCommand::List => out.reply(compile::list(context)?),
        CompileCommand::Cancel { run } => out.reply(compile::cancel(context, &run)?),
    }
}
