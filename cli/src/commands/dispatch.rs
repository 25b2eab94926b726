//! From each command to its use case.

use std::process::ExitCode;

use clap::CommandFactory;
use lore_engine::decide::compile::MAX_CHANGE_SET_BYTES;
use lore_engine::events::Mark;
use lore_engine::{Error, Result};

use super::args::*;
use super::input::given_text;
use super::output::{Output, print};
use crate::app::compile::Subject;
use crate::app::history::LogRequest;
use crate::app::query::QueryRequest;
use crate::app::snapshots::AddRequest;
use crate::app::{
    ask, bindings, bundle, compile, garden, health, history, migrate, query, recover, remember, restructure, review,
    snapshots, sources, transfer, undo, usage, verify, wiki,
};
use crate::collect::Kind;
use crate::context::Context;
use crate::convert;

pub(super) fn dispatch(command: Command, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        Command::Init(args) => super::agents::init(args, context, out),
        Command::Agent(command) => super::agents::agent(command, context, out),
        Command::Skill(command) => super::agents::skill(command, context, out),
        Command::Capture(command) => super::capture::capture(command, context, out),
        Command::Inbox(command) => super::capture::inbox(command, context, out),
        Command::Mcp => crate::mcp::serve(context).map(|()| ExitCode::SUCCESS),
        Command::Migrate(MigrateCommand::Plan | MigrateCommand::Status) => out.reply(migrate::plan(context)?),
        Command::Migrate(MigrateCommand::Apply) => out.reply(out.while_busy("Migrating", || migrate::apply(context))?),
        Command::Ingest(args) => super::ingest::run(args, context, out),
        Command::Search(args) => wiki_command(WikiCommand::Search(args), context, out),
        Command::Query(QueryCommand::Prepare { words, fallback, wiki_limit, raw_limit, budget, no_track }) => {
            let request =
                QueryRequest { question: words.join(" "), fallback, wiki_limit, raw_limit, budget, track: !no_track };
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
        Command::Review(ReviewCommand::Resolve { path }) => out.reply(review::resolve(context, &path)?),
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
        Command::Import { folder } => out.reply(out.while_busy("Importing", || bundle::import(context, &folder))?),
        Command::Export { folder } => out.reply(out.while_busy("Exporting", || bundle::export(context, &folder))?),
        Command::Convert { format, cpu_seconds } => {
            Ok(print(&convert::serve(format, cpu_seconds)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
        }
        Command::Remember { text, title, page, allow_sensitive } => {
            out.reply(remember::remember(context, &given_text(text)?, title, page, allow_sensitive)?)
        }
        Command::Ask { words, save } => {
            out.reply(out.while_busy("Answering", || ask::ask(context, &words.join(" "), save))?)
        }
        Command::Lint { fix, deep } => {
            out.reply(out.with_progress("comparisons", |progress| garden::lint(context, fix, deep, progress))?)
        }
        Command::Grow { dry_run } => out.reply(garden::grow(context, dry_run)?),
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

fn wiki_command(command: WikiCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        WikiCommand::Search(args) => {
            out.reply(query::search(context, &args.words.join(" "), args.limit, args.include_inactive)?)
        }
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
    }
}

fn source_command(command: SourceCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    let add = |input, kind, title, revision, Sensitive { allow_sensitive }| {
        let request = AddRequest { input, kind, title, revision, allow_sensitive };
        out.reply(out.while_busy("Reading", || snapshots::add(context, request))?)
    };
    match command {
        SourceCommand::Add { input, kind, title, revision, sensitive } => add(input, kind, title, revision, sensitive),
        SourceCommand::AddText { text, title, sensitive } => {
            add(given_text(text)?, Some(Kind::Text), title, None, sensitive)
        }
        SourceCommand::Sync { id: Some(id), sensitive, .. } => {
            out.reply(snapshots::sync(context, &id, sensitive.allow_sensitive)?)
        }
        SourceCommand::Sync { id: None, sensitive, .. } => {
            out.reply(out.while_busy("Reading sources", || snapshots::sync_all(context, sensitive.allow_sensitive))?)
        }
        SourceCommand::Bind { id, path } => out.reply(bindings::bind(context, &id, &path)?),
        SourceCommand::Bindings => out.reply(bindings::list(context)?),
        SourceCommand::List => out.reply(sources::list(context)?),
        SourceCommand::Show { id } => out.reply(sources::show(context, &id)?),
        SourceCommand::History { id } => out.reply(sources::history(context, &id)?),
        SourceCommand::Impact { id } => out.reply(sources::impact(context, &id)?),
        SourceCommand::Tombstone { id } => out.reply(sources::mark(context, &id, Mark::Tombstoned)?),
        SourceCommand::Restore { id } => out.reply(sources::mark(context, &id, Mark::Restored)?),
        SourceCommand::Withdraw { id, dry_run } => out.reply(sources::withdraw(context, &id, dry_run)?),
    }
}

fn compile_command(command: CompileCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        CompileCommand::Prepare { source_id, snapshot, recompile, review } => {
            let source = Subject::Source { id: source_id.unwrap_or_default(), snapshot, recompile };
            out.reply(compile::prepare(context, review.map_or(source, Subject::FlaggedPage))?)
        }
        CompileCommand::Show { run } => out.reply(compile::show(context, &run)?),
        CompileCommand::Evidence { run, locator } => out.reply(compile::evidence(context, &run, &locator)?),
        CompileCommand::Submit { run, file } => {
            let (name, text) = super::input::read_file(&file, "a Change Set", MAX_CHANGE_SET_BYTES)?;
            out.reply(compile::submit(context, &run, &text, &name)?)
        }
        CompileCommand::List => out.reply(compile::list(context)?),
        CompileCommand::Cancel { run } => out.reply(compile::cancel(context, &run)?),
    }
}
