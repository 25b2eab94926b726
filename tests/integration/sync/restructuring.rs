//! Merging, renaming and undoing on one device, while another works on the same pages.

use lore_tests::{Lore, column, page_path, text};

use super::{converge, devices};

fn two_pages() -> [Lore; 2] {
    let [first, second] = devices();
    first.compile("owl", "Owls hoot.\n\nOwls hunt by day.");
    converge(&[&first, &second]);
    [first, second]
}

fn merge_owl(lore: &Lore) -> String {
    text(&lore.ok(&["wiki", "merge", &page_path("owl"), &page_path("birds")])["transaction"])
}

#[test]
fn a_correction_and_a_new_fact_follow_their_page_into_a_merge_and_out_of_it() {
    let [first, second] = two_pages();
    let merge = merge_owl(&first);
    second.edit("owl", "by day", "by night");
    second.append("owl", "Owls blink.");
    converge(&[&first, &second]);
    let owls = "Owls hoot.\n\nOwls hunt by night.\n\nOwls blink.";
    assert!(
        first.body("birds").ends_with(owls) && !first.read("birds").contains("by day") && !first.page("owl").exists()
    );
    second.ok(&["undo", &merge]);
    converge(&[&first, &second]);
    assert!(first.body("owl") == owls && !first.read("birds").contains("Owls"));
}

#[test]
fn a_restored_source_shows_on_the_page_that_its_own_was_merged_into() {
    let [lore, _] = two_pages();
    let withdrawal = lore.withdraw(&lore.append("owl", "Owls blink."));
    merge_owl(&lore);
    lore.ok(&["undo", &text(&withdrawal["transaction"])]);
    assert!(lore.body("birds").ends_with("Owls blink.") && !lore.page("owl").exists());
}

#[test]
fn a_link_follows_a_merge_and_a_rename_that_it_did_not_see() {
    let [first, second] = two_pages();
    merge_owl(&first);
    second.ok(&["wiki", "rename", &page_path("birds"), "wiki/fauna/fowl.md"]);
    second.compile("night", "See [owls](owl.md).");
    converge(&[&first, &second]);
    assert_eq!(first.body("night"), "See [owls](../fauna/fowl.md).");
}

#[test]
fn a_value_that_loses_to_another_devices_is_flagged() {
    let [first, second] = devices();
    first.edit("birds", "---\n", "---\nhabitat: marsh\n");
    second.edit("birds", "---\n", "---\nhabitat: coast\n");
    converge(&[&first, &second]);
    let lost = if first.read("birds").contains("habitat: marsh") { "habitat: coast" } else { "habitat: marsh" };
    assert_eq!(column(&first.ok(&["review", "list"]), "text"), [lost]);
}

#[test]
fn text_from_a_source_that_another_device_undid_is_flagged() {
    let [first, second] = devices();
    let source = first.add("Terns migrate.");
    converge(&[&first, &second]);
    first.ok(&["undo"]);
    second.apply(&source, &[second.change("tern", "Terns migrate.[^e]", "Terns migrate.")]);
    converge(&[&first, &second]);
    assert_eq!(column(&first.ok(&["review", "list"]), "reason"), ["withdrawn"]);
}

#[test]
fn a_deletion_while_a_merge_was_undone_spares_the_other_page() {
    let [lore, _] = two_pages();
    let undo = text(&lore.ok(&["undo", &merge_owl(&lore)])["transaction"]);
    lore.ok(&["wiki", "delete", &page_path("birds")]);
    lore.ok(&["undo", &undo]);
    assert!(lore.hits("hoot").len() == 1 && lore.hits("wade").is_empty());
}
