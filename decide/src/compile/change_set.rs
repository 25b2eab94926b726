//! The Change Set, as a compiler sends it. Its doc comments become `schema/change-set.schema.json`.

use lore_engine::events::Action;
use lore_engine::text::{one_line, shorten};
use lore_engine::{PageType, RunId, SnapshotId, SourceId, yaml};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

pub const MAX_CHANGE_SET_BYTES: usize = 16 << 20;

/// What one compile run wants to change in the wiki.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeSet {
    pub version: Option<u32>,
    #[schemars(with = "Option<String>")]
    pub run_id: Option<RunId>,
    pub base_revision: Option<BaseRevision>,
    /// Always `compile`.
    pub operation: Option<String>,
    pub inputs: Option<Vec<Input>>,
    /// One line for the log.
    pub summary: String,
    /// Empty if the source holds nothing worth keeping.
    pub changes: Vec<Change>,
    /// What a person must answer first. A run with questions cannot be applied.
    pub questions: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BaseRevision {
    pub wiki_sha256: String,
    pub git_head: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Input {
    #[schemars(with = "String")]
    pub source_id: SourceId,
    #[schemars(with = "String")]
    pub snapshot_id: SnapshotId,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub action: ChangeAction,
    pub target: Target,
    pub reason: Option<String>,
    pub concept: Concept,
    /// Allows dropping or rewording what a person wrote.
    #[serde(default)]
    pub replace_hand_edits: bool,
    #[serde(skip)]
    pub fact: Option<Fact>,
    /// An append's blocks under one of these headings join that section of the page. New sections keep this order.
    #[serde(skip)]
    pub sections: &'static [&'static str],
}

/// Marks a change that `remember` makes. What it repeats moves to the end of the page, as the newest.
#[derive(Clone, Debug)]
pub struct Fact {
    /// Whether the person said that it may be stored though it looks like a secret.
    pub is_vouched: bool,
    /// The fact whose blocks it takes the place of.
    pub replaces: Option<SourceId>,
    /// The page's title, if that was only the first words of the fact that is replaced.
    pub new_title: Option<String>,
    /// The lines of files that it rests on. They keep it no more alive than it is.
    pub rests_on: Vec<lore_engine::events::Evidence>,
}

impl Change {
    pub fn new(action: ChangeAction, path: impl Into<String>, concept: Concept) -> Self {
        let target = Target { path: path.into(), ..Target::default() };
        Self { action, target, reason: None, concept, replace_hand_edits: false, fact: None, sections: &[] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeAction {
    Create,
    Update,
    Append,
    Supersede,
    Retire,
}

impl From<ChangeAction> for Action {
    fn from(action: ChangeAction) -> Self {
        match action {
            ChangeAction::Create => Self::Create,
            ChangeAction::Update => Self::Update,
            ChangeAction::Append => Self::Append,
            ChangeAction::Supersede => Self::Supersede,
            ChangeAction::Retire => Self::Retire,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// A portable path under `wiki/` that ends in `.md`.
    pub path: String,
    /// The page's `content_sha256`. Needed to update, supersede or retire it.
    pub expected_sha256: Option<String>,
    /// For `append`: the heading to add under. It is made if the page lacks it.
    pub section: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Concept {
    /// Needed for every action but `append`.
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>")]
    pub page_type: Option<PageType>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub resource: Option<String>,
    pub tags: Option<Vec<String>>,
    pub aliases: Option<Vec<String>>,
    pub timestamp: Option<String>,
    #[serde(default)]
    pub lore: LoreBlock,
    /// Markdown. A block cites evidence as `[^id]`.
    pub body: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoreBlock {
    pub id: Option<String>,
    pub schema_version: Option<u32>,
    /// `draft`, `active`, `stale` or `superseded`.
    pub status: Option<String>,
    /// `low`, `medium` or `high`.
    pub confidence: Option<String>,
    pub merge_key: Option<String>,
    /// Paths or `lore.id`s.
    pub supersedes: Option<Vec<String>>,
    pub superseded_by: Option<String>,
    pub evidence: Option<Vec<Citation>>,
}

/// Either `quote`, or `locator` with `quote_sha256`. The source and snapshot default to the run's.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Citation {
    pub id: Option<String>,
    #[schemars(with = "Option<String>")]
    pub source_id: Option<SourceId>,
    #[schemars(with = "Option<String>")]
    pub snapshot_id: Option<SnapshotId>,
    pub locator: Option<String>,
    pub quote_sha256: Option<String>,
    pub quote: Option<String>,
}

pub enum Unreadable {
    /// It is neither YAML nor JSON.
    Syntax(String),
    /// It is not a Change Set. The message starts with a JSON pointer.
    Schema(String),
}

impl ChangeSet {
    /// Reads YAML or JSON.
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        // JSON is tried first, since YAML takes neither its surrogate pairs nor its tabs.
        let json = serde_json::from_str::<IgnoredAny>(text);
        let mut pointer = String::new();
        let parsed = if json.is_ok() {
            typed(&mut serde_json::Deserializer::from_str(text), &mut pointer).map_err(|error| error.to_string())
        } else if let Err(cause) = yaml::parse::<IgnoredAny>(text) {
            let as_json = json.err().filter(|_| text.trim_start().starts_with('{'));
            return Err(Unreadable::Syntax(brief(
                &as_json.map_or(cause, |error| format!("{error}{}", yaml::likely_slip(text))),
            )));
        } else {
            serde_saphyr::with_deserializer_from_str_with_options(text, yaml::options(), |yaml| {
                typed(yaml, &mut pointer)
            })
            .map_err(|error| error.to_string())
        };
        parsed.map_err(|cause| Unreadable::Schema(format!("/{}: {}", brief(&pointer), brief(&cause))))
    }
}

fn typed<'de, D: serde::Deserializer<'de>>(deserializer: D, pointer: &mut String) -> Result<ChangeSet, D::Error> {
    serde_path_to_error::deserialize(deserializer).map_err(|error| {
        let steps = error.path().iter().map(|step| step.to_string().trim_matches(['[', ']']).to_owned());
        *pointer = steps.collect::<Vec<_>>().join("/");
        error.into_inner()
    })
}

/// Parsers quote their input, which may be long, and name Rust types.
fn brief(message: &str) -> String {
    let plain = [
        ("u32", "a whole number"),
        ("unknown variant", "unknown value"),
        (", use Option<String>", ""),
        ("struct ", "a "),
    ];
    plain.iter().fold(shorten(&one_line(message), 300), |message, (rust, plain)| message.replace(rust, plain))
}
