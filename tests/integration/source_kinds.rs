//! Folders, repositories, diffs and Lark documents; files that move; the gates that all of them pass.

use std::fs;

use lore_engine::sha256;
use lore_tests::{Lore, column, text};
use serde_json::json;

use crate::documents::input_of;
use crate::vault;

fn commit(lore: &Lore, files: &[(&str, &str)]) {
    files.iter().for_each(|(name, content)| _ = lore.write(&format!("repo/{name}"), content));
    for args in [&["init", "-q"][..], &["add", "-Af"], &["commit", "-qm", "Change"]] {
        lore.git(&[&["-C", "repo"], args].concat());
    }
}

fn git_output(lore: &Lore, args: &[&str]) -> String {
    String::from_utf8(lore.sealed("git").args(["-C", "repo"]).args(args).output().unwrap().stdout).unwrap()
}

#[test]
fn a_folder_keeps_all_its_text_in_byte_order_and_lists_the_rest() {
    let lore = vault();
    let files = [
        ("main.rs", "fn main() {}\n\n"),
        ("Dockerfile", "FROM a"),
        ("a/z.md", "Zed"),
        ("private/p.md", "Magpie"),
        (".loreignore", "private/"),
        ("a.png", "\u{89}PNG\0\0\0\0\0"),
    ];
    files.iter().for_each(|(name, content)| _ = lore.write(&format!("code/{name}"), content));
    let added = lore.ok(&["source", "add", "code/"]);
    let expected = "# 目录快照：code\n\n## Dockerfile\n\n````text\nFROM a\n````\n\n## a/z.md\n\n````text\nZed\n````\n\n## main.rs\n\n````text\nfn main() {}\n````\n";
    assert_eq!(input_of(&lore, &added)["content"], expected);
    assert_eq!(
        added["source"]["source_id"],
        format!("src_{}", &sha256(format!("directory\0{}", text(&added["source"]["canonical_uri"])))[..12])
    );
    assert_eq!(column(&added["skipped"], "input"), ["code/.loreignore", "code/private", "code/a.png"]);

    (0..1500).for_each(|n| _ = lore.write(&format!("code/many/{n}.txt"), format!("Fact{n}")));
    let source = text(&added["source"]["source_id"]);
    assert_eq!(
        text(&input_of(&lore, &lore.ok(&["source", "sync", &source]))["content"]).matches("\nFact").count(),
        1500
    );
    // A drive that is not mounted leaves an empty folder.
    fs::remove_dir_all(lore.home.join("code")).and_then(|()| fs::create_dir(lore.home.join("code"))).unwrap();
    lore.refused(&["source", "sync", &source], "source_not_found");
}

#[test]
fn a_repository_gives_its_tracked_files_as_they_are_now() {
    let lore = vault();
    commit(&lore, &[("src/a.rs", "old"), (".env", "A=1"), ("gone.md", "Gone")]);
    lore.write("repo/src/a.rs", "new");
    lore.write("repo/untracked.md", "Loose");
    fs::remove_file(lore.home.join("repo/gone.md")).unwrap();
    let added = lore.ok(&["source", "add", "repo"]);
    let expected = format!(
        "# Git 仓库快照：repo\n\n- HEAD: `{}`\n\n## src/a.rs\n\n````text\nnew\n````\n",
        git_output(&lore, &["rev-parse", "HEAD"]).trim()
    );
    assert_eq!(input_of(&lore, &added)["content"], expected);
    assert_eq!(column(&added["skipped"], "input"), [".env", "gone.md"]);
    assert_eq!(lore.ok(&["source", "add", "repo/src", "--kind", "git"])["source"], added["source"]);
    lore.refused(&["source", "add", "vault", "--kind", "git"], "invalid_argument");
}

#[test]
fn a_diff_is_what_git_prints_without_the_ignored_files() {
    let lore = vault();
    let code = |value| format!("fn main() {{\n{}    let a = {value};\n}}\n", "    // filler\n".repeat(8));
    commit(&lore, &[("a.rs", &code(1)), ("gone.md", "Gone\n"), ("old.md", "Same\n"), (".env", "A=1\n")]);
    for name in ["gone.md", "old.md"] {
        fs::remove_file(lore.home.join("repo").join(name)).unwrap();
    }
    commit(
        &lore,
        &[
            ("a.rs", &code(2)),
            ("new.md", "No newline"),
            ("renamed.md", "Same\n"),
            (".env", "A=2\n"),
            ("b.bin", "\0\0\0\0\x01"),
        ],
    );
    let added = lore.ok(&["source", "add", "repo", "--kind", "git_diff"]);
    assert_eq!(input_of(&lore, &added)["content"], git_output(&lore, &["diff", "HEAD~1..HEAD", "--", ":!.env"]));
    assert!(
        text(&added["source"]["canonical_uri"]).ends_with("%2Frepo&base=HEAD%7E1")
            && added["skipped"][0]["input"] == ".env"
    );
    lore.refused(&["source", "add", "repo", "--revision", "HEAD~9"], "invalid_argument");
    let whole = lore.run(&["source", "add", "repo", "--kind", "git", "--revision", "HEAD~1"]).json;
    assert!(text(&whole["notices"][0]).contains("is ignored"));
}

