//! English sentences that say what something is.

use super::definitions::{Assertion, Says};
use super::naming::{self, is_listed};

/// Nouns that say what sort of thing the code before them is.
const SORTS: &str = "command subcommand keyword function method operator type variable module class crate package library tool trait \
    struct interface macro field setting option constant directive statement expression hook file service table plugin parameter";
/// Verbs that say what a thing is for.
const PURPOSES: &str = "allow let enable provide represent store hold contain define describe handle manage control convert create \
    return run take perform execute evaluate generate specify determine add remove keep track open list load read write send give offer \
    make help check build combine filter iterate sort split parse print display capture collect group insert replace set match compute \
    limit route serve schedule protect ensure measure map turn transform apply start stop find get select update bring declare import";
/// What a thing is called when a sentence is there to say what it is.
const KINDS: &str = "service system tool library framework component database protocol algorithm language team project process program \
    application platform server mechanism technique pattern";
const HEDGES: [&str; 10] =
    ["essentially", "simply", "basically", "just", "typically", "usually", "generally", "primarily", "mainly", "often"];

/// `The X (Y) is a…`, `The `x` command creates…`, or `… is called X`.
pub(super) fn claim(sentence: &str) -> Option<Assertion<'_>> {
    let sentence = without_opening(sentence);
    let (article, rest) = ["A ", "An ", "The ", "a ", "an ", "the "]
        .iter()
        .find_map(|article| Some((article.trim(), sentence.strip_prefix(article)?)))
        .unwrap_or(("", sentence));
    let is_outside = |at: &usize| {
        rest[..*at].matches('`').count() % 2 == 0
            && rest[..*at].matches('(').count() == rest[..*at].matches(')').count()
    };
    let mut gaps = rest.match_indices(' ').map(|(at, _)| at).take(14).filter(is_outside);
    let stated = gaps.find_map(|at| {
        let (says, is_plural) = predicate(&rest[at + 1..])?;
        let (name, alias) = Assertion::split_alias(&rest[..at]);
        let (name, has_sort) = match name.rsplit_once("` ").filter(|(_, sort)| is_listed(SORTS, sort)) {
            Some((code, _)) => (&name[..=code.len()], true),
            None => (name, false),
        };
        naming::term(name).filter(|_| !is_plural || name.ends_with(['s', '`']))?;
        // `A closure is a…` and `Kafka is a…` can only define. `The timeout is a…` may be about anything.
        let is_general = match article.to_lowercase().as_str() {
            "the" => false,
            "" => {
                !is_plural && !name.split(' ').next().is_some_and(|first| first.ends_with("ing") && name.contains(' '))
            }
            _ => true,
        };
        let names_a_kind = rest[at..].split([' ', ',', '.']).skip(3).take(3).any(|word| is_listed(KINDS, word));
        let is_proper = !article.is_empty() && name.starts_with(char::is_uppercase);
        Some(Assertion {
            name,
            alias,
            says,
            is_plural,
            is_evident: has_sort || (says == Says::Kind && (is_general || is_proper || names_a_kind)),
        })
    });
    stated.or_else(|| called(sentence))
}

/// `"Services" means…`, or `The term Fee shall mean…`, as a law or a contract has it.
pub(super) fn stipulation(sentence: &str) -> Option<Assertion<'_>> {
    let verbs = [" means ", " means, ", " shall mean ", " has the meaning ", "\" refers to ", "” refers to "];
    // Few sentences have any, which `contains` sees much sooner than `find`.
    let at = verbs
        .iter()
        .filter(|verb| sentence.contains(**verb))
        .filter_map(|verb| Some(sentence.find(verb)? + verb.find(' ')?))
        .min()?;
    let subject = sentence[..at].rsplit(", ").next()?;
    let name = ["The term ", "the term ", "The ", "An ", "A "].iter().find_map(|start| subject.strip_prefix(start));
    let (name, alias) = Assertion::split_alias(name.unwrap_or(subject));
    let is_quoted = name.starts_with(['"', '“', '‘']) && name.ends_with(['"', '”', '’']);
    let is_titled = name.split(' ').all(|word| word.starts_with(char::is_uppercase) && !naming::is_grammar(word));
    // `Green means that…` says what follows from it, and `"This License"` is no name outside its text.
    let is_local = name.trim_start_matches(['"', '“', '‘']).to_lowercase().starts_with("this ");
    ((is_quoted || is_titled) && !is_local && !sentence[at..].starts_with(" means that")).then_some(Assertion {
        name,
        alias,
        says: Says::Meaning,
        is_plural: false,
        is_evident: true,
    })
}

