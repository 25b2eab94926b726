//! Reading and writing git's trees, blobs and index, with commands that run no hook.

use lore_engine::{Error, Result};

use super::Git;

/// An object's name, in hex.
pub(crate) type Id = String;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct TreeEntry {
    pub mode: String,
    pub id: Id,
}

impl TreeEntry {
    fn of(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self { mode: mode.into(), id: id.into() })
    }

    /// Not a link or a submodule.
    pub(crate) fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

pub(crate) struct FileChange {
    pub path: String,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

impl Git {
    /// The files of `commit` under any of `paths`.
    pub(crate) fn files(&self, commit: &str, paths: &[&str]) -> Result<Vec<(String, TreeEntry)>> {
        Ok(self.entries(commit, paths)?.into_iter().filter(|(_, entry)| entry.is_file()).collect())
    }

    pub(super) fn entries(&self, commit: &str, paths: &[&str]) -> Result<Vec<(String, TreeEntry)>> {
        let entry = |line: &String| {
            let (facts, path) = line.split_once('\t')?;
            Some((path.to_owned(), TreeEntry::of(facts.split(' ').next()?, facts.rsplit(' ').next()?)?))
        };
        Ok(self.fields(&[&["ls-tree", "-r", "-z", commit, "--"], paths].concat())?.iter().filter_map(entry).collect())
    }

    /// Each file's bytes, in one call. Anything that is no file has none.
    pub(crate) fn contents<'a>(
        &self,
        entries: impl IntoIterator<Item = Option<&'a TreeEntry>>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        self.blobs(entries.into_iter().map(|entry| entry.filter(|entry| entry.is_file())).collect())
    }

    pub(super) fn blobs(&self, entries: Vec<Option<&TreeEntry>>) -> Result<Vec<Option<Vec<u8>>>> {
        let ids: String = entries.iter().flatten().map(|entry| format!("{}\n", entry.id)).collect();
        let output = if ids.is_empty() { Vec::new() } else { self.feed(&["cat-file", "--batch"], ids.as_bytes())? };
        let mut rest = output.as_slice();
        let mut next = || {
            let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
            let size: usize = str::from_utf8(header).ok()?.trim_end().rsplit(' ').next()?.parse().ok()?;
            rest = after.get(size + 1..)?;
            Some(after[..size].to_vec())
        };
        let missing = || Error::invalid("git lacks an object", "Run `git fsck` in the repository");
        entries.iter().map(|entry| entry.map(|_| next().ok_or_else(missing)).transpose()).collect()
    }

    pub(crate) fn store(&self, bytes: &[u8]) -> Result<TreeEntry> {
        let id = self.feed(&["hash-object", "-w", "--no-filters", "--stdin"], bytes)?;
        Ok(TreeEntry { mode: "100644".into(), id: String::from_utf8_lossy(&id).trim().into() })
    }

    /// `commit`, or else the empty tree.
    fn or_nothing(&self, commit: Option<&str>) -> Result<Id> {
        commit.map_or_else(|| self.line(&["hash-object", "-t", "tree", "--stdin"]), |commit| Ok(commit.into()))
    }

    pub(crate) fn changes(&self, from: Option<&str>, to: Option<&str>) -> Result<Vec<FileChange>> {
        if from == to {
            return Ok(Vec::new());
        }
        self.raw_diff(&["diff-tree", "-r", "-z", "--no-renames", &self.or_nothing(from)?, &self.or_nothing(to)?])
    }

    /// From `commit` to the index.
    pub(crate) fn staged_changes(&self, commit: Option<&str>) -> Result<Vec<FileChange>> {
        self.raw_diff(&["diff-index", "--cached", "-z", "--no-renames", &self.or_nothing(commit)?, "--"])
    }

    /// From `commit` to the files under `folder`. It may list some that were only touched.
    pub(crate) fn changes_on_disk(&self, commit: &str, folder: &str) -> Result<Vec<FileChange>> {
        self.raw_diff(&["diff-index", "-z", "--no-renames", commit, "--", folder])
    }

    fn raw_diff(&self, args: &[&str]) -> Result<Vec<FileChange>> {
        let change = |pair: &[String]| match pair[0].trim_start_matches(':').split(' ').collect::<Vec<_>>()[..] {
            [old_mode, new_mode, old, new, _] => Some(FileChange {
                path: pair[1].clone(),
                old: TreeEntry::of(old_mode, old),
                new: TreeEntry::of(new_mode, new),
            }),
            _ => None,
        };
        Ok(self.fields(args)?.chunks_exact(2).filter_map(change).collect())
    }

    /// Whatever any ignore rule of the user's says.
    pub(crate) fn add(&self, pathspecs: &[String]) -> Result<()> {
        let args = ["add", "--all", "--force", "--"].into_iter().chain(pathspecs.iter().map(String::as_str));
        self.run(&args.collect::<Vec<_>>()).map(drop)
    }

    /// Adds files to the index by name, and so even those within another repository.
    pub(crate) fn add_files(&self, paths: &[String]) -> Result<()> {
        let input: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
        self.feed(&["update-index", "--add", "-z", "--stdin"], input.as_bytes()).map(drop)
    }

    /// Puts entries in the index, or takes them out, and touches no file.
    pub(crate) fn set_entries(&self, entries: &[(String, Option<TreeEntry>)]) -> Result<()> {
        let (mut set, mut removed) = (String::new(), String::new());
        for (path, entry) in entries {
            match entry {
                Some(TreeEntry { mode, id }) => set += &format!("{mode} {id}\t{path}\0"),
                None => removed += &format!("{path}\0"),
            }
        }
        let calls: [(&[&str], _); 2] = [(&["--force-remove", "--stdin"], removed), (&["--index-info"], set)];
        let mut calls = calls.iter().filter(|(_, input)| !input.is_empty());
        calls.try_for_each(|(how, input)| {
            self.feed(&[&["update-index", "-z"], *how].concat(), input.as_bytes()).map(drop)
        })
    }

    pub(crate) fn tracked(&self, paths: &[&str]) -> Result<Vec<String>> {
        self.fields(&[&["ls-files", "-z", "--"], paths].concat())
    }

    /// Makes `paths` what `commit` has, in the index and on the disk.
    pub(crate) fn restore(&self, commit: &str, paths: &[&str]) -> Result<()> {
        let args =
            ["restore", "--source", commit, "--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.clone().with("GIT_LITERAL_PATHSPECS", "1").feed(&args, paths.join("\0").as_bytes()).map(drop)
    }

    pub(crate) fn merge_base(&self, one: &str, other: &str) -> Option<Id> {
        if one == other { Some(one.into()) } else { self.line(&["merge-base", one, other]).ok() }
    }

    /// The author of the newest commit up to `commit` that changed `path`.
    pub(crate) fn author(&self, commit: &str, path: &str) -> Result<String> {
        self.clone().with("GIT_LITERAL_PATHSPECS", "1").line(&[
            "log",
            "-1",
            "--no-show-signature",
            "--format=%an",
            commit,
            "--",
            path,
        ])
    }
}
