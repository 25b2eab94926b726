//! What lore makes is for its owner alone.

use std::fs;

use lore_tests::{Dashboard, Lore, text, tree};

use crate::documents::docx;
use crate::purge::{holds, unpacked};
use crate::sync::devices;
use crate::vault;

fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

#[cfg(unix)]
mod modes {
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    use super::*;

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    fn set_mode(path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }

    fn open_to_others(lore: &Lore, folders: &[&str]) -> Vec<String> {
        let is_open = |path: &String| lore.home.join(path).ancestors().take(2).any(|path| mode(path) & 0o077 != 0);
        tree(&lore.home, folders).into_keys().filter(is_open).collect()
    }

    #[test]
    fn new_files_are_closed_and_a_rewrite_keeps_a_mode() {
        let lore = vault();
        lore.compile("birds", "Herons wade.");
        lore.ok(&["export", "bundle"]);
        lore.ok(&["log", "export", "backup.seg"]);
        assert_eq!(open_to_others(&lore, &["vault", "bundle"]), [""; 0]);
        assert_eq!(mode(&lore.home.join("backup.seg")), 0o600);
        set_mode(&lore.page("birds"), 0o640);
        lore.append("birds", "Ospreys dive.");
        assert_eq!(mode(&lore.page("birds")), 0o640);
    }

    #[test]
    fn a_vault_of_the_first_release_is_closed_once_with_a_notice() {
        let lore = crate::release::thawed("vault-5.zip");
        let page = lore.page("heron");
        set_mode(&page, 0o644);
        assert!(lore.run(&["status"]).json["notices"].to_string().contains("for you alone"));
        assert_eq!(open_to_others(&lore, &["vault"]), [""; 0]);
        set_mode(&page, 0o644);
        assert!(lore.run(&["status"]).json["notices"].is_null() && mode(&page) == 0o644);
    }
}

#[test]
fn the_dashboard_answers_only_to_its_token() {
    let lore = vault();
    let dashboard = Dashboard::start(&lore, &[]);
    let ask = |path: &str, header: &str| {
        dashboard.send_with("GET", path, &format!("Host: {}\r\n{header}", dashboard.address))
    };
    for (path, header) in
        [("/", "Accept: */*"), ("/api/dashboard", "Authorization: Bearer wrong"), ("/?token=", "Cookie: a=b")]
    {
        let refused = ask(path, header);
        assert!(refused.status == 401 && refused.json()["error"] == "unauthorized");
    }
    assert_eq!(ask("/health", "Accept: */*").status, 200);
    let first = ask(&format!("/?token={}", dashboard.token), "Accept: */*");
    let cookie = first.headers.split("set-cookie: ").nth(1).unwrap().lines().next().unwrap();
    assert!(cookie.contains("httponly") && !cookie.contains(&dashboard.token));
    assert_eq!(ask("/", &format!("Cookie: {}", cookie.split(';').next().unwrap())).status, 200);
    assert_ne!(Dashboard::start(&lore, &[]).token, dashboard.token);
}

#[test]
fn pages_and_exports_name_a_source_without_the_home_folder() {
    let lore = vault();
    lore.ok(&["ingest", &lore.write("notes/herons.md", "# Herons\n\nHerons wade.\n"), "--apply"]);
    lore.ok(&["export", "bundle"]);
    let home = lore.home.to_string_lossy();
    let files = tree(&lore.home, &["vault/wiki", "bundle"]);
    assert_eq!(Vec::from_iter(files.iter().filter(|(_, bytes)| holds(bytes, &home)).map(|(path, _)| path)), [""; 0]);
    assert!(holds(&files["vault/wiki/sources/herons.md"], "~/notes/herons.md"));
}

#[test]
fn a_token_in_an_address_is_used_and_never_stored() {
    let (lore, secret) = (vault(), "Zq81xLw04Tn7Pm52Kd93");
    let url = format!("{}/herons?page=2&access_token={secret}", crate::web::serve());
    let source = lore.ok(&["source", "add", &url])["source"].take();
    assert!(text(&source["canonical_uri"]).ends_with("/herons?page=2&access_token=redacted"));
    assert!(tree(&lore.root, &["."]).values().all(|bytes| !holds(&unpacked(bytes), secret)));
    let error = lore.run(&["source", "sync", &text(&source["source_id"])]).json["error"].take();
    assert!(text(&error["message"]).contains("token"), "{error}");
}

#[test]
fn the_gate_looks_inside_an_original() {
    let lore = vault();
    let body = "<w:p><w:r><w:t>Herons wade.</w:t></w:r></w:p>";
    let file = lore.write("plan.docx", docx(&[("document", body), ("settings", &token())]));
    let error = lore.refused(&["source", "add", &file], "sensitive_content_detected");
    assert!(text(&error["message"]).contains("word/settings.xml"), "{error}");
}

#[test]
fn a_false_alarm_has_a_way_past_it_and_blocks_no_sync() {
    let [first, second] = devices();
    let fact = format!("The build id is {}.", token());
    assert!(
        text(&first.refused(&["remember", &fact], "sensitive_content_detected")["message"])
            .contains("--allow-sensitive")
    );
    first.ok(&["remember", &fact, "--title", "Builds", "--allow-sensitive"]);
    first.edit(
        "birds",
        "Wrens sing.",
        &format!("Wrens wear ring ghp_{}. <!-- lore:allow-secret -->", "c3D4".repeat(9)),
    );
    crate::sync::converge(&[&first, &second]);
    assert!(second.hits("build") == ["builds"] && second.hits("ring") == ["birds"]);
}
