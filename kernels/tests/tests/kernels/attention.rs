//! Attention over pages.

use std::ops::Range;

use fastrand::Rng;
use half::f16;
use siskin_kernel_tests::{Guarded, random_values, tiers};
use siskin_kernels::{
    Attention, AttentionOutput, Head, MAX_HEAD_SIZE, PAGE_TOKENS, Precision, Queries, SCRATCH_BYTES,
};

use crate::{assert_close, dot, widen};

struct Case {
    head: Head,
    keys: Vec<f32>,
    values: Vec<f32>,
    queries: Vec<f32>,
    visible: Vec<Range<usize>>,
    scale: f32,
    is_rounded: bool,
}

impl Case {
    fn new(size: usize, precision: Precision, visible: Vec<Range<usize>>) -> Self {
        let mut random = Rng::with_seed(size as u64);
        let tokens = visible.iter().map(|range| range.end).max().unwrap();
        let mut rows = |count: usize| random_values(&mut random, count * size, 2.0);
        let (keys, values, queries) = (rows(tokens), rows(tokens), rows(visible.len()));
        Self {
            head: Head::new(size, precision),
            keys,
            values,
            queries,
            visible,
            scale: 2.0 / (size as f32).sqrt(),
            is_rounded: false,
        }
    }

    fn rounded(size: usize, visible: Vec<Range<usize>>) -> Self {
        Self { is_rounded: true, ..Self::new(size, Precision::Half, visible) }
    }

    /// Makes each block whole multiples of a scale of its own, as far from zero as the type allows.
    fn quantised(mut self, keys: Precision, values: Precision) -> Self {
        let (mut random, size) = (Rng::with_seed(1), self.head.size);
        self.head = Head { size, keys, values };
        for (all, precision) in [(&mut self.keys, keys), (&mut self.values, values)] {
            let Some(least) = [(Precision::Byte, -127), (Precision::Nibble, -8)]
                .iter()
                .find(|it| it.0 == precision)
                .map(|it| it.1)
            else {
                continue;
            };
            for block in all.chunks_mut(size).flat_map(|row| row.chunks_mut(precision.block_len()))
            {
                let scale = random.choice([-3.0, -1.0, 0.0, 1.5, 2.5]).unwrap()
                    / (1 << (precision.bits() - 1)) as f32;
                block.fill_with(|| scale * random.i32(least..-least) as f32);
                block[random.usize(..block.len())] = scale * least as f32;
            }
        }
        self
    }

    /// The weighted means and the log weights of some queries. Unwritten slots hold NaN.
    fn run(&self, kernels: &dyn Attention, rows: Range<usize>) -> (Vec<f32>, Vec<f32>) {
        let (head, size) = (self.head, self.head.size);
        let mut pages = Vec::new();
        for (at, (key, value)) in self.keys.chunks(size).zip(self.values.chunks(size)).enumerate() {
            pages.resize_with(at / PAGE_TOKENS + 1, || Guarded::filled(0xFF, head.page_bytes()));
            kernels.store(head, &mut pages[at / PAGE_TOKENS], at % PAGE_TOKENS, key, value);
        }
        let queries = Guarded::new(&self.queries);
        let queries: Vec<&[f32]> = queries.chunks(size).collect();
        let mut values = Guarded::filled(f32::NAN, rows.len() * size);
        let mut log_weights = Guarded::filled(f32::NAN, rows.len());
        let attend = if self.is_rounded { Attention::attend_rounded } else { Attention::attend };
        attend(
            kernels,
            head,
            Queries {
                next_page: None,
                cap: None,
                rows: &queries[rows.clone()],
                visible: &self.visible[rows],
                scale: self.scale,
            },
            &|page| &pages[page],
            AttentionOutput { values: &mut values, log_weights: &mut log_weights },
            &mut Guarded::filled(0xFF, SCRATCH_BYTES),
        );
        (values.to_vec(), log_weights.to_vec())
    }

