//! The plain interpreter: every operation by its definition, an element at a time.

mod number;

use siskin_ggml::{Plan, Tensor};

pub use number::Number;

#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<Number>,
}

impl Array {
    pub fn new(shape: &[usize], values: &[f32]) -> Self {
        assert_eq!(values.len(), shape.iter().product());
        Self { shape: shape.to_vec(), values: values.iter().map(|&value| value.into()).collect() }
    }

    pub fn of(tensor: &Tensor) -> Self {
        Self::new(tensor.shape(), &tensor.to_f32().unwrap())
    }

    pub fn from_fn(shape: &[usize], mut element: impl FnMut(&[usize]) -> Number) -> Self {
        let mut index = vec![0; shape.len()];
        let values = (0..shape.iter().product()).map(|mut flat: usize| {
            for (index, size) in index.iter_mut().zip(shape).rev() {
                (*index, flat) = (flat % size, flat / size);
            }
            element(&index)
        });
        Self { shape: shape.to_vec(), values: values.collect() }
    }

    /// An element, with the index broadcast as NumPy would.
    pub fn at(&self, index: &[usize]) -> Number {
        let own = index[index.len() - self.shape.len()..].iter().zip(&self.shape);
        self.values[own.fold(0, |flat, (index, size)| flat * size + index % size)]
    }

    /// The run along the last axis at this index of the others.
    pub fn row(&self, index: &[usize]) -> &[Number] {
        let (len, outer) = self.shape.split_last().unwrap();
        let own = index[index.len() - outer.len()..].iter().zip(outer);
        &self.values[own.fold(0, |flat, (index, size)| flat * size + index % size) * len..][..*len]
    }

    pub fn map(&self, function: impl Fn(Number) -> Number) -> Self {
        Self {
            shape: self.shape.clone(),
            values: self.values.iter().copied().map(function).collect(),
        }
    }

    pub fn zip(&self, other: &Self, function: impl Fn(Number, Number) -> Number) -> Self {
        let shape = broadcast(&self.shape, &other.shape);
        Self::from_fn(&shape, |index| function(self.at(index), other.at(index)))
    }

    pub fn reshape(&self, shape: &[usize]) -> Self {
        assert_eq!(self.values.len(), shape.iter().product());
        Self { shape: shape.to_vec(), values: self.values.clone() }
    }

    pub fn permute(&self, order: &[usize]) -> Self {
        let shape: Vec<_> = order.iter().map(|&axis| self.shape[axis]).collect();
        let mut old = vec![0; order.len()];
        Self::from_fn(&shape, |index| {
            order.iter().zip(index).for_each(|(&axis, &index)| old[axis] = index);
            self.at(&old)
        })
    }

    pub fn transpose(&self, first: usize, second: usize) -> Self {
        let mut order: Vec<_> = (0..self.shape.len()).collect();
        order.swap(first, second);
        self.permute(&order)
    }

    /// Turns each run along an axis into one of length `len`.
    pub fn along(
        &self,
        axis: usize,
        len: usize,
        function: impl Fn(&[Number]) -> Vec<Number>,
    ) -> Self {
        let last = self.shape.len() - 1;
        let mut moved = self.transpose(axis, last);
        let old = std::mem::replace(&mut moved.shape[last], len);
        let runs = 0..moved.shape[..last].iter().product::<usize>();
        moved.values = runs.flat_map(|run| function(&moved.values[run * old..][..old])).collect();
        moved.transpose(axis, last)
    }

    pub fn pick(&self, axis: usize, indices: &[usize]) -> Self {
        self.along(axis, indices.len(), |run| indices.iter().map(|&index| run[index]).collect())
    }

    pub fn reduce(&self, axis: usize, function: impl Fn(&[Number]) -> Number) -> Self {
        let mut reduced = self.along(axis, 1, |run| vec![function(run)]);
        reduced.shape.remove(axis);
        reduced
    }

    pub fn concat(&self, other: &Self, axis: usize) -> Self {
        let mut shape = self.shape.clone();
        shape[axis] += other.shape[axis];
        Self::from_fn(&shape, |index| match index[axis].checked_sub(self.shape[axis]) {
            Some(past) => other.at(&[&index[..axis], &[past], &index[axis + 1..]].concat()),
            None => self.at(index),
        })
    }

    pub fn norm(&self, is_centred: bool, epsilon: f32) -> Self {
        let last = self.shape.len() - 1;
        self.along(last, self.shape[last], |run| {
            let centre = if is_centred { mean(run) } else { 0.into() };
            let run: Vec<_> = run.iter().map(|&x| x - centre).collect();
            let variance = Number::dot(&run, &run) / (run.len() as f64).into();
            let deviation = (variance + epsilon.into()).map(f64::sqrt);
            run.iter().map(|&x| x / deviation).collect()
        })
    }

