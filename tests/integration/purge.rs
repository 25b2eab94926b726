//! `purge` leaves the bytes in no file of any device, even once every blob is decompressed.

use std::fs;
use std::io::Read;

use lore_tests::{Lore, column, page_path, text, tree};
use serde_json::{Value, json};

use crate::sync::{converge, devices};
use crate::vault;

const SECRET: &str = "Plover Vault Code 8841";
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// `bytes`, followed by all that any zstd frame in them gives. It trusts no index, so it reads freed pages too.
pub fn unpacked(bytes: &[u8]) -> Vec<u8> {
    let mut plain = bytes.to_vec();
    for (start, _) in bytes.windows(4).enumerate().filter(|(_, window)| *window == ZSTD_MAGIC) {
        let _ = zstd::Decoder::with_buffer(&bytes[start..]).unwrap().single_frame().read_to_end(&mut plain);
    }
    plain
}

pub fn holds(bytes: &[u8], words: &str) -> bool {
    bytes.utf8_chunks().any(|chunk| chunk.valid().contains(words))
}

/// The vault's files that hold `words` in any letter case, apart from git's.
fn files_with(lore: &Lore, words: &str) -> Vec<String> {
    let files = tree(&lore.root, &["."]).into_iter().filter(|(path, _)| !path.starts_with("./.git/"));
    let has_them = |path: &str, bytes: &[u8]| {
        holds(&[path.as_bytes(), &unpacked(bytes)].concat().to_ascii_lowercase(), &words.to_lowercase())
    };
    files.filter(|(path, bytes)| has_them(path, bytes)).map(|(path, _)| path).collect()
}

#[track_caller]
fn assert_gone(lore: &Lore, forms: &[&str]) {
    lore.verify();
    assert_eq!(lore.ok(&["audit"])["errors"], 0);
    for form in forms {
        assert_eq!(files_with(lore, form), [""; 0], "{form}");
    }
}

fn purge_secret(lore: &Lore) -> Value {
    lore.ok(&["purge", "--text-file", &lore.write("secret.txt", format!("{SECRET}\r\n")), "--yes"])
}

#[test]
fn a_secret_leaves_pages_history_names_packets_and_backups() {
    let lore = vault();
    let first = lore.compile("door", &format!("Herons wade.\n\nThe door opens with {SECRET}."));
    lore.edit("door", "opens with", "opened with");
    lore.ok(&["remember", "It is written on the wall.", "--title", SECRET]);
    lore.write("vault/wiki/pages/link.md", "See <https://example.com/?code=Plover%20Vault%20Code%208841>.\n");
    let utf16: Vec<u8> =
        format!("\u{feff}# Note\n\nUse {SECRET} here.\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    lore.ok(&["ingest", &lore.write("note.md", utf16), "--apply"]);
    lore.submit(&lore.prepare(&first.source), &[lore.change("open", SECRET, SECRET)]);
    lore.write("vault/wiki/index.md", SECRET);
    assert!(lore.hits("8841").contains(&"door".into()));
    let stores = ["./log/events.redb", "./.lore/device.redb"].map(String::from);
    assert!(stores.iter().all(|store| files_with(&lore, SECRET).contains(store)), "the search must be able to find it");

    let before = lore.tree();
    let preview = lore.ok(&["purge", "--text-file", &lore.write("secret.txt", SECRET)]);
    assert!(lore.tree() == before && preview["applied"] == false && preview["transaction"].is_null());
    let purged = purge_secret(&lore);
    assert_eq!([&purged["blobs"], &purged["pages"]], [&preview["blobs"], &preview["pages"]]);
    assert!(text(&purged["advice"]).contains("rotate") && !purged.to_string().contains(SECRET));

    assert_eq!(lore.hits("8841"), [""; 0]);
    assert_eq!(lore.body("door"), format!("Herons wade.\n\nThe door opened with {}.", "x".repeat(SECRET.len())));
    assert_gone(&lore, &[SECRET, "plover-vault-code-8841", "Plover%20Vault%20Code%208841", "8\08\x004\x001\0 \0h"]);
    assert!(!lore.ok(&["wiki", "show", &page_path("door"), "--at", &first.transaction]).to_string().contains(SECRET));
    lore.refused(&["undo", &text(&purged["transaction"])], "invalid_argument");
    lore.refused(&["source", "add-text", &format!("Again {SECRET}")], "sensitive_content_detected");
    lore.withdraw(&first);
    lore.verify();
}

#[test]
fn a_source_goes_with_all_that_only_it_gave() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let file = lore.write("Merger Plans.md", "# Takeover of Quillfeather\n\nThe price is ninety doubloons.\n");
    lore.ok(&["ingest", &file, "--apply"]);
    let sources = lore.ok(&["source", "list"]);
    let is_file = |source: &&Value| source["kind"] == "file";
    let source = text(&sources.as_array().unwrap().iter().find(is_file).unwrap()["source_id"]);
    let mut append = lore.change("birds", "Ninety doubloons buy a flock.", "ninety doubloons");
    append["action"] = "append".into();
    lore.apply(&source, &[append]);
    lore.append("birds", "Owls hoot.");

    lore.ok(&["purge", "--source", &source, "--yes"]);
    assert_eq!(column(&lore.ok(&["wiki", "list"]), "path"), [page_path("birds")]);
    assert_eq!(lore.body("birds"), "Herons wade.\n\nOwls hoot.");
    assert_gone(&lore, &["doubloons", "Quillfeather", "Merger Plans", "merger-plans", "Merger%20Plans"]);
    assert!(fs::read_to_string(file).unwrap().contains("doubloons"));
}

