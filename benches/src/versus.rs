//! One job against another that should cost about as much, at 3,000 pages.

use lore_tests::{Dashboard, Lore, text};

use crate::corpus::{with_linked_pages, with_notes};
use crate::jobs::{prepared_append, publish};
use crate::measure::{ROUNDS, bytes_under, median, milliseconds, timed};

const PAGES: usize = 3000;

fn ingested(binary: &str) -> Lore {
    let lore = with_notes(binary, PAGES);
    lore.ok(&["ingest", "notes", "--apply"]);
    lore
}

/// Prints the medians of pairs that took turns, and says whether the first is within `target` times the second.
fn compare(name: &str, against: &str, target: f64, pair: impl FnMut(usize) -> (f64, f64)) -> bool {
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..ROUNDS).map(pair).unzip();
    let (ours, theirs) = (median(ours), median(theirs));
    println!("{name}: {ours:.1} ms, {against} {theirs:.1} ms, ratio {:.2} (target {target})", ours / theirs);
    ours <= target * theirs
}

/// Withdrawing a source that touched 15 pages, against applying it.
pub(crate) fn withdraw(binary: &str) -> bool {
    let lore = ingested(binary);
    compare("withdraw", "apply", 3.0, |round| {
        let notes = round * 15..round * 15 + 15;
        let (source, run) = prepared_append(&lore, notes.clone(), 2 * round);
        let apply = milliseconds(&lore, &["apply", &run]);
        // Later work on the same pages, so that the withdrawal cannot just take an earlier revision.
        lore.ok(&["apply", &prepared_append(&lore, notes, 2 * round + 1).1]);
        (milliseconds(&lore, &["source", "withdraw", &source]), apply)
    })
}

/// Syncing one new transaction, against git's own four commands for the same change in a second vault.
pub(crate) fn sync(binary: &str) -> bool {
    let [ours, plain] = [(); 2].map(|()| ingested(binary));
    [&ours, &plain].into_iter().for_each(publish);
    let size = || bytes_under(&ours.home.join("remote.git/objects"));
    let before = size();
    let is_quick = compare("sync", "git", 2.0, |round| {
        [&ours, &plain].iter().for_each(|lore| _ = lore.ok(&["remember", &format!("Herons wade, round {round}.")]));
        let git = |args: &str| plain.git(&["-C", "vault"].into_iter().chain(args.split(' ')).collect::<Vec<_>>());
        (
            milliseconds(&ours, &["vault", "sync"]),
            timed(|| ["add -A", "commit -qm Herons", "pull -q --ff-only", "push -q"].map(git)),
        )
    });
    ours.git(&["-C", "remote.git", "gc", "-q"]);
    let growth = (size() - before) / ROUNDS as f64;
    println!("sync: the packed remote of {:.1} MB grows by {:.1} KB each time (target 1%)", before / 1e6, growth / 1e3);
    is_quick && growth <= before / 100.0
}

/// The first sync of 30,000 pages, against git's own three commands for the same files.
pub(crate) fn first_sync(binary: &str) -> bool {
    let lore = with_linked_pages(binary, 10 * PAGES);
    ["ours.git", "plain.git"].iter().for_each(|remote| _ = lore.git(&["init", "-q", "--bare", remote]));
    lore.git(&["init", "-q", "-b", "main", "plain"]);
    let plain = ["add -A", "commit -qm Pages", "push -q ../plain.git main"].map(|args| {
        let place = ["-C", "vault", "--git-dir=../plain/.git", "--work-tree=.", "-c", "gc.auto=0"];
        timed(|| lore.git(&Vec::from_iter(place.into_iter().chain(args.split(' ')))))
    });
    lore.ok(&["vault", "remote", "add", "origin", &lore.home.join("ours.git").to_string_lossy()]);
    let (ours, plain) = (milliseconds(&lore, &["vault", "sync"]), plain.iter().sum::<f64>());
    println!("first sync: {ours:.0} ms, git {plain:.0} ms, ratio {:.2} (target 2)", ours / plain);
    ours <= 2.0 * plain
}

/// Each view's data against `lore status`, in a wiki with many sources and in one with many links.
pub(crate) fn dashboard(binary: &str) -> bool {
    let mut are_quick = true;
    for (wiki, lore) in [("sources", ingested(binary)), ("links", with_linked_pages(binary, PAGES))] {
        let (page, change) =
            (text(&lore.ok(&["wiki", "list"])[0]["path"]), text(&lore.ok(&["log", "--limit", "1"])[0]["id"]));
        let source = lore.compile("heron", "Herons wade.").source;
        let dashboard = Dashboard::start(&lore, &[]);
        let views = format!(
            "overview pages pages?q=ka+lo answer?q=ka+lo text?source={source} page?path={page} page?path={page}&at={change} history history?actor=none change?id={change} \
             sources source?id={source} withdrawal?id={source} graph graph?path={page} findings"
        );
        for view in views.split(' ') {
            let fetch = || assert_eq!(dashboard.get(&format!("/view/{view}")).status, 200, "{view}");
            let name: Vec<_> = view.split(['?', '&']).filter_map(|part| part.split('=').next()).collect();
            are_quick &= compare(&format!("dashboard, many {wiki}, {}", name.join(" ")), "status", 2.0, |_| {
                (timed(fetch), milliseconds(&lore, &["status"]))
            });
        }
    }
    are_quick
}
