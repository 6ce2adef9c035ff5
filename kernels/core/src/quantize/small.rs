//! Blocks of 32 values, with an f16 scale and perhaps an f16 offset.

use super::{
    fit::{Group, Integers, Levels, Line, Values, peak},
    pack_bits, to_f16,
};

/// Stores `value` as an f16, and returns what a reader will find there.
pub fn store(value: f32, out: &mut [u8]) -> f32 {
    let stored = to_f16(value);
    out[..2].copy_from_slice(&stored.to_le_bytes());
    stored.to_f32()
}

/// Stores the best scale, and returns the levels that go with it.
fn scaled(values: Values<'_, 32>, levels: impl Levels, block: &mut [u8]) -> [f32; 32] {
    let group = Group::new(values);
    group.round(levels, Line::scaled(store(group.fit_scale(levels).scale, block)))
}

fn signed_codes(values: Values<'_, 32>, bits: u32, block: &mut [u8]) -> [u8; 32] {
    let levels = Integers::signed(bits);
    scaled(values, levels, block).map(|level| levels.code(level))
}

/// Stores the best scale and offset, and returns the codes that go with them.
fn offset_codes(values: Values<'_, 32>, bits: u32, block: &mut [u8]) -> [u8; 32] {
    let (group, levels) = (Group::new(values), Integers::unsigned(bits));
    let Line { scale, offset } = group.fit_line(levels, f32::INFINITY);
    let stored = Line { scale: store(scale, block), offset: store(offset, &mut block[2..]) };
    group.round(levels, stored).map(|level| levels.code(level))
}

fn deal_five_bits(codes: &[u8; 32], out: &mut [u8]) {
    pack_bits(codes, 4, 1, 1, &mut out[..4]);
    pack_bits(codes, 0, 4, 16, &mut out[4..]);
}

pub fn q4_0(values: Values<'_, 32>, block: &mut [u8; 18]) {
    pack_bits(&signed_codes(values, 4, block), 0, 4, 16, &mut block[2..]);
}

pub fn q4_1(values: Values<'_, 32>, block: &mut [u8; 20]) {
    pack_bits(&offset_codes(values, 4, block), 0, 4, 16, &mut block[4..]);
}

pub fn q5_0(values: Values<'_, 32>, block: &mut [u8; 22]) {
    deal_five_bits(&signed_codes(values, 5, block), &mut block[2..]);
}

pub fn q5_1(values: Values<'_, 32>, block: &mut [u8; 24]) {
    deal_five_bits(&offset_codes(values, 5, block), &mut block[4..]);
}

/// Eight bits leave too little error to search for. The code -128 is never written, since some
/// readers negate codes.
pub fn q8_0(values: Values<'_, 32>, block: &mut [u8; 34]) {
    let scale = store(peak(values.values.iter().copied()).abs() / 127.0, block);
    let levels = Group::new(values).round(Integers(-127.0, 127.0), Line::scaled(scale));
    block[2..].copy_from_slice(&levels.map(|level| level as i8 as u8));
}

/// The levels of IQ4_NL, which lie closer together near zero.
#[derive(Clone, Copy)]
pub struct Iq4Levels;

impl Iq4Levels {
    const LEVELS: [i8; 16] =
        [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

    pub fn code(level: f32) -> u8 {
        Self::LEVELS.partition_point(|&lower| f32::from(lower) < level) as u8
    }
}

impl Levels for Iq4Levels {
    fn extreme(self) -> f32 {
        Self::LEVELS[0].into()
    }

    fn nearest(self, value: f32) -> f32 {
        Self::LEVELS.windows(2).fold(self.extreme(), |nearest, pair| {
            let (below, above) = (f32::from(pair[0]), f32::from(pair[1]));
            if value > (below + above) / 2.0 { above } else { nearest }
        })
    }
}

pub fn iq4_nl(values: Values<'_, 32>, block: &mut [u8; 18]) {
    pack_bits(&scaled(values, Iq4Levels, block).map(Iq4Levels::code), 0, 4, 16, &mut block[2..]);
}
