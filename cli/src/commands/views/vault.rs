use lore_app::add::projects::Project;
use lore_app::find::embed::{Embedded, MeaningStatus};
use lore_app::look_after::health::Status;
use lore_app::look_after::init::DefaultVault;
use lore_app::look_after::migrate::{Migrated, MigrationPlan};
use lore_app::look_after::recover::Recovery;
use lore_app::look_after::usage::{Heat, Stats};
use lore_app::look_after::verify::{Rebuilt, Verified};
use lore_app::reply::json_name;
use lore_engine::text::counted;
use lore_projections::reports::{Audit, Diagnostic, Validation};

use super::{Screen, View};

fn tally(errors: usize, warnings: usize) -> String {
    format!("{}, {}", counted(errors, "error"), counted(warnings, "warning"))
}

fn findings<'a>(screen: &mut Screen, diagnostics: impl Iterator<Item = &'a Diagnostic>) {
    for Diagnostic { path, code, severity, message, .. } in diagnostics {
        screen.line(format!("{} [{code}] {path}: {message}", json_name(severity)));
    }
}

impl View for DefaultVault {
    fn show(&self, screen: &mut Screen) {
        screen.line(self.default_vault.to_string_lossy());
    }
}

impl View for Status {
    fn show(&self, screen: &mut Screen) {
        let Self { validation, audit, .. } = self;
        screen.heading(self.root.to_string_lossy());
        screen.facts([
            ("Pages", self.wiki_pages.to_string()),
            (
                "Sources",
                format!(
                    "{} ({} compiled, {})",
                    self.sources,
                    audit.latest_snapshots_compiled,
                    counted(self.snapshots, "snapshot")
                ),
            ),
            ("Projects", projects(&self.projects)),
            ("Links", format!("{} ({} a page)", self.growth.links, self.growth.links_per_page)),
            ("Health", format!("{} of 100", self.growth.health)),
            ("Open runs", audit.incomplete_compile_runs.to_string()),
            ("To review", self.review.to_string()),
            ("Validation", tally(validation.errors, validation.warnings)),
            ("Audit", tally(audit.errors, audit.warnings)),
            ("By meaning", self.meaning.as_ref().map_or("not in use; `lore embed` turns it on".into(), meaning)),
        ]);
    }
}

fn projects(projects: &[Project]) -> String {
    let named: Vec<_> = projects.iter().map(|project| format!("{} ({})", project.name, project.sources)).collect();
    if named.is_empty() { "none".into() } else { named.join(", ") }
}

fn meaning(MeaningStatus { model, passages, backlog }: &MeaningStatus) -> String {
    let waiting = if *backlog > 0 { format!(", and {backlog} that wait for `lore embed`") } else { String::new() };
    format!("{}{waiting} ({model})", counted(*passages, "passage"))
}

impl View for Embedded {
    fn show(&self, screen: &mut Screen) {
        let Some(model) = &self.model else { return screen.line("Search by meaning is off.") };
        screen.heading(format!(
            "Search by meaning is on: {} in {:.1} s.",
            counted(self.passages, "passage"),
            self.seconds
        ));
        screen.line(format!("The model is {model}. New text is embedded as it is written."));
    }
}

impl View for Validation {
    fn show(&self, screen: &mut Screen) {
        findings(screen, self.diagnostics.iter());
        screen.heading(format!(
            "{}: {}.",
            if self.valid { "Valid" } else { "Not valid" },
            tally(self.errors, self.warnings)
        ));
    }

    fn is_failure(&self) -> bool {
        !self.valid
    }
}

impl View for Audit {
    fn show(&self, screen: &mut Screen) {
        findings(screen, self.validation.diagnostics.iter().chain(&self.diagnostics));
        let (cited, pages) = (self.coverage.pages_with_evidence, counted(self.coverage.wiki_pages, "page"));
        let verdict = if self.healthy { "Healthy" } else { "Not healthy" };
        screen.heading(format!("{verdict}: {}. Evidence on {cited} of {pages}.", tally(self.errors, self.warnings)));
    }

