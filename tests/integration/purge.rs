//! `purge` leaves the bytes in no file of any device, even once every blob is decompressed.

use std::fs;
use std::io::Read;

use lore_tests::{Lore, column, page_path, text, tree};
use serde_json::{Value, json};

use crate::documents::docx;
use crate::sync::{commit_elsewhere, converge, devices};
use crate::vault;

const SECRET: &str = "Plover Vault Code 8841";
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// `bytes`, followed by all that any zstd frame in them gives. It trusts no index, so it reads freed pages too.
pub fn unpacked(bytes: &[u8]) -> Vec<u8> {
    // With any base, a delta gives the bytes that it adds.
    let (mut plain, base) = (bytes.to_vec(), vec![b' '; 1 << 20]);
    for (start, _) in bytes.windows(4).enumerate().filter(|(_, window)| *window == ZSTD_MAGIC) {
        let _ = zstd::Decoder::with_ref_prefix(&bytes[start..], &base).unwrap().single_frame().read_to_end(&mut plain);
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
pub fn assert_gone(lore: &Lore, forms: &[&str]) {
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
fn a_move_leaves_the_secret_in_no_git_history() {
    let [first, second] = devices();
    first.append("birds", &format!("The door opens with {SECRET}."));
    converge(&[&first, &second]);
    second.append("birds", "Owls hoot.");
    assert!(text(&purge_secret(&first)["advice"]).contains("lore vault move"));
    first.git(&["init", "-q", "--bare", "-b", "main", "clean.git"]);
    first.refused(&["vault", "move", "remote.git"], "conflict");
    for device in [&first, &second] {
        device.ok(&["vault", "move", first.home.join("clean.git").to_str().unwrap()]);
    }
    converge(&[&first, &second]);
    for (device, repository) in [(&first, "clean.git"), (&first, "vault"), (&second, "vault")] {
        let dump = ["-C", repository, "cat-file", "--batch", "--batch-all-objects"];
        let objects = unpacked(&device.sealed("git").args(dump).output().unwrap().stdout);
        assert!(holds(&objects, "opens with xxx") && holds(&objects, "Owls hoot.") && !holds(&objects, SECRET));
    }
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

#[test]
fn a_secret_is_found_in_each_form_that_it_was_given() {
    let ([lore], secret) = (devices(), "kite_rook*7731 wren");
    let forms = [
        r"kite\_rook\*7731 wren",
        "**kite**_rook*7731 `wren`",
        "[kite_rook](https://example.com/a)*7731 wren",
        "kite_rook*7731\n> wren",
        "KITE_Rook*7731 WREN",
        "kite&#95;rook&#42;7731 wren",
        "kite&amp;#95;rook%252A7731%2520wren",
        r"kite\\u005frook*7731 wren",
    ];
    for (n, form) in forms.iter().enumerate() {
        lore.write(&format!("vault/{}", page_path(&n.to_string())), format!("> Before {form} after.\n"));
    }
    lore.ok(&["ingest", &lore.write("note.md", format!("The code is {secret}.")), "--apply"]);
    let body = format!("<w:p><w:r><w:t>Use {secret}.</w:t></w:r></w:p>");
    let document = docx(&[("document", &body)]);
    lore.ok(&["source", "add", &lore.write("plan.docx", &document)]);
    lore.write("vault/wiki/plan.docx", document);
    lore.ok(&["vault", "sync"]);
    lore.ok(&["remember", "On the wall.", "--title", &format!("{} {secret}", "long ".repeat(13))]);

    let purged = lore.ok(&["purge", "--text-file", &lore.write("secret.txt", secret), "--yes"]);
    assert_eq!(purged["attachments"], json!(["wiki/plan.docx"]));
    assert_gone(&lore, &["kite", "rook"]);
    assert!(
        (0..forms.len())
            .all(|n| lore.read(&n.to_string()).contains("Before ") && lore.read(&n.to_string()).contains(" after."))
    );
    let mut attachment = zip::ZipArchive::new(fs::File::open(lore.root.join("wiki/plan.docx")).unwrap()).unwrap();
    let inside = std::io::read_to_string(attachment.by_name("word/document.xml").unwrap()).unwrap();
    assert!(inside.contains("Use xxxx") && !inside.contains("7731"), "{inside}");
}

#[test]
fn files_set_aside_and_backups_are_masked_and_keep_the_rest() {
    let lore = vault();
    lore.compile("door", &format!("Herons wade.\n\nIt opens with {SECRET}."));
    lore.write("vault/wiki/index.md", format!("My own list, and {SECRET}."));
    lore.ok(&["log", "export", "backup.seg"]);
    let run = lore.prepare(&lore.add("Terns migrate."));
    lore.submit(&run, &[lore.change("tern", "Terns migrate.", "Terns")]);
    purge_secret(&lore);
    assert_gone(&lore, &[SECRET]);
    assert!(tree(&lore.root, &[".lore/aside"]).values().any(|bytes| bytes.starts_with(b"My own list, and xxx")));
    lore.ok(&["apply", &run]);

    let (backup, restored) = (lore.home.join("backup.seg"), vault());
    assert!(!holds(&unpacked(&fs::read(&backup).unwrap()), SECRET));
    restored.ok(&["log", "import", backup.to_str().unwrap()]);
    assert_eq!(restored.read("door"), lore.read("door"));
}

#[test]
fn a_secret_that_is_left_in_the_vault_is_no_success() {
    let lore = vault();
    lore.compile("door", SECRET);
    lore.write("vault/notes/own.md", SECRET);
    let reply = lore.run(&["purge", "--text-file", &lore.write("secret.txt", SECRET), "--yes"]);
    assert_eq!((reply.exit, &reply.json["error"]["details"]["left_in"]), (5, &json!(["notes/own.md"])));
}

#[test]
fn an_edit_on_the_web_brings_back_no_purged_source() {
    let [lore] = devices();
    let compiled = lore.append("birds", "Kestrels hover over the quarry.");
    lore.ok(&["vault", "sync"]);
    commit_elsewhere(&lore, |web| web.edit("birds", "Wrens sing.", "Wrens trill."));
    lore.ok(&["purge", "--source", &compiled.source, "--yes"]);
    lore.ok(&["vault", "sync"]);
    assert!(lore.body("birds").ends_with("Wrens trill."));
    assert_gone(&lore, &["Kestrels hover"]);
}

#[test]
fn the_words_that_a_password_is_made_of_stay_ordinary_words() {
    let (lore, prose) =
        (vault(), "Launch in summer 2024. Reproduction needs production data. We chose Postgres… and stayed.");
    lore.compile("plan", prose);
    for secret in ["Summer-2024!", "Production!!", "postgres://app:hunter@db/app"] {
        lore.append("keys", &format!("Use {secret} there."));
        lore.ok(&["purge", "--text-file", &lore.write("secret.txt", secret), "--yes"]);
        assert!(!lore.read("keys").contains(secret));
    }
    assert_eq!(lore.body("plan"), prose);
    lore.ok(&["remember", prose]);
}

#[test]
fn a_move_loses_and_publishes_nothing_unasked() {
    let [lore] = devices();
    lore.git(&["init", "-q", "--bare", "-b", "main", "clean.git"]);
    fs::rename(lore.home.join("remote.git"), lore.home.join("away.git")).unwrap();
    assert!(text(&lore.run(&["vault", "move", "clean.git"]).json["error"]["message"]).contains("--yes"));
    fs::rename(lore.home.join("away.git"), lore.home.join("remote.git")).unwrap();
    for version in ["first", "second"] {
        lore.write("vault/src/main.c", version);
        lore.git(&["-C", "vault", "add", "src"]);
        lore.git(&["-C", "vault", "commit", "-qm", version]);
    }
    lore.write("vault/src/private.txt", "Mine.");
    lore.git(&["-C", "vault", "add", "src"]);
    lore.refused(&["vault", "move", "clean.git"], "conflict");
    lore.ok(&["vault", "move", "clean.git", "--yes"]);
    assert_eq!(lore.git(&["-C", "clean.git", "ls-tree", "-r", "--name-only", "main", "src"]), "src/main.c");
}
