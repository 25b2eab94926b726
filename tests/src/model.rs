//! A model's server on loopback, which speaks OpenAI's protocol and Anthropic's and says what a test tells it to.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub struct ModelServer {
    /// Such as `http://127.0.0.1:4000`.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// How many requests came before it.
    pub index: usize,
    pub path: String,
    /// By lowercase name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

pub struct Response {
    content: Content,
    headers: String,
    input_tokens: u64,
}

enum Content {
    /// With the reason for stopping, in OpenAI's words and in Anthropic's.
    Completion(String, [&'static str; 2]),
    Status(u16, String),
    HangUp,
    Silence,
}

impl ModelServer {
    pub const KEY: &str = "test-key-Zq81xLw04Tn7";
    /// What each completion reports.
    pub const INPUT_TOKENS: u64 = 100;
    pub const OUTPUT_TOKENS: u64 = 20;

    /// Each request is answered on a thread of its own.
    pub fn start(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (answer, requests) = (Arc::new(answer), server.requests.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (answer, requests) = (answer.clone(), requests.clone());
                std::thread::spawn(move || {
                    let mut request = Request::read(&stream)?;
                    {
                        let mut requests = requests.lock().unwrap();
                        request.index = requests.len();
                        requests.push(request.clone());
                    }
                    answer(&request).write(&request, stream)
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Points `lore` at this server. Setting `LORE_MODEL_PROVIDER` to `anthropic` picks the other protocol.
    pub fn configure<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("LORE_MODEL", "test-model").env("LORE_MODEL_API_KEY", Self::KEY);
        command.env("LORE_MODEL_URL", format!("{}/v1", self.url))
    }
}

impl Request {
    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?.into();
        let fields = head.iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        Ok(Self { index: 0, path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
    }

    pub fn is_anthropic(&self) -> bool {
        self.path.ends_with("/messages")
    }

    /// The text of each turn, without the system prompt.
    pub fn turns(&self) -> Vec<&str> {
        let messages = self.body["messages"].as_array().into_iter().flatten();
        messages
            .filter(|message| message["role"] != "system")
            .filter_map(|message| message["content"].as_str())
            .collect()
    }

    /// All of the prompt.
    pub fn text(&self) -> String {
        let system = self.body["system"].as_str().or(self.body["messages"][0]["content"].as_str());
        system.into_iter().chain(self.turns()).collect::<Vec<_>>().join("\n\n")
    }
}

impl Response {
    fn of(content: Content) -> Self {
        Self { content, headers: String::new(), input_tokens: ModelServer::INPUT_TOKENS }
    }

    /// `text` may be a string or a JSON value.
    pub fn says(text: impl ToString) -> Self {
        Self::of(Content::Completion(text.to_string(), ["stop", "end_turn"]))
    }

    pub fn cut_off(text: impl ToString) -> Self {
        Self::of(Content::Completion(text.to_string(), ["length", "max_tokens"]))
    }

    pub fn refuses() -> Self {
        Self::of(Content::Completion(String::new(), ["content_filter", "refusal"]))
    }

    pub fn status(code: u16, body: impl ToString) -> Self {
        Self::of(Content::Status(code, body.to_string()))
    }

    /// An error in the shape that both protocols share.
    pub fn error(code: u16, kind: &str, message: &str) -> Self {
        Self::status(code, json!({"type": "error", "error": {"type": kind, "message": message}}))
    }

    pub fn too_long() -> Self {
        Self::error(400, "exceed_context_size_error", "request exceeds the available context size")
    }

    pub fn hangs_up() -> Self {
        Self::of(Content::HangUp)
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }

    /// Reports that the prompt had this many tokens.
    pub fn counting(self, input_tokens: u64) -> Self {
        Self { input_tokens, ..self }
    }

    pub fn never() -> Self {
        Self::of(Content::Silence)
    }

    fn write(self, request: &Request, mut stream: TcpStream) -> io::Result<()> {
        let (input, output) = (self.input_tokens, ModelServer::OUTPUT_TOKENS);
        let (status, body) = match self.content {
            Content::HangUp => return Ok(()),
            Content::Silence => return io::copy(&mut stream, &mut io::sink()).map(drop),
            Content::Status(status, body) => (status, body),
            Content::Completion(text, [_, reason]) if request.is_anthropic() => {
                let content = json!([{"type": "thinking", "thinking": "Let me see."}, {"type": "text", "text": text}]);
                let usage = json!({"input_tokens": input, "output_tokens": output});
                (200, json!({"type": "message", "content": content, "stop_reason": reason, "usage": usage}).to_string())
            }
            Content::Completion(text, [reason, _]) => {
                let choice = json!({"message": {"role": "assistant", "content": text}, "finish_reason": reason});
                let usage = json!({"prompt_tokens": input, "completion_tokens": output});
                (200, json!({"choices": [choice], "usage": usage}).to_string())
            }
        };
        let head = format!("Content-Type: application/json\r\nConnection: close\r\nContent-Length: {}", body.len());
        stream.write_all(format!("HTTP/1.1 {status} Status\r\n{}{head}\r\n\r\n{body}", self.headers).as_bytes())
    }
}
