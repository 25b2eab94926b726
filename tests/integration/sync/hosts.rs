//! Repositories and hosts as they differ: in format, default branch, owner and limits.

use lore_tests::{Dice, Lore, text};

use super::{clone_of, converge, remote, sync};
use crate::documents::input_of;
use crate::{bare, vault};

fn git(lore: &Lore, line: &str) -> String {
    lore.git(&Vec::from_iter(line.split(' ')))
}

fn with_remote(options: &str) -> Lore {
    let lore = vault();
    git(&lore, &format!("init -q --bare {options} remote.git"));
    lore.ok(&["remember", "Vans leave at six."]);
    lore
}

fn add_remote(lore: &Lore, first: &Lore) {
    lore.ok(&["vault", "remote", "add", "origin", &remote(first)]);
}

/// Words that do not compress.
fn noise(seed: u64, bytes: usize) -> String {
    let mut dice = Dice::new(seed);
    (0..bytes / 8).map(|_| format!("{:07} ", dice.below(10_000_000))).collect()
}

/// Git has had reftables since 2.45.
fn formats() -> Vec<&'static str> {
    let help = bare().sealed("git").args(["init", "-h"]).output().unwrap();
    let has_reftables = String::from_utf8_lossy(&[help.stdout, help.stderr].concat()).contains("ref-format");
    ["--object-format=sha256"].into_iter().chain(has_reftables.then_some("--ref-format=reftable")).collect()
}

#[test]
fn each_format_serves_as_a_source_and_as_a_vault() {
    for format in formats() {
        let lore = with_remote(&format!("-b main {format}"));
        git(&lore, &format!("init -q {format} code"));
        for hour in ["nine", "ten"] {
            lore.write("code/a.md", format!("The gate locks at {hour}.\n"));
            ["-C code add .", "-C code commit -qm Gate"].iter().for_each(|line| _ = git(&lore, line));
        }
        git(&lore, "-C code config uploadpack.allowFilter true");
        lore.git(&["clone", "-q", "--filter=blob:none", &format!("file://{}/code", lore.home.display()), "blobless"]);
        for (folder, kind, words) in [("code", "git", "at ten"), ("blobless", "git_diff", "-The gate locks at nine")] {
            let added = lore.ok(&["source", "add", folder, "--kind", kind]);
            assert!(text(&input_of(&lore, &added)["content"]).contains(words), "{format} {kind}");
        }
        // The vault's repository is made in one format and meets a remote of the other, or both have reftables.
        format
            .contains("reftable")
            .then(|| git(&lore, &format!("init -q -b main --object-format=sha256 {format} vault")));
        add_remote(&lore, &lore);
        assert_eq!(sync(&lore), "pushed");
        let (other, joiner) = (clone_of(&lore), vault());
        add_remote(&joiner, &lore);
        other.ok(&["remember", "Boats leave at five."]);
        converge(&[&lore, &other, &joiner]);
        let packet = lore.ok(&["query", "prepare", "boats"]);
        assert_eq!(text(&packet["wiki_revision"]["git_head"]), git(&lore, "-C vault rev-parse HEAD").trim());
    }
}

#[test]
fn a_remote_with_no_main_is_followed_on_its_default_branch() {
    let lore = with_remote("-b trunk");
    lore.ok(&["vault", "remote", "add", "origin", "remote.git", "--branch", "trunk"]);
    sync(&lore);
    let (cloned, joiner) = (clone_of(&lore), vault());
    add_remote(&joiner, &lore);
    converge(&[&lore, &cloned, &joiner]);
    assert_eq!(git(&lore, "-C remote.git branch").trim(), "* trunk");
    git(&lore, "init -q --bare --object-format=sha256 other.git");
    assert!(text(&lore.refused(&["vault", "move", "other.git"], "conflict")["message"]).contains("uses sha256"));
    assert_eq!(sync(&lore), "up_to_date");
}

