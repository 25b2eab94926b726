use lore_app::correct::undo::{RolledBack, Undone};
use lore_app::find::history::{LogEntry, Replayed, TransactionDetail};
use lore_app::share::transfer::{Exported, Imported};
use lore_engine::text::counted;

use super::{Screen, View, minute};

impl View for Vec<LogEntry> {
    fn show(&self, screen: &mut Screen) {
        let row = |entry: &LogEntry| {
            let summary = format!("{}{}", if entry.undone { "(undone) " } else { "" }, entry.summary);
            [entry.id.short(), minute(&entry.time), entry.kind.to_string(), entry.actor.clone(), summary]
        };
        screen.table(["TRANSACTION", "TIME (UTC)", "KIND", "ACTOR", "SUMMARY"], self.iter().map(row), "No entries.");
    }
}

impl View for TransactionDetail {
    fn show(&self, screen: &mut Screen) {
        let entry = &self.entry;
        screen.heading(&entry.summary);
        screen.facts([
            ("Transaction", entry.id.to_string()),
            ("Parents", entry.parents.iter().map(|parent| parent.short()).collect::<Vec<_>>().join(" ")),
            ("Kind", format!("{}{}", entry.kind, if entry.undone { " (undone)" } else { "" })),
            ("Time", entry.time.clone()),
            ("Actor", entry.actor.clone()),
        ]);
        screen.list("Sources", &entry.sources);
        screen.list("Pages", &entry.pages);
        screen.diff(&self.diff);
    }
}

impl View for Undone {
    fn show(&self, screen: &mut Screen) {
        let verb = super::verb(&self.preview, screen, "Undid", "Would undo");
        screen.list(
            verb,
            self.undone.iter().zip(&self.summaries).map(|(id, summary)| format!("{} {summary}", id.short())),
        );
        screen.list("Pages", &self.pages);
    }
}

impl View for RolledBack {
    fn show(&self, screen: &mut Screen) {
        self.undone.show(screen);
    }
}

impl View for Replayed {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("Wrote {} as they were at {}.", counted(self.files_written, "file"), self.at.short()));
    }
}

impl View for Exported {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("Exported {}.", counted(self.transactions as usize, "transaction")));
    }
}

impl View for Imported {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("Imported {}.", counted(self.transactions, "new transaction")));
    }

    fn is_failure(&self) -> bool {
        !self.complete
    }
}
