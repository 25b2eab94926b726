//! What lies about in a folder and is nobody's knowledge.

use std::fs::FileType;
use std::io::Read;
use std::path::Path;

const DEPENDENCY_FOLDERS: [&str; 3] = ["node_modules", "__pycache__", "venv"];

/// Why a walk leaves an entry out, if it does.
pub(super) fn reason_to_skip(path: &Path, name: &str, kind: FileType) -> Option<&'static str> {
    let reasons = [
        (name.starts_with('.'), "it is hidden; name it to read it"),
        (kind.is_dir() && DEPENDENCY_FOLDERS.contains(&name), "it holds dependencies; name it to read it"),
        (kind.is_dir() && holds_tools_output(path, name), "it holds what an agent's tools printed; name it to read it"),
        (kind.is_file() && is_backup(name), "it is an editor's backup; name it to read it"),
        (kind.is_file() && is_generated(path, name), "it is a lock file or a minified bundle; name it to read it"),
    ];
    reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
}

/// Claude Code keeps long outputs in a folder beside the transcript.
fn holds_tools_output(folder: &Path, name: &str) -> bool {
    name == "tool-results" && folder.parent().is_some_and(|above| above.with_added_extension("jsonl").exists())
}

/// Of Vim, Emacs, Office, JetBrains' editors or a merge tool.
fn is_backup(name: &str) -> bool {
    ["~", ".orig", ".bak", ".wbk", ".swp", "___jb_tmp___", "___jb_old___"].iter().any(|end| name.ends_with(end))
        || name.starts_with("~$")
        || (name.starts_with('~') && name.ends_with(".tmp"))
        || (name.starts_with('#') && name.ends_with('#'))
}

fn is_generated(path: &Path, name: &str) -> bool {
    const ENDS: [&str; 12] = [
        ".lock",
        ".lockb",
        "-lock.json",
        "-lock.yaml",
        ".lock.json",
        "shrinkwrap.json",
        "go.sum",
        ".min.js",
        ".min.mjs",
        ".min.css",
        ".js.map",
        ".css.map",
    ];
    const MINIFIED_LINE_BYTES: usize = 2000;
    let has_endless_line = || {
        let mut start = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(4 * MINIFIED_LINE_BYTES as u64).read_to_end(&mut start));
        read.is_ok() && start.split(|byte| *byte == b'\n').any(|line| line.len() > MINIFIED_LINE_BYTES)
    };
    ENDS.iter().any(|end| name.ends_with(end))
        || [".js", ".mjs", ".css"].iter().any(|end| name.ends_with(end)) && has_endless_line()
}
