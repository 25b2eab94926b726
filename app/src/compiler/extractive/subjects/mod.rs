//! The entities and topics of sources, found with no model, and the quotes that each source gives their pages.

mod allot;
mod chinese;
mod definitions;
mod english;
mod mentions;
mod naming;
mod plan;
mod statements;
mod usage;

use std::collections::BTreeSet;

use lore_decide::compile::{Change, ChangeAction, Citation, Concept, LoreBlock};
use lore_decide::weave::link_to;
use lore_engine::state::IDENTIFIER_TAG;
use lore_engine::text::names::{self, likeness};
use lore_engine::text::{Lines, Term, as_paragraph, shorten};
use lore_engine::{PageType, SnapshotId};

use self::definitions::Definition;
use self::mentions::{Group, HEADINGS};
pub(crate) use self::plan::plan;
use self::plan::{Gift, SubjectPlan};
use self::statements::SourceStatement;
use super::{Outline, evidence_id, with_mark};

/// What one source could give the shared pages.
pub(crate) struct Notes {
    title: String,
    statements: Vec<SourceStatement>,
    definitions: Vec<Definition>,
    /// The likeness of what each section is about. The first section's is the title's.
    headings: Vec<String>,
    /// The headings that could name a topic.
    themes: Vec<Term>,
    /// About how many words its sentences have.
    words: usize,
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
        let themes = about.iter().filter_map(|words| naming::term(words).filter(|term| !term.is_identifier));
        let tags = reading.tags.iter().chain(&reading.categories).filter_map(|tag| naming::tag(tag));
        let mut definitions = definitions::find(&statements, &headings, title, text);
        definitions.extend(definitions::under_headings(&statements, &about));
        Self {
            title: title.into(),
            definitions,
            themes: themes.collect(),
            // A word takes about this many bytes in both English and Chinese.
            words: statements.iter().map(|statement| statement.words.len()).sum::<usize>() / 6,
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
        snapshot: &SnapshotId,
        text: &str,
    ) -> Vec<Change> {
        let (lines, source) = (Lines::of(text), link_to(own_path, &shorten(&self.title, 60)));
        let change = |gifts: &[Gift]| {
            let (subject, mut gifts) = (&plan.subjects[gifts[0].subject], Vec::from_iter(gifts));
            gifts.sort_by_key(|gift| (gift.group, if gift.group == Group::Opening { 0 } else { gift.statement }));
            let (mut body, mut evidence, mut above) = (String::new(), Vec::new(), Group::Opening);
            for gift in &gifts {
                let (statement, id) = (&self.statements[gift.statement], evidence_id(snapshot, evidence.len() + 1));
                let is_first = std::mem::replace(&mut above, gift.group) != gift.group;
                let item = format!("- {source}: {}\n", with_mark(&statement.shown, &id));
                body += &match gift.group.heading(&subject.term.name) {
                    None => format!("> {}\n> — {source}[^{id}]\n\n", as_paragraph(&statement.shown)),
                    Some(heading) if is_first => format!("{}## {heading}\n\n{item}", gap_after(&body)),
                    Some(_) => item,
                };
                evidence.push(Citation {
                    id: Some(id),
                    locator: Some(lines.locate(statement.span.clone()).to_string()),
                    quote: Some(text[statement.span.clone()].into()),
                    ..Citation::default()
                });
            }
            let (page_type, folder) =
                if subject.is_topic { (PageType::Topic, "topics") } else { (PageType::Entity, "entities") };
            let opening = Some(gifts[0]).filter(|gift| gift.group == Group::Opening);
            let opening = opening.map(|gift| self.statements[gift.statement].without_number());
            let aliases: BTreeSet<&String> = gifts.iter().flat_map(|gift| &gift.aliases).collect();
            let concept = Concept {
                page_type: Some(page_type),
                title: Some(subject.term.name.clone()),
                description: opening.map(|words| shorten(words.trim_end_matches([':', '：', '；', ';']), 240)),
                tags: (subject.term.is_identifier && subject.is_new).then(|| vec![IDENTIFIER_TAG.into()]),
                aliases: Some(aliases.into_iter().cloned().collect()),
                lore: LoreBlock { evidence: Some(evidence), ..LoreBlock::default() },
                body,
                ..Concept::default()
            };
            let path = format!("wiki/{folder}/{}.md", names::slug(&subject.term.name));
            Change { sections: &HEADINGS, ..Change::new(ChangeAction::Create, path, concept) }
        };
        gifts.chunk_by(|a, b| a.subject == b.subject).map(change).collect()
    }
}

fn gap_after(body: &str) -> &'static str {
    if body.is_empty() || body.ends_with("\n\n") { "" } else { "\n" }
}
