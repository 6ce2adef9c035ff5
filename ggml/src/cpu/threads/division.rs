//! Dividing a product between matrix units and cores.
//!
//! A chip has an SME unit or two, which all its cores share, so more threads on them would only
//! queue. Instead, a product is cut in two parts: the first for as many threads as there are units,
//! and the second for kernels that stay on the cores. The two round differently, so the cut depends
//! on sizes and on the number of threads, and never on which thread comes first.

use std::ops::Range;

use siskin_kernels::{Format, InputForm, Products};

/// How many of a team's threads may use a matrix unit at once, and how many that leaves.
#[derive(Clone, Copy)]
pub(crate) struct Division {
    pub(super) on_units: usize,
    on_cores: usize,
}

/// Some of a product's work, and the form of inputs that chooses its kernels.
#[derive(Clone)]
pub(crate) struct Part {
    pub form: InputForm,
    pub range: Range<usize>,
}

impl Division {
    pub fn new(threads: usize, matrix_units: usize) -> Self {
        let on_units = matrix_units.clamp(1, threads);
        Self { on_units, on_cores: threads - on_units }
    }

    /// Cuts `count` equal pieces of a product of `rows` rows into the part that is kept for the
    /// units' threads, and the part for any thread. With nothing to share, the first is empty.
    #[inline]
    pub fn cut(
        self,
        products: &dyn Products,
        format: Format,
        rows: usize,
        count: usize,
    ) -> [Part; 2] {
        let form = products.input_form(format, rows);
        let (kept, others) = match products.sme_split(format, rows) {
            Some(split) if self.on_cores > 0 => {
                (self.kept(count, split.unit_speedup), split.core_form)
            }
            _ => (0, form),
        };
        [Part { form, range: 0..kept }, Part { form: others, range: kept..count }]
    }

    /// The units' share of `count`, to the nearest, if each does the work of `share` cores.
    fn kept(self, count: usize, share: usize) -> usize {
        let units = self.on_units * share;
        let all = units + self.on_cores;
        count / all * units + (count % all * units + all / 2) / all
    }

    pub(super) fn threads(self) -> usize {
        self.on_units + self.on_cores
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_keep_their_share_to_the_nearest() {
        let kept = |threads, units, count| Division::new(threads, units).kept(count, 3);
        assert_eq!([kept(2, 1, 16), kept(8, 1, 16), kept(8, 2, 16), kept(8, 1, 1)], [12, 5, 8, 0]);
        assert_eq!(kept(8, 2, usize::MAX), usize::MAX / 2 + 1);
    }
}
