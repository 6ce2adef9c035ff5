//! Elementary functions of each lane. `docs/tensors.md` gives their error bounds.
//!
//! Each reduces its argument to a short interval, and there evaluates a minimax polynomial.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::simd::{ROUNDER, Simd, Vector};

const EXPONENT_BIAS: f32 = 127.0;
const MANTISSA_BITS: usize = 23;

/// `ln 2` in two parts. The first is short enough for its multiples to be exact.
const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
/// π in three parts, likewise.
const PI_PARTS: [f32; 3] = [201.0 / 64.0, 9.670_258e-4, 6.278_329_5e-7];

impl<S: Simd> Vector<S> {
    /// Two to a whole power, from -127 (which gives 0) to 127.
    #[inline(always)]
    fn two_to_the(self) -> Self {
        let exponent = (self + (ROUNDER + EXPONENT_BIAS)).bits();
        self.with_bits(self.simd.shift_left(exponent, MANTISSA_BITS))
    }

    /// `n` and `p` such that `exp(x) = 2ⁿ (1 + p)`.
    #[inline(always)]
    fn exp_parts(self) -> (Self, Self) {
        let n = self.mul_add(LOG2_E, ROUNDER) - ROUNDER;
        let r = n.mul_add(-LN_2_PARTS[1], n.mul_add(-LN_2_PARTS[0], self));
        let curve =
            r.polynomial([0.499_999_97, 0.166_665_43, 0.041_667_2, 8.366_58e-3, 1.388_250_7e-3]);
        (n, (r * r).mul_add(curve, r))
    }

    #[inline(always)]
    pub(crate) fn exp(self) -> Self {
        let (n, p) = self.at_least(-104.0).at_most(89.0).exp_parts();
        // Scaling in two halves lets the result overflow, or fade through the subnormals.
        let half = n.mul_add(0.5, ROUNDER) - ROUNDER;
        let scale = half.two_to_the();
        p.mul_add(scale, scale) * (n - half).two_to_the()
    }

    /// A cheaper `exp`, which is 0 below 2⁻¹²⁶·⁵ and infinite above 2¹²⁷·⁵.
    #[inline(always)]
    pub(crate) fn exp_normal(self) -> Self {
        let (n, p) = self.at_least(-88.0).at_most(88.8).exp_parts();
        (p + 1.0) * n.two_to_the()
    }

    /// `2ˣ` for `x ≤ 0`, and exactly 0 from -127 down.
    #[expect(clippy::approx_constant, reason = "the fit is near ln 2, but is not it")]
    #[inline(always)]
    pub(crate) fn exp2_negative(self) -> Self {
        let x = self.at_least(-EXPONENT_BIAS);
        let biased = x + (ROUNDER + EXPONENT_BIAS);
        let r = x - (biased - (ROUNDER + EXPONENT_BIAS));
        let power = r.polynomial([
            1.0,
            0.693_147,
            0.240_222_42,
            0.055_507_336,
            9.671_513e-3,
            1.326_472_4e-3,
        ]);
        power * self.with_bits(self.simd.shift_left(biased.bits(), MANTISSA_BITS))
    }

    /// `exp(x) - 1` for `x ≤ 0`, accurate near zero.
    #[inline(always)]
    fn exp_minus_one(self) -> Self {
        let (n, p) = self.at_least(-20.0).exp_parts();
        let scale = n.two_to_the();
        p.mul_add(scale, scale - 1.0)
    }

    /// `ln(1 + x)` for `x` from -½ to 1, as `2 atanh(x / (2 + x))`.
    #[inline(always)]
    fn ln_one_plus(self) -> Self {
        let ratio = self / (self + 2.0);
        let square = ratio * ratio;
        let curve = square.polynomial([0.333_332_06, 0.200_108_5, 0.139_995_7, 0.140_122_32]);
        (ratio * square).mul_add(curve, ratio) * 2.0
    }

    #[inline(always)]
    pub(crate) fn ln(self) -> Self {
        let simd = self.simd;
        let subnormal = self.below(f32::MIN_POSITIVE);
        let normal = self.except(subnormal, self * (1 << 24) as f32);
        // Moving the bits up makes the exponent step at √2, so the mantissa lies about 1.
        let lowest = FRAC_1_SQRT_2.to_bits() as i32;
        let moved = simd.add_ints(normal.bits(), simd.splat_int(1f32.to_bits() as i32 - lowest));
        let fraction = simd.and(moved, simd.splat_int((1 << MANTISSA_BITS) - 1));
        let mantissa = self.with_bits(simd.add_ints(fraction, simd.splat_int(lowest)));
        let biased = self.with(simd.convert(simd.shift_right(moved, MANTISSA_BITS)));
        let exponent = biased.except(subnormal, biased - 24.0) - EXPONENT_BIAS;
        let finite = exponent.mul_add(LN_2, (mantissa - 1.0).ln_one_plus());

        let others = self.except(self.below(f32::MAX), f32::NEG_INFINITY);
        let result = others.except(self.below(0.0), f32::NAN).except(self.above(0.0), finite);
        result.except(self.above(f32::MAX), self)
    }

