//! The dashboard's routes and guards. What the page does with them is tested in a browser, in `cli/dashboard/tests`.

use lore_tests::{Dashboard, column, text};
use serde_json::{Value, json};

use crate::{bare, vault};

#[test]
fn lores_routes_reply_as_lores_do() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    let dashboard = Dashboard::start(&lore, &["--window", "7", "--cold", "11"]);
    assert_eq!(
        (&dashboard.started["tracking"], &dashboard.started["root"]),
        (&json!("local"), &lore.ok(&["status"])["root"])
    );
    assert_eq!(dashboard.get("/health").json(), json!({"ok": true}));
    assert_eq!(
        dashboard.get("/api/wiki?path=wiki%2Fpages%2Fheron.md").json(),
        lore.ok(&["wiki", "show", "wiki/pages/heron.md"])
    );

    let without_time = |mut stats: Value| stats["generated_at"].take().is_string().then_some(stats);
    for (query, window, cold) in [
        ("", "7", "11"),
        ("?window=3&cold=4", "3", "4"),
        ("?window=0&cold=soon", "7", "11"),
        ("?window=99999999999", "7", "11"),
    ] {
        let expected = lore.ok(&["usage", "stats", "--window", window, "--cold", cold]);
        assert_eq!(
            without_time(dashboard.get(&format!("/api/dashboard{query}")).json()),
            without_time(expected),
            "{query}"
        );
    }
    for (path, media_type) in
        [("/", "text/html"), ("/app.css", "text/css"), ("/app.js", "text/javascript"), ("/nothing", "application/json")]
    {
        let headers = dashboard.get(path).headers;
        for wanted in [media_type, "no-store", "nosniff", "x-frame-options: deny", "no-referrer", "default-src 'self'"]
        {
            assert!(headers.contains(wanted), "{path} lacks {wanted}: {headers}");
        }
    }
}

#[test]
fn it_serves_nothing_outside_the_wiki_and_no_other_host() {
    let lore = vault();
    lore.write("outside.png", "private");
    lore.write("vault/wiki/notes.txt", "not a picture");
    #[cfg(unix)]
    std::os::unix::fs::symlink(lore.home.join("outside.png"), lore.root.join("wiki/link.png")).unwrap();
    let dashboard = Dashboard::start(&lore, &[]);
    for (path, status, error) in [
        ("/api/wiki", 400, "missing_path"),
        ("/api/wiki?path=../lore.yaml", 400, "bad_request"),
        ("/api/wiki?path=wiki/%00.md", 400, "bad_request"),
        ("/api/wiki?path=wiki/pages/none.md", 404, "not_found"),
        ("/view/picture?path=../../outside.png", 400, "bad_request"),
        ("/view/picture?path=wiki/notes.txt", 404, "not_found"),
        #[cfg(unix)]
        ("/view/picture?path=wiki/link.png", 400, "bad_request"),
        ("/../lore.yaml", 404, "not_found"),
        ("/view/change?id=ffff", 404, "not_found"),
    ] {
        let answer = dashboard.get(path);
        assert_eq!((answer.status, text(&answer.json()["error"])), (status, error.into()), "{path}");
    }
    assert_eq!(dashboard.send("POST", "/health", &dashboard.address).json(), json!({"error": "method_not_allowed"}));
    for (host, status) in [
        ("example.com", 403),
        ("localhost.example.com", 403),
        ("a@localhost", 403),
        ("", 403),
        ("LOCALHOST:9", 200),
        ("[::1]:9", 200),
    ] {
        assert_eq!(dashboard.send("GET", "/health", host).status, status, "{host}");
    }
}

#[test]
fn a_taken_port_a_public_host_and_no_vault_are_clear_errors() {
    let lore = vault();
    let dashboard = Dashboard::start(&lore, &[]);
    let port = dashboard.address.rsplit(':').next().unwrap();
    assert!(text(&lore.refused(&["dashboard", "--no-open", "--port", port], "conflict")["message"]).contains("--port"));
    lore.refused(&["dashboard", "--no-open", "--host", "0.0.0.0"], "invalid_argument");
    bare().refused(&["dashboard", "--no-open"], "vault_not_found");
}

