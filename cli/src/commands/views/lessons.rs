use lore_app::add::lessons::inbox::Accepted;
use lore_app::add::lessons::one_step::{Learned, Outcome};
use lore_app::add::lessons::policy::PolicyReply;
use lore_app::add::lessons::{Checked, InboxSummary, LessonRecord, Proposed};
use lore_app::reply::json_name;

use super::{Screen, View, minute};

impl View for InboxSummary {
    fn show(&self, screen: &mut Screen) {
        let counts: Vec<_> =
            self.inbox.iter().map(|(status, count)| format!("{count} {}", json_name(status))).collect();
        screen.facts([
            ("Mode", json_name(self.policy.mode)),
            ("Applies unasked", if self.policy.auto_apply { "yes, in automatic mode" } else { "no" }.into()),
            ("Rules", self.policy.rules.len().to_string()),
            ("Inbox", counts.join(", ")),
        ]);
    }
}

impl View for PolicyReply {
    fn show(&self, screen: &mut Screen) {
        screen.line(self.policy.text().trim_end());
        let verdict = if self.is_applied { "Applied; " } else { self.valid.map_or("", |_| "Valid; ") };
        screen.dim(format!("# {verdict}sha256 {}", self.sha256));
    }
}

impl View for Checked {
    fn show(&self, screen: &mut Screen) {
        screen.list("Changed", &self.work.eligible_paths);
        screen.list("Left out", &self.work.excluded_paths);
        if self.work.truncated {
            screen.warning("Some files are left out for their size.");
        }
        screen.line(match self.should_review {
            true => "This work may hold a lesson. --json gives its diff.".into(),
            false => format!("Nothing to review in {}.", self.work.repository.display()),
        });
    }
}

impl View for Proposed {
    fn show(&self, screen: &mut Screen) {
        screen.heading(match (&self.candidate, self.deduplicated) {
            (Some(known), true) => {
                format!("The inbox has it already, as {} ({}).", known.candidate_id, json_name(known.status))
            }
            (Some(new), false) => format!("It is in the inbox as {} ({}).", new.candidate_id, json_name(new.status)),
            (None, _) if self.sensitive => {
                format!("Not stored: it seems to hold a secret ({}).", self.sensitive_kinds.join(", "))
            }
            (None, _) => "Not stored: the policy excludes it.".into(),
        });
        screen.list("Matching rules", &self.matched_rules);
        if let Some(new) = self.candidate.as_ref().filter(|_| !self.deduplicated) {
            screen.list("Questions", &new.proposal.questions);
            screen.dim(format!("Keep it with `lore inbox accept {}`, or reject it.", new.candidate_id));
        }
    }
}

impl View for LessonRecord {
    fn show(&self, screen: &mut Screen) {
        let lesson = &self.proposal;
        screen.heading(&lesson.title);
        screen.facts([
            ("Candidate", format!("{} ({})", self.candidate_id, json_name(self.status))),
            ("Category", lesson.category.clone()),
            ("Confidence", lesson.confidence.0.to_string()),
        ]);
        screen.line(format!("\n{}\n\n{}", lesson.summary, lesson.details));
        screen.list("Tags", &lesson.tags);
        screen.list("Paths", &lesson.origin.changed_paths);
        screen.list("Source", &self.source_id);
        screen.list("Questions", &lesson.questions);
        screen.list("Rejected because", &self.rejection_reason);
    }
}

impl View for Vec<LessonRecord> {
    fn show(&self, screen: &mut Screen) {
        let row = |one: &LessonRecord| {
            [one.candidate_id.clone(), json_name(one.status), minute(&one.created_at), one.proposal.title.clone()]
        };
        screen.table(["CANDIDATE", "STATUS", "CREATED (UTC)", "TITLE"], self.iter().map(row), "No candidates.");
    }
}

impl View for Accepted {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!("Candidate {} is {}.", self.candidate.candidate_id, json_name(self.candidate.status)));
        self.prepared.show(screen);
    }
}

impl View for Learned {
    fn show(&self, screen: &mut Screen) {
        let id = self.candidate_id.as_deref().unwrap_or_default();
        screen.line(match self.outcome {
            Outcome::Kept => format!("Kept on {}.", self.page.as_deref().unwrap_or_default()),
            Outcome::Waiting | Outcome::Ask => {
                format!("It waits in the inbox. `lore inbox accept {id} --apply` keeps it.")
            }
            Outcome::Known => format!("The inbox has had it before, as {id}."),
            Outcome::Excluded => "Not stored: the policy excludes it, or it seems to hold a secret.".into(),
        });
        screen.list("Because of", &self.excluded_by);
        screen.list(
            "It may contradict or repeat",
            self.similar.iter().map(|fact| format!("{} {}", fact.source_id, fact.text)),
        );
    }
}
