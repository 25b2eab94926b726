//! Every command that writes, each with what must be in place for it to have work to do.

use lore_tests::old_vault::OldVault;
use lore_tests::{Lore, page_path, text};
use serde_json::json;

/// It prepares a home folder, and returns the command's words.
pub(crate) type Scenario = fn(&Lore) -> String;

/// A vault with two sources on one page, a page that links to it, and a hand edit. Returns the first source and its run.
pub(crate) fn birds(lore: &Lore) -> (String, String) {
    lore.ok(&["init", "--no-set-default"]);
    let first = lore.compile("heron", "Herons wade, markwade.");
    lore.append("heron", "Herons nest, marknest.");
    lore.compile("marsh", "A [[heron]] and an [[Egret]] live here, markmarsh.");
    lore.compile("river", "An [[Egret]] fishes here, markriver.");
    lore.edit("river", "fishes", "markhand fishes");
    lore.hits("herons");
    (first.source, first.run)
}

fn in_birds(lore: &Lore, words: &str) -> String {
    let (source, run) = birds(lore);
    words.replace("SOURCE", &source).replace("RUN", &run)
}

fn with_notes(lore: &Lore, words: &str) -> String {
    (0..6).for_each(|n| {
        _ = lore.write(&format!("notes/{n}.md"), format!("# Tern {n}\n\nA tern is a bird that dives, marktern{n}.\n"))
    });
    in_birds(lore, words)
}

fn followed(lore: &Lore) {
    with_notes(lore, "");
    lore.ok(&["ingest", "notes", "--apply"]);
}

fn prepared(lore: &Lore) -> String {
    birds(lore);
    lore.prepare(&lore.add("Owls hoot, markowl."))
}

fn owl_pages(lore: &Lore) -> [serde_json::Value; 2] {
    ["owl", "night"].map(|slug| lore.change(slug, "Owls hoot, markowl.", "Owls hoot"))
}

fn lesson(lore: &Lore) -> String {
    let draft = json!({
        "version": 1, "title": "Drain first", "summary": "Drain the queue, marklesson.", "details": "Else labels repeat.",
        "category": "bug_root_cause", "confidence": 0.96, "tags": [], "questions": [], "origin": {"kind": "explicit", "changed_paths": []},
    });
    lore.write("draft.json", draft.to_string());
    in_birds(lore, "capture propose --file draft.json")
}

fn candidate(lore: &Lore) -> String {
    text(&lore.ok(&lesson(lore).split(' ').collect::<Vec<_>>())["candidate"]["candidate_id"])
}

/// The remote has a change from another device, which this one lacks.
fn published(lore: &Lore) {
    birds(lore);
    lore.git(&["init", "-q", "--bare", "-b", "main", "remote.git"]);
    lore.ok(&["vault", "remote", "add", "origin", "remote.git"]);
    lore.ok(&["vault", "sync"]);
    lore.ok(&["vault", "clone", "remote.git", "other", "--no-set-default"]);
    for args in [&["remember", "Swifts sleep aloft, markswift.", "--page", "heron"][..], &["vault", "sync"]] {
        assert_eq!(Lore::reply(lore.plain().args(["--json", "--root", "other"]).args(args)).exit, 0);
    }
}

