//! Transcripts of coding agents and exports of chats, as dated turns with their speakers. No tool's output is kept.

mod agents;
mod exports;

use std::fmt::Write;
use std::io::{Cursor, Read};

use jiff::Timestamp;
use lore_base::text::{one_line, shorten, well_formed_json};
use serde_json::Value;

const USER: &str = "User";
const TITLE_CHARS: usize = 80;
/// A transcript shows what it is within this many lines.
const TELLING_LINES: usize = 64;
const MAX_UNPACKED_BYTES: u64 = 512 << 20;

#[derive(Clone, Copy)]
pub enum Kind {
    ClaudeCode,
    Codex,
    /// Of ChatGPT or of Claude.
    Export,
    ZippedExport,
}

pub struct Transcript {
    pub markdown: String,
    /// Where the agent worked.
    pub folder: Option<String>,
    /// What could not be read, though the rest could.
    pub gaps: Vec<String>,
}

#[derive(Default)]
struct Conversation {
    title: Option<String>,
    folder: Option<String>,
    turns: Vec<Turn>,
}

struct Turn {
    speaker: &'static str,
    time: Option<Timestamp>,
    text: String,
}

impl Kind {
    pub fn of(bytes: &[u8], extension: &str) -> Option<Self> {
        match extension {
            "jsonl" => lines_of(bytes).take(TELLING_LINES).flatten().find_map(|line| agents::kind_of(&line)),
            "json" => exports::is_one(&well_formed_json(bytes)).then_some(Self::Export),
            "zip" => zip::ZipArchive::new(Cursor::new(bytes))
                .ok()?
                .file_names()
                .flatten()
                .any(|name| is_list(&name))
                .then_some(Self::ZippedExport),
            _ => None,
        }
    }

    /// `blank` takes the secrets out of what was said. The error says what is wrong with the file.
    pub fn read(self, bytes: &[u8], blank: &mut dyn FnMut(&str) -> String) -> Result<Transcript, String> {
        let mut unread = 0;
        let lines = lines_of(bytes).inspect(|line| unread += usize::from(line.is_none())).flatten();
        let mut conversations = match self {
            Self::ClaudeCode => vec![agents::of_claude_code(lines)],
            Self::Codex => vec![agents::of_codex(lines)],
            Self::Export => exports::read(&well_formed_json(bytes))?,
            Self::ZippedExport => unzipped(bytes)?,
        };
        conversations.retain(|conversation| !conversation.turns.is_empty());
        conversations.sort_by_key(|conversation| conversation.turns[0].time);
        let mut markdown = String::new();
        match &conversations[..] {
            [] => return Err("nothing was said in it".into()),
            [only] => only.write(&mut markdown, "#", blank),
            several => {
                markdown += "# Conversations\n\n";
                several.iter().for_each(|conversation| conversation.write(&mut markdown, "##", blank));
            }
        }
        let gaps = (unread > 0).then(|| format!("{unread} of its lines are not JSON, and are left out"));
        Ok(Transcript { markdown, folder: conversations.swap_remove(0).folder, gaps: gaps.into_iter().collect() })
    }
}

/// `None` for a line that is not JSON.
fn lines_of(bytes: &[u8]) -> impl Iterator<Item = Option<Value>> {
    let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    lines.map(|line| serde_json::from_str(&well_formed_json(line)).ok())
}

/// A large export has `conversations-000.json` and on.
fn is_list(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("conversations") && name.ends_with(".json"))
}

fn unzipped(bytes: &[u8]) -> Result<Vec<Conversation>, String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| error.to_string())?;
    let names: Vec<String> = archive.file_names().flatten().filter(|name| is_list(name)).map(String::from).collect();
    let (mut conversations, mut room) = (Vec::new(), MAX_UNPACKED_BYTES);
    for name in names {
        let (file, mut list) = (archive.by_name(&name).map_err(|error| error.to_string())?, Vec::new());
        room = room.checked_sub(file.size()).ok_or("its conversations are larger than the limit of 512 MiB")?;
        let size = file.size();
        file.take(size).read_to_end(&mut list).map_err(|error| error.to_string())?;
        conversations.extend(exports::read(&well_formed_json(&list))?);
    }
    Ok(conversations)
}

fn time_of(value: &Value) -> Option<Timestamp> {
    value.as_str().map_or_else(|| Timestamp::from_second(value.as_f64()? as i64).ok(), |time| time.parse().ok())
}

/// A message's content is a string, or a list of parts of which some are text.
fn texts_of(content: &Value) -> impl Iterator<Item = &str> {
    let is_text = |part: &&Value| matches!(part["type"].as_str(), Some("text" | "input_text" | "output_text"));
    let parts = content.as_array().into_iter().flatten();
    let texts = parts.filter_map(move |part| part.as_str().or_else(|| Some(part).filter(is_text)?["text"].as_str()));
    content.as_str().into_iter().chain(texts)
}

impl Conversation {
    /// What one speaker says between calls of tools is one turn.
    fn add(&mut self, speaker: &'static str, time: Option<Timestamp>, text: &str) {
        let day = |time: Option<Timestamp>| time.map(|time| time.as_second() / 86_400);
        match self.turns.last_mut() {
            _ if text.trim().is_empty() => {}
            Some(last) if last.speaker == speaker && day(last.time) == day(time) => {
                last.text.extend(["\n\n", text.trim()])
            }
            _ => self.turns.push(Turn { speaker, time, text: text.trim().into() }),
        }
    }

    fn write(&self, markdown: &mut String, level: &str, blank: &mut dyn FnMut(&str) -> String) {
        let texts: Vec<String> = self.turns.iter().map(|turn| blank(&turn.text.replace("\r\n", "\n"))).collect();
        let title =
            self.title.as_deref().filter(|title| !title.trim().is_empty()).map_or_else(|| texts[0].clone(), blank);
        let _ = writeln!(markdown, "{level} {}\n", shorten(&one_line(&title), TITLE_CHARS));
        for (turn, text) in self.turns.iter().zip(texts) {
            let time = turn.time.map_or(String::new(), |time| time.strftime(", %Y-%m-%d %H:%M").to_string());
            let _ = writeln!(markdown, "{level}# {}{time}\n\n{}", turn.speaker, within_a_turn(&text));
        }
    }
}

/// Nothing that was said may open a turn of its own, or run on into the next.
fn within_a_turn(text: &str) -> String {
    let (mut kept, mut fence) = (String::new(), None::<&str>);
    for line in text.lines() {
        let start = line.trim_start();
        let marks = ['`', '~'].map(|mark| &start[..start.len() - start.trim_start_matches(mark).len()]);
        let marks = marks.into_iter().find(|marks| marks.len() >= 3 && !start[marks.len()..].contains('`'));
        let heading = start.trim_start_matches('#').strip_prefix(' ').filter(|_| start.starts_with('#'));
        match (fence, marks, heading) {
            (None, None, Some(heading)) => kept += &format!("**{}**", heading.trim()),
            (None, None, None)
                if start.starts_with('<') || (!start.is_empty() && start.chars().all(|c| "=-".contains(c))) =>
            {
                kept += &format!("\\{start}")
            }
            _ => kept += line,
        }
        kept.push('\n');
        fence = match (fence, marks) {
            (Some(open), Some(marks)) if marks.starts_with(open) && start.trim_end() == marks => None,
            (open, marks) => open.or(marks),
        };
    }
    fence.map_or(kept.clone(), |open| format!("{kept}{open}\n"))
}
