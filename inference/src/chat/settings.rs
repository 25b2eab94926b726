//! Which model to call and how: `model:` in the user's `config.yaml`, under the `LORE_MODEL` variables.

use std::env::{self, VarError};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use lore_base::text::{one_line, shorten};
use lore_base::{Code, Error, Result};
use serde_json::{Map, Value};
use url::Url;

use super::agent::Agent;
use super::command::split_words;
use super::endpoint::Protocol;
use super::key::Key;

use crate::http::is_local;

const KEYS: [&str; 11] = [
    "name",
    "provider",
    "url",
    "command",
    "api_key",
    "timeout",
    "retries",
    "parallel",
    "max_output_tokens",
    "context_tokens",
    "effort",
];
const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
const TIMEOUT: Duration = Duration::from_secs(600);
const RETRIES: usize = 3;
const PARALLEL: usize = 4;
/// The limit on a reply at first, and the most that it grows to. A model's thinking counts against it.
/// Halving either lands just under the limits that providers have.
const OUTPUT_TOKENS: [usize; 2] = [32_000, 128_000];

/// What the caller knows of how the model is set up. The `LORE_MODEL` variables are read here.
pub struct Setup<'a> {
    /// The user's `config.yaml`, if there is one, and all that it sets.
    pub config: Option<(&'a Path, &'a Map<String, Value>)>,
    /// For a model that sets no timeout of its own.
    pub timeout: Option<Duration>,
    pub notice: &'a dyn Fn(&str),
    pub sleep: fn(Duration),
}

pub(super) enum Provider {
    Http(Protocol, Url),
    Command(Vec<String>),
    Agent(Agent),
}

pub(super) struct Settings {
    pub name: String,
    pub key: Key,
    pub timeout: Duration,
    pub retries: usize,
    pub parallel: usize,
    /// At first, and at most.
    pub output_tokens: [usize; 2],
    pub effort: Option<String>,
    pub context_tokens: Option<usize>,
}

pub(super) fn read(setup: &Setup) -> Result<Option<(Provider, Settings)>> {
    let given = Given::of(setup)?;
    let (name, url, key) = (given.text("name")?, given.text("url")?, given.text("api_key")?);
    let (provider, command) = (given.text("provider")?.map(|name| name.to_lowercase()), given.command()?);
    if [&name, &url, &key, &provider].iter().all(|setting| setting.is_none()) && command.is_none() {
        return Ok(None);
    }
    if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(given.wrong("api_key", "holds a space, or a character that no key has"));
    }
    let agent = provider.as_deref().and_then(Agent::named);
    if agent.is_some() && (url.is_some() || key.is_some() || command.is_some()) {
        return Err(given.wrong(
            "provider",
            "is an agent, which takes no url, api_key or command; for an API it must be openai or anthropic",
        ));
    }
    let protocol = match (provider.as_deref(), &command, &url) {
        _ if agent.is_some() => None,
        (None, Some(_), Some(_)) => return Err(missing("provider", "both a url and a command are set for the model")),
        (Some("command"), ..) | (None, Some(_), None) => None,
        // Such a key must not be sent to another company's server by default.
        (None, None, None) if key.as_ref().is_some_and(|key| key.starts_with("sk-ant-")) => Some(Protocol::Anthropic),
        (None | Some("openai"), ..) => Some(Protocol::OpenAi),
        (Some("anthropic"), ..) => Some(Protocol::Anthropic),
        _ => {
            return Err(
                given.wrong("provider", "must be openai, anthropic or command, or the agent claude, codex or gemini")
            );
        }
    };
    let (name, provider) = match (protocol, agent) {
        (_, Some(agent)) => (name.unwrap_or_else(|| agent.program().into()), Provider::Agent(agent)),
        (None, None) => {
            let words =
                command.ok_or_else(|| missing("command", "the model's provider is command, but none is set"))?;
            let program = words.first().and_then(|program| Path::new(program).file_name()).unwrap_or_default();
            (name.unwrap_or_else(|| program.to_string_lossy().into()), Provider::Command(words))
        }
        (Some(protocol), None) => {
            let name = name.ok_or_else(|| missing("name", "a model is partly set, but has no name"))?;
            if url.is_none() && key.is_none() {
                return Err(missing("url", "the model has no url of a server, and no api_key for a hosted one"));
            }
            let base = given.address(url.as_deref().unwrap_or(protocol.hosted_at()))?;
            if key.is_some() && base.scheme() == "http" && !is_local(&base) {
                (setup.notice)("The model's key is sent unencrypted, because its url is http and not https.");
            }
            (name, Provider::Http(protocol, base))
        }
    };
    let context_tokens = given.count("context_tokens", 512..=100_000_000)?;
    let usual_output = OUTPUT_TOKENS.map(|tokens| context_tokens.map_or(tokens, |window| tokens.min(window / 2)));
    let effort = given.text("effort")?.map(|effort| effort.to_lowercase());
    if effort.as_deref().is_some_and(|effort| !EFFORTS.contains(&effort)) {
        return Err(given.wrong("effort", &format!("must be one of {}", EFFORTS.join(", "))));
    }
    if effort.is_some() && matches!(provider, Provider::Command(_) | Provider::Agent(Agent::Gemini)) {
        (setup.notice)("The model's effort has no effect on a command or on Gemini CLI. Set it in that program.");
    }
    let settings = Settings {
        name,
        key: Key(key),
        timeout: given.seconds("timeout")?.or(setup.timeout).unwrap_or(TIMEOUT),
        retries: given.count("retries", 0..=10)?.unwrap_or(RETRIES),
        parallel: given.count("parallel", 1..=64)?.unwrap_or(PARALLEL),
        output_tokens: given.count("max_output_tokens", 1..=1_000_000)?.map_or(usual_output, |set| [set; 2]),
        effort,
        context_tokens,
    };
    Ok(Some((provider, settings)))
}

