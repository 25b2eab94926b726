//! `ask`: an answer in which every statement cites the vault.

mod citations;
mod wording;

use lore_decide::answer::{self, Statement};
use lore_engine::log::Draft;
use lore_engine::page::{portable, quotable};
use lore_engine::text::{one_line, shorten};
use lore_engine::{Code, Error, Result, TransactionKind, secrets};
use lore_inference::chat::Usage;
use lore_retrieval::{Confidence, Passage, Query, Scope};
use serde::Serialize;

use super::filters::Filters;
use super::passage::{Namer, PassageReply};
use super::query::{Fallback, QueryPolicy, parse};
use super::recall::{self, Recalled};
use super::{embed, unreviewed};
use crate::context::Context;
use crate::context::clock::random_id;
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer};

pub use self::citations::AnswerCitation;

const NOTHING_RELEVANT: &str = "Nothing in the wiki or its sources answers this question.";
const NOT_SURE: &str = "No passage is sure to answer this question.";
/// How many passages are read, of which a model is shown as many as it has room for.
const PASSAGES_READ: usize = 40;
/// How often the model is asked, if what it cites keeps changing while it answers.
const MAX_ROUNDS: usize = 2;

#[derive(Serialize)]
pub struct Answer {
    /// Markdown, in which `[1]` refers to the citation with that number.
    pub answer: String,
    pub citations: Vec<AnswerCitation>,
    pub confidence: Confidence,
    /// If nothing is cited, the passages that came closest.
    pub closest: Vec<PassageReply>,
    /// With no model, the passages that the answer quotes, each with its marks.
    #[serde(skip)]
    pub quotes: Vec<(PassageReply, String)>,
    /// The page's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Usage>,
}

/// A part of an answer, and the passages that it cites, by their index.
struct Claim {
    text: String,
    cites: Vec<usize>,
}

pub struct AskRequest {
    pub question: String,
    pub save: bool,
    /// The point in the history to answer from.
    pub at: Option<String>,
    pub filters: Filters,
}

/// What the vault has on a question.
struct Findings {
    confidence: Confidence,
    /// The best passages, for a model, or those to quote, each with its reply.
    passages: Vec<(Passage, PassageReply)>,
    closest: Vec<PassageReply>,
    lessons: Vec<PassageReply>,
}

fn look_up(vault: &Snapshot, query: &Query, filters: &Filters, has_model: bool) -> Result<Findings> {
    let includes_inactive = filters.include_inactive;
    let leaves_out_sources = QueryPolicy::of(&vault.profile()?).fallback_mode == Fallback::Never;
    filters.find(vault, |finder| {
        let (ranking, namer) =
            (finder.rank(query, Scope { includes_inactive, leaves_out_sources })?, Namer::new(vault, finder));
        let mut best = ranking.passages(PASSAGES_READ)?;
        let (confidence, quoted) = (Confidence::of(&best), ranking.to_quote(&best));
        let closest = quoted.iter().map(|passage| namer.reply(&ranking, passage)).collect::<Result<_>>()?;
        let lessons =
            unreviewed::lessons(vault, finder, &ranking, filters)?.into_iter().map(|(_, lesson)| lesson).collect();
        best.retain(|passage| has_model && secrets::refuse(wording::for_model(passage, 0), "", "").is_ok());
        let passages = match confidence {
            Confidence::None => Vec::new(),
            _ if has_model => best,
            Confidence::Low => Vec::new(),
            Confidence::Medium | Confidence::High => quoted,
        };
        let with_reply = |passage: Passage| namer.reply(&ranking, &passage).map(|reply| (passage, reply));
        Ok(Findings {
            confidence,
            passages: passages.into_iter().map(with_reply).collect::<Result<_>>()?,
            closest,
            lessons,
        })
    })
}

