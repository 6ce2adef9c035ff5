//! Converting a folder from the hub. The input is its files, with a separator between them.

use std::fs;

use serde_json::{Map, Value, json};
use siskin_llm::files::{self, FileOptions, FileType};
use siskin_llm::{Gguf, ModelInfo, Result};

use super::is_accepted;
use crate::Target;

const SEPARATOR: u8 = 0xFE;
const WEIGHTS: &str = "model.safetensors";
const WEIGHT_BYTES: usize = 8 << 10;

/// Of the weights, the input has only the JSON. An empty file is left out.
const FILES: [&str; 9] = [
    "config.json",
    WEIGHTS,
    "tokenizer.json",
    "tokenizer_config.json",
    "generation_config.json",
    "tokenizer.model",
    "added_tokens.json",
    "special_tokens_map.json",
    "model.safetensors.index.json",
];

pub struct HubFolder;

impl Target for HubFolder {
    fn seeds(&self) -> Vec<Vec<u8>> {
        let llama3 = json!({"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4});
        let yarn = json!({"type": "yarn", "factor": 4, "attention_factor": 1.5});
        let linear = json!({"full_attention": {"rope_type": "linear", "factor": 2}});
        let families =
            [("llama", llama3), ("qwen3", yarn), ("gemma3", linear), ("gpt2", Value::Null)];
        families.map(|(family, rope)| seed(family, rope)).into()
    }

    fn run(&self, input: &[u8]) -> bool {
        is_accepted(convert(input))
    }
}

fn convert(input: &[u8]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, part) in FILES.into_iter().zip(input.split(|&byte| byte == SEPARATOR)) {
        let bytes = match name {
            _ if part.is_empty() => continue,
            WEIGHTS => [&(part.len() as u64).to_le_bytes(), part, &[0; WEIGHT_BYTES]].concat(),
            _ => part.into(),
        };
        fs::write(folder.path().join(name), bytes)?;
    }
    let output = folder.path().join("model.gguf");
    files::convert(&folder, &output, FileType::Q4_K_M, &FileOptions::new().threads(1))?;
    ModelInfo::read(&Gguf::open(output).expect("what is written can be read")).map(drop)
}

fn seed(family: &str, rope: Value) -> Vec<u8> {
    let config = json!({
        "model_type": family, "hidden_size": 4, "intermediate_size": 4, "head_dim": 2,
        "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2,
        "max_position_embeddings": 4, "rope_parameters": rope, "layer_types": ["sliding_attention"],
        "n_embd": 4, "n_head": 2, "n_layer": 1, "n_positions": 4, "n_inner": 4, "eos_token_id": [3],
    });
    let splitter = if family == "llama" || family == "gemma3" { "Metaspace" } else { "ByteLevel" };
    let tokenizer = json!({
        "added_tokens": [{"id": 3, "content": "<|end|>", "special": true}],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": splitter}]},
        "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]], "byte_fallback": true},
    });
    let options = json!({
        "bos_token": {"content": "a"}, "added_tokens_decoder": {"2": {"content": "x"}},
        "chat_template": [{"name": "default", "template": "a"}, {"name": "tool_use", "template": "b"}],
    });
    let texts =
        [config, weights(family), tokenizer, options, json!({"top_k": 5, "temperature": 1})];
    let mut parts = Vec::from_iter(texts.map(|text| text.to_string().into_bytes()));
    // One piece with its score, and the BPE trainer.
    let pieces = b"\x0a\x08\x0a\x01a\x15\0\0\0\0\x12\x02\x18\x02";
    parts.push(if family == "gemma3" { pieces.into() } else { Vec::new() });
    parts.extend([r#"{"y": 1}"#, r#"{"eos_token": "b"}"#, r#"{"weight_map": {}}"#].map(Vec::from));
    parts.join(&SEPARATOR)
}

fn weights(family: &str) -> Value {
    let mut shapes = Vec::new();
    let mut add = |prefix: &str, names: &str, shape: &[usize]| {
        shapes.extend(names.split(' ').map(|name| (format!("{prefix}{name}"), shape.to_vec())));
    };
    if family == "gpt2" {
        add("", "wte.weight wpe.weight", &[4, 4]);
        add("h.0.", "attn.c_proj.weight mlp.c_fc.weight mlp.c_proj.weight", &[4, 4]);
        add("h.0.", "attn.c_attn.weight", &[4, 12]);
        add("h.0.", "ln_1.weight ln_1.bias ln_2.weight ln_2.bias", &[4]);
        add("h.0.", "attn.c_proj.bias mlp.c_fc.bias mlp.c_proj.bias", &[4]);
        add("h.0.", "attn.c_attn.bias", &[12]);
        add("ln_f.", "weight bias", &[4]);
    } else {
        add("model.", "embed_tokens.weight", &[4, 4]);
        add("model.", "norm.weight", &[4]);
        add("layers.0.", "input_layernorm.weight post_attention_layernorm.weight", &[4]);
        add(
            "layers.0.self_attn.",
            "q_proj.weight k_proj.weight v_proj.weight o_proj.weight",
            &[4, 4],
        );
        add("layers.0.mlp.", "gate_proj.weight up_proj.weight down_proj.weight", &[4, 4]);
    }
    if family == "qwen3" || family == "gemma3" {
        add("layers.0.self_attn.", "q_norm.weight k_norm.weight", &[2]);
    }
    if family == "gemma3" {
        add(
            "layers.0.",
            "pre_feedforward_layernorm.weight post_feedforward_layernorm.weight",
            &[4],
        );
    }
    let entries = (0..).step_by(200).zip(shapes).map(|(start, (name, shape))| {
        let offsets = [start, start + 2 * shape.iter().product::<usize>()];
        (name, json!({"dtype": "BF16", "shape": shape, "data_offsets": offsets}))
    });
    Map::from_iter(entries).into()
}
