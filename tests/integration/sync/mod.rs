//! `vault sync` between devices, through a real bare repository.

mod faults;
mod hosts;
mod merging;
mod older;
mod restructuring;

use std::fs;

use lore_tests::{Lore, column, page_path, text, tree};
use serde_json::{Value, json};

use crate::{bare, vault};

/// The remote is `remote.git` in the first one's home. All have a page `birds`.
pub fn devices<const N: usize>() -> [Lore; N] {
    let first = vault();
    first.compile("birds", "Herons wade.\n\nOspreys dive.\n\nWrens sing.");
    publish(&first);
    let clones: Vec<Lore> = (1..N).map(|_| clone_of(&first)).collect();
    let mut devices = [first].into_iter().chain(clones);
    [(); N].map(|()| devices.next().unwrap())
}

fn remote(first: &Lore) -> String {
    first.home.join("remote.git").to_string_lossy().into()
}

fn publish(first: &Lore) {
    first.git(&["init", "-q", "--bare", "-b", "main", "remote.git"]);
    first.ok(&["vault", "remote", "add", "origin", "remote.git"]);
    assert_eq!(sync(first), "pushed");
}

fn clone_of(first: &Lore) -> Lore {
    let clone = bare();
    clone.ok(&["vault", "clone", &remote(first), "vault", "--no-set-default"]);
    clone
}

#[track_caller]
fn sync(device: &Lore) -> String {
    text(&device.ok(&["vault", "sync"])["action"])
}

/// Two passes must be enough, and leave nothing for a third.
#[track_caller]
pub fn converge(devices: &[&Lore]) {
    devices.iter().chain(devices).for_each(|device| _ = sync(device));
    for device in devices {
        assert_eq!(sync(device), "up_to_date");
        assert!(device.tree() == devices[0].tree(), "the files differ");
        assert_eq!(device.git(&["-C", "vault", "status", "--porcelain"]), "");
        device.verify();
    }
}

/// A commit by someone who has no lore, as on a git host's web page.
pub fn commit_elsewhere(first: &Lore, change: impl FnOnce(&Lore)) {
    let web = bare();
    web.git(&["clone", "-q", &remote(first), "vault"]);
    change(&web);
    for args in [&["add", "-A"][..], &["commit", "-qm", "On the web"], &["push", "-q"]] {
        web.git(&[&["-C", "vault"], args].concat());
    }
}

fn hand_edits(lore: &Lore) -> Vec<String> {
    let log = lore.ok(&["log", "--limit", "0"]);
    log.as_array().unwrap().iter().filter(|entry| entry["kind"] == "edit").map(|entry| text(&entry["actor"])).collect()
}

fn remote_files(first: &Lore) -> String {
    first.git(&["-C", "remote.git", "-c", "core.quotepath=false", "ls-tree", "-r", "--name-only", "main"])
}

#[test]
fn each_action_is_reported_and_the_remote_reads_as_markdown() {
    let [first, second] = devices();
    first.append("birds", "Owls hoot.");
    assert!(first.ok(&["vault", "status"])["dirty_paths"].as_array().unwrap().contains(&page_path("birds").into()));
    assert_eq!([sync(&first), sync(&first), sync(&second)], ["pushed", "up_to_date", "fast_forwarded"]);
    for (device, slug) in [(&first, "owl"), (&second, "wren")] {
        device.compile(slug, "A bird.");
    }
    assert_eq!([sync(&first), sync(&second)], ["pushed", "merged"]);
    assert!(first.git(&["-C", "remote.git", "show", "main:wiki/pages/birds.md"]).contains("Owls hoot."));
    assert!(remote_files(&first).lines().all(|path| !path.starts_with(".lore/") && !path.ends_with(".redb")));
    assert_eq!(first.git(&["-C", "remote.git", "rev-list", "--merges", "main"]), "");
}

#[test]
fn history_travels() {
    let first = vault();
    let source = text(&first.ok(&["source", "add", &first.write("note.md", "Herons wade.\n")])["source"]["source_id"]);
    let created = first.apply(&source, &[first.change("birds", "Herons wade.", "Herons wade.")]);
    let [owls, wrens] = ["Owls hoot.", "Wrens sing."].map(|line| first.append("birds", line));
    publish(&first);
    let (second, path) = (clone_of(&first), page_path("birds"));
    assert_eq!(second.ok(&["wiki", "blame", &path]), first.ok(&["wiki", "blame", &path]));
    assert!(!text(&second.ok(&["wiki", "show", &path, "--at", &created.run])["body"]).contains("Owls"));
    second.ok(&["rollback", &owls.run]);
    second.withdraw(&wrens);
    second.ok(&["source", "bind", &source, &second.write("elsewhere/note.md", "Herons wade far.\n")]);
    assert_eq!(second.ok(&["source", "sync", &source])["snapshot_created"], true);
    converge(&[&first, &second]);
    assert_eq!(first.body("birds"), "Herons wade.");
    assert_eq!(column(&first.ok(&["review", "list"]), "reason"), ["outdated"]);
}