    fn check(&self) {
        let size = self.head.size;
        let [keys, values]: [Vec<f64>; 2] =
            [(&self.keys, self.head.keys), (&self.values, self.head.values)].map(
                |(values, precision)| match precision {
                    Precision::Half => values
                        .iter()
                        .map(|x| f16::from_f32(x.clamp(-65504.0, 65504.0)).to_f64())
                        .collect(),
                    // A case for a quantised type holds only numbers that it stores exactly.
                    _ => widen(values),
                },
            );
        // Rounding the values and the keys to f16 moves the results as far as this.
        // Arm sums in f16, where a page of equal numbers may round the same way 64 times.
        let in_f16 = if values.get(size).is_some_and(|&next| next == values[0]) {
            64.0 / 4096.0
        } else {
            2e-3
        };
        let rounded = if cfg!(target_arch = "aarch64") { (in_f16, 1e-4) } else { (5e-4, 2e-3) };
        let (bound, log_bound) = if self.is_rounded { rounded } else { (1e-5, 1e-4) };
        let tolerance = bound * values.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
        let results: Vec<_> = tiers()
            .into_iter()
            .map(|(name, tier)| (name, self.run(tier.attention, 0..self.visible.len())))
            .collect();

        for (row, (query, visible)) in
            widen(&self.queries).chunks(size).zip(&self.visible).enumerate()
        {
            let score = |at: usize| f64::from(self.scale) * dot(query, &keys[at * size..][..size]);
            let weights: Vec<f64> = visible.clone().map(|at| score(at).exp()).collect();
            let total: f64 = weights.iter().sum();
            let mean = |index: usize| {
                visible
                    .clone()
                    .zip(&weights)
                    .map(|(at, weight)| weight / total * values[at * size + index])
                    .sum()
            };
            let expected: Vec<f64> = (0..size).map(mean).collect();
            for (name, (means, log_weights)) in &results {
                let case = format!("{name}: {:?}, seeing {visible:?}", self.head);
                assert_close(&means[row * size..][..size], &expected, tolerance, &case);
                if visible.is_empty() {
                    assert_eq!(log_weights[row], f32::NEG_INFINITY, "{case}");
                } else {
                    assert_close(&log_weights[row..=row], &[total.ln()], log_bound, &case);
                }
            }
        }
    }
}

#[test]
fn a_group_of_heads_reads_a_long_context() {
    for precision in [Precision::Half, Precision::Single] {
        for (size, heads) in [(64, 1), (128, 2), (80, 3), (1, 4), (24, 5), (35, 6), (16, 7)] {
            Case::new(size, precision, vec![0..150; heads]).check();
        }
    }
}

#[test]
fn quantised_keys_and_values_are_read_as_they_were_stored() {
    use Precision::{Byte, Half, Nibble};
    for (keys, values) in [(Byte, Byte), (Nibble, Nibble), (Half, Nibble), (Byte, Half)] {
        for (size, heads) in [(64, 1), (80, 3), (1, 2), (35, 7), (144, 2)] {
            Case::new(size, Half, vec![0..83; heads]).quantised(keys, values).check();
        }
        let sliding = (0..41).map(|row| 51 + row..62 + row).collect();
        Case::new(20, Half, sliding).quantised(keys, values).check();
    }
}

#[test]
fn quantising_loses_no_more_than_rounding_must() {
    for (precision, most) in [(Precision::Byte, 0.005), (Precision::Nibble, 0.07)] {
        // A query that sees one token gets its value.
        let case = Case::new(96, precision, (0..20).map(|row| row..row + 1).collect());
        for (name, tier) in tiers() {
            let (found, exact) = (widen(&case.run(tier.attention, 0..20).0), widen(&case.values));
            let errors = Vec::from_iter(found.iter().zip(&exact).map(|(a, b)| a - b));
            let error = (dot(&errors, &errors) / dot(&exact, &exact)).sqrt();
            assert!(error < most, "{name}, {precision:?}: {error}");
        }
    }
}

