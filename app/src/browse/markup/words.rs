//! Markdown as plain words, for lists in which it cannot be drawn.

use lore_engine::page::markdown::nodes::NodeValue;
use lore_engine::page::markdown::{self, Arena, Node};
use lore_engine::page::{Fences, prose};

/// What some Markdown says, on one line, without its pictures and embeds. A table's row is read alone, so its bars are
/// only gaps.
pub(crate) fn words(text: &str) -> String {
    let (arena, text) = (Arena::new(), text.trim());
    let text = if text.starts_with('|') { text.replace("\\|", "|") } else { text.into() };
    let root = markdown::parse_for_display(&arena, &text);
    let is_shown_whole = |node: &Node| match &node.data().value {
        NodeValue::WikiLink(link) => link.embed,
        other => matches!(other, NodeValue::Image(_)),
    };
    Vec::from_iter(root.descendants().filter(is_shown_whole)).into_iter().for_each(|node| node.detach());
    let has_only_its_own_words = |node: Node| {
        matches!(node.data().value, NodeValue::CodeBlock(_) | NodeValue::HtmlBlock(_) | NodeValue::MathBlock(_))
    };
    let words = markdown::plain_text(root);
    let words = if words.is_empty() && root.descendants().any(has_only_its_own_words) { &text } else { &words };
    words.trim_matches(['|', ' ']).replace(" | ", " · ")
}

/// What a passage says, line by line. Code stays as it is.
pub(crate) fn lines_as_words(text: &str) -> String {
    let mut fences = Fences::default();
    let is_only_markup = |line: &str| line.trim() == "$$" || line.chars().all(|c| "|-: ".contains(c));
    let lines = text.lines().filter_map(|line| {
        let was_open = fences.is_open();
        match fences.is_code(line) {
            true => (was_open && fences.is_open()).then(|| line.to_owned()),
            false => (!is_only_markup(line)).then(|| words(&prose(line))).filter(|words| !words.is_empty()),
        }
    });
    Vec::from_iter(lines).join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_passage_keeps_its_words_and_loses_its_markup() {
        let note = "> > [!note]\n> Cover **it**.[^1] ^frost\n\n$$\nx^2\n$$\n![[plot.png|200x50]]\n![alt|80](plot.png)\n| One | [[Compost\\|heap]] |\n|---|---|\n```\n![[kept]]\n```";
        assert_eq!(super::lines_as_words(note), "Cover it.\nx^2\nOne · heap\n![[kept]]");
    }
}
