//! `lore mcp`, driven over raw JSON-RPC.

mod client;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use lore_tests::{Lore, column, text};
use serde_json::{Value, json};

use self::client::{BUDGET, Client};
use crate::{bare, vault};

pub fn tools(lore: &Lore) -> Value {
    Client::of(lore).tools()
}

fn append(path: &str, claim: &str, quote: &str) -> Value {
    let concept = json!({"body": format!("{claim}[^a]"), "lore": {"evidence": [{"id": "a", "quote": quote}]}});
    json!({"action": "append", "target": {"path": path, "section": "Limits"}, "concept": concept})
}

fn prepared_run(client: &mut Client, source: &Value) -> Value {
    client.ok("compile_prepare", json!({"source_id": source}))["run"]["run_id"].take()
}

#[track_caller]
fn assert_plain(schema: &Value) {
    let allowed = ["type", "description", "properties", "required", "additionalProperties", "items", "enum", "minimum"];
    assert!(schema.as_object().unwrap().keys().all(|key| allowed.contains(&key.as_str())), "{schema}");
    match schema["type"].as_str() {
        Some("object") => schema["properties"].as_object().unwrap().values().for_each(assert_plain),
        Some("array") => assert_plain(&schema["items"]),
        Some("string" | "integer" | "boolean") => {}
        _ => panic!("no single type: {schema}"),
    }
    assert!(schema["enum"].as_array().into_iter().flatten().all(Value::is_string), "{schema}");
}

#[test]
fn the_tools_are_marked_and_described_and_their_schemas_are_plain() {
    let lore = bare();
    let mut client = Client::of(&lore);
    let (mut listed, manual) = (Vec::new(), include_str!("../../../docs/mcp.md"));
    for tool in client.tools().as_array().unwrap() {
        let (name, schema) = (text(&tool["name"]), &tool["inputSchema"]);
        assert_plain(schema);
        assert_eq!(schema["type"], "object");
        assert!(schema["properties"].as_object().unwrap().values().all(|field| field["description"].is_string()));
        // Some clients cut a description at 2 KB.
        assert!((100..2000).contains(&text(&tool["description"]).len()), "{name}");
        assert!(text(&client.greeting["instructions"]).contains(&format!("`{name}`")), "{name}");
        assert!(manual.contains(&format!("| `{name}` |")), "{name}");
        let marks = ["readOnly", "destructive", "idempotent", "openWorld"];
        let marks = marks.into_iter().filter(|mark| tool["annotations"][format!("{mark}Hint")].as_bool().unwrap());
        listed.push([name.as_str()].into_iter().chain(marks).collect::<Vec<_>>().join(" "));
    }
    let expected = [
        "context readOnly idempotent",
        "brief readOnly idempotent",
        "query readOnly idempotent",
        "search readOnly idempotent",
        "read readOnly idempotent",
        "list readOnly idempotent",
        "remember",
        "ingest destructive idempotent openWorld",
        "refresh destructive idempotent openWorld",
        "add_source idempotent openWorld",
        "compile_prepare",
        "compile_submit",
        "compile_apply destructive idempotent",
        "history readOnly idempotent",
        "withdraw_preview readOnly idempotent",
        "withdraw destructive idempotent",
        "undo destructive idempotent",
        "lint readOnly idempotent",
        "read_more readOnly idempotent",
    ];
    assert_eq!(listed, expected);
    client.close();
}

