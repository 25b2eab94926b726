//! A sentence model small enough to make in a test. It knows a few subjects, and its layers change nothing.

use std::collections::BTreeMap;

use serde_json::{Value, json};

const WIDTH: usize = 32;
/// The words of each mean the same to it. It passes over all other words.
const SUBJECTS: [&str; 7] = [
    "ferry boat boats vessel 船",
    "wind storm storms gale 风",
    "dogs puppy hound 狗",
    "invoices bills payment",
    "crane hoist",
    "gate door entrance",
    "lunch meal",
];

/// Its files, by name. Models with different `edition`s give the same vectors from different bytes.
pub fn tiny_model(edition: u32) -> BTreeMap<String, Vec<u8>> {
    // Each subject has two numbers that cancel out, so that normalising keeps its direction.
    let row = |subject: usize| {
        (0..WIDTH).map(move |at| [1.0, -1.0].get(at.wrapping_sub(2 * subject)).copied().unwrap_or(0.0))
    };
    let (mut words, mut rows) = (vec!["[UNK]", "[SEP]", "[CLS]"], vec![0.0f32; 2 * WIDTH]);
    rows.extend(row(0));
    for (subject, word) in
        (1..).zip(SUBJECTS).flat_map(|(subject, words)| words.split(' ').map(move |word| (subject, word)))
    {
        words.push(word);
        rows.extend(row(subject));
    }

    let (mut header, mut data) = (serde_json::Map::new(), Vec::<u8>::new());
    let mut add = |name: String, shape: &[usize], numbers: Vec<f32>| {
        let start = data.len();
        data.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        data.resize(start + 4 * shape.iter().product::<usize>(), 0);
        header.insert(name, json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]}));
    };
    add("embeddings.word_embeddings.weight".into(), &[words.len(), WIDTH], rows);
    add("embeddings.position_embeddings.weight".into(), &[128, WIDTH], Vec::new());
    add("embeddings.token_type_embeddings.weight".into(), &[1, WIDTH], Vec::new());
    let parts = ["self.query", "self.key", "self.value", "output.dense"].map(|part| format!("attention.{part}"));
    for part in parts.iter().map(|part| &**part).chain(["intermediate.dense", "output.dense"]) {
        add(format!("encoder.layer.0.{part}.weight"), &[WIDTH, WIDTH], Vec::new());
        add(format!("encoder.layer.0.{part}.bias"), &[WIDTH], Vec::new());
    }
    // The token that opens every text is given little weight at the end.
    for (part, of_opening) in
        [("embeddings", 1.0), ("encoder.layer.0.attention.output", 1.0), ("encoder.layer.0.output", 0.05)]
    {
        add(
            format!("{part}.LayerNorm.weight"),
            &[WIDTH],
            (0..WIDTH).map(|at| if at < 2 { of_opening } else { 1.0 }).collect(),
        );
        add(format!("{part}.LayerNorm.bias"), &[WIDTH], Vec::new());
    }
    let header = Value::from(header).to_string().into_bytes();

    let config = json!({
        "model_type": "bert", "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2,
        "num_hidden_layers": 1, "max_position_embeddings": 128, "edition": edition,
    });
    let ids: BTreeMap<_, u32> = words.into_iter().zip(0..).collect();
    let tokenizer = json!({
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 1]},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    });
    BTreeMap::from([
        ("config.json".into(), config.to_string().into_bytes()),
        ("tokenizer.json".into(), tokenizer.to_string().into_bytes()),
        ("model.safetensors".into(), [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()),
    ])
}
