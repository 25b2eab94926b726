//! Fits a query packet into a number of bytes. Cut pages say so, and keep their best passages.

use lore_engine::page::{Abridged, abridge};
use lore_engine::text::shorten;
use lore_engine::{Error, Result};
use lore_projections::search::words::Language;
use lore_retrieval::{Passage, Ranking};
use serde_json::Value;

use super::candidates::{Candidates, PacketPage};
use super::passage::{Namer, json_bytes as size, room_in};
use super::query::{QueryPacket, RawEvidence};
use super::wiki::Hit;

/// A page with less room than this would be only its name.
const LEAST_USEFUL_BYTES: usize = 1500;

/// What a packet would hold if there were room.
pub(super) struct Found<'a> {
    pub pages: Candidates<'a>,
    pub raw_evidence: Vec<RawEvidence>,
    pub passages: Vec<Passage>,
    /// The best passage of all is a source's own words.
    pub leads_with_source: bool,
}

/// `packet` has none of `found` yet. `budget` counts it as compact JSON.
pub(super) fn fill(
    packet: &mut QueryPacket,
    found: Found,
    ranking: &Ranking,
    namer: &Namer,
    budget: usize,
) -> Result<()> {
    let Found { mut pages, raw_evidence, passages, leads_with_source } = found;
    packet.omitted = pages.len() + raw_evidence.len() + passages.len();
    let too_small = || Error::invalid("the budget is too small for even an empty packet", "Raise --budget");
    let mut room = budget.checked_sub(size(packet)).ok_or_else(too_small)?;
    packet.omitted -= passages.len();

    let share = if leads_with_source { (room / 4).max(LEAST_USEFUL_BYTES.min(room / 2)) } else { room * 2 / 3 };
    let kept_for_pages = share.min(pages.bytes(share)?);
    for lines in raw_evidence {
        if let Some(left) = room.checked_sub(size(&lines) + 1).filter(|left| *left >= kept_for_pages) {
            room = left;
            packet.raw_evidence.push(lines);
        }
    }
    let for_passages = room - kept_for_pages;
    let packed = ranking.pack(passages, room_in(for_passages, for_passages), namer)?;
    let replies = packed.passages.iter().map(|passage| namer.reply(ranking, passage)).collect::<Result<Vec<_>>>()?;
    packet.omitted += packed.omitted;
    room = room.saturating_sub(size(&replies) - "[".len());
    packet.passages.splice(..0, replies);

    if pages.bytes(room + 1)? > room {
        // It only repeats the evidence.
        pages.leave_out_sources();
    }
    let mut is_best = true;
    while let Some((mut page, bytes)) = pages.take()? {
        // Each page may take a third of what is left, or more if those after it need less.
        let least = (room / 3).max(LEAST_USEFUL_BYTES).min(room);
        let share = least.max(room.saturating_sub(pages.bytes(room - least)?));
        if bytes > share {
            cut(&mut page, ranking, share.saturating_sub(1));
        }
        let is_bare = page.truncated && page.hit.body.is_empty() && !is_best;
        is_best = false;
        if let Some(left) = room.checked_sub(size(&page) + 1).filter(|_| !is_bare) {
            // What a page leaves when it is cut to all the room is too little for another.
            let is_last = page.truncated && share == room;
            room = left;
            packet.wiki_candidates.push(page);
            if is_last {
                break;
            }
        } else if share == room && !packet.wiki_candidates.is_empty() {
            // There is too little room for a cut page, but a short one may still fit whole.
            pages.leave_out_longer_than(room);
        }
    }
    packet.omitted -= packet.wiki_candidates.len() + packet.raw_evidence.len();
    Ok(())
}

fn cut(page: &mut PacketPage, ranking: &Ranking, share: usize) {
    page.review.iter_mut().for_each(|flag| flag.text = shorten(&flag.text, 120));
    page.review.truncate(10);
    page.truncated = true;
    let share = share.saturating_sub(size(page) - size(&page.hit));
    cut_hit(&mut page.hit, ranking, share);
}

/// Keeps the best passages of its body, and their evidence, within `share` bytes.
pub(super) fn cut_hit(hit: &mut Hit, ranking: &Ranking, share: usize) {
    let (body, front) = (std::mem::take(&mut hit.body), &mut hit.frontmatter);
    let evidence = front.get_mut("lore").and_then(|lore| lore.as_object_mut()?.remove("evidence"));
    let evidence = evidence.as_ref().and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    front.retain(|key, value| key != "sources" && size(value) < share / 8);

    // Each passage pays for the evidence that it cites, so that its citations still resolve.
    let cites = |text: &str, item: &Value| item["id"].as_str().is_some_and(|id| text.contains(&format!("[^{id}]")));
    let cost = |text: &str| {
        size(text) + evidence.iter().filter(|item| cites(text, item)).map(|item| size(item) + 1).sum::<usize>()
    };
    let uncited = evidence.iter().find(|item| !cites(&body, item));
    let room = share.saturating_sub(size(hit) + size(&uncited) + r#""lore":{"evidence":[]},"#.len());
    let language = Language::of(&body);
    let Abridged { body, cited } =
        abridge(&body, room, |text| (1000.0 * ranking.share_in(text, language)) as usize, cost);
    let kept: Vec<Value> = evidence
        .iter()
        .filter(|item| item["id"].as_str().is_some_and(|id| cited.contains(id)) || Some(*item) == uncited)
        .cloned()
        .collect();
    if !kept.is_empty() {
        hit.frontmatter.entry("lore").or_insert(Value::Null)["evidence"] = kept.into();
    }
    hit.body = body;
}
