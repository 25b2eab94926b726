//! What a tool is: a description, marks, and typed arguments that call a use case.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use lore_app::context::Context;
use lore_engine::text::{one_line, shorten};
use lore_engine::{Error, Result, secrets};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::arguments::conform;
use super::schema;

/// Implemented by a tool's arguments. Its doc comment describes the tool to agents, and those of its fields the
/// arguments.
pub(super) trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const TITLE: &str;
    const EFFECT: Effect;
    /// Whether it may fetch a URL or call a model.
    const IS_OPEN_WORLD: bool = false;
}

/// A tool that works on the vault.
pub(super) trait UseCase: Tool {
    fn run(self, call: &Call) -> Result<Value>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    /// Each call adds something.
    Adds,
    /// Repeating a call adds nothing more.
    AddsOnce,
    /// It may replace or remove text. Repeating a call changes nothing more.
    Rewrites,
}

pub(super) struct Call {
    pub context: Context,
    /// The most bytes in one reply.
    pub budget: usize,
    /// How many files are done, and of how many.
    pub files: [AtomicUsize; 2],
}

impl Call {
    pub(super) fn note_progress(&self, done: usize, total: usize) {
        self.files.iter().zip([done, total]).for_each(|(count, now)| count.store(now, Relaxed));
    }
}

pub(super) struct ToolEntry {
    pub listing: rmcp::model::Tool,
    pub run: fn(JsonObject, &Call) -> Result<Value>,
}

impl ToolEntry {
    pub(super) fn of<T: UseCase>() -> Self {
        Self { listing: listing::<T>(), run: |arguments, call| parse::<T>(arguments)?.run(call) }
    }
}

pub(super) fn listing<T: Tool>() -> rmcp::model::Tool {
    let (description, arguments) = schema::of::<T>();
    let marks = ToolAnnotations::new()
        .read_only(T::EFFECT == Effect::Reads)
        .destructive(T::EFFECT == Effect::Rewrites)
        .idempotent(T::EFFECT != Effect::Adds)
        .open_world(T::IS_OPEN_WORLD);
    rmcp::model::Tool::new(T::NAME, description, arguments).with_title(T::TITLE).with_annotations(marks)
}

pub(super) fn parse<T: Tool>(arguments: JsonObject) -> Result<T> {
    let mut arguments = Value::Object(arguments);
    conform(&mut arguments, &schema::of::<T>().1.into());
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let fault = error.to_string().replace("nonzero u32", "whole number from 1").replace("usize", "a whole number");
        let next_step = format!("Call `{}` again with the arguments that its schema gives", T::NAME);
        // The parser's message quotes its input.
        secrets::refuse(&fault, "an argument of the wrong kind", &next_step).err().unwrap_or_else(|| {
            Error::invalid(format!("the arguments do not fit: {}", shorten(&one_line(&fault), 400)), next_step)
        })
    })
}

pub(super) fn json(reply: impl Serialize) -> Result<Value> {
    serde_json::to_value(reply).map_err(Error::internal)
}
