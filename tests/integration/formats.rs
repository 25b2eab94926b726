//! Each format, in files that real programs wrote. `tests/documents/make` has them written.

use std::collections::BTreeSet;
use std::path::Path;

use lore_decide::sources::{self, Collected};
use lore_engine::TransactionKind;
use lore_engine::log::Draft;
use lore_tests::{Lore, column, page_path, text};
use lore_world::{World, text_file};
use serde_json::{Value, json};

use crate::documents::{docx, input_of};
use crate::vault;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("documents/made").join(name)).unwrap()
}

/// The stored text, on one line and without the padding or the escapes of Markdown.
fn read_as(lore: &Lore, name: &str, bytes: &[u8]) -> String {
    let stored = text(&input_of(lore, &lore.ok(&["source", "add", &lore.write(name, bytes)]))["content"]);
    stored.replace('\\', "").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_in_order(lore: &Lore, name: &str, parts: &[&str]) {
    let whole = read_as(lore, name, &sample(name));
    parts
        .iter()
        .fold(&*whole, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("{name} lacks {part}: {whole}")).1);
}

fn best_passage(name: &str, question: &str) -> Value {
    let lore = vault();
    lore.ok(&["ingest", &lore.write(name, sample(name)), "--apply"]);
    lore.ok(&["context", question])["passages"][0].take()
}

#[test]
fn a_report_keeps_its_figures_and_their_order() {
    const FORMULA: &str = "Q=√((2D)/h)";
    let lore = vault();
    for (name, power, formula) in [
        ("pandoc/report.docx", "10^6", FORMULA),
        ("pandoc/report.odt", "10^6", FORMULA),
        ("pandoc/report.epub", "10^6", FORMULA),
        ("pandoc/report.html", "10^6", FORMULA),
        ("pandoc/report.rtf", "10^6", "sqrt{"),
        ("pandoc/report.rst", "10^6", "sqrt{"),
        ("pandoc/report.adoc", "10^6", "sqrt{"),
        ("pandoc/report.org", "10^{6}", "sqrt{"),
        ("libreoffice/report.docx", "10^6", FORMULA),
        ("libreoffice/report.odt", "10^6", FORMULA),
        ("libreoffice/report.rtf", "10^6", "order size"),
        ("libreoffice/report.pdf", "10^6", "Q=√"),
        ("chromium/report.pdf", "10^6", "order size"),
        ("chromium/report.mhtml", "10^6", FORMULA),
    ] {
        let opening =
            ["Depot report", "# Stock", "at −20 °C", power, "Café Zürich", formula, "7. Pallets", "8. Damaged"];
        let table = ["Paid |", "Owed", "---", "North |", "450 |", "South | |", "450", "East |", "120 |", "75"];
        assert_in_order(&lore, name, &[&opening[..], &table, &["return 500", "# Transport", "at 18:40."]].concat());
        assert_in_order(&lore, name, &["Orders after noon ship a day later."]);
    }
}

#[test]
fn slides_sheets_cells_cues_and_mails_keep_theirs() {
    let lore = vault();
    for name in ["pandoc/slides.pptx", "libreoffice/slides.pptx", "libreoffice/slides.odp"] {
        assert_in_order(
            &lore,
            name,
            &["# Winter plan", "−20 °C", "31 years", "| North | 450 | | | South | | 450 |", "18:40"],
        );
    }
    let rows = [
        "| Café Zürich | 1,450.50 | | 12.5% | 2026-03-05 |",
        "| South | | -450.00 |",
        "| Total | 1,000.50 |",
        "# Transport",
    ];
    for name in ["libreoffice/ledger.xlsx", "libreoffice/ledger.xls", "libreoffice/ledger.ods", "python/mail.eml"] {
        assert_in_order(&lore, name, &rows);
    }
    assert_in_order(
        &lore,
        "python/mail.mbox",
        &["# Café Zürich", "−20 °C", "1,450.50", "2026-03-09", "From today the"],
    );
    assert_in_order(&lore, "pandoc/notebook.ipynb", &["# Stock", "−20 °C", "```python print(", "500 parcels", "18:40"]);
    for name in ["ffmpeg/talk.srt", "ffmpeg/talk.vtt"] {
        assert_in_order(&lore, name, &["Café Zürich keeps its cold room at −20 °C.", "18:40"]);
    }
    assert_in_order(&lore, "python/depot.json", &["Café Zürich", "冷库 at −20 °C"]);
}

