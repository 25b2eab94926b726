//! Keeps a JSON reply short enough for an agent's shell, and says how to read on.

use lore_app::add::packet_budget::SHELL_BYTES;
use lore_engine::{Error, Result};
use serde_json::{Value, json};

use crate::split::split;

const LEAST_BYTES: usize = 1500;
/// What `ok`, `part`, `parts`, `cut_at` and `more` take, apart from the pointer.
const FRAME_BYTES: usize = 340;
const LEAST_DIFF_BYTES: usize = 2000;
/// Their diffs are cut unless the user says otherwise.
const PREVIEWS: [&str; 7] =
    ["ingest", "refresh", "source withdraw", "undo", "rollback", "capture check", "compile submit"];
/// These can be run again for another part: they only read, or write nothing but the log, which `--part` stops.
const REPEATABLE: &str = "ask, context, brief, search, query prepare, wiki search, wiki list, wiki show, wiki blame, \
    wiki history, wiki links, source bindings, source list, source show, source read, source history, source impact, \
    compile show, compile evidence, compile list, diff, review list, log, log show, lint, grow, status, validate, audit, \
    verify, recover status, usage stats, capture status, capture check, capture policy show, inbox list, inbox show, \
    agent status, skill list, migrate plan, migrate status, vault status, vault remote list, \
    ingest, refresh, source withdraw, undo, rollback, wiki tidy";

fn is_repeatable(operation: &str) -> bool {
    REPEATABLE.split(", ").any(|name| name == operation)
}

#[derive(Clone, Copy, Default, clap::Args)]
pub(super) struct Length {
    /// With --json, give a longer reply in parts of this size; 0 cuts nothing
    #[arg(long, global = true, value_name = "BYTES", display_order = 100)]
    pub max_bytes: Option<usize>,
    /// Which of those parts to give; nothing is written
    #[arg(long, global = true, value_name = "N", display_order = 100, value_parser = clap::value_parser!(u32).range(1..))]
    pub part: Option<u32>,
}

impl Length {
    /// Before the command runs, so that a mistake here does not come after a write.
    pub(super) fn check(&self, is_json: bool, operation: &str) -> Result<()> {
        match (self.max_bytes, self.part) {
            (Some(1..), _) | (_, Some(_)) if !is_json => {
                Err(Error::invalid("only a JSON reply comes in parts", "Add --json"))
            }
            (Some(1..LEAST_BYTES), _) => {
                Err(Error::invalid("--max-bytes is too small", format!("Give 0, or at least {LEAST_BYTES}")))
            }
            (_, Some(_)) if !is_repeatable(operation) => Err(only_for_reads()),
            _ => Ok(()),
        }
    }

    /// `whole` is an envelope, without its line's end.
    pub(super) fn fit(&self, whole: String, operation: &str) -> Result<String> {
        let (bytes, part) = (self.max_bytes.unwrap_or(SHELL_BYTES), self.part.unwrap_or(1) as usize);
        let is_asked = self.max_bytes.is_some() || self.part.is_some();
        if part == 1 && (bytes == 0 || whole.len() < bytes || !(is_asked || PREVIEWS.contains(&operation))) {
            return Ok(whole);
        }
        let envelope: Value = serde_json::from_str(&whole).map_err(Error::internal)?;
        let with_diff_cut = (!is_asked).then(|| with_diff_cut(envelope.clone(), whole.len(), operation));
        match with_diff_cut {
            Some(None) => return Ok(whole),
            Some(Some(cut)) if cut.len() < bytes => return Ok(cut),
            _ => {}
        }
        let room = if bytes == 0 || whole.len() < bytes { usize::MAX / 8 } else { bytes - FRAME_BYTES };
        let pieces = split(&envelope, room)
            .ok_or_else(|| Error::invalid("the reply cannot be cut so small", "Raise --max-bytes"))?;
        let count = pieces.len();
        let no_such = || Error::invalid(format!("the reply has no part {part}"), format!("The last is {count}"));
        let mut piece = pieces.into_iter().nth(part - 1).ok_or_else(no_such)?;
        (piece.value["ok"], piece.value["part"], piece.value["parts"]) = (true.into(), part.into(), count.into());
        if part < count {
            let again = format!("Run it again with --part {}.", part + 1);
            (piece.value["cut_at"], piece.value["more"]) =
                (piece.cut_at.into(), read_on(&envelope, operation).unwrap_or(again).into());
        }
        Ok(piece.value.to_string())
    }
}

pub(super) fn only_for_reads() -> Error {
    Error::invalid("--part is for a command that only reads", "Leave it out")
}

/// A command that has written is not run again for the rest.
fn read_on(envelope: &Value, operation: &str) -> Option<String> {
    let (data, flags) = (&envelope["data"], "--json --max-bytes 24000");
    let command = match (data["run"]["run_id"].as_str(), data["transaction"].as_str(), operation) {
        (Some(run), _, "compile prepare" | "inbox accept") => format!("compile show {run}"),
        (Some(run), _, "compile submit") => format!("diff {run}"),
        (_, Some(transaction), _) if !operation.starts_with("log") => format!("log show {}", transaction.get(..12)?),
        _ if is_repeatable(operation) => return None,
        _ => return Some("It is done, and the rest of its reply is not kept.".into()),
    };
    let failures = data["failed"]
        .as_array()
        .filter(|failed| !failed.is_empty())
        .map(|failed| format!(" {} of its inputs failed: the same command without --apply lists them.", failed.len()));
    Some(format!("Do not run it again. Read on with `lore {flags} {command}`.{}", failures.unwrap_or_default()))
}

fn with_diff_cut(mut envelope: Value, whole_bytes: usize, operation: &str) -> Option<String> {
    let diff = envelope["data"]["diff"].take();
    let room = (SHELL_BYTES - FRAME_BYTES).saturating_sub(whole_bytes - diff.to_string().len()).max(LEAST_DIFF_BYTES);
    let (text, mut bytes) = (diff.as_str().filter(|diff| diff.len() > LEAST_DIFF_BYTES)?, 0);
    let fits = |line: &&str| {
        bytes += json!(line).to_string().len() - r#""""#.len();
        bytes <= room
    };
    envelope["data"]["diff"] = text.split_inclusive('\n').take_while(fits).collect::<String>().into();
    envelope["data"]["diff_truncated"] = true.into();
    let again = "The diff is cut. Add --max-bytes 0 for all of it, or --part 1, --part 2 and so on.".into();
    envelope["more"] = read_on(&envelope, operation).unwrap_or(again).into();
    Some(envelope.to_string())
}
