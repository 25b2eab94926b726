//! Text in any encoding, PDF, DOCX and HTML. The documents are made here, byte by byte.

use std::io::{Cursor, Write};

use lore_tests::{Lore, column, text};
use serde_json::Value;
use zip::write::SimpleFileOptions;

use crate::vault;

/// One page for each content stream. `trailer` adds to the trailer's dictionary.
pub fn pdf(pages: &[&str], trailer: &str) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|n| format!("{} 0 R ", 4 + 2 * n)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}>>", pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".to_owned(),
    ];
    for stream in pages {
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents {} 0 R>>",
            objects.len() + 2
        ));
        objects.push(format!("<</Length {}>>\nstream\n{stream}\nendstream", stream.len()));
    }
    let (mut file, mut table) =
        (String::from("%PDF-1.4\n"), format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1));
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!(
        "{file}{table}trailer\n<</Size {}/Root 1 0 R{trailer}>>\nstartxref\n{}\n%%EOF\n",
        objects.len() + 1,
        file.len()
    )
    .into()
}

pub fn line_at(x: usize, y: usize, words: &str) -> String {
    format!("BT /F 10 Tf {x} {y} Td ({words}) Tj ET\n")
}

pub fn docx(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        archive.start_file(format!("word/{name}.xml"), SimpleFileOptions::default()).unwrap();
        write!(archive, "<w:{name} xmlns:w=\"urn:w\">{xml}</w:{name}>").unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The packet's `input` for a source that was just added.
pub fn input_of(lore: &Lore, added: &Value) -> Value {
    lore.ok(&["compile", "prepare", &text(&added["source"]["source_id"]), "--recompile", "--budget", "0"])["packet"]["input"].take()
}

fn content_of(lore: &Lore, name: &str, bytes: impl AsRef<[u8]>) -> String {
    text(&input_of(lore, &lore.ok(&["source", "add", &lore.write(name, bytes)]))["content"])
}

#[test]
fn one_note_reads_alike_however_it_was_saved() {
    let lore = vault();
    let notes = [
        (encoding_rs::GBK, "备份策略\n数据库每晚两点自动备份，备份文件保留三十天。\n"),
        (encoding_rs::BIG5, "備份策略\n資料庫每晚兩點自動備份，備份檔案保留三十天。\n"),
        (encoding_rs::SHIFT_JIS, "バックアップ方針\nデータベースは毎晩二時に自動で保存されます。\n"),
        (encoding_rs::WINDOWS_1252, "Résumé\nLa sauvegarde a été vérifiée à Genève.\n"),
    ];
    for ((encoding, note), end) in notes.into_iter().zip(["\r\n", "\r", "\n", "\r\n"]) {
        let saved = note.replace('\n', end);
        let utf16 =
            |pack: fn(u16) -> [u8; 2]| format!("\u{feff}{saved}").encode_utf16().flat_map(pack).collect::<Vec<u8>>();
        for bytes in [
            encoding.encode(&saved).0.into(),
            format!("\u{feff}{saved}").into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ] {
            assert_eq!(content_of(&lore, "NOTE", bytes), note, "{}", encoding.name());
        }
    }
}

#[test]
fn a_pdf_is_read_column_by_column_and_cited_by_page() {
    let lore = vault();
    let column_of = |x, side: &str| {
        (0..30)
            .map(|n| line_at(x, 700 - 12 * n, &format!("The {side} column goes on with its sentence number {n} here.")))
            .collect::<String>()
    };
    let pages = [
        column_of(50, "left") + &column_of(320, "right"),
        String::new(),
        line_at(72, 500, "Curlews probe the mud for worms."),
    ];
    lore.write("birds.pdf", pdf(&pages.each_ref().map(String::as_str), ""));
    let reply = lore.ok(&["ingest", "birds.pdf", "--apply"]);
    assert!(text(&reply["skipped"][0]["reason"]).contains("page 2"), "{reply}");
    let content = content_of(&lore, "birds.pdf", std::fs::read(lore.home.join("birds.pdf")).unwrap());
    assert!(content.rfind("left column").unwrap() < content.find("right column").unwrap(), "{content}");
    assert!(text(&lore.ok(&["wiki", "show", "birds"])["body"]).contains("[birds.pdf, page 3, line "));
    assert_eq!(lore.ok(&["query", "prepare", "curlews", "--fallback", "always"])["raw_evidence"][0]["page"], 3);
}

#[test]
fn a_pdf_loses_its_running_header_but_no_figures_and_no_rows() {
    let page = |page: usize| {
        let row = |n: usize| {
            line_at(72, 700 - 12 * n, &format!("Setting of the gauge number {n}"))
                + &line_at(340, 700 - 12 * n, "has the default value of nine")
        };
        let (header, total) = (format!("Gauges, page {page} of 4"), format!("Total due: {} USD", 17 * page));
        line_at(72, 760, &header) + &(0..12).map(row).collect::<String>() + &line_at(72, 60, &total)
    };
    let content = content_of(&vault(), "a.pdf", pdf(&[1, 2, 3, 4].map(page).each_ref().map(String::as_str), ""));
    assert_eq!((content.matches("Gauges").count(), content.matches("Total due").count()), (0, 4), "{content}");
    assert!(content.contains("number 3 | has the default"), "{content}");
}

#[test]
fn powers_fractions_and_struck_text_keep_their_meaning() {
    let (lore, run) =
        (vault(), |looks: &str, words: &str| format!("<w:r><w:rPr>{looks}</w:rPr><w:t>{words}</w:t></w:r>"));
    let half = format!("<w:f><w:num>{}</w:num><w:den>{}</w:den></w:f>", run("", "1"), run("", "2"));
    let runs = [
        run("<w:b/>", "Add 10"),
        run("<w:vertAlign w:val=\"superscript\"/>", "6"),
        run("<w:strike/>", " old"),
        run("", " and "),
        half,
    ];
    assert_eq!(
        content_of(&lore, "a.docx", docx(&[("document", &format!("<w:p>{}</w:p>", runs.concat()))])),
        "Add 10^6 and 1/2\n"
    );
    assert_eq!(
        content_of(&lore, "a.html", "<p>Add 10<sup>6</sup><del> old</del> on the 2<sup>nd</sup>.</p>"),
        "Add 10^6 on the 2nd.\n"
    );
    let raised = pdf(&["BT /F 10 Tf 72 500 Td (Add 10) Tj /F 7 Tf 29.5 4 Td (6) Tj ET"], "");
    assert_eq!(content_of(&lore, "a.pdf", raised).trim(), "Add 10^6");
}

#[test]
fn html_keeps_every_article_its_notes_and_its_columns() {
    let (lore, long) = (vault(), "Herons wade in shallow water, and wait there for fish. ".repeat(12));
    let table =
        "<table><tr><th>A<th>B<th>C<tr><td rowspan=2>a1<td>b1<td>c1<tr><td>b2<td>c2<tr><td colspan=2>ab3<td>c3</table>";
    let first = format!(
        "<article><p>{long}</p><aside class=note>Mind the mud.</aside><p>Press <button>Save</button> now.</p>{table}</article>"
    );
    for second in ["", "<article><p>Egrets too.</p></article>"] {
        let content = content_of(&lore, "a.html", format!("<main>{first}{second}</main>"));
        let content = content.split_whitespace().collect::<Vec<_>>().join(" ");
        for kept in ["Mind the mud.", "Press Save now.", "| a1 | b2 | c2 |", "| ab3 | | c3 |"] {
            assert!(content.contains(kept), "{kept}: {content}");
        }
        assert_eq!(content.contains("Egrets too."), !second.is_empty());
    }
}

#[test]
fn a_docx_keeps_its_headings_lists_and_tables() {
    let paragraph =
        |properties: &str, words: &str| format!("<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{words}</w:t></w:r></w:p>");
    let item = |level, words| {
        paragraph(&format!("<w:numPr><w:ilvl w:val=\"{level}\"/><w:numId w:val=\"1\"/></w:numPr>"), words)
    };
    let row = |cells: [&str; 2]| {
        format!("<w:tr>{}</w:tr>", cells.map(|cell| format!("<w:tc>{}</w:tc>", paragraph("", cell))).concat())
    };
    let body = [
        paragraph("<w:pStyle w:val=\"Titre1\"/>", "Birds &amp; fish"),
        "<w:p><w:r><w:t>Herons </w:t></w:r><w:del><w:r><w:t>fly</w:t></w:r></w:del><w:ins><w:r><w:t>wade.</w:t></w:r></w:ins></w:p>".into(),
        item(0, "Look") + &item(1, "closely") + &item(0, "Count"),
        format!("<w:tbl>{}{}</w:tbl>", row(["Bird", "Size"]), row(["Wren", "9|10"])),
    ];
    let parts = [
        ("document", &*format!("<w:body>{}</w:body>", body.concat())),
        ("styles", "<w:style w:styleId=\"Titre1\"><w:name w:val=\"heading 1\"/></w:style>"),
        (
            "numbering",
            "<w:abstractNum w:abstractNumId=\"0\"><w:lvl w:ilvl=\"0\"><w:numFmt w:val=\"decimal\"/></w:lvl></w:abstractNum>\
            <w:num w:numId=\"1\"><w:abstractNumId w:val=\"0\"/></w:num>",
        ),
    ];
    let expected = "# Birds & fish\n\nHerons wade.\n\n1. Look\n   - closely\n2. Count\n\n| Bird | Size |\n|---|---|\n| Wren | 9\\|10 |\n";
    assert_eq!(content_of(&vault(), "Birds.DOCX", docx(&parts)), expected);
}

#[test]
fn html_gives_its_article_in_its_declared_encoding() {
    let html = "<html><head><meta charset=koi8-r><title>Цапли</title><script>track()</script></head><body>\
        <nav><a href=/>Home</a></nav><article><p>Цапли бродят.</p><ul><li>one</li></ul></article><footer>Legal</footer></body></html>";
    assert_eq!(
        content_of(&vault(), "a.html", encoding_rs::KOI8_R.encode(html).0),
        "# Цапли\n\nЦапли бродят.\n\n- one\n"
    );
}

#[test]
fn a_document_that_cannot_be_read_fails_alone_and_says_why() {
    let lore = vault();
    let encryption = format!("/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{0}>/U<{0}>>>", "ab".repeat(32));
    let mut bomb = docx(&[("document", "")]);
    // The size that the archive's directory states for its one file.
    let entry = bomb.windows(4).position(|four| four == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(1u32 << 30).to_le_bytes());
    let files = [
        ("a.pdf", pdf(&["0 0 100 100 re f"], ""), "scanned"),
        ("b.pdf", pdf(&[&line_at(72, 500, "Hidden.")], &encryption), "encrypted"),
        ("c.pdf", b"%PDF-1.4 and no more".into(), "not a PDF that can be read"),
        ("d.docx", b"\xd0\xcf\x11\xe0 compound".into(), "encrypted"),
        ("e.docx", bomb, "expands to more than"),
        ("f.docx", docx(&[("document", &"<w:p>".repeat(5000))]), "nests deeper"),
        ("g.html", "<div>".repeat(5000).into(), "nest deeper"),
    ];
    files.iter().for_each(|(name, bytes, _)| _ = lore.write(&format!("in/{name}"), bytes));
    lore.write("in/good.md", "Herons wade.");
    let reply = lore.run(&["ingest", "in", "--apply"]);
    let reasons = column(&reply.json["data"]["failed"], "reason");
    assert_eq!((reply.exit, reasons.len(), lore.hits("herons").len()), (5, files.len(), 1), "{reasons:#?}");
    reasons
        .iter()
        .zip(files)
        .for_each(|(reason, (name, _, why))| assert!(reason.contains(name) && reason.contains(why), "{reason}"));
}

#[test]
fn a_converter_is_stopped_at_its_deadline() {
    let lore = vault();
    let mut command = lore.command(&["source", "add", &lore.write("a.html", "<p>Herons wade.</p>")]);
    let error = Lore::reply(command.env("LORE_TIMEOUT", "0")).json["error"].take();
    assert!(error["code"] == "unsupported_source_kind" && text(&error["message"]).contains("LORE_TIMEOUT"), "{error}");
}
