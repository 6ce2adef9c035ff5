//! Writes a model with a published one's shapes and random weights, for timing: `shaped FAMILY OUT`
//!
//! Matrices are Q4_0, and those with a row for each token Q6_K, as in a published Q4_0 file.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;

use siskin_ggml::{GgufWriter, TensorType, Value};

/// Large tensors repeat this many values.
const PATTERN: usize = 1 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [family, path] = &arguments[..] else { return Err("usage: shaped FAMILY OUT".into()) };
    let model =
        match family.as_str() {
            "gemma4" => gemma4(),
            "gpt-oss" => gpt_oss(),
            "granitehybrid" => granite_hybrid(),
            "lfm2" => lfm2(),
            "qwen3" => qwen3(),
            "qwen35" => qwen35(),
            "qwen3moe" => qwen3moe(),
            _ => return Err(
                "the families are gemma4, gpt-oss, granitehybrid, lfm2, qwen3, qwen35 and qwen3moe"
                    .into(),
            ),
        };
    model.write(path)
}

/// Qwen3 0.6B.
fn qwen3() -> Shapes {
    let mut m = Shapes::new("qwen3", 28, 1024, 151_936, Heads { queries: 16, keys: 8, size: 128 });
    m.count("feed_forward_length", 3072).norms(&["output_norm"], 1024);
    m.each_layer(|m, _| {
        m.attention(1).norms(&["ffn_norm"], 1024).feed_forward(3072);
    })
}

/// Gemma 4 E2B.
fn gemma4() -> Shapes {
    let (layers, own_caches, inputs, vocabulary) = (35, 15, 256, 262_144);
    let slides = |layer: usize| layer % 5 != 4;
    let hidden = |layer: usize| if layer < own_caches { 6144 } else { 12_288 };
    let mut m =
        Shapes::new("gemma4", layers, 1536, vocabulary, Heads { queries: 8, keys: 1, size: 512 });
    m.key("feed_forward_length", Vec::from_iter((0..layers).map(|layer| hidden(layer) as i32)))
        .key("attention.sliding_window_pattern", Vec::from_iter((0..layers).map(slides)))
        .key("final_logit_softcapping", 30f32)
        .count("attention.sliding_window", 512)
        .count("attention.shared_kv_layers", layers - own_caches)
        .count("attention.key_length_swa", 256)
        .count("attention.value_length_swa", 256)
        .count("rope.dimension_count", 512)
        .count("rope.dimension_count_swa", 256)
        .count("embedding_length_per_layer_input", inputs)
        .norms(&["rope_freqs", "per_layer_proj_norm"], inputs)
        .norms(&["output_norm"], 1536)
        .tensor("per_layer_token_embd.weight", &[vocabulary, layers * inputs], TensorType::Q6_K)
        .tensor("per_layer_model_proj.weight", &[layers * inputs, 1536], TensorType::F16);
    m.each_layer(|m, layer| {
        m.heads.size = if slides(layer) { 256 } else { 512 };
        m.attention(1)
            .feed_forward(hidden(layer))
            .norms(&["ffn_norm", "post_attention_norm", "post_ffw_norm", "post_norm"], 1536)
            .norms(&["layer_output_scale"], 1)
            .matrix("inp_gate", &[inputs, 1536])
            .matrix("proj", &[1536, inputs]);
    })
}

