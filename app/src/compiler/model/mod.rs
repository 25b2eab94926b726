//! The model compiler: reads a source part by part, and sends a refused reply back once.

mod progress;
mod prompt;

use std::sync::atomic::{AtomicUsize, Ordering};

use lore_decide::compile::{Change, ChangeSet, Unreadable};
use lore_engine::text::{first_part, header_before, names, one_line, shorten};
use lore_engine::{Code, Error, PageType, Result, SnapshotId, SourceId, secrets};
use lore_inference::chat::{Failure, Model, Turn, json_in};

use crate::vault::model_cache::ModelCache;

pub(crate) use self::progress::Progress;
pub(crate) use self::prompt::RelatedPage;

/// A model reads more than this at once, but then says less about each thing in it.
const MAX_PART_BYTES: usize = 48_000;
const MIN_PART_BYTES: usize = 400;
const MAX_ERRORS_SENT_BACK: usize = 12;

/// The wiki, as the compiler of one source needs it. Each call takes the lock and gives it back.
pub(crate) trait Wiki {
    fn candidates(&self, part: &str) -> Result<Vec<RelatedPage>>;

    /// Why `changes` would be refused.
    fn check(&self, changes: &[Change]) -> Result<Vec<String>>;
}

pub(crate) struct Material<'a> {
    pub id: &'a SourceId,
    pub snapshot: &'a SnapshotId,
    pub title: &'a str,
    pub text: &'a str,
    /// It is rows of values under a header.
    pub is_delimited: bool,
}

pub(crate) struct ModelCompiler<'a> {
    model: &'a Model,
    cache: &'a ModelCache<'a>,
    /// It shrinks for every source once one has met the end of the context window.
    part_bytes: AtomicUsize,
}

enum Attempt {
    Accepted(String),
    /// The same start of the source may do better as a shorter part.
    TooLong,
    CutOff,
}

impl<'a> ModelCompiler<'a> {
    pub(crate) fn new(model: &'a Model, cache: &'a ModelCache) -> Self {
        // A byte for each token of the window leaves about half of it for the pages, the rules and the reply.
        let part_bytes = model.context_tokens().unwrap_or(MAX_PART_BYTES).clamp(MIN_PART_BYTES, MAX_PART_BYTES);
        Self { model, cache, part_bytes: part_bytes.into() }
    }

    /// The changes for every part of `source`, in order.
    pub(crate) fn compile(&self, source: &Material, wiki: &impl Wiki) -> Result<Vec<Change>> {
        secrets::refuse(source.text, "it", "It is not sent to a model; ingest it with --compiler extractive")?;
        let mut progress = Progress::load(self.cache.root, source.id, source.snapshot, self.model.name());
        let (mut limit, mut was_cut_off) = (MAX_PART_BYTES, false);
        while let Some(rest) = source.text.get(progress.done..).filter(|rest| !rest.trim().is_empty()) {
            let room = limit.min(self.part_bytes.load(Ordering::Relaxed));
            let part = first_part(rest, room);
            match self.attempt(source, part, room, was_cut_off, wiki)? {
                Attempt::Accepted(reply) => {
                    progress.done += part.len();
                    progress.replies.push(reply);
                    progress.save(self.cache, source.id)?;
                    was_cut_off = false;
                }
                Attempt::TooLong if room <= MIN_PART_BYTES => return Err(Failure::TooLong.into()),
                Attempt::TooLong => {
                    _ = self.part_bytes.fetch_min((room.min(2 * part.len()) / 2).max(MIN_PART_BYTES), Ordering::Relaxed)
                }
                Attempt::CutOff if was_cut_off => return Err(Failure::CutOff.into()),
                // A short source is not worth splitting, so the model is only asked to be brief.
                Attempt::CutOff => (limit, was_cut_off) = ((part.len() / 2).max(10 * MIN_PART_BYTES), true),
            }
        }
        Ok(progress.replies.iter().filter_map(|reply| changes_in(reply).ok()).flatten().collect())
    }

