//! What is worth saying unasked, to someone who has given a task and not a question.
//!
//! Most words of a task are those of any task, and some passage has them by chance. So they count for little here.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use lore_engine::Result;
use lore_engine::events::Capture;
use lore_projections::search::words::WordKind;

use crate::query::Word;
use crate::weights::WEIGHTS;
use crate::{Passage, Query, Ranking};

const PROMPT_BYTES: usize = 2000;
const PASSAGES_WEIGHED: usize = 6;

static EVERYDAY: LazyLock<HashSet<&str>> = LazyLock::new(|| include_str!("everyday.txt").split_whitespace().collect());

fn is_everyday(word: &str) -> bool {
    let word = word.to_lowercase();
    let endings =
        [("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"), ("er", "")];
    let stems = endings.into_iter().filter_map(|(ending, rest)| Some(word.strip_suffix(ending)?.to_owned() + rest));
    // The last letter doubles in "running".
    let undoubled = |stem: String| {
        stem.strip_suffix(|c| stem.ends_with(&format!("{c}{c}"))).map(String::from).into_iter().chain([stem])
    };
    stems.flat_map(undoubled).any(|stem| EVERYDAY.contains(&*stem))
}

fn words_of(sentence: &str) -> impl Iterator<Item = String> {
    sentence.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn is_a_question(sentence: &str) -> bool {
    let opens_one = |word: String| ["how", "what", "where", "which", "when", "who", "why"].contains(&&*word);
    words_of(sentence).next().is_some_and(opens_one) || sentence.trim_end().ends_with(['?', '？'])
}

/// Then it is about the code in view, which no document has.
fn points_at_something(sentence: &str) -> bool {
    words_of(sentence).any(|word| ["this", "these", "here"].contains(&&*word))
}

impl Query {
    /// Of the start of a prompt. What was pasted into it as code is left out.
    pub fn of_prompt(prompt: &str) -> Self {
        let prose = prompt.split("```").step_by(2).collect::<Vec<_>>().join("\n");
        let mut query = Self::new(&prose[..prose.floor_char_boundary(PROMPT_BYTES)]);
        for word in query.words.iter_mut().filter(|word| is_everyday(&word.text)) {
            word.importance = word.importance.min(WEIGHTS.framing);
        }
        query
    }

    /// Whether it has too few words for any passage to be sure.
    pub fn is_slight(&self) -> bool {
        self.words.len() < 2
    }
}

impl Word {
    fn is_telling(&self) -> bool {
        self.importance >= 1.0
            && self.kind != WordKind::Character
            && !self.text.bytes().all(|byte| byte.is_ascii_digit())
    }
}

impl Ranking<'_> {
    /// The passages of high confidence, best first.
    pub fn to_volunteer(&self) -> Result<Vec<Passage>> {
        let mut passages = self.passages(PASSAGES_WEIGHED)?;
        let least = passages.first().map_or(0.0, |best| best.score * WEIGHTS.worth_quoting);
        passages.retain(|passage| passage.stands_alone && passage.score >= least && self.is_sure_of(passage));
        Ok(passages)
    }

    /// A prompt may ask several things, so each of its sentences is judged alone.
    fn is_sure_of(&self, passage: &Passage) -> bool {
        let found = self.words_in(&format!("{} {}", passage.heading, passage.text()), passage.language);
        let in_heading = self.words_in(&passage.heading, passage.language);
        let is_own = passage.lines.as_ref().is_none_or(|lines| lines.capture.kind == Capture::FACT);
        let is_the_projects = passage
            .lines
            .as_ref()
            .is_some_and(|lines| matches!(self.finder.log.project_of(&lines.capture.source), Ok(Some(_))));
        let text = &self.query.text;
        let sentences = text.split_inclusive(['\n', '?', '!', ';', '。', '？', '！']).flat_map(|part| part.split(". "));
        sentences.chain([&**text]).any(|sentence| {
            let asked = self.words_in(sentence, passage.language);
            let shared: BTreeSet<usize> = asked.intersection(&found).copied().collect();
            let weight = |words: &BTreeSet<usize>| words.iter().map(|word| self.shares[*word]).sum::<f32>();
            let coverage = weight(&shared) / weight(&asked).max(f32::MIN_POSITIVE);
            let words =
                || shared.iter().map(|word| self.counted[*word]).filter(|word| word.kind != WordKind::Character);
            let (count, telling) = (words().count(), words().filter(|word| word.is_telling()).count());
            let asks = is_a_question(sentence);
            // A long document mentions many things in passing. Its headings say what it is about.
            let is_about_it = shared.intersection(&in_heading).any(|word| self.counted[*word].is_telling());
            // A person's own few facts are met by chance far less often than the lines of documents.
            match telling + usize::from(is_own) {
                _ if count < 2 || !(is_own || asks || is_about_it || telling > 3) => false,
                _ if !is_own && points_at_something(sentence) => false,
                0 => asks && is_the_projects && coverage >= WEIGHTS.high,
                1 => (asks || is_own) && coverage >= WEIGHTS.high,
                2 => coverage >= WEIGHTS.volunteer_on_two,
                _ => coverage >= WEIGHTS.volunteer_on_more,
            }
        })
    }
}