#[test]
fn a_vault_inside_another_repository_never_touches_it() {
    let lore = bare();
    lore.git(&["init", "-q", "."]);
    lore.write("main.rs", "fn main() {}\n");
    lore.git(&["add", "main.rs"]);
    let before = tree(&lore.home, &[".git"]);
    let lore = lore.init();
    lore.compile("heron", "Herons wade.");
    assert_eq!(lore.ok(&["vault", "status"])["initialized"], false);
    lore.refused(&["vault", "sync"], "vault_not_found");
    publish(&lore);
    assert!(tree(&lore.home, &[".git"]) == before);
}

#[test]
fn nothing_is_pushed_that_holds_a_secret_or_belongs_to_the_device() {
    let [lore] = devices();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let error = lore.refused(
        &["vault", "remote", "add", "other", &format!("https://me:{token}@example.com/a.git")],
        "invalid_argument",
    );
    assert!(!error.to_string().contains(&token));
    assert_eq!(column(&lore.ok(&["vault", "remote", "list"]), "name"), ["origin"]);

    let before = remote_files(&lore);
    lore.git(&["-C", "vault", "add", "-f", ".lore/cache.redb"]);
    lore.refused(&["vault", "sync"], "validation_failed");
    lore.git(&["-C", "vault", "rm", "-qf", "--cached", ".lore/cache.redb"]);
    lore.write("vault/wiki/pages/key.md", &token);
    let synced = lore.ok(&["vault", "sync"]);
    assert!(
        column(&synced["audit"]["validation"]["diagnostics"], "code") == ["uncaptured_file"]
            && remote_files(&lore) == before
    );
    fs::remove_file(lore.page("key")).unwrap();
    lore.ok(&["source", "add-text", &token, "--allow-sensitive"]);
    assert!(!lore.refused(&["vault", "sync"], "sensitive_content_detected").to_string().contains(&token));
    assert_eq!(remote_files(&lore), before);
    assert_eq!(lore.ok(&["vault", "sync", "--allow-sensitive"])["action"], "pushed");
}

#[test]
fn edits_on_the_web_come_in_as_events() {
    let [first, second] = devices();
    first.compile("gone", "Dodos walk.");
    sync(&first);
    commit_elsewhere(&first, |web| {
        web.edit("birds", "Herons wade.", "Herons wade slowly.");
        web.write("vault/wiki/pages/new.md", "Swifts soar.\n");
        web.write("vault/README.md", "My notes.\n");
        fs::remove_file(web.page("gone")).unwrap();
    });
    second.append("birds", "Owls hoot.");
    converge(&[&second, &first]);
    assert_eq!(first.body("birds"), "Herons wade slowly.\n\nOspreys dive.\n\nWrens sing.\n\nOwls hoot.");
    assert!(first.hits("soar") == ["new"] && !first.page("gone").exists() && first.root.join("README.md").exists());
    assert_eq!(hand_edits(&first), ["human:Test"; 3]);
}

#[test]
fn an_earlier_attachment_comes_back_from_the_web_or_by_an_undo() {
    let [first, second] = devices();
    let shown = || {
        converge(&[&first, &second]);
        fs::read(second.root.join("wiki/picture.png")).unwrap()
    };
    let undo_last = || first.ok(&["undo", &text(&first.ok(&["log", "--limit", "1"])[0]["id"])]);
    for bytes in [b"\0old", b"\0new"] {
        first.write("vault/wiki/picture.png", bytes);
        assert_eq!(shown(), bytes);
    }
    for bytes in [b"\0old", b"\0new"] {
        undo_last();
        assert_eq!(shown(), bytes);
    }
    commit_elsewhere(&first, |web| _ = web.write("vault/wiki/picture.png", b"\0old"));
    assert_eq!(shown(), b"\0old");
    assert_eq!(hand_edits(&second).len(), 3);
}

#[test]
fn settings_and_attachments_merge() {
    let [first, second] = devices();
    for (device, from, to, ignored) in [
        (&first, "max_changes: 40", "max_changes: 41", "a/"),
        (&second, "max_new_pages: 25", "max_new_pages: 26", "b/"),
    ] {
        let read = |name: &str| fs::read_to_string(device.root.join(name)).unwrap();
        device.write("vault/schema/profile.yaml", read("schema/profile.yaml").replace(from, to));
        device.write("vault/.loreignore", format!("{}{ignored}\n", read(".loreignore")));
        device.write(&format!("vault/wiki/{ignored}picture.png"), b"\x89PNG\0");
    }
    converge(&[&first, &second]);
    let read = |name: &str| fs::read_to_string(first.root.join(name)).unwrap();
    let profile: Value = lore_engine::yaml::parse(&read("schema/profile.yaml")).unwrap();
    assert_eq!([&profile["compile"]["max_changes"], &profile["compile"]["max_new_pages"]], [&json!(41), &json!(26)]);
    assert!(read(".loreignore").ends_with("a/\nb/\n") && first.root.join("wiki/b/picture.png").exists());
}

