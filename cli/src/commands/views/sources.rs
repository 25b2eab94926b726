use lore_app::add::bindings::Bound;
use lore_app::add::projects::Assigned;
use lore_app::add::sources::{AddedSource, SourcesSynced};
use lore_app::correct::withdraw::{BriefWithdrawal, Withdrawal};
use lore_app::find::sources::{FedPage, Impact, SourceHistory, SourceReply};
use lore_engine::text::counted;
use lore_projections::records::{Manifest, RunRecord, SourceRecord};

use super::{Screen, View, left_out, minute};

impl View for AddedSource {
    fn show(&self, screen: &mut Screen) {
        let what = match (self.source_created, self.snapshot_created) {
            (true, _) => "Added",
            (_, true) => "Took a new snapshot of",
            _ => "Already had this snapshot of",
        };
        screen.heading(format!("{what} {}", self.source.title));
        screen.facts([
            ("Source", self.source.source_id.to_string()),
            ("Snapshot", self.snapshot.snapshot_id.to_string()),
        ]);
        left_out(screen, "Left out", &self.skipped);
        screen.list("Not in its text", &self.left_out);
    }
}

impl View for SourcesSynced {
    fn is_failure(&self) -> bool {
        !self.failed.is_empty()
    }

    fn show(&self, screen: &mut Screen) {
        screen.list("Changed", &self.changed);
        screen.list("Failed", self.failed.iter().map(|failure| format!("{}: {}", failure.source_id, failure.reason)));
        screen.heading(format!(
            "{} changed, {} unchanged, {} failed.",
            self.changed.len(),
            self.unchanged.len(),
            self.failed.len()
        ));
        if !self.changed.is_empty() {
            screen.line("Pages stay as they are until you ingest again. `lore review list` shows what is outdated.");
        }
    }
}

impl View for Assigned {
    fn show(&self, screen: &mut Screen) {
        let project = self.project.as_ref().map_or("no project".into(), |name| format!("the project {name}"));
        screen.line(format!("Put {} in {project}.", counted(self.sources.len(), "source")));
    }
}

impl View for Bound {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("On this device, {} is at {}.", self.source_id, self.input));
    }
}

impl View for Vec<Bound> {
    fn show(&self, screen: &mut Screen) {
        let rows = self.iter().map(|bound| [bound.source_id.to_string(), bound.input.clone()]);
        screen.table(["SOURCE", "PATH"], rows, "Every source is where it was added from.");
    }
}

impl View for SourceRecord {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("{} ({}) is {}.", self.title, self.source_id, self.status));
    }
}

impl View for Vec<SourceRecord> {
    fn show(&self, screen: &mut Screen) {
        let rows = self
            .iter()
            .map(|source| [&*source.source_id, &source.kind, &source.status, &source.title].map(String::from));
        if console::user_attended() {
            screen.table(["SOURCE", "KIND", "STATUS", "TITLE"], rows, "No sources yet. Try `lore ingest <folder>`.");
        } else {
            // Scripts written for Lore read these four fields between tabs.
            rows.for_each(|row| screen.line(row.join("\t")));
        }
    }
}

impl View for SourceReply {
    fn show(&self, screen: &mut Screen) {
        let Self { source, latest, withdrawn, coverage, project, replaced_by } = self;
        screen.heading(&source.title);
        screen.facts([
            ("Source", format!("{} ({})", source.source_id, source.kind)),
            ("From", source.canonical_uri.clone()),
            (
                "Status",
                match replaced_by {
                    _ if *withdrawn => "withdrawn".into(),
                    Some(successor) => format!("replaced by {successor}"),
                    None => source.status.clone(),
                },
            ),
            ("Project", project.clone().unwrap_or_else(|| "none".into())),
            ("Compiled", format!("{} of {}", coverage.compiled_parts, counted(coverage.parts, "part"))),
            ("Latest", format!("{}, {} UTC", latest.snapshot_id, minute(&latest.updated_at))),
        ]);
    }
}

impl View for SourceHistory {
    fn show(&self, screen: &mut Screen) {
        self.shown.show(screen);
        screen.line("");
        let snapshot = |one: &Manifest| [one.snapshot_id.to_string(), minute(&one.captured_at), one.media_type.clone()];
        screen.table(["SNAPSHOT", "TAKEN (UTC)", "TYPE"], self.snapshots.iter().map(snapshot), "");
        screen.line("");
        let run = |run: &RunRecord| {
            [
                run.run_id.to_string(),
                minute(&run.applied_at),
                run.status.clone(),
                run.snapshot_id.to_string(),
                run.changes.len().to_string(),
            ]
        };
        screen.table(
            ["RUN", "APPLIED (UTC)", "STATUS", "SNAPSHOT", "PAGES"],
            self.compilations.iter().map(run),
            "Not compiled yet.",
        );
    }
}

impl View for Impact {
    fn show(&self, screen: &mut Screen) {
        let row = |page: &FedPage| [page.blocks.to_string(), page.evidence_ids.len().to_string(), page.path.clone()];
        screen.table(["BLOCKS", "QUOTES", "PAGE"], self.wiki_pages.iter().map(row), "No page rests on this source.");
        screen.dim(format!("{} applied from {}.", counted(self.compilation_runs.len(), "run"), self.source_id));
    }
}

impl View for Withdrawal {
    fn show(&self, screen: &mut Screen) {
        let verb = super::verb(&self.preview, screen, "Withdrew", "Would withdraw");
        screen.heading(format!("{verb} {} ({})", self.source.title, self.source.source_id));
        screen.list("Removed pages", &self.removed_pages);
        screen.list("Changed pages", &self.changed_pages);
        screen.list("Active sources with the same content, whose text stays", &self.twins);
        if !self.review.is_empty() {
            screen.heading("To review:");
            self.review.show(screen);
        }
    }
}

impl View for BriefWithdrawal {
    fn show(&self, screen: &mut Screen) {
        screen.heading(format!(
            "{} {} ({})",
            if self.dry_run { "Would withdraw" } else { "Withdrew" },
            self.title,
            self.source_id
        ));
        for (what, pages) in
            [("Removed", &self.removed_pages), ("Changed", &self.changed_pages), ("To review", &self.review)]
        {
            screen.list(&format!("{what}, {} in all", pages.count), &pages.first);
        }
        screen.list("Active sources with the same content, whose text stays", &self.twins.first);
    }
}
