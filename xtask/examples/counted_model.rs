//! Writes the seeded model on which `cargo xtask count` counts: `counted_model FOLDER TYPE...`
//!
//! It is an example so that xtask itself need not wait for the libraries to build.

use std::{env, fs::File, io::BufWriter, path::Path};

use anyhow::{Context, Result};
use siskin_ggml::{GgufWriter, TensorType};
use siskin_tests::{VOCABULARY_SIZE, describe_vocabulary};

// A small model's proportions, at a size that an emulator gets through in seconds.
const LAYERS: usize = 2;
const WIDTH: usize = 512;
const HIDDEN: usize = 1536;
const HEADS: usize = 8;
const KEY_HEADS: usize = 4;

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let folder = arguments.next().context("no folder is named")?;
    arguments.try_for_each(|mix| write(&Path::new(&folder).join(format!("{mix}.gguf")), &mix))
}

fn write(path: &Path, mix: &str) -> Result<()> {
    let mut writer = metadata();
    let mut tensors = Vec::new();
    for (name, shape) in shapes() {
        let is_sensitive =
            ["token_embd", "1.attn_v", "1.ffn_down"].iter().any(|end| name.ends_with(end));
        let stored = match mix {
            _ if shape.len() == 1 => TensorType::F32,
            "Q4_K_M" if is_sensitive => TensorType::Q6_K,
            "Q4_K_M" => TensorType::Q4_K,
            _ => mix.parse()?,
        };
        writer.add_tensor(&format!("{name}.weight"), &shape, stored)?;
        tensors.push((shape, stored));
    }

    let mut file = BufWriter::new(File::create(path)?);
    let mut data = writer.start(&mut file)?;
    let mut random = fastrand::Rng::with_seed(1);
    for (shape, stored) in tensors {
        let values: Vec<f32> = match shape[..] {
            [rows, columns] => (0..rows * columns).map(|_| 0.1 * (random.f32() - 0.5)).collect(),
            _ => vec![1.0; WIDTH],
        };
        data.write(&stored.quantize(&values)?)?;
    }
    data.finish()?;
    file.into_inner()?;
    Ok(())
}

fn metadata() -> GgufWriter {
    let mut writer = GgufWriter::new();
    describe_vocabulary(&mut writer, VOCABULARY_SIZE);
    writer.set("general.architecture", "llama");
    writer.set("llama.attention.layer_norm_rms_epsilon", 1e-5f32);
    for (key, count) in [
        ("context_length", 512),
        ("block_count", LAYERS),
        ("embedding_length", WIDTH),
        ("feed_forward_length", HIDDEN),
        ("attention.head_count", HEADS),
        ("attention.head_count_kv", KEY_HEADS),
    ] {
        writer.set(&format!("llama.{key}"), count as u32);
    }
    writer
}

fn shapes() -> Vec<(String, Vec<usize>)> {
    let keys = WIDTH / HEADS * KEY_HEADS;
    let in_a_layer: [(&str, &[usize]); _] = [
        ("attn_norm", &[WIDTH]),
        ("attn_q", &[WIDTH, WIDTH]),
        ("attn_k", &[keys, WIDTH]),
        ("attn_v", &[keys, WIDTH]),
        ("attn_output", &[WIDTH, WIDTH]),
        ("ffn_norm", &[WIDTH]),
        ("ffn_gate", &[HIDDEN, WIDTH]),
        ("ffn_up", &[HIDDEN, WIDTH]),
        ("ffn_down", &[WIDTH, HIDDEN]),
    ];
    let mut shapes = vec![
        ("token_embd".into(), vec![VOCABULARY_SIZE, WIDTH]),
        ("output_norm".into(), vec![WIDTH]),
    ];
    for layer in 0..LAYERS {
        shapes
            .extend(in_a_layer.map(|(name, shape)| (format!("blk.{layer}.{name}"), shape.into())));
    }
    shapes
}
