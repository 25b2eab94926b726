//! Our hooks and our MCP server in an agent's settings. This works on their text, and reads and writes no file.

mod json;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::json::{JsonText, Slot, Vacancies};

const SERVER: &str = "lore";
const TIMEOUT_SECONDS: u32 = 10;
const BOM: &str = "\u{feff}";

/// One file of an agent's settings, and what we keep in it.
pub struct SettingsFile {
    /// From the home folder.
    pub path: &'static str,
    pub(crate) syntax: Syntax,
    pub(crate) hooks: Option<Hooks>,
    pub(crate) has_server: bool,
}

#[derive(PartialEq)]
pub(crate) enum Syntax {
    Json,
    JsonWithComments,
    Toml,
}

#[derive(Clone, Copy)]
pub(crate) enum Hooks {
    /// Codex has the same.
    Claude,
    Gemini,
    Cursor,
}

/// How an agent starts `lore`.
pub struct Launch {
    pub program: String,
    /// What comes before the command, such as `--root`.
    pub flags: Vec<String>,
    pub agent: &'static str,
}

/// What was added to one file, and what stood there, so that exactly that can be taken out.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    made_the_file: bool,
    /// Its text, if that was only white space.
    blank: Option<String>,
    vacancies: Vacancies,
    /// In TOML, its very text. An entry that the user made is theirs, and has none.
    server: Option<Value>,
    added_version: bool,
    /// What our hooks run. Another `lore hook` is the user's own.
    hook_commands: Vec<String>,
}

impl Hooks {
    fn events(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["SessionStart", "UserPromptSubmit", "Stop"],
            Self::Gemini => &["SessionStart", "BeforeAgent", "AfterAgent", "PreCompress"],
            Self::Cursor => &["sessionStart", "stop"],
        }
    }

    fn entry(self, event: &str, command: &str) -> Value {
        let nested = |timeout: u32| json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
        match self {
            Self::Claude => nested(TIMEOUT_SECONDS),
            // It sends the `auto` kind before every turn, whether or not it then compresses.
            Self::Gemini if event == "PreCompress" => {
                json!({"matcher": "manual", "hooks": nested(1000 * TIMEOUT_SECONDS)["hooks"]})
            }
            Self::Gemini => nested(1000 * TIMEOUT_SECONDS),
            Self::Cursor => json!({ "command": command }),
        }
    }
}

impl Launch {
    fn hook_command(&self) -> Result<String, String> {
        let words = [&self.program].into_iter().chain(&self.flags).map(String::as_str).chain(["hook", self.agent]);
        // Every shell of Windows takes forward slashes, and some take a backslash for an escape.
        let words: Vec<String> =
            words.map(|word| if cfg!(windows) { word.replace('\\', "/") } else { word.into() }).collect();
        shlex::try_join(words.iter().map(String::as_str)).map_err(|error| error.to_string())
    }

    fn server(&self) -> Value {
        json!({"command": self.program, "args": ([&self.flags[..], &["mcp".into()]].concat())})
    }
}

/// What an entry runs, if it runs one thing only.
fn command_of(entry: &Value) -> Option<&str> {
    match entry["hooks"].as_array().map(Vec::as_slice) {
        Some([only]) => only["command"].as_str(),
        Some(_) => None,
        None => entry["command"].as_str(),
    }
}

fn runs_lore_hook(entry: &Value) -> bool {
    match command_of(entry).and_then(shlex::split).as_deref() {
        Some([program, verb, _] | [program, _, _, verb, _]) => {
            verb == "hook" && program.rsplit('/').next().is_some_and(|name| name.starts_with("lore"))
        }
        _ => false,
    }
}

impl SettingsFile {
    fn as_json(&self, text: &str) -> JsonText {
        JsonText { text: text.trim_start_matches(BOM).into(), allows_comments: self.syntax == Syntax::JsonWithComments }
    }

    /// Whether it has all that we keep in it.
    pub fn is_set_up(&self, text: &str) -> bool {
        if self.syntax == Syntax::Toml {
            return toml_server(text).is_ok_and(|server| server.is_some());
        }
        let json = self.as_json(text);
        let has_hook =
            |event: &&str| json.entries(&["hooks", event], Slot::Item).is_ok_and(|all| all.iter().any(runs_lore_hook));
        self.hooks.is_none_or(|hooks| hooks.events().iter().all(has_hook))
            && (!self.has_server || json.entries(&["mcpServers"], Slot::Key(SERVER)).is_ok_and(|all| !all.is_empty()))
    }

