//! The usual model and a BERT, fetched from Hugging Face, against what sentence-transformers makes of the same texts.
//!
//! `benches/reference.py fixture` writes `fixtures/embeddings.json`.

use std::fs;
use std::path::{Path, PathBuf};

use lore_inference::embed::{Embedder, Role, Tokenizer};
use lore_tests::{Lore, column, text};
use serde_json::{Value, json};

use crate::vault;

#[test]
#[ignore = "it fetches 314 MB; .ci/run runs it"]
fn real_models_agree_with_the_reference_and_find_by_meaning() {
    let fixture: Value = serde_json::from_str(include_str!("fixtures/embeddings.json")).unwrap();
    let texts: Vec<String> = fixture["texts"].as_array().unwrap().iter().map(text).collect();
    for (model, expected) in fixture["models"].as_object().unwrap() {
        let lore = vault();
        lore.ok(&["remember", "The ferry is cancelled whenever the wind passes force eight.", "--page", "Ferry"]);
        lore.ok(&["remember", "Invoices are paid within thirty days.", "--page", "Billing"]);
        let embedded = Lore::reply(&mut lore.online(&["embed", "--model", model]));
        assert_eq!(embedded.exit, 0, "{}", embedded.json);
        let storms = "do boats sail during storms?";
        assert!(text(&lore.ok(&["context", storms])["passages"][0]["text"]).contains("force eight"), "{model}");
        // The small English model finds it, but is not sure enough to answer.
        for question in [storms, "大风天渡轮还开吗？"].into_iter().filter(|_| model.contains("multilingual")) {
            assert!(column(&lore.ok(&["ask", question])["citations"], "text")[0].contains("force eight"), "{question}");
        }
        assert_eq!(lore.ok(&["ask", "how do bees make honey?"])["citations"], json!([]));

        let folder = folder_of_model(&lore.root);
        let embedder =
            Embedder::open(&folder, Tokenizer::from_table(&Tokenizer::table_of(&folder).unwrap()).unwrap()).unwrap();
        for (number, (text, vector)) in texts.iter().zip(embedder.embed(&texts, Role::Passage).unwrap()).enumerate() {
            assert_eq!(json!(embedder.tokens(text, Role::Passage)), expected[number]["tokens"], "{model}: {text:?}");
            let theirs: Vec<f32> = serde_json::from_value(expected[number]["vector"].clone()).unwrap();
            let length = theirs.iter().map(|number| number * number).sum::<f32>().sqrt();
            let cosine = vector.iter().zip(theirs).map(|(a, b)| a * b).sum::<f32>() / length;
            println!("{model}, text {number}: {cosine}");
            // Rounding the weights costs the small model more. They have 8 bits, or 7 where the processor would saturate.
            let least = if model.contains("multilingual") { 0.995 } else { 0.98 };
            assert!(cosine > least, "{model}: {text:?} has a cosine of {cosine}");
        }
    }
}

fn folder_of_model(root: &Path) -> PathBuf {
    let choice: Value = serde_json::from_slice(&fs::read(root.join(".lore/meaning/model.json")).unwrap()).unwrap();
    text(&choice["folder"]).into()
}
