//! Renaming, merging and deleting pages, and the links between them.

use lore_tests::{Lore, column, page_path};
use serde_json::json;

use crate::vault;

#[test]
fn links_resolve_by_path_title_and_alias_but_never_in_code() {
    let lore = vault();
    for (slug, title) in [("cache", "Rate Cache"), ("sharp", "C#"), ("zh", "缓存策略")] {
        lore.compile_with(slug, "## TTL\n\nOne hour.", |change| {
            (change["concept"]["title"], change["concept"]["aliases"]) =
                (title.into(), json!([format!("{slug} alias")]))
        });
    }
    lore.write("vault/wiki/img/a.png", "picture");
    let links = "[[Rate Cache|it]] [[rate-cache#TTL]] [[CACHE ALIAS#^b1]] [[#Local]] ![[a.png]] [[C#]] [[缓存策略]] [c](cache.md#ttl) \
        [sale](50%-off.md) [[Nowhere]] `[[bin]]`\n\n    [[ -d out ]]";
    lore.compile("hub", links);
    let expected = json!({"outbound": (["cache", "sharp", "zh"].map(page_path)), "inbound": [], "broken": ["50%-off.md", "Nowhere"]});
    assert_eq!(lore.ok(&["wiki", "links", "hub"]), expected);
    assert_eq!(lore.ok(&["wiki", "links", "sharp"])["inbound"], json!([page_path("hub")]));
    assert_eq!(column(&lore.ok(&["validate"])["diagnostics"], "code"), ["broken_link"; 2]);
}

#[test]
fn a_rename_moves_links_with_their_labels_and_anchors() {
    let lore = vault();
    let cache = lore.compile("cache", "See [the hub](hub.md).");
    lore.write(
        "vault/wiki/pages/hub.md",
        "---\nv: 1.10\n---\n[[cache]], [[cache#TTL|its TTL]], [it](cache.md#ttl \"t\"), `[[cache]]`",
    );
    lore.ok(&["status"]);
    let before = lore.pages();
    lore.refused(&["wiki", "rename", &page_path("cache"), &page_path("HUB")], "conflict");
    lore.refused(&["wiki", "rename", &page_path("cache"), "wiki/../cache.md"], "path_escapes_vault");
    lore.ok(&["wiki", "rename", &page_path("cache"), "wiki/infra/rate cache.md"]);
    let expected = "---\nv: 1.10\n---\n[[infra/rate cache|cache]], [[infra/rate cache#TTL|its TTL]], [it](../infra/rate%20cache.md#ttl \"t\"), `[[cache]]`";
    assert_eq!(lore.read("hub"), expected);
    assert_eq!(
        lore.ok(&["wiki", "links", "wiki/infra/rate cache.md"]),
        json!({"outbound": [page_path("hub")], "inbound": [page_path("hub")], "broken": []})
    );
    assert_eq!(column(&lore.ok(&["wiki", "history", "wiki/infra/rate cache.md"]), "kind"), ["rename", "compile"]);
    assert_eq!(lore.ok(&["wiki", "show", "wiki/infra/rate cache.md", "--at", &cache.run])["path"], page_path("cache"));
    lore.ok(&["undo"]);
    assert!(lore.pages() == before);
}

#[test]
fn merged_blocks_keep_their_sources() {
    let lore = vault();
    lore.compile_with("kubernetes", "It runs containers.[^e]", |change| {
        change["concept"]["title"] = "Kubernetes".into()
    });
    let other = lore.compile_with("kube", "# K8s\n\nIt runs containers.\n\nIt heals itself.[^e]", |change| {
        change["concept"]["title"] = "K8s".into()
    });
    lore.compile("hub", "See [[K8s]].");
    lore.ok(&["wiki", "merge", &page_path("kube"), &page_path("kubernetes")]);
    assert!(!lore.page("kube").exists());
    assert_eq!(lore.body("kubernetes"), "It runs containers.[^e]\n\n## K8s\n\nIt heals itself.[^e-2]");
    assert_eq!(
        (lore.body("hub").as_str(), lore.hits("k8s")[0].as_str()),
        ("See [[pages/kubernetes|K8s]].", "kubernetes")
    );
    lore.withdraw(&other);
    assert_eq!(lore.body("kubernetes"), "It runs containers.[^e]");
    assert!(!lore.read("kubernetes").contains("K8s"));
}

