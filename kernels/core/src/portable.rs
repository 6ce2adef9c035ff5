//! The tier that runs everywhere: plain Rust on arrays, for the compiler to vectorise if it can.

use std::array::from_fn;

use crate::format::half_to_f32;
use crate::generic::Generic;
use crate::packed::Packing;
use crate::simd::{Dot, Group, ROUNDER, Simd, TileJob};
use crate::{Expansion, Features, Tier, TierEntry, intrinsics};

/// The tier that runs everywhere.
pub const PORTABLE: TierEntry = TierEntry {
    name: "portable",
    needs: Features::NONE,
    extra_token_cost: 0.95,
    load: || {
        const TABLES: &Generic<Portable> = &Generic(Portable);
        Some(Tier { products: TABLES, vectors: TABLES, attention: TABLES, expansion: TABLES })
    },
};

/// That tier's expansion, for those that have none of their own.
pub const PORTABLE_EXPANSION: &dyn Expansion = &Generic(Portable);

#[derive(Clone, Copy)]
struct Portable;

type Floats = [f32; 4];
type Ints = [i32; 4];

#[inline(always)]
fn each<A: Copy, B>(x: [A; 4], op: impl Fn(A) -> B) -> [B; 4] {
    [op(x[0]), op(x[1]), op(x[2]), op(x[3])]
}

#[inline(always)]
fn pairs<A: Copy, B>(a: [A; 4], b: [A; 4], op: impl Fn(A, A) -> B) -> [B; 4] {
    [op(a[0], b[0]), op(a[1], b[1]), op(a[2], b[2]), op(a[3], b[3])]
}

#[inline(always)]
fn maximum(a: f32, b: f32) -> f32 {
    match a.partial_cmp(&b) {
        Some(order) if order.is_eq() => f32::from_bits(a.to_bits() & b.to_bits()),
        Some(order) => {
            if order.is_gt() {
                a
            } else {
                b
            }
        }
        None => f32::NAN,
    }
}

impl Simd for Portable {
    const LANES: usize = 4;
    const FLOAT_TILE_TOKENS: usize = 3;
    type Floats = Floats;
    type Ints = Ints;
    type Mask = [bool; 4];

    #[inline(never)]
    fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn float_tile(self, tokens: usize, job: impl TileJob) {
        match tokens {
            1 => job.run::<4, 4, 1>(),
            2 => job.run::<4, 4, 2>(),
            _ => job.run::<4, 4, 3>(),
        }
    }

    intrinsics! {
        fn prefetch(_at: *const u8) {}

        unsafe fn load(at: *const f32) -> Floats { at.cast::<Floats>().read() }
        unsafe fn load_f16(at: *const u16) -> Floats { each(at.cast::<[u16; 4]>().read(), half_to_f32) }
        unsafe fn load_bf16(at: *const u16) -> Floats {
            each(at.cast::<[u16; 4]>().read(), |x| f32::from_bits(u32::from(x) << 16))
        }
        unsafe fn load_ints(at: *const i32) -> Ints { at.cast::<Ints>().read() }
        unsafe fn load_i8(at: *const i8) -> Ints { each(at.cast::<[i8; 4]>().read(), i32::from) }
        unsafe fn store(at: *mut f32, x: Floats) { at.cast::<Floats>().write(x) }
        unsafe fn store_f16(at: *mut u16, x: Floats) {
            at.cast::<[u16; 4]>().write(each(x, |x| half::f16::from_f32_const(x).to_bits()))
        }
        unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize) {
            for (row, column) in (0..16).map(|at| (at / 4, at % 4)) {
                *to.add(column * to_stride + row) = *from.add(row * from_stride + column);
            }
        }

        fn splat(value: f32) -> Floats { [value; 4] }
        fn add(a: Floats, b: Floats) -> Floats { pairs(a, b, |a, b| a + b) }
        fn sub(a: Floats, b: Floats) -> Floats { pairs(a, b, |a, b| a - b) }
        fn mul(a: Floats, b: Floats) -> Floats { pairs(a, b, |a, b| a * b) }
        fn div(a: Floats, b: Floats) -> Floats { pairs(a, b, |a, b| a / b) }
        fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats { Self.add(Self.mul(a, b), c) }
        fn sqrt(x: Floats) -> Floats { each(x, f32::sqrt) }
        fn floor(x: Floats) -> Floats { each(x, f32::floor) }
        fn maximum(a: Floats, b: Floats) -> Floats { pairs(a, b, maximum) }
        fn minimum(a: Floats, b: Floats) -> Floats { pairs(a, b, |a, b| -maximum(-a, -b)) }
        fn at_least(x: Floats, bound: Floats) -> Floats { pairs(x, bound, |x, b| if x < b { b } else { x }) }
        fn at_most(x: Floats, bound: Floats) -> Floats { pairs(x, bound, |x, b| if x > b { b } else { x }) }
        fn swap_pairs(x: Floats) -> Floats { [x[1], x[0], x[3], x[2]] }
        fn sum_lanes(x: Floats) -> f32 { (x[0] + x[1]) + (x[2] + x[3]) }
        fn largest_lane(x: Floats) -> f32 { maximum(maximum(x[0], x[1]), maximum(x[2], x[3])) }

