//! The sentences of a source that say what a named thing is, and how far each can be trusted.

use lore_engine::text::names::likeness;
use lore_engine::text::{Term, is_cjk, ordinary};

use super::statements::SourceStatement;
use super::{chinese, english, naming};

/// A sentence that is less sure to be a definition is only a mention.
const SURE: u32 = 6;
/// Under a heading that ends in one of these, in its likeness, each entry defines a term.
const GLOSSARIES: [&str; 8] =
    ["glossary", "terminology", "definition", "keyterm", "术语", "术语表", "名词解释", "词汇表"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Says {
    /// What kind of thing it is.
    Kind,
    /// What it means in a law, a contract or a glossary.
    Meaning,
    /// What it does.
    Purpose,
    /// That what was just described has this name.
    Name,
}

/// A sentence's subject, as its grammar gives it.
pub(super) struct Assertion<'a> {
    pub name: &'a str,
    pub alias: Option<&'a str>,
    pub says: Says,
    pub is_plural: bool,
    /// Whether the grammar alone shows that the subject is a name.
    pub is_evident: bool,
}

pub(super) struct Definition {
    pub term: Term,
    pub aliases: Vec<String>,
    pub statement: usize,
    pub trust: u32,
    pub is_stipulated: bool,
    /// A contract gives it to a common word, as in `"Work" means…`, which elsewhere has its usual meaning.
    pub is_private: bool,
}

impl Assertion<'_> {
    /// `Kubernetes (k8s)` as its two names.
    pub(super) fn split_alias(subject: &str) -> (&str, Option<&str>) {
        match subject.strip_suffix([')', '）']).and_then(|open| open.split_once(['(', '（'])) {
            Some((name, alias)) => (name.trim(), Some(alias.trim())),
            None => (subject, None),
        }
    }
}

/// `headings` has the likeness of what each section is about; the first section's is the title's.
pub(super) fn find(statements: &[SourceStatement], headings: &[String], title: &str, text: &str) -> Vec<Definition> {
    let mut found = Vec::new();
    for (index, statement) in statements.iter().enumerate().filter(|(_, statement)| may_define(&statement.words)) {
        let words = statement.without_number();
        let stated = match words.contains(is_cjk) {
            true => chinese::stipulation(words, statement.has_a_number()).or_else(|| chinese::claim(words)),
            false => english::stipulation(words).or_else(|| english::claim(words)),
        };
        let stated = stated.filter(|_| !statement.is_glossary_row);
        let is_sentence = stated.is_some();
        let is_in_glossary = statement.is_glossary_row || is_a_glossary(&headings[statement.section]);
        let Some(claim) = stated.or_else(|| entry(words, is_in_glossary)) else { continue };
        let is_stipulated = claim.says == Says::Meaning;
        let term = if is_stipulated { naming::stipulated(claim.name) } else { naming::term(claim.name) };
        let Some(mut term) = term else { continue };
        let key = likeness(&term.name);
        let is_title = key == headings[0];
        let is_headed = is_title || headings.contains(&key);
        // In a list, emphasis on a plain word is only the label of a field.
        let is_label = statement.is_item && claim.name.starts_with(char::is_lowercase);
        let is_marked = !term.is_identifier && !is_label && is_marked(&text[statement.span.clone()], claim.name);
        let is_proper = is_sentence && !term.is_identifier && naming::looks_proper(claim.name);
        let opens_its_section = (is_title && index < 3) || (headings[statement.section] == key && statement.place < 2);
        let signs = match claim.says {
            Says::Meaning => [(true, 2); 7],
            Says::Kind => [
                (true, 3),
                (claim.is_evident, 3),
                (is_headed, 3),
                (is_marked, 3),
                (is_proper, 3),
                (term.is_identifier, 2),
                (opens_its_section, 2),
            ],
            Says::Purpose => [
                (true, 1),
                (claim.is_evident, 5),
                (is_headed, 2),
                (is_marked, 2),
                (is_proper, 1),
                (term.is_identifier, 2),
                (opens_its_section, 3),
            ],
            Says::Name => [
                (true, 1),
                (false, 0),
                (is_headed, 5),
                (is_marked, 5),
                (is_proper, 2),
                (false, 0),
                (opens_its_section, 1),
            ],
        };
        // One that leads into an example says only half.
        let doubt = u32::from(words.ends_with([':', '：'])) * if words.len() < 80 || is_stipulated { 9 } else { 1 };
        let trust = signs.iter().filter(|(holds, _)| *holds).map(|(_, worth)| worth).sum::<u32>().saturating_sub(doubt);
        if claim.is_plural && !term.is_identifier {
            term.name = naming::singular(&term.name);
        }
        let aliases = claim.alias.map(|aside| other_names(&term.name, aside)).unwrap_or_default();
        // `The attributes are…` speaks of some that were just named.
        let is_local = words.starts_with("The ") && claim.is_plural && !term.is_identifier && !is_title;
        if trust >= SURE && !is_local {
            let is_common = term.name.split(' ').all(|word| ordinary::rate(word) >= ordinary::COMMON);
            let is_private = is_stipulated && is_sentence && is_common && !term.name.contains(is_cjk);
            found.push(Definition { term, aliases, statement: index, trust, is_stipulated, is_private });
        }
    }
    found.extend(
        reference_entry(statements, title, text)
            .filter(|_| found.iter().all(|known| likeness(&known.term.name) != headings[0])),
    );
    found
}