#[test]
fn an_agent_remembers_compiles_answers_and_withdraws() {
    let lore = vault();
    let mut client = Client::of(&lore);
    let fact = json!({"text": "Label requests are retried with backoff.", "title": "Retries", "page": null});
    let page = text(&client.ok("remember", fact)["page"]);
    let before = lore.pages();

    lore.write("Carrier spec.md", "# Carrier\n\nLabel requests are retried up to five times.\n");
    let source = client.ok("add_source", json!({"location": "~/Carrier spec.md"}))["source"]["source_id"].take();
    let prepared = client.ok("compile_prepare", json!({"source_id": source}));
    let (run, candidate) = (&prepared["run"]["run_id"], &prepared["packet"]["candidates"][0]);
    assert!(candidate["path"] == page && text(&candidate["body"]).contains("with backoff"), "{prepared}");
    let set =
        |quote| json!({"run_id": run, "summary": "Limits", "changes": [append(&page, "Five retries at most.", quote)]});
    assert!(client.refused("compile_submit", set("up to nine times"), "validation_failed").contains("up to five"));
    assert!(text(&client.ok("compile_submit", set("up to five times"))["diff"]).contains("+Five retries at most."));
    assert!(lore.pages() == before);
    let applied = client.ok("compile_apply", json!({"run_id": run}))["transaction"].take();
    assert_eq!(client.ok("compile_apply", json!({"run_id": run}))["transaction"], applied);
    assert!(
        client.refused("compile_prepare", json!({"source_id": source}), "already_compiled").contains("`recompile`")
    );

    let found =
        client.ok("query", json!({"question": "How many retries do label requests get?"}))["wiki_candidates"][0].take();
    assert!(text(&found["body"]).contains("Five retries at most.[^a]"), "{found}");
    let evidence = found["frontmatter"]["lore"]["evidence"].as_array().unwrap().iter().find(|item| item["id"] == "a");
    let cited = json!({"source_id": evidence.unwrap()["source_id"], "locator": evidence.unwrap()["locator"]});
    assert_eq!(client.ok("read", cited)["content"], "Label requests are retried up to five times.");
    let entry = client.ok("history", json!({"page": "Retries"}))[0].take();
    assert_eq!((&entry["id"], &entry["actor"]), (&applied, &json!("human--test/1.0")));
    assert!(text(&client.ok("history", json!({"transaction": applied}))["diff"]).contains("+Five retries"));

    let listed = client.ok("list", json!({"what": "sources", "containing": "/carrier spec"}));
    assert_eq!(column(&listed, "source_id"), [text(&source)]);
    let blamed = client.ok("read", json!({"page": "Retries", "blame": true}));
    assert!(blamed.as_array().unwrap().iter().any(|block| block["sources"] == json!([source])), "{blamed}");
    assert!(text(&client.ok("withdraw_preview", json!({"source_id": source}))["diff"]).contains("-Five retries"));
    assert!(lore.read("retries").contains("Five retries"));
    assert_eq!(client.ok("withdraw", json!({"source_id": source}))["changed_pages"], json!([page]));
    assert!(lore.pages() == before);
    assert!(text(&client.ok("read", json!({"page": page, "at": applied}))["body"]).contains("Five retries"));
    client.close();
    lore.verify();
}

#[test]
fn previews_and_discarded_runs_write_nothing() {
    let lore = vault();
    let mut client = Client::of(&lore);
    let source =
        client.ok("add_source", json!({"text": "Herons wade.", "title": "Birds"}))["source"]["source_id"].take();
    let (before, run) = (lore.tree(), prepared_run(&mut client, &source));
    let changes = [append("wiki/pages/herons.md", "They wade.", "Herons wade.")];
    client.ok("compile_submit", json!({"run_id": run, "summary": "Herons", "changes": changes}));
    client.ok("compile_apply", json!({"run_id": run, "discard": true}));
    client.refused("compile_apply", json!({"run_id": run}), "invalid_run_state");
    assert_eq!(column(&client.ok("list", json!({"what": "runs"})), "status"), ["cancelled"]);

    let inputs = [lore.write("owls.md", "# Owls\n\nOwls hunt at night, and swallow their prey whole.\n")];
    assert!(text(&client.ok("ingest", json!({"inputs": inputs}))["diff"]).contains("hunt at night"));
    assert!(lore.tree() == before);
    assert_eq!(client.ok("ingest", json!({"inputs": inputs, "apply": true}))["sources"], 1);
    assert_eq!(client.ok("ingest", json!({"inputs": inputs, "apply": true}))["unchanged"], 1);
    assert!(lore.hits("prey").contains(&"owls".into()));
    client.close();
}

