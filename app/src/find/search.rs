//! `search`: the pages that match, each with the passage that matched.

use lore_engine::Result;
use lore_retrieval::{Among, PageMatch, Query, Ranking, Scope};
use serde::Serialize;

use super::budget::cut_hit;
use super::filters::Filters;
use super::passage::{FilePlace, Namer, json_bytes};
use super::query::parse;
use super::unreviewed;
use super::wiki::Hit;
use crate::context::Context;
use crate::vault::Snapshot;

pub const USUAL_HITS: usize = 8;

#[derive(Default)]
pub struct SearchRequest {
    pub words: String,
    pub limit: usize,
    pub filters: Filters,
    /// Only pages that hold the string itself.
    pub exact: bool,
    /// If the hits take more bytes than this each, the long pages are cut.
    pub share: Option<usize>,
    /// Each hit says which words of its excerpt matched.
    pub marks_words: bool,
}

#[derive(Serialize)]
pub struct BriefHit {
    pub path: String,
    pub title: String,
    pub excerpt: String,
    #[serde(flatten)]
    pub place: Option<FilePlace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
}

impl From<Hit> for BriefHit {
    fn from(Hit { path, title, excerpt, place, state, .. }: Hit) -> Self {
        Self { path, title, excerpt, place, state }
    }
}

pub fn search(context: &Context, request: &SearchRequest) -> Result<Vec<Hit>> {
    Ok(Snapshot::open_for(context, |vault| search_in(vault, request))?.1)
}

pub(crate) fn search_in(vault: &Snapshot, request: &SearchRequest) -> Result<Vec<Hit>> {
    let mut query = parse(&request.words)?;
    if request.exact {
        query = Query::exactly(&request.words)?;
    }
    request.filters.find(vault, |finder| {
        let ranking =
            finder.rank(&query, Scope { includes_inactive: request.filters.include_inactive, ..Scope::default() })?;
        let namer = Namer::new(vault, finder);
        let hit = |matched: &PageMatch| hit_of(vault, &ranking, &namer, matched, request.marks_words).transpose();
        let mut hits: Vec<Hit> =
            ranking.pages(request.limit, Among::All)?.iter().filter_map(hit).collect::<Result<_>>()?;
        let lessons = unreviewed::lessons(vault, finder, &ranking, &request.filters)?.into_iter();
        let has_the_string = |hit: &Hit| !request.exact || hit.body.contains(&request.words);
        let lessons: Vec<Hit> = lessons.map(|(_, lesson)| unreviewed::as_hit(lesson)).filter(has_the_string).collect();
        hits.truncate(request.limit.saturating_sub(lessons.len()).max(1));
        hits.extend(lessons.into_iter().take(request.limit - hits.len()));
        let whole = request.share.map(|share| share.saturating_mul(request.limit.max(USUAL_HITS)));
        if let Some(share) = whole.filter(|whole| json_bytes(&hits) > *whole).map(|whole| whole / hits.len()) {
            for hit in hits.iter_mut().filter(|hit| json_bytes(hit) > share) {
                // An update that took this for the whole page would lose the rest.
                (hit.partial, hit.content_sha256) = (true, String::new());
                cut_hit(hit, &ranking, share);
            }
            vault.context.notice(
                "Long pages are cut, and marked `partial`. `lore wiki show` gives one whole, and --max-bytes 0 all.",
            );
        }
        Ok(hits)
    })
}

pub(super) fn hit_of(
    vault: &Snapshot,
    ranking: &Ranking,
    namer: &Namer,
    matched: &PageMatch,
    marks_words: bool,
) -> Result<Option<Hit>> {
    let Some(hit) = Hit::of(&vault.log, &matched.page)? else { return Ok(None) };
    let mut hit = hit.cut_to(ranking.served_of(&matched.page)?);
    (hit.score, hit.match_fields) = (matched.score, matched.fields.clone());
    let passages = ranking.excerpt_of(matched)?;
    if let Some(best) = passages.first() {
        hit.excerpt = passages.iter().map(|passage| passage.text()).collect::<Vec<_>>().join("\n…\n");
        hit.matched =
            passages.iter().filter(|_| marks_words).flat_map(|passage| ranking.words_matched(passage)).collect();
        (hit.place, hit.state) = (Some(namer.place_of(best)?), namer.state_of(best)?);
        hit.standing = Some(best.into());
    }
    Ok(Some(hit))
}
