//! Links between pages, in both syntaxes.

use std::collections::BTreeSet;

use comrak::nodes::NodeValue;

use super::FrontMatter;
use super::markdown::{self, Arena, Node};
use crate::events::{Link, Syntax};
use crate::text::Lines;

/// Returns `None` for any node but a link within the wiki.
pub fn link_of(value: &NodeValue) -> Option<Link> {
    let (target, syntax, embed) = match value {
        NodeValue::WikiLink(link) => (&link.url, Syntax::Wiki, link.embed),
        NodeValue::Link(link) => (&link.url, Syntax::Markdown, false),
        NodeValue::Image(link) => (&link.url, Syntax::Markdown, true),
        NodeValue::LinkReferenceDefinition(definition) => (&definition.url, Syntax::Markdown, false),
        _ => return None,
    };
    // In a table the bar is written `\|`, which a row that is read alone leaves in the target.
    let target = if syntax == Syntax::Wiki { target.split('|').next().unwrap_or_default() } else { target };
    let target = target.trim().trim_end_matches('\\');
    let is_local = !target.is_empty() && (syntax == Syntax::Wiki || !(target.starts_with('#') || is_absolute(target)));
    is_local.then(|| Link { target: target.into(), syntax, embed })
}

fn is_absolute(url: &str) -> bool {
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    url.starts_with("//") || url.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme))
}

/// The distinct local links under `root`, in order of appearance, and then those of the properties.
pub fn collect(root: Node, front: &FrontMatter) -> Vec<Link> {
    let mut seen = BTreeSet::new();
    root.descendants()
        .filter_map(|node| link_of(&node.data().value))
        .chain(in_properties(front).map(|(.., link)| link))
        .filter(|link| !link.target.starts_with('#') && seen.insert(link.clone()))
        .collect()
}

/// Each link of the front matter, after its key and its text.
fn in_properties(front: &FrontMatter) -> impl Iterator<Item = (&str, &str, Link)> {
    front.values().iter().flat_map(|(key, value)| {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(move |item| Some((key.as_str(), item.as_str()?, property_link(item.as_str()?)?)))
    })
}

