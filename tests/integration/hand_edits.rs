//! People edit `wiki/` in their own editors. Nothing that they write is lost.

use std::fs;

use lore_tests::{column, page_path, text};
use serde_json::json;

use crate::vault;

#[test]
fn an_edit_a_tag_and_the_first_citation_survive_a_compile_and_a_rebuild() {
    let lore = vault();
    let first = lore.compile_with("birds", "Herons wad.[^e]", |change| change["concept"]["tags"] = json!(["a"]));
    lore.edit("birds", "Herons wad.", "Herons wade.");
    lore.edit("birds", "  - a\n", "  - a\n  - mine\nversion: 1.10 # kept\n");
    lore.compile_with("birds", "Herons wade.[^e]\n\nOwls hoot.", |change| change["concept"]["tags"] = json!(["b"]));
    fs::remove_dir_all(lore.root.join("wiki")).unwrap();
    lore.ok(&["rebuild"]);
    let page = lore.read("birds");
    assert!(page.contains("tags:\n  - b\n  - mine\nversion: 1.10 # kept\n") && page.contains(&first.source), "{page}");
    assert_eq!(lore.body("birds"), "Herons wade.[^e]\n\nOwls hoot.");
    assert_eq!(column(&lore.ok(&["wiki", "blame", "birds"]), "actor")[1..3], ["human:test"; 2]);
}

#[test]
fn a_compile_must_say_so_to_drop_or_reword_what_a_person_wrote() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    lore.edit("birds", "Herons wade.", "I saw one today.\n\nHerons wade.");
    let run = lore.prepare(&lore.add("Owls hoot."));
    for body in ["Herons wade.", "I saw two today.\n\nHerons wade."] {
        assert!(
            lore.submit(&run, &[lore.change("birds", body, "Owls")])["errors"].to_string().contains("I saw one today.")
        );
    }
    let mut change = lore.change("birds", "Owls hoot.", "Owls");
    change["replace_hand_edits"] = true.into();
    let validation = lore.submit(&run, &[change]);
    assert!(
        validation["valid"] == true && text(&validation["warnings"][0]).contains("drops or replaces text from src_")
    );
}

#[test]
fn an_edit_between_submit_and_apply_is_kept_by_an_append() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let (run, mut change) = (lore.prepare(&lore.add("Owls hoot.")), lore.change("birds", "Owls hoot.", "Owls"));
    change["action"] = "append".into();
    lore.submit(&run, &[change]);
    fs::write(lore.page("birds"), lore.read("birds") + "Below the footer.\n").unwrap();
    lore.ok(&["apply", &run]);
    assert_eq!(lore.body("birds"), "Herons wade.\n\nBelow the footer.\n\nOwls hoot.");
}

#[test]
fn pages_of_any_form_are_captured_byte_for_byte_and_found() {
    let lore = vault();
    let utf16: Vec<u8> =
        "\u{feff}---\r\ntype: concept\r\n---\r\nkestrel\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pages: [(&str, &[u8], Option<&str>); 5] = [
        ("avocet", b"---\ntitle: x\navocet", Some("invalid_frontmatter")),
        ("bittern", b"---\ntitle: *draft*\n---\nbittern", Some("invalid_frontmatter")),
        ("curlew", b"---\ncreated: {{date}}\n---\ncurlew", Some("invalid_frontmatter")),
        ("dunlin", b"dunlin", Some("missing_frontmatter")),
        ("kestrel", &utf16, None),
    ];
    pages.iter().enumerate().for_each(|(n, (_, bytes, _))| fs::write(lore.page(&n.to_string()), bytes).unwrap());
    let findings = column(&lore.ok(&["validate"])["diagnostics"], "code");
    assert_eq!(findings, pages.iter().filter_map(|(.., code)| *code).collect::<Vec<_>>());
    fs::remove_dir_all(lore.root.join("wiki")).unwrap();
    for (n, (word, bytes, _)) in pages.into_iter().enumerate() {
        assert_eq!(
            (lore.hits(word), fs::read(lore.page(&n.to_string())).unwrap()),
            (vec![n.to_string()], bytes.into())
        );
    }
}

#[test]
fn a_rename_by_hand_keeps_the_sources_of_its_blocks() {
    let lore = vault();
    let first = lore.compile("birds", "Ospreys dive.");
    let old = lore.read("birds");

    fs::remove_file(lore.page("birds")).unwrap();
    fs::write(lore.page("aves"), old + "\nMine.\n").unwrap();
    assert_eq!(lore.ok(&["log"])[0]["pages"], json!((["aves", "birds"].map(page_path))));
    lore.withdraw(&first);
    assert!(!lore.read("aves").contains("Ospreys") && lore.read("aves").contains("Mine."));
}

