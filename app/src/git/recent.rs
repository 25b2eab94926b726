//! The commits that were just made in a repository, as its reflog tells.

use std::time::{SystemTime, UNIX_EPOCH};

use lore_engine::Result;

use super::Git;

const MAX_COMMITS: &str = "--max-count=50";

#[derive(Default)]
pub(crate) struct JustCommitted {
    /// The commit that they were made on.
    pub base: Option<String>,
    pub paths: Vec<String>,
}

impl Git {
    /// Those since a time and after the commit `from`. A pull, a checkout or a repository's first commit ends them.
    pub(crate) fn just_committed(&self, since: SystemTime, from: Option<&str>) -> Result<JustCommitted> {
        let since = since.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        // A repository with no commit has no reflog.
        let log =
            self.line(&["log", "--walk-reflogs", MAX_COMMITS, "--date=unix", "--format=%H %gd %gs", "HEAD", "--"]);
        let log = log.unwrap_or_default();
        let is_new_commit = |entry: &&str| {
            let time = entry.split(['{', '}']).nth(1).and_then(|time| time.parse::<u64>().ok());
            let action = entry.split_once("} ").and_then(|(_, message)| message.split(':').next());
            matches!(action, Some("commit" | "commit (amend)"))
                && time >= Some(since)
                && from.is_none_or(|from| !entry.starts_with(from))
        };
        let count = log.lines().take_while(is_new_commit).count();
        let Some(base) = log
            .lines()
            .nth(count)
            .or(log.lines().last())
            .filter(|_| count > 0)
            .and_then(|entry| entry.split(' ').next())
        else {
            return Ok(JustCommitted::default());
        };
        let paths = self.fields(&["diff", "--name-only", "-z", "--no-renames", base, "HEAD", "--"])?;
        Ok(JustCommitted { base: Some(base.into()), paths })
    }
}
