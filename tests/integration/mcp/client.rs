//! A client of `lore mcp` that speaks raw JSON-RPC.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use lore_tests::{Lore, text};
use serde_json::{Value, json};

pub(super) const BUDGET: usize = 24_000;

/// Checks that every line is JSON-RPC, and that every reply of a tool is JSON within the budget.
pub(super) struct Client {
    pub server: Child,
    pub output: BufReader<ChildStdout>,
    budget: usize,
    sent: u64,
    /// Responses that came while another was awaited.
    pub early: HashMap<u64, Value>,
    pub greeting: Value,
    pub called: BTreeSet<String>,
}

impl Client {
    pub(super) fn of(lore: &Lore) -> Self {
        Self::start(lore.command(&["mcp"]), BUDGET)
    }

    pub(super) fn with_budget(lore: &Lore, budget: usize) -> Self {
        let mut command = lore.command(&["mcp"]);
        command.env("LORE_MCP_BUDGET", budget.to_string());
        Self::start(command, budget)
    }

    pub(super) fn start(mut command: Command, budget: usize) -> Self {
        let mut server = command.env("RUST_LOG", "trace").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client =
            Self { server, output, budget, sent: 0, early: [].into(), greeting: Value::Null, called: [].into() };
        let about = json!({"name": "human: test", "version": "1.0"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about});
        client.greeting = client.request("initialize", hello)["result"].take();
        client.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    pub(super) fn write(&mut self, line: &str) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub(super) fn send(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        self.write(&json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}).to_string());
        self.sent
    }

    pub(super) fn response(&mut self, id: u64) -> Value {
        while !self.early.contains_key(&id) {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line:?}"));
            assert_eq!(message["jsonrpc"], "2.0");
            self.early.insert(message["id"].as_u64().unwrap_or(0), message);
        }
        self.early.remove(&id).unwrap()
    }

    pub(super) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    pub(super) fn tools(&mut self) -> Value {
        self.request("tools/list", json!({}))["result"]["tools"].take()
    }

    pub(super) fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.called.insert(tool.into());
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub(super) fn part(&mut self, call: u64) -> Value {
        let result = self.response(call)["result"].take();
        let reply = text(&result["content"][0]["text"]);
        assert!(reply.len() <= self.budget, "{} bytes", reply.len());
        let reply: Value = serde_json::from_str(&reply).unwrap();
        assert!(reply["part"].as_u64() > Some(1) || result["isError"] != reply["ok"], "{result}");
        reply
    }

    pub(super) fn first_part(&mut self, tool: &str, arguments: Value) -> Value {
        let call = self.begin(tool, arguments);
        self.part(call)
    }

    /// Reads on from `whole` to the last part, and joins them as the manual says.
    pub(super) fn joined(&mut self, mut whole: Value) -> Value {
        let mut more = whole["more"].take();
        while !more.is_null() {
            let mut part = self.first_part("read_more", json!({"cursor": more["cursor"]}));
            let next = part["more"].take();
            join(&mut whole, part, &text(&more["cut_at"]).split('/').skip(1).collect::<Vec<_>>());
            more = next;
        }
        whole
    }

    #[track_caller]
    pub(super) fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let first = self.first_part(tool, arguments);
        assert_eq!(first["ok"], true, "{tool}: {first}");
        self.joined(first)["data"].take()
    }

    /// The cause and the next step.
    #[track_caller]
    pub(super) fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        let first = self.first_part(tool, arguments);
        let error = self.joined(first)["error"].take();
        assert_eq!(error["code"], code, "{tool}: {error}");
        format!("{}. {}.", text(&error["cause"]), text(&error["next_step"]))
    }

    /// Closes the server's input, and checks that it ends well with nothing more to say.
    pub(super) fn close(mut self) {
        drop(self.server.stdin.take());
        assert_eq!(std::io::read_to_string(self.output).unwrap(), "");
        assert!(self.server.wait().unwrap().success());
    }
}

fn join(whole: &mut Value, part: Value, cut_at: &[&str]) {
    let deeper = cut_at.get(1..).unwrap_or_default();
    match (whole, part) {
        (Value::String(text), Value::String(rest)) => text.push_str(&rest),
        (Value::Array(items), Value::Array(mut rest)) => {
            if !cut_at.is_empty() {
                join(items.last_mut().unwrap(), rest.remove(0), deeper);
            }
            items.extend(rest);
        }
        (Value::Object(fields), Value::Object(rest)) => {
            rest.into_iter().for_each(|(key, field)| join(fields.entry(key).or_insert(Value::Null), field, deeper));
        }
        (whole, part) => *whole = part,
    }
}