fn variable(key: &str) -> String {
    if key == "name" { "LORE_MODEL".into() } else { format!("LORE_MODEL_{}", key.to_uppercase()) }
}

fn invalid(cause: String, next_step: impl Into<String>) -> Error {
    Error::new(Code::InvalidUserConfig, cause, next_step)
}

fn missing(key: &str, cause: &str) -> Error {
    invalid(cause.into(), format!("Set {}, or `{key}` under `model:` in your config.yaml", variable(key)))
}

/// The settings as they were written. No error repeats a value, since a key may be pasted into any of them.
struct Given {
    file: String,
    in_file: Map<String, Value>,
    in_environment: Map<String, Value>,
}

impl Given {
    fn of(setup: &Setup) -> Result<Self> {
        let (path, config) = setup.config.unzip();
        let file = path.map(|path| path.display().to_string()).unwrap_or_default();
        let known = format!("Under `model:`, indent any of {}", KEYS.join(", "));
        let in_file = match config.and_then(|config| config.get("model")) {
            None => Map::new(),
            Some(Value::Null) if !config.is_some_and(|config| KEYS.iter().any(|key| config.contains_key(*key))) => {
                Map::new()
            }
            Some(Value::Object(settings)) => settings.clone(),
            Some(Value::String(name)) if !name.contains(char::is_whitespace) => {
                Map::from_iter([("name".into(), name.as_str().into())])
            }
            Some(_) => return Err(invalid(format!("`model` in {file} is not a map of settings"), known)),
        };
        if let Some(unknown) = in_file.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let word = unknown.split(|c: char| !c.is_alphabetic() && c != '_').next().unwrap_or_default();
            return Err(invalid(format!("`model` in {file} has no setting `{}`", shorten(word, 20)), known));
        }
        let mut in_environment = Map::new();
        for key in KEYS {
            match env::var(variable(key)) {
                Ok(value) if !value.trim().is_empty() => _ = in_environment.insert(key.into(), value.into()),
                Err(VarError::NotUnicode(_)) => {
                    return Err(invalid(format!("{} is not UTF-8", variable(key)), "Set it again"));
                }
                _ => {}
            }
        }
        Ok(Self { file, in_file, in_environment })
    }

    fn get(&self, key: &str) -> Option<&Value> {
        let is_blank = |value: &Value| value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty());
        self.in_environment.get(key).or_else(|| self.in_file.get(key)).filter(|value| !is_blank(value))
    }

    fn wrong(&self, key: &str, fault: &str) -> Error {
        let place = match self.in_environment.contains_key(key) {
            true => variable(key),
            false => format!("`model.{key}` in {}", self.file),
        };
        invalid(format!("{place} {fault}"), "Correct it, then run the command again")
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        let text =
            |value: &Value| value.as_str().map(one_line).ok_or_else(|| self.wrong(key, "must be text in quotes"));
        self.get(key).map(text).transpose()
    }

    fn number(&self, key: &str) -> Option<Option<f64>> {
        self.get(key).map(|value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()))
    }

    fn count(&self, key: &str, allowed: RangeInclusive<usize>) -> Result<Option<usize>> {
        let fault = format!("must be a whole number from {} to {}", allowed.start(), allowed.end());
        let whole = |number: f64| (number >= 0.0 && number.fract() == 0.0).then_some(number as usize);
        let checked = |number: Option<f64>| number.and_then(whole).filter(|count| allowed.contains(count));
        self.number(key).map(|number| checked(number).ok_or_else(|| self.wrong(key, &fault))).transpose()
    }

    fn seconds(&self, key: &str) -> Result<Option<Duration>> {
        let checked = |number: Option<f64>| {
            let seconds = number.filter(|seconds| *seconds > 0.0 && *seconds <= 86_400.0);
            seconds
                .map(Duration::from_secs_f64)
                .ok_or_else(|| self.wrong(key, "must be seconds, above 0 and up to 86400"))
        };
        self.number(key).map(checked).transpose()
    }

    fn command(&self) -> Result<Option<Vec<String>>> {
        let word =
            |value: &Value| value.as_str().map(String::from).or_else(|| value.as_number().map(|n| n.to_string()));
        let words = match self.get("command") {
            None => return Ok(None),
            Some(Value::String(line)) => Some(split_words(line).map_err(|fault| self.wrong("command", fault))?),
            Some(Value::Array(words)) => words.iter().map(word).collect(),
            Some(_) => None,
        };
        let words = words.filter(|words| words.first().is_some_and(|program| !program.is_empty()));
        words.map(Some).ok_or_else(|| self.wrong("command", "must be a program and its arguments"))
    }

    fn address(&self, text: &str) -> Result<Url> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| self.wrong("url", "must be an address such as http://localhost:11434/v1"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(self.wrong("url", "holds credentials, which belong in api_key"));
        }
        Ok(url)
    }
}
