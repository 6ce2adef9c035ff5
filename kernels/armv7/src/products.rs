//! Matrix products (GEMM and GEMV), and the outer loops of the quantised ones.
//!
//! Sixteen registers hold the sums of only one token, so a tile is one token. For a few tokens
//! each decodes the weights afresh. For more, a strip of a panel is expanded once, into the
//! first-level cache, and used for every token. Both ways add the same numbers in the same order.

use siskin_kernels::format::RUN_LEN;
use siskin_kernels::generic::products::floats::FloatTiles;
use siskin_kernels::generic::products::{count_panels, floats};
use siskin_kernels::packed::{Layout, Packing, layouts};
use siskin_kernels::{
    Encoding, Format, InputForm, Inputs, PANEL_ROWS, Panels, Products, QuantisedRun, Rows, Terms,
};

use crate::Armv7;
use crate::asm::{Kernel, UNUSED, kernel, tier_kernel};

/// The number of columns in a strip. Expanded, it takes about 10 KB.
const STRIP_COLUMNS: usize = 512;

/// The size of a prepared run, which `quantise.s` fills in its own way.
const INPUT_RUN_BYTES: usize = size_of::<QuantisedRun<1>>();

#[repr(C)]
struct QuantiseOptions {
    factor: i32,
    whole_runs: u32,
    totals: u32,
}

impl Products for Armv7 {
    fn input_form(&self, format: Format, _columns: usize, _tokens: usize) -> InputForm {
        let tile_tokens = if format.is_float() { Self::TOKENS } else { 1 };
        InputForm { encoding: Encoding::of(format), tile_tokens }
    }

    fn prepare(&self, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
        assert_eq!(form.bytes(rows.count(), rows.columns()), Some(prepared.len()));
        let Encoding::Bytes { scale_len, group_len, terms } = form.encoding else {
            return floats::prepare(rows, prepared);
        };
        let (kernel, scale_len) = match scale_len {
            RUN_LEN => (kernel!("quantise_runs"), RUN_LEN),
            _ => (kernel!("quantise_blocks"), 8 * RUN_LEN),
        };
        assert!(rows.columns().is_multiple_of(scale_len));
        let options = QuantiseOptions {
            factor: if let Terms::Starts(offset) = terms { -i32::from(offset) } else { 1 },
            whole_runs: u32::from(group_len == RUN_LEN),
            totals: u32::from(terms == Terms::Totals),
        };
        let token_bytes = rows.columns() / RUN_LEN * INPUT_RUN_BYTES;
        for token in 0..rows.count() {
            let runs = prepared[token * token_bytes..].as_mut_ptr();
            let row = rows.row(token);
            // SAFETY: the row is whole blocks, and the size of `prepared` has been checked.
            unsafe { kernel.call(runs, (row.as_ptr(), UNUSED), row.len() / scale_len, &options) };
        }
    }

    fn multiply(
        &self,
        weights: Panels<'_>,
        inputs: Inputs<'_>,
        out: &mut [f32],
        scratch: &mut [u8],
    ) {
        assert_eq!(inputs.form, self.input_form(weights.format, weights.columns, inputs.tokens));
        match weights.format.layout() {
            Some(layout) => self.multiply_quantised(layout, weights, inputs, out, scratch),
            None => floats::multiply(*self, weights, inputs, out, scratch),
        }
    }

    fn pack_floats(&self, rows: Rows<'_>, panel: &mut [f32]) {
        self.pack(rows, panel);
    }
}

/// The kernels of one layout.
struct LayoutKernels {
    packed_product: Kernel,
    expand: Kernel,
    expanded_product: Kernel,
}

/// Their options.
#[repr(C)]
struct Table {
    values: [i8; 16],
    unit: f32,
}

impl Armv7 {
    fn kernels_for(self, layout: Layout) -> LayoutKernels {
        macro_rules! find {
            ($($name:ident)*) => {$(
                if layout == layouts::$name::LAYOUT && self.has_dotprod {
                    return LayoutKernels {
                        packed_product: kernel!("packed_product_", stringify!($name), "_dotprod"),
                        expand: kernel!("expand_", stringify!($name), "_dotprod"),
                        expanded_product: kernel!("expanded_product_", stringify!($name), "_dotprod"),
                    };
                }
                if layout == layouts::$name::LAYOUT {
                    return LayoutKernels {
                        packed_product: tier_kernel!(self, "packed_product_", stringify!($name)),
                        expand: tier_kernel!(self, "expand_", stringify!($name)),
                        expanded_product: kernel!("expanded_product_", stringify!($name), "_base"),
                    };
                }
            )*};
        }
        find! {
            Bits1 Bits2 Ternary Bits4 Bits4Min Bits5 Bits5Min Bits8 Table4 Table4Bf16 Grouped2Min
            Grouped3 Grouped4Min Grouped5Min Grouped6 GroupedTable16 GroupedTable32
        }
        unreachable!("layouts.s lacks {layout:?}")
    }

    fn multiply_quantised(
        self,
        layout: Layout,
        weights: Panels<'_>,
        inputs: Inputs<'_>,
        out: &mut [f32],
        scratch: &mut [u8],
    ) {
        let out_stride = count_panels(weights, inputs, out) * PANEL_ROWS;
        let (kernels, table) = (self.kernels_for(layout), weights.format.table());
        let table = Table { values: table.values, unit: table.unit };
        let (block_bytes, block_input_bytes) = (layout.bytes(), layout.runs * INPUT_RUN_BYTES);
        let blocks = weights.columns / layout.columns();
        let token_bytes = blocks * block_input_bytes;

        // Whole bytes need no decoding, so expanding them saves only the widening of their scales.
        let expands = inputs.tokens >= if layout.bits() == 8 { 16 } else { 3 };
        let strip_blocks =
            if inputs.tokens > 1 { STRIP_COLUMNS / layout.columns() } else { blocks };
        let expanded_block_bytes = 2 * layout.codes_at() + layout.columns() * PANEL_ROWS;
        let expanded_bytes = STRIP_COLUMNS / layout.columns() * expanded_block_bytes;
        let expanded = scratch[..expanded_bytes].as_mut_ptr();
        assert!(expanded.addr().is_multiple_of(16));

        out.fill(0.0);
        for (panel, packed) in weights.bytes.chunks_exact(blocks * block_bytes).enumerate() {
            for first in (0..blocks).step_by(strip_blocks) {
                let count = strip_blocks.min(blocks - first);
                let strip = packed[first * block_bytes..].as_ptr();
                // SAFETY: the strip has `count` blocks, which fit `expanded` if it is used.
                // `count_panels` has shown that each token has their inputs and this panel's sums.
                unsafe {
                    let (product, strip) = if expands {
                        kernels.expand.call(expanded, (strip, UNUSED), count, &table);
                        (kernels.expanded_product, expanded.cast_const())
                    } else {
                        (kernels.packed_product, strip)
                    };
                    for token in 0..inputs.tokens {
                        let runs = token * token_bytes + first * block_input_bytes;
                        let sums = out.as_mut_ptr().add(token * out_stride + panel * PANEL_ROWS);
                        product.call(sums, (strip, inputs.bytes.as_ptr().add(runs)), count, &table);
                    }
                }
            }
        }
    }
}
