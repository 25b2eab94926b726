//! Fetching a model, from a hub on loopback that serves the tiny one.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use lore_engine::sha256;
use lore_tests::{Lore, Reply, text, tiny_model};

use crate::vault;

const WEIGHTS: &str = "model.safetensors";

#[derive(Default)]
struct State {
    /// Each request's line and headers, in lower case.
    requests: Vec<String>,
    /// No byte of the weights from here on is sent.
    breaks_at: Option<usize>,
    alters_weights: bool,
}

struct Hub {
    url: String,
    state: Arc<Mutex<State>>,
}

impl Hub {
    fn start(state: State) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::new(state.into()) };
        let state = hub.state.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let request = lines.collect::<Vec<_>>().join("\n").to_lowercase();
                let _ = stream.write_all(&state.lock().unwrap().answer(request));
            }
        });
        hub
    }

    fn embed(&self, lore: &Lore, model: &str, variables: &[(&str, &str)]) -> Reply {
        let mut command = lore.command(&["embed", "--model", model]);
        Lore::reply(
            command.env("HF_ENDPOINT", &self.url).env("HF_HOME", lore.home.join("hf")).envs(variables.iter().copied()),
        )
    }

    fn take_downloads(&self) -> Vec<String> {
        let requests = std::mem::take(&mut self.state.lock().unwrap().requests);
        requests.into_iter().filter(|request| request.starts_with("get")).collect()
    }
}

impl State {
    fn answer(&mut self, request: String) -> Vec<u8> {
        self.requests.push(request.clone());
        let path = request.split(' ').nth(1).unwrap().strip_prefix("/team/tiny/resolve/");
        let name = path.and_then(|path| path.split_once('/')).map_or("", |(_, name)| name);
        let Some(mut file) = tiny_model(1).remove(name) else {
            return b"HTTP/1.1 404 Not Found\r\nconnection: close\r\ncontent-length: 0\r\n\r\n".into();
        };
        let from =
            request.split_once("range: bytes=").map_or(0, |(_, rest)| rest.split('-').next().unwrap().parse().unwrap());
        let head = format!(
            "HTTP/1.1 {} OK\r\nconnection: close\r\nx-repo-commit: {}\r\netag: \"{}\"\r\ncontent-length: {}\r\n\r\n",
            if from > 0 { 206 } else { 200 },
            "c".repeat(40),
            sha256(&file),
            file.len() - from
        );
        if name == WEIGHTS {
            *file.last_mut().unwrap() ^= u8::from(self.alters_weights);
            file.truncate(self.breaks_at.unwrap_or(usize::MAX));
        }
        [head.as_bytes(), if request.starts_with("head") { &[] } else { &file[from..] }].concat()
    }
}

#[test]
fn a_fetch_that_was_stopped_goes_on_and_then_serves_offline() {
    let (lore, hub) = (vault(), Hub::start(State { breaks_at: Some(9000), ..State::default() }));
    lore.ok(&["remember", "Dogs must be kept on a lead."]);
    let offline = hub.embed(&lore, "team/tiny", &[("HF_HUB_OFFLINE", "1")]);
    assert!(
        text(&offline.json["error"]["message"]).contains("HF_HUB_OFFLINE")
            && hub.state.lock().unwrap().requests.is_empty()
    );

    let stopped = hub.embed(&lore, "team/tiny", &[]);
    assert!(text(&stopped.json["error"]["message"]).contains("goes on from where it stopped"), "{}", stopped.json);
    assert!(lore.ok(&["status"]).get("meaning").is_none());
    hub.take_downloads();

    hub.state.lock().unwrap().breaks_at = None;
    let done = hub.embed(&lore, "team/tiny", &[("HF_TOKEN", "open-sesame")]).json;
    assert_eq!(
        (&done["data"]["model"], &done["notices"][0]),
        (&"team/tiny".into(), &"Fetching team/tiny from 127.0.0.1: 1 MB.".into())
    );
    let downloads = hub.take_downloads();
    assert!(
        downloads.len() == 1
            && downloads[0].contains("range: bytes=9000-")
            && downloads[0].contains("bearer open-sesame")
    );
    let cached = lore.home.join(format!("hf/hub/models--team--tiny/snapshots/{}/{WEIGHTS}", "c".repeat(40)));
    assert_eq!(fs::read(cached).unwrap(), tiny_model(1)[WEIGHTS]);

    assert_eq!(hub.embed(&lore, "team/tiny", &[("HF_HUB_OFFLINE", "1")]).exit, 0);
    assert!(
        lore.ok(&["ask", "my puppy"]).to_string().contains("on a lead")
            && hub.state.lock().unwrap().requests.is_empty()
    );
}

#[test]
fn a_file_with_the_wrong_hash_and_a_model_that_is_not_there_are_refused() {
    let (lore, hub) = (vault(), Hub::start(State { alters_weights: true, ..State::default() }));
    for (model, cause) in [("team/tiny", "did not arrive with the hash"), ("team/other", "has no model team/other")] {
        let reply = hub.embed(&lore, model, &[]);
        assert!(reply.exit == 5 && text(&reply.json["error"]["message"]).contains(cause), "{}", reply.json);
    }
    hub.state.lock().unwrap().alters_weights = false;
    assert_eq!(hub.embed(&lore, "team/tiny", &[]).exit, 0);
}
