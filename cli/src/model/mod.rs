//! The client of the user's language model. It knows nothing of the vault, and no caller holds a lock over a call.

mod anthropic;
mod command;
mod endpoint;
mod faults;
mod key;
mod openai;
mod parallel;
mod reply;
mod settings;
mod truncation;

use std::fmt;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use lore_engine::text::shorten;
use lore_engine::{Code, Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

use self::endpoint::Endpoint;
use self::faults::Fault;
pub(crate) use self::parallel::in_parallel;
pub(crate) use self::reply::json_in;
use self::settings::{Provider, Settings};
use crate::context::{Context, random_number};

const MAX_REPLY_BYTES: usize = 16 << 20;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
/// A server that asks for a longer wait is out of quota, rather than busy.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// How much of a faulty reply goes back with its fault.
const MAX_RETURNED_CHARS: usize = 4000;
/// Few texts take fewer tokens than this suggests.
const BYTES_PER_TOKEN: usize = 4;

pub(crate) struct Prompt {
    pub system: String,
    pub turns: Vec<Turn>,
    /// The JSON schema of the reply. Providers enforce one only if every object in it requires all of its
    /// properties and has `additionalProperties: false`.
    pub schema: Option<Value>,
}

pub(crate) enum Turn {
    User(String),
    Assistant(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// The reply reached the output limit.
    CutOff,
    /// The prompt exceeds the context window.
    TooLong,
    /// This call failed, after its retries.
    Failed(String),
    /// Every call would fail.
    Unusable(String),
}

/// `calls` counts the replies that the model gave. Tokens are as the provider counts them; a command counts none.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Usage {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// What one request came back with. A reply that cannot be used has still been paid for.
struct Completion {
    text: Result<String, Failure>,
    input_tokens: u64,
    output_tokens: u64,
}

enum Transport {
    Http(Endpoint),
    Command(Vec<String>),
}

pub(crate) struct Model {
    settings: Settings,
    transport: Transport,
    usage: Mutex<Usage>,
    unusable: OnceLock<String>,
    /// A rate limit holds back every thread, not only the one that met it.
    not_before: Mutex<Instant>,
}

impl Model {
    pub(crate) fn configured(context: &Context) -> Result<Option<Self>> {
        Ok(settings::read(context)?.map(|(provider, settings)| Self {
            transport: match provider {
                Provider::Http(protocol, url) => Transport::Http(Endpoint::new(protocol, url, &settings)),
                Provider::Command(words) => Transport::Command(words),
            },
            settings,
            usage: Mutex::default(),
            unusable: OnceLock::new(),
            not_before: Mutex::new(Instant::now()),
        }))
    }

    /// `what` needs the model, such as "`lint --deep`".
    pub(crate) fn required(context: &Context, what: &str) -> Result<Self> {
        Self::configured(context)?.ok_or_else(|| {
            Error::invalid(
                format!("{what} needs a model, and none is set"),
                "Set LORE_MODEL and LORE_MODEL_URL, or `model:` in your config.yaml",
            )
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.settings.name
    }

    pub(crate) fn parallel(&self) -> usize {
        self.settings.parallel
    }

    pub(crate) fn context_tokens(&self) -> Option<usize> {
        self.settings.context_tokens
    }

    pub(crate) fn usage(&self) -> Usage {
        *locked(&self.usage)
    }

    /// The reply's text, without the model's thinking. Neither it nor a failure holds the key.
    pub(crate) fn complete(&self, prompt: &Prompt) -> Result<String, Failure> {
        // Some servers drop the start of a prompt that is too long, and say nothing.
        if self.context_tokens().is_some_and(|window| prompt.bytes() / BYTES_PER_TOKEN >= window) {
            return Err(Failure::TooLong);
        }
        let completion = self.send_with_retries(prompt).inspect_err(|failure| {
            if let Failure::Unusable(cause) = failure {
                self.unusable.get_or_init(|| cause.clone());
            }
        })?;
        let mut usage = locked(&self.usage);
        usage.calls += 1;
        usage.input_tokens = usage.input_tokens.saturating_add(completion.input_tokens);
        usage.output_tokens = usage.output_tokens.saturating_add(completion.output_tokens);
        if truncation::was_cut_short(prompt, completion.input_tokens) {
            return Err(Failure::TooLong);
        }
        match reply::without_thinking(&completion.text?) {
            None => Err(Failure::CutOff),
            Some("") => Err(Failure::Failed("the model's reply was empty".into())),
            Some(text) => Ok(self.settings.key.hidden_in_reply(text)),
        }
    }

    /// What `check` makes of the reply. A reply that it faults goes back once, with the fault.
    pub(crate) fn complete_checked<T>(
        &self,
        mut prompt: Prompt,
        check: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T, Failure> {
        let reply = self.complete(&prompt)?;
        let fault = match check(&reply) {
            Ok(checked) => return Ok(checked),
            Err(fault) => fault,
        };
        let complaint = format!("That reply cannot be used: {fault}. Give all of it again, corrected.");
        prompt.turns.extend([Turn::Assistant(shorten(&reply, MAX_RETURNED_CHARS)), Turn::User(complaint)]);
        check(&self.complete(&prompt)?)
            .map_err(|fault| Failure::Failed(format!("the model's reply could not be used, twice: {fault}")))
    }

    /// How many bytes of text a prompt may hold. One for each token of the window fills about a third of it, which
    /// leaves room for instructions, a reply and its correction.
    pub(crate) fn room_for_material(&self) -> usize {
        self.context_tokens().unwrap_or(usize::MAX)
    }

    fn send_with_retries(&self, prompt: &Prompt) -> Result<Completion, Failure> {
        let mut retries = 0;
        loop {
            let pause = locked(&self.not_before).saturating_duration_since(Instant::now());
            crate::context::sleep(pause);
            if let Some(cause) = self.unusable.get() {
                return Err(Failure::Unusable(cause.clone()));
            }
            let sent = match &self.transport {
                Transport::Http(endpoint) => endpoint.send(prompt, &self.settings),
                Transport::Command(words) => command::run(words, prompt, &self.settings),
            };
            let fault = match sent {
                Ok(completion) => return Ok(completion),
                Err(fault) => fault,
            };
            let is_last = retries >= self.settings.retries;
            match fault {
                Fault::Final(failure) => return Err(failure),
                Fault::Busy { cause, wait: Some(wait) } if wait > MAX_WAIT => {
                    return Err(Failure::Unusable(format!("{cause}, and asks for a wait of {} s", wait.as_secs())));
                }
                Fault::Unreachable(cause) if is_last => return Err(Failure::Unusable(cause)),
                Fault::Busy { cause, .. } if is_last => return Err(Failure::Failed(cause)),
                Fault::Costly(cause) if is_last || retries > 0 => return Err(Failure::Failed(cause)),
                Fault::Busy { wait: Some(wait), .. } => {
                    let mut not_before = locked(&self.not_before);
                    *not_before = (*not_before).max(Instant::now() + wait);
                }
                _ => crate::context::sleep(backoff(retries)),
            }
            retries += 1;
        }
    }
}

/// Doubles each time, and varies, so that parallel calls do not come back together.
fn backoff(retries: usize) -> Duration {
    let share = 0.75 + (random_number().unwrap_or_default() % 256) as f64 / 1024.0;
    (FIRST_BACKOFF * (1 << retries.min(6))).mul_f64(share)
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Prompt {
    /// The schema of an object with exactly these properties, in the form that providers enforce.
    pub(crate) fn object(properties: Value) -> Value {
        let required: Vec<&String> = properties.as_object().into_iter().flat_map(|all| all.keys()).collect();
        json!({"type": "object", "required": required, "additionalProperties": false, "properties": properties})
    }

    /// The schema is spelled out too, since a server may ignore it, or enforce it without showing it to the model.
    fn instructions(&self) -> String {
        match &self.schema {
            Some(schema) => format!("{}\n\nReply with one JSON document that fits this schema:\n{schema}", self.system),
            None => self.system.clone(),
        }
    }

    fn messages(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.turns.iter().map(|turn| match turn {
            Turn::User(text) => ("user", text.as_str()),
            Turn::Assistant(text) => ("assistant", text.as_str()),
        })
    }

    fn bytes(&self) -> usize {
        self.instructions().len() + self.messages().map(|(_, text)| text.len()).sum::<usize>()
    }
}

impl Failure {
    /// The fault in a reply that does not parse. The parser's message may repeat much of the reply.
    pub(crate) fn not_as_asked(error: &serde_json::Error) -> String {
        format!("it is not JSON that fits the schema ({})", shorten(&error.to_string(), 200))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CutOff => "the model's reply was cut off at its output limit",
            Self::TooLong => "the prompt does not fit the model's context window",
            Self::Failed(cause) | Self::Unusable(cause) => cause,
        })
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let next_step = match failure {
            Failure::CutOff => "Raise the model's max_output_tokens, or its server's context window",
            Failure::TooLong => "Give the model a larger context window, or use another model",
            Failure::Failed(_) => "Run the command again, or use another model",
            Failure::Unusable(_) => "Check `model:` in your config.yaml, and the LORE_MODEL variables",
        };
        Self::new(Code::ModelFailed, failure.to_string(), next_step)
    }
}
