//! Importing another wiki, and exporting this one.

#[cfg(target_os = "linux")]
use std::fs;

use lore_tests::column;
#[cfg(target_os = "linux")]
use lore_tests::{Lore, tree};
#[cfg(target_os = "linux")]
use serde_json::json;

use crate::vault;

#[cfg(target_os = "linux")]
const HUB: &str = "---\r\ntopic: a: b\r\n---\r\n[[Why: a?#Some Part|why]] [[AUX]] [[Redis]] [[redis]] [etc](dir./etc..md) ![[a:b.png]] [[Nowhere]] `[[code]]`\r\n";

#[cfg(target_os = "linux")]
fn other_wiki(lore: &Lore) -> Vec<(&'static str, &'static [u8])> {
    let files: Vec<(&str, &[u8])> = vec![
        ("hub.md", HUB.as_bytes()),
        ("Why: a?.md", b"Because."),
        ("AUX.md", b"A port."),
        ("Redis.md", b"Upper."),
        ("redis.md", b"Lower."),
        ("dir./etc..md", b"More."),
        ("a:b.png", b"\x89PNG\0\0\0\0"),
        ("index.md", b"# Pages\n\n* [Hub](hub.md)"),
    ];
    files.iter().for_each(|(name, bytes)| _ = lore.write(&format!("other/{name}"), bytes));
    lore.write("other/.obsidian/app.json", "{}");
    files
}

// These names cannot all be made on other systems.
#[cfg(target_os = "linux")]
#[test]
fn an_import_keeps_bytes_and_links_under_portable_names_and_can_be_undone() {
    let lore = vault();
    let (empty, files) = (lore.pages(), other_wiki(&lore));
    let reply = lore.ok(&["import", "other"]);
    assert_eq!([&reply["pages"], &reply["attachments"]], [6, 2]);
    let renamed = [
        "wiki/AUX_.md",
        "wiki/dir/etc..md",
        "wiki/index.imported.txt",
        "wiki/redis-2.md",
        "wiki/Why- a-.md",
        "wiki/a-b.png",
    ];
    assert_eq!(column(&reply["renamed"], "to"), renamed);
    assert_eq!(column(&reply["skipped"], "input"), ["other/.obsidian"]);
    let imported = lore.pages();
    assert!(files.iter().all(|(_, bytes)| imported.values().any(|kept| kept == bytes)));
    let links = lore.ok(&["wiki", "links", "hub"]);
    assert_eq!(
        links["outbound"],
        json!(["wiki/AUX_.md", "wiki/Redis.md", "wiki/Why- a-.md", "wiki/dir/etc..md", "wiki/redis-2.md"])
    );
    assert_eq!(links["broken"], json!(["Nowhere"]));
    assert!(lore.ok(&["import", "other"])["transaction"].is_null());

    fs::remove_dir_all(lore.root.join("wiki")).unwrap();
    lore.ok(&["rebuild"]);
    assert!(lore.pages() == imported);
    lore.verify();
    lore.write("vault/wiki/a-b.png", "Redrawn.");
    lore.ok(&["undo"]);
    assert!(lore.pages() == imported);
    lore.ok(&["undo"]);
    assert!(lore.pages() == empty);
}

#[test]
fn an_import_never_replaces_a_page_or_lets_a_secret_in() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    lore.write("other/Pages/heron.md", "Theirs.");
    lore.write("other/leak.md", format!("AKIA{}", "A1".repeat(8)));
    let reply = lore.ok(&["import", "other"]);
    assert_eq!([lore.body("heron"), lore.body("heron-2")], ["Herons wade.", "Theirs."]);
    assert!(column(&reply["skipped"], "reason")[0].contains("aws_access_key"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_export_is_an_okf_bundle_with_standard_links() {
    let lore = vault();
    other_wiki(&lore);
    lore.ok(&["import", "other"]);
    lore.compile("heron", "Herons wade, says [[hub]].[^e]");
    assert_eq!(lore.ok(&["export", "out"])["pages"], 7);
    let bundle = tree(&lore.home, &["out"]);
    let hub = "---\ntopic: \"a: b\"\ntype: note\n---\n[why](Why-%20a-.md#some-part) [AUX](AUX_.md) [Redis](Redis.md) [redis](redis-2.md) \
        [etc](dir/etc..md) ![a:b.png](a-b.png) Nowhere `[[code]]`\n";
    assert_eq!(String::from_utf8_lossy(&bundle["out/hub.md"]), hub);
    assert!(
        bundle.contains_key("out/a-b.png") && bundle["out/index.md"].starts_with(b"---\nokf_version: \"0.2\"\n---\n")
    );
    lore.refused(&["export", "out"], "invalid_argument");

    // A vault with no warning about form or links is a conformant bundle.
    let second = vault();
    second.ok(&["import", lore.home.join("out").to_str().unwrap()]);
    assert_eq!(second.ok(&["validate"])["diagnostics"], json!([]));
}

#[test]
fn an_imported_link_means_the_page_that_came_with_it() {
    let lore = vault();
    for (folder, words) in [("first", "Herons."), ("second", "Egrets.")] {
        lore.write(&format!("{folder}/Mine.md"), words);
        lore.write(&format!("{folder}/{folder}.md"), "See [[Mine]].");
        lore.ok(&["import", folder]);
    }
    lore.ok(&["export", "out"]);
    for (page, target) in [("first", "Mine.md)"), ("second", "Mine-2.md)")] {
        let exported = std::fs::read_to_string(lore.home.join(format!("out/{page}.md"))).unwrap();
        assert!(exported.contains(target), "{exported}");
    }
}

#[test]
fn a_secret_typed_into_an_attachment_stays_out_of_the_log() {
    let lore = vault();
    lore.write("other/a.md", "Herons.");
    lore.write("other/settings.txt", "none");
    lore.ok(&["import", "other"]);
    let (path, before) = (lore.root.join("wiki/settings.txt"), lore.ok(&["log"]));
    let typed = format!("token: ghp_{}", "aB3d".repeat(9));
    std::fs::write(&path, &typed).unwrap();
    let reply = lore.run(&["status"]).json.to_string();
    assert!(reply.contains("github_token on line 1") && !reply.contains("aB3d"), "{reply}");
    assert_eq!((lore.ok(&["log"]), std::fs::read_to_string(path).unwrap()), (before, typed));
}

#[test]
fn an_earlier_version_of_an_attachment_can_be_put_back() {
    let lore = vault();
    lore.write("other/a.md", "Herons.");
    lore.write("other/plan.txt", "First");
    lore.ok(&["import", "other"]);
    for version in ["Second", "First"] {
        let file = lore.write("vault/wiki/plan.txt", version);
        lore.ok(&["status"]);
        lore.ok(&["rebuild"]);
        assert_eq!(std::fs::read_to_string(file).unwrap(), version);
    }
}
