//! The model's settings, and each provider's faults, as `ask` meets them.

use std::net::TcpListener;

use lore_tests::{Lore, ModelServer, Reply, Request, Response, text, tree};
use serde_json::{Value, json};

use crate::ask::items;
use crate::vault;

const PROVIDERS: [&str; 2] = ["openai", "anthropic"];
const ANSWER: &str = r#"{"statements": [{"text": "In trees.", "passages": [1]}]}"#;

/// A faulty response, and words that its error must have.
type Fault = (fn() -> Response, &'static str);

fn wiki() -> Lore {
    let lore = vault();
    let facts: Vec<String> = (1..=8).map(|n| format!("Herons nest in colony {n}, up in the trees.")).collect();
    std::fs::write(lore.page("heron"), facts.join("\n\n")).unwrap();
    lore
}

fn ask(lore: &Lore, settings: &[(&str, &str)]) -> Reply {
    Lore::reply(lore.command(&["ask", "where do herons nest?"]).envs(settings.iter().copied()))
}

/// The reply's `data` or its `error`, and the requests that it took.
fn through(
    lore: &Lore,
    settings: &[(&str, &str)],
    answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> (Value, Vec<Request>) {
    let (server, mut command) = (ModelServer::start(answer), lore.command(&["ask", "where do herons nest?", "--save"]));
    let Reply { exit, mut json } = Lore::reply(server.configure(&mut command).envs(settings.iter().copied()));
    assert!(!json.to_string().contains(&ModelServer::KEY[9..]), "{json}");
    (json[if exit == 0 { "data" } else { "error" }].take(), server.requests())
}

fn ends_with(reason: &str) -> Response {
    let usage = json!({"prompt_tokens": 7, "completion_tokens": 1, "total_tokens": 10});
    Response::status(200, json!({"choices": [{"finish_reason": reason}], "usage": usage}))
}

#[track_caller]
fn fails_with(error: &Value, words: &str) {
    assert!(error["code"] == "model_failed" && text(&error["message"]).contains(words), "{error}");
}

#[test]
fn each_protocol_is_spoken_as_its_reference_describes() {
    let lore = wiki();
    let chatty =
        |_: &Request| Response::says(format!("<think>{{\"statements\": []}}</think>Here:\n```json\n{ANSWER}\n```"));
    let (data, requests) = through(&lore, &[], chatty);
    let Request { path, headers, body, .. } = &requests[0];
    assert_eq!([&data["answer"], &data["model"], &body["model"]], ["In trees. [1]", "test-model", "test-model"]);
    assert_eq!([path, &headers["authorization"]], ["/v1/chat/completions", &format!("Bearer {}", ModelServer::KEY)]);
    assert_eq!(body["response_format"]["json_schema"]["strict"], true);

    let (data, requests) = through(&lore, &[("LORE_MODEL_PROVIDER", "anthropic")], chatty);
    let Request { path, headers, body, .. } = &requests[0];
    assert_eq!(data["tokens"], json!({"calls": 1, "input_tokens": 100, "output_tokens": 20}));
    assert_eq!(
        [path, &headers["x-api-key"], &headers["anthropic-version"]],
        ["/v1/messages", ModelServer::KEY, "2023-06-01"]
    );
    assert!(body["output_config"]["format"]["type"] == "json_schema" && body["max_tokens"] == 32_000, "{body}");
}

#[test]
fn a_busy_server_is_waited_for_as_long_as_it_asks() {
    let lore = wiki();
    let limited = || Response::error(429, "rate_limit_error", "Slow down");
    let asks: [fn(Response) -> Response; 4] = [
        |_| Response::status(429, json!([{"error": {"code": 429, "details": [{"retryDelay": "109.5s"}]}}])),
        |busy| busy.header("Retry-After", "110"),
        |busy| {
            busy.header("Date", "Sun, 06 Nov 1994 08:49:00 GMT").header("Retry-After", "Sun, 06 Nov 1994 08:50:50 GMT")
        },
        |_| Response::error(529, "overloaded_error", "Overloaded").header("retry-after-ms", "110000"),
    ];
    for ask in asks {
        let waits = lore.write("waits", "");
        let answer = move |request: &Request| if request.index == 0 { ask(limited()) } else { Response::says(ANSWER) };
        let (data, requests) = through(&lore, &[("LORE_TEST_WAITS", &waits)], answer);
        // No time passes here, so the usual pause adds to the wait that it would be a part of.
        let waited: f64 =
            std::fs::read_to_string(waits).unwrap().lines().map(|line| line.parse::<f64>().unwrap()).sum();
        assert!(
            data["answer"] == "In trees. [1]" && requests.len() == 2 && (60.0..=111.0).contains(&waited),
            "{waited}"
        );
    }

    let (error, requests) = through(&lore, &[], move |_| limited().header("Retry-After", "86400"));
    fails_with(&error, "86400 s");
    assert_eq!(requests.len(), 1);
}

#[test]
fn faults_that_may_pass_are_retried_within_bounds() {
    let lore = wiki();
    let faults: [Fault; 4] = [
        (|| ends_with("insufficient_system_resource"), "insufficient_system_resource"),
        (|| Response::status(502, "<html>Bad gateway</html>"), "502"),
        (Response::hangs_up, "broke off"),
        (|| Response::status(200, "{\"choices\": ["), "other than a completion"),
    ];
    for (fault, words) in faults {
        let settings = [("LORE_MODEL_RETRIES", "1")];
        let (error, requests) = through(&lore, &settings, move |_| fault());
        fails_with(&error, words);
        assert_eq!(requests.len(), 2, "{words}");
        let (data, _) =
            through(&lore, &settings, move |it| if it.index == 0 { fault() } else { Response::says(ANSWER) });
        assert_eq!(data["answer"], "In trees. [1]", "{words}");
    }
    fails_with(&through(&lore, &[("LORE_MODEL_TIMEOUT", "0.05")], |_| Response::never()).0, "did not answer within");
}

#[test]
fn faults_that_will_not_pass_are_not_retried_and_never_show_the_key() {
    let (lore, elsewhere) = (wiki(), ModelServer::start(|_| Response::says(ANSWER)));
    for provider in PROVIDERS.map(|name| [("LORE_MODEL_PROVIDER", name)]) {
        let faults: [Fault; 7] = [
            (|| Response::status(400, json!({"error": {"code": "content_filter", "message": "Filtered"}})), "Filtered"),
            (
                || {
                    Response::status(
                        429,
                        json!({"error": {"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}}),
                    )
                },
                "429",
            ),
            (|| Response::error(401, "authentication_error", ModelServer::KEY), "refused the API key"),
            (
                || Response::error(403, "denied", &format!("No {0}, {1}", ModelServer::KEY, &ModelServer::KEY[5..])),
                "403",
            ),
            (|| Response::error(404, "not_found_error", "model: test-model"), "no such model"),
            (|| Response::error(429, "insufficient_quota", "Check your plan"), "Check your plan"),
            (Response::refuses, "refused"),
        ];
        for (fault, words) in faults {
            let (error, requests) = through(&lore, &provider, move |_| fault());
            fails_with(&error, words);
            assert_eq!(requests.len(), 1, "{words}");
        }
        let target = format!("{}/v1/messages", elsewhere.url);
        fails_with(
            &through(&lore, &provider, move |_| Response::status(307, "").header("Location", &target)).0,
            "redirects",
        );
        let (error, requests) = through(&lore, &provider, |_| Response::cut_off(&ANSWER[..40]));
        fails_with(&error, "cut off");
        assert!(requests.len() == 2 && !lore.root.join("wiki/analyses").exists());
    }
    assert!(elsewhere.requests().is_empty());

    let (data, _) = through(&lore, &[], |_| Response::says(ANSWER.replace("trees", ModelServer::KEY)));
    assert_eq!(data["answer"], "In [key]. [1]");
    assert!(tree(&lore.home, &["."]).values().all(|bytes| !String::from_utf8_lossy(bytes).contains(ModelServer::KEY)));

    let closed = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let settings = [("LORE_MODEL", "m"), ("LORE_MODEL_URL", &closed), ("LORE_MODEL_RETRIES", "0")];
    fails_with(&ask(&lore, &settings).json["error"], "cannot be reached");
}

#[test]
fn a_request_is_reshaped_until_the_server_takes_it() {
    let lore = wiki();
    let refused = |message: &str| Response::error(400, "invalid_request_error", message);
    for provider in PROVIDERS {
        let (data, requests) = through(&lore, &[("LORE_MODEL_PROVIDER", provider)], move |request| {
            let has = |key: &str| request.body.get(key).is_some();
            let limit = request.body["max_tokens"].as_u64().or(request.body["max_completion_tokens"].as_u64());
            match () {
                () if has("max_tokens") && !request.is_anthropic() => {
                    refused("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
                }
                () if limit > Some(4096) => refused("max_tokens is too large for this model"),
                () if has("response_format") || has("output_config") => refused("Extra inputs are not permitted"),
                () if items(request).len() > 2 => refused("prompt is too long: 900 tokens > 512 maximum"),
                () => Response::says(ANSWER),
            }
        });
        assert_eq!((&data["answer"], &data["tokens"]["calls"]), (&json!("In trees. [1]"), &json!(1)), "{data}");
        assert!(requests.last().unwrap().text().contains("\"statements\""), "the schema is still spelled out");
    }
    let (error, requests) = through(&lore, &[], |_| Response::too_long());
    fails_with(&error, "context window");
    assert_eq!(requests.iter().map(|request| items(request).len()).collect::<Vec<_>>(), [8, 4, 2, 1]);
    let (_, requests) = through(&lore, &[("LORE_MODEL_CONTEXT_TOKENS", "512")], |_| Response::says(ANSWER));
    assert!(items(&requests[0]).len() < 8 && requests[0].body["max_tokens"] == 256);
}

#[test]
fn a_model_that_thinks_gets_more_room_and_every_call_is_counted() {
    let lore = wiki();
    let limits = |requests: Vec<Request>| Vec::from_iter(requests.iter().map(|it| it.body["max_tokens"].clone()));
    let starved: [fn() -> Response; 2] = [
        || Response::cut_off(""),
        || Response::error(400, "invalid_request_error", "Try again with higher max_tokens."),
    ];
    for starved in starved {
        let thinker = move |request: &Request| match request.body["max_tokens"].as_u64() {
            Some(..50_000) => starved(),
            Some(65_537..) => Response::error(400, "invalid_request_error", "max_tokens is too large"),
            _ => Response::says(ANSWER),
        };
        let (data, requests) = through(&lore, &[], thinker);
        assert!(data["tokens"]["calls"] == 2 && limits(requests) == [32_000, 128_000, 64_000], "{data}");
        let (error, requests) = through(&lore, &[("LORE_MODEL_MAX_OUTPUT_TOKENS", "900")], thinker);
        fails_with(&error, "cut off");
        assert_eq!(limits(requests), [900, 900]);
    }
    let (data, _) = through(&lore, &[], |it| if it.index == 0 { ends_with("aborted") } else { Response::says(ANSWER) });
    assert_eq!(data["tokens"], json!({"calls": 2, "input_tokens": 107, "output_tokens": 23}));
    let terse = |it: &Request| match it.body["max_tokens"].as_u64() {
        Some(4097..) => Response::error(422, "validation", "Input validation error"),
        _ => Response::says(ANSWER),
    };
    assert_eq!(through(&lore, &[], terse).0["answer"], "In trees. [1]");
    let (error, requests) = through(&lore, &[], |_| ends_with("content_filter"));
    assert!(text(&error["message"]).contains("content filter") && requests.len() == 1, "{error}");
}

#[test]
fn effort_is_sent_in_each_protocols_way_and_never_dropped_in_silence() {
    let lore = wiki();
    for (provider, place) in PROVIDERS.into_iter().zip(["/reasoning_effort", "/output_config/effort"]) {
        let settings = [("LORE_MODEL_PROVIDER", provider), ("LORE_MODEL_EFFORT", "Low")];
        let (error, requests) = through(&lore, &settings, |_| Response::error(400, "invalid", "No effort parameter"));
        fails_with(&error, "No effort parameter");
        assert!(requests.len() == 1 && requests[0].body.pointer(place) == Some(&json!("low")));
    }
    assert_eq!(
        through(&lore, &[("LORE_MODEL_EFFORT", "lots")], |_| Response::never()).0["code"],
        "invalid_user_config"
    );
}

#[cfg(unix)]
#[test]
fn a_command_reads_the_prompt_on_standard_input() {
    let lore = wiki();
    let with = |script: &str| {
        let command = format!("sh '{}' '$HOME; x'", lore.write("my model.sh", script));
        let limit = if script.contains("sleep") { "0.05" } else { "600" };
        ask(&lore, &[("LORE_MODEL_COMMAND", &command), ("LORE_MODEL_TIMEOUT", limit), ("LORE_MODEL_RETRIES", "0")]).json
    };
    assert_eq!(
        with(&format!("cat > prompt; echo \"$1\" >> prompt; echo '{ANSWER}'"))["data"]["answer"],
        "In trees. [1]"
    );
    let prompt = std::fs::read_to_string(lore.home.join("prompt")).unwrap();
    assert!(prompt.contains("colony 1") && prompt.ends_with("where do herons nest?\n$HOME; x\n"), "{prompt}");
    fails_with(&with("echo Please log in >&2; exit 1")["error"], "Please log in");
    fails_with(&with("exec sleep 3000")["error"], "did not answer");
    fails_with(&with("true")["error"], "empty");
    fails_with(&ask(&lore, &[("LORE_MODEL_COMMAND", "./no-such-model")]).json["error"], "cannot be run");
}

#[test]
fn settings_come_from_the_users_file_under_the_environment() {
    let (lore, server) = (wiki(), ModelServer::start(|_| Response::says(ANSWER)));
    let configure = |settings: &str| lore.write(".config/lore/config.yaml", settings.replace("URL", &server.url));
    #[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has these permissions"))]
    let file = configure("model:\n  name: filed\n  url: URL\n  api_key: from-the-file\n  max_output_tokens: 900\n");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
        lore.ok(&["vault", "use", "vault"]);
        assert_eq!(std::fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_eq!(ask(&lore, &[("LORE_MODEL", "")]).json["data"]["model"], "filed");
    assert_eq!(ask(&lore, &[("LORE_MODEL", "exported")]).json["data"]["model"], "exported");
    let Request { path, body, headers, .. } = &server.requests()[1];
    assert!(path == "/v1/chat/completions" && body["max_tokens"] == 900 && headers["authorization"].ends_with("file"));

    let mistakes = [
        ("model:\n  url: URL\n", "has no name"),
        ("model:\n  name: m\n", "no url"),
        ("model:\n  name: m\n  url: localhost:1\n", "model.url"),
        ("model:\n  name: m\n  url: URL\n  provider: other\n", "openai, anthropic or command"),
        ("model:\n  name: m\n  url: URL\n  parallel: 0\n", "from 1 to 64"),
        ("model:\n  name: m\n  url: URL\n  timeout: soon\n", "seconds"),
        ("model:\n  name: m\n  url: URL\n  api_key: Bearer hunter2\n", "holds a space"),
        ("model:\n  name: m\n  base_url: URL\n", "no setting `base_url`"),
        ("model:\n  provider: command\n", "LORE_MODEL_COMMAND"),
        ("model:\n  command: agent | tee log\n", "needs a shell"),
        ("model:\nname: m\nurl: URL\n", "indent"),
    ];
    for (settings, words) in mistakes {
        configure(settings);
        let error = ask(&lore, &[]).json["error"].take();
        let message = text(&error["message"]);
        assert!(
            error["code"] == "invalid_user_config" && message.contains(words) && !message.contains("hunter2"),
            "{message}"
        );
    }
    assert_eq!(server.requests().len(), 2);
}

/// `docs/models.md` says how to start the server.
#[test]
#[ignore = "needs a llama-server at LORE_TEST_LLAMA_URL"]
fn both_protocols_work_against_a_real_llama_server() {
    let url = std::env::var("LORE_TEST_LLAMA_URL").expect("LORE_TEST_LLAMA_URL is the server's address");
    let lore = wiki();
    for provider in PROVIDERS {
        let run = |question: &str, key: &str, limit: &str| {
            let mut command = lore.command(&["ask", question]);
            command.envs([("LORE_MODEL", "any"), ("LORE_MODEL_URL", &url), ("LORE_MODEL_PROVIDER", provider)]);
            Lore::reply(command.envs([("LORE_MODEL_API_KEY", key), ("LORE_MODEL_MAX_OUTPUT_TOKENS", limit)])).json
        };
        let question = "where do herons nest?";
        fails_with(&run(question, "a-wrong-key", "1")["error"], "refused the API key");
        fails_with(&run(question, "local-test-key", "1")["error"], "cut off");
        let too_long = format!("{question} {}", "herons nest ".repeat(2000));
        fails_with(&run(&too_long, "local-test-key", "1")["error"], "context window");

        // A very small model may ramble or break the form. Either way its reply must have been read and judged.
        let reply = run(question, "local-test-key", "150");
        println!("{provider}: {reply}");
        match reply["error"]["message"].as_str() {
            None => assert!(reply["data"]["tokens"]["input_tokens"].as_u64() > Some(100), "{reply}"),
            Some(message) => assert!(message.contains("could not be used") || message.contains("cut off"), "{message}"),
        }
    }
}
