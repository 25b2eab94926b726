//! `context`: the passages that answer a question, and nothing else.

use lore_engine::{Error, Result};
pub use lore_retrieval::Confidence;
use lore_retrieval::{Query, Scope};
use serde::Serialize;

use super::filters::Filters;
use super::passage::{Namer, PassageReply, enough_for, envelope_bytes, json_bytes, room_in};
use super::query::{Fallback, QueryPolicy, parse};
use super::recall::{self, Recalled};
use super::unreviewed;
use crate::context::Context;
use crate::context::clock::random_id;
use crate::vault::Snapshot;

pub const DEFAULT_BYTES: usize = 6000;

pub struct ContextRequest {
    pub question: String,
    /// The most bytes that the whole reply may take.
    pub budget: usize,
    pub filters: Filters,
    pub track: bool,
}

#[derive(Serialize)]
pub struct Passages {
    pub passages: Vec<PassageReply>,
    pub confidence: Confidence,
    /// How many of the matches that came near had no room.
    pub omitted: usize,
}

pub fn context(context: &Context, request: &ContextRequest) -> Result<Passages> {
    let query = parse(&request.question)?;
    let (vault, (reply, recalled)) = Snapshot::open_for(context, |vault| passages_in(vault, &query, request))?;
    if request.track && vault.profile()?.usage.tracking_enabled {
        recall::record(&vault, &random_id("qry")?, request.question.trim(), recalled)?;
    }
    Ok(reply)
}

fn passages_in(vault: &Snapshot, query: &Query, request: &ContextRequest) -> Result<(Passages, Recalled)> {
    let leaves_out_sources = QueryPolicy::of(&vault.profile()?).fallback_mode == Fallback::Never;
    request.filters.find(vault, |finder| {
        let ranking =
            finder.rank(query, Scope { includes_inactive: request.filters.include_inactive, leaves_out_sources })?;
        let (found, namer) = (ranking.passages(enough_for(request.budget))?, Namer::new(vault, finder));
        let mut reply = Passages { passages: Vec::new(), confidence: Confidence::of(&found), omitted: found.len() };
        let mut lessons = Vec::new();
        for (confidence, lesson) in unreviewed::lessons(vault, finder, &ranking, &request.filters)? {
            if json_bytes(&lessons) + json_bytes(&lesson) < request.budget / 2 {
                reply.confidence = reply.confidence.max(confidence);
                lessons.push(lesson);
            }
        }
        reply.passages = lessons;
        // Naming a file can add a notice, which takes room too.
        found.iter().try_for_each(|passage| namer.place_of(passage).map(drop))?;
        let room = request.budget.checked_sub(envelope_bytes(vault) + json_bytes(&reply));
        let room =
            room.ok_or_else(|| Error::invalid("the budget is too small for even an empty reply", "Raise --budget"))?;
        let packed = ranking.pack(found, room_in(request.budget, room), &namer)?;
        let settled = packed.passages.iter().map(|passage| namer.reply(&ranking, passage));
        reply.passages.splice(..0, settled.collect::<Result<Vec<_>>>()?);
        reply.omitted = packed.omitted;
        Ok((reply, Recalled::of(&packed.passages)))
    })
}
