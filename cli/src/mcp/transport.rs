//! Messages as lines of standard input and output. Every request gets a reply, even one that cannot be read.

use std::collections::HashSet;
use std::io::{self, BufRead, Write};
use std::sync::mpsc as blocking;

use lore_engine::text::well_formed_json;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

pub(super) struct Stdio {
    lines: mpsc::Receiver<Value>,
    /// A thread writes them, so that a client which is slow to read does not stop us from reading.
    replies: Option<(blocking::Sender<Value>, std::thread::JoinHandle<()>)>,
    /// The ids of the requests that have no reply yet.
    awaited: HashSet<String>,
}

impl Stdio {
    pub(super) fn open() -> Self {
        let ((sender, lines), (replies, to_write)) = (mpsc::channel(16), blocking::channel::<Value>());
        std::thread::spawn(move || {
            let lines =
                io::stdin().lock().split(b'\n').map_while(Result::ok).filter(|line| !line.trim_ascii().is_empty());
            let messages = lines.flat_map(|line| match serde_json::from_str(&well_formed_json(&line)) {
                Ok(Value::Array(batch)) if !batch.is_empty() => batch,
                parsed => vec![parsed.unwrap_or(Value::Null)],
            });
            messages.map(|message| sender.blocking_send(message)).take_while(Result::is_ok).for_each(drop)
        });
        let writer = std::thread::spawn(move || {
            to_write.into_iter().for_each(|reply| _ = io::stdout().write_all(format!("{reply}\n").as_bytes()))
        });
        Self { lines, replies: Some((replies, writer)), awaited: HashSet::new() }
    }

    fn write(&self, message: Value) {
        self.replies.iter().for_each(|(replies, _)| _ = replies.send(message.clone()));
    }

    fn take_in(&mut self, mut line: Value) -> Option<ClientJsonRpcMessage> {
        if line["method"] == "notifications/cancelled" {
            self.awaited.remove(&line["params"]["requestId"].to_string());
        }
        if let Some(arguments) = line.pointer_mut("/params/arguments").filter(|arguments| !arguments.is_object()) {
            // Some clients pass on the model's own text, and some send an empty list or string for no arguments.
            let is_empty = arguments.is_null() || *arguments == json!([]) || *arguments == "";
            let written =
                arguments.as_str().and_then(|text| serde_json::from_str(&well_formed_json(text.as_bytes())).ok());
            *arguments = written.unwrap_or(if is_empty { json!({}) } else { arguments.take() });
        }
        let (id, is_answer) = (line["id"].clone(), line.get("result").or(line.get("error")).is_some());
        let is_notification = line["method"].is_string() && line.get("id").is_none();
        let code = if line.is_null() { PARSE_ERROR } else { INVALID_REQUEST };
        match serde_json::from_value(line) {
            Ok(request @ ClientJsonRpcMessage::Request(_)) => {
                self.awaited.insert(id.to_string());
                Some(request)
            }
            parsed if is_notification || is_answer => parsed.ok(),
            _ => {
                let error = json!({"code": code, "message": "this is not a JSON-RPC 2.0 request"});
                self.write(json!({"jsonrpc": "2.0", "id": id, "error": error}));
                None
            }
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let message = json!(message);
        if message.get("method").is_none() {
            self.awaited.remove(&message["id"].to_string());
        }
        self.write(message);
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(line) = self.lines.recv().await {
            if let Some(message) = self.take_in(line) {
                return Some(message);
            }
        }
        // The end of the input would cancel the calls that are running. This is asked again after each reply.
        if !self.awaited.is_empty() {
            std::future::pending::<()>().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        if let Some((replies, writer)) = self.replies.take() {
            drop(replies);
            let _ = writer.join();
        }
    }
}
