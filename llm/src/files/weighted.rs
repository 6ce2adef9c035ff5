//! Quantising a row so that its product with typical inputs changes least.
//!
//! If a column's input has the mean μ and the variance σ², errors `e` in the weights add
//! `Σ σ² e² + (Σ μ e)²` to the product's mean square error. Each block favours the weights whose
//! inputs are large. And the second part can be cancelled: each block is aimed a little off its
//! weights, against what the blocks before it have added to `Σ μ e`.

use siskin_ggml::TensorType;

use crate::Result;

/// A variance is taken to be at least this share of the mean square, since other text has other means.
/// Relying on the means more, or favouring weights by their variance alone, gave worse files.
const LEAST_VARIANCE: f32 = 0.5;

/// What is known of the inputs of one matrix.
pub(super) struct Inputs {
    means: Vec<f32>,
    variances: Vec<f32>,
    /// For each column and one more, 1 plus the sum of `μ² / σ²` from there on. The larger it is,
    /// the more cheaply those columns can cancel an error.
    leverage: Vec<f32>,
}

impl Inputs {
    pub fn new(mean_squares: impl Iterator<Item = f32>, means: impl Iterator<Item = f32>) -> Self {
        let column = |(square, mean): (f32, f32)| {
            let mean = mean.abs().min((square * (1.0 - LEAST_VARIANCE)).sqrt()).copysign(mean);
            (mean, (square - mean * mean).max(f32::MIN_POSITIVE))
        };
        let (means, variances): (Vec<_>, Vec<_>) = mean_squares.zip(means).map(column).unzip();
        let mut leverage = vec![1.0; means.len() + 1];
        for at in (0..means.len()).rev() {
            leverage[at] = leverage[at + 1] + means[at] * means[at] / variances[at];
        }
        Self { means, variances, leverage }
    }

    /// Floats and Q8_0 have too little error to search for less.
    pub fn matter_to(target: TensorType) -> bool {
        !target.is_float() && target != TensorType::Q8_0
    }

    pub fn quantize_row(&self, row: &[f32], target: TensorType) -> Result<Vec<u8>> {
        let Self { means, variances, leverage } = self;
        let (len, mut bias, mut bytes) = (target.block_len(), 0.0, Vec::new());
        for start in (0..row.len()).step_by(len) {
            let columns = || start..start + len;
            let aim = |at: usize| row[at] - bias * (means[at] / variances[at]) / leverage[start];
            let importance = |at: usize| variances[at] + means[at].powi(2);
            let [aims, importance] =
                [Vec::from_iter(columns().map(aim)), columns().map(importance).collect()];
            let block = target.quantize_weighted(&aims, &importance)?;
            let stored = columns().zip(target.dequantize(&block)?);
            bias += stored.map(|(at, value)| means[at] * (value - row[at])).sum::<f32>();
            bytes.extend(block);
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_cancel_where_the_inputs_have_a_mean() {
        let mut random = fastrand::Rng::with_seed(1);
        let rows = Vec::from_iter((0..20).map(|_| [(); 1024].map(|()| random.f32() - 0.5)));
        let [plain, cancelled] = [0.0, 1.0].map(|mean| {
            let inputs = Inputs::new([2.0; 1024].into_iter(), [mean; 1024].into_iter());
            let error = |row: &[f32; 1024]| {
                let stored = TensorType::Q4_0
                    .dequantize(&inputs.quantize_row(row, TensorType::Q4_0).unwrap());
                let misses = Vec::from_iter(stored.unwrap().iter().zip(row).map(|(a, b)| a - b));
                misses.iter().map(|miss| miss * miss).sum::<f32>()
                    + misses.iter().sum::<f32>().powi(2)
            };
            rows.iter().map(error).sum::<f32>()
        });
        assert!(cancelled < 0.7 * plain, "{cancelled} against {plain}");
    }
}