#[test]
fn with_no_vault_every_tool_answers_and_remember_makes_one() {
    let lore = bare();
    let mut command = lore.plain();
    command.arg("mcp").env("LORE_ACTOR", "my-agent/2");
    let mut client = Client::start(command, BUDGET);
    for (tool, arguments) in [
        ("context", json!({"question": "herons"})),
        ("brief", json!({})),
        ("refresh", json!({})),
        ("undo", json!({"transaction": "ff"})),
        ("query", json!({"question": "herons"})),
        ("search", json!({"query": "herons"})),
        ("read", json!({"page": "herons"})),
        ("list", json!({"what": "flags"})),
        ("add_source", json!({"text": "Herons wade."})),
        ("compile_prepare", json!({"source_id": "src_1"})),
        ("compile_submit", json!({"run_id": "run_1", "summary": "None", "changes": []})),
        ("compile_apply", json!({"run_id": "run_1"})),
        ("history", json!({})),
        ("withdraw_preview", json!({"source_id": "src_1"})),
        ("withdraw", json!({"source_id": "src_1"})),
        ("lint", json!({})),
    ] {
        assert!(client.refused(tool, arguments, "vault_not_found").contains("Ask the user to run `lore init`"));
    }
    client.refused("read_more", json!({"cursor": "more_1.2"}), "invalid_argument");
    client.refused("ingest", json!({"inputs": [lore.home.join("absent.md")]}), "source_not_found");
    let remembered = client.first_part("remember", json!({"text": "Herons wade."}));
    assert!(text(&remembered["notices"][0]).starts_with("Made a new vault"), "{remembered}");
    let history = client.first_part("history", json!({}));
    assert_eq!((&history["data"][0]["actor"], &history["notices"]), (&json!("my-agent/2"), &Value::Null));
    assert_eq!(BTreeSet::from_iter(column(&client.tools(), "name")), client.called);
    client.close();
}

#[test]
fn mistakes_are_tool_errors_that_say_what_to_do() {
    let lore = vault();
    let (mut client, before) = (Client::of(&lore), lore.tree());
    lore.write("notes.md", "It is in the server's working folder.");
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    for (tool, arguments, code, words) in [
        ("search", json!({"words": "x"}), "invalid_argument", "expected one of `query`"),
        ("search", json!({}), "invalid_argument", "missing field `query`"),
        ("search", json!({"query": "x", "limit": "few"}), "invalid_argument", "limit: invalid type"),
        ("search", json!({"query": "x", "limit": 0}), "invalid_argument", "whole number from 1"),
        ("search", json!({"query": "x", "limit": token}), "sensitive_content_detected", "Call `search` again"),
        ("list", json!({"what": "🦀".repeat(30_000)}), "invalid_argument", "what: unknown"),
        ("lint", json!({"fix": true}), "invalid_argument", "`fix`"),
        ("query", json!({"question": " "}), "invalid_argument", "empty"),
        ("read", json!({"page": "a", "source_id": "b"}), "invalid_argument", "Give `page`"),
        ("read", json!({"page": "🦀".repeat(30_000)}), "page_not_found", "Call `list`, or `search`"),
        ("read", json!({"page": "../lore.yaml"}), "path_escapes_vault", "Call `list` for pages"),
        ("withdraw", json!({"source_id": ""}), "source_not_found", "Call `list` for sources"),
        ("compile_apply", json!({"run_id": "run_0"}), "compile_run_not_found", "Call `list` for runs"),
        ("history", json!({"transaction": "ffff"}), "transaction_not_found", "Call `history`"),
        ("add_source", json!({"location": "notes.md"}), "invalid_argument", "absolute path"),
        ("ingest", json!({"inputs": ["*.md"], "apply": true}), "invalid_argument", "absolute path"),
        ("ingest", json!({"inputs": []}), "invalid_argument", "at least one"),
        ("remember", json!({"text": token}), "sensitive_content_detected", "the text"),
    ] {
        let message = client.refused(tool, arguments, code);
        assert!(message.contains(words) && !message.contains(&token), "{tool}: {message}");
    }
    // It must not take the protocol's messages for a source.
    #[cfg(unix)]
    assert_eq!(client.first_part("add_source", json!({"location": "/dev/stdin"}))["ok"], false);
    assert_eq!(client.request("tools/call", json!({"name": "purge"}))["error"]["code"], -32602);
    client.write("not JSON");
    assert_eq!(client.ok("lint", json!({}))["findings"], json!([]));
    assert!(lore.tree() == before);
    client.close();

    let error = Lore::reply(lore.command(&["mcp"]).env("LORE_MCP_BUDGET", "12"));
    assert_eq!((error.exit, &error.json["error"]["code"]), (2, &json!("invalid_argument")));
    let unused = lore.command(&["mcp"]).output().unwrap();
    assert!(unused.status.success() && unused.stdout.is_empty() && unused.stderr.is_empty());
}

