//! What a failed request means, and whether to send it again.

use std::time::Duration;

use serde_json::Value;
use ureq::http::HeaderMap;

use super::Failure;

/// How OpenAI, Anthropic, llama.cpp, vLLM and their like say that a prompt is too long.
const CONTEXT_WINDOW: [&str; 9] = [
    "context_length",
    "context length",
    "context size",
    "context_size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "maximum number of tokens",
];
/// The last is in the names of Gemini's daily quotas, which come with a wait of only seconds.
const NO_CREDIT: [&str; 5] = ["insufficient_quota", "credit balance", "billing_error", "usage limits", "perday"];
const NO_SUCH_MODEL: [&str; 4] = ["model_not_found", "invalid model", "unknown model", "model not found"];
const BAD_KEY: [&str; 3] = ["invalid_api_key", "api key not valid", "authentication_error"];

pub(super) enum Fault {
    Final(Failure),
    /// It should pass, perhaps after the wait that the server names.
    Busy {
        cause: String,
        wait: Option<Duration>,
    },
    /// It may have been paid for, so it counts as a call, and is tried once more and no more.
    Costly(String),
    Unreachable(String),
}

impl Fault {
    pub(super) fn timed_out(who: &str, timeout: Duration) -> Self {
        Self::Costly(format!("{} did not answer within {timeout:?}, which LORE_MODEL_TIMEOUT can raise", who.trim()))
    }
}

/// A server's reply that is not a completion.
pub(super) struct Rejection {
    pub status: u16,
    /// For people. It may hold the key.
    pub message: String,
    /// The message with the error's type and code, in lowercase.
    signs: String,
    wait: Option<Duration>,
}

impl Rejection {
    pub(super) fn new(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").unwrap_or(json);
        let message = [&error["message"], error, &json["detail"]].into_iter().find_map(Value::as_str);
        let message = message.or(json["choices"][0]["finish_reason"].as_str());
        let message = message.unwrap_or(if body.trim_start().starts_with('<') { "a web page" } else { body });
        let details = || error["details"].as_array().into_iter().flatten();
        let quotas: String = details().map(|detail| detail["violations"].to_string()).collect();
        let signs = format!("{message} {} {} {} {quotas}", error["type"], error["code"], error["param"]).to_lowercase();
        // Gemini gives its wait in the body, as in `"8.5s"`.
        let delay = details().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok());
        let wait = retry_after(headers).or(delay.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()));
        // A gateway that has begun its reply reports the provider's status inside it.
        let inner = error["code"].as_u64().filter(|code| status == 200 && (400..600).contains(code));
        let status = inner.map_or(status, |code| code as u16);
        Self { status, message: message.into(), signs, wait }
    }

    pub(super) fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.signs.contains(phrase))
    }

    pub(super) fn is_too_long(&self) -> bool {
        self.status == 413 || (self.status != 429 && names_the_context_window(&self.signs))
    }

    /// One request above a limit of tokens a minute never passes, however long it waits.
    pub(super) fn exceeds_a_rate(&self) -> bool {
        self.mentions(&["request too large"])
    }

    /// OpenAI says so when thinking has used up the limit.
    pub(super) fn wants_more_room(&self) -> bool {
        self.status == 400 && self.mentions(&["higher max_tokens", "higher max_completion_tokens"])
    }

    /// Whether the request's own form is at fault, so that another form may do.
    pub(super) fn is_about_the_request(&self) -> bool {
        matches!(self.status, 400 | 422) && !self.is_lasting() && !self.mentions(&["content_filter"])
    }

    fn is_lasting(&self) -> bool {
        matches!(self.status, 300..=399 | 401..=405 | 407 | 410)
            || (self.status < 500
                && [&NO_CREDIT[..], &NO_SUCH_MODEL, &BAD_KEY].iter().any(|signs| self.mentions(signs)))
    }

    pub(super) fn into_fault(self, cause: String) -> Fault {
        match self.status {
            _ if self.is_too_long() => Fault::Final(Failure::TooLong),
            429 if self.exceeds_a_rate() => Fault::Final(Failure::TooLong),
            _ if self.is_lasting() => Fault::Final(Failure::Unusable(cause)),
            200..=299 | 408 | 409 | 429 | 500.. => Fault::Busy { cause, wait: self.wait },
            _ => Fault::Final(Failure::Failed(cause)),
        }
    }
}

pub(super) fn names_the_context_window(message: &str) -> bool {
    let message = message.to_lowercase();
    CONTEXT_WINDOW.iter().any(|phrase| message.contains(phrase))
}

/// `Retry-After` is seconds or a date. OpenAI also sends milliseconds, in a header of its own.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    let date = |name: &str| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header(name)?).ok();
    // Against the server's own clock, where it gives one.
    let sent = date("date").unwrap_or_else(jiff::Timestamp::now).as_millisecond();
    let until_date = || Some((date("retry-after")?.as_millisecond() - sent).max(0) as f64 / 1000.0);
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date);
    Duration::try_from_secs_f64(seconds?).ok()
}
