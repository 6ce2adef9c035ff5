//! The weight formats of GGUF files.
//!
//! A quantised format is one row of the table below: a block reader, and the [`Layout`] that its
//! blocks are packed in. Kernels know layouts, and nothing of formats.

mod block;
pub(crate) mod codebook;
mod k_quants;
mod simple;
mod writers;

use half::{bf16, f16};

pub use block::{Block, RUN_LEN, Run, Table};
pub(crate) use block::{gather_bits, spread_bits};

use self::codebook::{Iq1M, Iq1S, Iq2S, Iq2Xs, Iq2Xxs, Iq3S, Iq3Xxs};
use crate::packed::{Layout, Packing, layouts};

/// An operation on a quantised format, compiled once for each format.
pub trait Visitor {
    /// Its result.
    type Output;

    /// Runs it for the format that `read` reads and that is packed as `P`.
    fn visit<P: Packing>(self, read: impl Fn(&[u8], &mut Block)) -> Self::Output;
}

macro_rules! formats {
    ($($name:ident = $id:literal, $len:literal, $bytes:literal $(, $layout:ident, $read:path)?;)*) => {
        /// How a tensor's values are stored in a file. A row is a run of whole blocks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, missing_docs)]
        pub enum Format {
            $($name = $id),*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The name that GGUF tools use.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            /// The number of weights in a block.
            pub const fn block_len(self) -> usize {
                match self { $(Self::$name => $len),* }
            }

            /// The size of a block in the file.
            pub const fn block_bytes(self) -> usize {
                match self { $(Self::$name => $bytes),* }
            }

            /// How the format is packed, unless it is a float.
            pub const fn layout(self) -> Option<Layout> {
                match self {
                    $($(Self::$name => Some(layouts::$layout::LAYOUT),)?)*
                    _ => None,
                }
            }

            /// Calls the visitor with this format's layout and reader. Panics for a float.
            #[inline]
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self {
                    $($(Self::$name => {
                        const { assert!(layouts::$layout::LAYOUT.columns() == $len) };
                        visitor.visit::<layouts::$layout>(#[inline(always)] |bytes, block| $read(&bytes[..$bytes], block))
                    })?)*
                    _ => panic!("{self:?} is not quantised"),
                }
            }
        }
    };
}

formats! {
    // name = GGUF id, weights in a block, bytes in a block, layout, reader
    F32 = 0, 1, 4;
    F16 = 1, 1, 2;
    BF16 = 30, 1, 2;
    Q4_0 = 2, 32, 18, Bits4, simple::q4_0;
    Q4_1 = 3, 32, 20, Bits4Min, simple::q4_1;
    Q5_0 = 6, 32, 22, Bits5, simple::q5_0;
    Q5_1 = 7, 32, 24, Bits5Min, simple::q5_1;
    Q8_0 = 8, 32, 34, Bits8, simple::q8_0;
    Q2_K = 10, 256, 84, Grouped2Min, k_quants::q2_k;
    Q3_K = 11, 256, 110, Grouped3, k_quants::q3_k;
    Q4_K = 12, 256, 144, Grouped4Min, k_quants::q4_k;
    Q5_K = 13, 256, 176, Grouped5Min, k_quants::q5_k;
    Q6_K = 14, 256, 210, Grouped6, k_quants::q6_k;
    IQ1_S = 19, 256, 50, GroupedTable32, codebook::read::<Iq1S>;
    IQ1_M = 29, 256, 56, GroupedTable16, codebook::read::<Iq1M>;
    IQ2_XXS = 16, 256, 66, GroupedTable32, codebook::read::<Iq2Xxs>;
    IQ2_XS = 17, 256, 74, GroupedTable16, codebook::read::<Iq2Xs>;
    IQ2_S = 22, 256, 82, GroupedTable16, codebook::read::<Iq2S>;
    IQ3_XXS = 18, 256, 98, GroupedTable32, codebook::read::<Iq3Xxs>;
    IQ3_S = 21, 256, 110, GroupedTable32, codebook::read::<Iq3S>;
    IQ4_NL = 20, 32, 18, Table4, simple::q4_0;
    IQ4_XS = 23, 256, 136, GroupedTable32, k_quants::iq4_xs;
    TQ1_0 = 34, 256, 54, Ternary, simple::tq1_0;
    TQ2_0 = 35, 256, 66, Ternary, simple::tq2_0;
    MXFP4 = 39, 32, 17, Table4Bf16, simple::mxfp4;
    Q1_0 = 41, 128, 18, Bits1, simple::q1_0;
    Q2_0 = 42, 64, 18, Bits2, simple::q2_0;
}

