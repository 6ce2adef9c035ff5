//! An exact value, and how far f32 arithmetic may stray from it.
//!
//! Carrying the bound through a graph keeps the tests tight where a result is well conditioned,
//! and quiet where rounding really can tip a `floor` or blow up a quotient.

use std::ops::{Add, Div, Mul, Sub};

const EPSILON: f64 = f32::EPSILON as f64;

#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub value: f64,
    pub error: f64,
}

impl<T: Into<f64>> From<T> for Number {
    fn from(value: T) -> Self {
        Self { value: value.into(), error: 0.0 }
    }
}

impl Number {
    fn rounded(value: f64, error: f64) -> Self {
        let is_known = value.abs() < 1e15 && error < 1e15;
        let error = error + value.abs() * EPSILON + 1e-30;
        if is_known { Self { value, error } } else { Self { value: 0.0, error: f64::INFINITY } }
    }

    pub fn blurred(self, error: f64) -> Self {
        Self { error: self.error + error, ..self }
    }

    /// Applies a function that kernels compute to a few units in the last place.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let value = function(self.value);
        let stray = |side: f64| (function(self.value + side * self.error) - value).abs();
        let moved = if self.error < 0.1 { stray(-1.0) + stray(1.0) } else { f64::INFINITY };
        Self::rounded(value, moved + 8.0 * EPSILON * (value.abs() + 0.25))
    }

    pub fn max(self, other: Self) -> Self {
        Self { value: self.value.max(other.value), error: self.error.max(other.error) }
    }

    pub fn min(self, other: Self) -> Self {
        Self { value: self.value.min(other.value), error: self.error.max(other.error) }
    }

    /// The sum, in any order.
    pub fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let (mut value, mut error, mut size, mut count) = (0.0, 0.0, 0.0, 0.0f64);
        for term in terms {
            (value, error) = (value + term.value, error + term.error);
            (size, count) = (size + term.value.abs(), count + 1.0);
        }
        Self::rounded(value, error + size * EPSILON * count.sqrt())
    }

    pub fn dot(left: &[Self], right: &[Self]) -> Self {
        Self::sum(left.iter().zip(right).map(|(&left, &right)| left * right))
    }
}

impl Add for Number {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::rounded(self.value + other.value, self.error + other.error)
    }
}

impl Sub for Number {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::rounded(self.value - other.value, self.error + other.error)
    }
}

impl Mul for Number {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let error = self.error * (other.value.abs() + other.error) + other.error * self.value.abs();
        Self::rounded(self.value * other.value, error)
    }
}

impl Div for Number {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let (value, least) = (self.value / other.value, (other.value.abs() - other.error).max(0.0));
        Self::rounded(
            value,
            (self.error + value.abs() * other.error) / least + value.abs() * EPSILON,
        )
    }
}
