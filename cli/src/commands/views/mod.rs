//! Each reply as people see it.

mod agents;
mod answer;
mod compile;
mod garden;
mod history;
mod ingest;
mod lessons;
mod passages;
mod sources;
mod sync;
mod vault;
mod wiki;

pub(super) use self::agents::Menu;
pub(super) use self::ingest::Round;

use lore_app::collect::LeftOut;
use lore_app::reply::{Appended, Preview};
use serde::Serialize;

use super::screen::Screen;

pub(super) trait View {
    fn show(&self, screen: &mut Screen);

    /// A report can be delivered whole and still be bad news. The command then exits 5.
    fn is_failure(&self) -> bool {
        false
    }
}

impl<T: View> View for Appended<T> {
    fn show(&self, screen: &mut Screen) {
        self.reply.show(screen);
        if let Some(transaction) = self.transaction {
            screen.dim(format!("Transaction {}", transaction.short()));
        }
    }

    fn is_failure(&self) -> bool {
        self.reply.is_failure()
    }
}

#[derive(Serialize)]
pub(super) struct Diff(pub String);

impl View for Diff {
    fn show(&self, screen: &mut Screen) {
        screen.diff(&self.0);
    }
}

#[derive(Serialize)]
pub(super) struct Script(pub String);

impl View for Script {
    fn show(&self, screen: &mut Screen) {
        screen.verbatim(self.0.trim_end());
    }
}

/// Shows any diff, and returns `done` or `would`, whichever is true.
fn verb(preview: &Preview, screen: &mut Screen, done: &'static str, would: &'static str) -> &'static str {
    screen.diff(preview.diff.as_deref().unwrap_or_default());
    if preview.dry_run { would } else { done }
}

/// An ISO time, to the minute.
fn minute(time: &str) -> String {
    time.get(..16).unwrap_or(time).replace('T', " ")
}

fn left_out(screen: &mut Screen, title: &str, files: &[LeftOut]) {
    let named = |file: &LeftOut| {
        if file.reason.contains(&file.input) { file.reason.clone() } else { format!("{}: {}", file.input, file.reason) }
    };
    screen.list(title, files.iter().map(named));
}