#[test]
fn a_passage_says_where_it_is_in_the_original() {
    for (name, anchor) in [
        ("chromium/report.pdf", "page 2"),
        ("libreoffice/report.pdf", "page 2"),
        ("pandoc/slides.pptx", "slide 3"),
        ("libreoffice/slides.odp", "slide 3"),
        ("libreoffice/ledger.xlsx", "sheet Transport, row 2 to 3"),
        ("libreoffice/ledger.xls", "sheet Transport, row 2 to 3"),
        ("libreoffice/ledger.ods", "sheet Transport, row 2 to 3"),
        ("pandoc/notebook.ipynb", "cell 1 to 3"),
        ("ffmpeg/talk.vtt", "00:00:01 to 00:12:07"),
    ] {
        let found = best_passage(name, "when does the last van leave?");
        assert_eq!(found["anchor"], anchor, "{name}: {found}");
    }
    assert_eq!(best_passage("python/mail.mbox", "from today the last van")["date"], "2026-03-09");
    // Light markup keeps its lines, so that an editor opens the file there.
    for name in ["pandoc/report.rst", "pandoc/report.adoc", "pandoc/report.org"] {
        let line = String::from_utf8(sample(name)).unwrap().lines().position(|line| line.contains("last van")).unwrap();
        assert!(text(&best_passage(name, "last van")["locator"]).contains(&(line + 1).to_string()), "{name}");
    }
}

#[test]
fn a_pdf_has_each_word_that_pdftotext_finds() {
    let lore = vault();
    for name in [
        "chromium/report.pdf",
        "libreoffice/report.pdf",
        "chromium/mixed.pdf",
        "libreoffice/mixed.pdf",
        "libreoffice/tight.pdf",
    ] {
        let words = |text: &str| -> BTreeSet<String> {
            text.replace('^', "").split(|c: char| !c.is_alphanumeric() && c != '−').map(String::from).collect()
        };
        let reference = String::from_utf8(sample(&format!("pdftotext/{}.txt", name.replace('/', "-")))).unwrap();
        let ours = words(&read_as(&lore, name, &sample(name)).replace("2 D", "2D"));
        assert_eq!(Vec::from_iter(words(&reference).difference(&ours)), [""; 0], "{name}");
    }
}

#[test]
fn figures_that_stand_close_stay_apart() {
    assert_in_order(&vault(), "libreoffice/tight.pdf", &["| North | 120 | 75 |", "| South | 300 | 12 |"]);
}

#[test]
fn markup_keeps_what_it_shows() {
    let lore = vault();
    let merged = r"{\rtf1\trowd\cellx900\cellx1800\cellx2700\intbl Depot\cell Paid\cell Owed\cell\row
        \trowd\cellx1800\cellx2700\intbl Total\cell 75\cell\row\pard End\par}";
    let ticks =
        "<table><tr><th>Plan<th>Audit<tr><td>Free<td><img alt=No><tr><td>Pro<td><i class='fa fa-check'></i></table>";
    for (name, markup, expected) in [
        ("a.rtf", merged, "| Total | | 75 |"),
        ("b.rtf", r"{\rtf1\ansi Caf\'e9 Zürich\par}", "Café Zürich"),
        ("a.html", ticks, "| Free | No | | Pro | ✓ |"),
        (
            "b.html",
            "<p>10<span><sup>–6</sup></span> or 2<sup>k+1</sup> on the 3<sup>rd</sup>",
            "10^–6 or 2^(k+1) on the 3rd",
        ),
        ("c.html", "<p><span><input type=checkbox checked></span>Paid <input value=450>", "☑ Paid 450"),
        ("a.rst", "Call ``__init__``.\n\n#. One\n#. Two\n", "`__init__`. 1. One 2. Two"),
        ("a.adoc", ":max: 40\n\n. Weigh\n+\nUp to {max}.\n\n. Ship\n.. Fast\n", "1. Weigh Up to 40. 2. Ship - a. Fast"),
        ("b.adoc", "[cols=2]\n|===\n|Name\n|Fee\n\n|North\n|450\n|===\n", "| Name | Fee | |---|---| | North | 450 |"),
        ("a.org", "| a | b |\n|---+---|\n|-5 | +3 |\n", "|---|---| |-5 | +3 |"),
        ("a.srt", "1\n0:01,0 --> 0:02,0\nShip\n \n2\n0:02,0 --> 0:03,0\n500 if x<5 and y>3", "Ship 500 if x<5 and y>3"),
    ] {
        let read = read_as(&lore, name, markup.as_bytes());
        assert!(read.contains(expected), "{name}: {read}");
    }
}

#[test]
fn a_secret_in_any_part_of_a_mail_is_refused() {
    let lore = vault();
    let key = ["gh", "p_", "k3Jq8Zr1Vx7Lm2Pw9Tn4Yb6Hc0Fd5Gs8Ae1U"].concat();
    let encoded: String = key.bytes().map(|byte| format!("={byte:02X}")).collect();
    let unshown = format!("Content-Type: text/plain\nContent-Transfer-Encoding: quoted-printable\n\n{encoded}");
    let parts = format!("--b\n{unshown}\n--b\nContent-Type: text/html\n\n<p>See you.\n--b--\n");
    let mail = format!("Subject: Keys\nContent-Type: multipart/alternative; boundary=b\n\n{parts}");
    for (name, start) in [("a.eml", ""), ("a.mbox", "From a@example.com Thu Mar  5 09:30:00 2026\n")] {
        lore.refused(&["source", "add", &lore.write(name, [start, &mail].concat())], "sensitive_content_detected");
    }
}

