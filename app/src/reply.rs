//! What the replies of many use cases have in common.

use lore_engine::Hash;
use serde::Serialize;

/// A reply, and the transaction that the command appended, if it appended one.
#[derive(Serialize)]
pub struct Appended<T> {
    #[serde(flatten)]
    pub reply: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction: Option<Hash>,
}

/// Whether a command should only show what it would do.
#[derive(Serialize)]
pub struct Preview {
    pub dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// The name that JSON gives a value of an enum.
pub fn json_name(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}