    fn is_failure(&self) -> bool {
        !self.healthy
    }
}

impl View for Verified {
    fn show(&self, screen: &mut Screen) {
        screen.list("Problems", &self.problems);
        screen.list("Hand edits that the next command will record", &self.uncaptured);
        match self.head.filter(|_| self.valid) {
            Some(head) => screen.heading(format!(
                "Valid: {}, up to {}.",
                counted(self.transactions as usize, "transaction"),
                head.short()
            )),
            None => screen.heading("Not valid."),
        }
    }

    fn is_failure(&self) -> bool {
        !self.valid
    }
}

impl View for Rebuilt {
    fn show(&self, screen: &mut Screen) {
        let transactions = counted(self.transactions as usize, "transaction");
        screen.line(format!("Rebuilt from {transactions}; wrote {}.", counted(self.files_written, "file")));
    }
}

impl View for Recovery {
    fn show(&self, screen: &mut Screen) {
        screen.list("Found", &self.problems);
        screen.list("Set aside", &self.set_aside);
        screen.list("Adopted from raw/", &self.adopted_sources);
        screen.list("Adopted from wiki/", &self.adopted_pages);
        let holder = self.lock.as_ref().map_or("another command".into(), |owner| {
            format!("`lore {}` (process {})", owner["operation"].as_str().unwrap_or_default(), owner["pid"])
        });
        screen.heading(match (self.lock_owner_alive, self.recovery_required, self.repaired) {
            (true, ..) => format!("The vault is in use by {holder}."),
            (_, true, _) => "The log needs recovery. Run `lore recover apply`.".into(),
            _ if !self.recovered_transactions.is_empty() || self.repaired => {
                format!("Recovered {}.", counted(self.recovered_transactions.len(), "transaction"))
            }
            _ => "The log is sound.".into(),
        });
    }
}

impl View for Stats {
    fn show(&self, screen: &mut Screen) {
        let usage = &self.usage;
        let cold = |heats: &mut dyn Iterator<Item = &Heat>| heats.filter(|heat| heat.cold).count();
        screen.facts([
            (
                "Questions",
                format!(
                    "{} ({} in the last {})",
                    usage.tracked_queries,
                    usage.tracked_queries_window,
                    counted(usage.window_days as usize, "day")
                ),
            ),
            ("Needed the sources", usage.raw_fallback_queries.to_string()),
            ("Cold pages", format!("{} of {}", cold(&mut self.pages.iter().map(|page| &page.heat)), self.pages.len())),
        ]);
        screen.line("");
        let pages = self.pages.iter().map(|page| (&page.heat, &*page.path, &page.title)).take(10);
        let sources = self.sources.iter().map(|source| (&source.heat, &*source.source_id, &source.title)).take(5);
        let rows = pages.chain(sources).filter(|(heat, ..)| heat.recall_count > 0);
        let rows = rows.map(|(heat, name, title)| {
            [heat.recall_count_window.to_string(), heat.recall_count.to_string(), name.into(), title.clone()]
        });
        screen.table(["RECENT", "ALL", "PAGE OR SOURCE", "TITLE"], rows, "Nothing has been recalled yet.");
    }
}

impl View for MigrationPlan {
    fn show(&self, screen: &mut Screen) {
        if !self.required {
            return screen.line(format!("The vault has format {}, and needs no migration.", self.current_version));
        }
        screen.heading(format!("From format {} to {}:", self.current_version, self.target_version));
        screen.table(
            ["PATH", "STEP"],
            self.actions.iter().map(|step| [step.path.clone(), step.description.clone()]),
            "",
        );
        screen.line("`lore migrate apply` does this.");
    }
}

impl View for Migrated {
    fn show(&self, screen: &mut Screen) {
        let Some(record) = &self.record else { return self.plan.show(screen) };
        screen.heading(format!("Migrated from format {} to {}.", record.from_version, self.plan.target_version));
        screen
            .line(format!("The old vault is kept in {}. `lore init` updates your agents' Skills.", record.backup_path));
    }
}