/// 4 of the 24 layers of gpt-oss 20B, with a sixth of its vocabulary to match. Its experts are MXFP4,
/// and the rest Q8_0.
fn gpt_oss() -> Shapes {
    let (experts, width, vocabulary) = (32, 2880, 33_536);
    let mut m =
        Shapes::new("gpt-oss", 4, width, vocabulary, Heads { queries: 64, keys: 8, size: 64 });
    m.count("feed_forward_length", width)
        .count("expert_feed_forward_length", width)
        .count("expert_count", experts)
        .count("expert_used_count", 4)
        .count("attention.sliding_window", 128)
        .norms(&["output_norm"], width)
        .tensor("output.weight", &[vocabulary, width], TensorType::Q8_0);
    m.each_layer(|m, _| {
        m.norms(&["attn_norm", "post_attention_norm"], width).norms(&["attn_sinks"], 64);
        for (name, shape) in [
            ("q", [4096, width]),
            ("k", [512, width]),
            ("v", [512, width]),
            ("output", [width, 4096]),
        ] {
            m.tensor(&format!("attn_{name}.weight"), &shape, TensorType::Q8_0);
            m.constant(&format!("attn_{name}.bias"), shape[0], 0.0);
        }
        m.tensor("ffn_gate_inp.weight", &[experts, width], TensorType::F32);
        m.constant("ffn_gate_inp.bias", experts, 0.0);
        for name in ["gate", "up", "down"] {
            m.tensor(
                &format!("ffn_{name}_exps.weight"),
                &[experts, width, width],
                TensorType::MXFP4,
            );
            m.tensor(&format!("ffn_{name}_exps.bias"), &[experts, width], TensorType::F32);
        }
    })
}

/// Granite 4.0 H 1B.
fn granite_hybrid() -> Shapes {
    let (width, heads, inner, state) = (1536, 48, 3072, 128);
    let attends = |layer: usize| layer % 10 == 5;
    let mut m =
        Shapes::new("granitehybrid", 40, width, 100_352, Heads { queries: 12, keys: 4, size: 128 });
    m.key("attention.head_count_kv", Vec::from_iter((0..40).map(|n| 4 * i32::from(attends(n)))))
        .key("rope.scaling.finetuned", false)
        .key("residual_scale", 0.22f32)
        .count("feed_forward_length", 4096)
        .count("ssm.conv_kernel", 4)
        .count("ssm.state_size", state)
        .count("ssm.group_count", 1)
        .count("ssm.time_step_rank", heads)
        .count("ssm.inner_size", inner)
        .norms(&["output_norm"], width);
    m.each_layer(|m, layer| {
        m.norms(&["attn_norm", "ffn_norm"], width).feed_forward(4096);
        if attends(layer) {
            m.attention_matrices(1);
            return;
        }
        m.matrix("ssm_in", &[2 * (inner + state) + heads, width])
            .tensor("ssm_conv1d.weight", &[inner + 2 * state, 4], TensorType::F32)
            .constant("ssm_conv1d.bias", inner + 2 * state, 0.0)
            .constant("ssm_dt.bias", heads, 0.0)
            .filled("ssm_a", &[heads, 1], -0.1)
            .filled("ssm_d", &[heads, 1], 1.0)
            .norms(&["ssm_norm"], inner)
            .matrix("ssm_out", &[width, inner]);
    })
}

/// LFM2 1.2B.
fn lfm2() -> Shapes {
    let attends = |layer: usize| [2, 5, 8, 10, 12, 14].contains(&layer);
    let mut m = Shapes::new("lfm2", 16, 2048, 65_536, Heads { queries: 32, keys: 8, size: 64 });
    m.key("attention.head_count_kv", Vec::from_iter((0..16).map(|n| 8 * i32::from(attends(n)))))
        .count("feed_forward_length", 8192)
        .count("shortconv.l_cache", 3)
        .norms(&["token_embd_norm"], 2048);
    m.each_layer(|m, layer| {
        if attends(layer) {
            m.attention(1);
        } else {
            m.norms(&["attn_norm"], 2048)
                .matrix("shortconv.in_proj", &[3 * 2048, 2048])
                .tensor("shortconv.conv.weight", &[2048, 3], TensorType::F32)
                .matrix("shortconv.out_proj", &[2048, 2048]);
        }
        m.norms(&["ffn_norm"], 2048).feed_forward(8192);
    })
}