#[test]
fn a_loss_is_restored_but_a_deletion_is_not() {
    let lore = vault();
    (0..20).for_each(|n| fs::write(lore.page(&n.to_string()), format!("Page {n}.")).unwrap());
    let count = || lore.ok(&["status"])["wiki_pages"].take();
    assert_eq!(count(), 20);
    let whole = lore.tree();
    (0..11).for_each(|n| fs::remove_file(lore.page(&n.to_string())).unwrap());
    fs::write(lore.page("19"), "").unwrap();
    assert!(count() == 20 && lore.tree() == whole);
    fs::remove_file(lore.page("0")).unwrap();
    assert!(count() == 19 && !lore.page("0").exists());
}

#[test]
fn with_no_manifest_an_older_revision_is_only_stale() {
    let lore = vault();
    lore.compile("birds", "Ospreys dive.");
    let old = lore.read("birds");
    lore.compile("birds", "Herons wade.");
    fs::write(lore.page("birds"), old).unwrap();
    fs::remove_dir_all(lore.root.join(".lore")).unwrap();
    assert_eq!((lore.body("birds").as_str(), &lore.ok(&["log"])[0]["kind"]), ("Herons wade.", &json!("compile")));
}

#[test]
fn a_file_with_a_secret_or_a_conflict_waits_untouched_and_is_merged_once_mended() {
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    for bad in [secret.as_str(), "<<<<<<< ours\nA\n=======\nB\n>>>>>>> theirs"] {
        let lore = vault();
        lore.compile("birds", "Herons wade.");
        lore.edit("birds", "Herons wade.", &format!("Mine.\n\n{bad}\n\nHerons wade."));
        let held = lore.read("birds");
        lore.append("birds", "Owls hoot.");
        let reply = lore.run(&["validate"]).json;
        assert!(reply["data"]["diagnostics"][0]["code"] == "uncaptured_file" && !reply.to_string().contains(&secret));
        assert!(lore.read("birds") == held && lore.hits("mine").is_empty());
        lore.edit("birds", &format!("{bad}\n\n"), "");
        assert_eq!(lore.body("birds"), "Mine.\n\nHerons wade.\n\nOwls hoot.");
        lore.verify();
    }
}

#[test]
fn edits_to_raw_and_to_indexes_are_set_aside_and_restored() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let whole = lore.tree();
    let content = whole.keys().find(|path| path.ends_with("content.txt")).unwrap();
    let edited =
        [content.as_str(), "wiki/index.md"].map(|path| (path, lore.write(&format!("vault/{path}"), "Edited.")));
    let reply = lore.run(&["verify"]);
    assert_eq!((reply.exit, reply.json["data"]["problems"].as_array().unwrap().len()), (5, 2));
    assert!(edited.iter().all(|(_, file)| fs::read(file).unwrap() == b"Edited."), "verify must change nothing");
    assert_eq!(column(&lore.ok(&["validate"])["diagnostics"], "code"), ["snapshot_checksum_mismatch", "restored_file"]);
    assert!(lore.tree() == whole);
    assert!(edited.iter().all(|(path, _)| fs::read(lore.root.join(".lore/aside").join(path)).unwrap() == b"Edited."));
}

#[test]
fn a_mended_address_or_indent_is_the_persons_own() {
    let body = "See [docs](https://old.example/a).\n\n```py\nif x:\nrun()\n```";
    for (from, to) in [("old.example", "new.example"), ("\nrun()", "\n    run()")] {
        let lore = vault();
        lore.compile("code", body);
        lore.edit("code", from, to);
        assert_eq!(
            lore.submit(&lore.prepare(&lore.add("Beta.")), &[lore.change("code", body, "Beta.")])["valid"],
            false
        );
    }
}

#[test]
fn a_copy_of_a_page_loses_what_a_withdrawn_source_gave() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let compiled = lore.append("birds", "Ospreys dive.[^e]");
    fs::copy(lore.page("birds"), lore.page("birds 1")).unwrap();
    lore.withdraw(&compiled);
    assert_eq!([lore.body("birds"), lore.body("birds 1")], ["Herons wade."; 2]);
}

#[test]
fn a_persons_own_index_becomes_a_page_beside_the_generated_one() {
    let lore = vault();
    lore.write("vault/wiki/birds/index.md", "My list of egrets.");
    lore.ok(&["remember", "Herons wade.", "--page", "wiki/birds/heron.md"]);
    assert_eq!(lore.ok(&["search", "egrets"])[0]["path"], "wiki/birds/index-page.md");
    assert!(fs::read_to_string(lore.root.join("wiki/birds/index.md")).unwrap().contains("(heron.md)"));
}
