use lore_app::find::ask::Answer;
use lore_app::reply::json_name;
use lore_engine::text::{counted, one_line};
use lore_inference::chat::Usage;

use super::passages::{place, show_all};
use super::{Screen, View};

impl View for Answer {
    fn show(&self, screen: &mut Screen) {
        for (number, (quote, marks)) in self.quotes.iter().enumerate() {
            let gap = if quote.text.contains('\n') && quote.text.ends_with(['`', '~', '|']) { '\n' } else { ' ' };
            screen.marked(&format!("{}{}{gap}{marks}", if number > 0 { "\n" } else { "" }, quote.text), &quote.matched);
        }
        if self.quotes.is_empty() {
            screen.line(&self.answer);
        }
        if !self.closest.is_empty() {
            screen.line("These came closest:\n");
            show_all(screen, &self.closest);
        }
        if !self.citations.is_empty() {
            screen.line("");
        }
        for citation in &self.citations {
            let other = citation
                .evidence
                .as_ref()
                .filter(|it| {
                    citation.by_hand || (!citation.raw && (it.locator != citation.place.locator || it.is_cited_code))
                })
                .map(|it| format!("{}, {}", one_line(&it.source_title), it.locator));
            let hand = if citation.evidence.is_some() { "edited by hand from" } else { "written by hand" };
            let here = place(&citation.place);
            let page = citation.path.clone().filter(|path| !citation.raw && !here.contains(path.as_str()));
            let places: Vec<String> = [here, citation.date.clone()]
                .into_iter()
                .chain(citation.project.clone())
                .chain(page)
                .chain(citation.by_hand.then(|| hand.into()))
                .chain(other)
                .collect();
            screen.dim(format!("[{}] {}", citation.number, places.join("  ")));
            if let Some(reason) = citation.review {
                screen.warning(format!("    flagged as {}; see `lore review list`", json_name(reason)));
            } else if let Some(state) = &citation.state {
                screen.warning(format!("    marked as {state}"));
            }
        }
        if let Some(path) = &self.saved {
            screen.line(format!("Saved as {path}."));
        }
        if let Some((model, tokens)) = self.model.as_ref().zip(self.tokens) {
            cost(screen, model, tokens);
        }
    }
}

pub(super) fn cost(screen: &mut Screen, model: &str, Usage { calls, input_tokens, output_tokens }: Usage) {
    screen.dim(format!("{model}: {}, {input_tokens} tokens in, {output_tokens} out", counted(calls as usize, "call")));
}