#[test]
fn looking_writes_nothing_and_holds_no_lock() {
    let lore = vault();
    let heron = lore.compile("heron", "Herons wade.");
    let (dashboard, logs) = (Dashboard::start(&lore, &[]), || [lore.ok(&["log"]), lore.ok(&["log", "--device"])]);
    let (before, pulse) = (logs(), dashboard.get("/view/pulse").json());
    let of_source = ["source", "withdrawal"].map(|view| format!("{view}?id={}", heron.source));
    for view in [
        "overview",
        "pages?q=herons",
        "answer?q=herons",
        "page?path=heron",
        "history",
        "sources",
        "graph",
        "findings?quotes=1",
    ]
    .map(String::from)
    .iter()
    .chain(&of_source)
    {
        assert_eq!(dashboard.get(&format!("/view/{view}")).status, 200, "{view}");
    }
    assert_eq!(lore.ok(&["recover", "status"])["lock_owner_alive"], false);
    assert_eq!((logs(), dashboard.get("/view/pulse").json()), (before, pulse.clone()));
    lore.edit("heron", "wade", "stalk");
    assert_ne!(dashboard.get("/view/pulse").json(), pulse);
}

#[test]
fn a_page_is_shown_as_it_was_at_any_point_and_growth_counts_what_went() {
    let lore = vault();
    let first = lore.compile("heron", "Herons wade.");
    let owl = lore.compile("owl", "Owls hoot.");
    lore.append("heron", "Herons nest.");
    lore.ok(&["wiki", "rename", "wiki/pages/heron.md", "wiki/pages/egret.md"]);
    lore.withdraw(&owl);
    let dashboard = Dashboard::start(&lore, &[]);
    let at = |slug: &str, point: &str| dashboard.get(&format!("/view/page?path=wiki/pages/{slug}.md&at={point}"));
    let then = at("egret", &owl.transaction).json();
    assert_eq!(
        (text(&then["path"]), text(&then["written"]["id"])),
        ("wiki/pages/heron.md".into(), first.transaction.clone())
    );
    assert!(then["body"].to_string().contains("wade") && !then["body"].to_string().contains("nest"));
    assert_eq!((at("owl", &owl.transaction).status, at("owl", &first.transaction).status), (200, 404));

    let growth = dashboard.get("/view/overview").json()["pages_over_time"].take();
    assert_eq!(growth.as_array().unwrap().iter().map(|point| &point[1]).collect::<Vec<_>>(), [1, 2, 1]);
}

#[test]
fn after_a_restart_only_the_last_runs_key_lets_a_page_in_and_only_on_its_port() {
    let lore = vault();
    let first = Dashboard::start(&lore, &[]);
    let (key, port) =
        (text(&first.get("/view/pulse").json()["key"]), first.address.rsplit(':').next().unwrap().to_owned());
    drop(first);
    let statuses = |dashboard: Dashboard, key: &str| {
        let ask = |token: &str| dashboard.send_with("GET", &format!("/view/pulse?token={token}"), "Host: localhost");
        let proof = lore_engine::sha256(text(&ask("").json()["challenge"]) + key);
        ([ask(key).status, ask(&proof).status], text(&dashboard.get("/view/pulse").json()["key"]))
    };
    drop(Dashboard::start(&lore, &[]));
    assert_eq!(statuses(Dashboard::start(&lore, &["--port", &port]), &key).0, [401, 200]);
    let (two_runs_later, key) = statuses(Dashboard::start(&lore, &["--port", &port]), &key);
    let mut with_new_token = lore.command(&["dashboard", "--no-open", "--port", &port]);
    let (revoked, key) =
        statuses(Dashboard::of(with_new_token.env("LORE_DASHBOARD_TOKEN", "another-long-token")), &key);
    assert_eq!(revoked, [401, 401]);
    let _taken = std::net::TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    assert_eq!([two_runs_later, statuses(Dashboard::start(&lore, &[]), &key).0], [[401, 401]; 2]);
}

#[test]
#[ignore = "needs Node.js and Chromium, and `npm ci` in cli/dashboard"]
fn the_page_works_in_a_browser() {
    let mut npm = std::process::Command::new("npm");
    npm.arg("test").current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../cli/dashboard"));
    assert!(npm.env("LORE_BINARY", env!("CARGO_BIN_EXE_lore-under-test")).status().unwrap().success());
}

#[test]
fn the_log_is_filtered_by_actor() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    lore.edit("heron", "wade", "stalk");
    lore.compile("owl", "Owls hoot.");
    assert_eq!(column(&lore.ok(&["log", "--actor", "human:test", "--limit", "1"]), "actor"), ["human:test"]);
    assert_eq!(lore.ok(&["log", "--actor", "human:test", "--page", "wiki/pages/owl.md"]), json!([]));
}
