//! The steps that recipes are written in.

use siskin_ggml::{GgufWriter, Value};

use crate::random::SplitMix64;
use crate::{TinyModel, VOCABULARY_SIZE, vocabulary};

pub(crate) const WIDTH: usize = 64;
pub(crate) const HIDDEN: usize = 96;
pub(crate) const HEADS: usize = 4;
pub(crate) const CONTEXT: usize = 512;

/// Attention must be sharp, or positions would hardly matter.
const QUERY_GAIN: f32 = 2.0;

/// A model being written. Keys get the architecture's prefix, and tensors the current layer's.
pub(crate) struct Builder {
    pub model: TinyModel,
    pub head_size: usize,
    pub kv_heads: usize,
    /// Whether the next matrices and norms get biases.
    pub biased: bool,
    architecture: &'static str,
    prefix: String,
    random: SplitMix64,
}

impl Builder {
    pub fn new(architecture: &'static str, seed: u64) -> Self {
        let mut metadata = GgufWriter::new();
        metadata.set("general.architecture", architecture);
        vocabulary::describe_vocabulary(&mut metadata, VOCABULARY_SIZE);
        let mut builder = Self {
            model: TinyModel { metadata, tensors: Vec::new() },
            head_size: WIDTH / HEADS,
            kv_heads: HEADS / 2,
            biased: false,
            architecture,
            prefix: String::new(),
            random: SplitMix64(seed),
        };
        builder
            .count("context_length", CONTEXT)
            .count("embedding_length", WIDTH)
            .count("feed_forward_length", HIDDEN)
            .count("attention.head_count", HEADS)
            .count("attention.head_count_kv", HEADS / 2)
            .key("attention.layer_norm_rms_epsilon", 1e-5f32)
            .key("rope.freq_base", 100f32);
        builder
    }

    pub fn key(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.model.metadata.set(&format!("{}.{key}", self.architecture), value);
        self
    }

    pub fn count(&mut self, key: &str, count: usize) -> &mut Self {
        self.key(key, count as u32)
    }

    pub fn counts(&mut self, key: &str, counts: impl IntoIterator<Item = usize>) -> &mut Self {
        self.key(key, counts.into_iter().map(|count| count as i32).collect::<Vec<_>>())
    }

    pub fn head_size(&mut self, size: usize) -> &mut Self {
        self.head_size = size;
        self.count("attention.key_length", size).count("attention.value_length", size)
    }

    pub fn rope_scaling(&mut self, kind: &str, factor: f32, original_context: usize) -> &mut Self {
        self.key("rope.scaling.type", kind)
            .key("rope.scaling.factor", factor)
            .count("rope.scaling.original_context_length", original_context)
    }

    pub fn layers(&mut self, count: usize, mut write: impl FnMut(&mut Self, usize)) -> &mut Self {
        for index in 0..count {
            self.prefix = format!("blk.{index}.");
            write(self, index);
        }
        self.prefix.clear();
        self.count("block_count", count)
    }

    pub fn tensor(&mut self, name: &str, shape: &[usize], values: Vec<f32>) -> &mut Self {
        self.model.push(format!("{}{name}", self.prefix), shape, values);
        self
    }

    pub fn uniform(&mut self, name: &str, shape: &[usize], low: f32, high: f32) -> &mut Self {
        let values = self.draw(shape.iter().product(), low, high);
        self.tensor(name, shape, values)
    }

    /// What divides each rotary frequency: 1 for the first pair, and `step` more for each next.
    pub fn factors(&mut self, name: &str, pairs: usize, step: f32) -> &mut Self {
        let values = (0..pairs).map(|pair| 1.0 + step * pair as f32).collect();
        self.tensor(&format!("{name}.weight"), &[pairs], values)
    }

    /// A matrix whose outputs spread `gain` times as far as its inputs.
    pub fn scaled_matrix(&mut self, name: &str, shape: &[usize], gain: f32) -> &mut Self {
        let bound = gain * (3.0 / shape[shape.len() - 1] as f32).sqrt();
        self.uniform(&format!("{name}.weight"), shape, -bound, bound).bias(name, shape[0])
    }

    pub fn matrix(&mut self, name: &str, shape: &[usize]) -> &mut Self {
        self.scaled_matrix(name, shape, 1.0)
    }

    pub fn norm(&mut self, name: &str, size: usize) -> &mut Self {
        self.uniform(&format!("{name}.weight"), &[size], 0.5, 1.5)
    }

    pub fn bias(&mut self, name: &str, size: usize) -> &mut Self {
        if self.biased {
            self.uniform(&format!("{name}.bias"), &[size], -0.5, 0.5);
        }
        self
    }