/// Gives each link of the front matter the target that `retarget` returns. Returns whether any changed.
pub fn retarget_properties(
    front: &mut FrontMatter,
    mut retarget: impl FnMut(&Link) -> crate::Result<Option<Retarget>>,
) -> crate::Result<bool> {
    let mut has_changed = false;
    // These keys are blocks, which keep their words.
    let is_block = |key: &str| ["title", "description", "tags", "aliases"].contains(&key);
    for (key, old, link) in in_properties(&front.clone()).filter(|(key, ..)| !is_block(key)) {
        let mut target = retarget(&link)?;
        let new = rewrite(old, false, |_| target.take());
        if new != old {
            front.replace_value(key, old, &new);
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// Obsidian takes a property for a link if that is all of its value.
pub fn property_link(value: &str) -> Option<Link> {
    let inner = value.trim().strip_prefix("[[")?.strip_suffix("]]").filter(|inner| !inner.contains(['[', ']']))?;
    let target = inner.split('|').next().map(str::trim).filter(|target| !target.is_empty())?;
    Some(Link { target: target.into(), syntax: Syntax::Wiki, embed: false })
}

pub enum Retarget {
    To(String),
    /// Leave the label as plain text.
    Unlink,
    /// Turn a wikilink into a Markdown link, or a picture, with this destination.
    Standard {
        destination: String,
        is_picture: bool,
    },
}

/// Gives each link the target that `retarget` returns, keeping its label. `text` is one block.
pub fn rewrite(text: &str, in_table: bool, mut retarget: impl FnMut(&Link) -> Option<Retarget>) -> String {
    // A nested item read alone would be indented code; its first line's indent is set aside.
    let (indent, text) = text.split_at(text.len() - text.trim_start().len());
    let (arena, lines) = (Arena::new(), Lines::of(text));
    let mut edits = Vec::new();
    for node in markdown::parse(&arena, text).descendants() {
        let Some(link) = link_of(&node.data().value) else { continue };
        let Some(target) = retarget(&link) else { continue };
        let span = markdown::span(node, text, &lines);
        let written = &text[span.clone()];
        let is_definition = matches!(node.data().value, NodeValue::LinkReferenceDefinition(_));
        let edit = match (target, link.syntax) {
            (Retarget::To(target), Syntax::Wiki) => wiki_edit(written, &link, &target, in_table),
            (Retarget::To(target), _) => markdown_edit(written, is_definition).map(|(start, end)| (start, end, target)),
            (Retarget::Standard { destination, is_picture }, _) => label(written, link.syntax).map(|label| {
                // After a picture's name, Obsidian takes `200` or `200x100` for its size.
                let label =
                    if is_picture && label.chars().all(|c| c.is_ascii_digit() || c == 'x') { "" } else { label };
                (
                    0,
                    written.len(),
                    format!(
                        "{}[{}]({destination})",
                        if is_picture { "!" } else { "" },
                        label.replace('[', "\\[").replace(']', "\\]")
                    ),
                )
            }),
            (Retarget::Unlink, _) => label(written, link.syntax).map(|label| (0, written.len(), label.to_owned())),
        };
        edits.extend(edit.map(|(start, end, new)| (span.start + start..span.start + end, new)));
    }
    edits.sort_by_key(|(span, _)| span.start);
    let (mut out, mut done) = (indent.to_owned(), 0);
    // An image inside a link that is unlinked lies within that edit.
    for (span, new) in edits {
        if span.start >= done {
            out.extend([&text[done..span.start], &new]);
            done = span.end;
        }
    }
    out + &text[done..]
}

/// `text` with each `[[folder/page|label]]` as its label. It needs no syntax tree, so it is quick.
pub(super) fn as_labels(text: &str) -> String {
    let mut pieces = text.split("[[");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let link = piece.split_once("]]").and_then(|(inner, after)| Some((inner.split_once('|')?, after)));
        match link.filter(|((path, _), _)| path.contains('/') && !path.contains(char::is_whitespace)) {
            Some(((_, label), after)) => out.extend([label, after]),
            None => out.extend(["[[", piece]),
        }
    }
    out
}

fn label(written: &str, syntax: Syntax) -> Option<&str> {
    let inner = written.trim_start_matches('!');
    match syntax {
        Syntax::Wiki => inner.strip_prefix("[[")?.strip_suffix("]]")?.rsplit('|').next(),
        Syntax::Markdown => inner.strip_prefix('[')?.strip_suffix(')')?.rsplit_once("](").map(|(label, _)| label),
    }
}

/// A link with no label showed its target, so the old target becomes its label.
fn wiki_edit(written: &str, link: &Link, target: &str, in_table: bool) -> Option<(usize, usize, String)> {
    let (start, close) = (written.find("[[")? + 2, written.rfind("]]")?);
    Some(match written.get(start..close)?.find('|') {
        Some(bar) => (start, start + written[start..start + bar].trim_end_matches('\\').len(), target.to_owned()),
        None if link.embed => (start, close, target.to_owned()),
        None => (start, close, format!("{target}{}|{}", if in_table { "\\" } else { "" }, &written[start..close])),
    })
}

/// Where the destination stands in an inline link or a definition. A reference link has none of its own.
fn markdown_edit(written: &str, is_definition: bool) -> Option<(usize, usize)> {
    let (after, limit) = match is_definition {
        true => (written.find("]:")? + 2, written.len()),
        false => (written.strip_suffix(')')?.rfind("](")? + 2, written.len() - 1),
    };
    let rest = written[after..limit].trim_start();
    let length =
        if rest.starts_with('<') { rest.find('>')? + 1 } else { rest.find(char::is_whitespace).unwrap_or(rest.len()) };
    Some((limit - rest.len(), limit - rest.len() + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_web_addresses_are_not_links() {
        let text =
            "[[Cache|c]] [[C#]] [[#Local]] ![[a.png]] [s](50%-off.md) [w](https://x.org) `[[bin]]`\n\n    [[ -d out ]]";
        let targets: Vec<_> = collect(markdown::parse(&Arena::new(), text), &FrontMatter::default())
            .into_iter()
            .map(|link| link.target)
            .collect();
        assert_eq!(targets, ["Cache", "C#", "a.png", "50%-off.md"]);
    }

    #[test]
    fn rewriting_keeps_labels_and_titles() {
        let new = |text, in_table| rewrite(text, in_table, |_| Some(Retarget::To("new".into())));
        assert_eq!(
            new("é [[old]] [[old|it]] [l](<o ld.md> \"t\") `[[old]]`", false),
            "é [[new|old]] [[new|it]] [l](new \"t\") `[[old]]`"
        );
        assert_eq!(new("| [[old]] | [[old\\|it]] |", true), "| [[new\\|old]] | [[new\\|it]] |");
        assert_eq!(new("    - [l](old.md)", false), "    - [l](new)");
        assert_eq!(new("[ref]: old.md", false), "[ref]: new");
        assert_eq!(rewrite("[[a]], [[a|b]], [*c*](a.md)", false, |_| Some(Retarget::Unlink)), "a, b, *c*");
    }
}
