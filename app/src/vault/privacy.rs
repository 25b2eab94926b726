//! Closes a vault to other users, once. What lore makes later is closed from the start, by its umask.

use std::fs;
use std::path::Path;

use lore_projections::disk::Disk;

use crate::context::Context;

const OWN: [&str; 9] =
    ["wiki", "raw", "log", "schema", ".lore", "lore.yaml", ".loreignore", ".gitignore", ".gitattributes"];

/// A file that cannot be changed is left as it is: it is another user's, or its disk has no permissions.
pub(super) fn tighten(context: &Context, disk: &Disk) {
    let mut count: usize = OWN.iter().map(|name| close_all(&disk.path(name))).sum();
    let is_own = |name: &str| OWN.contains(&name) || [".git", ".obsidian", ".DS_Store"].contains(&name);
    let mut names = fs::read_dir(disk.root()).into_iter().flatten().flatten().map(|entry| entry.file_name());
    // A folder that holds other things too, such as a project, is the user's to decide on.
    if names.all(|name| name.to_str().is_some_and(is_own)) {
        close(disk.root());
    }
    // Its history holds the pages.
    count += usize::from(close(&disk.path(".git")));
    if let Ok(Some(config)) = context.config_if_any() {
        close(config.path());
    }
    if count > 0 {
        context.notice(format!(
            "Other users of this machine could read {}. It is now for you alone. To share it, use chmod; lore keeps the modes that you set.",
            disk.root().display()
        ));
    }
}

/// How many were open. Links are not followed.
fn close_all(top: &Path) -> usize {
    let (mut open, mut count) = (vec![top.to_owned()], 0);
    while let Some(path) = open.pop() {
        count += usize::from(close(&path));
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            open.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    count
}

/// Returns whether others had any access.
#[cfg(unix)]
fn close(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    const OTHERS: u32 = 0o077;
    let Some(found) = path.symlink_metadata().ok().filter(|found| !found.is_symlink()) else { return false };
    let mode = found.permissions().mode();
    mode & OTHERS != 0 && fs::set_permissions(path, fs::Permissions::from_mode(mode & !OTHERS)).is_ok()
}

/// On Windows a file inherits who may read it from its folder, and a user's profile is private.
#[cfg(not(unix))]
fn close(_path: &Path) -> bool {
    false
}
