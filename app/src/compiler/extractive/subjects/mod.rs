//! The entities and topics of sources, found with no model, and the quotes that each source gives their pages.

mod chinese;
mod definitions;
mod english;
mod naming;
mod plan;
mod statements;

use lore_decide::compile::{Change, ChangeAction, Citation, Concept, LoreBlock};
use lore_decide::weave::link_to;
use lore_engine::PageType;
use lore_engine::state::IDENTIFIER_TAG;
use lore_engine::text::names::{self, likeness};
use lore_engine::text::{Lines, Term, as_paragraph, shorten};

use self::definitions::Definition;
pub(crate) use self::plan::plan;
use self::plan::{Gift, SubjectPlan, SubjectRole};
use self::statements::SourceStatement;
use super::{Outline, with_mark};

/// What one source could give the shared pages.
pub(crate) struct Notes {
    title: String,
    statements: Vec<SourceStatement>,
    definitions: Vec<Definition>,
    /// The likeness of what each section is about. The first section's is the title's.
    headings: Vec<String>,
    /// The headings that could name a topic, each with its section.
    themes: Vec<(Term, usize)>,
    tags: Vec<Term>,
    aliases: Vec<String>,
}

impl Notes {
    pub(super) fn take(title: &str, reading: &Outline, text: &str) -> Self {
        let statements = statements::read(&reading.sections, text);
        let headed = reading.sections.iter().skip(1).map(|section| statements::words_of(&section.heading));
        let about: Vec<String> =
            [title.to_owned()].into_iter().chain(headed).map(|words| naming::subject_of(&words).to_owned()).collect();
        let headings: Vec<String> = about.iter().map(|words| likeness(&words.replace('`', ""))).collect();
        let themes = about
            .iter()
            .zip(0..)
            .filter_map(|(words, section)| Some((naming::term(words).filter(|term| !term.is_identifier)?, section)));
        let tags = reading.tags.iter().chain(&reading.categories).filter_map(|tag| naming::tag(tag));
        Self {
            title: title.into(),
            definitions: definitions::find(&statements, &headings, title, text),
            themes: themes.collect(),
            tags: tags.collect(),
            aliases: reading.aliases.clone(),
            headings,
            statements,
        }
    }

    /// The changes that put `gifts` on their pages. `own_path` is that of the source's own page.
    pub(crate) fn changes(
        &self,
        plan: &SubjectPlan,
        gifts: &[Gift],
        own_path: &str,
        id: &str,
        text: &str,
    ) -> Vec<Change> {
        let (lines, source) = (Lines::of(text), link_to(own_path, &shorten(&self.title, 60)));
        let change = |gift: &Gift| {
            let (statement, subject) = (&self.statements[gift.statement], &plan.subjects[gift.subject]);
            let is_title = likeness(&subject.term.name) == self.headings[0];
            let leads =
                gift.role == SubjectRole::Defines || (gift.role == SubjectRole::Covers && subject.is_topic && is_title);
            let (body, section) = match leads {
                true => (format!("> {}\n> — {source}[^{id}]", as_paragraph(&statement.shown)), None),
                false => (
                    format!("- {source}: {}", with_mark(&statement.shown, id)),
                    Some(if subject.is_topic { "Sources" } else { "Mentions" }),
                ),
            };
            let evidence = Citation {
                id: Some(id.into()),
                locator: Some(lines.locate(statement.span.clone()).to_string()),
                quote: Some(text[statement.span.clone()].into()),
                ..Citation::default()
            };
            let (page_type, folder) =
                if subject.is_topic { (PageType::Topic, "topics") } else { (PageType::Entity, "entities") };
            let concept = Concept {
                page_type: Some(page_type),
                title: Some(subject.term.name.clone()),
                description: leads.then(|| shorten(statement.words.trim_end_matches([':', '：']), 240)),
                tags: (subject.term.is_identifier && subject.is_new).then(|| vec![IDENTIFIER_TAG.into()]),
                aliases: Some(gift.aliases.clone()),
                lore: LoreBlock { evidence: Some(vec![evidence]), ..LoreBlock::default() },
                body,
                ..Concept::default()
            };
            let mut change = Change::new(
                ChangeAction::Create,
                format!("wiki/{folder}/{}.md", names::slug(&subject.term.name)),
                concept,
            );
            change.target.section = section.map(String::from);
            change
        };
        gifts.iter().map(change).collect()
    }
}