/// Without a few words that only set the scene, such as `In Rust,`.
fn without_opening(sentence: &str) -> &str {
    let is_scene = |(opening, _): &(&str, &str)| {
        opening.starts_with("In ") && opening.split(' ').count() <= 3 && !opening.contains(" th")
    };
    sentence.split_once(", ").filter(is_scene).map_or(sentence, |(_, rest)| rest)
}

/// What the words after a subject say of it, and whether the subject is plural.
fn predicate(text: &str) -> Option<(Says, bool)> {
    let words: Vec<&str> = text.split(' ').filter(|word| !HEDGES.contains(word)).take(4).collect();
    if words.len() < 4 {
        return None;
    }
    let is_opinion = |word: &&str| {
        is_listed("bit little lot good great bad must same result case only best first last way. default problem", word)
    };
    match words[..] {
        ["is" | "are", "a" | "an" | "the", ..] if words[2..4].iter().any(is_opinion) => None,
        [verb @ ("is" | "are"), "a" | "an", ..] | [verb @ ("is" | "are"), "one", "of", ..] => {
            Some((Says::Kind, verb == "are"))
        }
        ["is", "the", ..] | ["refers", "to", ..] | ["stands", "for", ..] | ["is", "defined", "as", ..] => {
            Some((Says::Kind, false))
        }
        ["is", owner, ..] if owner.ends_with("'s") || owner.ends_with("’s") || owner == "our" => {
            Some((Says::Kind, false))
        }
        [verb @ ("is" | "are"), "used" | "responsible" | "similar" | "designed", "to" | "for", ..] => {
            Some((Says::Purpose, verb == "are"))
        }
        ["acts" | "serves" | "act" | "serve", "as", ..] | ["consists" | "consist", "of", ..] => {
            Some((Says::Kind, !words[0].ends_with('s')))
        }
        [verb @ ("is" | "are"), "composed" | "made", "of" | "up", ..] => Some((Says::Kind, verb == "are")),
        ["can", "be", "used", "to" | "for", ..] => Some((Says::Purpose, false)),
        ["are", ..] => {
            // `Closures are anonymous functions`, but not `Closures are passed to commands`.
            let phrase = words[1..]
                .iter()
                .take(3)
                .take_while(|word| !naming::is_grammar(word) && !word.ends_with("ed") && **word != "for");
            let has_noun = phrase
                .map(|word| word.trim_end_matches([',', '.']))
                .any(|word| word.ends_with('s') && !word.ends_with("ous") && !word.ends_with("ss") && word != "always");
            (has_noun || words[1] == "the").then_some((Says::Kind, true))
        }
        [verb, ..] if verb.ends_with('s') && is_listed(PURPOSES, &naming::singular(verb)) => {
            Some((Says::Purpose, false))
        }
        ["will", verb, ..] if is_listed(PURPOSES, verb) => Some((Says::Purpose, false)),
        [verb, ..] if is_listed(PURPOSES, verb) => Some((Says::Purpose, true)),
        _ => None,
    }
}

fn called(sentence: &str) -> Option<Assertion<'_>> {
    let (before, after) = [" is called ", " are called ", " known as ", " referred to as "]
        .into_iter()
        .find(|words| sentence.contains(words))
        .and_then(|words| sentence.split_once(words))?;
    let after = ["a ", "an ", "the "].iter().find_map(|article| after.strip_prefix(article)).unwrap_or(after);
    let name = after.split([',', '.', ';', ':', '(', ')']).next()?.trim();
    let is_whole =
        before.len() >= 20 && !before.split(' ').any(|word| is_listed("This These It They That this these", word));
    is_whole.then_some(Assertion {
        name,
        alias: None,
        says: Says::Name,
        is_plural: name.ends_with('s') && name.contains(char::is_lowercase) && before.contains(" are"),
        is_evident: false,
    })
}

/// Whether the words after a term in a list describe it.
pub(super) fn describes(text: &str) -> bool {
    let mut words = text.split(' ').map(str::to_lowercase);
    words.next().is_some_and(|first| {
        is_listed("a an the", &first) || (first.ends_with('s') && is_listed(PURPOSES, &naming::singular(&first)))
    }) && words.count() >= 3
}