    #[inline(always)]
    pub(crate) fn tanh(self) -> Self {
        let less_one = (self.abs() * -2.0).exp_minus_one();
        (less_one / (less_one + 2.0)).abs().flip_sign(self.sign())
    }

    #[inline(always)]
    pub(crate) fn sigmoid(self) -> Self {
        1.0 / ((-self).exp_normal() + 1.0)
    }

    /// `x * sigmoid(-negated_gate)`, where the gate has the sign of `x`. -∞ gives -0.
    #[inline(always)]
    fn gated(self, negated_gate: Self) -> Self {
        self.at_least(f32::MIN) / (negated_gate.exp_normal() + 1.0)
    }

    #[inline(always)]
    pub(crate) fn silu(self) -> Self {
        self.gated(-self)
    }

    /// `x/2 (1 + tanh u)` is `x sigmoid(2u)`, which loses nothing when `tanh u` nears -1.
    #[inline(always)]
    pub(crate) fn gelu_tanh(self) -> Self {
        const SLOPE: f32 = -1.595_769_2; // -2 √(2/π)
        self.gated(self * (self * self).mul_add(0.044_715 * SLOPE, SLOPE))
    }

    #[inline(always)]
    pub(crate) fn gelu_quick(self) -> Self {
        self.gated(self * -1.702)
    }

    /// `x Φ(x)`, from the normal distribution's tail: `Φ(-|x|) = exp(-x²/2) t P(t)`.
    #[inline(always)]
    pub(crate) fn gelu_erf(self) -> Self {
        const P: [f32; 9] = [
            0.119_647_23,
            0.120_415_46,
            0.102_581_16,
            0.117_095_62,
            -0.024_243_988,
            0.160_015_84,
            -0.113_424_49,
            0.012_911_253,
            0.005_001_971_5,
        ];
        let t = 1.0 / self.abs().mul_add(0.3, 1.0);
        let tail = (self * self * (-0.5 * LOG2_E)).exp2_negative() * (t * t.polynomial(P));
        self.at_least(f32::MIN) * tail.except(self.above(0.0), 1.0 - tail)
    }

    #[inline(always)]
    pub(crate) fn elu(self) -> Self {
        self.except(self.below(0.0), self.at_most(0.0).exp_minus_one())
    }

    #[inline(always)]
    pub(crate) fn softplus(self) -> Self {
        self.at_least(0.0) + (-self.abs()).exp_normal().ln_one_plus()
    }

    #[inline(always)]
    pub(crate) fn hard_sigmoid(self) -> Self {
        ((self + 3.0) * (1.0 / 6.0)).at_least(0.0).at_most(1.0)
    }

    #[inline(always)]
    pub(crate) fn hard_swish(self) -> Self {
        self.at_least(f32::MIN) * self.hard_sigmoid()
    }

    #[inline(always)]
    pub(crate) fn sgn(self) -> Self {
        self.except(self.above(0.0), 1.0).except(self.below(0.0), -1.0)
    }

    #[inline(always)]
    pub(crate) fn round(self) -> Self {
        // The float just below a half: with a half itself, 0.49999997 would round up.
        (self.abs() + 0.5f32.next_down()).floor().flip_sign(self.sign())
    }

    #[inline(always)]
    pub(crate) fn sin(self) -> Self {
        let turns = self.abs().mul_add(FRAC_1_PI, ROUNDER);
        let sine = self.abs().sine_past(turns - ROUNDER, turns).flip_sign(self.sign());
        self.fix_large_angles(sine, f32::sin)
    }

    #[inline(always)]
    pub(crate) fn cos(self) -> Self {
        let turns = self.mul_add(FRAC_1_PI, 0.5) + ROUNDER;
        let cosine = self.sine_past(turns - ROUNDER - 0.5, turns);
        self.fix_large_angles(cosine, f32::cos)
    }

    /// `sin(x - half_turns π)`, negated where the lowest bit of `parity` is set.
    #[inline(always)]
    fn sine_past(self, half_turns: Self, parity: Self) -> Self {
        let mut r = self;
        for part in PI_PARTS {
            r = half_turns.mul_add(-part, r);
        }
        let square = r * r;
        let curve =
            square.polynomial([-0.166_666_6, 8.333_063e-3, -1.980_934_6e-4, 2.605_181_6e-6]);
        let sine = (r * square).mul_add(curve, r).at_least(-1.0).at_most(1.0);
        sine.flip_sign(self.simd.shift_left(parity.bits(), 31))
    }

    /// Subtracting multiples of π in three parts is accurate only for angles up to 10,000. The rare
    /// larger ones go to the standard library.
    #[inline(always)]
    fn fix_large_angles(self, results: Self, exact: fn(f32) -> f32) -> Self {
        let large = self.abs().above(10_000.0);
        if !self.simd.any(large) {
            return results;
        }
        let mut lanes = self.to_array();
        lanes[..S::LANES].iter_mut().for_each(|lane| *lane = exact(*lane));
        results.except(large, Self::read(self.simd, &lanes, 0.0))
    }
}
