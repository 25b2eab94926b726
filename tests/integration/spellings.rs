//! A word is found in any script, and however it is spelt.

use lore_tests::{Lore, column, text};

use crate::vault;

/// Each text is a file of its own, named by its number.
fn with_files(texts: &[&str]) -> Lore {
    let lore = vault();
    for (number, words) in texts.iter().enumerate() {
        lore.write(&format!("notes/n{number}.md"), format!("{words}\n"));
    }
    lore.ok(&["ingest", "notes", "--apply"]);
    lore
}

fn best(lore: &Lore, question: &str) -> String {
    let passages = lore.ok(&["context", "--", question])["passages"].take();
    column(&passages, "text").into_iter().next().unwrap_or_default()
}

#[test]
fn each_script_and_spelling_finds_its_text() {
    let cases: [(&str, &[&str]); 15] = [
        ("คลังสินค้าเปิดทำการเวลาแปดโมงเช้า", &["คลังสินค้า", "แปดโมง"]),
        ("ສາງເປີດເວລາແປດໂມງເຊົ້າ", &["ແປດໂມງ"]),
        ("ឃ្លាំងបើកនៅម៉ោងប្រាំបី", &["ឃ្លាំង"]),
        ("وَصَلَ الكِتَابُ إِلَى المَكْتَبَةِ", &["كتاب", "والمكتبة", "بالكتاب"]),
        ("הַסֵּפֶר נמצא בספרייה הגדולה", &["ספר", "ספרייה", "והספרייה"]),
        ("The café serves crème brûlée.", &["cafe", "creme brulee", "cafe\u{301}"]),
        ("Die Lieferungen werden in den Häusern der Stadt geprüft.", &["Lieferung", "Haus", "hausern"]),
        ("Les chevaux sont nourris dans les écuries de la ferme.", &["cheval", "ecurie", "nourrir"]),
        ("Los camiones llegaron con las canciones de la radio.", &["camión", "cancion", "llegar"]),
        ("I ragazzi sono nella biblioteca con gli amici della scuola.", &["ragazzo", "biblioteche"]),
        ("Посылки доставляются курьерами.", &["посылка", "курьер"]),
        ("A ware\u{ad}house has a mezza\u{ad}nine.", &["warehouse", "mezzanine"]),
        ("The children swam.", &["child", "swim"]),
        ("倉庫は八時に開きます。", &["倉庫"]),
        ("창고는 여덟 시에 엽니다.", &["창고"]),
    ];
    let lore = with_files(&cases.map(|(words, _)| words));
    for (words, questions) in cases {
        questions.iter().for_each(|question| assert_eq!(best(&lore, question), words, "{question}"));
    }
}

#[test]
fn a_number_finds_that_very_article_section_or_version() {
    let lore = with_files(&[
        "# 港口法\n\n第一条 依照第十二条办理。\n\n第二条 船舶应当登记。\n\n第十二条 引航应当申请。\n\n第二十条 锚地另行规定。",
        "# 航道法\n\n第十二条 航道应当养护。",
        "# Lease\n\n## 4.1 Rent\n\nAs section 4.2 says, it is due monthly.\n\n## 4.2 Repairs\n\nThe tenant mends the roof.",
        "# Changes\n\n## 1.10.2\n\nFixed the gate.\n\n## 1.2.10\n\nFixed the crane.",
    ]);
    for (question, words) in [
        ("港口法第十二条", "引航应当申请"),
        ("港口法第12条是什么", "引航应当申请"),
        ("航道法12条", "航道应当养护"),
        ("港口法第二条", "船舶应当登记"),
        ("section 4.2 of the lease", "The tenant mends the roof."),
        ("what changed in v1.2.10?", "Fixed the crane."),
        ("version 1.10.2", "Fixed the gate."),
    ] {
        let found = best(&lore, question);
        assert!(found.contains(words), "{question}: {found}");
    }
}

#[test]
fn names_of_files_values_of_front_matter_and_exact_strings_are_found() {
    let lore = with_files(&[
        "---\nowner: Harbourmaster\n---\n\nThe lock opens at the tide.",
        "Call `a->b[0]` to get the gate. The tide is out.",
        "Neither a nor b is 0 at the gate, as the lock opens late at the tide.",
    ]);
    lore.ok(&["ingest", &lore.write("notes/dredging_rota.md", "Monday is for the north basin.\n"), "--apply"]);
    assert!(best(&lore, "harbourmaster").contains("owner: Harbourmaster"));
    assert_eq!(best(&lore, "dredging_rota.md"), "Monday is for the north basin.");

    let exact = |string| column(&lore.ok(&["search", "--exact", "--", string]), "file");
    assert_eq!(exact("a->b[0]"), ["notes/n1.md"]);
    assert_eq!(exact("->"), ["notes/n1.md"]);
    assert_eq!(exact("opens at the tide"), ["notes/n0.md"]);
    assert!(exact("tide the at").is_empty());

    let brief = lore.ok(&["search", "--brief", "north basin"])[0].take();
    assert_eq!(brief.as_object().unwrap().keys().collect::<Vec<_>>(), ["excerpt", "file", "locator", "path", "title"]);
    assert_eq!(text(&brief["locator"]), "line:1-1");
}
