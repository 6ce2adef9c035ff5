//! The `sme` and `sme2` tiers: GEMM for prefill, as sums of outer products.
//!
//! Products of a few tokens go to the `i8mm` tier, as does every other operation. Each product that
//! comes here also has a form for NEON that gives the same bits, so a thread may take either.

mod bytes;
mod floats;
mod halves;
pub mod kernel;

use siskin_kernels::generic::products::rotated;
use siskin_kernels::{
    Encoding, Features, Format, InputForm, Inputs, Panels, Products, Rows, Tier, TierEntry,
};

use self::kernel::{Kernel, SIDE};
use crate::i8mm;

/// Products on the unit, with kernels that the CPU is known to run.
struct OuterProducts {
    floats: Kernel,
    halves: Kernel,
    bytes: bytes::Gemm,
}

pub(crate) fn load_sme() -> Option<Tier> {
    use kernel::{bytes_sme, floats_sme as floats, halves_sme as halves};
    load(&crate::SME, &OuterProducts { floats, halves, bytes: bytes::Gemm(bytes_sme) })
}

pub(crate) fn load_sme2() -> Option<Tier> {
    use kernel::{bytes_sme2, floats_sme2 as floats, halves_sme2 as halves};
    load(&crate::SME2, &OuterProducts { floats, halves, bytes: bytes::Gemm(bytes_sme2) })
}

fn load(candidate: &TierEntry, products: &'static OuterProducts) -> Option<Tier> {
    let tier = Tier { products, ..i8mm::load()? };
    Features::detect().contains(candidate.needs).then_some(tier)
}

/// The form for a product that should run on the unit.
fn unit_form(format: Format, columns: usize, tokens: usize) -> Option<InputForm> {
    if format.is_float() {
        let form = if halves::suits(format, columns) { halves::UNIT_FORM } else { floats::FORM };
        (tokens >= floats::FEWEST_TOKENS).then_some(form)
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
        unit_form(format, columns, tokens).map(|form| match form.encoding {
            Encoding::Halves => halves::CORE_FORM,
            _ => self.on_core().input_form(format, columns, tokens),
        })
    }

    fn unrotated(&self) -> Option<&dyn Products> {
        self.on_core().unrotated()
    }

    fn prepare(&self, form: InputForm, rows: Rows<'_>, prepared: &mut [u8]) {
        match (form.encoding, form.tile_tokens) {
            (Encoding::Transposed, _) => floats::prepare(rows, prepared),
            (Encoding::Halves, _) => halves::prepare(form, rows, prepared),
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
            (Encoding::Transposed, _) => unsafe {
                floats::multiply(self.floats, weights, inputs, out, scratch)
            },
            // SAFETY: and this one.
            (Encoding::Halves, _) => unsafe {
                halves::multiply(self.halves, weights, inputs, out, scratch)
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
