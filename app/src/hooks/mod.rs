//! What an agent is told without asking: a brief at the start, passages on a prompt, and at the end a call for a lesson.
//!
//! Nothing here waits for the vault's lock, or uses the network.

mod conversation;
mod notes;
mod task;

use lore_engine::Result;
use lore_retrieval::{Query, Scope};

use self::conversation::Conversation;
use self::notes::Notes;
use crate::context::Context;
use crate::context::clock::random_id;
use crate::find::brief::{self, within_project};
use crate::find::passage::Namer;
use crate::find::query::{Fallback, QueryPolicy};
use crate::find::recall::{self, Recalled};
use crate::vault::Snapshot;

/// These leave room for the JSON around them.
const BRIEF_BYTES: usize = brief::DEFAULT_BYTES - 100;
const PROMPT_BYTES: usize = 1900;
const PASSAGE_BYTES: usize = 700;

pub enum Moment {
    /// Also after the conversation was compacted.
    Start,
    /// It is about to be compacted, and the agent cannot be told anything until the next prompt.
    Compaction,
    Prompt(String),
    End,
}

pub struct HookEvent {
    pub moment: Moment,
    /// The agent's id for it.
    pub conversation: Option<String>,
    /// Which installed hook this is. An agent may run two of ours for one event.
    pub caller: String,
}

/// What the agent should be told, if anything. It works in the context's working folder.
pub fn answer(context: &Context, event: &HookEvent) -> Result<Option<String>> {
    let root = context.find_vault()?;
    let Some(mut conversation) = Conversation::open(context, event.conversation.as_deref()) else { return Ok(None) };
    if !matches!(event.moment, Moment::End) {
        conversation.task.get_or_insert_with(|| task::Start::now(&context.working_folder));
    }
    let said = match &event.moment {
        Moment::Start if *conversation.briefed_by.get_or_insert_with(|| event.caller.clone()) != event.caller => None,
        Moment::Start => {
            Conversation::forget_old(context);
            brief(&Snapshot::open_at(context, &root)?, &mut conversation)?
        }
        Moment::Compaction => {
            conversation.awaits_brief = true;
            None
        }
        // A call for a lesson comes back as a prompt in some agents.
        Moment::Prompt(prompt) if prompt.contains(task::OPENING) => None,
        Moment::Prompt(prompt) => {
            let brief = if conversation.awaits_brief {
                brief(&Snapshot::open_at(context, &root)?, &mut conversation)?
            } else {
                None
            };
            let recalled = recall(context, prompt, &mut conversation)?;
            brief.into_iter().chain(recalled).reduce(|brief, recalled| brief + &recalled)
        }
        Moment::End => task::call_for_lesson(context, &root, &mut conversation)?,
    };
    let is_kept = conversation.save();
    // An agent that was asked, with no note of it, would be asked again after every turn.
    Ok(said.filter(|_| is_kept || !matches!(event.moment, Moment::End)))
}

fn brief(vault: &Snapshot, conversation: &mut Conversation) -> Result<Option<String>> {
    let room = BRIEF_BYTES - notes::FRAME_BYTES;
    let brief = within_project(vault, None, &vault.context.working_folder, |finder, project| {
        brief::gather(vault, finder, project, room)
    })?;
    conversation.awaits_brief = false;
    let mut notes = Notes::of_brief(brief.project.as_deref(), BRIEF_BYTES);
    for (heading, items) in [("Decisions", &brief.decisions), ("Recent facts", &brief.facts)] {
        notes.start(heading);
        for item in items {
            if notes.add_item(item) {
                conversation.note_given(&item.text);
            }
        }
    }
    notes.start("Main pages");
    brief.pages.iter().for_each(|page| notes.add_page(page));
    Ok(notes.finish())
}

fn recall(context: &Context, prompt: &str, conversation: &mut Conversation) -> Result<Option<String>> {
    let query = Query::of_prompt(prompt);
    if query.is_slight() {
        return Ok(None);
    }
    let vault = Snapshot::open(context)?;
    let profile = vault.profile()?;
    let scope =
        Scope { leaves_out_sources: QueryPolicy::of(&profile).fallback_mode == Fallback::Never, ..Scope::default() };
    let (notes, given) = within_project(&vault, None, &context.working_folder, |finder, _| {
        let (ranking, namer) = (finder.rank(&query, scope)?, Namer::new(&vault, finder));
        let (mut notes, mut given) = (Notes::of_prompt(PROMPT_BYTES), Vec::new());
        for passage in ranking.to_volunteer()?.into_iter().filter(|passage| !conversation.has_given(&passage.text())) {
            if notes.add_passage(&namer.reply(&ranking, &ranking.narrowed(passage.clone(), PASSAGE_BYTES))?) {
                given.push(passage);
            }
        }
        Ok((notes, given))
    })?;
    given.iter().for_each(|passage| conversation.note_given(&passage.text()));
    if profile.usage.tracking_enabled && !given.is_empty() {
        // A prompt was not meant for the vault, and may hold anything, so its words are never kept.
        recall::record(&vault, &random_id("qry")?, "(a prompt)", Recalled::of(&given))?;
    }
    Ok(notes.finish())
}