/// Qwen3.5 0.8B.
fn qwen35() -> Shapes {
    let (heads, size) = (16, 128);
    let mut m = Shapes::new("qwen35", 24, 1024, 248_320, Heads { queries: 8, keys: 2, size: 256 });
    m.key("rope.dimension_sections", vec![11i32, 11, 10, 0])
        .count("rope.dimension_count", 64)
        .count("feed_forward_length", 3584)
        .count("full_attention_interval", 4)
        .count("ssm.conv_kernel", 4)
        .count("ssm.state_size", size)
        .count("ssm.group_count", heads)
        .count("ssm.time_step_rank", heads)
        .count("ssm.inner_size", heads * size)
        .norms(&["output_norm"], 1024);
    m.each_layer(|m, layer| {
        if layer % 4 == 3 {
            m.attention(2);
        } else {
            m.norms(&["attn_norm"], 1024)
                .matrix("attn_qkv", &[3 * heads * size, 1024])
                .matrix("attn_gate", &[heads * size, 1024])
                .tensor("ssm_conv1d.weight", &[3 * heads * size, 4], TensorType::F32)
                .matrix("ssm_alpha", &[heads, 1024])
                .matrix("ssm_beta", &[heads, 1024])
                .constant("ssm_dt.bias", heads, 0.0)
                .constant("ssm_a", heads, -0.1)
                .norms(&["ssm_norm"], size)
                .matrix("ssm_out", &[1024, heads * size]);
        }
        m.norms(&["post_attention_norm"], 1024).feed_forward(3584);
    })
}

/// 6 of the 48 layers of Qwen3 30B-A3B.
fn qwen3moe() -> Shapes {
    let (experts, hidden, vocabulary) = (128, 768, 151_936);
    let mut m =
        Shapes::new("qwen3moe", 6, 2048, vocabulary, Heads { queries: 32, keys: 4, size: 128 });
    m.count("feed_forward_length", 6144)
        .count("expert_count", experts)
        .count("expert_used_count", 8)
        .count("expert_feed_forward_length", hidden)
        .norms(&["output_norm"], 2048)
        .tensor("output.weight", &[vocabulary, 2048], TensorType::Q6_K);
    m.each_layer(|m, _| {
        m.attention(1)
            .norms(&["ffn_norm"], 2048)
            .tensor("ffn_gate_inp.weight", &[experts, 2048], TensorType::F32)
            .matrix("ffn_gate_exps", &[experts, hidden, 2048])
            .matrix("ffn_up_exps", &[experts, hidden, 2048])
            .matrix("ffn_down_exps", &[experts, 2048, hidden]);
    })
}

#[derive(Clone, Copy)]
struct Heads {
    queries: usize,
    keys: usize,
    size: usize,
}

struct Tensor {
    len: usize,
    columns: usize,
    stored: TensorType,
    /// Every value, unless they are random.
    constant: Option<f32>,
}

/// A model's header. Keys get the architecture's prefix, and tensors the current layer's.
struct Shapes {
    writer: GgufWriter,
    tensors: Vec<Tensor>,
    architecture: &'static str,
    prefix: String,
    layers: usize,
    width: usize,
    heads: Heads,
}

impl Shapes {
    fn new(
        architecture: &'static str,
        layers: usize,
        width: usize,
        vocabulary: usize,
        heads: Heads,
    ) -> Self {
        let mut writer = GgufWriter::new();
        writer.set("general.architecture", architecture);
        siskin_tests::describe_vocabulary(&mut writer, vocabulary);
        let table = if width.is_multiple_of(256) { TensorType::Q6_K } else { TensorType::Q8_0 };
        let (tensors, prefix) = (Vec::new(), String::new());
        let mut shapes = Self { writer, tensors, architecture, prefix, layers, width, heads };
        shapes
            .key("attention.layer_norm_rms_epsilon", 1e-6f32)
            .count("context_length", 32_768)
            .count("block_count", layers)
            .count("embedding_length", width)
            .count("attention.head_count", heads.queries)
            .count("attention.head_count_kv", heads.keys)
            .count("attention.key_length", heads.size)
            .count("attention.value_length", heads.size)
            .tensor("token_embd.weight", &[vocabulary, width], table);
        shapes
    }

