//! The manual is ingested, and must answer a newcomer's questions.

use std::fs;
use std::path::Path;

use lore_tests::{column, text, tree};

use crate::vault;

/// How many of the 60 answers must be in `context`'s reply, and in `ask`'s. Raise them when the ranking improves.
const FLOORS: [usize; 2] = [47, 36];

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn most_questions_on_the_manual_are_answered() {
    let (lore, here) = (vault(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let mut manual = String::new();
    for (path, bytes) in tree(&here.join(".."), &["docs"]).into_iter().filter(|(path, _)| path.ends_with(".md")) {
        manual += &on_one_line(str::from_utf8(&bytes).unwrap());
        lore.write(&path, bytes);
    }
    lore.ok(&["ingest", "docs", "--apply"]);

    let file = fs::read_to_string(here.join("integration/fixtures/manual_questions.txt")).unwrap();
    let questions: Vec<_> = file.lines().filter_map(|line| line.split_once(" | ")).collect();
    assert_eq!(questions.len(), 60);
    let mut missed = [Vec::new(), Vec::new()];
    for (question, answer) in &questions {
        assert!(manual.contains(answer), "the manual no longer says {answer:?}; update manual_questions.txt");
        let (context, asked) = (lore.ok(&["context", question]), lore.ok(&["ask", question]));
        let of_context = column(&context["passages"], "text");
        let of_ask = [column(&asked["citations"], "text"), column(&asked["closest"], "text")].concat();
        assert!(!of_ask.is_empty(), "{question}: {}", text(&asked["answer"]));
        for (passages, missed) in [of_context, of_ask].iter().zip(&mut missed) {
            if !on_one_line(&passages.join(" ")).contains(answer) {
                missed.push(*question);
            }
        }
    }
    let answered = missed.each_ref().map(|missed| questions.len() - missed.len());
    println!("`context` and `ask` answered {answered:?}, and missed {missed:#?}");
    assert!(answered[0] >= FLOORS[0] && answered[1] >= FLOORS[1], "{answered:?} is under {FLOORS:?}");
}
