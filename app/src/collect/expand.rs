//! Turns files, folders, globs and URLs into a list of things to read. Whatever is left out is listed with the reason.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use lore_engine::{Error, Result};
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::gates::{IGNORE_FILE, Rules, outermost_with_list};
use super::{Gates, as_url, clutter, real_path, unreadable};

const MAX_DEPTH: usize = 64;
const MAX_FILES: usize = 200_000;
const VAULT_ENTRIES: [&str; 6] = ["wiki", "raw", "log", "schema", ".lore", "lore.yaml"];

pub struct FoundInput {
    /// The real path. `None` for a URL.
    pub path: Option<PathBuf>,
    /// The path as the user would write it.
    pub input: String,
    /// The path within the folder that was given, with forward slashes.
    pub name: String,
    /// The user asked for this very file, or for all transcripts in some place, and not only for its folder.
    pub is_named: bool,
}

#[derive(Clone, Serialize)]
pub struct LeftOut {
    pub input: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Expanded {
    pub found: Vec<FoundInput>,
    /// The real path of each folder that was given, with the pattern below it if it was a glob.
    pub folders: Vec<(PathBuf, Option<String>)>,
    /// The real paths of the files that were named one by one.
    pub named: Vec<PathBuf>,
    /// Every folder that was looked into.
    pub walked: Vec<PathBuf>,
    pub skipped: Vec<LeftOut>,
    pub failed: Vec<LeftOut>,
}

struct Walk<'a> {
    gates: &'a Gates,
    glob: Option<Glob>,
    /// A pattern that matches nothing is no mistake.
    may_be_empty: bool,
    seen: FxHashSet<OsString>,
    out: Expanded,
}

struct Glob {
    matcher: GlobMatcher,
    depth: usize,
    names_conversations: bool,
}

fn is_glob(input: &str) -> bool {
    input.contains(['*', '?', '[', '{']) && Path::new(input).symlink_metadata().is_err()
}

/// With nothing at all to read, the command is a mistake, and should not even make a vault.
pub fn refuse_if_all_missing(inputs: &[String]) -> Result<()> {
    let failures = inputs.iter().map(|input| {
        Path::new(input)
            .metadata()
            .err()
            .filter(|_| !is_glob(input) && as_url(input).is_none())
            .map(|error| unreadable(Path::new(input), &error))
    });
    failures.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().next()).map_or(Ok(()), Err)
}

pub fn expand(inputs: &[String], gates: &Gates) -> Expanded {
    walk(inputs, gates, false)
}

/// For an input that was ingested before, and may have lost all its files since.
pub fn expand_again(input: String, gates: &Gates) -> Expanded {
    walk(&[input], gates, true)
}

fn walk(inputs: &[String], gates: &Gates, may_be_empty: bool) -> Expanded {
    let mut walk = Walk { gates, glob: None, may_be_empty, seen: FxHashSet::default(), out: Expanded::default() };
    for input in inputs {
        if let Err(error) = walk.input(input) {
            walk.out.failed.push(LeftOut { input: input.clone(), reason: error.to_string() });
            if walk.seen.len() >= MAX_FILES {
                break;
            }
        }
    }
    walk.out
}

/// A folder's files, or an error if any part of it cannot be listed: a snapshot or an import would silently lack it.
pub fn expand_whole(folder: &Path, gates: &Gates) -> Result<Expanded> {
    let mut listed = expand(&[folder.to_string_lossy().into()], gates);
    if let Some(failure) = listed.failed.first() {
        let cause = format!("{} cannot be read whole", folder.display());
        return Err(Error::invalid(cause, failure.reason.trim_end_matches('.')));
    }
    // The walk saw only the lists within the folder.
    if let Some(top) = real_path(folder)?.parent().and_then(outermost_with_list) {
        let mut rules = gates.rules_within(top);
        for found in std::mem::take(&mut listed.found) {
            match rules.reason_to_ignore_path(found.path.as_deref().unwrap_or(top))? {
                Some(reason) => listed.skipped.push(LeftOut { input: found.input, reason }),
                None => listed.found.push(found),
            }
        }
    }
    Ok(listed)
}