#[test]
fn two_hundred_long_pages_that_share_a_word_are_all_reached_within_the_budget() {
    let lore = vault();
    for page in 0..200 {
        let paragraph = format!("Parcel {page} {}\n\n", "transportation ".repeat(330));
        lore.write(&format!("vault/wiki/pages/p{page}.md"), format!("# Depot {page}\n\n{}", paragraph.repeat(10)));
    }
    let mut client = Client::of(&lore);
    let packet = client.first_part("query", json!({"question": "parcel"}));
    assert!(packet["more"].is_null() && packet["data"]["wiki_candidates"][0]["truncated"] == true);
    assert_eq!(client.ok("search", json!({"query": "parcel"}))["has_more_hits"], true);
    let found = client.ok("search", json!({"query": "parcel", "limit": 200}));
    assert_eq!(
        (BTreeSet::from_iter(column(&found["hits"], "path")).len(), &found["has_more_hits"]),
        (200, &json!(false))
    );
    assert_eq!(client.ok("read", json!({"page": "Depot 7"}))["body"], lore.read("p7").trim_end_matches('\n'));
    let source = client.ok("add_source", json!({"text": "Depot parcel transportation."}))["source"]["source_id"].take();
    let prepared = client.first_part("compile_prepare", json!({"source_id": source}));
    assert!(prepared["more"].is_null() && prepared["data"]["packet"]["candidates"][0]["path"].is_string());
    client.close();
}

#[test]
fn parts_join_to_exactly_what_the_command_line_gives() {
    let lore = vault();
    let mut client = Client::with_budget(&lore, 4000);
    let lines: Vec<_> =
        (0..60).map(|n| format!("Line {n}: {}end.", "缓存 \"🦀\" \\ \t é ".repeat(n * n % 400))).collect();
    let words = lines.join("\n\n");
    let source = client.ok("add_source", json!({"text": words}))["source"]["source_id"].take();
    assert_eq!(client.ok("read", json!({"source_id": source}))["content"], words);

    let first = client.first_part("compile_prepare", json!({"source_id": source}));
    let (run, cursor) = (first["data"]["run"]["run_id"].clone(), json!({"cursor": first["more"]["cursor"]}));
    let (second, shown) = (client.first_part("read_more", cursor.clone()), lore.ok(&["compile", "show", &text(&run)]));
    assert!(client.joined(first)["data"] == shown);
    let changes = [append("wiki/pages/long.md", &words, "Line 0: end.")];
    let diff =
        client.ok("compile_submit", json!({"run_id": run, "summary": "Long", "changes": changes}))["diff"].take();
    assert!(diff == lore.ok(&["diff", &text(&run)]));
    client.ok("compile_apply", json!({"run_id": run}));
    assert!(client.ok("read", json!({"page": "long", "blame": true})) == lore.ok(&["wiki", "blame", "long"]));
    assert_eq!(client.first_part("read_more", cursor), second);

    // A key that no part has room for.
    lore.write("vault/wiki/pages/odd.md", format!("---\n? {}\n: 1\n---\nOdd.\n", "k".repeat(5000)));
    let first = client.first_part("read", json!({"page": "odd"}));
    let whole: Value = serde_json::from_str(&text(&client.joined(first)["json"])).unwrap();
    assert!(whole["data"]["frontmatter"] == lore.ok(&["wiki", "show", "odd"])["frontmatter"]);
    client.close();
}

#[test]
fn nested_replies_join_wherever_the_budget_cuts_them() {
    let lore = vault();
    let item =
        |n: usize| json!({"a/b~": [[n], [], {}, null, ["\"é".repeat(n * n * 7 % 1900)]], "z": "\u{1}".repeat(n * 41)});
    let nested: Vec<_> = (0..24).map(item).collect();
    lore.write("vault/wiki/pages/nest.md", format!("---\nnested: {}\n---\nNest.\n", json!(nested)));
    for budget in (4000..9000).step_by(499) {
        let mut client = Client::with_budget(&lore, budget);
        assert!(client.ok("read", json!({"page": "nest"}))["frontmatter"]["nested"] == json!(nested), "{budget}");
        client.close();
    }
}

