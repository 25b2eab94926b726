//! What the index can say with no ranking.

use std::collections::BTreeSet;

use lore_engine::Result;
use lore_projections::search::words::{Language, Stems, WordKind};
use lore_projections::search::{Class, Field, Key, path_parts};

use crate::rank::{Address, terms_of};
use crate::tally::each_holder;
use crate::{Finder, Query};

impl Finder<'_> {
    pub(crate) fn holders_of(&self, key: &Key) -> Result<Vec<Address>> {
        let mut holders = Vec::new();
        for (number, segment) in self.segments.iter().enumerate() {
            holders.extend(segment.holders_of(key)?.into_iter().map(|doc| (number, doc)));
        }
        Ok(holders)
    }

    pub(crate) fn languages(&self) -> Result<Vec<Language>> {
        let mut languages = Vec::new();
        for language in Language::ALL {
            if language == Language::English || !self.holders_of(&Key::Language(language))?.is_empty() {
                languages.push(language);
            }
        }
        Ok(languages)
    }

    pub fn has_project(&self, project: &str) -> Result<bool> {
        Ok(!self.holders_of(&Key::Project(project))?.is_empty())
    }

    /// The path of a page, or the id of a source, from its head.
    pub(crate) fn place_of(&self, (segment, head): Address) -> Result<String> {
        self.segments[segment].place(head)
    }

    /// A file's name with its folder, and with as many more as tell it from other sources. `None` if `uri` is no file's.
    pub fn short_path(&self, uri: &str) -> Result<Option<String>> {
        let parts = path_parts(uri);
        for count in 2..parts.len() {
            let end = parts[parts.len() - count..].join("/");
            if self.holders_of(&Key::PathEnd(&end))?.len() <= 1 {
                return Ok(Some(end));
            }
        }
        Ok((!parts.is_empty()).then(|| format!("/{}", parts.join("/"))))
    }

    /// For each name, the paths of up to `limit` current pages whose text has all its words.
    pub fn pages_mentioning(&self, names: &[&str], limit: usize) -> Result<Vec<BTreeSet<String>>> {
        let (languages, mut stems) = (self.languages()?, Stems::default());
        let mut mentioning = |name: &&str| {
            let (query, mut paths) = (Query::new(name), BTreeSet::new());
            let words = query.words.iter().filter(|word| word.kind != WordKind::Compound);
            let words: Vec<Vec<String>> = words.map(|word| terms_of(word, &languages, &mut stems)).collect();
            for (number, segment) in self.segments.iter().enumerate() {
                let mut common: Option<Vec<(usize, usize)>> = None;
                for terms in words.iter() {
                    let mut holders = Vec::new();
                    each_holder(segment, Field::Text, terms, |doc, group, _| holders.push((doc, group)))?;
                    holders.retain(|(doc, ..)| {
                        common.as_ref().is_none_or(|known| known.binary_search_by_key(doc, |(doc, ..)| *doc).is_ok())
                    });
                    if common.insert(holders).is_empty() {
                        break;
                    }
                }
                let heads: BTreeSet<usize> =
                    common.into_iter().flatten().map(|(_, group)| segment.group(group).start).collect();
                for head in heads
                    .into_iter()
                    .filter(|head| matches!(segment.class(*head), Class::CurrentPage | Class::SavedAnswer))
                {
                    paths.insert(self.place_of((number, head))?);
                }
            }
            Ok(paths.into_iter().take(limit).collect())
        };
        names.iter().map(&mut mentioning).collect()
    }
}
