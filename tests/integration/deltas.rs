//! A page that grows is stored as its changes, and everything that reads the log follows those.

use std::fs;

use lore_tests::{Lore, text, tree};

use crate::purge::assert_gone;
use crate::release::thawed;
use crate::sync::{converge, devices};
use crate::vault;

fn remember(lore: &Lore, numbers: std::ops::Range<usize>) {
    for number in numbers {
        lore.ok(&["remember", &format!("Berth {number} takes boats of {} metres.", 7 * number), "--page", "Berths"]);
    }
}

fn stored_bytes(lore: &Lore) -> u64 {
    lore.ok(&["log", "export", "all.seg"]);
    lore.home.join("all.seg").metadata().unwrap().len()
}

fn rebuild_from_segments(lore: &Lore) {
    let files = lore.tree();
    ["wiki", "raw", ".lore"].iter().for_each(|folder| fs::remove_dir_all(lore.root.join(folder)).unwrap());
    fs::remove_file(lore.root.join("log/events.redb")).unwrap();
    lore.ok(&["rebuild"]);
    assert!(lore.tree() == files);
    lore.verify();
}

#[test]
fn a_late_fact_takes_no_more_room_than_an_early_one() {
    let lore = vault();
    let [start, early, late, end] = [0..4, 4..12, 12..28, 28..36].map(|numbers| {
        remember(&lore, numbers);
        stored_bytes(&lore)
    });
    assert!(2 * (end - late) < 3 * (early - start), "{start} {early} {late} {end}");
    rebuild_from_segments(&lore);
}

#[test]
fn a_purge_reaches_a_base_and_what_another_device_stored_against_it() {
    let [here, there] = devices();
    remember(&here, 0..3);
    here.ok(&["remember", "The harbour safe opens with Quillfeather 7719.", "--page", "Berths"]);
    remember(&here, 3..9);
    converge(&[&here, &there]);
    remember(&there, 9..11);
    here.ok(&["purge", "--text-file", &here.write("secret.txt", "Quillfeather 7719"), "--yes"]);
    converge(&[&here, &there]);
    for device in [&here, &there] {
        assert_gone(device, &["Quillfeather"]);
        let body = text(&device.ok(&["wiki", "show", "Berths"])["body"]);
        assert_eq!(body.lines().filter(|line| line.contains("takes boats") && !line.starts_with("[^")).count(), 11);
        rebuild_from_segments(device);
    }
}

#[test]
fn a_vault_of_format_5_keeps_its_bytes_until_its_first_write_and_says_so_once() {
    let lore = thawed("vault-5.zip");
    let frozen = tree(&lore.root, &["log/segments", "wiki"]);
    assert!(lore.hits("herons") == ["heron"] && tree(&lore.root, &["log/segments", "wiki"]) == frozen);
    let is_told = |fact| lore.run(&["remember", fact]).json["notices"].to_string().contains("now in format 6");
    assert_eq!(["Egrets are white.", "Wrens sing."].map(is_told), [true, false]);
    rebuild_from_segments(&lore);
}

#[test]
fn the_vaults_repository_is_packed_as_it_grows() {
    let [lore] = devices();
    (0..900).for_each(|number| _ = lore.write(&format!("vault/schema/notes/{number}.txt"), number.to_string()));
    lore.ok(&["vault", "sync"]);
    assert!(lore.git(&["-C", "vault", "count-objects"]).starts_with("0 objects"));
}
