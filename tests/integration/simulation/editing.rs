//! What a simulated person does in an editor.

use lore_decide::merge::merge;
use lore_engine::Hash;
use lore_engine::events::{Ground, PageId};
use lore_engine::state::Page;

use super::actions::Actor;
use super::oracle::{Deed, word, words_ever_on, words_in};

/// A page as an editor read it.
pub struct Buffer {
    page: PageId,
    path: String,
    text: String,
    /// The transactions that its earlier saves made.
    saves: Vec<Hash>,
    /// Each word that hid another when it was read, with that one.
    hidden: Vec<(usize, usize)>,
}

fn hidden_on(page: &Page, text: &str) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for block in page.revision.iter().flat_map(|revision| &revision.blocks) {
        for support in page.supports.iter().filter(|support| support.blocks == [block.id]) {
            if let Ground::Rival { text: rival, .. } = &support.ground {
                pairs.extend(words_in(&text[block.span()]).into_iter().zip(words_in(rival)));
            }
        }
    }
    pairs
}

impl Actor<'_> {
    /// Deletes a line of `text`, corrects it, or adds one after it.
    fn type_into(&mut self, path: &str, text: &str) -> Option<(String, Deed)> {
        let (number, line) =
            (self.oracle.new_number(), self.dice.pick(text.lines().filter(|line| line.starts_with("word")))?);
        let sentence = self.sentence(number) + &self.link(number, path);
        let (new, writes, removes) = match self.dice.below(5) {
            0 => (String::new(), [].into(), words_in(line)),
            1 | 2 => (format!("{line}\n\n{sentence}"), [number].into(), [].into()),
            _ => (sentence, [number].into(), words_in(line)),
        };
        Some((text.replacen(line, &new, 1), Deed { writes, corrects: removes.clone(), removes, ..Deed::default() }))
    }

    /// Saves a change to the page as it is now. A person has one editor, so no older buffer of it stays open.
    fn save_at_once(&mut self, page: PageId, path: &str, text: &str, deed: Deed) -> Deed {
        self.editor.take_if(|buffer| self.world.log.home_of(buffer.page).unwrap().id == page);
        let transaction = self.world.edit_by_hand(path, Some(text));
        merge(&self.world.log, &[transaction], self.world.stamp()).unwrap().map(|draft| self.world.stage(draft));
        Deed { transaction, may_remove: true, ..deed }
    }

    pub(super) fn edit(&mut self) -> Option<Deed> {
        let page = self.page()?;
        let (text, deed) = self.type_into(&page.path, &self.world.text(&page.path)?)?;
        Some(self.save_at_once(page.id, &page.path, &text, deed))
    }

    pub(super) fn set_key(&mut self) -> Option<Deed> {
        let (page, number) = (self.page()?, self.oracle.new_number());
        let (text, new) = (self.world.text(&page.path)?, format!("owner: {}", word(number)));
        let edited = match text.lines().find(|line| line.starts_with("owner:")) {
            Some(old) => text.replacen(old, &new, 1),
            None => format!("---\n{new}\n{}", text.strip_prefix("---\n")?),
        };
        self.oracle.values.insert(number, page.id);
        // It also comes after the values that are hidden now.
        let mut removes = words_ever_on(self.world, page.id);
        removes.retain(|other| self.oracle.values.contains_key(other));
        Some(self.save_at_once(
            page.id,
            &page.path,
            &edited,
            Deed { writes: [number].into(), removes, ..Deed::default() },
        ))
    }

    /// Opens a page, or saves the one that is open, whatever has happened to it meanwhile.
    pub(super) fn use_editor(&mut self) -> Option<Deed> {
        // To save again what was lost or undone is to write it anew.
        let log = &self.world.log;
        let stands = |buffer: &Buffer| {
            buffer.saves.iter().all(|id| log.position(*id).unwrap().is_some() && !log.is_undone(*id).unwrap())
        };
        let Some(Buffer { page, path, text, mut saves, hidden }) = self.editor.take().filter(stands) else {
            let page = self.page()?;
            let text = self.world.text(&page.path)?;
            let hidden = hidden_on(&page, &text);
            *self.editor = Some(Buffer { page: page.id, text, path: page.path, saves: Vec::new(), hidden });
            return None;
        };
        // To save over another page, or over none, is to write a new one.
        let home = self.world.log.home_of(page).ok()?;
        let is_same = self.world.page(&path).is_none_or(|there| there.id == page);
        let (text, mut deed) = self.type_into(&path, &text).filter(|_| is_same && home.revision.is_some())?;
        // If someone has corrected that very line meanwhile, the file is the same as one that replaces their words.
        for other in &self.oracle.deeds {
            if other.source.is_none()
                && !other.removes.is_disjoint(&deed.removes)
                && self.world.log.position(other.transaction).unwrap().is_some()
            {
                deed.removes.extend(&other.writes);
            }
        }
        // To remove a line that hid others is to choose between them.
        deed.removes.extend(hidden.iter().filter(|(shown, _)| deed.corrects.contains(shown)).map(|(_, rival)| rival));
        // To replace a typed line with wholly new words gives the same file as never to have seen it, so both may stay.
        deed.corrects.retain(|number| self.oracle.writers(*number).all(|writer| writer.source.is_some()));
        let transactions = self.world.save(&path, &text);
        saves.extend(&transactions);
        *self.editor = self.dice.one_in(2).then_some(Buffer { page, path, text, saves, hidden });
        let undoes = transactions.iter().flat_map(|id| self.world.log.entry(*id).unwrap().undoes).collect();
        Some(Deed { transaction: *transactions.last()?, undoes, ..deed })
    }
}