#[test]
fn parallel_calls_and_the_command_line_share_the_vault() {
    let lore = vault();
    let mut client = Client::of(&lore);
    let fact = |n| json!({"text": format!("Gate {n} opens at dawn."), "title": "Gates"});
    let calls: Vec<_> = (0..8).map(|n| client.begin("remember", fact(n))).collect();
    lore.ok(&["remember", "Gate 8 opens at dawn.", "--title", "Gates"]);
    calls.into_iter().for_each(|call| assert_eq!(client.part(call)["ok"], true));
    let lock = std::fs::File::open(lore.root.join(".lore/mutation.lock")).unwrap();
    lock.try_lock().unwrap();
    drop(lock);
    lore.edit("gates", "Gate 0 opens at dawn", "Gate 0 opens at dusk");
    let body = text(&client.ok("read", json!({"page": "Gates"}))["body"]);
    assert!((1..=8).all(|n| body.contains(&format!("Gate {n} opens at dawn"))) && body.contains("dusk"), "{body}");

    // A call that is under way when the input closes is finished.
    client.begin("remember", fact(9));
    drop(client.server.stdin.take());
    assert!(client.server.wait().unwrap().success());
    assert!(lore.read("gates").contains("Gate 9"));
    lore.verify();
}

#[test]
fn a_slow_download_holds_up_nothing_else() {
    let (lore, site) = (vault(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut client = Client::of(&lore);
    let slow = client.begin("add_source", json!({"location": format!("http://{}/a.txt", site.local_addr().unwrap())}));
    let (mut connection, _) = site.accept().unwrap();
    BufReader::new(&connection).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).for_each(drop);
    assert_eq!(client.request("ping", json!({}))["result"], json!({}));
    client.ok("remember", json!({"text": "Owls hunt."}));
    assert!(client.early.is_empty());
    write!(connection, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 12\r\n\r\nHerons wade.")
        .unwrap();
    assert_eq!(client.part(slow)["data"]["source"]["kind"], "web");
    client.close();
}

#[test]
fn arguments_are_read_as_models_write_them_and_every_request_is_answered() {
    let lore = vault();
    let mut client = Client::of(&lore);
    let old =
        client.first_part("remember", json!({"text": "Vans leave at 6.", "page": "Depot", "title": "", "project": 7}));
    let new = json!({"text": "Vans leave at 7.", "replaces": old["data"]["source"]["source_id"], "cite": ""});
    let new = client.first_part("remember", new.to_string().into());
    let asked =
        json!({"question": "vans", "budget": "2000", "include_inactive": "False", "project": "7", "since": null});
    assert_eq!(column(&client.first_part("context", asked)["data"]["passages"], "text"), ["Vans leave at 7."]);
    assert_eq!(client.first_part("undo", json!({"transaction": new["data"]["transaction"], "dry_run": 0}))["ok"], true);
    assert_eq!(
        column(&client.first_part("brief", json!({"project": "7", "budget": 900.0}))["data"]["facts"], "text"),
        ["Vans leave at 6."]
    );
    let note = lore.write("note.md", "Tugs are green.");
    assert_eq!(client.first_part("ingest", json!({"inputs": note, "apply": "true"}))["data"]["sources"], 1);
    lore.write("note.md", "Tugs are blue now.");
    assert_eq!(client.first_part("refresh", json!({"apply": true}))["data"]["pages_updated"], 1);
    assert_eq!(client.first_part("lint", json!([]))["ok"], true);

    client.write(r#"{"jsonrpc":"2.0","id":90,"method":"tools/call","params":{"name":"remember","arguments":{"text":"Icy \ud83d"}}}"#);
    assert_eq!(client.part(90)["ok"], true);
    client.write(r#"[{"id":91,"method":7},{"jsonrpc":"2.0","id":92,"method":"tools/call","params":{"name":3}}]"#);
    assert!([91, 92].iter().all(|id| client.response(*id)["error"].is_object()));
}

#[test]
fn a_long_call_sends_progress_and_a_cancelled_one_writes_nothing() {
    let (lore, server) = (vault(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (before, mut client) = (lore.tree(), Client::start(lore.online(&["mcp"]), BUDGET));
    let inputs = [lore.write("note.md", "Tugs are green."), format!("http://{}/slow", server.local_addr().unwrap())];
    let call =
        json!({"name": "ingest", "arguments": {"inputs": inputs, "apply": true}, "_meta": {"progressToken": "p"}});
    let (call, (page, _), mut line) = (client.send("tools/call", call), server.accept().unwrap(), String::new());
    client.output.read_line(&mut line).unwrap();
    assert!(line.contains("notifications/progress") && line.contains("of 2 files"), "{line}");

    client.write(
        &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call}}).to_string(),
    );
    let ping = client.send("ping", json!({}));
    client.output.by_ref().lines().find(|line| line.as_ref().unwrap().contains(&format!("\"id\":{ping}")));
    drop((page, server, client.server.stdin.take()));
    assert!(client.server.wait().unwrap().success() && lore.tree() == before);
}