#[test]
fn links_to_a_deleted_page_become_their_labels() {
    let lore = vault();
    lore.compile("fax", "Old.");
    lore.compile("hub", "We used [[fax|the fax]] and [it](fax.md) broke.");
    let before = lore.pages();
    let by_name = lore.refused(&["wiki", "delete", "fax"], "page_not_found");
    assert!(by_name["message"].to_string().contains("Give wiki/pages/fax.md"), "{by_name}");
    assert_eq!(lore.ok(&["wiki", "delete", "pages/fax.md"])["pages"], json!((["fax", "hub"].map(page_path))));
    assert_eq!(lore.body("hub"), "We used the fax and it broke.");
    lore.ok(&["undo"]);
    assert!(lore.pages() == before);
}

#[test]
fn a_merge_keeps_own_keys_and_footnotes_and_mends_links_in_tables() {
    let lore = vault();
    lore.write("vault/wiki/pages/a.md", "---\nowner: ops\n---\n\nAlpha.[^1]\n\n[^1]: Of alpha.\n");
    lore.write("vault/wiki/pages/b.md", "Beta.[^1]\n\n[^1]: Of beta.\n");
    lore.write("vault/wiki/pages/hub.md", "| page |\n|---|\n| [[a\\|it]] |\n");
    lore.ok(&["wiki", "merge", &page_path("a"), &page_path("b")]);
    assert_eq!(
        lore.read("b"),
        "---\nowner: ops\n---\n\nBeta.[^1]\n\n[^1]: Of beta.\n\nAlpha.[^1-2]\n\n[^1-2]: Of alpha.\n"
    );
    assert_eq!(lore.read("hub"), "| page |\n|---|\n| [[pages/b\\|it]] |\n");
}

#[test]
fn deleting_a_woven_page_leaves_nothing_for_a_clone_to_settle_and_can_be_undone() {
    let lore = vault();
    lore.write("notes/birds.md", "# Birds\n\nA **heron** is a wading bird with long legs and a long neck. Herons nest in tall trees by the water.\n");
    lore.ok(&["ingest", "notes", "--apply"]);
    let before = lore.pages();
    lore.ok(&["wiki", "delete", "wiki/entities/heron.md"]);
    let history = lore.ok(&["log", "--limit", "0"]);
    std::fs::remove_file(lore.root.join("log/events.redb")).unwrap();
    assert_eq!(lore.ok(&["log", "--limit", "0"]), history);
    lore.ok(&["undo"]);
    assert_eq!(lore.pages(), before);
}

#[test]
fn a_merge_joins_only_blocks_that_say_the_same_under_the_same_heading() {
    let lore = vault();
    lore.write("vault/wiki/pages/a.md", "See [docs](https://a.example).\n\n## Never\n\n- Restart it\n");
    lore.write("vault/wiki/pages/b.md", "See [docs](https://b.example).\n\n## Always\n\n- Restart it\n");
    lore.ok(&["wiki", "merge", &page_path("a"), &page_path("b")]);
    assert!(lore.body("b").ends_with("- Restart it\n\nSee [docs](https://a.example).\n\n## Never\n\n- Restart it"));
}

#[test]
fn a_page_is_not_moved_where_its_wikilinks_cannot_follow() {
    let lore = vault();
    lore.compile("cache", "One hour.");
    lore.compile("hub", "See [[cache]].");
    lore.refused(&["wiki", "rename", &page_path("cache"), &page_path("cache [v2]")], "invalid_argument");
}

#[test]
fn a_title_that_starts_with_a_dot_names_its_page_in_the_past_too() {
    let lore = vault();
    let made = lore.compile_with("dotnet", "A runtime.", |change| change["concept"]["title"] = ".NET".into());
    assert_eq!(column(&lore.ok(&["wiki", "history", ".NET"]), "kind"), ["compile"]);
    assert_eq!(lore.ok(&["wiki", "show", ".NET", "--at", &made.run])["path"], page_path("dotnet"));
}

#[test]
fn a_path_with_a_leading_dot_starts_from_the_working_folder() {
    let lore = vault();
    ["todo", "work/todo"]
        .iter()
        .for_each(|path| _ = lore.write(&format!("vault/wiki/{path}.md"), format!("# {path}\n")));
    let rename = |from, to| {
        let mut command = lore.command(&["wiki", "rename", from, to]);
        assert_eq!(Lore::reply(command.current_dir(lore.root.join("wiki/work"))).exit, 0);
    };
    rename("todo.md", "top.md");
    lore.write("vault/wiki/todo.md", "# Another\n");
    rename("./todo.md", "../done/work.md");
    assert_eq!(column(&lore.ok(&["wiki", "list"]), "path"), ["wiki/done/work.md", "wiki/todo.md", "wiki/top.md"]);
}
