//! Comparisons, selection and casts.
//!
//! These wait for memory, not for arithmetic. Their loops have no branches, so that the compiler
//! vectorises them, and all tiers share them.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::fill::{BLOCK_LEN, Tiling};
use super::{Output, Port, Step, StepRunner};
use crate::Result;
use crate::ir::Map;

pub(crate) struct Mapping {
    pub map: Map,
    pub inputs: Vec<Port>,
    pub output: Output,
}

impl Step for Mapping {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        run.fill(&self.output, Tiling::ANY.spare(2 * BLOCK_LEN), |block, tile, spare| {
            let (second, third) = spare[..2 * tile.len()].split_at_mut(tile.len());
            for (&port, tile) in self.inputs.iter().zip([&mut *tile, &mut *second, &mut *third]) {
                context.matrix(port).read(block, tile);
            }
            match self.map {
                Map::ToFloat => each(tile, second, |x, _| x.to_bits() as f32),
                Map::ToIndex => each(tile, second, |x, _| f32::from_bits(x as u32)),
                Map::ToF16 => round::<f16>(tile, second),
                Map::ToBf16 => round::<bf16>(tile, second),
                Map::Less => each(tile, second, |a, b| f32::from(a < b)),
                Map::LessOrEqual => each(tile, second, |a, b| f32::from(a <= b)),
                Map::Equal => each(tile, second, |a, b| f32::from(a == b)),
                Map::NotEqual => each(tile, second, |a, b| f32::from(a != b)),
                Map::Select => {
                    for ((condition, &then), &otherwise) in
                        tile.iter_mut().zip(&*second).zip(&*third)
                    {
                        *condition = if *condition != 0.0 { then } else { otherwise };
                    }
                }
            }
        })
    }
}

fn each(left: &mut [f32], right: &[f32], map: impl Fn(f32, f32) -> f32) {
    left.iter_mut().zip(right).for_each(|(left, &right)| *left = map(*left, right));
}

fn round<T: bytemuck::Pod>(values: &mut [f32], spare: &mut [f32])
where
    [T]: HalfFloatSliceExt,
{
    let halves = &mut bytemuck::cast_slice_mut::<_, T>(spare)[..values.len()];
    halves.convert_from_f32_slice(values);
    halves.convert_to_f32_slice(values);
}
