//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::endpoint::{Dialect, Structure};
use super::reply::text_of;
use super::settings::Settings;
use super::{Completion, Failure, Prompt};

const API_VERSION: &str = "2023-06-01";

pub(super) fn path(base: &str) -> String {
    format!("{}/v1/messages", base.trim_end_matches("/messages").trim_end_matches("/v1"))
}

pub(super) fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
    [("anthropic-version", API_VERSION.into())].into_iter().chain(key.map(|key| ("x-api-key", key.into()))).collect()
}

pub(super) fn request(settings: &Settings, prompt: &Prompt, dialect: Dialect) -> Value {
    let messages: Vec<_> = prompt.messages().map(|(role, text)| json!({"role": role, "content": text})).collect();
    let mut request = json!({
        "model": settings.name,
        "max_tokens": dialect.output_tokens,
        "system": prompt.instructions(),
        "messages": messages,
    });
    if let (Some(schema), Structure::Schema) = (&prompt.schema, dialect.structure) {
        request["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
    }
    if let Some(effort) = &settings.effort {
        request["output_config"]["effort"] = effort.as_str().into();
    }
    request
}

pub(super) fn completion(reply: &Value) -> Option<Completion> {
    let content = reply.get("content")?;
    let text = match reply["stop_reason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded") => Err(Failure::CutOff),
        Some("refusal") => Err(Failure::Failed("the model refused to answer".into())),
        _ => Ok(text_of(content)),
    };
    let count = |name: &str| reply["usage"][name].as_u64().unwrap_or_default();
    // `input_tokens` leaves out what was read from the prompt cache, or written to it.
    let inputs = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"].map(count);
    let input_tokens = inputs.into_iter().fold(0, u64::saturating_add);
    Some(Completion { text, input_tokens, output_tokens: count("output_tokens") })
}
