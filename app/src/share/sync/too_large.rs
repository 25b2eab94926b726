//! Files that the git host refuses for their size. A source's copy under `raw/` can stay behind, since the segments hold
//! its bytes, in smaller parts.

use std::collections::BTreeSet;

use lore_engine::{Code, Error, Result};
use lore_projections::disk::Disk;
use lore_projections::files::source_of;
use serde_json::json;

use super::Owner;
use crate::context::Context;

/// A path on each line.
const LIST: &str = ".lore/too-large";

pub(super) fn left_out(disk: &Disk) -> Result<BTreeSet<String>> {
    Ok(String::from_utf8_lossy(&disk.read(LIST)?.unwrap_or_default()).lines().map(String::from).collect())
}

/// Fails, with a way out, unless later syncs can do without all of `paths`.
pub(super) fn leave_out(context: &Context, disk: &Disk, paths: &[String], refusal: Error) -> Result<()> {
    let mut known = left_out(disk)?;
    let needed = paths.iter().find(|path| source_of(path).is_none() || known.contains(*path));
    if let Some(path) = needed.map(String::as_str).or(paths.is_empty().then_some("an earlier commit")) {
        let next_step = match Owner::of(path) {
            Owner::Log if !path.starts_with("wiki/") => {
                "Segments are up to 32 MiB. Raise the host's limit to that, or use `lore vault move`"
            }
            Owner::User => "Take it out of your commits with git, or drop the history with `lore vault move`",
            _ => "Move it out of the vault or make it smaller, then sync again",
        };
        let cause = format!("the remote refuses {path} for its size: {}", refusal.cause);
        return Err(Error::new(Code::Conflict, cause, next_step).with_details(json!({"too_large": paths})));
    }
    for path in paths {
        context.notice(format!("The remote refuses {path} for its size. Other devices make that file from the log."));
    }
    known.extend(paths.iter().cloned());
    disk.write(LIST, Vec::from_iter(known).join("\n").as_bytes())
}
