//! Quantisation: encoding a row of floats as blocks.
//!
//! `fit` finds the scale and offset that suit a group of values; `small` and `large` turn those
//! into blocks of 32 and of 256.

mod fit;
mod large;
mod small;

use half::{bf16, f16};

use crate::Format;
use fit::Values;

/// Values, and perhaps the importance of each.
type Source<'a> = (&'a [f32], Option<&'a [f32]>);
type Encoder = fn(Source<'_>, &mut [u8]);

impl Format {
    /// Whether `quantize` can write this format.
    pub fn can_quantize(self) -> bool {
        self.encoder().is_some()
    }

    /// Encodes whole blocks, which need no alignment.
    ///
    /// # Panics
    /// If the format cannot be written, or the two sizes do not match.
    pub fn quantize(self, values: &[f32], blocks: &mut [u8]) {
        self.quantize_weighted(values, None, blocks);
    }

    /// The same, where an error in each value may count as much as its `importance`.
    pub fn quantize_weighted(self, values: &[f32], importance: Option<&[f32]>, blocks: &mut [u8]) {
        assert_eq!(self.row_bytes(values.len()), Some(blocks.len()));
        assert!(importance.is_none_or(|importance| importance.len() == values.len()));
        self.encoder().expect("a format that can be written")((values, importance), blocks);
    }

    fn encoder(self) -> Option<Encoder> {
        Some(match self {
            Self::F32 => |x, out| floats(x, out, f32::to_le_bytes),
            Self::F16 => |x, out| floats(x, out, |x| f16::from_f32(x).to_le_bytes()),
            Self::BF16 => |x, out| floats(x, out, |x| bf16::from_f32(x).to_le_bytes()),
            Self::Q4_0 => |x, out| each(x, out, small::q4_0),
            Self::Q4_1 => |x, out| each(x, out, small::q4_1),
            Self::Q5_0 => |x, out| each(x, out, small::q5_0),
            Self::Q5_1 => |x, out| each(x, out, small::q5_1),
            Self::Q8_0 => |x, out| each(x, out, small::q8_0),
            Self::IQ4_NL => |x, out| each(x, out, small::iq4_nl),
            Self::IQ4_XS => |x, out| each(x, out, large::iq4_xs),
            Self::Q2_K => |x, out| each(x, out, large::q2_k),
            Self::Q3_K => |x, out| each(x, out, large::q3_k),
            Self::Q4_K => |x, out| each(x, out, large::q4_k),
            Self::Q5_K => |x, out| each(x, out, large::q5_k),
            Self::Q6_K => |x, out| each(x, out, large::q6_k),
            _ => return None,
        })
    }
}

fn floats<const BYTES: usize>(
    (values, _): Source<'_>,
    out: &mut [u8],
    encode: impl Fn(f32) -> [u8; BYTES],
) {
    values.iter().zip(out.as_chunks_mut().0).for_each(|(&value, out)| *out = encode(value));
}

/// Encodes block by block. Each starts as zeros, so that an encoder need only set bits.
fn each<const VALUES: usize, const BYTES: usize>(
    (values, importance): Source<'_>,
    blocks: &mut [u8],
    encode: impl Fn(Values<'_, VALUES>, &mut [u8; BYTES]),
) {
    let mut importance = importance.unwrap_or_default().as_chunks().0.iter();
    for (values, block) in values.as_chunks().0.iter().zip(blocks.as_chunks_mut().0) {
        *block = [0; BYTES];
        encode(Values { values, importance: importance.next() }, block);
    }
}

/// Packs `bits` bits of each code, from bit `from` up, into `out`. Each `width` codes go to the
/// same bit position of `width` bytes, lowest bits first. When those bytes are full, the next
/// `width` bytes follow.
fn pack_bits(codes: &[u8], from: usize, bits: usize, width: usize, out: &mut [u8]) {
    for (codes, out) in codes.chunks(width * 8 / bits).zip(out.chunks_mut(width)) {
        for (round, codes) in codes.chunks(width).enumerate() {
            for (code, byte) in codes.iter().zip(&mut *out) {
                *byte |= (code >> from & ((1 << bits) - 1)) << (round * bits);
            }
        }
    }
}

/// The nearest finite f16.
fn to_f16(value: f32) -> f16 {
    f16::from_f32(value.clamp(f16::MIN.to_f32(), f16::MAX.to_f32()))
}
