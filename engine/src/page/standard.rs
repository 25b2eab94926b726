//! A page as any OKF reader takes it: valid front matter with a type, and standard Markdown links.

use super::links::{self, Retarget};
use super::{Document, bookkeeping, footer};
use crate::events::{BlockKind, Fields, Link, Syntax};
use crate::text::names;

/// `locate` gives the vault path that a link on the page at `path` leads to, if it leads anywhere.
/// `public` gives what may be shown of its `resource`.
pub fn standard(
    path: &str,
    text: &str,
    fields: &Fields,
    public: impl Fn(&str) -> String,
    mut locate: impl FnMut(&Link) -> Option<String>,
) -> String {
    let text = &*footer::with_uris(text);
    let (mut front, body) = bookkeeping::in_full(text, fields);
    front.mend();
    if front.string("type").is_none() {
        front.set("type", Some("note".into()));
    }
    if let Some(resource) = front.string("resource") {
        front.set("resource", Some(public(&resource).into()));
    }
    let mut retarget = |link: &Link| {
        let anchor = link.target.split_once('#').map(|(_, anchor)| anchor).filter(|anchor| !anchor.is_empty());
        let (target, is_local) = (locate(link), link.target.starts_with('#'));
        let destination =
            target.as_ref().map(|target| names::as_destination(&names::relative(names::folder(path), target)));
        match (link.syntax, destination) {
            (Syntax::Markdown, _) if crate::state::linked_path(path, link) == target => None,
            (Syntax::Markdown, to) => {
                to.map(|to| Retarget::To(to + &anchor.map_or(String::new(), |anchor| format!("#{anchor}"))))
            }
            (Syntax::Wiki, None) if !is_local => Some(Retarget::Unlink),
            (Syntax::Wiki, to) => {
                // Markdown has no anchors for blocks, and spells those of headings as slugs.
                let heading =
                    anchor.filter(|anchor| !anchor.starts_with('^')).map(|anchor| format!("#{}", names::slug(anchor)));
                let is_picture = link.embed && target.as_deref().is_some_and(|target| !names::is_markdown(target));
                Some(Retarget::Standard {
                    destination: to.unwrap_or_default() + &heading.unwrap_or_default(),
                    is_picture,
                })
            }
        }
    };
    let (mut out, mut done) = (front.render(), text.len() - body.len());
    for block in Document::read(text)
        .1
        .blocks
        .iter()
        .filter(|block| !block.kind.is_front_matter() && block.kind != BlockKind::Code)
    {
        let in_table = matches!(block.kind, BlockKind::TableHeader | BlockKind::TableRow);
        out.extend([&text[done..block.span().start], &links::rewrite(&text[block.span()], in_table, &mut retarget)]);
        done = block.span().end;
    }
    out + &text[done..]
}
