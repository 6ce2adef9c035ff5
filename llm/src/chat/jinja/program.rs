//! Compiles a template, and rewrites its instructions so that they count against the budget.

// An instruction that minijinja adds must fail the build, or it would escape the limits unseen.
#![deny(clippy::wildcard_enum_match_arm)]

use std::collections::BTreeMap;

use minijinja::machinery::{
    CodeGenerator, Instruction, Instructions, Vm, make_string_output, parse,
};
use minijinja::{AutoEscape, Environment, Value};
use self_cell::self_cell;

use super::budget::{KEEP, PAY};
use super::growth::{MULTIPLY, REMAINDER};
use super::preprocess::{Preprocessed, WHITESPACE};
use super::python::{CONCATENATE, FLOOR_DIVIDE, Result, SLICE};

const NAME: &str = "template";

self_cell!(
    /// A compiled template, with the text that its instructions borrow.
    pub(super) struct Program {
        owner: Preprocessed,
        #[covariant]
        dependent: Code,
    }
);

struct Code<'a> {
    main: Instructions<'a>,
    blocks: BTreeMap<&'a str, Instructions<'a>>,
}

impl Program {
    pub fn compile(source: Preprocessed) -> Result<Self> {
        Self::try_new(source, |Preprocessed { text, .. }| {
            let mut generator = CodeGenerator::new(NAME, text);
            generator.compile_stmt(&parse(text, NAME, Default::default(), WHITESPACE)?);
            let (main, blocks) = generator.finish();
            let blocks = blocks.iter().map(|(&name, block)| (name, metered(block, text)));
            Ok(Code { main: metered(&main, text), blocks: blocks.collect() })
        })
    }

    /// The stack that [`run`](Self::run) needs.
    pub fn stack_bytes(&self) -> usize {
        self.borrow_owner().stack_bytes()
    }

    pub fn run(&self, environment: &Environment<'_>, variables: Value) -> Result<String> {
        let (Code { main, blocks }, mut text) = (self.borrow_dependent(), String::new());
        let mut output = make_string_output(&mut text);
        Vm::new(environment).eval(main, variables, blocks, &mut output, AutoEscape::None)?;
        drop(output);
        Ok(text)
    }
}

fn metered<'a>(plain: &Instructions<'a>, source: &'a str) -> Instructions<'a> {
    let instructions = || (0..).map_while(|index| plain.get(index));
    // Where each instruction's replacement will start, which jumps have to know in advance.
    let mut starts = vec![0];
    for instruction in instructions() {
        starts.push(starts[starts.len() - 1] + expand(instruction, |target| target).len() as u32);
    }
    let mut metered = Instructions::new(NAME, source);
    for (index, instruction) in (0..).zip(instructions()) {
        for new in expand(instruction, |target| starts[target as usize]) {
            metered.add_with_line(new, plain.get_line(index).unwrap_or(0) as u16);
        }
    }
    metered
}

/// The instructions that take the place of one. `moved` gives the new address of a jump's target.
fn expand<'a>(instruction: &Instruction<'a>, moved: impl Fn(u32) -> u32) -> Vec<Instruction<'a>> {
    use Instruction::*;
    const UNCACHED: u8 = !0;
    let filter = |name, operands| ApplyFilter(name, Some(operands), UNCACHED);
    let same = instruction.clone();
    match *instruction {
        // The formatter, which counts the output, then sees literal text too.
        EmitRaw(text) => vec![LoadConst(text.into()), Emit],
        SetAttr(_) => vec![Swap, filter(KEEP, 1), Swap, same],
        Mul => vec![filter(MULTIPLY, 2), filter(PAY, 1)],
        Rem => vec![filter(REMAINDER, 2), filter(PAY, 1)],
        IntDiv => vec![filter(FLOOR_DIVIDE, 2)],
        Slice => vec![filter(SLICE, 4), filter(PAY, 1)],
        StringConcat => vec![filter(CONCATENATE, 2), filter(PAY, 1)],
        Add | BuildList(_) | BuildMap(_) | ApplyFilter(..) | CallFunction(..) | CallMethod(..)
        | CallObject(_) => vec![same, filter(PAY, 1)],
        // These build nothing, but take as long as their operands are large.
        Eq | Ne | Lt | Lte | Gt | Gte | In | CompareAndPreserve(_) | GetItem | PerformTest(..) => {
            vec![LoadConst(().into()), filter(PAY, 1), DiscardTop, same]
        }

        Jump(target) => vec![Jump(moved(target))],
        JumpIfFalse(target) => vec![JumpIfFalse(moved(target))],
        JumpIfFalseOrPop(target) => vec![JumpIfFalseOrPop(moved(target))],
        JumpIfTrueOrPop(target) => vec![JumpIfTrueOrPop(moved(target))],
        Iterate(target) => vec![Iterate(moved(target))],
        BuildMacro(name, target, flags) => vec![BuildMacro(name, moved(target), flags)],

        // The formatter counts what is written, captured or not.
        Emit | BeginCapture(_) | EndCapture | PushAutoEscape | PopAutoEscape => vec![same],
        // These give a number or a boolean.
        Sub | Div | Pow | Neg | Not | IsUndefined | PushDidNotIterate => vec![same],
        // These only move values that exist already.
        LoadConst(_) | Lookup(_) | StoreLocal(_) | GetAttr(_) | DupTop | DiscardTop | Swap
        | UnpackList(_) | UnpackLists(_) | BuildKwargs(_) | MergeKwargs(_) => vec![same],
        // Scopes and control flow, which the limits on steps and on recursion bound.
        PushLoop(_) | PushWith | PopFrame | PopLoopFrame | Enclose(_) | GetClosure | Return
        | FastRecurse | FastSuper | CallBlock(_) => vec![same],
        // These need another template, and the environment has none.
        Include(_) | LoadBlocks | ExportLocals => vec![same],
    }
}