    fn attempt(
        &self,
        source: &Material,
        part: &str,
        room: usize,
        was_cut_off: bool,
        wiki: &impl Wiki,
    ) -> Result<Attempt> {
        let is_whole = part.trim_end().len() == source.text.trim_end().len();
        let start = part.as_ptr().addr() - source.text.as_ptr().addr();
        let header = header_before(source.text, start, source.is_delimited);
        let headed = header.map_or(part.into(), |header| format!("{header}\n{part}"));
        let mut prompt = prompt::prompt(source.title, &headed, is_whole, &wiki.candidates(part)?, room / 3);
        if was_cut_off {
            prompt.system += prompt::BE_BRIEF;
        }
        // A part gets two replies in all, and one that was cut off was the first.
        let mut is_last = was_cut_off;
        loop {
            let reply = match self.model.complete(&prompt) {
                Ok(reply) => json_in(&reply).to_owned(),
                // The refused reply is what no longer fits, and the errors say enough without it.
                Err(Failure::TooLong) if prompt.turns.len() > 1 => {
                    let turns = prompt
                        .turns
                        .drain(..)
                        .filter_map(|turn| if let Turn::User(text) = turn { Some(text) } else { None });
                    prompt.turns = vec![Turn::User(turns.collect::<Vec<_>>().join("\n\n"))];
                    continue;
                }
                Err(Failure::TooLong) => return Ok(Attempt::TooLong),
                Err(Failure::CutOff) if !is_last => return Ok(Attempt::CutOff),
                Err(failure) => return Err(failure.into()),
            };
            let mut errors = changes_in(&reply).map_or_else(|error| Ok(vec![error]), |changes| wiki.check(&changes))?;
            errors.truncate(MAX_ERRORS_SENT_BACK);
            match errors.first() {
                None => return Ok(Attempt::Accepted(reply)),
                Some(first) if is_last => {
                    let cause = format!("the model's reply was refused twice: {}", shorten(first, 400));
                    return Err(Error::new(Code::ModelFailed, cause, "Run the command again, or use another model"));
                }
                Some(_) => prompt.turns.extend([Turn::Assistant(reply), Turn::User(prompt::correction(&errors))]),
            }
            is_last = true;
        }
    }
}

fn changes_in(reply: &str) -> Result<Vec<Change>, String> {
    // Before parsing, since a parser's message may quote its input.
    secrets::refuse(reply, "the reply", "").map_err(|secret| secret.cause)?;
    let mut changes = match ChangeSet::parse(&with_text_ids(reply)) {
        Ok(set) => set.changes,
        Err(Unreadable::Syntax(cause) | Unreadable::Schema(cause)) => {
            return Err(format!("it is not a Change Set: {cause}"));
        }
    };
    // Structured output cannot leave a field out, so it leaves it empty.
    for Change { target, concept, .. } in &mut changes {
        for field in [&mut target.section, &mut concept.title, &mut concept.description] {
            field.take_if(|text| one_line(text).is_empty());
        }
        if let Some(title) = concept.title.as_ref().filter(|_| !target.path.starts_with("wiki/")) {
            let folder = if concept.page_type == Some(PageType::Topic) { "topics" } else { "entities" };
            target.path = format!("wiki/{folder}/{}.md", names::slug(title));
        }
        concept.aliases.iter_mut().for_each(|aliases| aliases.retain(|alias| !one_line(alias).is_empty()));
        for item in concept.lore.evidence.iter_mut().flatten() {
            item.id =
                item.id.take().map(|id| id.trim_matches(['[', '^', ']', ' ']).to_owned()).filter(|id| !id.is_empty());
        }
    }
    Ok(changes)
}

/// A model that cites `[^1]` often gives that id as a number.
fn with_text_ids(reply: &str) -> String {
    let Ok(mut set) = serde_json::from_str::<serde_json::Value>(reply) else { return reply.into() };
    let changes = set.get_mut("changes").and_then(|changes| changes.as_array_mut()).into_iter().flatten();
    let evidence = changes.filter_map(|change| change.pointer_mut("/concept/lore/evidence")?.as_array_mut()).flatten();
    evidence
        .filter_map(|item| item.get_mut("id"))
        .filter(|id| id.is_number())
        .for_each(|id| *id = id.to_string().into());
    set.to_string()
}
