//! Tiny folders, laid out as the hub's are.

use std::{collections::BTreeMap, fs, path::Path};

use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Value, json};
use siskin_ggml::Gguf;
use siskin_llm::files::{self, FileOptions, FileType};

use crate::{Scratch, assert_has};

pub const WIDTH: usize = 32;
pub const TOKENS: usize = 8;

/// Each tensor counts up from 0, so a value says where it came from.
#[derive(Clone)]
pub struct Folder {
    pub config: Value,
    pub tokenizer: Value,
    pub shapes: BTreeMap<String, Vec<usize>>,
    /// The types and bytes of the tensors that do not count.
    pub stored: BTreeMap<String, (Dtype, Vec<u8>)>,
    /// These come last, so they can replace the others.
    pub extras: BTreeMap<String, Vec<u8>>,
    pub shards: usize,
}

impl Folder {
    /// One layer, with two heads of 16 that share their keys.
    pub fn new(model_type: &str) -> Self {
        let config = json!({
            "model_type": model_type, "hidden_size": WIDTH, "intermediate_size": 64, "head_dim": 16,
            "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1,
            "max_position_embeddings": 256, "rope_theta": 1000, "rope_scaling": null,
            "n_embd": WIDTH, "n_head": 2, "n_layer": 1, "n_positions": 4, "eos_token_id": 5,
        });
        let tokenizer = json!({
            "added_tokens": [{"id": 5, "content": "<end>", "special": true}],
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
            "model": {"vocab": {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4}, "merges": ["a b", ["Ġ", "ab"]]},
        });
        let mut shapes = BTreeMap::new();
        for (name, shape) in modules(model_type) {
            if model_type == "gpt2" && !["wte", "wpe"].contains(&name.as_str()) {
                shapes.insert(format!("{name}.bias"), shape[shape.len() - 1..].into());
            }
            shapes.insert(format!("{name}.weight"), shape);
        }
        Self {
            config,
            tokenizer,
            shapes,
            stored: BTreeMap::new(),
            extras: BTreeMap::new(),
            shards: 1,
        }
    }

    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.config[key] = value.into();
        self
    }

    pub fn tensor(mut self, name: &str, shape: &[usize]) -> Self {
        self.shapes.insert(name.into(), shape.into());
        self
    }

    pub fn file(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.extras.insert(name.into(), bytes.into());
        self
    }

    pub fn json(self, name: &str, value: Value) -> Self {
        self.file(name, value.to_string())
    }

    pub fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::from([("config.json".into(), self.config.to_string().into())]);
        if !self.tokenizer.is_null() {
            files.insert("tokenizer.json".into(), self.tokenizer.to_string().into());
        }
        let mut index = json!({"weight_map": {}});
        for shard in 0..self.shards {
            let file = match self.shards {
                1 => "model.safetensors".into(),
                count => format!("model-{:05}-of-{count:05}.safetensors", shard + 1),
            };
            let shapes = self.shapes.iter().skip(shard).step_by(self.shards);
            let tensors: Vec<_> =
                shapes.map(|(name, shape)| (name, shape, counting(shape))).collect();
            let views = tensors.iter().map(|(name, shape, values)| {
                index["weight_map"][name] = file.as_str().into();
                let own = self.stored.get(*name).map(|(dtype, bytes)| (*dtype, &bytes[..]));
                let (dtype, bytes) = own.unwrap_or((Dtype::F32, bytemuck::cast_slice(values)));
                (name, TensorView::new(dtype, shape.to_vec(), bytes).unwrap())
            });
            let bytes = safetensors::serialize(views, None).unwrap();
            files.insert(file, bytes);
        }
        if self.shards > 1 {
            files.insert("model.safetensors.index.json".into(), index.to_string().into());
        }
        files.into_iter().chain(self.extras.clone()).collect()
    }

    pub fn save(&self, path: &Path) {
        fs::create_dir_all(path).unwrap();
        for (name, bytes) in self.contents() {
            fs::create_dir_all(path.join(&name).parent().unwrap()).unwrap();
            fs::write(path.join(name), bytes).unwrap();
        }
    }

    pub fn try_convert(&self) -> siskin_llm::Result<Gguf> {
        let scratch = Scratch::new();
        let (folder, output) = (scratch.path("tiny"), scratch.path("tiny.gguf"));
        self.save(&folder);
        files::convert(folder, &output, FileType::F32, &FileOptions::new().threads(1))?;
        Ok(Gguf::open(output)?)
    }

    #[track_caller]
    pub fn convert(&self) -> Gguf {
        self.try_convert().unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, words: &[&str]) {
        assert_has(&self.try_convert().unwrap_err().to_string(), words);
    }
}

pub fn counting(shape: &[usize]) -> Vec<f32> {
    (0..shape.iter().product()).map(|index: usize| index as f32).collect()
}

fn modules(model_type: &str) -> Vec<(String, Vec<usize>)> {
    let named = |prefix: &str, modules: &[(&str, &[usize])]| -> Vec<_> {
        modules.iter().map(|(name, shape)| (format!("{prefix}{name}"), shape.to_vec())).collect()
    };
    let layer = |modules| named("model.layers.0.", modules);
    let head_norms = layer(&[("self_attn.q_norm", &[16]), ("self_attn.k_norm", &[16])]);
    let decoder = [
        named("model.", &[("embed_tokens", &[TOKENS, WIDTH]), ("norm", &[WIDTH])]),
        layer(&[("input_layernorm", &[WIDTH]), ("post_attention_layernorm", &[WIDTH])]),
        layer(&[("self_attn.q_proj", &[32, WIDTH]), ("self_attn.o_proj", &[WIDTH, 32])]),
        layer(&[("self_attn.k_proj", &[16, WIDTH]), ("self_attn.v_proj", &[16, WIDTH])]),
        layer(&[("mlp.gate_proj", &[64, WIDTH]), ("mlp.up_proj", &[64, WIDTH])]),
        layer(&[("mlp.down_proj", &[WIDTH, 64])]),
    ]
    .concat();
    match model_type {
        "gpt2" => [
            named("", &[("wte", &[TOKENS, WIDTH]), ("wpe", &[4, WIDTH]), ("ln_f", &[WIDTH])]),
            named("h.0.", &[("ln_1", &[WIDTH]), ("ln_2", &[WIDTH])]),
            named("h.0.attn.", &[("c_attn", &[WIDTH, 96]), ("c_proj", &[WIDTH, WIDTH])]),
            named("h.0.mlp.", &[("c_fc", &[WIDTH, 128]), ("c_proj", &[128, WIDTH])]),
        ]
        .concat(),
        "qwen3" => [decoder, head_norms].concat(),
        "gemma3_text" => {
            let before = layer(&[("pre_feedforward_layernorm", &[WIDTH])]);
            let after = layer(&[("post_feedforward_layernorm", &[WIDTH])]);
            [decoder, head_norms, before, after].concat()
        }
        _ => decoder,
    }
}
