//! Turns documents into Markdown. Each runs in a child process, so that a hang, a panic or a hunger for memory
//! fails that one file. The text is recorded in the log, and never converted again.

mod docx;
mod html;
mod pdf;

use std::io::Read;
use std::panic::catch_unwind;
use std::process::Command;
use std::time::Duration;

use lore_engine::decide::sources::MAX_SOURCE_BYTES;
use serde::{Deserialize, Serialize};

use crate::child::{self, Ended};

const DEADLINE: Duration = Duration::from_secs(120);
const MEMORY_BYTES: u64 = 2 << 30;
/// Converters recurse once for each level of a document's nesting.
const STACK_BYTES: usize = 128 << 20;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Pdf,
    Docx,
    /// In UTF-8.
    Html,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Converted {
    pub text: String,
    /// The line on which each page starts.
    pub pages: Vec<u32>,
    /// What could not be read, though the rest could.
    pub gaps: Vec<String>,
}

/// The error says what is wrong with the document, as in "it is encrypted".
pub(crate) fn convert(format: Format, bytes: &[u8], timeout: Option<Duration>) -> Result<Converted, String> {
    let (name, deadline) =
        (clap::ValueEnum::to_possible_value(&format).unwrap_or_else(|| "".into()), timeout.unwrap_or(DEADLINE));
    let ended = std::env::current_exe().and_then(|lore| {
        let seconds = (deadline.as_secs() + 1).to_string();
        child::run(
            Command::new(lore).args(["convert", name.get_name(), &seconds]),
            bytes,
            deadline,
            2 * MAX_SOURCE_BYTES,
        )
    });
    match ended.map_err(|error| format!("its converter could not be started: {error}"))? {
        Ended::TimedOut => Err(format!("converting it took more than {deadline:?}, which LORE_TIMEOUT can raise")),
        Ended::PrintedTooMuch => Err("its text is larger than the limit of 100 MiB".into()),
        Ended::Exited { stdout, .. } => serde_json::from_slice(&stdout)
            .unwrap_or_else(|_| Err(format!("its converter crashed, or needed more than {} GiB", MEMORY_BYTES >> 30))),
    }
}

/// The child's side: converts standard input, and returns the outcome as JSON.
pub(crate) fn serve(format: Format, cpu_seconds: u64) -> String {
    limit_resources(cpu_seconds);
    let work = move || {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        let converted = match format {
            Format::Pdf => pdf::convert(bytes)?,
            Format::Docx => Converted { text: docx::convert(&bytes)?, ..Converted::default() },
            Format::Html => {
                Converted { text: html::convert(&String::from_utf8_lossy(&bytes))?, ..Converted::default() }
            }
        };
        let text = converted.text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ");
        Ok(Converted { text, ..converted })
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || catch_unwind(work).ok());
    let outcome: Option<Result<Converted, String>> = thread.ok().and_then(|thread| thread.join().ok()?);
    serde_json::to_string(&outcome.unwrap_or_else(|| Err("it is damaged, and its converter failed".into())))
        .unwrap_or_default()
}

/// Whether raised text would change the number before it if the two ran together, as 10 and 6 would.
fn is_power(base: &str, raised: &str) -> bool {
    base.ends_with(|c: char| c.is_ascii_digit())
        && raised.starts_with(|c: char| c.is_ascii_digit() || "-−+n".contains(c))
        && raised != "nd"
}

/// The limit on time ends a converter whose parent was killed and cannot.
#[cfg(unix)]
fn limit_resources(cpu_seconds: u64) {
    use rustix::process::{Resource, Rlimit, setrlimit};
    for (resource, limit) in [(Resource::Data, MEMORY_BYTES), (Resource::Cpu, cpu_seconds), (Resource::Core, 0)] {
        let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
}

#[cfg(not(unix))]
fn limit_resources(_cpu_seconds: u64) {}
