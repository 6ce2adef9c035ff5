//! Operations on whole rows: reductions, norms, rotation and the delta rule.

use fastrand::Rng;
use siskin_kernel_tests::{Guarded, random_values, tiers};
use siskin_kernels::{InOut, Operand, Pairing, RecurrentStep, Rotation, Rule, Vectors};

use crate::{assert_close, dot, widen};

const LENGTHS: [usize; 10] = [0, 1, 3, 4, 8, 15, 32, 77, 576, 4099];

fn row(seed: usize, len: usize) -> Guarded<f32> {
    Guarded::new(&random_values(&mut Rng::with_seed(seed as u64), len, 2.0))
}

/// Checks a kernel on every tier, both into another buffer and in place.
#[track_caller]
fn check(
    input: &[f32],
    expected: &[f64],
    tolerance: f64,
    kernel: impl Fn(&dyn Vectors, InOut<'_>),
) {
    for (name, tier) in tiers() {
        let (mut apart, mut in_place) =
            (Guarded::filled(f32::NAN, input.len()), Guarded::new(input));
        kernel(tier.vectors, InOut::new(input, &mut apart));
        kernel(tier.vectors, InOut::in_place(&mut in_place));
        assert_close(&apart, expected, tolerance, name);
        assert_eq!(*apart, *in_place, "{name}");
    }
}

#[test]
fn sums_and_maxima() {
    for (name, tier) in tiers() {
        for len in LENGTHS {
            let mut values = row(1, len);
            assert_close(&[tier.vectors.sum(&values)], &[widen(&values).iter().sum()], 1e-4, name);
            values.iter_mut().for_each(|value| *value -= 5.0);
            assert_eq!(
                tier.vectors.max(&values),
                values.iter().copied().fold(f32::NEG_INFINITY, f32::max),
                "{name}"
            );
            for at in (0..len).step_by(len / 7 + 1) {
                let value = std::mem::replace(&mut values[at], f32::NAN);
                assert!(
                    tier.vectors.max(&values).is_nan() && tier.vectors.sum(&values).is_nan(),
                    "{name}"
                );
                values[at] = value;
            }
        }
    }
}

#[test]
fn products_add_to_totals() {
    for len in LENGTHS {
        let (start, left, right) = (row(1, len), row(2, len), row(3, len));
        for (name, tier) in tiers() {
            let mut total = Guarded::new(&start);
            tier.vectors.add_product(&mut total, &left, Operand::Each(&right));
            tier.vectors.add_product(&mut total, &left, Operand::Scalar(0.5));
            let term = |at: usize| {
                f64::from(start[at]) + f64::from(left[at]) * (f64::from(right[at]) + 0.5)
            };
            assert_close(&total, &(0..len).map(term).collect::<Vec<_>>(), 1e-6, name);
        }
    }
}

#[test]
fn softmax_takes_large_and_masked_scores() {
    for len in LENGTHS {
        let mut scores = row(4, len);
        scores.iter_mut().for_each(|score| *score = 3.0 * *score + 200.0);
        scores.iter_mut().skip(2).step_by(3).for_each(|score| *score = f32::NEG_INFINITY);
        let weights: Vec<f64> = widen(&scores).iter().map(|score| score.exp()).collect();
        let total: f64 = weights.iter().sum();
        let expected: Vec<f64> = weights.iter().map(|weight| weight / total).collect();
        let largest = expected.iter().copied().fold(0.0, f64::max);
        check(&scores, &expected, 1e-6 * largest, |kernels, values| kernels.softmax(values));
    }
}

#[test]
fn a_nan_spoils_a_whole_softmax() {
    for (name, tier) in tiers() {
        let mut scores = row(5, 37);
        scores[20] = f32::NAN;
        tier.vectors.softmax(InOut::in_place(&mut scores));
        assert!(scores.iter().all(|share| share.is_nan()), "{name}");
    }
}

#[test]
fn norms() {
    for len in LENGTHS {
        let (mut input, gain) = (row(6, len), row(7, len));
        input.iter_mut().for_each(|value| *value += 3.0);
        let normalised = |mean: f64, gain: Option<&[f32]>| -> Vec<f64> {
            let centred: Vec<f64> = widen(&input).iter().map(|x| x - mean).collect();
            let spread = (dot(&centred, &centred) / len as f64 + 0.25).sqrt();
            (0..len)
                .map(|at| centred[at] / spread * gain.map_or(1.0, |gain| gain[at].into()))
                .collect()
        };
        let mean = widen(&input).iter().sum::<f64>() / len as f64;
        for gain in [None, Some(&*gain)] {
            check(&input, &normalised(0.0, gain), 4e-6, |kernels, values| {
                kernels.rms_norm(values, 0.25, gain)
            });
            check(&input, &normalised(mean, gain), 4e-6, |kernels, values| {
                kernels.layer_norm(values, 0.25, gain)
            });
        }
    }
}

#[test]
fn rotation_turns_pairs_and_passes_on_the_rest() {
    for pairing in [Pairing::Adjacent, Pairing::Halves] {
        for (size, rotated) in [(64, 64), (80, 20), (6, 6), (7, 2), (4, 0)] {
            let (heads, angles) = (row(8, 3 * size), widen(&row(9, rotated / 2)));
            let (mut cos, mut sin) = (Guarded::filled(0.0, rotated), Guarded::filled(0.0, rotated));
            let mut expected = widen(&heads);
            for (pair, angle) in angles.iter().enumerate() {
                let (i, j) = if pairing == Pairing::Adjacent {
                    (2 * pair, 2 * pair + 1)
                } else {
                    (pair, pair + rotated / 2)
                };
                let (s, c) = angle.sin_cos();
                (cos[i], cos[j], sin[i], sin[j]) = (c as f32, c as f32, -s as f32, s as f32);
                for head in expected.chunks_mut(size) {
                    (head[i], head[j]) = (head[i] * c - head[j] * s, head[i] * s + head[j] * c);
                }
            }
            let rotation = Rotation { pairing, cos: &cos, sin: &sin };
            check(&heads, &expected, 1e-6, |kernels, heads| kernels.rotate(heads, size, rotation));
        }
    }
}

#[test]
fn a_recurrence_writes_its_state_and_reads_it() {
    let shapes = [(32, 64), (5, 43), (9, 112), (1, 1)];
    for (rule, (keys, values)) in
        shapes.into_iter().flat_map(|it| [(Rule::Delta, it), (Rule::Scan, it)])
    {
        let (start, query, key, value) =
            (row(1, keys * values), row(2, keys), row(3, keys), row(4, values));
        let (mut expected_state, mut expected) = (widen(&start), Vec::new());
        for column in 0..values {
            let mut memory: Vec<f64> =
                (0..keys).map(|at| 0.75 * expected_state[at * values + column]).collect();
            let recalled = if rule == Rule::Delta { dot(&memory, &widen(&key)) } else { 0.0 };
            let correction = 0.125 * (f64::from(value[column]) - recalled);
            for (at, cell) in memory.iter_mut().enumerate() {
                *cell += correction * f64::from(key[at]);
                expected_state[at * values + column] = *cell;
            }
            expected.push(dot(&memory, &widen(&query)));
        }
        for (name, tier) in tiers() {
            let (mut state, mut out) = (Guarded::new(&start), Guarded::filled(f32::NAN, values));
            let step = RecurrentStep {
                rule,
                query: &query,
                key: &key,
                value: &value,
                decay: 0.75,
                strength: 0.125,
            };
            tier.vectors.recur(&mut state, step, &mut out);
            assert_close(&state, &expected_state, 4e-6, name);
            assert_close(&out, &expected, 2e-5, name);
        }
    }
}
