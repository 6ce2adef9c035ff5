//! Operators on a vector of floats, so that formulas read as formulas.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{MAX_LANES, Simd};

const SIGN: i32 = i32::MIN;

/// A vector of floats, with the token that proves its instructions.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd> {
    /// The token.
    pub simd: S,
    /// The lanes.
    pub raw: S::Floats,
}

/// A vector, or a number that stands for a vector full of it.
pub trait Lanes<S: Simd>: Copy {
    fn lanes(self, simd: S) -> S::Floats;
}

impl<S: Simd> Lanes<S> for Vector<S> {
    #[inline(always)]
    fn lanes(self, _: S) -> S::Floats {
        self.raw
    }
}

impl<S: Simd> Lanes<S> for f32 {
    #[inline(always)]
    fn lanes(self, simd: S) -> S::Floats {
        simd.splat(self)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<S: Simd, L: Lanes<S>> $operator<L> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: L) -> Self {
                self.with(self.simd.$method(self.raw, other.lanes(self.simd)))
            }
        }

        impl<S: Simd> $operator<Vector<S>> for f32 {
            type Output = Vector<S>;

            #[inline(always)]
            fn $method(self, other: Vector<S>) -> Vector<S> {
                other.with(other.simd.$method(other.simd.splat(self), other.raw))
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<S: Simd> Neg for Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.flip_sign(self.simd.splat_int(SIGN))
    }
}

macro_rules! forward {
    ($($method:ident($($other:ident)?)),*) => {$(
        #[doc = concat!("See [`Simd::", stringify!($method), "`].")]
        #[inline(always)]
        pub fn $method(self $(, $other: impl Lanes<S>)?) -> Self {
            self.with(self.simd.$method(self.raw $(, $other.lanes(self.simd))?))
        }
    )*};
}

impl<S: Simd> Vector<S> {
    forward!(sqrt(), floor(), swap_pairs(), maximum(b), minimum(b), at_least(b), at_most(b));

    /// The same value in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self { simd, raw: simd.splat(value) }
    }

    /// The first values of a slice. Lanes past its end hold `fill`.
    #[inline(always)]
    pub fn read(simd: S, values: &[f32], fill: f32) -> Self {
        let mut padded;
        let values = if values.len() >= S::LANES {
            values
        } else {
            padded = [fill; MAX_LANES];
            padded[..values.len()].copy_from_slice(values);
            &padded
        };
        // SAFETY: either slice has at least `LANES` values.
        Self { simd, raw: unsafe { simd.load(values.as_ptr()) } }
    }

    /// Writes as many lanes as fit.
    #[inline(always)]
    pub fn write(self, values: &mut [f32]) {
        if values.len() >= S::LANES {
            // SAFETY: there is room for `LANES` values.
            unsafe { self.simd.store(values.as_mut_ptr(), self.raw) };
        } else {
            values.copy_from_slice(&self.to_array()[..values.len()]);
        }
    }

    /// The lanes, then zeros.
    #[inline(always)]
    pub fn to_array(self) -> [f32; MAX_LANES] {
        let mut lanes = [0.0; MAX_LANES];
        // SAFETY: no vector has more lanes than that.
        unsafe { self.simd.store(lanes.as_mut_ptr(), self.raw) };
        lanes
    }

    /// Other lanes, with this token.
    #[inline(always)]
    pub fn with(self, raw: S::Floats) -> Self {
        Self { simd: self.simd, raw }
    }

    /// The bits of each lane.
    #[inline(always)]
    pub fn bits(self) -> S::Ints {
        self.simd.bits(self.raw)
    }

    /// The floats that have these bits.
    #[inline(always)]
    pub fn with_bits(self, bits: S::Ints) -> Self {
        self.with(self.simd.with_bits(bits))
    }

    /// `self * factor + term`.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Lanes<S>, term: impl Lanes<S>) -> Self {
        self.with(self.simd.mul_add(self.raw, factor.lanes(self.simd), term.lanes(self.simd)))
    }

    /// The polynomial with these coefficients, the constant first.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = Self::splat(self.simd, coefficients[N - 1]);
        for power in (0..N - 1).rev() {
            sum = sum.mul_add(self, coefficients[power]);
        }
        sum
    }

    /// The magnitude.
    #[inline(always)]
    pub fn abs(self) -> Self {
        self.with_bits(self.simd.and(self.bits(), self.simd.splat_int(!SIGN)))
    }

    /// The sign bit alone.
    #[inline(always)]
    pub fn sign(self) -> S::Ints {
        self.simd.and(self.bits(), self.simd.splat_int(SIGN))
    }

    /// Negates the lanes in which `sign` has its top bit, and no other.
    #[inline(always)]
    pub fn flip_sign(self, sign: S::Ints) -> Self {
        self.with_bits(self.simd.xor(self.bits(), sign))
    }

    /// Where `self < bound`, which a NaN is not.
    #[inline(always)]
    pub fn below(self, bound: impl Lanes<S>) -> S::Mask {
        self.simd.less(self.raw, bound.lanes(self.simd))
    }

    /// Where `self > bound`, which a NaN is not.
    #[inline(always)]
    pub fn above(self, bound: impl Lanes<S>) -> S::Mask {
        self.simd.less(bound.lanes(self.simd), self.raw)
    }

    /// `other` where the mask is set, and `self` elsewhere.
    #[inline(always)]
    pub fn except(self, mask: S::Mask, other: impl Lanes<S>) -> Self {
        self.with(self.simd.select(mask, other.lanes(self.simd), self.raw))
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.simd.sum_lanes(self.raw)
    }
}
