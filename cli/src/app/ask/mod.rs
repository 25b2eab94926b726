//! `ask`: an answer in which every statement cites the vault.

mod citations;
mod corrections;
mod passages;
mod wording;

use lore_engine::decide::answer::{self, Origin, Statement};
use lore_engine::log::Draft;
use lore_engine::text::{one_line, shorten};
use lore_engine::{Code, Error, Result, secrets};
use serde::Serialize;

pub(crate) use self::citations::Citation;
use self::passages::Passage;
use super::Appended;
use super::query::{self, Recalled, parse};
use super::vault::Vault;
use crate::context::{Context, random_id};
use crate::model::{Model, Usage};

const NOTHING_RELEVANT: &str = "Nothing in the wiki or its sources answers this question.";
/// How often the model is asked, if what it cites keeps changing while it answers.
const MAX_ROUNDS: usize = 2;

#[derive(Serialize)]
pub(crate) struct Answer {
    /// Markdown, in which `[1]` refers to the citation with that number.
    pub answer: String,
    pub citations: Vec<Citation>,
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

pub(crate) fn ask(context: &Context, question: &str, save: bool) -> Result<Appended<Answer>> {
    let (query, question) = (parse(question)?, question.trim());
    let model = Model::configured(context)?;
    if save || model.is_some() {
        secrets::refuse(question, "the question", "Take it out, and ask again")?;
    }

    let mut vault = Vault::open(context)?;
    for _ in 0..MAX_ROUNDS {
        let mut passages = passages::find(&mut vault, &query)?;
        let claims = match &model {
            None => passages::quote_best(&passages),
            Some(model) => {
                passages.retain(|passage| secrets::refuse(passage.for_model(0), "", "").is_ok());
                drop(vault);
                let claims = wording::answer(model, question, &passages)?;
                vault = Vault::open(context)?;
                claims
            }
        };
        let cited: Vec<&Passage> = claims.iter().flat_map(|claim| &claim.cites).map(|n| &passages[*n]).collect();
        let Some((answer, citations)) = citations::attach(&vault.log, &claims, &passages)? else { continue };
        if vault.profile()?.usage.tracking_enabled {
            query::record(&mut vault, &random_id("qry")?, question, recalled(&cited))?;
        }
        let answer = if claims.is_empty() { NOTHING_RELEVANT.into() } else { answer };
        let (name, tokens) = model.as_ref().map(|model| (model.name().to_owned(), model.usage())).unzip();
        let reply = Answer { answer, citations, saved: None, model: name, tokens };
        return match save && !claims.is_empty() {
            true => file(&mut vault, question, &claims, &passages, reply),
            false => Ok(Appended { reply, transaction: None }),
        };
    }
    Err(Error::new(
        Code::Conflict,
        "the text that the answer cites kept changing while the model answered",
        "Ask again",
    ))
}

fn recalled(cited: &[&Passage]) -> Recalled {
    let mut recalled = Recalled::default();
    for passage in cited {
        match &passage.origin {
            Origin::Blocks { page, .. } => recalled.pages.push(*page),
            Origin::Lines { source, .. } => recalled.sources.push(source.clone()),
        }
    }
    Recalled { fallback_used: !recalled.sources.is_empty(), ..recalled }
}

fn file(
    vault: &mut Vault,
    question: &str,
    claims: &[Claim],
    passages: &[Passage],
    reply: Answer,
) -> Result<Appended<Answer>> {
    let statement = |claim: &Claim| Statement {
        text: claim.text.clone(),
        origins: claim.cites.iter().map(|n| passages[*n].origin.clone()).collect(),
    };
    let statements: Vec<_> = claims.iter().map(statement).collect();
    let mut draft = Draft::new(vault.stamp()?, "ask", format!("Answered: {}", shorten(&one_line(question), 80)));
    let path = answer::save(&vault.log, question, &statements, |path| vault.disk.path(path).exists(), &mut draft)?;
    if let Some(obstacle) = vault.obstacle_on_disk(&path)? {
        return Err(Error::new(Code::Conflict, obstacle, "Nothing was saved"));
    }
    let transaction = (!draft.events.is_empty()).then(|| vault.append(draft)).transpose()?;
    Ok(Appended { reply: Answer { saved: Some(path), ..reply }, transaction })
}
