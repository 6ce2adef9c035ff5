//! The `sme` and `sme2` tiers: GEMM for prefill, as sums of outer products.
//!
//! Products of a few tokens go to the `i8mm` tier, as does every other operation. That tier also
//! gives the same bits for the products that come here, so a thread may take either.

mod bytes;
mod floats;
pub mod kernel;

use siskin_kernels::generic::products::rotated;
use siskin_kernels::{
    Encoding, Features, Format, InputForm, Inputs, Panels, Products, Rows, Tier, TierEntry,
};

use self::kernel::{Kernel, SIDE, bytes_sme, bytes_sme2, floats_sme, floats_sme2};
use crate::i8mm;

/// Products on the unit, with kernels that the CPU is known to run.
struct OuterProducts {
    floats: Kernel,
    bytes: bytes::Gemm,
}

pub(crate) fn load_sme() -> Option<Tier> {
    load(&crate::SME, &OuterProducts { floats: floats_sme, bytes: bytes::Gemm(bytes_sme) })
}

pub(crate) fn load_sme2() -> Option<Tier> {
    load(&crate::SME2, &OuterProducts { floats: floats_sme2, bytes: bytes::Gemm(bytes_sme2) })
}

fn load(candidate: &TierEntry, products: &'static OuterProducts) -> Option<Tier> {
    let tier = Tier { products, ..i8mm::load()? };
    Features::detect().contains(candidate.needs).then_some(tier)
}

/// The form for a product that should run on the unit.
fn unit_form(format: Format, columns: usize, tokens: usize) -> Option<InputForm> {
    if format.is_float() {
        (tokens >= floats::FEWEST_TOKENS).then_some(floats::FORM)
    } else {
        rotated::input_form::<bytes::Gemm>(format, columns, tokens)
    }
}

impl OuterProducts {
    fn on_core(&self) -> &'static dyn Products {
        // SAFETY: both tiers need all that `i8mm` does.
        unsafe { i8mm::products() }
    }
}

impl Products for OuterProducts {
    fn input_form(&self, format: Format, columns: usize, tokens: usize) -> InputForm {
        unit_form(format, columns, tokens)
            .unwrap_or_else(|| self.on_core().input_form(format, columns, tokens))
    }

    fn core_form(&self, format: Format, columns: usize, tokens: usize) -> Option<InputForm> {
        unit_form(format, columns, tokens)
            .map(|_| self.on_core().input_form(format, columns, tokens))
    }

    fn prepare(&self, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
        match (form.encoding, form.tile_tokens) {
            (Encoding::Floats, SIDE) => floats::prepare(rows, prepared),
            (Encoding::Rotated, SIDE) => rotated::prepare(self.bytes, rows, prepared),
            _ => self.on_core().prepare(form, rows, prepared),
        }
    }

    fn multiply(
        &self,
        weights: Panels<'_>,
        inputs: Inputs<'_>,
        out: &mut [f32],
        scratch: &mut [u8],
    ) {
        match (inputs.form.encoding, inputs.form.tile_tokens) {
            // SAFETY: the CPU runs this kernel.
            (Encoding::Floats, SIDE) => unsafe {
                floats::multiply(self.floats, weights, inputs, out, scratch)
            },
            (Encoding::Rotated, SIDE) => {
                rotated::multiply(self.bytes, weights, inputs, out, scratch)
            }
            _ => self.on_core().multiply(weights, inputs, out, scratch),
        }
    }

    fn pack_floats(&self, rows: Rows<'_>, panel: &mut [f32]) {
        self.on_core().pack_floats(rows, panel);
    }
}
