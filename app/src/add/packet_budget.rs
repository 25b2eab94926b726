//! Fits a compile packet into a number of bytes: the source comes in smaller parts, and candidates are cut.

use lore_engine::page::{FrontMatter, prose};
use lore_engine::text::MAX_PART_BYTES;
use lore_engine::{Error, Result};

use super::packet::{CandidatePage, Packet};
use crate::find::passage::json_bytes;

/// Agents cut a command's output off there.
pub const SHELL_BYTES: usize = 30_000;
/// What a reply takes apart from its source's text and its candidates, with a header row and notices.
const FRAME_BYTES: usize = 3000;
const LEAST_BYTES: usize = 6000;
const LEAST_PART_BYTES: usize = 500;
const OPENING_BYTES: usize = 600;
const MAX_SECTIONS: usize = 12;

/// The most bytes that a reply may take.
#[derive(Clone, Copy)]
pub struct Budget(usize);

impl Budget {
    pub const DEFAULT: Self = Self(SHELL_BYTES);

    /// 0 is no limit.
    pub fn of(bytes: usize) -> Result<Self> {
        match bytes {
            0 => Ok(Self(usize::MAX)),
            1..LEAST_BYTES => {
                Err(Error::invalid("the budget is too small for a packet", format!("Give at least {LEAST_BYTES}")))
            }
            _ => Ok(Self(bytes)),
        }
    }

    /// For one of `count` texts.
    pub(crate) fn shared_by(self, count: usize) -> Self {
        Self(FRAME_BYTES + (self.0 - FRAME_BYTES) / count.max(1))
    }

    /// How long a part of `text` may be, if `others` bytes go with it. A fifth is kept for the candidates.
    pub(crate) fn for_text(self, text: &str, others: usize) -> usize {
        let room = (self.0 - self.0 / 5).saturating_sub(FRAME_BYTES + others).min(8 * MAX_PART_BYTES);
        // JSON's escapes make some stretches longer than others, and every part must fit.
        let escaped =
            |stretch: &[u8]| json_bytes(&String::from_utf8_lossy(stretch)) * 1000 / stretch.len().max(room / 4).max(1);
        let densest = text.as_bytes().chunks((room / 4).max(1)).map(escaped).max().unwrap_or(0).max(1000);
        (room * 1000 / densest).clamp(LEAST_PART_BYTES, MAX_PART_BYTES)
    }

    pub(super) fn holds(self, bytes: usize) -> bool {
        bytes <= self.0
    }

    /// The best candidates stay whole while there is room. `around` is what the reply takes besides its packet.
    pub(super) fn fit(self, packet: &mut Packet, around: usize) {
        if json_bytes(packet).saturating_add(around) <= self.0 {
            return;
        }
        let candidates = std::mem::take(&mut packet.candidates);
        let mut room = self.0.saturating_sub(json_bytes(packet) + around);
        let flagged = packet.review.as_ref().map(|review| review.path.clone());
        for mut candidate in candidates {
            // A page is rewritten from all of its text.
            let must_be_whole = flagged.as_ref() == Some(&candidate.path);
            if json_bytes(&candidate) > room / 3 && !must_be_whole {
                candidate.cut_for_an_append();
            }
            let bytes = json_bytes(&candidate) + ",".len();
            if bytes <= room || must_be_whole {
                room = room.saturating_sub(bytes);
                packet.candidates.push(candidate);
            }
        }
    }
}

impl CandidatePage {
    fn cut_for_an_append(&mut self) {
        self.frontmatter.retain(|key, _| ["type", "title", "description", "aliases"].contains(&key.as_str()));
        let sections = FrontMatter::skip(&self.body).lines().filter_map(|line| line.strip_prefix("## "));
        let sections = sections.filter(|heading| *heading != "Evidence").take(MAX_SECTIONS).map(String::from).collect();
        let words = prose(&self.body);
        self.body = words[..words.floor_char_boundary(OPENING_BYTES)].trim().into();
        // An update that took this for the whole page would lose the rest.
        (self.content_sha256, self.sections) = (String::new(), Some(sections));
        self.truncated = true;
    }
}
