//! A sample of each shader as models use it, for checking what drivers' compilers make of them.

use siskin_kernels::{Binary, Format, Precision, Unary};

use crate::chain::Fused;
use crate::ops::matmul;
use crate::ops::tiles::Tiles;
use crate::{Adapter, ChainOp, Kernel, Shader};

/// A kernel of the [`catalogue`].
pub struct Entry {
    /// Unique, and without spaces.
    pub name: String,
    /// What to compile.
    pub kernel: Kernel,
    /// Whether models spend their time in it.
    pub is_hot: bool,
}

/// Every shader that a device can run, with the tiles that it would get. The products come in one
/// format for each way of decoding.
pub fn catalogue(adapter: &Adapter) -> Vec<Entry> {
    use Format::{F16, IQ4_XS, Q4_0, Q4_K, Q5_K, Q6_K, Q8_0};
    use Shader::*;

    let (tiles, mut entries) = (Tiles::new(adapter), Vec::new());
    let mut add = |detail: &str, kernel: Kernel, is_hot| {
        let name = format!("{}/{detail}", kernel.shader.name()).trim_end_matches('/').to_owned();
        entries.push(Entry { name, kernel, is_hot });
    };
    let code = |chain: &[ChainOp]| Fused::take(chain).0.code;
    let (silu, gated) =
        (code(&[ChainOp::Unary(Unary::Silu)]), code(&[ChainOp::WithPartner(Binary::Mul)]));
    let scaled = code(&[ChainOp::Scalar(Binary::Mul, 2.0)]);

    for format in [Q4_0, Q8_0, Q4_K, Q5_K, Q6_K, IQ4_XS, F16] {
        let (name, is_quantised) = (format.name(), !format.is_float());
        let tuned = (adapter.has_dot && is_quantised).then_some((GemvDot, GemmDot));
        for (gemv, gemm) in tuned.into_iter().chain([(Gemv, Gemm)]) {
            add(name, tiles.gemv(gemv, format, 4096, 1, 1, false), true);
            add(name, tiles.gemm(gemm, format, false).kernel, true);
            if format == Q4_K {
                add(
                    "Q4_K/gated",
                    tiles.gemv(gemv, format, 4096, 1, 2, false).with_chains(gated, silu),
                    true,
                );
                add("Q4_K/rows", tiles.gemv(gemv, format, 4096, 4, 1, false), true);
                add("Q4_K/experts", tiles.gemm(gemm, format, true).kernel, true);
            }
        }
        if let Some(shape) = adapter.matrix.filter(|_| is_quantised) {
            add(name, Tiles::gemm_matrix(shape, format, false).kernel, true);
        }
    }
    let [halves, quantised] = [[Precision::Half; 2], [Precision::Byte, Precision::Nibble]];
    for size in [64, 128, 256] {
        add(&format!("{size}/decode"), tiles.attention(size, Some(halves), 4).0, true);
        add(&format!("{size}/prefill"), tiles.attention(size, Some(halves), 512).0, true);
    }
    add("128/decode/quantised", tiles.attention(128, Some(quantised), 4).0, true);
    add("128/prefill/quantised", tiles.attention(128, Some(quantised), 512).0, true);
    add("", Kernel::new(QuantiseKv, &[128]).with_pages(quantised), false);
    add(
        "64/prefill/cap_and_sinks",
        tiles.attention(64, Some(halves), 512).0.with_scoring(true, true),
        true,
    );
    add("no_cache", tiles.attention(64, None, 512).0, false);
    add("delta", Kernel::new(Recurrence, &[128, 1]), true);
    add("scan", Kernel::new(Recurrence, &[128, 0]), true);
    add("", matmul::kernel(false), false);
    add("", Kernel::new(LookUp, &[]).with_format(Q6_K), false);
    add("", Kernel::new(Rope, &[0, 128, 128]), false);
    for shader in [AttentionMerge, StoreKv] {
        add("", Kernel::new(shader, &[128, 1]).with_pages(halves), false);
    }
    for shader in [Norm, Quantise] {
        add("", Kernel::new(shader, &[1]).with_chains(scaled, 0), false);
    }
    for shader in [CausalConv, Elementwise] {
        add("", Kernel::new(shader, &[]).with_chains(silu, 0), false);
    }
    let others = [
        CheckIndices,
        Compact,
        CumulativeSum,
        Gather,
        Map,
        Peak,
        ReduceColumns,
        ReduceRows,
        RopeAngles,
        Route,
        Scatter,
        Slide,
        Softmax,
        Sort,
        ToHalf,
        TopK,
    ];
    for shader in others.into_iter().chain(adapter.has_dot.then_some(PeakDot)) {
        add("", Kernel::new(shader, &[]), false);
    }
    entries
}
