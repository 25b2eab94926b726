use lore_app::correct::purge::Purged;
use lore_app::share::sync::remotes::{Cloned, GitState, Remote, RemoteAdded};
use lore_app::share::sync::{SyncAction, Synced};
use lore_engine::text::counted;

use super::{Screen, View};

impl View for Synced {
    fn show(&self, screen: &mut Screen) {
        let (place, received, sent) =
            (format!("{}/{}", self.state.remote, self.state.branch), self.received, self.sent);
        screen.heading(match self.action {
            SyncAction::UpToDate => format!("Up to date with {place}."),
            SyncAction::Pushed => format!("Pushed to {place}."),
            SyncAction::FastForwarded => format!("Took in the changes from {place}."),
            SyncAction::Merged => format!("Merged with {place}."),
        });
        if received + sent > 0 {
            screen.line(format!("Received {}, and sent {sent}.", counted(received, "transaction")));
        }
        screen.list("Not synced", &self.state.dirty_paths);
        if self.review > 0 {
            screen.warning(format!("{} to review: see `lore review list`.", counted(self.review, "block")));
        }
    }
}

impl View for GitState {
    fn show(&self, screen: &mut Screen) {
        let Some(url) = self.remote_url.as_ref().filter(|_| self.initialized) else {
            return screen
                .line(format!("The vault has no remote. Add one with `lore vault remote add {} <url>`.", self.remote));
        };
        screen.facts([
            ("Remote", format!("{} ({url})", self.remote)),
            ("Branch", self.branch.clone()),
            ("Commits", format!("{} ahead and {} behind, as last fetched", self.ahead, self.behind)),
        ]);
        let (inner, own): (Vec<_>, Vec<_>) =
            self.dirty_paths.iter().partition(|path| path.starts_with("log/") || path.starts_with("raw/"));
        screen.list("Changed since the last sync", own);
        if !inner.is_empty() {
            screen.dim(format!("Not synced in log/ and raw/: {}.", counted(inner.len(), "file")));
        }
    }
}

impl View for RemoteAdded {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("{} is {}, on the branch {}.", self.remote, self.url, self.branch));
        screen.dim(format!(
            "Run `lore vault sync{}`.",
            if self.remote == "origin" { String::new() } else { format!(" --remote {}", self.remote) }
        ));
    }
}

impl View for Vec<Remote> {
    fn show(&self, screen: &mut Screen) {
        screen.table(
            ["NAME", "URL"],
            self.iter().map(|remote| [remote.name.clone(), remote.url.clone()]),
            "No remotes.",
        );
    }
}

impl View for Cloned {
    fn show(&self, screen: &mut Screen) {
        let default = if self.default_vault.is_some() { ", which is now your default vault" } else { "" };
        screen.line(format!("Cloned into {}{default}.", self.root.display()));
    }
}

impl View for Purged {
    fn show(&self, screen: &mut Screen) {
        if self.blobs == 0 {
            screen.warning(
                "The log here holds nothing of it. If you expected otherwise, check what you gave for a typo.",
            );
            screen.line(match self.applied {
                true => "It is refused from now on, and other devices purge it when they sync.",
                false => "A purge would still refuse it from now on, and reach other devices.",
            });
        } else {
            let verb = if self.applied { "Purged" } else { "Would purge" };
            screen.heading(format!("{verb} text from {} of the log.", counted(self.blobs, "stored file")));
            screen.list("Pages, now or in their history", &self.pages);
            screen.list("Attachments; a PDF that holds it is emptied", &self.attachments);
            screen.list("Sources", &self.sources);
            screen.list("Sources that keep the same content until they are purged too", &self.twins);
            screen.warning(&self.advice);
        }
        if !self.applied {
            screen.line(
                "Nothing is changed yet. --yes does it, in the other files of wiki/ and in backups too. It cannot be undone.",
            );
        }
    }
}
