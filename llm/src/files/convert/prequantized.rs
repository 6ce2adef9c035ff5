//! Weights that are published in few bits: FP8, which is widened, and MXFP4, which stays as it is.

use siskin_ggml::TensorType;

use super::json::Json;
use super::lazy::Lazy;
use super::safetensors::Stored;
use crate::Result;
use crate::files::output::{Data, Input, ReadAt};
use crate::files::{invalid, unsupported};

pub(super) const FP8: &str = "F8_E4M3";

/// A block of MXFP4 has 32 values in 16 bytes, and GGUF puts its scale in a byte before them.
const CODE_BYTES: usize = 16;
const BLOCK_BYTES: usize = CODE_BYTES + 1;

/// Refuses other ways of quantising, and gives the rows and columns that share a scale, if stated.
pub(super) fn scaled_block(config: &Json) -> Result<Option<[usize; 2]>> {
    let Some(packing) = config.get::<serde_json::Value>("quantization_config")? else {
        return Ok(None);
    };
    match (packing["quant_method"].as_str(), packing["format"].as_str()) {
        (Some("fp8" | "fbgemm_fp8" | "mxfp4"), _) | (Some("compressed-tensors"), Some("float-quantized")) => {
            let weights = &packing["config_groups"]["group_0"]["weights"];
            let stated = [&packing["weight_block_size"], &weights["block_structure"]];
            Ok(stated.into_iter().find_map(|block| serde_json::from_value(block.clone()).ok()))
        }
        _ => Err(config.blame(unsupported(
            "the weights are already quantised, and not to FP8 or MXFP4; convert the original model",
        ))),
    }
}

/// FP8 weights times their scales: one for all, one for each row, or one for each block.
pub(super) fn widen<'a>(
    weights: &'a Stored,
    scales: Lazy<'a>,
    block: Option<[usize; 2]>,
) -> Result<Lazy<'a>> {
    weights.check_size(1)?;
    let misfit = || invalid(format!("its scales of shape {:?} do not fit it", scales.shape));
    let (outer, &[rows, columns]) = weights.shape.split_last_chunk().ok_or_else(misfit)?;
    let matrices = outer.iter().map(|&axis| axis as u64).product::<u64>();
    let counts = |[high, wide]: [usize; 2]| {
        Some([rows, columns].map(|it| it as u64))
            .filter(|_| high * wide > 0)
            .map(|[rows, columns]| [rows.div_ceil(high as u64), columns.div_ceil(wide as u64)])
    };
    // The stated block comes first, since the count of scales may fit a row's too: in blocks of 128
    // by 128, a matrix of 16,384 columns has as many as it has rows.
    let stated = block.map(|[high, wide]| [high.min(rows), wide.min(columns)]);
    let mut blocks = stated.into_iter().chain([[rows, columns], [1, columns]]);
    let fits = |block| {
        Some((
            block,
            counts(block).filter(|[down, across]| matrices * down * across == scales.len())?,
        ))
    };
    let (block, [down, across]) = blocks.find_map(fits).ok_or_else(misfit)?;
    let ([rows, columns], [high, wide]) =
        ([rows as u64, columns as u64], block.map(|it| it as u64));

    let numbers: [f32; 256] = std::array::from_fn(|code| e4m3(code as u8));
    Ok(Lazy::new(weights.shape.clone(), move |places| {
        let mut values = Vec::from_iter(
            weights.bytes(places.clone())?.iter().map(|&code| numbers[usize::from(code)]),
        );
        for row in places.start / columns..places.end.div_ceil(columns) {
            let first = (row / rows * down + row % rows / high) * across;
            let own = scales.read(first..first + across)?;
            for place in places.start.max(row * columns)..places.end.min((row + 1) * columns) {
                values[(place - places.start) as usize] *=
                    own[((place - row * columns) / wide) as usize];
            }
        }
        Ok(values)
    }))
}

/// A sign, four bits of exponent and three of fraction. There is no infinity.
fn e4m3(code: u8) -> f32 {
    let (exponent, fraction) = (i32::from(code >> 3 & 15), f32::from(code & 7));
    let magnitude = match exponent {
        _ if code & 127 == 127 => f32::NAN,
        0 => fraction / 512.0,
        _ => (8.0 + fraction) * 2f32.powi(exponent - 10),
    };
    if code < 128 { magnitude } else { -magnitude }
}

/// Every `step`th row of a stack of MXFP4 matrices, from the `first`, in GGUF's blocks.
pub(super) fn repack<'a>(
    name: String,
    [codes, scales]: [&'a Stored; 2],
    first: usize,
    step: usize,
) -> Result<Input<'a>> {
    [codes, scales].into_iter().try_for_each(|stored| stored.check_size(1))?;
    let (experts, rows, blocks) = match *codes.shape {
        [experts, rows, blocks, CODE_BYTES]
            if scales.shape == codes.shape[..3] && rows.is_multiple_of(step) =>
        {
            (experts, rows, blocks)
        }
        _ => return Err(invalid(format!("the blocks and scales of {name} do not fit each other"))),
    };
    let read: ReadAt = Box::new(move |at, buffer| {
        let (mut rest, mut block, blocks) =
            (buffer.as_chunks_mut::<BLOCK_BYTES>().0, at / BLOCK_BYTES as u64, blocks as u64);
        while !rest.is_empty() {
            let from = (block / blocks * step as u64 + first as u64) * blocks + block % blocks;
            let count = (blocks - block % blocks).min(rest.len() as u64);
            let all = codes.bytes(from * CODE_BYTES as u64..(from + count) * CODE_BYTES as u64)?;
            let pairs = all.chunks(CODE_BYTES).zip(scales.bytes(from..from + count)?);
            for ((codes, scale), out) in
                pairs.zip(rest.split_off_mut(..count as usize).into_iter().flatten())
            {
                // The hub's bytes hold neighbours, and GGUF's hold one value from each half.
                let code = |at: usize| codes[at / 2] >> (at % 2 * 4) & 15;
                *out = std::array::from_fn(|at| {
                    if at == 0 { scale } else { code(at - 1) | code(at + 15) << 4 }
                });
            }
            block += count;
        }
        Ok(())
    });
    let (shape, data) =
        (vec![experts, rows / step, blocks * 32], Data { tensor_type: TensorType::MXFP4, read });
    Ok(Input { name, shape, plain_type: TensorType::MXFP4, is_final: true, data })
}

#[cfg(test)]
mod tests {
    #[test]
    fn fp8_has_the_values_of_its_specification() {
        let known = [
            (0x00, 0.0),
            (0x01, 0.001_953_125),
            (0x08, 0.015_625),
            (0x38, 1.0),
            (0x7e, 448.0),
            (0xc4, -3.0),
        ];
        known.into_iter().for_each(|(code, value)| assert_eq!(super::e4m3(code), value));
        assert!(super::e4m3(0xff).is_nan());
    }
}
