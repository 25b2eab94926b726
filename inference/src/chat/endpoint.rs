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
use crate::http::{agent, explained};

/// The output limit is not lowered below this to please a server.
const MIN_OUTPUT_TOKENS: usize = 500;
/// The limit is lowered to this before the prompt is blamed. Some accounts count it against their tokens a minute.
const MODEST_OUTPUT_TOKENS: usize = 4000;
const ABOUT_OUTPUT_LIMIT: [&str; 7] = [
    "max_new_tokens",
    "max_tokens",
    "max_completion_tokens",
    "maxoutputtokens",
    "in the completion",
    "in the output",
    "output tokens",
];
const ABOUT_EFFORT: [&str; 2] = ["effort", "does not support thinking"];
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
    /// What that may grow to after a cut-off.
    most_output_tokens: usize,
}

impl Dialect {
    /// For a server that refuses the limit in words that we do not know.
    fn with_modest_limit(self) -> Option<Self> {
        let output_tokens = MODEST_OUTPUT_TOKENS;
        let modest = Self { structure: Structure::Schema, output_tokens, most_output_tokens: output_tokens, ..self };
        (self.output_tokens > output_tokens).then_some(modest)
    }
}

pub(super) struct Endpoint {
    protocol: Protocol,
    url: Url,
    agent: Agent,
    dialect: Mutex<Dialect>,
}

impl Endpoint {
    pub(super) fn new(protocol: Protocol, mut url: Url, settings: &Settings) -> lore_base::Result<Self> {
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
            output_tokens: settings.output_tokens[0],
            most_output_tokens: settings.output_tokens[1],
        };
        Ok(Self { protocol, agent: agent(&url, settings.timeout)?, url, dialect: Mutex::new(dialect) })
    }

    /// `paid` is given the tokens of each call that it does not return.
    pub(super) fn send(
        &self,
        prompt: &Prompt,
        settings: &Settings,
        paid: &dyn Fn([u64; 2]),
    ) -> Result<Completion, Fault> {
        let mut dialect = *locked(&self.dialect);
        // Room that is made for one long prompt says nothing about the next.
        let (mut is_for_this_prompt, mut cut_off_at) = (false, 0);
        while dialect.output_tokens > cut_off_at {
            match self.answer(&self.post(prompt, settings, dialect)?, settings, paid) {
                Ok(Completion { text: Err(Failure::CutOff), input_tokens, output_tokens })
                    if dialect.output_tokens < dialect.most_output_tokens =>
                {
                    paid([input_tokens, output_tokens]);
                    (cut_off_at, dialect.output_tokens) = (dialect.output_tokens, dialect.most_output_tokens);
                }
                Ok(completion) => {
                    if !is_for_this_prompt {
                        *locked(&self.dialect) = dialect;
                    }
                    return Ok(completion);
                }
                Err(rejection) => {
                    is_for_this_prompt |= rejection.is_too_long() || rejection.exceeds_a_rate();
                    let cause = self.describe(&rejection, settings);
                    if settings.effort.is_some()
                        && rejection.is_about_the_request()
                        && rejection.mentions(&ABOUT_EFFORT)
                    {
                        return Err(Fault::Final(Failure::Unusable(cause)));
                    }
                    dialect = self.adapted(dialect, prompt, &rejection).ok_or_else(|| rejection.into_fault(cause))?;
                }
            }
        }
        // The server allows no more than was too little.
        if !is_for_this_prompt {
            *locked(&self.dialect) = dialect;
        }
        Err(Fault::Final(Failure::CutOff))
    }

    fn answer(
        &self,
        response: &Response<String>,
        settings: &Settings,
        paid: &dyn Fn([u64; 2]),
    ) -> Result<Completion, Rejection> {
        let json = serde_json::from_str::<Value>(response.body()).ok().filter(|_| response.status().is_success());
        let completion = json.as_ref().and_then(|json| match self.protocol {
            Protocol::OpenAi => openai::completion(json, &settings.key),
            Protocol::Anthropic => anthropic::completion(json),
        });
        if let Some(completion) = completion {
            return Ok(completion);
        }
        json.iter().filter(|json| json["usage"].is_object()).for_each(|json| paid(openai::tokens_of(json)));
        let rejection = Rejection::new(response.status().as_u16(), response.headers(), response.body());
        match rejection.wants_more_room() {
            true => Ok(Completion { text: Err(Failure::CutOff), input_tokens: 0, output_tokens: 0 }),
            false => Err(rejection),
        }
    }

    /// Another form to try. Each step gives something up for good, so the steps end.
    fn adapted(&self, dialect: Dialect, prompt: &Prompt, rejection: &Rejection) -> Option<Dialect> {
        let is_openai = self.protocol == Protocol::OpenAi;
        let is_over_a_rate = rejection.exceeds_a_rate() && dialect.output_tokens > MODEST_OUTPUT_TOKENS;
        // OpenRouter answers 402 if the credit would not cover a reply as long as the limit.
        let may_be_the_limit = rejection.is_about_the_request() || rejection.status == 402;
        if is_over_a_rate || (may_be_the_limit && rejection.mentions(&ABOUT_OUTPUT_LIMIT)) {
            if is_openai && !dialect.says_completion_tokens && rejection.mentions(&["unsupported", "not supported"]) {
                return Some(Dialect { says_completion_tokens: true, ..dialect });
            }
            let output_tokens = dialect.output_tokens / 2;
            let lowered = Dialect { output_tokens, most_output_tokens: output_tokens, ..dialect };
            return (output_tokens >= MIN_OUTPUT_TOKENS).then_some(lowered);
        }
        let may_be_the_format = rejection.is_about_the_request()
            || (matches!(rejection.status, 500 | 501) && rejection.mentions(&ABOUT_FORMAT));
        let structure = match dialect.structure {
            _ if rejection.is_too_long() || !may_be_the_format => return None,
            _ if prompt.schema.is_none() => return dialect.with_modest_limit(),
            Structure::InstructionsOnly => return dialect.with_modest_limit(),
            Structure::Schema if is_openai => Structure::AnyJson,
            _ => Structure::InstructionsOnly,
        };
        Some(Dialect { structure, ..dialect })
    }

    fn post(&self, prompt: &Prompt, settings: &Settings, dialect: Dialect) -> Result<Response<String>, Fault> {
        let key = settings.key.0.as_deref();
        let (headers, body) = match self.protocol {
            Protocol::OpenAi => (openai::headers(key), openai::request(settings, prompt, dialect)),
            Protocol::Anthropic => (anthropic::headers(key), anthropic::request(settings, prompt, dialect)),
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
        let (server, why) = (self.server(), settings.key.hidden_in_message(&explained(&error)));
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
