//! The K-quants and IQ4_XS: blocks of 256 values, in groups whose scales and offsets are quantised in turn.
//!
//! Each group is fitted alone. The largest scale then sets the block's unit, and each group takes
//! whichever nearby multiple of that unit suits its values, which is often not the nearest.

use std::array;

use super::{
    fit::{Group, Integers, Levels, Line, Values, best, peak, reciprocal},
    pack_bits,
    small::{Iq4Levels, store},
};

/// The steps tried around the nearest multiple.
const NEARBY: [f32; 3] = [0.0, -1.0, 1.0];

fn groups<const N: usize, const GROUPS: usize>(values: Values<'_, 256>) -> [Group<'_, N>; GROUPS] {
    array::from_fn(|index| Group::new(values.part(index)))
}

/// Stores the unit that puts the largest of `wanted` on the extreme multiple.
fn store_unit(wanted: impl Iterator<Item = f32>, multiples: Integers, out: &mut [u8]) -> f32 {
    store(peak(wanted) / multiples.extreme(), out)
}

fn nearby(wanted: f32, unit: f32, multiples: Integers) -> [f32; 3] {
    NEARBY.map(|step| multiples.nearest(wanted * reciprocal(unit) + step))
}

/// Fits groups of `N` with signed scales. Stores the unit, and returns its multiples and the levels.
fn signed<const N: usize, const GROUPS: usize>(
    values: Values<'_, 256>,
    levels: impl Levels,
    multiples: Integers,
    unit_out: &mut [u8],
) -> ([f32; GROUPS], [f32; 256]) {
    let groups = groups::<N, GROUPS>(values);
    let wanted = groups.each_ref().map(|group| group.fit_scale(levels).scale);
    let unit = store_unit(wanted.into_iter(), multiples, unit_out);

    let (mut scales, mut rounded) = ([0.0; GROUPS], [0.0; 256]);
    for (index, group) in groups.iter().enumerate() {
        let line = |multiple: f32| Line::scaled(unit * multiple);
        let tried = nearby(wanted[index], unit, multiples).into_iter();
        scales[index] = best(tried.map(|multiple| (multiple, group.error(levels, line(multiple)))));
        rounded.as_chunks_mut().0[index] = group.round(levels, line(scales[index]));
    }
    (scales, rounded)
}

/// A block whose values are `scale unit * scale * code - min unit * min`.
struct WithMins<const GROUPS: usize> {
    scales: [u8; GROUPS],
    mins: [u8; GROUPS],
    codes: [u8; 256],
}

impl<const GROUPS: usize> WithMins<GROUPS> {
    /// Fits groups of `N`, and stores the two units.
    fn fit<const N: usize>(
        values: Values<'_, 256>,
        bits: u32,
        scale_bits: u32,
        units: &mut [u8],
    ) -> Self {
        let (levels, multiples) = (Integers::unsigned(bits), Integers::unsigned(scale_bits));
        let groups = groups::<N, GROUPS>(values);
        let wanted = groups.each_ref().map(|group| group.fit_line(levels, 0.0));
        let scale_unit = store_unit(wanted.iter().map(|line| line.scale), multiples, units);
        let min_unit =
            store_unit(wanted.iter().map(|line| -line.offset), multiples, &mut units[2..]);
        let line =
            |(scale, min): (f32, f32)| Line { scale: scale_unit * scale, offset: -min_unit * min };

        let mut block = Self { scales: [0; GROUPS], mins: [0; GROUPS], codes: [0; 256] };
        for (index, group) in groups.iter().enumerate() {
            let scales = nearby(wanted[index].scale, scale_unit, multiples);
            let mins = nearby(-wanted[index].offset, min_unit, multiples);
            let pairs = scales.into_iter().flat_map(|scale| mins.map(|min| (scale, min)));
            let pair = best(pairs.map(|pair| (pair, group.error(levels, line(pair)))));
            (block.scales[index], block.mins[index]) = (pair.0 as u8, pair.1 as u8);
            block.codes.as_chunks_mut().0[index] =
                group.round(levels, line(pair)).map(|level| levels.code(level));
        }
        block
    }
}

impl WithMins<8> {
    /// Packs the sixteen 6-bit numbers into 12 bytes. Those of the last four groups are split.
    fn store_scales(&self, out: &mut [u8]) {
        let Self { scales, mins, .. } = self;
        for i in 0..4 {
            out[i] = scales[i] | (scales[i + 4] >> 4) << 6;
            out[i + 4] = mins[i] | (mins[i + 4] >> 4) << 6;
            out[i + 8] = scales[i + 4] & 15 | mins[i + 4] << 4;
        }
    }
}

pub fn q2_k(values: Values<'_, 256>, block: &mut [u8; 84]) {
    let fitted = WithMins::<16>::fit::<16>(values, 2, 4, &mut block[80..]);
    pack_bits([fitted.scales, fitted.mins].as_flattened(), 0, 4, 16, &mut block[..16]);
    pack_bits(&fitted.codes, 0, 2, 32, &mut block[16..80]);
}

pub fn q3_k(values: Values<'_, 256>, block: &mut [u8; 110]) {
    let (levels, multiples) = (Integers::signed(3), Integers::signed(6));
    let (scales, rounded) = signed::<16, 16>(values, levels, multiples, &mut block[108..]);
    let codes = rounded.map(|level| levels.code(level));
    let scales = scales.map(|scale| multiples.code(scale));
    pack_bits(&codes, 2, 1, 32, &mut block[..32]);
    pack_bits(&codes, 0, 2, 32, &mut block[32..96]);
    pack_bits(&scales, 0, 4, 8, &mut block[96..104]);
    pack_bits(&scales, 4, 2, 4, &mut block[104..108]);
}

pub fn q4_k(values: Values<'_, 256>, block: &mut [u8; 144]) {
    let fitted = WithMins::<8>::fit::<32>(values, 4, 6, block);
    fitted.store_scales(&mut block[4..16]);
    pack_bits(&fitted.codes, 0, 4, 32, &mut block[16..]);
}

pub fn q5_k(values: Values<'_, 256>, block: &mut [u8; 176]) {
    let fitted = WithMins::<8>::fit::<32>(values, 5, 6, block);
    fitted.store_scales(&mut block[4..16]);
    pack_bits(&fitted.codes, 4, 1, 32, &mut block[16..48]);
    pack_bits(&fitted.codes, 0, 4, 32, &mut block[48..]);
}

pub fn q6_k(values: Values<'_, 256>, block: &mut [u8; 210]) {
    let levels = Integers::signed(6);
    let (scales, rounded) =
        signed::<16, 16>(values, levels, Integers::signed(8), &mut block[208..]);
    let codes = rounded.map(|level| levels.code(level));
    pack_bits(&codes, 0, 4, 64, &mut block[..128]);
    pack_bits(&codes, 4, 2, 32, &mut block[128..192]);
    block[192..208].copy_from_slice(&scales.map(|scale| scale as i8 as u8));
}

pub fn iq4_xs(values: Values<'_, 256>, block: &mut [u8; 136]) {
    let multiples = Integers::signed(6);
    let (scales, rounded) = signed::<32, 8>(values, Iq4Levels, multiples, block);
    let scales = scales.map(|scale| multiples.code(scale));
    pack_bits(&scales, 4, 2, 1, &mut block[2..4]);
    pack_bits(&scales, 0, 4, 1, &mut block[4..8]);
    pack_bits(&rounded.map(Iq4Levels::code), 0, 4, 16, &mut block[8..]);
}