    fn key(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.writer.set(&format!("{}.{key}", self.architecture), value);
        self
    }

    fn count(&mut self, key: &str, count: usize) -> &mut Self {
        self.key(key, count as u32)
    }

    fn each_layer(mut self, describe: impl Fn(&mut Self, usize)) -> Self {
        for layer in 0..self.layers {
            self.prefix = format!("blk.{layer}.");
            describe(&mut self, layer);
        }
        self
    }

    fn tensor(&mut self, name: &str, shape: &[usize], stored: TensorType) -> &mut Self {
        let name = format!("{}{name}", self.prefix);
        self.writer.add_tensor(&name, shape, stored).expect("the rows are whole blocks");
        let (len, columns) = (shape.iter().product(), shape[shape.len() - 1]);
        self.tensors.push(Tensor { len, columns, stored, constant: None });
        self
    }

    fn matrix(&mut self, name: &str, shape: &[usize]) -> &mut Self {
        self.tensor(&format!("{name}.weight"), shape, TensorType::Q4_0)
    }

    fn constant(&mut self, name: &str, len: usize, value: f32) -> &mut Self {
        self.filled(name, &[len], value)
    }

    fn filled(&mut self, name: &str, shape: &[usize], value: f32) -> &mut Self {
        self.tensor(name, shape, TensorType::F32);
        self.tensors.last_mut().expect("one was just added").constant = Some(value);
        self
    }

    fn norms(&mut self, names: &[&str], len: usize) -> &mut Self {
        names.iter().fold(self, |m, name| m.constant(&format!("{name}.weight"), len, 1.0))
    }

    /// `per_head` is 2 where each query comes with a gate.
    fn attention(&mut self, per_head: usize) -> &mut Self {
        let (size, width) = (self.heads.size, self.width);
        self.norms(&["attn_norm"], width).norms(&["attn_q_norm", "attn_k_norm"], size);
        self.attention_matrices(per_head)
    }

    fn attention_matrices(&mut self, per_head: usize) -> &mut Self {
        let (Heads { queries, keys, size }, width) = (self.heads, self.width);
        self.matrix("attn_q", &[per_head * queries * size, width])
            .matrix("attn_k", &[keys * size, width])
            .matrix("attn_v", &[keys * size, width])
            .matrix("attn_output", &[width, queries * size])
    }

    fn feed_forward(&mut self, hidden: usize) -> &mut Self {
        let width = self.width;
        self.matrix("ffn_gate", &[hidden, width])
            .matrix("ffn_up", &[hidden, width])
            .matrix("ffn_down", &[width, hidden])
    }

    fn write(self, path: &str) -> Result<(), Box<dyn Error>> {
        let mut file = BufWriter::new(File::create(path)?);
        let mut data = self.writer.start(&mut file)?;
        let mut random = fastrand::Rng::with_seed(1);
        for Tensor { len, columns, stored, constant } in self.tensors {
            let reach = (3.0 / columns as f32).sqrt();
            let draw = |_| constant.unwrap_or_else(|| reach * (2.0 * random.f32() - 1.0));
            let values: Vec<f32> = (0..len.min(PATTERN)).map(draw).collect();
            // MXFP4 cannot be written, but any codes will do after a sound scale.
            let block_byte = |at: usize| if at.is_multiple_of(17) { 120 } else { random.u8(..) };
            let pattern = match stored {
                TensorType::MXFP4 => (0..values.len() / 32 * 17).map(block_byte).collect(),
                _ => stored.quantize(&values)?,
            };
            for start in (0..len).step_by(PATTERN) {
                let blocks = PATTERN.min(len - start) / stored.block_len();
                data.write(&pattern[..blocks * stored.block_bytes()])?;
            }
        }
        data.finish()?;
        file.into_inner()?;
        Ok(())
    }
}