#[test]
fn a_secret_is_refused_wherever_it_is_and_never_echoed() {
    let lore = vault();
    let secret = format!("github_pat_{}", "11aB3dE5gH".repeat(8));
    let leak = format!("Fine.\ntoken {secret}\n");
    commit(&lore, &[("a.md", "rotate the password monthly; risk-management-framework-for-generative-systems")]);
    lore.ok(&["source", "add", "repo"]);
    commit(&lore, &[("leak.md", &leak)]);
    lore.write("wide.txt", leak.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    for args in [
        &["repo/leak.md"][..],
        &["wide.txt"],
        &["repo"],
        &["repo", "--kind", "directory"],
        &["repo", "--kind", "git_diff"],
        &[&leak, "--kind", "text"],
    ] {
        let error = lore.refused(&[&["source", "add"], args].concat(), "sensitive_content_detected");
        assert!(
            error["details"]["kinds"] == json!(["github_token"]) && !error.to_string().contains(&secret),
            "{error}"
        );
    }
    let source = text(&lore.ok(&["source", "add", "repo/leak.md", "--allow-sensitive"])["source"]["source_id"]);
    lore.refused(&["source", "sync", &source], "sensitive_content_detected");
    let errors = lore.submit(&lore.prepare(&source), &[lore.change("leak", &leak, "Fine.")])["errors"].to_string();
    assert!(errors.contains("github_token") && !errors.contains(&secret));
}

#[test]
fn a_file_that_moved_is_the_same_source_and_a_copy_is_not() {
    let lore = vault();
    lore.write("notes/a.md", "Herons wade.");
    let ingest = || {
        ["sources", "pages_created", "pages_updated"].map({
            let reply = lore.ok(&["ingest", "notes", "--apply"]);
            move |key| reply[key].clone()
        })
    };
    ingest();
    fs::rename(lore.home.join("notes/a.md"), lore.home.join("notes/b.md")).unwrap();
    assert_eq!(ingest(), [1, 0, 0]);
    assert!(text(&lore.ok(&["source", "bindings"])[0]["input"]).ends_with("b.md"));
    lore.write("notes/b.md", "Herons wade at dusk.");
    assert_eq!(ingest(), [1, 0, 1]);
    lore.write("notes/a.md", "Another file with the old name.");
    lore.write("notes/c.md", "Herons wade at dusk.");
    assert_eq!([ingest(), ingest()], [[3, 2, 0], [3, 0, 0]]);
}

/// The report of `source sync --all`, where a source fails.
fn partly_failed(lore: &Lore) -> serde_json::Value {
    let mut reply = lore.run(&["source", "sync", "--all"]);
    assert_eq!(reply.exit, 5, "{}", reply.json);
    reply.json["data"].take()
}

#[test]
fn sync_all_follows_bindings_and_goes_on_past_what_is_gone() {
    let lore = vault();
    let [bound, gone, same] =
        ["a", "b", "c"].map(|name| text(&lore.ok(&["source", "add", &lore.write(name, name)])["source"]["source_id"]));
    fs::remove_file(lore.home.join("b")).unwrap();
    lore.ok(&["source", "bind", &bound, &lore.write("elsewhere/a", "changed")]);
    lore.refused(&["source", "bind", &bound, "elsewhere"], "invalid_argument");
    let synced = partly_failed(&lore);
    assert_eq!([&synced["changed"], &synced["unchanged"]], [&json!([bound]), &json!([same])]);
    assert!(
        synced["failed"][0]["source_id"] == gone && text(&synced["failed"][0]["reason"]).contains("lore source bind")
    );
    lore.refused(&["source", "bind", &lore.add("Text."), "c"], "unsupported_source_kind");
}

#[cfg(unix)]
#[test]
fn lark_documents_come_through_the_users_own_program() {
    let lore = vault();
    // `sh docs +fetch …` runs the script named `docs`, so no file has to be made executable.
    lore.write("docs", "echo \"$@\" > called; cat reply");
    let run = |reply: &str, args: &[&str]| {
        lore.write("reply", reply);
        Lore::reply(lore.command(args).env("LORE_LARK_CLI_BIN", "sh")).json
    };
    let document = json!({"ok": true, "data": {"document": {"document_id": "d/1", "content": "<title>Plan</title>", "revision_id": 7}}}).to_string();
    let added = run(&document, &["source", "add", "https://a.feishu.cn/docx/d1"])["data"].take();
    assert_eq!([&added["source"]["canonical_uri"], &added["source"]["title"]], ["lark+doc://document/d%2F1", "Plan"]);
    assert!(text(&added["snapshot"]["collector"]).ends_with("+revision.7"));
    let sync = ["source", "sync", &text(&added["source"]["source_id"])];
    assert_eq!(
        [run("{\"ok\": false}", &sync), run("Usage", &sync)].map(|reply| text(&reply["error"]["code"])),
        ["source_not_found", "conflict"]
    );
    assert_eq!(
        fs::read_to_string(lore.home.join("called")).unwrap(),
        "+fetch --doc d/1 --as user --format json --doc-format markdown\n"
    );
    lore.write("docs", "echo \"$@\" > called; cat reply >&2; exit 3");
    let denied = json!({"ok": false, "error": {"message": "Token expired", "hint": "run auth login"}}).to_string();
    let error = run(&denied, &["source", "add", "https://a.feishu.cn/docx/d1#share-7"])["error"].take();
    assert!(text(&error["message"]).contains("Token expired. run auth login"), "{error}");
    assert!(!fs::read_to_string(lore.home.join("called")).unwrap().contains("#share"));
}

#[test]
fn a_file_in_an_ignored_folder_is_refused_however_it_is_reached() {
    let lore = vault();
    lore.write("notes/private/deep/a.md", "Herons wade.");
    lore.ok(&["ingest", "notes", "--apply"]);
    lore.write("notes/.loreignore", "private/\n");
    let path = lore.write("notes/private/deep/a.md", "Egrets hide.");
    lore.refused(&["source", "add", &path], "ignored_source");
    for input in ["notes/private", "notes/private/deep/*.md"] {
        assert_eq!(lore.ok(&["ingest", input, "--apply"])["sources"], 0);
    }
    assert_eq!(partly_failed(&lore)["changed"], json!([]));
}

#[cfg(unix)]
#[test]
fn sync_does_not_follow_a_link_that_took_the_place_of_a_file() {
    let lore = vault();
    let (path, outside) = (lore.write("notes/a.md", "Herons wade."), lore.write("outside.md", "Private."));
    let source = text(&lore.ok(&["source", "add", &path])["source"]["source_id"]);
    fs::remove_file(lore.home.join(&path)).unwrap();
    std::os::unix::fs::symlink(lore.home.join(outside), lore.home.join(path)).unwrap();
    lore.refused(&["source", "sync", &source], "source_not_found");
}

#[test]
fn a_twin_does_not_take_over_a_source_whose_folder_is_away() {
    let lore = vault();
    let first = lore.ok(&["source", "add", &lore.write("drive/a.md", "Herons wade.")]);
    fs::remove_dir_all(lore.home.join("drive")).unwrap();
    let twin = lore.ok(&["source", "add", &lore.write("other/b.md", "Herons wade.")]);
    assert_ne!(first["source"]["source_id"], twin["source"]["source_id"]);
}

#[test]
fn a_folder_obeys_the_ignore_lists_above_it() {
    let lore = vault();
    for (name, content) in [(".loreignore", "diary.md"), ("notes/diary.md", "Magpie"), ("notes/a.md", "Heron")] {
        lore.write(&format!("work/{name}"), content);
    }
    let added = lore.ok(&["source", "add", "work/notes"]);
    assert_eq!(column(&added["skipped"], "input"), ["work/notes/diary.md"]);
    assert_eq!(lore.ok(&["import", "work/notes"])["pages"], 1);
}

#[test]
fn a_guessed_encoding_is_named_and_lets_no_ignored_file_through() {
    let lore = vault();
    lore.write("notes/.gitignore", [b"# caf\xe9\n", "私人笔记.md\n".as_bytes()].concat());
    lore.write("notes/私人笔记.md", "Herons wade.\n");
    lore.write("notes/menu.md", b"Un caf\xe9 noir est servi.\n");
    let reply = lore.run(&["ingest", "notes", "--apply"]).json;
    assert!(lore.hits("herons").is_empty(), "{reply}");
    assert!(
        reply["notices"].to_string().contains("menu.md is not valid UTF-8, and was read as windows-1252"),
        "{reply}"
    );
}

#[test]
fn a_purged_secret_is_refused_in_utf16_with_no_byte_order_mark() {
    let lore = vault();
    lore.add("The gate's code is otter-5512-quill.");
    lore.ok(&["purge", "--text-file", &lore.write("secret.txt", "otter-5512-quill"), "--yes"]);
    let wide: Vec<u8> = "Still otter-5512-quill.".encode_utf16().flat_map(u16::to_le_bytes).collect();
    lore.refused(&["source", "add", &lore.write("wide.txt", wide)], "sensitive_content_detected");
}