    pub fn matmul(&self, other: &Self) -> Self {
        let (left_rank, right_rank) = (self.shape.len(), other.shape.len());
        if left_rank == 1 {
            let mut product = self.reshape(&[1, self.shape[0]]).matmul(other);
            product.shape.remove(right_rank.saturating_sub(2));
            return product;
        }
        if right_rank == 1 {
            return self.reduce(left_rank - 1, |row| Number::dot(row, &other.values));
        }
        let columns = other.transpose(right_rank - 2, right_rank - 1);
        let mut shape = broadcast(&self.shape[..left_rank - 2], &other.shape[..right_rank - 2]);
        let batch = shape.len();
        shape.extend([self.shape[left_rank - 2], other.shape[right_rank - 1]]);
        Self::from_fn(&shape, |index| {
            let column = columns.row(&[&index[..batch], &index[batch + 1..]].concat());
            Number::dot(self.row(&index[..=batch]), column)
        })
    }

    /// The product with weights. If those are quantised, each row is first rounded to 8 bits.
    pub fn linear(&self, weights: &Tensor) -> Self {
        self.rounded_for(weights).matmul(&Self::of(weights).transpose(0, 1))
    }

    pub fn rounded_for(&self, weights: &Tensor) -> Self {
        let last = self.shape.len() - 1;
        let step = if weights.tensor_type().is_float() { 0.0 } else { 1.0 / 127.0 };
        self.along(last, self.shape[last], |row| {
            // The errors are independent, so a sum of them stays well below its worst case.
            let largest = row.iter().fold(0.0, |largest, x| x.value.abs().max(largest));
            row.iter()
                .map(|x| x.blurred(largest * step * 2.0 / (row.len() as f64).sqrt()))
                .collect()
        })
    }

    /// Attention of (tokens, heads, size) queries, each to the keys that `visible` gives its token.
    pub fn attend(
        &self,
        keys: &Self,
        values: &Self,
        scale: f32,
        visible: impl Fn(usize) -> std::ops::Range<usize>,
    ) -> Self {
        let (heads, group) = (self.shape[1], self.shape[1] / keys.shape[1]);
        let mut results = Vec::new();
        for (token, head) in (0..self.shape[0] * heads).map(|row| (row / heads, row % heads)) {
            let score = |key| {
                Number::dot(self.row(&[token, head]), keys.row(&[key, head / group])) * scale.into()
            };
            let weights = softmax(&visible(token).map(score).collect::<Vec<_>>());
            let rows: Vec<_> = visible(token).map(|key| values.row(&[key, head / group])).collect();
            let mix = |index: usize| {
                Number::sum(rows.iter().zip(&weights).map(|(row, &weight)| row[index] * weight))
            };
            results.extend((0..self.shape[2]).map(mix));
        }
        Self { shape: self.shape.clone(), values: results }
    }

    /// Asserts that values are within their bounds, and counts those whose bounds are tight.
    #[track_caller]
    pub fn compare(&self, actual: &[f32], what: &str) -> usize {
        assert_eq!(actual.len(), self.values.len(), "{what}");
        for (index, (expected, &actual)) in self.values.iter().zip(actual).enumerate() {
            let is_close = (f64::from(actual) - expected.value).abs() <= expected.error;
            let is_right =
                is_close || !expected.error.is_finite() || f64::from(actual) == expected.value;
            assert!(
                is_right,
                "{what}: element {index} of {:?} is {actual}, not {expected:?}",
                self.shape
            );
        }
        self.values.iter().filter(|x| x.error < 1e-3 * (1.0 + x.value.abs())).count()
    }

    /// Asserts that an output matches, and that the bounds were tight enough for that to count.
    #[track_caller]
    pub fn check(&self, plan: &Plan, output: &str) {
        assert_eq!(plan.shape(output).unwrap(), self.shape);
        self.check_values(plan.get(output).unwrap(), output);
    }

    #[track_caller]
    pub fn check_values(&self, actual: &[f32], what: &str) {
        self.compare(actual, what);
        let total = |part: fn(&Number) -> f64| self.values.iter().map(part).sum::<f64>();
        let (error, size) = (total(|x| x.error), total(|x| x.value.abs()));
        assert!(error <= 0.2 * size + 1e-20, "{what}: the bounds are loose, {error} in {size}");
    }
}

pub fn mean(run: &[Number]) -> Number {
    Number::sum(run.iter().copied()) / (run.len() as f64).into()
}

pub fn softmax(run: &[Number]) -> Vec<Number> {
    let largest = run.iter().fold(f64::NEG_INFINITY, |largest, x| x.value.max(largest));
    let powers: Vec<_> = run.iter().map(|&x| (x - largest.into()).map(f64::exp)).collect();
    let total = Number::sum(powers.iter().copied());
    powers.into_iter().map(|power| power / total).collect()
}

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn broadcast(left: &[usize], right: &[usize]) -> Vec<usize> {
    let size = |shape: &[usize], back| shape.len().checked_sub(back).map_or(1, |axis| shape[axis]);
    let backs = (1..=left.len().max(right.len())).rev();
    backs
        .map(|back| if size(left, back) == 1 { size(right, back) } else { size(left, back) })
        .collect()
}
