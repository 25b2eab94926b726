use std::collections::BTreeMap;

use lore_app::add::import::ImportedWiki;
use lore_app::correct::restructure::{Moved, Tidied};
use lore_app::correct::review::Resolved;
use lore_app::find::query::QueryPacket;
use lore_app::find::review::ReviewItem;
use lore_app::find::wiki::{Blamed, Hit, ListedPage, PageLinks};
use lore_app::reply::json_name;
use lore_app::share::export::ExportedWiki;
use lore_engine::SourceId;
use lore_engine::provenance::Reason;
use lore_engine::text::{counted, one_line};

use super::passages::summarise;
use super::{Screen, View, left_out};

/// People read the first few candidates; agents get them all as JSON.
const CANDIDATES_SHOWN: usize = 5;

impl View for Hit {
    fn show(&self, screen: &mut Screen) {
        screen.dim(format!(
            "{}  {}  {}\ncontent_sha256 {}\n",
            self.path,
            self.page_type,
            one_line(&self.title),
            self.content_sha256
        ));
        screen.verbatim(&self.body);
    }
}

impl View for QueryPacket {
    fn show(&self, screen: &mut Screen) {
        for candidate in self.wiki_candidates.iter().take(CANDIDATES_SHOWN) {
            summarise(&candidate.hit, screen);
            if candidate.via == "link" {
                screen.dim("  linked from a better match");
            }
            if !candidate.review.is_empty() {
                screen
                    .warning(format!("  {} flagged; see `lore review list`", counted(candidate.review.len(), "block")));
            }
        }
        for evidence in &self.raw_evidence {
            screen.heading(format!("Source: {}", evidence.source_title));
            screen.dim(format!("  {}  {}", evidence.source_id, evidence.locator));
            evidence.quote.trim_matches('\n').lines().for_each(|line| screen.line(format!("  {line}")));
        }
        let (pages, passages) = (
            counted(self.wiki_candidates.len(), "page"),
            counted(self.raw_evidence.len() + self.passages.len(), "passage"),
        );
        screen.dim(format!(
            "{pages}; {passages} of the sources ({}). --json gives the whole packet.",
            self.fallback.reason
        ));
    }
}

impl View for Vec<ListedPage> {
    fn show(&self, screen: &mut Screen) {
        let rows =
            self.iter().map(|page| [&*page.path, page.page_type.as_str(), &page.status, &page.title].map(String::from));
        screen.table(["PATH", "TYPE", "STATUS", "TITLE"], rows, "No pages yet. Try `lore ingest <folder>`.");
    }
}

impl View for Vec<Blamed> {
    fn show(&self, screen: &mut Screen) {
        let row = |block: &Blamed| {
            let cited = |source: &SourceId| {
                let places = block
                    .evidence
                    .iter()
                    .filter(|item| item.source_id == *source)
                    .map(|item| format!(" {}", item.locator));
                source.to_string() + &places.take(2).collect::<String>()
            };
            let sources = block.sources.iter().map(cited).collect::<Vec<_>>().join(", ");
            [
                format!("{}-{}", block.first_line, block.last_line),
                block.transaction.short(),
                block.actor.clone(),
                sources,
                block.text.clone(),
            ]
        };
        screen.table(["LINES", "TRANSACTION", "ACTOR", "SOURCES", "TEXT"], self.iter().map(row), "The page is empty.");
        let titles: BTreeMap<_, _> = self.iter().flat_map(|block| &block.titles).collect();
        screen.list("Sources", titles.into_iter().map(|(id, title)| format!("{id} {}", one_line(title))));
    }
}

impl View for PageLinks {
    fn show(&self, screen: &mut Screen) {
        let rows = [
            ("to", Vec::from_iter(&self.outbound)),
            ("from", Vec::from_iter(&self.inbound)),
            ("broken", Vec::from_iter(&self.broken)),
        ];
        let rows = rows
            .into_iter()
            .flat_map(|(way, targets)| targets.into_iter().map(move |target| [way.into(), target.clone()]));
        screen.table(["LINK", "PAGE"], rows, "No links to or from this page.");
    }
}

impl View for Moved {
    fn show(&self, screen: &mut Screen) {
        screen.list("Removed", &self.gone);
        screen.list("Written", self.pages.difference(&self.gone));
    }
}

impl View for Vec<ReviewItem> {
    fn show(&self, screen: &mut Screen) {
        let row = |item: &ReviewItem| {
            [
                item.path.clone(),
                json_name(item.reason),
                item.source_id.as_deref().unwrap_or_default().into(),
                item.text.clone(),
            ]
        };
        screen.table(["PAGE", "REASON", "SOURCE", "TEXT"], self.iter().map(row), "Nothing is flagged.");
        if self.iter().any(|item| item.reason == Reason::Diverged) {
            screen.line("Where two devices diverged, TEXT is the side that the page hides.");
        }
        if !self.is_empty() {
            screen.line("Edit a page, or accept it as it is with `lore review resolve <page>`.");
        }
    }
}

impl View for Resolved {
    fn show(&self, screen: &mut Screen) {
        match self.resolved.len() {
            0 => screen.line(format!("Nothing on {} is flagged.", self.path)),
            count => screen.line(format!("Accepted {} on {}.", counted(count, "flagged block"), self.path)),
        }
    }
}

impl View for ImportedWiki {
    fn show(&self, screen: &mut Screen) {
        screen.list("Renamed", self.renamed.iter().map(|file| format!("{} is {}", file.from, file.to)));
        left_out(screen, "Skipped", &self.skipped);
        screen.list("Updated", &self.updated);
        screen.list("Gone from the folder, but still in the wiki", &self.missing);
        screen.heading(format!(
            "Imported {} and {}{}.",
            counted(self.pages, "page"),
            counted(self.attachments, "attachment"),
            if self.updated.is_empty() { String::new() } else { format!(", and updated {}", self.updated.len()) }
        ));
    }
}

impl View for ExportedWiki {
    fn show(&self, screen: &mut Screen) {
        screen.line(format!(
            "Exported {} and {}.",
            counted(self.pages, "page"),
            counted(self.attachments, "attachment")
        ));
    }
}

impl View for Tidied {
    fn show(&self, screen: &mut Screen) {
        let pages = counted(self.pages.len(), "page");
        screen.line(match (self.pages.is_empty(), self.dry_run) {
            (true, _) => "Every page is tidy.".into(),
            (false, true) => format!("{pages} would be rewritten. Run it without --dry-run to do so."),
            (false, false) => format!("Rewrote {pages}."),
        });
    }
}
