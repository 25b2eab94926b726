//! Proxies of the test's own, on loopback. They answer for any name, so none is ever looked up.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

use lore_tests::{Lore, text};
use serde_json::Value;

use crate::vault;

/// Returns the name that the client asked for.
fn greet_socks(mut stream: &TcpStream) -> io::Result<String> {
    let mut read = |count: usize| {
        let mut bytes = vec![0; count];
        stream.read_exact(&mut bytes).map(|()| bytes)
    };
    let methods = read(2)?[1];
    read(methods.into())?;
    stream.write_all(&[5, 0])?;
    let mut head = [0; 5];
    stream.read_exact(&mut head)?;
    let mut name = vec![0; usize::from(head[4]) + 2];
    stream.read_exact(&mut name)?;
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(String::from_utf8_lossy(&name[..name.len() - 2]).into())
}

/// Its address, and the lines of each request.
fn proxy(is_socks: bool) -> (String, Receiver<Vec<String>>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let name = is_socks.then(|| greet_socks(&stream).unwrap());
            let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            sender.send(name.into_iter().chain(head).collect()).unwrap();
            let _ = stream
                .write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 10\r\n\r\nOwls hoot.");
        }
    });
    (address, requests)
}

fn add(url: &str, variables: &[(&str, &str)]) -> Value {
    Lore::reply(vault().command(&["source", "add", url]).envs(variables.iter().copied())).json
}

#[test]
fn plain_http_is_forwarded_and_https_is_tunnelled() {
    let (address, requests) = proxy(false);
    let variables = [("http_proxy", &*format!("http://ada:p%40ss@{address}")), ("HTTPS_PROXY", &address)];
    assert_eq!(add("http://owls.test:8080/a?b", &variables)["ok"], true);
    let request = requests.recv().unwrap();
    assert_eq!(request[..2], ["GET http://owls.test:8080/a?b HTTP/1.1", "Proxy-Authorization: Basic YWRhOnBAc3M="]);
    add("https://owls.test/a", &variables);
    let request = requests.recv().unwrap();
    assert!(request[0] == "CONNECT owls.test:443 HTTP/1.1" && !request.concat().contains("Authorization"));
}

#[test]
fn socks_is_honoured_and_a_proxy_that_is_not_understood_is_refused() {
    let (address, requests) = proxy(true);
    assert_eq!(add("http://owls.test/a", &[("ALL_PROXY", &format!("socks5h://{address}"))])["ok"], true);
    assert_eq!(requests.recv().unwrap()[..2], ["owls.test", "GET /a HTTP/1.1"]);
    for bad in [format!("gopher://{address}"), format!("{address}x")] {
        let error = add("http://owls.test/a", &[("ALL_PROXY", &bad)])["error"].take();
        assert!(error["code"] == "invalid_user_config" && text(&error["message"]).contains("ALL_PROXY"), "{error}");
    }
}
