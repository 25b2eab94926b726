use std::collections::BTreeSet;

use lore_app::add::remember::Remembered;
use lore_app::correct::garden::{Grown, LintFinding, Linted};
use lore_app::correct::synthesis::Written;
use lore_engine::text::{counted, one_line, shorten};

use super::answer::cost;
use super::{Screen, View};

impl View for Linted {
    fn show(&self, screen: &mut Screen) {
        screen.list("Placeholders made", &self.fixed);
        let (contradictions, others): (Vec<_>, Vec<_>) = self.findings.iter().partition(|it| !it.quotes.is_empty());
        let row = |LintFinding { finding, .. }: &LintFinding| {
            [finding.path.clone(), finding.code.into(), finding.message.clone()]
        };
        if !others.is_empty() || contradictions.is_empty() {
            screen.table(["PAGE", "FINDING", "DETAIL"], others.into_iter().map(row), "Nothing to improve.");
        }
        // A table would cut the quotes short.
        for LintFinding { finding, .. } in contradictions {
            screen.heading(format!("Contradiction on {}", finding.path));
            screen.line(format!("  {}", finding.message));
        }
        let Some(deep) = &self.deep else { return };
        let paths = |paths: &BTreeSet<String>| Vec::from_iter(paths.iter().cloned()).join(" and ");
        screen.list("Not compared", deep.uncompared.iter().map(|it| format!("{}: {}", paths(&it.paths), it.reason)));
        let (compared, cached, abridged) = (counted(deep.compared, "comparison"), deep.cached, deep.abridged);
        screen.dim(format!("{compared}: {cached} from earlier runs, {abridged} of the closest passages only"));
        cost(screen, &deep.model, deep.tokens);
    }

    fn is_failure(&self) -> bool {
        self.deep.as_ref().is_some_and(|deep| !deep.uncompared.is_empty())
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

impl View for Written {
    fn show(&self, screen: &mut Screen) {
        screen.diff(self.diff.as_deref().unwrap_or_default());
        screen.list("Placeholders made", &self.grown.created);
        screen.list(if self.applied { "Summarised" } else { "To summarise" }, &self.summarized);
        screen.list(if self.applied { "Rewritten" } else { "To rewrite" }, &self.rewritten);
        screen.list("Not written", self.failed.iter().map(|page| format!("{}: {}", page.path, page.reason)));
        screen.list("Left for `lore review`", &self.still_flagged);
        match self.summarized.is_empty() && self.rewritten.is_empty() {
            true if self.failed.is_empty() => screen.line("No page needs a summary or a rewrite."),
            false if !self.applied => screen.line("Run it again with --apply to store this. That costs nothing more."),
            _ => {}
        }
        cost(screen, &self.model, self.tokens);
    }

    fn is_failure(&self) -> bool {
        !self.failed.is_empty()
    }
}

impl View for Remembered {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("Remembered on {}, as source {}.", self.page, self.source.source_id));
        if let Some(old) = &self.replaced {
            screen.line(format!("It takes the place of {old}."));
        }
        let similar = self
            .similar
            .iter()
            .map(|fact| format!("{} {} {}", fact.source_id, fact.date, shorten(&one_line(&fact.text), 100)));
        screen.list("It may contradict or repeat", similar);
        if self.similar.iter().any(|fact| fact.source_id != self.source.source_id) {
            screen.line("If it corrects one of them, run this again with --replaces and that id.");
        }
    }
}
