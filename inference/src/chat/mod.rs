//! The client of the user's language model.

mod agent;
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

use backon::{BlockingRetryable, ExponentialBuilder};
use lore_base::text::shorten;
use lore_base::{Code, Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::agent::Agent;
use self::endpoint::Endpoint;
use self::faults::Fault;
pub use self::parallel::in_parallel;
pub use self::reply::json_in;
pub use self::settings::Setup;
use self::settings::{Provider, Settings};

const MAX_REPLY_BYTES: usize = 16 << 20;
const FIRST_BACKOFF: Duration = Duration::from_millis(300);
const LAST_BACKOFF: Duration = Duration::from_secs(20);
/// A server that asks for a longer wait is out of quota, rather than busy.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// How much of a faulty reply goes back with its fault.
const MAX_RETURNED_CHARS: usize = 4000;
/// Few texts take fewer tokens than this suggests.
const BYTES_PER_TOKEN: usize = 4;

pub struct Prompt {
    pub system: String,
    pub turns: Vec<Turn>,
    /// The JSON schema of the reply. Providers enforce one only if every object in it requires all of its
    /// properties and has `additionalProperties: false`.
    pub schema: Option<Value>,
}

pub enum Turn {
    User(String),
    Assistant(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The reply reached the output limit.
    CutOff,
    /// The prompt exceeds the context window.
    TooLong,
    /// This call failed, after its retries.
    Failed(String),
    /// Every call would fail.
    Unusable(String),
}

/// `calls` counts each that may have been paid for. Tokens are as the provider counts them; a command counts none.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Usage {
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
    Agent(Agent),
}

pub struct Model {
    settings: Settings,
    transport: Transport,
    sleep: fn(Duration),
    usage: Mutex<Usage>,
    unusable: OnceLock<String>,
    /// A rate limit holds back every thread, not only the one that met it.
    not_before: Mutex<Instant>,
}

impl Model {
    pub fn configured(setup: &Setup) -> Result<Option<Self>> {
        let Some((provider, settings)) = settings::read(setup)? else { return Ok(None) };
        Ok(Some(Self {
            transport: match provider {
                Provider::Http(protocol, url) => Transport::Http(Endpoint::new(protocol, url, &settings)?),
                Provider::Command(words) => Transport::Command(words),
                Provider::Agent(agent) => Transport::Agent(agent),
            },
            settings,
            sleep: setup.sleep,
            usage: Mutex::default(),
            unusable: OnceLock::new(),
            not_before: Mutex::new(Instant::now()),
        }))
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    pub fn parallel(&self) -> usize {
        self.settings.parallel
    }

    pub fn context_tokens(&self) -> Option<usize> {
        self.settings.context_tokens
    }

    pub fn usage(&self) -> Usage {
        *locked(&self.usage)
    }

    /// The reply's text, without the model's thinking. Neither it nor a failure holds the key.
    pub fn complete(&self, prompt: &Prompt) -> Result<String, Failure> {
        // Some servers drop the start of a prompt that is too long, and say nothing.
        if self.context_tokens().is_some_and(|window| prompt.bytes() / BYTES_PER_TOKEN >= window) {
            return Err(Failure::TooLong);
        }
        let completion = self.send_with_retries(prompt).inspect_err(|failure| {
            if let Failure::Unusable(cause) = failure {
                self.unusable.get_or_init(|| cause.clone());
            }
        })?;
        self.count([completion.input_tokens, completion.output_tokens]);
        if truncation::was_cut_short(prompt, completion.input_tokens) {
            return Err(Failure::TooLong);
        }
        match reply::without_thinking(&completion.text?) {
            None => Err(Failure::CutOff),
            Some("") => Err(Failure::Failed("the model's reply was empty".into())),
            Some(text) => Ok(self.settings.key.hidden_in_reply(text)),
        }
    }

    fn count(&self, [input_tokens, output_tokens]: [u64; 2]) {
        let mut usage = locked(&self.usage);
        usage.calls += 1;
        usage.input_tokens = usage.input_tokens.saturating_add(input_tokens);
        usage.output_tokens = usage.output_tokens.saturating_add(output_tokens);
    }

    /// What `check` makes of the reply. A reply that it faults goes back once, with the fault.
    pub fn complete_checked<T>(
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
    pub fn room_for_material(&self) -> usize {
        self.context_tokens().unwrap_or(usize::MAX)
    }

    fn send_with_retries(&self, prompt: &Prompt) -> Result<Completion, Failure> {
        // The pauses vary, so that parallel calls do not come back together.
        let pauses = ExponentialBuilder::new().with_min_delay(FIRST_BACKOFF).with_max_delay(LAST_BACKOFF).with_jitter();
        let mut faults = 0;
        let may_pass = |fault: &Fault| {
            faults += 1;
            match fault {
                Fault::Final(_) => false,
                Fault::Costly(_) => faults == 1,
                Fault::Busy { wait, .. } => wait.is_none_or(|wait| wait <= MAX_WAIT),
                Fault::Unreachable(_) => true,
            }
        };
        let sent = (|| self.send_in_turn(prompt)).retry(pauses.with_max_times(self.settings.retries));
        sent.sleep(self.sleep).when(may_pass).call().map_err(|fault| match fault {
            Fault::Final(failure) => failure,
            Fault::Busy { cause, wait: Some(wait) } if wait > MAX_WAIT => {
                Failure::Unusable(format!("{cause}, and asks for a wait of {} s", wait.as_secs()))
            }
            Fault::Unreachable(cause) => Failure::Unusable(cause),
            Fault::Busy { cause, .. } | Fault::Costly(cause) => Failure::Failed(cause),
        })
    }

    /// A wait that the server asks of one call holds for all of them.
    fn send_in_turn(&self, prompt: &Prompt) -> Result<Completion, Fault> {
        let pause = locked(&self.not_before).saturating_duration_since(Instant::now());
        (self.sleep)(pause);
        if let Some(cause) = self.unusable.get() {
            return Err(Fault::Final(Failure::Unusable(cause.clone())));
        }
        let sent = match &self.transport {
            Transport::Http(endpoint) => endpoint.send(prompt, &self.settings, &|tokens| self.count(tokens)),
            Transport::Command(words) => command::run(words, prompt, &self.settings),
            Transport::Agent(agent) => agent.run(prompt, &self.settings),
        };
        if let Err(Fault::Costly(_)) = sent {
            self.count([0, 0]);
        }
        if let Err(Fault::Busy { wait: Some(wait), .. }) = sent
            && wait <= MAX_WAIT
        {
            let mut not_before = locked(&self.not_before);
            *not_before = (*not_before).max(Instant::now() + wait);
        }
        sent
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Prompt {
    /// The schema of an object with exactly these properties, in the form that providers enforce.
    pub fn object(properties: Value) -> Value {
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
    pub fn not_as_asked(error: &serde_json::Error) -> String {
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
            Failure::CutOff => {
                "Lower the model's effort, or raise its max_output_tokens, or its context_tokens and its server's window"
            }
            Failure::TooLong => {
                "Give the model a larger context window (for Ollama, set OLLAMA_CONTEXT_LENGTH), or use another model"
            }
            Failure::Failed(_) => "Run the command again, or use another model",
            Failure::Unusable(_) => {
                "Check your account with the provider, `model:` in your config.yaml, and the LORE_MODEL variables"
            }
        };
        Self::new(Code::ModelFailed, failure.to_string(), next_step)
    }
}
