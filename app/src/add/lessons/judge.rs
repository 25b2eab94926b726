//! What a policy makes of a lesson.

use lore_engine::events::{Decision, Lesson};
use lore_engine::text::{names, one_line};

use crate::settings::lesson_policy::{Globs, Mode, Policy, Rule};

fn filled(list: &Option<Vec<String>>) -> Option<&[String]> {
    list.as_deref().filter(|list| !list.is_empty())
}

fn names_path(patterns: &[String], path: &str) -> bool {
    Globs::new(patterns).is_ok_and(|globs| globs.matches(path))
}

/// Whether all of a rule's lists match, leaving its paths aside. An empty list says nothing.
fn concerns(rule: &Rule, lesson: &Lesson) -> bool {
    let plain = |text: &str| names::fold(&one_line(text));
    let text = plain(&[&*lesson.title, &lesson.summary, &lesson.details].join("\n"));
    let lists = [&rule.categories, &rule.keywords, &rule.repository_patterns, &rule.path_patterns];
    let has_only_empty_lists =
        lists.iter().any(|list| list.is_some()) && lists.iter().all(|list| filled(list).is_none());
    !has_only_empty_lists
        && filled(&rule.categories).is_none_or(|all| all.iter().any(|name| plain(name) == plain(&lesson.category)))
        && filled(&rule.keywords).is_none_or(|all| all.iter().any(|keyword| text.contains(&plain(keyword))))
        && filled(&rule.repository_patterns)
            .is_none_or(|all| lesson.repository.as_ref().is_some_and(|repository| names_path(all, repository)))
}

/// The decision, and the ids of the rules that matched, sorted.
pub(super) fn judge(policy: &Policy, lesson: &Lesson) -> (Decision, Vec<String>) {
    let mut rules: Vec<&Rule> = policy.rules.iter().filter(|rule| concerns(rule, lesson)).collect();
    // One log file among its paths does not exclude a lesson: it is judged on the others, if it has any.
    let excluding = rules.iter().filter(|rule| rule.action == Decision::Exclude);
    let excluded: Vec<String> = excluding.filter_map(|rule| rule.path_patterns.clone()).flatten().collect();
    let names_any = |patterns: &[String], paths: &[&String]| {
        Globs::new(patterns).is_ok_and(|globs| paths.iter().any(|path| globs.matches(path)))
    };
    let excluded = Globs::new(excluded).ok();
    let (left_out, kept): (Vec<_>, Vec<_>) =
        lesson.changed_paths.iter().partition(|path| excluded.as_ref().is_some_and(|globs| globs.matches(path)));
    let paths = if kept.is_empty() { left_out } else { kept };
    rules.retain(|rule| filled(&rule.path_patterns).is_none_or(|patterns| names_any(patterns, &paths)));

    let says = |action| rules.iter().any(|rule| rule.action == action);
    let is_unsure = !lesson.questions.is_empty() || lesson.confidence < policy.confirmation_below.0;
    let decision = match () {
        () if policy.mode == Mode::Off || says(Decision::Exclude) => Decision::Exclude,
        () if is_unsure || says(Decision::Ask) => Decision::Ask,
        () if says(Decision::Include) => Decision::Include,
        () => policy.default_action,
    };
    let mut ids: Vec<String> = rules.iter().map(|rule| rule.id.clone()).collect();
    ids.sort();
    (decision, ids)
}
