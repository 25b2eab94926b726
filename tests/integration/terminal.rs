//! What a person sees, on a real terminal that util-linux's `script` provides.
#![cfg(target_os = "linux")]

use lore_tests::{Lore, text};

use crate::sync::devices;
use crate::vault;

fn on_terminal(lore: &Lore, columns: usize, variables: &str, words: &str) -> String {
    let line = format!(r#"stty cols {columns} rows 40; {variables} "$LORE" --root vault {words}"#);
    let mut script = lore.sealed("script");
    script.env("LORE", lore.plain().get_program()).env("SHELL", "/bin/sh").env("TERM", "xterm");
    let output = script.args(["-qec", &line, "/dev/null"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().replace('\r', "")
}

#[test]
fn a_table_wraps_to_fit() {
    let lore = vault();
    lore.write("vault/wiki/pages/heron.md", "# The grey heron of the northern marshes and of the shore\n");
    let list = |columns| on_terminal(&lore, columns, "NO_COLOR=1", "wiki list");
    assert_eq!(
        list(72).lines().collect::<Vec<_>>(),
        [
            "PATH                 TYPE  STATUS  TITLE",
            "wiki/pages/heron.md  note  active  The grey heron of the northern",
            "                                   marshes and of the shore",
        ]
    );
    assert_eq!(
        list(50).lines().skip(2).collect::<Vec<_>>(),
        ["wiki/pages/heron.md  note  active", "    The grey heron of the northern marshes and of", "    the shore"]
    );
}

#[test]
fn colour_obeys_no_color_and_a_sync_says_that_it_has_begun() {
    let [lore] = devices();
    assert!(on_terminal(&lore, 80, "", "wiki list").contains("\x1b[1mPATH"));
    let synced = on_terminal(&lore, 80, "NO_COLOR=1", "vault sync");
    assert!(synced.starts_with("Syncing…\n") && !synced.contains('\x1b'), "{synced}");
}

#[test]
fn help_and_prose_wrap_to_fit() {
    let lore = vault();
    lore.write("secret.txt", "not in the vault");
    for words in ["--help", "purge --text-file secret.txt", "wiki show nothing || true"] {
        let shown = on_terminal(&lore, 50, "NO_COLOR=1", words);
        assert!(shown.lines().count() > 2 && shown.lines().all(|line| line.chars().count() <= 50), "{shown}");
    }
}

#[test]
fn replies_say_what_a_person_would_otherwise_miss() {
    let [lore] = devices();
    let shown = |words| on_terminal(&lore, 200, "NO_COLOR=1", words);
    lore.write("typo.txt", "not in the vault");
    assert!(shown("purge --text-file typo.txt").ends_with("backups too. It cannot be undone.\n"));
    let purged = shown("purge --text-file typo.txt --yes");
    assert!(purged.contains("The log here holds nothing of it."), "{purged}");

    let source = text(&lore.ok(&["remember", "Swifts sleep aloft.", "--title", "Swifts"])["source"]["source_id"]);
    assert!(shown("wiki blame vault/wiki/pages/swifts.md").ends_with(&format!("Sources:\n  {source} Swifts\n")));
    let status = shown("vault status");
    assert!(status.contains("  wiki/pages/swifts.md\n") && !status.contains(".seg"), "{status}");

    assert!(!shown("init first --no-agent-install").contains("Your default vault was"));
    assert!(shown("init second --no-agent-install").contains("/first. `lore vault use"));
}

#[test]
fn a_search_shows_the_words_that_matched_however_late_they_come() {
    let lore = crate::vault();
    let filler: String = (0..14).map(|n| format!("Sentence number {n} says little. ")).collect();
    lore.write("vault/wiki/pages/zoo.md", format!("{filler}The okapi lives here.\n"));
    let shown = lore.plain().arg("--root").arg(&lore.root).args(["search", "okapi"]).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&shown).contains("okapi"));
}
