//! The `conversations.json` that ChatGPT or Claude exports: a list of all of a person's chats.

use serde_json::Value;
use serde_json::value::RawValue;

use super::{Conversation, USER, texts_of, time_of};

pub(super) fn is_one(json: &str) -> bool {
    let items = json.trim_start().strip_prefix('[').unwrap_or_default();
    let first = serde_json::Deserializer::from_str(items).into_iter::<Value>().next().and_then(Result::ok);
    let is_node = |node: &Value| node.get("message").is_some();
    first.is_some_and(|chat| {
        chat["chat_messages"].is_array() || chat["mapping"].as_object().is_some_and(|nodes| nodes.values().any(is_node))
    })
}

pub(super) fn read(json: &str) -> Result<Vec<Conversation>, String> {
    let damaged = |error| format!("it is not a whole export ({error})");
    // One chat at a time, since parsed JSON takes many times the room of its text.
    let chats: Vec<&RawValue> = serde_json::from_str(json).map_err(damaged)?;
    let read = |chat: Value| if chat["mapping"].is_object() { of_chatgpt(&chat) } else { of_claude(&chat) };
    chats.into_iter().map(|chat| serde_json::from_str(chat.get()).map(read).map_err(damaged)).collect()
}

/// Its messages are a tree, with a branch for each edit and each retry. Only the one that was last shown is read.
fn of_chatgpt(chat: &Value) -> Conversation {
    let nodes = &chat["mapping"];
    let all = nodes.as_object().into_iter().flat_map(|nodes| nodes.values());
    let newest = || all.clone().max_by_key(|node| time_of(&node["message"]["create_time"]));
    let last = chat["current_node"].as_str().and_then(|id| nodes.get(id)).or_else(newest);
    let branch: Vec<&Value> =
        std::iter::successors(last, |node| nodes.get(node["parent"].as_str()?)).take(all.clone().count()).collect();

    let mut conversation = Conversation { title: chat["title"].as_str().map(String::from), ..Conversation::default() };
    for message in branch.into_iter().rev().map(|node| &node["message"]) {
        let speaker = match message["author"]["role"].as_str() {
            _ if message["metadata"]["is_visually_hidden_from_conversation"] == true => continue,
            Some("user") => USER,
            // Any other recipient is a tool.
            Some("assistant") if message["recipient"].as_str().is_none_or(|to| to == "all") => "ChatGPT",
            _ => continue,
        };
        let time = time_of(&message["create_time"]).or_else(|| time_of(&chat["create_time"]));
        texts_of(&message["content"]["parts"])
            .for_each(|text| conversation.add(speaker, time, &without_citations(text)));
    }
    conversation
}

/// ChatGPT marks what it cites with private characters, around names that mean nothing elsewhere.
fn without_citations(text: &str) -> String {
    let pieces = text.split('\u{e200}');
    pieces.map(|piece| piece.split_once('\u{e201}').map_or(piece, |(_, after)| after)).collect()
}

fn of_claude(chat: &Value) -> Conversation {
    let mut conversation = Conversation { title: chat["name"].as_str().map(String::from), ..Conversation::default() };
    for message in chat["chat_messages"].as_array().into_iter().flatten() {
        let speaker = if message["sender"] == "human" { USER } else { "Claude" };
        let time = time_of(&message["created_at"]).or_else(|| time_of(&chat["created_at"]));
        // `text` has a stand-in for each call of a tool, so it is only for exports that have no parts.
        let has_parts = message["content"].as_array().is_some_and(|parts| !parts.is_empty());
        texts_of(&message[if has_parts { "content" } else { "text" }])
            .for_each(|text| conversation.add(speaker, time, text));
        let pasted = message["attachments"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|file| file["extracted_content"].as_str());
        pasted.for_each(|text| conversation.add(speaker, time, text));
    }
    conversation
}
