//! OpenAI's Chat Completions, which Ollama, llama.cpp and most gateways speak too.

use serde_json::{Value, json};

use super::endpoint::{Dialect, Structure};
use super::key::Key;
use super::reply::text_of;
use super::settings::Settings;
use super::{Completion, Failure, Prompt};

pub(super) fn path(base: &str) -> String {
    match base.trim_end_matches("/chat/completions") {
        "" if base.is_empty() => "/v1/chat/completions".into(),
        base => format!("{base}/chat/completions"),
    }
}

pub(super) fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
    key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
}

pub(super) fn request(settings: &Settings, prompt: &Prompt, dialect: Dialect) -> Value {
    let instructions = prompt.instructions();
    let mut messages = vec![json!({"role": "system", "content": instructions})];
    messages.extend(prompt.messages().map(|(role, text)| json!({"role": role, "content": text})));
    let mut request = json!({"model": settings.name, "messages": messages});
    let limit = if dialect.says_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
    request[limit] = dialect.output_tokens.into();
    if let Some(effort) = &settings.effort {
        request["reasoning_effort"] = effort.as_str().into();
    }
    match (&prompt.schema, dialect.structure) {
        (Some(schema), Structure::Schema) => {
            let format = json!({"name": "reply", "strict": is_strict(schema), "schema": schema});
            request["response_format"] = json!({"type": "json_schema", "json_schema": format});
        }
        (Some(_), Structure::AnyJson) => request["response_format"] = json!({"type": "json_object"}),
        _ => {}
    }
    request
}

/// Strict mode refuses a schema with an optional or an unlisted property.
fn is_strict(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().all(is_strict),
        Value::Object(fields) => {
            let is_closed = schema["additionalProperties"] == false
                && schema["required"].as_array().map(Vec::len) == schema["properties"].as_object().map(|all| all.len());
            (schema["type"] != "object" || is_closed) && fields.values().all(is_strict)
        }
        _ => true,
    }
}

pub(super) fn completion(reply: &Value, key: &Key) -> Option<Completion> {
    let choice = &reply["choices"][0];
    let message = &choice["message"];
    let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let text = match (choice["finish_reason"].as_str(), refusal) {
        (_, Some(refusal)) => Err(Failure::Failed(format!("the model refused: {}", key.hidden_in_message(refusal)))),
        (Some("length"), _) => Err(Failure::CutOff),
        (Some("content_filter"), _) => Err(Failure::Failed("the provider's content filter refused the reply".into())),
        // OpenRouter and DeepSeek end a reply like this when they could not finish it.
        (Some("error" | "insufficient_system_resource" | "aborted"), _) => return None,
        _ if message.is_null() => return None,
        _ => Ok(text_of(&message["content"])),
    };
    let [input_tokens, output_tokens] = tokens_of(reply);
    Some(Completion { text, input_tokens, output_tokens })
}

/// Those of the prompt and of the reply. Some servers count the model's thinking only in the total.
pub(super) fn tokens_of(reply: &Value) -> [u64; 2] {
    let [input, output, total] = ["prompt_tokens", "completion_tokens", "total_tokens"]
        .map(|name| reply["usage"][name].as_u64().unwrap_or_default());
    [input, output.max(total.saturating_sub(input))]
}