impl Walk<'_> {
    fn input(&mut self, input: &str) -> Result<()> {
        if let Some(url) = as_url(input) {
            let name =
                format!("{}{}", url.host_str().unwrap_or_default(), percent_decode_str(url.path()).decode_utf8_lossy());
            // It will be refused, in a message that must not repeat the password or the token.
            let has_login = url.password().is_some() || !url.username().is_empty();
            let input = if has_login { format!("{}://***@{name}", url.scheme()) } else { input.into() };
            return self.add(FoundInput { path: None, input, name: name.trim_end_matches('/').into(), is_named: true });
        }
        let (mut top, mut pattern) = (PathBuf::new(), Vec::new());
        for part in Path::new(input).iter().map(|part| part.to_string_lossy()) {
            if pattern.is_empty() && !is_glob(&top.join(&*part).to_string_lossy()) {
                top.push(&*part)
            } else {
                pattern.push(part)
            }
        }
        self.glob = (!pattern.is_empty()).then(|| Glob::new(&pattern.join("/"))).transpose()?;
        let real = dunce::canonicalize(Path::new(".").join(&top)).map_err(|error| unreadable(&top, &error))?;
        if VAULT_ENTRIES.iter().any(|own| real.starts_with(self.gates.vault.join(own))) {
            self.out.skipped.push(LeftOut { input: input.into(), reason: "it is part of the vault itself".into() });
        } else if real.is_dir() {
            let before = self.seen.len() + self.out.skipped.len();
            let matched = self.folder(&real, &top, "", self.gates.rules_from(&real)?)?;
            self.out.folders.push((real, self.glob.as_ref().map(|_| pattern.join("/"))));
            if self.glob.is_some() && !matched && !self.may_be_empty {
                return Err(Error::invalid(format!("no file matches {input}"), "Check the pattern"));
            }
            if !matched && before == self.seen.len() + self.out.skipped.len() {
                self.out.skipped.push(LeftOut { input: input.into(), reason: "it holds no files".into() });
            }
        } else {
            let name = real.file_name().unwrap_or_default().to_string_lossy().into();
            self.out.named.push(real.clone());
            self.add(FoundInput { path: Some(real), input: input.into(), name, is_named: true })?;
        }
        Ok(())
    }

    fn add(&mut self, found: FoundInput) -> Result<()> {
        if self.out.found.len() >= MAX_FILES {
            self.out.found.clear();
            return Err(Error::invalid(
                format!("the inputs hold more than the limit of {MAX_FILES} files"),
                "Ingest them in parts",
            ));
        }
        if self.seen.insert(found.path.clone().map_or_else(|| found.input.clone().into(), PathBuf::into_os_string)) {
            self.out.found.push(found);
        }
        Ok(())
    }

    /// Returns whether any file under `folder` was wanted, even if it was then left out.
    fn folder(&mut self, folder: &Path, shown: &Path, within: &str, rules: Rules) -> Result<bool> {
        let rules = rules.with_file(folder, ".gitignore")?.with_file(folder, IGNORE_FILE)?;
        let listed = folder.read_dir().and_then(|entries| {
            entries.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))).collect()
        });
        let mut entries: Vec<_> = listed.map_err(|error| unreadable(shown, &error))?;
        self.out.walked.push(folder.into());
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let (depth, mut matched) = (within.matches('/').count() + 1, false);
        for (file_name, kind) in entries {
            let (path, shown, file_name) =
                (joined(folder, &file_name), joined(shown, &file_name), file_name.to_string_lossy());
            let (input, name) = (shown.to_string_lossy().into_owned(), [within, &file_name].concat());
            if self
                .glob
                .as_ref()
                .is_some_and(|glob| if kind.is_dir() { depth >= glob.depth } else { !glob.matcher.is_match(&name) })
            {
                continue;
            }
            matched |= !kind.is_dir();
            let reason = rules.reason_to_ignore(&path, kind.is_dir()).or_else(|| {
                let is_own =
                    path == self.gates.vault || (folder == self.gates.vault && VAULT_ENTRIES.contains(&&*file_name));
                let reasons = [
                    is_own.then_some("it is part of the vault itself"),
                    clutter::reason_to_skip(&path, &file_name, kind),
                    kind.is_symlink().then_some("it is a symbolic link, and those are not followed"),
                    (!kind.is_dir() && !kind.is_file()).then_some("it is not a regular file"),
                ];
                reasons.into_iter().flatten().next().map(String::from)
            });
            match reason {
                Some(reason) => self.out.skipped.push(LeftOut { input, reason }),
                None if kind.is_file() => {
                    let is_named = self.glob.as_ref().is_some_and(|glob| glob.names_conversations);
                    self.add(FoundInput { path: Some(path), input, name, is_named })?
                }
                None if depth >= MAX_DEPTH => {
                    self.out.failed.push(LeftOut {
                        input,
                        reason: format!("it is more than {MAX_DEPTH} folders deep; name it to read it"),
                    });
                }
                None => match self.folder(&path, &shown, &format!("{name}/"), rules.clone()) {
                    Ok(any) => matched |= any,
                    Err(error) if self.seen.len() >= MAX_FILES => return Err(error),
                    Err(error) => self.out.failed.push(LeftOut { input, reason: error.to_string() }),
                },
            }
        }
        Ok(matched)
    }
}

/// `Path::join` allocates twice, which shows in a walk of many files.
fn joined(folder: &Path, name: &OsString) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
    path.extend([folder, name.as_ref()]);
    path
}

impl Glob {
    fn new(pattern: &str) -> Result<Self> {
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        let glob = glob.map_err(|error| Error::invalid(error.to_string(), "Mend the pattern"))?;
        let depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
        let name = pattern.rsplit('/').next().unwrap_or_default();
        let names_conversations = name.ends_with(".jsonl") || name.starts_with("conversations");
        Ok(Self { matcher: glob.compile_matcher(), depth, names_conversations })
    }
}