#[test]
fn masks_are_causal_sliding_or_empty() {
    let causal = (0..96).map(|row| 0..50 + row / 3).collect();
    let sliding = (0..41).map(|row| 100 + row..111 + row).collect();
    let scattered = vec![0..0, 70..70, 0..1, 63..65, 130..131, 64..128, 5..5];
    for visible in [causal, sliding, scattered, vec![3..3; 2]] {
        Case::new(20, Precision::Half, visible).check();
    }
}

#[test]
fn the_largest_head_fits_the_scratch_memory() {
    Case::new(MAX_HEAD_SIZE, Precision::Half, (0..18).map(|row| 0..1 + row / 9).collect()).check();
}

#[test]
fn values_beyond_f16_saturate_and_tiny_ones_survive() {
    for factor in [1e5, 1e-5] {
        let mut case = Case::new(16, Precision::Half, vec![0..9; 2]);
        case.values.iter_mut().for_each(|value| *value *= factor);
        case.check();
    }
}

#[test]
fn a_nan_key_spoils_only_the_queries_that_see_it() {
    for precision in [Precision::Half, Precision::Byte, Precision::Nibble] {
        let mut case = Case::new(16, precision, vec![0..70, 0..71]);
        case.keys[70 * 16] = f32::NAN;
        for (name, tier) in tiers() {
            for (at, mean) in case.run(tier.attention, 0..2).0.into_iter().enumerate() {
                assert_eq!(mean.is_nan(), at >= 16, "{name}");
            }
        }
    }
}

#[test]
fn a_query_does_not_depend_on_its_company() {
    let case = Case::new(48, Precision::Half, (0..9).map(|row| 3 * row..60 + row).collect());
    for (name, tier) in tiers() {
        let alone: Vec<f32> =
            (0..9).flat_map(|row| case.run(tier.attention, row..row + 1).0).collect();
        assert_eq!(case.run(tier.attention, 0..9).0, alone, "{name}");
    }
}

#[test]
fn rounded_attention_takes_any_mask_and_head() {
    let causal = |rows: usize| Vec::from_iter((0..rows).map(|row| 0..101 + row / 3));
    let sliding = (0..49).map(|row| 100 + row..111 + row).collect();
    let scattered = [0..0, 70..70, 0..1, 63..65, 130..131, 64..128, 5..5];
    let scattered = scattered.into_iter().cycle().take(51).collect();
    for rows in 1..5 {
        Case::rounded(48, causal(rows)).check();
    }
    for (size, visible) in [(32, causal(96)), (256, causal(48)), (80, sliding), (16, scattered)] {
        Case::rounded(size, visible).check();
    }
    Case::rounded(256, vec![0..1; 96]).check();
    Case::rounded(20, causal(3)).check();
}

#[test]
fn rounded_attention_never_overflows() {
    // Equal numbers make the largest sums, and a single one the largest words.
    for (number, every) in [(65504.0, 1), (-1e-6, 1), (300.0, 64), (0.0, 1)] {
        let mut case = Case::rounded(64, (0..48).map(|row| 0..[64, 1][row % 2]).collect());
        let fill = |(at, x): (usize, &mut f32)| *x = if at % every == 0 { number } else { 0.0 };
        for all in [&mut case.keys, &mut case.values, &mut case.queries] {
            all.iter_mut().enumerate().for_each(fill);
        }
        case.scale = (64.0 * number * number + 1.0).recip();
        case.check();
    }
}

#[test]
fn a_rounded_query_depends_only_on_what_it_sees() {
    let mut case = Case::rounded(48, (0..67).map(|row| row..12 + row).collect());
    (case.keys[77 * 48], case.values[76 * 48]) = (f32::NAN, 6e4);
    for (name, tier) in tiers() {
        let together = case.run(tier.attention, 0..67).0;
        for rows in [0..48, 7..66] {
            let own = &together[rows.start * 48..rows.end * 48];
            assert_eq!(own, case.run(tier.attention, rows).0, "{name}");
        }
        assert!(together[66 * 48..].iter().all(|mean| mean.is_nan()), "{name}");
    }
}
