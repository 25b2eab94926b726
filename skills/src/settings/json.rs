//! Adds an entry to JSON, and takes it out again, with every other byte left as it was.

use std::collections::BTreeMap;
use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Value, json};

/// The objects and lists that held nothing before ours, by path: the text of each, or `None` if we made it.
pub(super) type Vacancies = BTreeMap<String, Option<String>>;

pub(super) struct JsonText {
    pub text: String,
    pub allows_comments: bool,
}

/// An object or a list.
struct Container {
    span: Range<usize>,
    is_object: bool,
    members: Vec<Member>,
}

struct Member {
    span: Range<usize>,
    key: Option<String>,
    value: Value,
}

/// Where an entry stands in its container.
#[derive(Clone, Copy)]
pub(super) enum Slot<'a> {
    Key(&'a str),
    Item,
}

impl JsonText {
    /// `None` if a key of `path` is missing.
    fn container(&self, path: &[&str]) -> Result<Option<Container>, String> {
        let options = ParseOptions {
            allow_comments: self.allows_comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let parsed = parse_to_ast(&self.text, &CollectOptions::default(), &options);
        let mut node = parsed.map_err(|error| error.to_string())?.value.ok_or("it holds no JSON")?;
        for (depth, key) in path.iter().enumerate() {
            if let (Node::Array(list), Ok(place)) = (&mut node, key.parse::<usize>()) {
                let Some(item) = list.elements.drain(..).nth(place) else { return Ok(None) };
                node = item;
                continue;
            }
            let Node::Object(object) = node else { return Err(wrong_kind(&path[..depth], "an object")) };
            // Of two with one name, the agent reads the last.
            let Some(named) = object.properties.into_iter().rfind(|own| own.name.as_str() == *key) else {
                return Ok(None);
            };
            node = named.value;
        }
        let (span, is_object) = (node.start()..node.end(), node.as_object().is_some());
        let members = match node {
            Node::Object(object) => (object.properties.into_iter())
                .map(|own| Member {
                    span: own.start()..own.end(),
                    key: Some(own.name.into_string()),
                    value: own.value.into(),
                })
                .collect(),
            Node::Array(list) => (list.elements.into_iter())
                .map(|own| Member { span: own.start()..own.end(), key: None, value: own.into() })
                .collect(),
            _ => return Err(wrong_kind(path, "an object or a list")),
        };
        Ok(Some(Container { span, is_object, members }))
    }

    /// The entries of the container at `path` that stand in `slot`.
    pub(super) fn entries(&self, path: &[&str], slot: Slot) -> Result<Vec<Value>, String> {
        let members = self.container(path)?.into_iter().flat_map(|container| container.members);
        Ok(members.filter(|member| member.is_in(slot)).map(|member| member.value).collect())
    }

    pub(super) fn add(
        &mut self,
        path: &[&str],
        slot: Slot,
        value: Value,
        vacancies: &mut Vacancies,
    ) -> Result<(), String> {
        let Some(container) = self.container(path)? else {
            let Some((key, above)) = path.split_last() else { return Ok(()) };
            vacancies.insert(path.join("/"), None);
            let around = match slot {
                Slot::Key(own) => json!({ own: value }),
                Slot::Item => json!([value]),
            };
            return self.add(above, Slot::Key(key), around, vacancies);
        };
        let name = match (slot, container.is_object) {
            (Slot::Key(key), true) => format!("{}: ", json!(key)),
            (Slot::Item, false) => String::new(),
            (Slot::Key(_), false) => return Err(wrong_kind(path, "an object")),
            (Slot::Item, true) => return Err(wrong_kind(path, "a list")),
        };
        let (text, open) = (&self.text, container.span.start);
        let (newline, step) = (if text.contains("\r\n") { "\r\n" } else { "\n" }, step_of(text));
        let on_own_lines =
            |indent: &str| format!("\n{name}{}", pretty(&value, step)).replace('\n', &[newline, indent].concat());
        let (at, added) = match container.members.last() {
            Some(last) if text[open..last.span.start].contains('\n') => {
                (last.span.end, format!(",{}", on_own_lines(indent_at(text, last.span.start))))
            }
            Some(last) => (last.span.end, format!(", {name}{value}")),
            None => {
                let (whole, outer) = (&text[container.span.clone()], indent_at(text, open));
                vacancies.entry(path.join("/")).or_insert_with(|| Some(whole.into()));
                let closing = if whole.contains('\n') { String::new() } else { [newline, outer].concat() };
                (open + 1, on_own_lines(&[outer, step].concat()) + &closing)
            }
        };
        self.text.insert_str(at, &added);
        Ok(())
    }

    /// Also takes out each container that was made only to hold them.
    pub(super) fn remove(
        &mut self,
        path: &[&str],
        slot: Slot,
        is_ours: &dyn Fn(&Value) -> bool,
        vacancies: &Vacancies,
    ) -> Result<(), String> {
        while let Some(Container { span, members, .. }) = self.container(path)?
            && let Some(at) = members.iter().rposition(|member| member.is_in(slot) && is_ours(&member.value))
        {
            let own = &members[at].span;
            let (gap, cut) = match (at.checked_sub(1), members.get(at + 1)) {
                (Some(before), _) => (members[before].span.end..own.start, members[before].span.end..own.end),
                (None, Some(next)) => (own.end..next.span.start, own.start..next.span.start),
                (None, None) => (span.start + 1..own.start, span.start + 1..own.end),
            };
            let gap = &self.text[gap];
            let comments =
                if gap.contains('/') { gap.replacen(',', "", usize::from(members.len() > 1)) } else { String::new() };
            let left = span.start..span.end - cut.len() + comments.len();
            self.text.replace_range(cut, &comments);
            let is_bare = |text: &str| !text.contains('/');
            match (vacancies.get(&path.join("/")).filter(|_| members.len() == 1), path.split_last()) {
                (Some(Some(before)), _)
                    if comments.is_empty() && is_bare(before) == is_bare(&self.text[left.clone()]) =>
                {
                    self.text.replace_range(left, before)
                }
                (Some(None), Some((key, above))) if is_bare(&self.text[left]) => {
                    self.remove(above, Slot::Key(key), &|_| true, vacancies)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Member {
    fn is_in(&self, slot: Slot) -> bool {
        match slot {
            Slot::Key(key) => self.key.as_deref() == Some(key),
            Slot::Item => self.key.is_none(),
        }
    }
}

fn wrong_kind(path: &[&str], wanted: &str) -> String {
    if path.is_empty() { "it is not an object".into() } else { format!("its `{}` is not {wanted}", path.join(".")) }
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = text[..at].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

/// What the file indents by.
fn step_of(text: &str) -> &str {
    let indents = text.lines().filter(|line| line.trim_start().starts_with('"'));
    indents.map(|line| indent_at(line, line.len())).find(|indent| !indent.is_empty()).unwrap_or("  ")
}

fn pretty(value: &Value, step: &str) -> String {
    let mut writer = serde_json::Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(step.as_bytes()));
    value
        .serialize(&mut writer)
        .map_or_else(|_| value.to_string(), |()| String::from_utf8_lossy(&writer.into_inner()).into())
}
