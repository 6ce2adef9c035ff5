//! Elementwise operations, reductions, norms, RoPE and recurrences.

mod math;
pub(super) mod sweep;

use sweep::{fold, largest, map, sum, sum_of_squares};

use super::Generic;
use crate::simd::{Simd, Vector};
use crate::{
    Binary, InOut, Operand, Pairing, RecurrentStep, Rotation, Rule, Unary, Vectors, inline,
};

/// `out = formula(in, others)`, in a function of its own.
macro_rules! apply {
    ($simd:expr, $values:expr, $others:expr, |$x:ident, $lanes:pat_param| $formula:expr) => {
        $simd.enter(inline!(|| {
            map(
                $simd,
                $values,
                $others,
                inline!(move |$x: Vector<S>, $lanes: [Vector<S>; _]| $formula),
            )
        }))
    };
}

impl<S: Simd> Vectors for Generic<S> {
    fn unary(&self, op: Unary, values: InOut<'_>) {
        macro_rules! each {
            (|$x:ident| $formula:expr) => {
                apply!(self.0, values, [], |$x, []| $formula)
            };
        }
        match op {
            Unary::Abs => each!(|x| x.abs()),
            Unary::Sgn => each!(|x| x.sgn()),
            Unary::Neg => each!(|x| -x),
            Unary::Step => each!(|x| x.sgn().maximum(0.0)),
            Unary::Relu => each!(|x| x.maximum(0.0)),
            Unary::LeakyRelu { slope } => each!(|x| x.except(x.below(0.0), x * slope)),
            Unary::Elu => each!(|x| x.elu()),
            Unary::Tanh => each!(|x| x.tanh()),
            Unary::Sigmoid => each!(|x| x.sigmoid()),
            Unary::HardSigmoid => each!(|x| x.hard_sigmoid()),
            Unary::HardSwish => each!(|x| x.hard_swish()),
            Unary::Silu => each!(|x| x.silu()),
            Unary::Softplus => each!(|x| x.softplus()),
            Unary::GeluTanh => each!(|x| x.gelu_tanh()),
            Unary::GeluErf => each!(|x| x.gelu_erf()),
            Unary::GeluQuick => each!(|x| x.gelu_quick()),
            Unary::Exp => each!(|x| x.exp()),
            Unary::Log => each!(|x| x.ln()),
            Unary::Sqr => each!(|x| x * x),
            Unary::Sqrt => each!(|x| x.sqrt()),
            Unary::Sin => each!(|x| x.sin()),
            Unary::Cos => each!(|x| x.cos()),
            Unary::Floor => each!(|x| x.floor()),
            Unary::Ceil => each!(|x| -(-x).floor()),
            Unary::Round => each!(|x| x.round()),
            Unary::Clamp { min, max } => each!(|x| x.maximum(min).minimum(max)),
        }
    }

    fn binary(&self, op: Binary, left: InOut<'_>, right: Operand<'_>) {
        macro_rules! each {
            (|$a:ident, $b:ident| $formula:expr) => {
                match right {
                    Operand::Each(right) => apply!(self.0, left, [right], |$a, [$b]| $formula),
                    Operand::Scalar($b) => apply!(self.0, left, [], |$a, []| $formula),
                }
            };
        }
        match op {
            Binary::Add => each!(|a, b| a + b),
            Binary::Sub => each!(|a, b| a - b),
            Binary::Mul => each!(|a, b| a * b),
            Binary::Div => each!(|a, b| a / b),
            Binary::Min => each!(|a, b| a.minimum(b)),
            Binary::Max => each!(|a, b| a.maximum(b)),
            Binary::SubFrom => each!(|a, b| b - a),
            Binary::DivInto => each!(|a, b| b / a),
        }
    }

    fn add_product(&self, total: &mut [f32], left: &[f32], right: Operand<'_>) {
        let total = InOut::in_place(total);
        match right {
            Operand::Each(b) => apply!(self.0, total, [left, b], |sum, [a, b]| a.mul_add(b, sum)),
            Operand::Scalar(b) => apply!(self.0, total, [left], |sum, [a]| a.mul_add(b, sum)),
        }
    }

    fn sum(&self, values: &[f32]) -> f32 {
        // Summing long runs by halves keeps the error from growing with the length.
        if values.len() > 4096 {
            let (front, back) = values.split_at(values.len() / 2);
            return self.sum(front) + self.sum(back);
        }
        self.0.enter(inline!(|| sum(self.0, values)))
    }

    fn max(&self, values: &[f32]) -> f32 {
        let simd = self.0;
        simd.enter(inline!(|| {
            let start = (Vector::splat(simd, f32::NEG_INFINITY), f32::NEG_INFINITY);
            let larger = inline!(|a: Vector<S>, b| a.maximum(b));
            let lanes = fold(values, start, larger, larger).raw;
            if simd.any(simd.is_nan(lanes)) { f32::NAN } else { simd.largest_lane(lanes) }
        }))
    }

    fn softmax(&self, mut values: InOut<'_>) {
        let top = self.0.enter(inline!(|| largest(self.0, values.input())));
        apply!(self.0, values.reborrow(), [], |x, []| (x - top).exp_normal());
        let share = 1.0 / self.sum(values.output());
        self.binary(Binary::Mul, InOut::in_place(values.output()), Operand::Scalar(share));
    }

    fn rms_norm(&self, values: InOut<'_>, epsilon: f32, gain: Option<&[f32]>) {
        self.0.enter(inline!(|| normalise(self.0, values, 0.0, epsilon, gain)));
    }