/// A passage as Markdown in which none of its characters can be taken for a citation, a link to a page or HTML.
fn as_markdown(passage: &Passage) -> String {
    match (passage.lead.as_str(), passage.is_bare_code) {
        (_, false) => quotable(&passage.text()),
        (lead, true) => {
            let fence = "`".repeat(passage.body.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            format!("{}\n\n{fence}\n{}\n{fence}", quotable(lead), passage.body).trim_start().into()
        }
    }
}

pub fn ask(context: &Context, request: &AskRequest) -> Result<Appended<Answer>> {
    let (query, question, save) = (parse(&request.question)?, request.question.trim(), request.save);
    let model = context.model()?;
    if save || model.is_some() {
        secrets::refuse(question, "the question", "Take it out, and ask again")?;
    }

    if save && request.at.is_some() {
        return Err(Error::invalid("an answer from the past cannot be saved", "Leave out --save or --at"));
    }
    let open = || {
        let mut vault = Snapshot::open(context)?;
        request.at.as_ref().map_or(Ok(()), |point| vault.rewind(point)).map(|()| vault)
    };

    for _ in 0..MAX_ROUNDS {
        let mut vault = open()?;
        let Findings { confidence, passages, mut closest, lessons } =
            look_up(&vault, &query, &request.filters, model.is_some())?;
        let (passages, replies): (Vec<_>, Vec<_>) = passages.into_iter().unzip();
        let claims: Vec<Claim> = match &model {
            None => (0..)
                .zip(&passages)
                .map(|(index, passage)| Claim { text: as_markdown(passage), cites: vec![index] })
                .collect(),
            Some(model) => {
                drop(vault);
                let claims = wording::answer(model, question, &passages)?;
                vault = open()?;
                claims
            }
        };
        // What is saved must cite the vault as the writer has it.
        let mut writer = (save && !claims.is_empty()).then(|| Writer::open(context)).transpose()?;
        let latest = writer.as_deref().unwrap_or(&vault);
        let Some(cited) = citations::attach(&latest.log, &claims, &passages, &replies)? else { continue };
        if vault.profile()?.usage.tracking_enabled && request.at.is_none() {
            let recalled = Recalled::of(claims.iter().flat_map(|claim| &claim.cites).map(|index| &passages[*index]));
            recall::record(&vault, &random_id("qry")?, question, recalled)?;
        }
        let answer = match claims.is_empty() {
            false => {
                closest.clear();
                cited.answer
            }
            // Shared words cannot show that a passage is no answer. A model that has read it can.
            true if closest.is_empty() || (model.is_some() && !passages.is_empty()) => NOTHING_RELEVANT.into(),
            true => NOT_SURE.into(),
        };
        closest.extend(lessons);
        if claims.is_empty() && embed::is_untried(vault.disk.root()) {
            context.notice("Only the question's own words were looked for. `lore embed` turns on search by meaning.");
        }
        let quotes = if model.is_none() { replies.into_iter().zip(cited.marks).collect() } else { Vec::new() };
        let (name, tokens) = model.as_ref().map(|model| (model.name().to_owned(), model.usage())).unzip();
        let reply = Answer {
            answer,
            citations: cited.citations,
            confidence,
            closest,
            quotes,
            saved: None,
            model: name,
            tokens,
        };
        return match &mut writer {
            Some(writer) => file(writer, question, &claims, &passages, reply),
            None => Ok(Appended { reply, transaction: None }),
        };
    }
    Err(Error::new(
        Code::Conflict,
        "the text that the answer cites kept changing while the model answered",
        "Ask again",
    ))
}

fn file(
    vault: &mut Writer,
    question: &str,
    claims: &[Claim],
    passages: &[Passage],
    reply: Answer,
) -> Result<Appended<Answer>> {
    let statement = |claim: &Claim| Statement {
        text: portable(&claim.text),
        origins: claim.cites.iter().map(|n| passages[*n].origin.clone()).collect(),
    };
    let statements: Vec<_> = claims.iter().map(statement).collect();
    let mut draft =
        Draft::new(vault.stamp()?, TransactionKind::Ask, format!("Answered: {}", shorten(&one_line(question), 80)));
    let path = answer::save(&vault.log, question, &statements, |path| vault.disk.path(path).exists(), &mut draft)?;
    if let Some(obstacle) = vault.obstacle_on_disk(&path)? {
        return Err(Error::new(Code::Conflict, obstacle, "Nothing was saved"));
    }
    let transaction = (!draft.events.is_empty()).then(|| vault.append(draft)).transpose()?;
    Ok(Appended { reply: Answer { saved: Some(path), ..reply }, transaction })
}
