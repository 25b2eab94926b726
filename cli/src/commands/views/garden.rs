use lore_engine::text::counted;
use lore_projections::reports::Finding;

use super::{Screen, View};
use crate::app::garden::{Grown, Linted};
use crate::app::remember::Remembered;

impl View for Linted {
    fn show(&self, screen: &mut Screen) {
        screen.list("Placeholders made", &self.fixed);
        let row = |finding: &Finding| [finding.path.clone(), finding.code.into(), finding.message.clone()];
        screen.table(["PAGE", "FINDING", "DETAIL"], self.findings.iter().map(row), "Nothing to improve.");
    }
}

impl View for Grown {
    fn show(&self, screen: &mut Screen) {
        screen.list(
            "Wanted",
            self.missing.iter().map(|page| format!("{} ({} link to it)", page.name, counted(page.references, "page"))),
        );
        screen.list("Placeholders made", &self.created);
        screen.list("Mentions linked on", &self.linked);
        screen.list(
            "Worth a synthesis",
            self.synthesis_candidates.iter().map(|page| format!("{} ({})", page.path, counted(page.sources, "source"))),
        );
        if self.missing.is_empty() {
            screen.line("No missing name is linked to from two pages.");
        }
    }
}

impl View for Remembered {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("Remembered on {}, as source {}.", self.page, self.source.source_id));
    }
}
