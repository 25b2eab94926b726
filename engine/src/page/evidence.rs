//! The evidence that a page lists, and the marks that cite it. Both follow from its supports.

use std::collections::{HashMap, HashSet};

use super::{Piece, citations};
use crate::events::{BlockId, Evidence, Ground, Support};

#[derive(Default)]
pub struct Listed {
    /// Each place once, under an id of its own.
    pub evidence: Vec<Evidence>,
    by_place: HashMap<[String; 3], usize>,
    cited: HashMap<BlockId, Vec<usize>>,
}

impl Listed {
    /// `supports` come oldest first. A block that quotes several snapshots of one source lists the newest only.
    pub fn of(supports: &[Support]) -> Self {
        let quotes = supports.iter().filter_map(|support| {
            let blocks = if support.blocks.is_empty() { &[0][..] } else { &support.blocks };
            Some((&support.ground.quote()?.evidence, blocks, matches!(support.ground, Ground::Quote(_))))
        });
        let mut newest = HashMap::new();
        for (evidence, blocks, cites) in quotes.clone() {
            newest.extend(blocks.iter().map(|block| ((*block, &evidence.source_id, cites), &evidence.snapshot_id)));
        }
        let (mut listed, mut ids) = (Self::default(), HashSet::new());
        for (evidence, blocks, cites) in quotes {
            for block in
                blocks.iter().filter(|block| newest[&(**block, &evidence.source_id, cites)] == &evidence.snapshot_id)
            {
                let index = *listed.by_place.entry(evidence.place().map(String::from)).or_insert_with(|| {
                    listed.evidence.push(Evidence { id: unused_id(&evidence.id, &mut ids), ..evidence.clone() });
                    listed.evidence.len() - 1
                });
                let cited = listed.cited.entry(*block).or_default();
                if cites {
                    cited.push(index);
                }
            }
        }
        listed
    }

    /// Makes a piece's marks agree with the list. `meant` says what a label stood for where it was written.
    pub fn mark<'a>(&self, piece: &mut Piece, meant: impl Fn(&str) -> Option<&'a Evidence>) {
        if piece.kind.is_front_matter() {
            return;
        }
        let mut present = HashSet::new();
        piece.text = citations::rewrite(&piece.text, |label| match meant(label) {
            Some(evidence) => self.by_place.get(&evidence.place().map(String::from)).map(|index| {
                present.insert(*index);
                self.evidence[*index].id.clone()
            }),
            None => {
                // A block that was pasted from another page brings its mark, and not the evidence.
                let cited = self.cited.get(&piece.id).into_iter().flatten();
                present.extend(cited.filter(|index| self.evidence[**index].id == label));
                Some(label.to_owned())
            }
        });
        for index in self.cited.get(&piece.id).into_iter().flatten().filter(|index| present.insert(**index)) {
            citations::add(&mut piece.text, piece.kind, &self.evidence[*index].id);
        }
    }
}

/// `wanted`, or that with a number, whichever `taken` lacks. Footnote labels ignore letter case.
pub fn unused_id(wanted: &str, taken: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|n| format!("{wanted}-{n}"));
    std::iter::once(wanted.to_owned()).chain(numbered).find(|id| taken.insert(id.to_lowercase())).unwrap_or_default()
}
