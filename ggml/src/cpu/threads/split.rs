//! Splitting a GEMM between SME units and ordinary cores.
//!
//! A chip has an SME unit or two, which all its cores share, so more threads on them would only
//! queue. Instead, a product is split in two parts: the first for one thread on each unit, and the
//! second for NEON kernels. The two round differently, so the split depends on sizes and on the
//! number of threads, and never on which thread comes first.

use std::ops::Range;

use siskin_kernels::{Format, InputForm, Products};

/// How many threads of the pool use an SME unit, and how many use only their cores.
#[derive(Clone, Copy)]
pub(crate) struct CoreSplit {
    pub(super) sme_threads: usize,
    core_threads: usize,
}

/// Some of a product's work, and the form of inputs that chooses its kernels.
#[derive(Clone)]
pub(crate) struct SplitPart {
    pub form: InputForm,
    pub range: Range<usize>,
}

impl CoreSplit {
    pub fn new(threads: usize, matrix_units: usize) -> Self {
        let sme_threads = matrix_units.clamp(1, threads);
        Self { sme_threads, core_threads: threads - sme_threads }
    }

    /// Cuts `count` equal pieces of a product of `rows` rows into the part for the SME threads, and
    /// the part for any thread. If there is nothing to split, the first is empty.
    #[inline]
    pub fn cut(
        self,
        products: &dyn Products,
        format: Format,
        rows: usize,
        count: usize,
    ) -> [SplitPart; 2] {
        let form = products.input_form(format, rows);
        let (sme_count, core_form) = match products.sme_split(format, rows) {
            Some(split) if self.core_threads > 0 => {
                (self.sme_count(count, split.unit_speedup), split.core_form)
            }
            _ => (0, form),
        };
        [
            SplitPart { form, range: 0..sme_count },
            SplitPart { form: core_form, range: sme_count..count },
        ]
    }

    /// The SME threads' share of `count`, rounded, if each is as fast as `speedup` other threads.
    fn sme_count(self, count: usize, speedup: usize) -> usize {
        let units = self.sme_threads * speedup;
        let all = units + self.core_threads;
        count / all * units + (count % all * units + all / 2) / all
    }

    pub(super) fn threads(self) -> usize {
        self.sme_threads + self.core_threads
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sme_threads_get_their_share_rounded_to_the_nearest() {
        let sme_count = |threads, units, count| CoreSplit::new(threads, units).sme_count(count, 3);
        assert_eq!(
            [sme_count(2, 1, 16), sme_count(8, 1, 16), sme_count(8, 2, 16), sme_count(8, 1, 1)],
            [12, 5, 8, 0]
        );
        assert_eq!(sme_count(8, 2, usize::MAX), usize::MAX / 2 + 1);
    }
}