pub(crate) const ALL: &[Scenario] = &[
    |_| "init --no-set-default".into(),
    |lore| with_notes(lore, "ingest notes --apply"),
    |lore| with_notes(lore, "import notes"),
    |lore| with_notes(lore, "source add notes/0.md"),
    |lore| in_birds(lore, "source add-text markadded"),
    |lore| in_birds(lore, "remember markfact --page heron"),
    |lore| in_birds(lore, "ask where do herons nest --save"),
    |lore| in_birds(lore, "query prepare herons"),
    |lore| in_birds(lore, "source withdraw SOURCE"),
    |lore| in_birds(lore, "source tombstone SOURCE"),
    |lore| in_birds(lore, "compile prepare SOURCE --recompile"),
    |lore| in_birds(lore, "rollback RUN"),
    |lore| in_birds(lore, "undo"),
    |lore| in_birds(lore, "wiki rename wiki/pages/heron.md wiki/birds/heron.md"),
    |lore| in_birds(lore, "wiki merge wiki/pages/heron.md wiki/pages/river.md"),
    |lore| in_birds(lore, "wiki delete wiki/pages/heron.md"),
    |lore| in_birds(lore, "lint --fix"),
    |lore| in_birds(lore, "grow"),
    |lore| in_birds(lore, "rebuild"),
    |lore| in_birds(lore, "purge --source SOURCE --yes"),
    |lore| {
        lore.write("secret.txt", "marknest");
        in_birds(lore, "purge --text-file secret.txt --yes")
    },
    |lore| {
        let (source, _) = birds(lore);
        lore.ok(&["source", "tombstone", &source]);
        format!("source restore {source}")
    },
    |lore| {
        with_notes(lore, "");
        lore.ok(&["source", "add", "notes/0.md"]);
        lore.write("notes/0.md", "Terns migrate, markchanged.");
        "source sync --all".into()
    },
    |lore| {
        with_notes(lore, "");
        format!("source bind {} notes/1.md", text(&lore.ok(&["source", "add", "notes/0.md"])["source"]["source_id"]))
    },
    |lore| {
        birds(lore);
        lore.edit("heron", "nest,", "nest, markedited");
        "status".into()
    },
    |lore| {
        let (source, _) = birds(lore);
        lore.edit("heron", "Herons wade,", "Herons often wade,");
        lore.ok(&["source", "withdraw", &source]);
        format!("review resolve {}", page_path("heron"))
    },
    |lore| format!("compile cancel {}", prepared(lore)),
    |lore| {
        let run = prepared(lore);
        lore.write("set.json", json!({"summary": "Owls", "changes": owl_pages(lore)}).to_string());
        format!("compile submit {run} --file set.json")
    },
    |lore| {
        let run = prepared(lore);
        lore.submit(&run, &owl_pages(lore));
        format!("apply {run}")
    },
    |lore| {
        followed(lore);
        lore.write("notes/0.md", "# Tern 0\n\nTerns migrate, markchanged.\n");
        lore.write("notes/new.md", "# Skua\n\nSkuas steal, marknew.\n");
        std::fs::rename(lore.home.join("notes/1.md"), lore.home.join("notes/moved.md")).unwrap();
        "refresh --apply".into()
    },
    |lore| {
        followed(lore);
        std::fs::remove_file(lore.home.join("notes/2.md")).unwrap();
        "refresh --prune --apply".into()
    },
    |lore| {
        birds(lore);
        let old = text(&lore.ok(&["remember", "markold", "--page", "heron"])["source"]["source_id"]);
        format!("remember marknewer --replaces {old}")
    },
    |lore| in_birds(lore, "source assign SOURCE --project birds"),
    |lore| in_birds(lore, "wiki tidy"),
    |lore| in_birds(lore, "capture lesson marklesson --title Queues --category bug_root_cause"),
    |lore| format!("inbox accept {} --apply", candidate(lore)),
    lesson,
    |lore| format!("inbox accept {}", candidate(lore)),
    |lore| format!("inbox reject {} --reason no", candidate(lore)),
    |lore| {
        let id = candidate(lore);
        let run = text(&lore.ok(&["inbox", "accept", &id])["run"]["run_id"]);
        lore.submit(&run, &[lore.change("queue", "Drain it, marklesson.", "Drain the queue")]);
        lore.ok(&["apply", &run]);
        format!("inbox complete {id} --run {run}")
    },
    |lore| {
        birds(lore);
        let mut policy = lore.ok(&["capture", "policy", "show"])["policy"].take();
        policy["mode"] = "automatic".into();
        lore.write("policy.json", policy.to_string());
        "capture policy apply --file policy.json".into()
    },
    |lore| {
        published(lore);
        lore.append("heron", "Herons croak, markcroak.");
        "vault sync".into()
    },
    |lore| {
        published(lore);
        assert_eq!(Lore::reply(lore.plain().args(["--json", "--root", "other", "log", "export", "other.seg"])).exit, 0);
        lore.append("heron", "Herons croak, markcroak.");
        "log import other.seg".into()
    },
    |lore| {
        published(lore);
        std::fs::remove_dir_all(&lore.root).unwrap();
        "vault clone remote.git vault --no-set-default".into()
    },
    |lore| {
        birds(lore);
        lore.write("vault/log/events.redb", "damaged");
        "recover apply".into()
    },
    |lore| {
        let mut old = OldVault::new(lore.root.clone(), 4);
        for name in ["heron", "owl", "tern"] {
            let source = old.add(name, &format!("It flies, mark{name}."));
            old.compile(&source, name, &format!("It flies, mark{name}."));
        }
        "migrate apply".into()
    },
];
