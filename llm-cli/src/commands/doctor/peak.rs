//! Measures the two limits on a model's speed: reading weights, and multiplying them.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use siskin_ggml::{Context, Graph, Tensor, TensorType, vulkan};

use super::self_test::random;

/// Several times a phone's or a laptop's caches, and well within 512 MB of free memory.
const STREAMED_BYTES: usize = 192 << 20;
const COLUMNS: usize = 2048;
const PROMPT_TOKENS: usize = 128;
const TIME_FOR_EACH: Duration = Duration::from_millis(300);

#[derive(Serialize, Deserialize)]
pub struct Peak {
    /// Gigabytes of Q8_0 weights read a second for one token, which limits generation.
    pub read_gb_s: f64,
    /// Billions of multiply-adds a second for many tokens, which limit prompts.
    pub f32_gmac_s: f64,
    pub q8_0_gmac_s: f64,
    pub q4_0_gmac_s: f64,
}

#[derive(Serialize, Deserialize)]
pub struct GpuPeak {
    /// Gigabytes of its memory read a second.
    pub read_gb_s: f64,
    /// Billions of multiply-adds a second. Those of bytes need integer dot products.
    pub f32_gmac_s: f64,
    pub int8_gmac_s: Option<f64>,
}

impl GpuPeak {
    pub fn measure(context: &Context) -> Result<Self> {
        // A multiply-add is two operations.
        let (peak, gmac) = (vulkan::peak(context)?, |operations: f64| operations / 2e9);
        Ok(Self {
            read_gb_s: peak.bytes_per_second() / 1e9,
            f32_gmac_s: gmac(peak.f32_ops_per_second()),
            int8_gmac_s: peak.int8_ops_per_second().map(gmac),
        })
    }
}

pub fn measure(context: &Context) -> Result<Peak> {
    Ok(Peak {
        read_gb_s: bandwidth(context)?,
        f32_gmac_s: arithmetic(context, TensorType::F32)?,
        q8_0_gmac_s: arithmetic(context, TensorType::Q8_0)?,
        q4_0_gmac_s: arithmetic(context, TensorType::Q4_0)?,
    })
}

fn bandwidth(context: &Context) -> Result<f64> {
    // Many small matrices, so that no large second copy exists while they are packed.
    let (mut matrices, mut bytes) = (Vec::new(), 0);
    while bytes < STREAMED_BYTES {
        let matrix = matrix(context, TensorType::Q8_0, 8192)?;
        bytes += matrix.memory_bytes();
        matrices.push(matrix);
    }
    Ok(bytes as f64 / best_seconds(context, &matrices, 1)? / 1e9)
}

fn arithmetic(context: &Context, kind: TensorType) -> Result<f64> {
    let rows = 1024;
    let seconds = best_seconds(context, &[matrix(context, kind, rows)?], PROMPT_TOKENS)?;
    Ok((rows * COLUMNS * PROMPT_TOKENS) as f64 / seconds / 1e9)
}

fn matrix(context: &Context, kind: TensorType, rows: usize) -> Result<Tensor> {
    let bytes = kind.quantize(&random(1, COLUMNS))?.repeat(rows);
    Ok(context.tensor_from_bytes([rows, COLUMNS], kind, &bytes)?)
}

/// The shortest time in which `tokens` rows meet all the matrices.
fn best_seconds(context: &Context, matrices: &[Tensor], tokens: usize) -> Result<f64> {
    let graph = Graph::new(context);
    let x = graph.input::<f32>("x", (tokens, COLUMNS));
    for (index, matrix) in matrices.iter().enumerate() {
        graph.output(&index.to_string(), x.linear(matrix));
    }
    let mut plan = graph.plan()?;
    plan.set("x", &random(2, tokens * COLUMNS))?;

    // The first run also touches the plan's memory for the first time.
    plan.run()?;
    let (began, mut best) = (Instant::now(), Duration::MAX);
    while best == Duration::MAX || began.elapsed() < TIME_FOR_EACH {
        let start = Instant::now();
        plan.run()?;
        best = best.min(start.elapsed());
    }
    Ok(best.as_secs_f64())
}
