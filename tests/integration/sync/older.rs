//! Remotes that Lore 0.6 wrote.

use lore_tests::Lore;
use lore_tests::old_vault::OldVault;

use super::{clone_of, converge};
use crate::bare;

fn push(lore: &Lore) {
    for args in [&["add", "-A"][..], &["commit", "-qm", "chore(lore): sync"], &["push", "-qu", "origin", "main"]] {
        lore.git(&[&["-C", "vault"], args].concat());
    }
}

/// The device that wrote the vault and has its runs, and a clone.
fn old_devices() -> (OldVault, Lore, Lore) {
    let first = bare();
    let mut old = OldVault::new(first.root.clone(), 4);
    for (name, body) in [("a", "Herons wade."), ("b", "Herons wade.\n\nOspreys dive.")] {
        let source = old.add(name, body);
        old.compile(&source, "birds", body);
    }
    first.git(&["init", "-q", "--bare", "-b", "main", "remote.git"]);
    first.git(&["init", "-q", "-b", "main", "vault"]);
    first.git(&["-C", "vault", "remote", "add", "origin", &super::remote(&first)]);
    push(&first);
    let second = clone_of(&first);
    (old, first, second)
}

#[test]
fn two_migrations_of_one_vault_converge_without_doubled_text() {
    let (_, first, second) = old_devices();
    second.refused(&["vault", "sync"], "migration_required");
    for (device, line) in [(&first, "Owls hoot."), (&second, "Wrens sing.")] {
        device.ok(&["migrate", "apply"]);
        device.append("birds", line);
    }
    converge(&[&second, &first]);
    let page = first.read("birds");
    assert_eq!(["wade", "dive", "hoot", "sing"].map(|word| page.matches(word).count()), [1; 4], "{page}");
    assert_eq!(first.ok(&["status"])["wiki_pages"], 1);
}

#[test]
fn a_remote_that_lore_has_pushed_to_is_refused_until_it_is_migrated() {
    let (mut old, first, second) = old_devices();
    second.ok(&["migrate", "apply"]);
    second.append("birds", "Owls hoot.");
    let source = old.add("c", "Ospreys plunge.");
    old.compile(&source, "birds", "Herons wade.\n\nOspreys plunge.");
    push(&first);
    second.refused(&["vault", "sync"], "migration_required");
    let third = clone_of(&first);
    third.ok(&["migrate", "apply"]);
    third.ok(&["vault", "sync"]);
    first.ok(&["migrate", "apply"]);
    converge(&[&second, &first, &third]);
    let page = first.read("birds");
    assert_eq!(["wade", "dive", "plunge", "hoot"].map(|word| page.matches(word).count()), [1, 0, 1, 1], "{page}");
}
