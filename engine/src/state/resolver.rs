//! Resolves many links, with few reads of the store.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::PageHead;
use super::names::{bare, is_relative, readings};
use crate::events::{Link, Syntax};
use crate::text::names;
use crate::{Result, VaultLog};

/// It gives what [`VaultLog::resolve`] does, once it has learned every page.
#[derive(Default)]
pub struct Resolver {
    /// Each page's path, by the form that a link gives it. Nothing outranks that.
    paths: FxHashMap<String, String>,
    /// The folded names that an import could not keep. Where these lead depends on the linking page.
    imported: FxHashSet<String>,
    /// By the linking page's folder and the target, since the nearest file of a name wins.
    wikilinks: FxHashMap<(String, String), Option<String>>,
}

impl Resolver {
    pub fn learn(&mut self, page: &PageHead) {
        if page.revision.is_some() {
            self.paths.insert(bare(&page.path).into(), page.path.clone());
            self.imported.extend(page.imported_as.iter().map(|path| names::fold(names::stem(path))));
        }
    }

    pub fn resolve(&mut self, log: &VaultLog, from: &str, link: &Link) -> Result<Option<String>> {
        let (readings, is_wiki) = (readings(from, link), link.syntax == Syntax::Wiki);
        if !self.imported.is_empty()
            && readings.iter().any(|name| self.imported.contains(&names::fold(names::file_name(name))))
        {
            return log.resolve(from, link);
        }
        let literal = readings.first().map(|name| name.strip_prefix("wiki/").filter(|_| is_wiki).unwrap_or(name));
        match literal.and_then(|name| self.paths.get(name)) {
            Some(path) => Ok(Some(path.clone())),
            None if !is_wiki || is_relative(&link.target) => log.resolve(from, link),
            None => match self.wikilinks.entry((names::folder(from).into(), link.target.clone())) {
                Entry::Occupied(known) => Ok(known.get().clone()),
                Entry::Vacant(new) => Ok(new.insert(log.resolve(from, link)?).clone()),
            },
        }
    }
}
