//! Fills a budget with the best passages. Neighbours become one passage, and share the frame that cites them.

use lore_engine::Result;

use crate::weights::WEIGHTS;
use crate::{Passage, Ranking};

const LEAST_USEFUL_BYTES: usize = 40;

/// The bytes that a passage takes in a reply.
pub trait Measure {
    /// Of all but its words.
    fn frame(&self, passage: &Passage) -> Result<usize>;
    fn text(&self, text: &str) -> usize;
}

#[derive(Clone, Copy)]
pub struct Room {
    pub bytes: usize,
    /// How many of those may go to frames.
    pub for_frames: usize,
}

pub struct Packed {
    pub passages: Vec<Passage>,
    /// How many matches had no room.
    pub omitted: usize,
}

impl Ranking<'_> {
    /// `passages` are the best, in order.
    pub fn pack(&self, passages: Vec<Passage>, room: Room, measure: &dyn Measure) -> Result<Packed> {
        let least = passages.first().map_or(0.0, |best| best.score * WEIGHTS.worth_packing);
        let mut waiting: Vec<Passage> = passages.into_iter().filter(|passage| passage.score >= least).collect();
        let mut packer = Packer { ranking: self, measure, room, largest: room.bytes * 3 / 5, packed: Vec::new() };
        // A passage that could not pay for a frame may turn out to have a neighbour among later ones.
        loop {
            let count = waiting.len();
            for passage in std::mem::take(&mut waiting) {
                let is_packed = packer.join(&passage, false)?
                    || packer.add(&passage)?
                    || (passage.stands_alone && packer.join(&passage, true)?);
                if !is_packed {
                    waiting.push(passage);
                }
            }
            if waiting.len() == count {
                let omitted = waiting.iter().filter(|passage| passage.stands_alone).count();
                return Ok(Packed { passages: packer.packed, omitted });
            }
        }
    }
}

struct Packer<'a> {
    ranking: &'a Ranking<'a>,
    measure: &'a dyn Measure,
    room: Room,
    /// A longer passage is cut to its best sentences.
    largest: usize,
    packed: Vec<Passage>,
}

impl Packer<'_> {
    /// Returns whether it had a neighbour, and fitted. Only a later passage crosses a heading, so a better one keeps its own.
    fn join(&mut self, passage: &Passage, may_cross_headings: bool) -> Result<bool> {
        let before = self.packed.iter().position(|known| known.runs_into(passage, may_cross_headings));
        let after = self.packed.iter().position(|known| passage.runs_into(known, false));
        let Some(place) = before.into_iter().chain(after).min() else { return Ok(false) };
        let mut joined = passage.clone();
        if let Some(before) = before {
            joined = self.packed[before].clone();
            joined.append(passage.clone());
        }
        if let Some(after) = after {
            joined.append(self.packed[after].clone());
        }
        let (mut old_frames, mut old_text) = (0, 0);
        for neighbour in before.into_iter().chain(after).map(|neighbour| &self.packed[neighbour]) {
            old_frames += self.measure.frame(neighbour)?;
            old_text += self.measure.text(&neighbour.text());
        }
        let (frame, text) = (self.measure.frame(&joined)?, self.measure.text(&joined.text()));
        let Some(bytes) = (self.room.bytes + old_frames + old_text).checked_sub(frame + text) else { return Ok(false) };
        self.room = Room { bytes, for_frames: (self.room.for_frames + old_frames).saturating_sub(frame) };
        self.packed[place] = joined;
        if let Some((before, after)) = before.zip(after) {
            self.packed.remove(before.max(after));
        }
        Ok(true)
    }

    /// Returns whether it fitted with a frame of its own.
    fn add(&mut self, passage: &Passage) -> Result<bool> {
        let (frame, is_best) = (self.measure.frame(passage)?, self.packed.is_empty());
        let is_worth_a_frame = frame <= self.room.for_frames && (passage.stands_alone || passage.is_of_source());
        if !is_best && !is_worth_a_frame {
            return Ok(false);
        }
        let for_text = self.room.bytes.saturating_sub(frame);
        let mut asked = if is_best { self.largest.min(for_text) } else { self.largest };
        let mut fitted = self.ranking.narrowed(passage.clone(), asked);
        // The best passage is given in part rather than not at all.
        while is_best && self.measure.text(&fitted.text()) > for_text && asked > LEAST_USEFUL_BYTES {
            asked = asked * 3 / 4;
            fitted = self.ranking.narrowed(passage.clone(), asked);
        }
        let Some(bytes) = self.room.bytes.checked_sub(frame + self.measure.text(&fitted.text())) else {
            return Ok(false);
        };
        self.room = Room { bytes, for_frames: self.room.for_frames.saturating_sub(frame) };
        self.packed.push(fitted);
        Ok(true)
    }
}