        fn less(a: Floats, b: Floats) -> [bool; 4] { pairs(a, b, |a, b| a < b) }
        fn is_nan(x: Floats) -> [bool; 4] { each(x, f32::is_nan) }
        fn select(mask: [bool; 4], yes: Floats, no: Floats) -> Floats {
            each([0, 1, 2, 3], |lane| if mask[lane] { yes[lane] } else { no[lane] })
        }
        fn any(mask: [bool; 4]) -> bool { mask.contains(&true) }

        fn bits(x: Floats) -> Ints { each(x, |x| x.to_bits() as i32) }
        fn with_bits(bits: Ints) -> Floats { each(bits, |bits| f32::from_bits(bits as u32)) }
        fn convert(x: Ints) -> Floats { each(x, |x| x as f32) }
        fn splat_int(value: i32) -> Ints { [value; 4] }
        fn add_ints(a: Ints, b: Ints) -> Ints { pairs(a, b, i32::wrapping_add) }
        fn mul_ints(a: Ints, b: Ints) -> Ints { pairs(a, b, i32::wrapping_mul) }
        fn max_ints(a: Ints, b: Ints) -> Ints { pairs(a, b, i32::max) }
        fn largest_int(x: Ints) -> i32 { x[0].max(x[1]).max(x[2].max(x[3])) }
        fn and(a: Ints, b: Ints) -> Ints { pairs(a, b, |a, b| a & b) }
        fn xor(a: Ints, b: Ints) -> Ints { pairs(a, b, |a, b| a ^ b) }
        fn shift_left(x: Ints, bits: usize) -> Ints { each(x, |x| x << bits) }
        fn shift_right(x: Ints, bits: usize) -> Ints { each(x, |x| (x as u32 >> bits) as i32) }

        fn look_up(table: &[i8; 16], bytes: Ints) -> Ints {
            each(bytes, |four| bytemuck::cast(each(four.to_ne_bytes(), |at| table[usize::from(at & 15)])))
        }
        fn round_to_bytes(values: &[f32; 32], factor: f32) -> [i8; 32] {
            from_fn(|at| (values[at] * factor + ROUNDER).to_bits() as i8)
        }
        fn sum_halves(bytes: &[i8; 32]) -> [i32; 2] {
            [&bytes[..16], &bytes[16..]].map(|half| half.iter().copied().map(i32::from).sum())
        }
    }
}

impl Dot for Portable {
    type Simd = Self;
    const TILE_TOKENS: usize = 1;
    const EXPAND_FROM: usize = 3;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    #[inline(always)]
    fn with_features<T>(self, work: impl FnOnce() -> T) -> T {
        self.enter(work)
    }

    #[inline(always)]
    fn tile(self, _tokens: usize, job: impl TileJob) {
        job.run::<2, 2, 1>();
    }

    #[inline(always)]
    fn sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> Ints, T>,
    ) -> [[Ints; V]; T] {
        let mut sums = [[[0; 4]; V]; T];
        for (token, sums) in sums.iter_mut().enumerate() {
            *sums = [[group.starts.map_or(0, |starts| starts[token] as i32); 4]; V];
            for step in group.first_step..group.first_step + P::LAYOUT.group_len() / 4 {
                let inputs = group.inputs[token].as_chunks().0[step];
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = self.add_ints(*sum, dot_fours((group.codes)(step, vector), inputs));
                }
            }
        }
        sums
    }
}

/// Each lane's four signed bytes, times the same four inputs. A byte moved into the low half of
/// its lane makes this a 16-bit multiplication, which every vector unit has.
#[inline(always)]
fn dot_fours(codes: Ints, inputs: [i8; 4]) -> Ints {
    let term =
        |lane: i32, at: usize| (lane << (24 - 8 * at) >> 24).wrapping_mul(i32::from(inputs[at]));
    each(codes, |lane| {
        term(lane, 0)
            .wrapping_add(term(lane, 1))
            .wrapping_add(term(lane, 2))
            .wrapping_add(term(lane, 3))
    })
}
