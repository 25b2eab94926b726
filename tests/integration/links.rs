//! Every way of writing a link, and what only looks like one.

use std::fs;

use serde_json::json;

use crate::vault;

#[test]
fn links_with_a_target_resolve_and_code_holds_none() {
    let lore = vault();
    fs::write(lore.page("cache"), "# Cache\n\n## TTL\n\nOne hour. ^b1\n").unwrap();
    fs::write(lore.page("c-sharp"), "---\ntitle: \"C#\"\n---\nA language.").unwrap();
    fs::write(lore.page("50%-off"), "A sale.").unwrap();
    fs::write(lore.root.join("wiki/pages/a.png"), b"\x89PNG").unwrap();
    let cases = [
        ("[[Cache|the cache]]", Some("cache")),
        ("| a |\n|---|\n| [[Cache\\|the cache]] |", Some("cache")),
        ("[[Cache#TTL]]", Some("cache")),
        ("[[Cache#^b1]]", Some("cache")),
        ("[[C#]]", Some("c-sharp")),
        ("[sale](50%-off.md)", Some("50%-off")),
        ("[[#Local]] ![[a.png]]", None),
        ("`[[bin]]`\n\n    [[ -d out ]]\n\n```sh\n[[bin]] && [[ -d out ]]\n```", None),
    ];
    for (body, target) in cases {
        fs::write(lore.page("from"), body).unwrap();
        let links = lore.ok(&["wiki", "links", "pages/from.md"]);
        let expected = Vec::from_iter(target.map(lore_tests::page_path));
        assert_eq!([&links["outbound"], &links["broken"]], [&json!(expected), &json!([])], "{body}");
    }
}

#[test]
fn a_name_means_the_nearest_file_as_in_obsidian_and_a_moved_page_keeps_its_meaning() {
    let lore = vault();
    for name in ["alpha/Budget.md", "beta/Budget.md", "people/Ada.md", "people/Rosa.md", "pictures/map.png"] {
        lore.write(&format!("notes/{name}"), format!("About {name}."));
    }
    lore.write(
        "notes/beta/Plan.md",
        "---\nowner: \"[[Rosa|her]]\"\n---\nSee [[Budget]], [Ada](Ada.md) and ![](map.png).\n",
    );
    lore.write("notes/alpha/Notes.md", "See [[Budget]].");
    lore.ok(&["import", "notes"]);
    let links = |page| lore.ok(&["wiki", "links", page]);
    let expected = json!(["wiki/beta/Budget.md", "wiki/people/Ada.md", "wiki/people/Rosa.md"]);
    assert_eq!([&links("Plan")["outbound"], &links("Plan")["broken"]], [&expected, &json!([])]);
    assert_eq!(links("Notes")["outbound"], json!(["wiki/alpha/Budget.md"]));
    assert_eq!(links("Ada")["inbound"], json!(["wiki/beta/Plan.md"]));
    lore.ok(&["wiki", "rename", "wiki/beta/Plan.md", "wiki/alpha/Plan.md"]);
    assert_eq!(links("Plan")["outbound"], expected);
    lore.verify();
}