fn is_a_glossary(heading: &str) -> bool {
    GLOSSARIES.iter().any(|name| heading.ends_with(name))
}

/// A glossary that has a heading for each term. `about` is what each section is about.
pub(super) fn under_headings(statements: &[SourceStatement], about: &[String]) -> Vec<Definition> {
    let is_a_glossary = is_a_glossary(&likeness(&about[0]));
    let firsts = statements.iter().enumerate().filter(|(_, it)| is_a_glossary && it.section > 0 && it.place == 0);
    let defined = firsts.filter(|(_, it)| !it.is_item && may_define(&it.words)).filter_map(|(statement, first)| {
        let term = naming::stipulated(&about[first.section]).filter(|term| term.name.chars().count() > 1)?;
        Some(Definition {
            term,
            aliases: Vec::new(),
            statement,
            trust: 3 * SURE,
            is_stipulated: true,
            is_private: false,
        })
    });
    defined.collect()
}

/// A question says nothing, and nor does a sentence that points at its neighbours.
fn may_define(words: &str) -> bool {
    !words.ends_with(['?', '？'])
        && ![" above.", " below.", "如上", "如下"].iter().any(|pointer| words.contains(pointer))
}

/// `Term: what it is`, as in a glossary.
fn entry(words: &str, is_in_glossary: bool) -> Option<Assertion<'_>> {
    let (name, rest) = [": ", "：", " - ", " – ", " — ", "——"]
        .iter()
        .filter_map(|mark| words.split_once(mark))
        .min_by_key(|(name, _)| name.len())?;
    let ((name, alias), rest) = (Assertion::split_alias(name.trim()), rest.trim());
    let says = if is_in_glossary {
        Says::Meaning
    } else if ["a ", "an ", "the ", "一", "指的"].iter().any(|article| rest.to_lowercase().starts_with(article)) {
        Says::Kind
    } else {
        Says::Purpose
    };
    (english::describes(rest) || chinese::describes(rest) || (is_in_glossary && rest.len() >= 15))
        .then_some(Assertion { name, alias, says, is_plural: false, is_evident: is_in_glossary })
}

/// A page of a reference: its title is code, and its first sentence says what that does.
fn reference_entry(statements: &[SourceStatement], title: &str, text: &str) -> Option<Definition> {
    let code = format!("`{}`", title.trim_matches('`'));
    let first = statements.first().filter(|first| first.section == 0 && !first.is_item && first.words.len() >= 15)?;
    let term = naming::term(&code).filter(|_| text[..first.span.start].contains(&format!("# {code}")))?;
    Some(Definition {
        term,
        aliases: Vec::new(),
        statement: 0,
        trust: SURE + 3,
        is_stipulated: false,
        is_private: false,
    })
}

/// Whether its author set `name` apart, with emphasis, a link or quotation marks.
fn is_marked(source: &str, name: &str) -> bool {
    name.starts_with(['"', '“', '「', '《'])
        || source.match_indices(name).any(|(at, _)| {
            source[..at].ends_with(['*', '_', '[', '|'])
                && source[at + name.len()..].trim_start().starts_with(['*', '_', ']', '（', '('])
        })
}

/// The other names among what stands in brackets after one. In `消息队列（Message Queue，MQ）` one shortens the other.
fn other_names(name: &str, aside: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for part in aside.split([',', '，', '、', ';', '；']).map(str::trim) {
        let known =
            std::iter::once(name).chain(found.iter().map(String::as_str)).find_map(|name| other_name(name, part));
        found.extend(known);
    }
    found
}

/// `aside`, if it is another name for `name` and not a remark.
fn other_name(name: &str, aside: &str) -> Option<String> {
    let told = [
        "or ",
        "also known as ",
        "also called ",
        "aka ",
        "a.k.a. ",
        "以下简称",
        "以下称",
        "简称",
        "又称",
        "也叫",
        "也称",
    ]
    .iter()
    .find_map(|words| aside.strip_prefix(words));
    let alias = naming::term(told.unwrap_or(aside))?.name;
    let initial = |name: &str| name.to_lowercase().chars().next();
    let is_short_form = |short: &str, long: &str| {
        !short.contains(' ') && short.len() < long.len() && short.len() <= 8 && initial(short) == initial(long)
    };
    let is_translation = name.contains(is_cjk) != alias.contains(is_cjk)
        && name.is_ascii() != alias.is_ascii()
        && alias.chars().all(|c| is_cjk(c) != name.contains(is_cjk));
    (told.is_some() || is_translation || is_short_form(&alias, name) || is_short_form(name, &alias)).then_some(alias)
}
