//! How a link is written again, when the page that it leads to has moved or the page that holds it has.

use super::linked_path;
use super::names::{bare, readings};
use crate::events::{Link, Syntax};
use crate::text::names;
use crate::{Result, VaultLog};

fn is_relative(link: &Link) -> bool {
    match link.syntax {
        Syntax::Markdown => !link.target.starts_with('/'),
        Syntax::Wiki => link.target.starts_with("./") || link.target.starts_with("../"),
    }
}

fn anchor(link: &Link) -> &str {
    link.target.find('#').map_or("", |at| &link.target[at..])
}

/// The target that means, on the page at `is`, what `link` meant on the page at `was`. `None` if it is the same.
pub fn rebased(link: &Link, was: &str, is: &str) -> Option<String> {
    if !is_relative(link) || names::folder(was) == names::folder(is) {
        return None;
    }
    match link.syntax {
        Syntax::Wiki => readings(was, link).first().map(|path| bare(path).to_owned()),
        Syntax::Markdown => {
            Some(names::as_destination(&names::relative(names::folder(is), &linked_path(was, link)?)) + anchor(link))
        }
    }
}

impl VaultLog {
    /// Where the page is now that `link` names by a path which it has left. Other programs do not follow such a link.
    pub fn moved_target(&self, from: &str, link: &Link) -> Result<Option<String>> {
        let Some(path) = linked_path(from, link) else {
            let found = self.find(from, &readings(from, link))?;
            return Ok(found.filter(|(_, has_left)| *has_left).map(|(path, _)| path));
        };
        if self.page_by_path(from, &path)?.is_none() {
            for page in self.pages_ever_at(&path)? {
                if let Some(home) = self.home_of(page)?.listing() {
                    return Ok(Some(home.path));
                }
            }
        }
        Ok(None)
    }

    /// The target that leads to `path` from the page at `is`, in the form of `link`, which was written at `was`.
    /// Returns `None` if a wikilink cannot hold that path.
    pub fn target_for(&self, link: &Link, was: &str, is: &str, path: &str) -> Result<Option<String>> {
        let mut anchor = anchor(link);
        let written = match link.syntax {
            Syntax::Wiki if path.contains(['[', ']', '|']) => return Ok(None),
            Syntax::Wiki => {
                // In `[[C#]]` the mark is part of the name.
                let name = Link { target: link.target[..link.target.len() - anchor.len()].into(), ..link.clone() };
                if anchor == "#" || self.resolve(was, &name)? != self.resolve(was, link)? {
                    anchor = anchor[1..].find('#').map_or("", |at| &anchor[1 + at..]);
                }
                bare(path).to_owned()
            }
            Syntax::Markdown if is_relative(link) => names::as_destination(&names::relative(names::folder(is), path)),
            Syntax::Markdown => names::as_destination(&path["wiki".len()..]),
        };
        Ok(Some(written + anchor))
    }
}
