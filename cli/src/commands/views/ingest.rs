use lore_app::add::bindings::MissingSource;
use lore_app::add::ingest::Ingested;
use lore_app::add::ingest::refresh::FollowedInput;
use lore_app::reply::Appended;
use lore_engine::text::counted;
use serde::Serialize;

use super::{Screen, View, left_out};

fn named(sources: &[MissingSource]) -> impl Iterator<Item = String> {
    sources.iter().map(|file| format!("{} {}", file.source_id, file.input))
}

fn totals(done: &Ingested) -> String {
    let (sources, created) = (counted(done.sources, "source"), counted(done.pages_created, "page"));
    let (to_create, to_update) = if done.applied { ("created", "updated") } else { ("to create", "to update") };
    format!("{sources}: {created} {to_create}, {} {to_update}, {} unchanged", done.pages_updated, done.unchanged)
}

impl View for Ingested {
    fn show(&self, screen: &mut Screen) {
        screen.diff(self.diff.as_deref().unwrap_or_default());
        left_out(screen, "Skipped", &self.skipped);
        left_out(screen, "Left out", &self.left_out);
        screen.list("Read again", &self.reconverted);
        left_out(screen, "Failed", &self.failed);
        screen.list("Moved", self.moved.iter().map(|file| format!("{} is now {}", file.from, file.to)));
        screen.list("Facts whose cited lines have changed", named(&self.outdated));
        screen.list(
            if self.applied { "Withdrawn, as their files are gone" } else { "To withdraw, as their files are gone" },
            named(&self.pruned),
        );
        screen.list("Gone from the folder, but still in the wiki", named(&self.missing));
        if !self.missing.is_empty() {
            screen.line("`lore refresh --prune` takes them out, and `lore source withdraw <id>` one of them.");
        }
        screen.heading(format!("{}.", totals(self)));
        if self.pages_removed > 0 {
            screen.line(format!("No source has anything left for {}.", counted(self.pages_removed, "page")));
        }
        if self.assigned > 0 {
            screen.line(format!("The project changes for {}.", counted(self.assigned, "unchanged source")));
        }
        if self.uncompiled > 0 {
            screen.warning(format!(
                "No model is set, so the pages that one wrote for {} stay as they were.",
                counted(self.uncompiled, "changed file")
            ));
        }
        self.model.iter().zip(self.tokens).for_each(|(model, tokens)| super::answer::cost(screen, model, tokens));
        let has_pages = self.pages_created + self.pages_updated > 0;
        if has_pages && self.applied {
            screen.line(format!(
                "Read them from {}, or try `lore search`.",
                self.root.join("wiki").join("index.md").display()
            ));
        } else if !self.applied
            && (has_pages || self.assigned + self.moved.len() + self.outdated.len() + self.pruned.len() > 0)
        {
            screen.line("Nothing is written yet; --apply writes it.");
        }
    }

    fn is_failure(&self) -> bool {
        !self.failed.is_empty()
    }
}

/// One round of `watch`, on one line but for its failures.
#[derive(Serialize)]
pub(crate) struct Round(pub Appended<Ingested>);

impl View for Round {
    fn show(&self, screen: &mut Screen) {
        let done = &self.0.reply;
        let others = [
            (done.moved.len(), "moved"),
            (done.missing.len(), "missing"),
            (done.outdated.len(), "outdated"),
            (done.uncompiled, "left for `lore refresh` to compile"),
        ];
        let others: String =
            others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")).collect();
        screen.line(format!("{}{others}.", totals(done)));
        left_out(screen, "Failed", &done.failed);
    }
}

impl View for Vec<FollowedInput> {
    fn show(&self, screen: &mut Screen) {
        let rows = self.iter().map(|followed| [followed.kind.into(), followed.input.clone()]);
        screen.table(["KIND", "INPUT"], rows, "Nothing is followed here yet. `lore ingest` follows what it is given.");
    }
}
