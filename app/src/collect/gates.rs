//! What must not become a source: ignored files, and secrets. And how long reading one may take.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use lore_engine::text::every_reading;
use lore_engine::{Code, Error, Result, secrets};
use lore_projections::disk::Disk;

use super::unreadable;
use crate::context::Context;

pub(super) const IGNORE_FILE: &str = ".loreignore";

const WAY_PAST: &str = "Remove it. If it is no secret, put `lore:allow-secret` on its line, or pass --allow-sensitive";

pub struct Gates {
    pub(super) vault: PathBuf,
    /// The vault's own `.loreignore`, which applies from the top of whatever is being read.
    vault_rules: String,
    allow_sensitive: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) lark_cli: PathBuf,
}

/// The rules in force in one folder, outermost first. The last that speaks of a path decides.
#[derive(Clone)]
pub(super) struct Rules(Vec<(Gitignore, String)>);

impl Gates {
    pub(crate) fn of(context: &Context, root: &Path, allow_sensitive: bool) -> Result<Self> {
        let vault_rules = patterns(&Disk::new(root).read(IGNORE_FILE)?.unwrap_or_default());
        Ok(Self {
            vault: root.to_owned(),
            vault_rules,
            allow_sensitive,
            timeout: context.timeout,
            lark_cli: context.lark_cli.clone(),
        })
    }

    /// Those of `paths`, which are within `top`, that no list of ignored files names.
    pub(crate) fn not_ignored<'a>(&self, top: &Path, paths: impl Iterator<Item = &'a String>) -> Result<Vec<String>> {
        let (mut rules, mut kept) = (self.rules_within(top), Vec::new());
        for path in paths {
            if rules.reason_to_ignore(path)?.is_none() {
                kept.push(path.clone());
            }
        }
        Ok(kept)
    }

    /// Checks a title or a page's name that the user gave with `flag`.
    pub(crate) fn check_name(&self, name: &str, flag: &str) -> Result<()> {
        if name.trim().is_empty() {
            return Err(Error::invalid(format!("{flag} is empty"), "Give a name, or leave the flag out"));
        }
        self.refuse_secrets(name, flag)
    }

    pub(crate) fn refuse_secrets(&self, text: &str, what: &str) -> Result<()> {
        if self.allow_sensitive { Ok(()) } else { secrets::refuse(text, what, WAY_PAST) }
    }

    /// Refuses a secret in a whole file, or in anything that is packed in it.
    pub(crate) fn refuse_secret_bytes(&self, bytes: &[u8], what: &str) -> Result<()> {
        if self.allow_sensitive { Ok(()) } else { secrets::refuse_in_file(bytes, what, WAY_PAST) }
    }

    /// The rules for paths under `top` that come from a list, not from a walk.
    pub(super) fn rules_within<'a>(&'a self, top: &'a Path) -> RulesWithin<'a> {
        RulesWithin { gates: self, top, by_folder: HashMap::new() }
    }

    /// The vault's rules, for reading from `top`.
    pub(super) fn rules_from(&self, top: &Path) -> Result<Rules> {
        Rules(Vec::new()).with(top, &self.vault_rules, &self.vault.join(IGNORE_FILE))
    }

    /// A single file is tested against the lists of the folders above it. The vault's list sees its name and its folder's.
    pub(super) fn refuse_ignored(&self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        let tops = match outermost_with_list(folder) {
            None => [folder.parent(), Some(folder)],
            Some(outermost) if outermost == folder => [Some(folder), folder.parent()],
            outermost => [outermost, None],
        };
        for top in tops.into_iter().flatten() {
            if let Some(reason) = self.rules_within(top).reason_to_ignore_path(path)? {
                let cause = format!("{} is {reason}", path.display());
                return Err(Error::new(Code::IgnoredSource, cause, "Change that rule to add it"));
            }
        }
        Ok(())
    }
}

/// The highest of `folder` and those above it that has a list of what to ignore.
pub(super) fn outermost_with_list(folder: &Path) -> Option<&Path> {
    folder.ancestors().filter(|above| above.join(IGNORE_FILE).is_file()).last()
}

/// A wrong guess at the encoding must not let a file through, so the patterns of every reading count.
fn patterns(bytes: &[u8]) -> String {
    let readings = every_reading(bytes);
    let lines = readings.lines().filter(|line| !line.contains('\0'));
    lines.map(|line| line.trim_start_matches('\u{feff}')).collect::<Vec<_>>().join("\n")
}

impl Rules {
    /// These rules, and those of the file `name` in `folder` if there is one.
    pub(super) fn with_file(self, folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        match path.is_file().then(|| std::fs::read(&path)) {
            Some(bytes) => self.with(folder, &patterns(&bytes.map_err(|error| unreadable(&path, &error))?), &path),
            None => Ok(self),
        }
    }

    fn with(mut self, folder: &Path, text: &str, file: &Path) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(folder);
        // Like git, pass over a line that is no pattern.
        text.lines().for_each(|line| _ = builder.add_line(None, line));
        let rules = builder
            .build()
            .map_err(|error| Error::invalid(format!("{} cannot be used: {error}", file.display()), "Mend it"))?;
        self.0.push((rules, file.display().to_string()));
        Ok(self)
    }

    pub(super) fn reason_to_ignore(&self, path: &Path, is_folder: bool) -> Option<String> {
        let decided = self
            .0
            .iter()
            .rev()
            .map(|(rules, file)| (rules.matched(path, is_folder), file))
            .find(|(found, _)| !found.is_none());
        match decided? {
            (Match::Ignore(rule), file) => Some(format!("ignored by `{}` in {file}", rule.original())),
            _ => None,
        }
    }
}

pub(super) struct RulesWithin<'a> {
    gates: &'a Gates,
    top: &'a Path,
    by_folder: HashMap<PathBuf, Rules>,
}

impl RulesWithin<'_> {
    pub(super) fn reason_to_ignore_path(&mut self, path: &Path) -> Result<Option<String>> {
        let within = path.iter().skip(self.top.iter().count()).map(|part| part.to_string_lossy());
        self.reason_to_ignore(&within.collect::<Vec<_>>().join("/"))
    }

    /// As in git, nothing under an ignored folder can be let back in.
    pub(super) fn reason_to_ignore(&mut self, name: &str) -> Result<Option<String>> {
        let (mut folder, mut parts) = (self.top.to_owned(), name.split('/').peekable());
        while let Some(part) = parts.next() {
            if !self.by_folder.contains_key(&folder) {
                let above = folder.parent().and_then(|parent| self.by_folder.get(parent)).cloned();
                let rules =
                    above.map_or_else(|| self.gates.rules_from(self.top), Ok)?.with_file(&folder, IGNORE_FILE)?;
                self.by_folder.insert(folder.clone(), rules);
            }
            let path = folder.join(part);
            if let Some(reason) = self.by_folder[&folder].reason_to_ignore(&path, parts.peek().is_some()) {
                return Ok(Some(reason));
            }
            folder = path;
        }
        Ok(None)
    }
}
