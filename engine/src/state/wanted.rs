//! The page that would mend a broken link.

use super::linked_path;
use crate::events::{Link, Syntax};
use crate::text::{names, one_line};

/// A page that a broken link asks for.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub name: String,
    /// Where the link says that it must be, if it says.
    pub path: Option<String>,
}

impl Wanted {
    /// Returns `None` if no page could mend the link, as when it is to a picture.
    pub fn by(from: &str, link: &Link) -> Option<Self> {
        let name = link
            .target
            .split_once('#')
            .filter(|(_, anchor)| !anchor.is_empty())
            .map_or(&*link.target, |(name, _)| name);
        let path = match link.syntax {
            Syntax::Markdown => Some(linked_path(from, link)?),
            Syntax::Wiki => Some(format!("wiki/{}.md", names::without_extension(name)))
                .filter(|path| name.contains('/') && names::check_new_page_path(path).is_ok()),
        };
        let name = one_line(path.as_deref().map_or(names::without_extension(name), names::stem));
        let is_file = link.embed && !names::is_markdown(&link.target) && name.contains('.');
        let is_legal = path.as_deref().is_none_or(|path| names::check_new_page_path(path).is_ok());
        (is_legal && !is_file && !name.is_empty() && name.len() <= 200).then_some(Self { name, path })
    }
}
