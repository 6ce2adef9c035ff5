//! Elementwise operations, reductions, norms, RoPE and recurrences.

use siskin_kernels::{
    Binary, InOut, Operand, Pairing, RecurrentStep, Rotation, Rule, Unary, Vectors,
};

use crate::Armv7;
use crate::asm::kernel;

/// The number of columns that the kernels of a recurrence take.
const STATE_COLUMNS: usize = 16;

#[repr(C)]
struct StepOptions {
    row_bytes: usize,
    decay: f32,
    strength: f32,
    /// The values going in, and the answer coming out.
    lanes: [f32; STATE_COLUMNS],
}

impl Vectors for Armv7 {
    fn unary(&self, op: Unary, mut values: InOut<'_>) {
        let kernel = match op {
            Unary::Abs => kernel!("abs"),
            Unary::Sgn => kernel!("sgn"),
            Unary::Neg => kernel!("neg"),
            Unary::Step => kernel!("step"),
            Unary::Relu => kernel!("relu"),
            Unary::LeakyRelu { .. } => kernel!("leaky_relu"),
            Unary::Elu => kernel!("elu"),
            Unary::Tanh => kernel!("tanh"),
            Unary::Sigmoid => kernel!("sigmoid"),
            Unary::HardSigmoid => kernel!("hard_sigmoid"),
            Unary::HardSwish => kernel!("hard_swish"),
            Unary::Silu => kernel!("silu"),
            Unary::Softplus => kernel!("softplus"),
            Unary::GeluTanh => kernel!("gelu_tanh"),
            Unary::GeluErf => kernel!("gelu_erf"),
            Unary::GeluQuick => kernel!("gelu_quick"),
            Unary::Exp => kernel!("exp"),
            Unary::Log => kernel!("log"),
            Unary::Sqr => kernel!("sqr"),
            Unary::Sqrt => kernel!("sqrt"),
            Unary::Sin => kernel!("sin"),
            Unary::Cos => kernel!("cos"),
            Unary::Floor => kernel!("floor"),
            Unary::Ceil => kernel!("ceil"),
            Unary::Round => kernel!("round"),
            Unary::Clamp { .. } => kernel!("clamp"),
        };
        let parameters = match op {
            Unary::LeakyRelu { slope } => [slope, 0.0],
            Unary::Clamp { min, max } => [min, max],
            _ => [0.0; 2],
        };
        self.map(kernel, values.reborrow(), parameters);
        match op {
            Unary::Sin => fix_large_angles(values.output(), f32::sin),
            Unary::Cos => fix_large_angles(values.output(), f32::cos),
            _ => {}
        }
    }

    fn binary(&self, op: Binary, left: InOut<'_>, right: Operand<'_>) {
        let kernel = match op {
            Binary::Add => kernel!("add"),
            Binary::Sub => kernel!("sub"),
            Binary::Mul => kernel!("mul"),
            Binary::Div => kernel!("div"),
            Binary::Min => kernel!("min"),
            Binary::Max => kernel!("max"),
            Binary::SubFrom => kernel!("sub_from"),
            Binary::DivInto => kernel!("div_into"),
        };
        self.map_with(kernel, left, right, [0.0; 2]);
    }

    fn add_product(&self, total: &mut [f32], left: &[f32], right: Operand<'_>) {
        self.map_with(kernel!("add_product"), InOut::new(left, total), right, [0.0; 2]);
    }

    fn sum(&self, values: &[f32]) -> f32 {
        // Summing long runs by halves keeps the error from growing with the length.
        if values.len() > 2048 {
            let (front, back) = values.split_at((values.len() / 2).next_multiple_of(8));
            return self.sum(front) + self.sum(back);
        }
        let [most, rest] = self.fold(kernel!("sum"), values, 0.0, 0.0);
        most + rest
    }

    fn max(&self, values: &[f32]) -> f32 {
        let least = f32::NEG_INFINITY;
        let [most, rest] = self.fold(kernel!("largest"), values, least, least);
        if rest > most || rest.is_nan() { rest } else { most }
    }

    fn softmax(&self, mut values: InOut<'_>) {
        let top = self.max(values.input());
        self.map(kernel!("exp_below"), values.reborrow(), [top, 0.0]);
        let share = 1.0 / self.sum(values.output());
        self.binary(Binary::Mul, InOut::in_place(values.output()), Operand::Scalar(share));
    }

    fn rms_norm(&self, values: InOut<'_>, epsilon: f32, gain: Option<&[f32]>) {
        self.normalise(values, 0.0, epsilon, gain);
    }

    fn layer_norm(&self, values: InOut<'_>, epsilon: f32, gain: Option<&[f32]>) {
        let mean = self.sum(values.input()) / values.input().len() as f32;
        self.normalise(values, mean, epsilon, gain);
    }