#[test]
fn another_device_purges_at_its_next_sync_even_what_it_wrote_offline() {
    let [first, second] = devices();
    first.append("birds", &format!("The door opens with {SECRET}."));
    converge(&[&first, &second]);
    second.compile("copy", &format!("I noted {SECRET} too."));
    second.hits("noted");
    let backup = second.home.join("backup.seg").to_string_lossy().into_owned();
    second.ok(&["log", "export", &backup]);

    assert!(text(&purge_secret(&first)["advice"]).contains("Git history still holds"));
    first.ok(&["vault", "sync"]);
    second.ok(&["vault", "sync"]);
    assert_gone(&second, &[SECRET]);
    converge(&[&first, &second]);
    second.ok(&["log", "import", &backup]);
    [&first, &second].iter().for_each(|device| assert_gone(device, &[SECRET]));
    assert!(first.body("copy").starts_with("I noted xxx"));
    let history = first.git(&["-C", "vault", "log", "-p", "--", "wiki/pages/copy.md"]);
    assert!(history.contains("I noted") && !history.contains(SECRET), "what was written offline was pushed unmasked");
}

#[test]
fn a_page_that_one_purge_masked_is_no_edit_after_the_next() {
    let [first, second] = devices();
    let source = first.compile("deal", "The price is ninety doubloons.").source;
    first.append("deal", &format!("The door opens with {SECRET}."));
    converge(&[&first, &second]);
    purge_secret(&first);
    second.append("deal", &format!("I noted {SECRET} too."));
    converge(&[&first, &second]);

    first.ok(&["purge", "--source", &source, "--yes"]);
    converge(&[&first, &second]);
    [&first, &second].iter().for_each(|device| assert_gone(device, &[SECRET, "doubloons"]));
    assert!(first.body("deal").contains("I noted xxx"));
}

#[test]
fn typing_over_masked_text_is_an_edit() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    lore.append("birds", &format!("The door opens with {SECRET}."));
    purge_secret(&lore);
    lore.edit("birds", "with xxxxx", "with a key");
    lore.ok(&["status"]);
    lore.verify();
    assert!(lore.body("birds").contains("opens with a keyxxx"));
}

#[test]
fn the_advice_gives_a_remote_without_the_secret() {
    let [lore] = devices();
    lore.append("birds", &format!("The door opens with {SECRET}."));
    lore.ok(&["vault", "sync"]);
    purge_secret(&lore);
    fs::remove_dir_all(lore.root.join(".git")).unwrap();
    lore.git(&["init", "-q", "--bare", "-b", "main", "clean.git"]);
    lore.ok(&["vault", "remote", "add", "origin", "clean.git"]);
    lore.ok(&["vault", "sync"]);
    let dump = ["-C", "clean.git", "cat-file", "--batch", "--batch-all-objects"];
    let objects = unpacked(&lore.sealed("git").args(dump).output().unwrap().stdout);
    assert!(holds(&objects, "The door opens with xxx") && !holds(&objects, SECRET));
}

#[test]
fn what_would_mask_other_text_is_refused() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    for secret in ["", "wade", "snapshot_id", "xxxxxxxxxx", "----------", &"long ".repeat(20_000)] {
        lore.refused(&["purge", "--text-file", &lore.write("secret.txt", secret), "--yes"], "invalid_argument");
    }
    lore.refused(&["purge", "--source", "src_000000000000", "--yes"], "source_not_found");
    assert_eq!(purge_secret(&lore)["pages"], json!([]));
}

#[test]
fn no_cascade_undoes_a_purge() {
    let lore = vault();
    let ingest = lore.ok(&["ingest", "--apply", &lore.write("heron.md", "Herons wade in shallow water.")]);
    lore.ok(&["purge", "--source", &text(&lore.ok(&["source", "list"])[0]["source_id"]), "--yes"]);
    let before = lore.tree();
    lore.refused(&["undo", &text(&ingest["transaction"]), "--cascade"], "conflict");
    assert_eq!(lore.tree(), before);
}
