//! What the small files of a sentence-transformers folder say about its model.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use lore_base::text::decode;
use lore_base::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Role, unsupported};

const CONFIG: &str = "config.json";
const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
const PROMPTS: &str = "config_sentence_transformers.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const WEIGHTS: &str = "model.safetensors";

/// These say whether a model can be run. It need not have them all.
pub const SMALL_FILES: [&str; 5] = [CONFIG, MODULES, POOLING, SENTENCE_CONFIG, PROMPTS];
pub const LARGE_FILES: [&str; 2] = [TOKENIZER, WEIGHTS];

#[derive(Deserialize)]
pub(super) struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    max_position_embeddings: usize,
    layer_norm_eps: Option<f32>,
    hidden_act: Option<String>,
    position_embedding_type: Option<String>,
    pad_token_id: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pooling {
    FirstToken,
    Mean,
}

pub struct Layout {
    pub(super) config: Config,
    pub(super) pooling: Pooling,
    pub(super) first_position: usize,
    pub(super) max_tokens: usize,
    pub(super) lowers_case: bool,
    prompts: HashMap<String, String>,
}

pub(super) fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Option<T>> {
    match fs::read(folder.join(name)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::storage("read", &folder.join(name), &error)),
        Ok(bytes) => serde_json::from_str(&decode(&bytes).unwrap_or_default())
            .map(Some)
            .map_err(|error| unsupported(format!("its {name} cannot be read: {error}"))),
    }
}

pub(crate) fn lacks(name: &str) -> Error {
    unsupported(format!("it has no {name}"))
}

impl Layout {
    /// Refuses a model that the encoder cannot run.
    pub fn read(folder: &Path) -> Result<Self> {
        let config: Value = read_json(folder, CONFIG)?.ok_or_else(|| lacks(CONFIG))?;
        let has_padded_positions = match config["model_type"].as_str().unwrap_or("unknown") {
            "bert" => false,
            "xlm-roberta" => true,
            other => return Err(unsupported(format!("its type is {other}"))),
        };
        let config = Config::deserialize(config).map_err(|error| unsupported(format!("{CONFIG} has {error}")))?;
        for (given, known) in [(&config.hidden_act, "gelu"), (&config.position_embedding_type, "absolute")] {
            if let Some(given) = given.as_deref().filter(|given| *given != known) {
                return Err(unsupported(format!("its {CONFIG} asks for {given} in place of {known}")));
            }
        }
        let first_position = if has_padded_positions { config.pad_token_id.unwrap_or(1).saturating_add(1) } else { 0 };
        let sentence: Value = read_json(folder, SENTENCE_CONFIG)?.unwrap_or_default();
        let positions = config.max_position_embeddings.saturating_sub(first_position);
        let max_tokens = sentence["max_seq_length"].as_u64().map_or(positions, |most| positions.min(most as usize));
        let sizes =
            [config.hidden_size, config.intermediate_size, config.num_attention_heads, config.num_hidden_layers];
        if sizes.contains(&0) || !config.hidden_size.is_multiple_of(config.num_attention_heads) || max_tokens < 3 {
            return Err(unsupported(format!("the sizes in its {CONFIG} do not fit together")));
        }
        let prompts: Value = read_json(folder, PROMPTS)?.unwrap_or_default();
        Ok(Self {
            config,
            pooling: pooling_of(folder)?,
            first_position,
            max_tokens,
            lowers_case: sentence["do_lower_case"] == true,
            prompts: HashMap::deserialize(&prompts["prompts"]).unwrap_or_default(),
        })
    }

    pub(super) fn epsilon(&self) -> f32 {
        self.config.layer_norm_eps.unwrap_or(1e-12)
    }

    /// What the model was trained to see before such a text.
    pub(super) fn prompt(&self, role: Role) -> &str {
        let names: &[&str] = match role {
            Role::Question => &["query"],
            Role::Passage => &["document", "passage", "corpus"],
        };
        names
            .iter()
            .filter_map(|name| self.prompts.get(*name))
            .find(|prompt| !prompt.is_empty())
            .map_or("", |text| text)
    }
}

/// As in sentence-transformers, a folder that does not say has the mean.
fn pooling_of(folder: &Path) -> Result<Pooling> {
    for module in read_json::<Vec<Value>>(folder, MODULES)?.unwrap_or_default() {
        let kind = module["type"].as_str().unwrap_or_default().rsplit('.').next().unwrap_or_default();
        if !["Transformer", "Pooling", "Normalize"].contains(&kind) {
            return Err(unsupported(format!("it has a {kind} layer")));
        }
    }
    let Some(pooling) = read_json::<serde_json::Map<String, Value>>(folder, POOLING)? else { return Ok(Pooling::Mean) };
    let flags =
        pooling.iter().filter(|(_, is_on)| **is_on == true).filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
    let modes: Vec<&str> = flags.chain(pooling.get("pooling_mode").and_then(Value::as_str)).collect();
    match modes[..] {
        ["cls_token" | "cls"] => Ok(Pooling::FirstToken),
        ["mean_tokens" | "mean"] => Ok(Pooling::Mean),
        _ => Err(unsupported(format!("it pools by [{}], and not by the mean or the first token", modes.join(", ")))),
    }
}