    fn rotate(&self, mut heads: InOut<'_>, head_size: usize, rotation: Rotation<'_>) {
        let (len, rotated) = (heads.input().len(), rotation.cos.len());
        assert!(rotated <= head_size && rotated % 2 == 0 && rotation.sin.len() == rotated);
        assert!(len.is_multiple_of(head_size));
        if rotated < head_size {
            heads.pass_on();
        }
        for start in (0..len).step_by(head_size.max(1)) {
            self.rotate_head(heads.part(start..start + rotated), rotation);
        }
    }

    fn recur(&self, state: &mut [f32], step: RecurrentStep<'_>, out: &mut [f32]) {
        let (keys, width) = (step.key.len(), step.value.len());
        assert!(step.query.len() == keys && out.len() == width);
        assert_eq!(keys.checked_mul(width), Some(state.len()));
        if keys == 0 {
            return out.fill(0.0);
        }
        let kernel = match step.rule {
            Rule::Delta => kernel!("delta_rule"),
            Rule::Scan => kernel!("selective_scan"),
        };
        let (values, answers) = (step.value.as_chunks().0, out.as_chunks_mut().0);
        for (index, (&lanes, answer)) in values.iter().zip(answers).enumerate() {
            let RecurrentStep { key, query, decay, strength, .. } = step;
            let row_bytes = width * size_of::<f32>();
            let mut options = StepOptions { row_bytes, decay, strength, lanes };
            let columns = state[index * STATE_COLUMNS..].as_mut_ptr();
            let operands = (key.as_ptr(), query.as_ptr());
            // SAFETY: each of the state's rows has these columns, and a key and a query.
            unsafe { kernel.call(columns, operands, keys, &raw mut options) };
            *answer = options.lanes;
        }
        for (column, answer) in out.iter_mut().enumerate().skip(width - width % STATE_COLUMNS) {
            *answer = recur_column(state, step, column);
        }
    }
}

impl Armv7 {
    fn normalise(self, values: InOut<'_>, mean: f32, epsilon: f32, gain: Option<&[f32]>) {
        let [most, rest] = self.fold(kernel!("sum_of_squares"), values.input(), mean, 0.0);
        let scale = 1.0 / ((most + rest) / values.input().len() as f32 + epsilon).sqrt();
        let gain = gain.map_or(Operand::Scalar(1.0), Operand::Each);
        self.map_with(kernel!("normalise"), values, gain, [mean, scale]);
    }

    /// The head is as long as the cosines and the sines.
    fn rotate_head(self, mut head: InOut<'_>, Rotation { pairing, cos, sin }: Rotation<'_>) {
        let (input, output, len) = head.raw();
        let pairs = len / 2;
        let (kernel, pair_step, partner_step) = match pairing {
            Pairing::Adjacent => (kernel!("rotate_adjacent"), 2, 1),
            Pairing::Halves => (kernel!("rotate_halves"), 1, pairs),
        };
        let to_sines = sin.as_ptr().expose_provenance().wrapping_sub(cos.as_ptr().addr());
        let options = [to_sines, pairs * size_of::<f32>()];
        // SAFETY: the head, the cosines and the sines each have this many fours of pairs.
        unsafe { kernel.call(output, (input, cos.as_ptr()), pairs / 4, &options) };

        for pair in pairs - pairs % 4..pairs {
            let (first, second) = (pair * pair_step, pair * pair_step + partner_step);
            let (a, b) = (head.input()[first], head.input()[second]);
            head.output()[first] = a * cos[first] + b * sin[first];
            head.output()[second] = b * cos[second] + a * sin[second];
        }
    }
}

/// The kernels leave the rare angles beyond 10,000 as they are. No sine is that large.
fn fix_large_angles(results: &mut [f32], exact: fn(f32) -> f32) {
    for angle in results.iter_mut().filter(|result| result.abs() > 1.0) {
        *angle = exact(*angle);
    }
}

/// A step on one of the columns that are left over.
fn recur_column(state: &mut [f32], step: RecurrentStep<'_>, column: usize) -> f32 {
    let width = step.value.len();
    let cells = state[column..].iter().step_by(width);
    let recalling = if step.rule == Rule::Delta { step.key } else { &[] };
    let recalled: f32 = cells.zip(recalling).map(|(cell, key)| cell * key).sum();
    let correction = (step.value[column] - recalled * step.decay) * step.strength;
    let mut answer = 0.0;
    let cells = state[column..].iter_mut().step_by(width);
    for ((cell, key), query) in cells.zip(step.key).zip(step.query) {
        *cell = *cell * step.decay + correction * key;
        answer += *cell * query;
    }
    answer
}