    /// `text` is `None` if there is no such file. The error says what is wrong with it.
    pub fn with_ours(&self, text: Option<&str>, launch: &Launch, receipt: &mut Receipt) -> Result<String, String> {
        if text.is_none() {
            *receipt = Receipt { made_the_file: true, ..Receipt::default() };
        }
        let text = text.unwrap_or_default();
        if self.syntax == Syntax::Toml {
            return toml_with_server(text, launch, receipt);
        }
        let mut json = self.as_json(text);
        if json.text.trim().is_empty() {
            receipt.blank = Some(std::mem::replace(&mut json.text, "{}\n".into()));
        }
        if matches!(self.hooks, Some(Hooks::Cursor)) && json.entries(&[], Slot::Key("version"))?.is_empty() {
            json.add(&[], Slot::Key("version"), json!(1), &mut receipt.vacancies)?;
            receipt.added_version = true;
        }
        let command = launch.hook_command()?;
        if self.hooks.is_some() && !receipt.hook_commands.contains(&command) {
            receipt.hook_commands.push(command.clone());
        }
        for (hooks, event) in self.hooks.iter().flat_map(|hooks| hooks.events().iter().map(move |event| (hooks, event)))
        {
            let (path, entry) = (["hooks", *event], hooks.entry(event, &command));
            if !json.entries(&path, Slot::Item)?.contains(&entry) {
                remove_hooks(&mut json, event, receipt)?;
                json.add(&path, Slot::Item, entry, &mut receipt.vacancies)?;
            }
        }
        if self.has_server {
            let (path, slot, server) = (["mcpServers"], Slot::Key(SERVER), launch.server());
            if let Some(old) = receipt.server.as_ref().filter(|old| **old != server) {
                json.remove(&path, slot, &|entry| runs_alike(entry, old), &receipt.vacancies)?;
            }
            if json.entries(&path, slot)?.is_empty() {
                json.add(&path, slot, receipt.server.insert(server).clone(), &mut receipt.vacancies)?;
            }
        }
        Ok(with_bom_of(text, json.text))
    }

    /// `None` if the file was made only to hold ours.
    pub fn without_ours(&self, text: &str, receipt: &Receipt) -> Result<Option<String>, String> {
        let left = if self.syntax == Syntax::Toml {
            toml_without_server(text, receipt)?
        } else if text.trim_start_matches(BOM).trim().is_empty() {
            text.into()
        } else {
            with_bom_of(text, self.json_without_ours(self.as_json(text), receipt)?)
        };
        Ok(Some(left).filter(|left| !(receipt.made_the_file && left.is_empty())))
    }

    fn json_without_ours(&self, mut json: JsonText, receipt: &Receipt) -> Result<String, String> {
        if let Some(server) = &receipt.server {
            json.remove(&["mcpServers"], Slot::Key(SERVER), &|entry| runs_alike(entry, server), &receipt.vacancies)?;
        }
        for event in self.hooks.iter().flat_map(|hooks| hooks.events()).rev() {
            remove_hooks(&mut json, event, receipt)?;
        }
        // Hooks that the user has added since need it too.
        let has_new_hooks = receipt.vacancies.contains_key("hooks")
            && json.entries(&[], Slot::Key("hooks"))?.iter().any(|hooks| *hooks != json!({}));
        if receipt.added_version && !has_new_hooks {
            json.remove(&[], Slot::Key("version"), &|_| true, &receipt.vacancies)?;
        }
        Ok(receipt.blank.clone().filter(|_| json.text.trim() == "{}").unwrap_or(json.text))
    }
}

/// The user may have put a hook of their own in our group.
fn remove_hooks(json: &mut JsonText, event: &str, receipt: &Receipt) -> Result<(), String> {
    let is_our_hook = |entry: &Value| {
        command_of(entry).is_some_and(|command| receipt.hook_commands.iter().any(|ours| ours == command))
    };
    json.remove(&["hooks", event], Slot::Item, &is_our_hook, &receipt.vacancies)?;
    for (place, group) in json.entries(&["hooks", event], Slot::Item)?.iter().enumerate() {
        if group["hooks"].is_array() {
            json.remove(&["hooks", event, &place.to_string(), "hooks"], Slot::Item, &is_our_hook, &receipt.vacancies)?;
        }
    }
    Ok(())
}

fn with_bom_of(original: &str, text: String) -> String {
    if original.starts_with(BOM) { BOM.to_owned() + &text } else { text }
}

/// An agent that rewrites its settings may add defaults to an entry.
fn runs_alike(entry: &Value, added: &Value) -> bool {
    entry["command"] == added["command"] && entry["args"] == added["args"]
}

fn toml_server(text: &str) -> Result<Option<toml::Value>, String> {
    let settings: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        format!("{} on line {line}", error.message().trim())
    })?;
    Ok(settings.get("mcp_servers").and_then(|servers| servers.get(SERVER)).cloned())
}

fn toml_with_server(text: &str, launch: &Launch, receipt: &mut Receipt) -> Result<String, String> {
    // A JSON string is a TOML string too.
    let server = launch.server();
    let table = format!("[mcp_servers.{SERVER}]\ncommand = {}\nargs = {}\n", server["command"], server["args"]);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let is_current = text.contains(&table.replace('\n', newline));
    let text = if is_current { text.into() } else { toml_without_server(text, receipt)? };
    if toml_server(&text)?.is_some() {
        return Ok(text);
    }
    let added = (if text.is_empty() { table } else { format!("\n{table}") }).replace('\n', newline);
    receipt.server = Some(added.as_str().into());
    let whole = text + &added;
    toml_server(&whole)
        .map(|_| whole)
        .map_err(|_| "its `mcp_servers` is written so that no table can be added to it".into())
}

/// A table that has been changed since is the user's, and stays.
fn toml_without_server(text: &str, receipt: &Receipt) -> Result<String, String> {
    let (present, added) = (toml_server(text)?, receipt.server.as_ref().and_then(Value::as_str).unwrap_or_default());
    if present != toml_server(added)? {
        return Ok(text.into());
    }
    let left = text.replacen(added, "", 1);
    Ok(if toml_server(&left).is_ok() { left } else { text.into() })
}
