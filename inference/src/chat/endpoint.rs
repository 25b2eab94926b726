//! A model behind HTTP: one request, in a form that its server accepts.

use std::io::{ErrorKind, Read};
use std::sync::Mutex;

use serde_json::Value;
use ureq::Agent;
use ureq::http::Response;
use url::Url;

use super::faults::{Fault, Rejection};
use super::settings::Settings;
use super::{Completion, Failure, MAX_REPLY_BYTES, Prompt, anthropic, locked, openai};
use crate::http::agent;

/// The output limit is not lowered below this to please a server.
const MIN_OUTPUT_TOKENS: usize = 512;
const ABOUT_OUTPUT_LIMIT: [&str; 4] = ["max_tokens", "max_completion_tokens", "in the completion", "output tokens"];
const ABOUT_FORMAT: [&str; 5] = ["response_format", "output_config", "schema", "grammar", "structured output"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    OpenAi,
    Anthropic,
}

impl Protocol {
    pub(super) fn hosted_at(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }
}

/// How firmly a server is asked for JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Structure {
    Schema,
    AnyJson,
    InstructionsOnly,
}

/// What servers that speak one protocol still differ in. It is learned from their refusals.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub structure: Structure,
    /// OpenAI's newer models refuse `max_tokens`, and some other servers know nothing else.
    pub says_completion_tokens: bool,
    pub output_tokens: usize,
}

pub(super) struct Endpoint {
    protocol: Protocol,
    url: Url,
    agent: Agent,
    dialect: Mutex<Dialect>,
}

impl Endpoint {
    pub(super) fn new(protocol: Protocol, mut url: Url, settings: &Settings) -> Self {
        let base = url.path().trim_end_matches('/');
        let path = match protocol {
            Protocol::OpenAi => openai::path(base),
            Protocol::Anthropic => anthropic::path(base),
        };
        url.set_path(&path);
        url.set_fragment(None);
        let dialect = Dialect {
            structure: Structure::Schema,
            says_completion_tokens: false,
            output_tokens: settings.max_output_tokens,
        };
        Self { protocol, agent: agent(&url, settings.timeout), url, dialect: Mutex::new(dialect) }
    }

    pub(super) fn send(&self, prompt: &Prompt, settings: &Settings) -> Result<Completion, Fault> {
        let mut dialect = *locked(&self.dialect);
        // Room that is made for one long prompt says nothing about the next.
        let mut is_for_this_prompt = false;
        loop {
            let response = self.post(prompt, settings, dialect)?;
            let json = serde_json::from_str::<Value>(response.body()).ok().filter(|_| response.status().is_success());
            let completion = json.as_ref().and_then(|json| match self.protocol {
                Protocol::OpenAi => openai::completion(json, &settings.key),
                Protocol::Anthropic => anthropic::completion(json),
            });
            if let Some(completion) = completion {
                if !is_for_this_prompt {
                    *locked(&self.dialect) = dialect;
                }
                return Ok(completion);
            }
            let rejection = Rejection::new(response.status().as_u16(), response.headers(), response.body());
            is_for_this_prompt |= rejection.is_too_long();
            match self.adapted(dialect, prompt, &rejection) {
                Some(adapted) => dialect = adapted,
                None => {
                    let cause = self.describe(&rejection, settings);
                    return Err(rejection.into_fault(cause));
                }
            }
        }
    }

    /// Another form to try. Each step gives something up for good, so the steps end.
    fn adapted(&self, dialect: Dialect, prompt: &Prompt, rejection: &Rejection) -> Option<Dialect> {
        let is_openai = self.protocol == Protocol::OpenAi;
        if rejection.is_about_the_request() && rejection.mentions(&ABOUT_OUTPUT_LIMIT) {
            if is_openai && !dialect.says_completion_tokens && rejection.mentions(&["unsupported", "not supported"]) {
                return Some(Dialect { says_completion_tokens: true, ..dialect });
            }
            let output_tokens = dialect.output_tokens / 2;
            return (output_tokens >= MIN_OUTPUT_TOKENS).then_some(Dialect { output_tokens, ..dialect });
        }
        let may_be_the_format = rejection.is_about_the_request()
            || (matches!(rejection.status, 500 | 501) && rejection.mentions(&ABOUT_FORMAT));
        let structure = match dialect.structure {
            _ if prompt.schema.is_none() || rejection.is_too_long() || !may_be_the_format => return None,
            Structure::InstructionsOnly => return None,
            Structure::Schema if is_openai => Structure::AnyJson,
            _ => Structure::InstructionsOnly,
        };
        Some(Dialect { structure, ..dialect })
    }

    fn post(&self, prompt: &Prompt, settings: &Settings, dialect: Dialect) -> Result<Response<String>, Fault> {
        let key = settings.key.0.as_deref();
        let (headers, body) = match self.protocol {
            Protocol::OpenAi => (openai::headers(key), openai::request(&settings.name, prompt, dialect)),
            Protocol::Anthropic => (anthropic::headers(key), anthropic::request(&settings.name, prompt, dialect)),
        };
        let request = self.agent.post(self.url.as_str()).content_type("application/json");
        let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let (head, body) = request.send(body.to_string()).map_err(|error| self.fault(error, settings))?.into_parts();
        let mut bytes = Vec::new();
        let read = body.into_reader().take(MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut bytes);
        if read.map_err(|error| self.fault(error.into(), settings))? > MAX_REPLY_BYTES {
            return Err(Fault::Final(Failure::Failed(format!("{} sent more than 16 MiB", self.server()))));
        }
        Ok(Response::from_parts(head, String::from_utf8_lossy(&bytes).into()))
    }

    /// Without the path and the query, where some gateways take their key.
    fn server(&self) -> String {
        format!("the model's server at {}", self.url.origin().ascii_serialization())
    }

    fn fault(&self, error: ureq::Error, settings: &Settings) -> Fault {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let (server, why) = (self.server(), settings.key.hidden_in_message(&error.to_string()));
        let broke_off = || Fault::Busy { cause: format!("{server} broke off its reply ({why})"), wait: None };
        match &error {
            ureq::Error::Timeout(_) => Fault::timed_out(&server, settings.timeout),
            ureq::Error::Io(io)
                if matches!(io.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof) =>
            {
                broke_off()
            }
            ureq::Error::Decompress(..) => broke_off(),
            _ => Fault::Unreachable(format!("{server} cannot be reached ({why})")),
        }
    }

    fn describe(&self, rejection: &Rejection, settings: &Settings) -> String {
        let (server, status) = (self.server(), rejection.status);
        let said = settings.key.hidden_in_message(&rejection.message);
        let said = if said.is_empty() { said } else { format!(": {said}") };
        match status {
            200..=299 => format!("{server} answered with something other than a completion{said}"),
            300..=399 => {
                format!("{server} redirects ({status}), and neither the key nor the prompt follows a redirect")
            }
            401 if settings.key.0.is_none() => format!("{server} wants an API key (401), and none is set"),
            401 => format!("{server} refused the API key (401)"),
            404 => format!("{server} knows no such model or path (404){said}"),
            _ => format!("{server} answered {status}{said}"),
        }
    }
}