#[test]
fn a_line_in_two_directions_is_read_as_it_was_typed() {
    let lore = vault();
    for name in ["chromium/mixed.pdf", "libreoffice/mixed.pdf"] {
        let lines = [
            "המחסן שולח 450 חבילות דרך Express בכל יום",
            "The sign says שלום עולם at gate 7 today",
            "يرسل المستودع 450 طردا كل يوم",
            "Keep it at −18 ≤ t, and a−b apart.",
        ];
        assert_in_order(&lore, name, &lines);
    }
}

#[test]
fn a_text_format_reads_alike_however_it_was_saved() {
    let lore = vault();
    let pandoc = ["report.html", "report.rst", "report.adoc", "report.org", "report.rtf", "notebook.ipynb"];
    let others = ["ffmpeg/talk.srt", "ffmpeg/talk.vtt", "python/depot.json", "python/mail.eml", "python/mail.mbox"];
    for name in pandoc.map(|name| format!("pandoc/{name}")).into_iter().chain(others.map(String::from)) {
        let clean = String::from_utf8(sample(&name)).unwrap();
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let expected = read_as(&lore, &name, clean.as_bytes());
        for (way, saved) in [clean.replace('\n', "\r").into(), windows.into(), utf16].iter().enumerate() {
            assert_eq!(read_as(&lore, &format!("{way}/{name}"), &Vec::clone(saved)), expected, "{way}/{name}");
        }
    }
}

#[test]
fn the_reply_says_what_was_left_out_and_clutter_is_skipped() {
    let lore = vault();
    let body =
        "<w:p><w:r><w:t>Vans leave at six.</w:t></w:r><w:r><w:rPr><w:strike/></w:rPr><w:t> Or seven.</w:t></w:r></w:p>";
    lore.write("in/plan.docx", docx(&[("document", &format!("<w:body>{body}</w:body>"))]));
    lore.write("in/figure.eps", "%!PS-Adobe-3.0\n/Helvetica findfont");
    lore.write("in/bundle.js", "a();".repeat(1000));
    let clutter = ["~$plan.docx", "Cargo.lock", "app.min.css", "notes.md~"];
    clutter.iter().for_each(|name| _ = lore.write(&format!("in/{name}"), "Lorries leave at ten."));
    let reply = lore.run(&["ingest", "in", "--apply"]).json["data"].take();
    assert_eq!([&reply["sources"], &json!(column(&reply["skipped"], "input").len())], [1, 5], "{reply}");
    assert!(text(&reply["left_out"][0]["reason"]).starts_with("2 words of deleted, struck"), "{reply}");
    assert!(["PostScript", "Save it as PDF"].iter().all(|words| text(&reply["failed"][0]["reason"]).contains(words)));
}

/// The release stored RTF as the markup that it is.
#[test]
fn reconverting_reads_an_old_source_again_and_flags_the_quote_that_has_gone() {
    let (lore, mut old) = (vault(), World::created());
    let markup = text_file("report", str::from_utf8(&sample("pandoc/report.rtf")).unwrap());
    let markup = Collected { content_path: "content.rtf".into(), ..markup };
    let (source, mut draft) = (markup.source_id(), Draft::new(old.stamp(), TransactionKind::Source, "Added"));
    sources::capture(&old.log, &source, markup, &mut draft).unwrap();
    old.stage(draft);
    for (page, quote) in [("customers", "Caf\\u233"), ("vans", "The last van leaves the depot at 18:40.")] {
        old.compile(&source, old.change(&page_path(page), "As the report says.", "e", quote)).unwrap();
    }
    lore.ok(&["log", "import", &lore.write("old.seg", old.exported())]);
    let found = || lore.ok(&["context", "Zürich"])["passages"].to_string();
    assert!(lore.ok(&["refresh", "--reconvert"])["reconverted"][0].is_string() && !found().contains("Café Zürich"));
    let done = lore.ok(&["refresh", "--reconvert", "--apply"]);
    assert!(found().contains("Café Zürich orders weekly"), "{done}");
    let flagged = lore.ok(&["review", "list"]).to_string();
    assert!(flagged.contains("customers") && !flagged.contains("vans"), "{flagged}");
    assert_eq!(lore.ok(&["validate"])["valid"], true);
    lore.verify();
    assert!(lore.ok(&["refresh", "--reconvert", "--apply"])["transaction"].is_null());
}