#[test]
fn plain_git_does_in_place_of_sync() {
    let [first, second] = devices();
    let git =
        |device: &Lore, args: &str| device.git(&["-C", "vault"].into_iter().chain(args.split(' ')).collect::<Vec<_>>());
    let owls = first.append("birds", "Owls hoot.");
    ["add -A", "commit -qm Owls", "push -q"].into_iter().for_each(|args| _ = git(&first, args));
    git(&second, "pull -q");
    second.withdraw(&owls);
    converge(&[&second, &first]);
    assert!(!first.read("birds").contains("Owls") && hand_edits(&first).is_empty());
}

#[test]
fn a_line_removed_after_gits_own_merge_stays_removed() {
    let [first, second] = devices();
    for (device, from, to) in
        [(&first, "Herons wade.", "Herons wade slowly."), (&second, "Wrens sing.", "Wrens sing loudly.")]
    {
        device.edit("birds", from, to);
        device.ok(&["status"]);
        device.git(&["-C", "vault", "add", "-A"]);
        device.git(&["-C", "vault", "commit", "-qm", "Birds"]);
    }
    first.git(&["-C", "vault", "push", "-q"]);
    second.git(&["-C", "vault", "pull", "-q", "--no-rebase", "--no-edit", "-X", "ours"]);
    second.edit("birds", "Ospreys dive.\n\n", "");
    second.ok(&["status"]);
    assert_eq!(second.body("birds"), "Herons wade slowly.\n\nWrens sing loudly.");
}

#[test]
fn a_secret_in_a_title_is_not_pushed_unasked() {
    let [first] = devices();
    first.ok(&["source", "add-text", "Owls", "--title", &format!("ghp_{}", "aB3d".repeat(9)), "--allow-sensitive"]);
    first.refused(&["vault", "sync"], "sensitive_content_detected");
}

#[test]
fn two_pictures_with_one_name_are_both_kept() {
    let [first, second] = devices();
    let pictures = || {
        converge(&[&first, &second]);
        let mut files = tree(&first.root, &["wiki"]);
        files.retain(|path, _| path.ends_with(".png"));
        let (names, mut bytes): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        bytes.sort();
        (names.join(" "), bytes.concat())
    };
    first.write("vault/wiki/image.png", b"\0a");
    second.write("vault/wiki/image.png", b"\0b");
    sync(&first);
    assert!(text(&second.run(&["vault", "sync"]).json["notices"][0]).contains("is now wiki/image-2.png"));
    assert_eq!(pictures(), ("wiki/image-2.png wiki/image.png".into(), b"\0a\0b".into()));

    // The same when both replace a picture that they share, but not when only one does.
    first.write("vault/wiki/image.png", b"\0c");
    second.write("vault/wiki/image.png", b"\0d");
    second.write("vault/wiki/image-2.png", b"\0e");
    assert_eq!(pictures(), ("wiki/image-2.png wiki/image-3.png wiki/image.png".into(), b"\0c\0d\0e".into()));
}

#[test]
fn a_replaced_picture_outlives_a_deletion_that_did_not_see_it() {
    let [first, second] = devices();
    let picture = |lore: &Lore| lore.root.join("wiki/image.png");
    // Whoever syncs first, and whichever of the two is the later in the agreed order.
    for (round, (replacer, deleter)) in [(&first, &second), (&second, &first)].repeat(2).into_iter().enumerate() {
        first.write("vault/wiki/image.png", format!("old {round}"));
        converge(&[&first, &second]);
        let busy = if round < 2 { deleter } else { replacer };
        busy.add(&format!("Its clock runs ahead in round {round}."));
        replacer.write("vault/wiki/image.png", format!("new {round}"));
        fs::remove_file(picture(deleter)).unwrap();
        converge(&[&first, &second]);
        assert_eq!(fs::read_to_string(picture(deleter)).unwrap(), format!("new {round}"));
    }
    fs::remove_file(picture(&first)).unwrap();
    converge(&[&first, &second]);
    assert!(!picture(&second).exists());
}

#[test]
fn a_vault_that_imported_anothers_bundle_is_healthy_and_syncs() {
    let (from, to) = (vault(), vault());
    from.compile("birds", "Herons wade.");
    let bundle = from.home.join("bundle").to_string_lossy().into_owned();
    from.ok(&["export", &bundle]);
    to.ok(&["import", &bundle]);
    assert!(column(&to.ok(&["audit"])["diagnostics"], "code").contains(&"evidence_not_imported".into()));
    to.ok(&["remember", "Swifts sleep aloft.", "--title", "Swifts"]);
    to.ok(&["wiki", "merge", "pages/birds.md", "pages/swifts.md"]);
    publish(&to);
}

#[test]
fn a_repository_inside_the_wiki_costs_no_page() {
    let [first, second] = devices();
    for args in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "Notes"]] {
        first.git(&[&["-C", "vault/wiki"], args].concat());
    }
    first.compile("owl", "Owls hoot.");
    [&first, &second, &first].into_iter().for_each(|device| _ = sync(device));
    assert!(first.hits("hoot") == ["owl"] && second.hits("hoot") == ["owl"] && second.hits("wade") == ["birds"]);
}
