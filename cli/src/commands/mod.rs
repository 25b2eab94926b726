//! The command line: parse, run a use case, print its reply for a person or as JSON.

mod agents;
mod args;
mod choices;
mod dashboard;
mod dispatch;
mod embed;
mod help;
mod ingest;
mod input;
mod length;
mod lessons;
mod output;
mod progress;
mod prompt;
mod screen;
mod vault;
mod views;
mod wrap;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};
use lore_app::context::{Context, VERSION};
use lore_engine::Error;
use lore_engine::text::one_line;

use self::args::{Cli, Command};
use self::output::Output;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Runs `lore` with this process's arguments and environment.
pub fn run() -> ExitCode {
    // redb panics on some damage. That is caught and reported as an error, so nothing may be printed here.
    std::panic::set_hook(Box::new(|panic| {
        LAST_PANIC.lock().into_iter().for_each(|mut last| *last = one_line(&panic.to_string()))
    }));
    // Past a limit on file size, a write should fail as on a full disk rather than end the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)),
    );

    // Whatever this process or its git makes is for its user alone.
    #[cfg(unix)]
    rustix::process::umask(rustix::fs::Mode::RWXG | rustix::fs::Mode::RWXO);

    // Examples are put in only when help is shown, since an agent's every call pays for this parse.
    let parsed = Cli::command().try_get_matches().or_else(|_| {
        // To clap, a width of 0 is no limit.
        let columns = wrap::columns(&console::Term::stdout()).unwrap_or(0);
        let mut command = Cli::command().term_width(columns);
        // A subcommand has none of its own until it is built.
        command.build();
        help::with_examples(command, "lore").try_get_matches()
    });
    let parsed = parsed.and_then(|matches| {
        let names = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand()).map(|(name, _)| name);
        Ok((Cli::from_arg_matches(&matches)?, names.collect::<Vec<_>>().join(" ")))
    });
    let (cli, operation) = match parsed {
        Ok(parsed) => parsed,
        // To an agent, exit 2 from a hook means that the user's prompt is to be blocked.
        Err(error) if error.use_stderr() && is_a_hook() => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => return usage_error(&error),
    };
    if let Command::Hook { agent } = &cli.command {
        let _ = catch_unwind(|| crate::hooks::run(agent, cli.root.clone()));
        return ExitCode::SUCCESS;
    }
    let context = Context::new(cli.root, operation);
    let output = Output { json: cli.json, length: cli.length, context: &context };
    if let Err(error) = cli.length.check(cli.json, &context.operation) {
        return output.failure(&error);
    }
    if cli.length.part.is_some() {
        context.stop_writes(length::only_for_reads());
    }
    let outcome = catch_unwind(AssertUnwindSafe(|| dispatch::dispatch(cli.command, &context, &output)));
    let outcome = outcome.unwrap_or_else(|_| Err(after_panic()));
    outcome.unwrap_or_else(|error| output.failure(&error))
}

fn is_a_hook() -> bool {
    let mut words = std::env::args_os().skip(1);
    while let Some(word) = words.next() {
        if word == "--root" {
            words.next();
        } else if !word.to_string_lossy().starts_with('-') {
            return word == "hook";
        }
    }
    false
}

fn after_panic() -> Error {
    let message = LAST_PANIC.lock().map(|last| last.clone()).unwrap_or_default();
    // Each thread needs room for its stack.
    if message.contains("failed to spawn thread") { Error::out_of_memory() } else { Error::internal(message) }
}

fn usage_error(error: &clap::Error) -> ExitCode {
    let json = std::env::args_os().take_while(|arg| arg != "--").any(|arg| arg == "--json");
    match error.kind() {
        ErrorKind::DisplayVersion => {
            output::print(&format!("{VERSION}\n")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
        }
        kind if json && kind != ErrorKind::DisplayHelp => {
            let text = error.to_string();
            let cause = match text.strip_prefix("error: ") {
                Some(cause) => one_line(cause.split("\n\n").next().unwrap_or(cause)),
                None => "a subcommand is missing".into(),
            };
            let context = Context::new(None, String::new());
            Output { json, length: Default::default(), context: &context }
                .failure(&Error::invalid(cause, "Add --help to see the usage"))
        }
        _ => {
            let _ = error.print();
            ExitCode::from(error.exit_code() as u8)
        }
    }
}
