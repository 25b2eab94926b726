use lore_app::add::compile::{Applied, Prepared, QuotedLines, Submitted};
use lore_app::add::packet::RunReply;
use lore_app::reply::json_name;
use lore_engine::text::counted;

use super::{Screen, View, minute};

impl View for RunReply {
    fn show(&self, screen: &mut Screen) {
        screen.heading(format!("Run {} is {}", self.run_id, self.status));
        self.message.iter().for_each(|message| screen.line(message));
    }
}

impl View for Vec<RunReply> {
    fn show(&self, screen: &mut Screen) {
        let row = |run: &RunReply| {
            [run.run_id.to_string(), run.status.into(), minute(&run.created_at), run.source_id.to_string()]
        };
        screen.table(["RUN", "STATUS", "CREATED (UTC)", "SOURCE"], self.iter().map(row), "No runs yet.");
    }
}

impl View for Prepared {
    fn show(&self, screen: &mut Screen) {
        let Self { run, packet } = self;
        run.show(screen);
        screen.facts([
            ("Source", format!("{} ({})", packet.input.source.title, run.source_id)),
            ("Snapshot", format!("{}, {}", run.snapshot_id, counted(packet.input.content.lines().count(), "line"))),
        ]);
        if let Some(part) = packet.input.part {
            screen.line(format!(
                "This is part {} of {}: lines {}-{}.",
                part.index, part.count, part.first_line, part.last_line
            ));
        }
        screen.list(
            "Candidate pages",
            packet.candidates.iter().map(|page| format!("{} ({})", page.path, page.match_reasons.join(", "))),
        );
        packet.review.iter().for_each(|review| review.flags.show(screen));
        screen.dim(format!(
            "--json gives the whole packet. Send a Change Set with `lore compile submit {} --file <file>`.",
            run.run_id
        ));
    }
}

impl View for QuotedLines {
    fn show(&self, screen: &mut Screen) {
        screen.verbatim(&self.quote);
        screen.dim(format!("{}  quote_sha256 {}", self.locator, self.quote_sha256));
    }
}

impl View for Submitted {
    fn show(&self, screen: &mut Screen) {
        screen.diff(&self.diff);
        screen.heading(format!("Run {} is {}", self.run.run_id, self.run.status));
        screen.list("Errors", &self.validation.errors);
        screen.list("Warnings", &self.validation.warnings);
        match self.validation.valid {
            true => screen.line(format!("Write it with `lore apply {}`.", self.run.run_id)),
            false => screen.line("Nothing was changed. Submit the run again when that is settled."),
        }
    }
}

impl View for Applied {
    fn show(&self, screen: &mut Screen) {
        self.run.show(screen);
        self.record
            .changes
            .iter()
            .for_each(|change| screen.line(format!("  {:9} {}", json_name(change.action), change.path)));
    }
}