#[test]
fn another_users_repository_is_refused_and_a_bare_gpgsign_key_is_on() {
    let lore = with_remote("-b main");
    add_remote(&lore, &lore);
    for args in [&["vault", "sync"][..], &["source", "add", "vault", "--kind", "git"]] {
        let reply = Lore::reply(lore.command(args).env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"));
        assert!(text(&reply.json["error"]["message"]).contains("safe.directory"), "{}", reply.json);
    }
    lore.write(".gitconfig", "[commit]\ngpgsign\n[gpg]\nprogram = no-such-signer\n");
    assert!(text(&lore.refused(&["vault", "sync"], "conflict")["message"]).contains("no-such-signer"));
}

#[cfg(unix)]
#[test]
fn a_source_repository_runs_none_of_its_programs() {
    let lore = vault();
    git(&lore, "init -q code");
    for hour in ["nine", "ten"] {
        lore.write("code/a.md", hour);
        ["-C code add .", "-C code commit -qm Gate"].iter().for_each(|line| _ = git(&lore, line));
    }
    git(&lore, "-C code config uploadpack.allowFilter true");
    lore.git(&["clone", "-q", "--filter=blob:none", &format!("file://{}/code", lore.home.display()), "theirs"]);
    for key in ["core.fsmonitor", "remote.origin.uploadpack"] {
        lore.git(&["-C", "theirs", "config", key, "touch ../ran; false"]);
    }
    lore.ok(&["source", "add", "theirs", "--kind", "git"]);
    assert!(lore.run(&["source", "add", "theirs", "--kind", "git_diff"]).exit != 0 && !lore.home.join("ran").exists());
}

#[test]
fn a_push_that_is_too_large_goes_in_pieces() {
    let lore = with_remote("-b main");
    git(&lore, "-C remote.git config receive.maxInputSize 300000");
    for number in 0..4 {
        lore.ok(&["source", "add", &lore.write(&format!("{number}.txt"), noise(number, 100_000))]);
    }
    add_remote(&lore, &lore);
    git(&lore, "-C vault config remote.origin.pushurl ../nowhere.git");
    lore.refused(&["vault", "sync"], "conflict");
    git(&lore, "-C vault config --unset remote.origin.pushurl");
    assert_eq!(sync(&lore), "pushed");
    assert_eq!(git(&lore, "-C remote.git for-each-ref --format=%(refname)").trim(), "refs/heads/main");
    converge(&[&lore, &clone_of(&lore)]);

    git(&lore, "init -q --bare -b main second.git");
    git(&lore, "-C second.git config receive.maxInputSize 300000");
    lore.ok(&["vault", "remote", "add", "second", "second.git"]);
    lore.ok(&["vault", "sync", "--remote", "second"]);
    git(
        &lore,
        &format!("-C second.git merge-base --is-ancestor {} main", git(&lore, "-C remote.git rev-parse main").trim()),
    );
}

#[cfg(unix)]
#[test]
fn a_file_that_the_host_refuses_never_blocks_sync_for_good() {
    use std::os::unix::fs::PermissionsExt;
    let lore = with_remote("-b main");
    let hook = "#!/bin/sh\nread old new ref\n! git rev-list --objects $new --not --all |
        git cat-file --batch-check='%(objectsize) %(rest)' |
        awk '$1 > 90000 { print \"File \" $2 \" exceeds the file size limit\" }' | grep .\n";
    let hook = lore.write("remote.git/hooks/pre-receive", hook);
    std::fs::set_permissions(hook, std::fs::Permissions::from_mode(0o755)).unwrap();
    add_remote(&lore, &lore);
    lore.ok(&["source", "add", &lore.write("long.txt", "The tide turns. ".repeat(8000))]);
    let picture = lore.write("vault/wiki/chart.png", [0x89; 100_000]);
    assert!(text(&lore.refused(&["vault", "sync"], "conflict")["message"]).contains("refuses wiki/chart.png"));
    std::fs::remove_file(picture).unwrap();
    assert!(lore.run(&["vault", "sync"]).json["notices"].to_string().contains("content.txt"));
    assert!(sync(&lore) == "up_to_date" && clone_of(&lore).tree() == lore.tree());
}
