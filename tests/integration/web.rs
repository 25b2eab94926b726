//! Web sources, against a server of the test's own on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use lore_tests::{Lore, column, text};

use crate::documents::{input_of, line_at, pdf};
use crate::vault;

fn answer(mut stream: TcpStream) -> std::io::Result<()> {
    let request: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let html = |title: &str, body: &str| {
        ("200 OK\r\nContent-Type: text/html", format!("<title>{title}</title><body>{body}</body>").into_bytes())
    };
    let (head, body) = match request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default() {
        path if path.starts_with("/herons") => {
            html("Herons", "<script>track()</script><p>Herons wade in shallow water.</p>")
        }
        "/moved" => ("301 Moved\r\nLocation: /鹭 a", Vec::new()),
        "/%E9%B9%AD%20a" => ("302 Found\r\nLocation: herons", Vec::new()),
        "/gbk" => ("200 OK\r\nContent-Type: text/plain; charset=GBK", encoding_rs::GBK.encode("锁").0.into()),
        "/paper" => {
            ("200 OK\r\nContent-Type: application/octet-stream", pdf(&[&line_at(72, 500, "Curlews probe.")], ""))
        }
        "/untyped" => ("200 OK", b"\n<!DOCTYPE html><title>Owls</title><p>Owls <b>hoot</b>.</p>".into()),
        "/consent" if request.iter().any(|line| line.eq_ignore_ascii_case("cookie: seen=1")) => {
            html("Owls", "<p>Owls hoot.</p>")
        }
        "/consent" => ("302 Found\r\nSet-Cookie: seen=1; Path=/\r\nLocation: /consent", Vec::new()),
        "/private" => ("302 Found\r\nLocation: /users/login?next=private", Vec::new()),
        "/users/login?next=private" => html("Welcome", "<p>Choose an account.</p>"),
        "/wall" => html("Members", "<p>Members only.</p><form><input type=\"password\"></form>"),
        "/soft" => html("404 Not Found | Birds", "<p>Sorry.</p>"),
        "/lost" => html("Birds", "<h1>404 Page not found</h1>"),
        "/onward" => html("Birds", "<meta http-equiv=refresh content=\"0;url=/login\"><p>Redirecting.</p>"),
        "/loop" => ("302 Found\r\nLocation: /loop", Vec::new()),
        "/huge" => return stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n"),
        "/cut" => return stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\nHalf of it"),
        // Silent until the client gives up.
        "/slow" => return stream.read(&mut [0]).map(drop),
        _ => ("503 Service Unavailable", b"Try later.".into()),
    };
    write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())?;
    stream.write_all(&body)
}

pub fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = answer(stream)));
    address
}

#[test]
fn a_page_is_kept_as_served_under_the_address_that_was_asked_for() {
    let (lore, site) = (vault(), serve());
    let added = lore.ok(&["source", "add", &format!("{site}/moved#top")]);
    let source = &added["source"];
    assert_eq!(
        [&source["kind"], &source["canonical_uri"], &source["title"]],
        ["web", &format!("{site}/moved"), "127.0.0.1/moved"]
    );
    assert_eq!(input_of(&lore, &added)["content"], "# Herons\n\nHerons wade in shallow water.\n");
    assert!(lore.tree().iter().any(|(path, bytes)| path.ends_with("content.html") && bytes.starts_with(b"<title>")));
    assert_eq!(lore.ok(&["source", "sync", &text(&source["source_id"])])["snapshot_created"], false);
    assert_eq!(input_of(&lore, &lore.ok(&["source", "add", &format!("{site}/gbk")]))["content"], "锁");

    lore.ok(&["ingest", &format!("{site}/herons"), &format!("{site}/paper"), "--apply"]);
    assert_eq!(column(&lore.ok(&["search", "herons curlews"]), "page_type"), ["source"; 2]);
}

#[test]
fn a_page_with_no_type_is_html_and_a_cookie_lasts_through_redirects() {
    let (lore, site) = (vault(), serve());
    for path in ["untyped", "consent"] {
        let content = text(&input_of(&lore, &lore.ok(&["source", "add", &format!("{site}/{path}")]))["content"]);
        assert!(content.starts_with("# Owls\n\nOwls ") && !content.contains('<'), "{content}");
    }
}

#[test]
fn errors_logins_and_endless_replies_are_not_knowledge() {
    let (lore, site) = (vault(), serve());
    let cases = [
        ("down", "source_not_found", "503"),
        ("private", "source_not_found", "login page"),
        ("wall", "source_not_found", "login page"),
        ("soft", "source_not_found", "error page"),
        ("lost", "source_not_found", "error page"),
        ("onward", "source_not_found", "another address"),
        ("loop", "source_not_found", "redirects more than"),
        ("huge", "invalid_argument", "100 MiB"),
        ("cut", "invalid_argument", "cannot read"),
    ];
    for (path, code, why) in cases {
        let message = text(&lore.refused(&["source", "add", &format!("{site}/{path}")], code)["message"]);
        assert!(message.contains(why) && message.contains(path), "{message}");
    }
    let slow = Lore::reply(lore.command(&["source", "add", &format!("{site}/slow")]).env("LORE_TIMEOUT", "0.2"));
    assert!(text(&slow.json["error"]["message"]).contains("did not answer"));
    let with_password = lore.run(&["ingest", &site.replace("//", "//me:hunter2@"), "--apply"]);
    assert!(with_password.exit == 5 && !with_password.json.to_string().contains("hunter2"));
}
