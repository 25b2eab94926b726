//! The JSON envelope, the exit status, and the streams that each goes to.

use std::io::{self, Write};
use std::process::ExitCode;

use console::{Style, Term};
use lore_app::context::Context;
use lore_app::find::embed::Written;
use lore_app::reply::json_name;
use lore_engine::{Code, Error, Result};
use serde::Serialize;

use super::length::Length;
use super::screen::{Screen, printable};
use super::views::View;
use super::wrap;

pub(super) struct Output<'a> {
    pub json: bool,
    pub length: Length,
    pub context: &'a Context,
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<CommandFailure<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notices: Vec<String>,
}

#[derive(Serialize)]
struct CommandFailure<'a> {
    code: Code,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<&'a serde_json::Value>,
}

/// A closed pipe ends the output quietly.
pub(super) fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

impl Output<'_> {
    pub(super) fn reply<T: View + Serialize>(&self, reply: T) -> Result<ExitCode> {
        let text = if self.json {
            self.embed_what_was_written();
            let envelope = Envelope { ok: true, data: Some(&reply), error: None, notices: self.context.take_notices() };
            self.length.fit(serde_json::to_string(&envelope).map_err(Error::internal)?, &self.context.operation)? + "\n"
        } else {
            self.print_notices();
            let mut screen = Screen::new();
            reply.show(&mut screen);
            screen.into_text()
        };
        print(&text).map_err(|error| Error::storage("write", "standard output".as_ref(), &error))?;
        // A person sees the outcome first, since embedding much takes long and may be stopped.
        self.embed_what_was_written();
        self.print_notices();
        Ok(if reply.is_failure() { ExitCode::from(5) } else { ExitCode::SUCCESS })
    }

    fn embed_what_was_written(&self) {
        if let Some(written) = Written::by(self.context) {
            self.with_progress("passages embedded", |progress| written.embed(progress));
        }
    }

    pub(super) fn failure(&self, error: &Error) -> ExitCode {
        let text = if self.json {
            let failure =
                CommandFailure { code: error.code, message: error.to_string(), details: error.details.as_deref() };
            let envelope =
                Envelope::<()> { ok: false, data: None, error: Some(failure), notices: self.context.take_notices() };
            serde_json::to_string(&envelope).unwrap_or_default()
        } else {
            self.print_notices();
            let label = format!("error [{}]:", json_name(error.code));
            labelled(&label, Style::new().red().bold(), &format!("{}.\n{}.", error.cause, error.next_step))
        };
        let _ = writeln!(io::stderr(), "{text}");
        ExitCode::from(exit_status(error.code))
    }

    pub(super) fn print_notices(&self) {
        for notice in self.context.take_notices() {
            let _ = writeln!(io::stderr(), "{}", labelled("note:", Style::new().yellow(), &notice));
        }
    }
}

/// A message for standard error.
fn labelled(label: &str, style: Style, message: &str) -> String {
    let text = wrap::to_fit(&format!("{label} {}", printable(message)), wrap::columns(&Term::stderr()));
    text.replacen(label, &style.for_stderr().apply_to(label).to_string(), 1)
}

fn exit_status(code: Code) -> u8 {
    use Code::*;
    match code {
        Internal | StorageError => 1,
        InvalidArgument | PathEscapesVault | UnsupportedSourceKind | IgnoredSource | SensitiveContentDetected => 2,
        VaultNotFound | SourceNotFound | CompileRunNotFound | PageNotFound | TransactionNotFound => 3,
        UnsupportedAgent => 2,
        CaptureCandidateNotFound => 3,
        Conflict | AlreadyCompiled | InvalidRunState | MutationLockHeld | RecoveryRequired => 4,
        MigrationRequired | UnsupportedVaultVersion | InvalidUserConfig => 4,
        ValidationFailed | MigrationFailed | ModelFailed => 5,
    }
}