    fn layer_norm(&self, values: InOut<'_>, epsilon: f32, gain: Option<&[f32]>) {
        let mean = self.sum(values.input()) / values.input().len() as f32;
        self.0.enter(inline!(|| normalise(self.0, values, mean, epsilon, gain)));
    }

    fn rotate(&self, mut heads: InOut<'_>, head_size: usize, rotation: Rotation<'_>) {
        let (len, rotated) = (heads.input().len(), rotation.cos.len());
        assert!(rotated <= head_size && rotated % 2 == 0 && rotation.sin.len() == rotated);
        assert!(len.is_multiple_of(head_size));
        if rotated < head_size {
            heads.pass_on();
        }
        let simd = self.0;
        simd.enter(inline!(|| {
            for start in (0..len).step_by(head_size.max(1)) {
                let head = heads.part(start..start + rotated);
                match rotation.pairing {
                    Pairing::Adjacent => rotate_adjacent(simd, head, rotation),
                    Pairing::Halves => rotate_halves(simd, head, rotation),
                }
            }
        }));
    }

    fn recur(&self, state: &mut [f32], step: RecurrentStep<'_>, out: &mut [f32]) {
        let (simd, width) = (self.0, step.value.len());
        assert!(step.query.len() == step.key.len() && out.len() == width);
        assert_eq!(state.len(), step.key.len() * width);
        let [fours, twos] = [4, 2].map(|vectors| width - width % (vectors * S::LANES));
        simd.enter(inline!(|| {
            for first in (0..fours).step_by(4 * S::LANES) {
                recur_columns::<S, 4>(simd, state, step, out, first, S::LANES);
            }
            if fours < twos {
                recur_columns::<S, 2>(simd, state, step, out, fours, S::LANES);
            }
            for first in (twos..width).step_by(S::LANES) {
                recur_columns::<S, 1>(simd, state, step, out, first, S::LANES.min(width - first));
            }
        }));
    }
}

#[inline(always)]
fn normalise<S: Simd>(simd: S, values: InOut<'_>, mean: f32, epsilon: f32, gain: Option<&[f32]>) {
    let variance = sum_of_squares(simd, values.input(), mean) / values.input().len() as f32;
    let scale = 1.0 / (variance + epsilon).sqrt();
    let plain = inline!(|x: Vector<S>| (x - mean) * scale);
    match gain {
        Some(gain) => map(simd, values, [gain], inline!(|x, [gain]: [_; 1]| plain(x) * gain)),
        None => map(simd, values, [], inline!(|x, _| plain(x))),
    }
}

#[inline(always)]
fn rotate_adjacent<S: Simd>(simd: S, head: InOut<'_>, Rotation { cos, sin, .. }: Rotation<'_>) {
    let turn = inline!(|x: Vector<S>, [cos, sin]: [_; 2]| x.swap_pairs().mul_add(sin, x * cos));
    map(simd, head, [cos, sin], turn);
}

#[inline(always)]
fn rotate_halves<S: Simd>(simd: S, mut head: InOut<'_>, Rotation { cos, sin, .. }: Rotation<'_>) {
    let half = cos.len() / 2;
    let mut turn = inline!(|at: usize, len: usize| {
        let read =
            inline!(|values: &[f32], at: usize| Vector::read(simd, &values[at..][..len], 0.0));
        let (a, b) = (read(head.input(), at), read(head.input(), half + at));
        let (cos, sin) = (read(cos, at), read(sin, half + at));
        (-b).mul_add(sin, a * cos).write(&mut head.output()[at..][..len]);
        a.mul_add(sin, b * cos).write(&mut head.output()[half + at..][..len]);
    });
    for vector in 0..half / S::LANES {
        turn(vector * S::LANES, S::LANES);
    }
    if !half.is_multiple_of(S::LANES) {
        turn(half - half % S::LANES, half % S::LANES);
    }
}

/// A step on `N` vectors of `len` columns each. Columns never mix, so one walk down the state writes
/// the correction and reads the query. The delta rule takes another before it, to recall the key.
#[inline(always)]
fn recur_columns<S: Simd, const N: usize>(
    simd: S,
    state: &mut [f32],
    step: RecurrentStep<'_>,
    out: &mut [f32],
    first: usize,
    len: usize,
) {
    let read = inline!(|row: &[f32], n: usize| Vector::read(simd, &row[n * len..][..len], 0.0));
    let columns = first..first + N * len;
    let mut correction = [Vector::splat(simd, 0.0); N];
    let recalling = if step.rule == Rule::Delta { step.key } else { &[] };
    for (row, &key) in state.chunks_exact(out.len()).zip(recalling) {
        for (n, recalled) in correction.iter_mut().enumerate() {
            *recalled = read(&row[columns.clone()], n).mul_add(key, *recalled);
        }
    }
    for (n, lanes) in correction.iter_mut().enumerate() {
        *lanes = lanes.mul_add(-step.decay, read(&step.value[first..], n)) * step.strength;
    }
    let mut answer = [Vector::splat(simd, 0.0); N];
    for ((row, &key), &query) in state.chunks_exact_mut(out.len()).zip(step.key).zip(step.query) {
        let row = &mut row[columns.clone()];
        for (n, answer) in answer.iter_mut().enumerate() {
            let updated = correction[n].mul_add(key, read(row, n) * step.decay);
            updated.write(&mut row[n * len..][..len]);
            *answer = updated.mul_add(query, *answer);
        }
    }
    for (n, answer) in answer.iter().enumerate() {
        answer.write(&mut out[first + n * len..][..len]);
    }
}
