use std::path::Path;

use lore_app::find::brief::{Brief, BriefItem};
use lore_app::find::context::{Confidence, Passages};
use lore_app::find::passage::{FilePlace, PassageReply};
use lore_app::find::search::BriefHit;
use lore_app::find::sources::LinesRead;
use lore_app::find::wiki::Hit;
use lore_app::reply::json_name;
use lore_engine::text::{one_line, shorten};

use super::{Screen, View};

/// A list of hits is for choosing from. `context` gives whole passages.
const EXCERPT_CHARS: usize = 280;

/// `file:line`, which an editor opens, where the lines are those of a file on this device.
pub(super) fn place(FilePlace { file, locator, anchor, on_disk, .. }: &FilePlace) -> String {
    match (on_disk, anchor) {
        (_, Some(anchor)) => format!("{file}, {anchor}, {locator}"),
        (Some((path, line)), _) => {
            let here = std::env::current_dir().ok().filter(|here| here != Path::new("/"));
            format!("{}:{line}", here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).display())
        }
        (None, None) => format!("{file}, {locator}"),
    }
}

pub(super) fn show_all(screen: &mut Screen, passages: &[PassageReply]) {
    for passage in passages {
        let project = passage.project.as_ref().map_or(String::new(), |project| format!("{project}  "));
        screen.dim(
            format!("{}  {}  {project}{}", place(&passage.place), passage.date, one_line(&passage.heading)).trim_end(),
        );
        if let Some(state) = &passage.state {
            screen.warning(format!("This is marked as {state}."));
        }
        screen.marked(&passage.text, &passage.matched);
        screen.line("");
    }
}

impl View for Passages {
    fn show(&self, screen: &mut Screen) {
        show_all(screen, &self.passages);
        screen.dim(match (self.passages.len(), self.confidence, self.omitted) {
            (0, _, 0) => "No passage has a word of the question.".into(),
            (_, Confidence::None, _) => "The question seems to be off this vault's subject.".into(),
            (_, confidence, 0) => format!("Confidence is {}.", json_name(confidence)),
            (_, confidence, omitted) => {
                format!("Confidence is {}. {omitted} more had no room; raise --budget.", json_name(confidence))
            }
        });
    }
}

pub(super) fn summarise(hit: &Hit, screen: &mut Screen) {
    screen.heading(one_line(&hit.title));
    screen.dim(format!("  {}  {}  score {:.1}", hit.path, hit.page_type, hit.score));
    hit.state.iter().for_each(|state| screen.warning(format!("  This is marked as {state}.")));
    let excerpt = one_line(&hit.excerpt);
    let first_match = hit.matched.iter().filter_map(|word| excerpt.find(word.as_str())).min().unwrap_or(0);
    let before = &excerpt[..excerpt.floor_char_boundary(first_match.saturating_sub(EXCERPT_CHARS / 3))];
    let start = if excerpt.chars().count() > EXCERPT_CHARS {
        before.rfind(' ').map_or(before.len(), |space| space + 1)
    } else {
        0
    };
    screen.marked(
        &format!("  {}{}", if start > 0 { "…" } else { "" }, shorten(&excerpt[start..], EXCERPT_CHARS)),
        &hit.matched,
    );
    if let Some(lines) = &hit.place {
        screen.dim(format!("  {}", place(lines)));
    }
}

impl View for Vec<Hit> {
    fn show(&self, screen: &mut Screen) {
        self.iter().for_each(|hit| summarise(hit, screen));
        if self.is_empty() {
            screen.line("No page matches. `lore context` also searches sources that have no page, and --include-inactive what was replaced.");
        }
    }
}

impl View for Vec<BriefHit> {
    fn show(&self, screen: &mut Screen) {
        let row =
            |hit: &BriefHit| [hit.path.clone(), hit.place.as_ref().map(place).unwrap_or_default(), hit.excerpt.clone()];
        screen.table(["PAGE", "AT", "EXCERPT"], self.iter().map(row), "No page matches.");
    }
}

impl View for LinesRead {
    fn show(&self, screen: &mut Screen) {
        screen.verbatim(&self.text);
    }
}

impl View for Brief {
    fn show(&self, screen: &mut Screen) {
        screen.heading(self.project.as_deref().unwrap_or("What belongs to no project"));
        let item = |BriefItem { text, date, state, .. }: &BriefItem| {
            format!("{date}  {}{}", one_line(text), state.as_ref().map_or(String::new(), |state| format!(" ({state})")))
        };
        screen.list("Decisions", self.decisions.iter().map(item));
        screen.list("Recent facts", self.facts.iter().map(item));
        screen.list("Main pages", self.pages.iter().map(|page| format!("{}  {}", page.title, page.path)));
        if self.decisions.is_empty() && self.facts.is_empty() && self.pages.is_empty() {
            screen.line("Nothing is known yet. `lore remember` and `lore ingest` add to it.");
        }
    }
}
