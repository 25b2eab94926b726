//! What is worth knowing before any question: decisions, recent facts and the main pages.

use std::cmp::Reverse;
use std::collections::HashSet;

use lore_engine::{PageType, Result};
use lore_projections::search::{Class, Key};

use crate::rank::Address;
use crate::{Passage, Ranking};

/// In each list the project's own come first.
pub struct Overview {
    /// The opening of each page, newest first.
    pub decisions: Vec<Passage>,
    /// Newest first, each with the path of its page.
    pub facts: Vec<(Passage, Option<String>)>,
    /// By path. Those that say the most come first, and those that only digest a source last.
    pub pages: Vec<String>,
}

impl Ranking<'_> {
    /// At most `limit` of each.
    pub fn overview(&self, limit: usize) -> Result<Overview> {
        let holders = |key: Key| self.finder.holders_of(&key).map(HashSet::<Address>::from_iter);
        let (in_a_project, decided) = (holders(Key::InAProject)?, holders(Key::Type(&PageType::Decision))?);
        let digests = holders(Key::Type(&PageType::Source))?;
        let (mut decisions, mut facts, mut pages) = (Vec::new(), Vec::new(), Vec::new());
        for (number, segment) in self.finder.segments.iter().enumerate() {
            for group in segment.groups() {
                let (head, seen) =
                    ((number, group.start), || group.clone().skip(1).filter(|doc| segment.class(*doc) != Class::Gone));
                let Some(first) = seen().next() else { continue };
                let is_own = in_a_project.contains(&head) || in_a_project.contains(&(number, first));
                match (segment.class(group.start), segment.class(first)) {
                    (Class::Source, Class::Fact) => facts.push(((is_own, segment.time(first)?.0), head)),
                    (Class::CurrentPage, _) if decided.contains(&head) => {
                        decisions.push(((is_own, segment.time(first)?.0), head))
                    }
                    (Class::CurrentPage, _) => {
                        let said = seen().count() as i64 - if digests.contains(&head) { 1 << 32 } else { 0 };
                        pages.push(((is_own, said), head));
                    }
                    _ => {}
                }
            }
        }
        let mut overview =
            Overview { decisions: self.openings(decisions, limit)?, facts: Vec::new(), pages: Vec::new() };
        for fact in self.openings(facts, limit)? {
            let source = fact.lines.as_ref().map(|lines| &lines.capture.source);
            let shown = source.map(|source| self.finder.holders_of(&Key::RestsOn(source))).transpose()?;
            let paths = shown.into_iter().flatten().map(|(number, doc)| {
                let segment = &self.finder.segments[number];
                segment.place(segment.group(segment.group_of(doc)).start)
            });
            let path = paths.collect::<Result<Vec<_>>>()?.into_iter().min();
            overview.facts.push((fact, path));
        }
        overview.pages = self.first_of(pages, limit)?.into_iter().map(|(path, _)| path).collect();
        Ok(overview)
    }

    /// With the name of each, which also breaks ties.
    fn first_of(&self, mut heads: Vec<((bool, i64), Address)>, limit: usize) -> Result<Vec<(String, Address)>> {
        heads.sort_by_key(|(rank, _)| Reverse(*rank));
        let ranks: Vec<_> = heads.iter().map(|(rank, _)| *rank).collect();
        let scored = heads.iter().map(|(rank, head)| (-(ranks.partition_point(|other| other > rank) as f32), *head, 0));
        let best = self.best_of(scored.collect(), limit)?;
        best.into_iter().map(|(_, head, _)| Ok((self.finder.place_of(head)?, head))).collect()
    }

    fn openings(&self, heads: Vec<((bool, i64), Address)>, limit: usize) -> Result<Vec<Passage>> {
        let mut openings = Vec::new();
        // Some will turn out to have been replaced.
        for (_, (number, head)) in self.first_of(heads, 4 * limit)? {
            let segment = &self.finder.segments[number];
            for doc in segment.group(segment.group_of(head)).skip(1) {
                if let Some(passage) = self.read((number, doc))?.filter(|passage| !passage.is_front_matter()) {
                    openings.push(passage);
                    break;
                }
            }
            if openings.len() == limit {
                break;
            }
        }
        Ok(openings)
    }
}
