//! A running `lore dashboard`, and plain HTTP requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::{Lore, text};

pub struct Dashboard {
    server: Child,
    /// What the command printed as it started.
    pub started: Value,
    pub address: String,
    pub token: String,
}

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub headers: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

impl Dashboard {
    pub fn start(lore: &Lore, flags: &[&str]) -> Self {
        let any_port: &[&str] = if flags.contains(&"--port") { &[] } else { &["--port", "0"] };
        Self::of(&mut lore.command(&[&["dashboard", "--no-open"], any_port, flags].concat()))
    }

    pub fn of(command: &mut std::process::Command) -> Self {
        let (mut server, mut line) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let started = serde_json::from_str::<Value>(&line).unwrap()["data"].take();
        let url = text(&started["url"]);
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { server, address: address.into(), token: token.into(), started }
    }

    pub fn send(&self, method: &str, path: &str, host: &str) -> Answer {
        self.send_with(method, path, &format!("Host: {host}\r\nAuthorization: Bearer {}", self.token))
    }

    pub fn send_with(&self, method: &str, path: &str, headers: &str) -> Answer {
        let (mut stream, mut bytes) = (TcpStream::connect(&self.address).unwrap(), Vec::new());
        stream
            .write_all(format!("{method} {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").as_bytes())
            .unwrap();
        stream.read_to_end(&mut bytes).unwrap();
        let body = bytes.split_off(bytes.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
        let headers = String::from_utf8(bytes).unwrap().to_lowercase();
        Answer { status: headers[9..12].parse().unwrap(), headers, body }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &self.address)
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