    /// A row for each token, in which letters outweigh the rest.
    pub fn token_rows(&mut self, name: &str) -> &mut Self {
        let rows = (0..VOCABULARY_SIZE).flat_map(|token| {
            let bound = if vocabulary::is_letter(token) { 0.8 } else { 0.1 };
            self.draw(WIDTH, -bound, bound)
        });
        let values = rows.collect();
        self.tensor(&format!("{name}.weight"), &[VOCABULARY_SIZE, WIDTH], values)
    }

    /// The embedding and the last norm, whose mixed signs keep a tied model from echoing its input.
    pub fn tied_ends(&mut self, norm: &str) -> &mut Self {
        self.token_rows("token_embd").uniform(&format!("{norm}.weight"), &[WIDTH], -1.7, 1.7)
    }

    pub fn tied(&mut self) -> &mut Self {
        self.tied_ends("output_norm")
    }

    pub fn untied(&mut self) -> &mut Self {
        self.tied().token_rows("output")
    }

    pub fn queries(&mut self, heads: usize) -> &mut Self {
        let rows = heads * self.head_size;
        self.norm("attn_norm", WIDTH).scaled_matrix("attn_q", &[rows, WIDTH], QUERY_GAIN)
    }

    /// `attn_k` or `attn_v`.
    pub fn cached(&mut self, name: &str) -> &mut Self {
        self.matrix(name, &[self.kv_heads * self.head_size, WIDTH])
    }

    pub fn attention_output(&mut self) -> &mut Self {
        self.matrix("attn_output", &[WIDTH, HEADS * self.head_size])
    }

    pub fn attention(&mut self) -> &mut Self {
        self.queries(HEADS).cached("attn_k").cached("attn_v").attention_output()
    }

    /// The same with no norm before it.
    pub fn bare_attention(&mut self) -> &mut Self {
        self.matrix("attn_q", &[HEADS * self.head_size, WIDTH]);
        self.cached("attn_k").cached("attn_v").attention_output()
    }

    pub fn fused_attention(&mut self) -> &mut Self {
        let rows = (HEADS + 2 * self.kv_heads) * self.head_size;
        self.norm("attn_norm", WIDTH)
            .scaled_matrix("attn_qkv", &[rows, WIDTH], 1.3)
            .attention_output()
    }

    pub fn head_norms(&mut self) -> &mut Self {
        let size = self.head_size;
        self.uniform("attn_q_norm.weight", &[size], 1.0, 3.0).norm("attn_k_norm", size)
    }

    pub fn gated_matrices(&mut self, hidden: usize) -> &mut Self {
        self.matrix("ffn_gate", &[hidden, WIDTH])
            .matrix("ffn_up", &[hidden, WIDTH])
            .matrix("ffn_down", &[WIDTH, hidden])
    }

    pub fn feed_forward(&mut self) -> &mut Self {
        self.norm("ffn_norm", WIDTH).gated_matrices(HIDDEN)
    }

    pub fn experts(&mut self, experts: usize, used: usize, hidden: usize) -> &mut Self {
        self.norm("ffn_norm", WIDTH).router(experts, used).expert_matrices(experts, hidden)
    }

    pub fn router(&mut self, experts: usize, used: usize) -> &mut Self {
        self.count("expert_count", experts).count("expert_used_count", used);
        self.scaled_matrix("ffn_gate_inp", &[experts, WIDTH], 2.0)
    }

    pub fn shared_expert(&mut self, hidden: usize) -> &mut Self {
        self.count("expert_shared_feed_forward_length", hidden)
            .matrix("ffn_gate_shexp", &[hidden, WIDTH])
            .matrix("ffn_up_shexp", &[hidden, WIDTH])
            .matrix("ffn_down_shexp", &[WIDTH, hidden])
    }

    pub fn expert_matrices(&mut self, experts: usize, hidden: usize) -> &mut Self {
        self.matrix("ffn_gate_exps", &[experts, hidden, WIDTH])
            .matrix("ffn_up_exps", &[experts, hidden, WIDTH])
            .matrix("ffn_down_exps", &[experts, WIDTH, hidden])
    }

    pub fn post_norms(&mut self) -> &mut Self {
        self.norm("post_attention_norm", WIDTH).norm("post_ffw_norm", WIDTH)
    }

    fn draw(&mut self, count: usize, low: f32, high: f32) -> Vec<f32> {
        (0..count).map(|_| self.random.uniform(low, high)).collect()
    }
}