impl Format {
    /// The format with this GGUF type id.
    pub fn from_id(id: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.id() == id)
    }

    /// The GGUF type id.
    pub const fn id(self) -> u32 {
        self as u32
    }

    /// Whether the values are plain floats.
    pub const fn is_float(self) -> bool {
        self.block_len() == 1
    }

    /// The size of a row in the file, unless it overflows or ends inside a block.
    pub fn row_bytes(self, columns: usize) -> Option<usize> {
        let whole = columns.is_multiple_of(self.block_len());
        (columns / self.block_len()).checked_mul(self.block_bytes()).filter(|_| whole)
    }

    /// What the codes stand for, if the layout looks them up. The others never read their table.
    pub const fn table(self) -> &'static Table {
        match self {
            Self::IQ1_S | Self::IQ1_M => &codebook::IQ1_TABLE,
            Self::IQ2_XXS | Self::IQ2_XS | Self::IQ2_S => &codebook::IQ2_TABLE,
            Self::IQ3_XXS => &codebook::IQ3_XXS_TABLE,
            Self::IQ3_S => &codebook::IQ3_S_TABLE,
            Self::MXFP4 => &simple::MXFP4_TABLE,
            _ => &simple::IQ4_TABLE,
        }
    }

    /// Decodes whole blocks, which need no alignment.
    pub fn dequantize(self, blocks: &[u8], values: &mut [f32]) {
        assert_eq!(self.row_bytes(values.len()), Some(blocks.len()));
        match self {
            Self::F32 => decode_each(blocks, values, f32::from_le_bytes),
            Self::F16 => decode_each(blocks, values, |x| half_to_f32(u16::from_le_bytes(x))),
            Self::BF16 => decode_each(blocks, values, |x| bf16::from_le_bytes(x).to_f32()),
            _ => self.visit(Dequantize { format: self, blocks, values }),
        }
    }
}

/// Widens an f16 with no branch and no feature check, so that loops of it vectorise.
#[inline(always)]
pub fn half_to_f32(bits: u16) -> f32 {
    let shifted = u32::from(bits & 0x7FFF) << 13;
    let finite = bits & 0x7FFF < f16::INFINITY.to_bits();
    let rebias = f32::from_bits((127 + 112) << 23);
    let magnitude = (f32::from_bits(shifted) * rebias).to_bits();
    f32::from_bits(magnitude | if finite { 0 } else { 0xFF << 23 } | u32::from(bits >> 15) << 31)
}

fn decode_each<const N: usize>(bytes: &[u8], values: &mut [f32], decode: impl Fn([u8; N]) -> f32) {
    for (value, &bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
        *value = decode(bytes);
    }
}

struct Dequantize<'a> {
    format: Format,
    blocks: &'a [u8],
    values: &'a mut [f32],
}

impl Visitor for Dequantize<'_> {
    type Output = ();

    fn visit<P: Packing>(self, read: impl Fn(&[u8], &mut Block)) {
        let mut block = Block::default();
        let blocks = self.blocks.chunks_exact(self.format.block_bytes());
        for (bytes, values) in blocks.zip(self.values.chunks_exact_mut(P::LAYOUT.columns())) {
            read(bytes, &mut block);
            block.dequantize::<P>(self.format.table(), values);
        }
    }
}
