//! Compiles a template into instructions that pay for what they build.

use std::collections::BTreeMap;

use minijinja::machinery::{CodeGenerator, Instruction, Instructions, parse};

use super::budget::{KEEP, PAY};
use super::growth::{MULTIPLY, REMAINDER};
use super::python::{CONCATENATE, FLOOR_DIVIDE, Result, SLICE};
use super::source::WHITESPACE;

const NAME: &str = "template";

pub(super) struct Program<'a> {
    pub main: Instructions<'a>,
    pub blocks: BTreeMap<&'a str, Instructions<'a>>,
}

impl<'a> Program<'a> {
    pub fn compile(source: &'a str) -> Result<Self> {
        let mut generator = CodeGenerator::new(NAME, source);
        generator.compile_stmt(&parse(source, NAME, Default::default(), WHITESPACE)?);
        let (main, blocks) = generator.finish();
        let blocks = blocks.iter().map(|(&name, block)| (name, metered(block, source)));
        Ok(Self { main: metered(&main, source), blocks: blocks.collect() })
    }
}

fn metered<'a>(plain: &Instructions<'a>, source: &'a str) -> Instructions<'a> {
    let runs: Vec<_> = (0..).map_while(|index| plain.get(index)).map(expand).collect();
    let mut starts = vec![0];
    for run in &runs {
        starts.push(starts[starts.len() - 1] + run.len() as u32);
    }
    let mut metered = Instructions::new(NAME, source);
    for (index, run) in (0..).zip(runs) {
        for mut instruction in run {
            if let Some(target) = target(&mut instruction) {
                *target = starts[*target as usize];
            }
            metered.add_with_line(instruction, plain.get_line(index).unwrap_or(0) as u16);
        }
    }
    metered
}

/// The instructions that take the place of one.
fn expand<'a>(instruction: &Instruction<'a>) -> Vec<Instruction<'a>> {
    use Instruction::*;
    const UNCACHED: u8 = !0;
    let filter = |name, operands| ApplyFilter(name, Some(operands), UNCACHED);
    match instruction.clone() {
        // The formatter then sees all that is written.
        EmitRaw(text) => vec![LoadConst(text.into()), Emit],
        store @ SetAttr(_) => vec![Swap, filter(KEEP, 1), Swap, store],
        Mul => vec![filter(MULTIPLY, 2), filter(PAY, 1)],
        Rem => vec![filter(REMAINDER, 2), filter(PAY, 1)],
        IntDiv => vec![filter(FLOOR_DIVIDE, 2)],
        Slice => vec![filter(SLICE, 4), filter(PAY, 1)],
        StringConcat => vec![filter(CONCATENATE, 2), filter(PAY, 1)],
        builds @ (Add | BuildList(_) | BuildMap(_) | ApplyFilter(..) | CallFunction(..)
        | CallMethod(..) | CallObject(_)) => vec![builds, filter(PAY, 1)],
        // These build nothing, but take as long as their operands are large.
        reads @ (Eq
        | Ne
        | Lt
        | Lte
        | Gt
        | Gte
        | In
        | CompareAndPreserve(_)
        | GetItem
        | PerformTest(..)) => vec![LoadConst(().into()), filter(PAY, 1), DiscardTop, reads],
        other => vec![other],
    }
}

fn target<'i>(instruction: &'i mut Instruction<'_>) -> Option<&'i mut u32> {
    use Instruction::*;
    match instruction {
        Jump(target)
        | JumpIfFalse(target)
        | JumpIfFalseOrPop(target)
        | JumpIfTrueOrPop(target)
        | Iterate(target)
        | BuildMacro(_, target, _) => Some(target),
        _ => None,
    }
}
