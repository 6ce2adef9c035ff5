//! The kernels, which are the only code that runs in streaming mode.
//!
//! Each is one skeleton with its tier's way of moving data, and its kind of outer product. All use
//! the ordinary calling convention, and first save ZA for a caller that has left live data there.

use std::arch::naked_asm;

/// The number of tokens in a tile of inputs, and of rows in a strip: two vectors of 512 bits, the
/// streaming length of every chip so far. It is fixed, as threads may differ in their lengths and
/// yet share inputs. The skeleton has the same number.
pub const SIDE: usize = 32;

/// Some columns of up to [`SIDE`] rows of weights, and the tokens to multiply. No count is 0.
///
/// Each value has 32 bits. For floats it is an f32. For halves, a column here is two of the
/// matrix's. For bytes it is four, and a sum is an i32.
#[repr(C)]
pub struct Strip {
    /// `[column][SIDE]`, from the strip's first column.
    pub weights: *const u32,
    /// The number of rows.
    pub rows: usize,
    /// Tiles of `[column][token]`, from column 0. Each but the last has [`SIDE`] tokens.
    pub inputs: *const u32,
    /// The number of tokens in all the tiles.
    pub tokens: usize,
    /// Where the strip starts. Unless it is 0, `out` holds the sums of the columns before.
    pub first_column: usize,
    /// The number of columns.
    pub columns: usize,
    /// The bytes from one tile of inputs to the next.
    pub tile_bytes: usize,
    /// The first token's sums, one for each row.
    pub out: *mut u32,
    /// The bytes from one token's sums to the next's.
    pub out_stride_bytes: usize,
}

/// Multiplies a strip, adding the columns in order.
pub type Kernel = unsafe extern "C" fn(&Strip);

macro_rules! kernels {
    ($($(#[$doc:meta])* $name:ident: $tier:literal, $operands:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// The CPU has that extension, and everything that the strip names is there.
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(strip: &Strip) {
            naked_asm!(include_str!($tier), include_str!($operands), include_str!("skeleton.s"), options(raw))
        }
    )*};
}

kernels! {
    /// The [`Kernel`] for floats on SME.
    floats_sme: "sme.s", "floats.s";
    /// The [`Kernel`] for halves on SME.
    halves_sme: "sme.s", "halves.s";
    /// The [`Kernel`] for bytes on SME.
    bytes_sme: "sme.s", "bytes.s";
    /// The [`Kernel`] for floats on SME2.
    floats_sme2: "sme2.s", "floats.s";
    /// The [`Kernel`] for halves on SME2.
    halves_sme2: "sme2.s", "halves.s";
    /// The [`Kernel`] for bytes on SME2.
    bytes_sme2: "sme2.s", "bytes.s";
}
