//! Turns documents into Markdown. Each runs in a child process, so that a hang, a panic or a hunger for memory
//! fails that one file.
//!
//! It takes bytes and gives text, and never knows the vault.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

mod chart;
pub mod conversations;
mod docx;
mod epub;
mod excel;
mod formats;
mod html;
pub mod json;
mod light;
mod mail;
mod markdown;
mod math;
mod notebook;
mod number_formats;
mod numerals;
mod odf;
mod package;
mod pdf;
mod pptx;
mod rtf;
mod sheet;
mod subtitles;
mod symbols;
mod xml;

use std::io::Read;
use std::panic::catch_unwind;
use std::process::Command;
use std::time::Duration;

use lore_base::child::{self, Ended};
use lore_base::text::{counted, decode, is_cjk};
use serde::{Deserialize, Serialize};

use self::formats::Reader;
pub use self::formats::{FORMATS, Format, unread, unread_markup};

const DEADLINE: Duration = Duration::from_secs(120);
/// Room for 100 MiB of text, with the escapes that JSON adds.
const MAX_OUTPUT_BYTES: usize = 200 << 20;
const MEMORY_BYTES: u64 = 2 << 30;
/// Converters recurse once for each level of a document's nesting.
const STACK_BYTES: usize = 128 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Converted {
    pub text: String,
    /// The line on which each page, slide, sheet, cell or minute starts.
    pub pages: Vec<u32>,
    /// What could not be read, though the rest could.
    pub gaps: Vec<String>,
    /// What was left out on purpose: how many, of what, and why.
    left_out: Vec<(usize, String, String)>,
}

impl Converted {
    /// Notes that `count` of something are left out, if there are any. `what` follows the noun.
    fn leave_out(&mut self, count: usize, noun: &str, what: &str) {
        match self.left_out.iter_mut().find(|(_, own, why)| own == noun && why == what) {
            Some((total, ..)) => *total += count,
            None => self.left_out.extend((count > 0).then(|| (count, noun.into(), what.into()))),
        }
    }

    fn leave_out_pictures(&mut self, count: usize) {
        self.leave_out(count, "picture", "whose content is not read");
    }

    pub fn left_out(&self) -> Vec<String> {
        self.left_out.iter().map(|(count, noun, what)| format!("{} {what}", counted(*count, noun))).collect()
    }
}

/// A text format is given in UTF-8. The error says what is wrong with the document, as in "it is encrypted".
pub fn convert(format: &Format, bytes: &[u8], timeout: Option<Duration>) -> Result<Converted, String> {
    // It makes one pass over the lines, and so needs no limits.
    if format.keeps_lines() {
        return format.read(bytes);
    }
    let deadline = timeout.unwrap_or(DEADLINE);
    let ended = std::env::current_exe().and_then(|lore| {
        let seconds = (deadline.as_secs() + 1).to_string();
        child::run(Command::new(lore).args(["convert", format.name(), &seconds]), bytes, deadline, MAX_OUTPUT_BYTES)
    });
    match ended.map_err(|error| format!("its converter could not be started: {error}"))? {
        Ended::TimedOut => Err(format!("converting it took more than {deadline:?}, which LORE_TIMEOUT can raise")),
        Ended::PrintedTooMuch => Err("its text is larger than the limit of 100 MiB".into()),
        Ended::Exited { stdout, .. } => serde_json::from_slice(&stdout)
            .unwrap_or_else(|_| Err(format!("its converter crashed, or needed more than {} GiB", MEMORY_BYTES >> 30))),
    }
}

impl Format {
    fn read(&self, bytes: &[u8]) -> Result<Converted, String> {
        match self.reader {
            Reader::Bytes(read) => read(bytes),
            Reader::Declared(read) => {
                let is_saved_anew = encoding_rs::Encoding::for_bom(bytes).is_some()
                    || !bytes.contains(&b'\n') && bytes.contains(&b'\r');
                read(is_saved_anew.then(|| decode(bytes)).flatten().as_ref().map_or(bytes, |text| text.as_bytes()))
            }
            Reader::Text(read) => read(&String::from_utf8_lossy(bytes)),
            Reader::Lines(read) => {
                Ok(Converted { text: read(&String::from_utf8_lossy(bytes)), ..Converted::default() })
            }
        }
    }
}

/// The child's side: converts standard input, and returns the outcome as JSON.
pub fn serve(format: &'static Format, cpu_seconds: u64) -> String {
    limit_resources(cpu_seconds);
    let work = move || {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        let converted = format.read(&bytes)?;
        let text = converted.text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ");
        Ok(Converted { text, ..converted })
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || catch_unwind(work).ok());
    let outcome: Option<Result<Converted, String>> = thread.ok().and_then(|thread| thread.join().ok()?);
    serde_json::to_string(&outcome.unwrap_or_else(|| Err("it is damaged, and its converter failed".into())))
        .unwrap_or_default()
}

/// Whether raised text would change what stands before it if the two ran together, as 10 and 6 would, or x and 2.
fn is_power(base: &str, raised: &str) -> bool {
    const ENDINGS: &str = "st nd rd th er re e ème nde me lle r o a c tm";
    let is_figure = |c: char| c.is_ascii_digit() || "-−–+".contains(c);
    let letters = base.chars().rev().take_while(|c| c.is_alphabetic() && !is_cjk(*c)).count();
    let has_base = base.ends_with(|c: char| c.is_ascii_digit() || c == ')') || (1..=2).contains(&letters);
    // A power may come in several runs.
    let is_begun = base.trim_end_matches(is_figure).ends_with('^');
    let is_an_ending = ENDINGS.split(' ').any(|ending| ending == raised.trim().to_lowercase());
    has_base
        && !is_begun
        && !is_an_ending
        && raised.starts_with(|c: char| c.is_alphabetic() || is_figure(c) || c == '(')
}

/// Raised text, marked as a power if it is one.
fn as_raised(base: &str, raised: &str) -> String {
    match is_power(base, raised) {
        true if raised.trim().chars().skip(1).any(|c| "+-− ".contains(c)) => format!("^({raised})"),
        true => format!("^{raised}"),
        false => raised.into(),
    }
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
