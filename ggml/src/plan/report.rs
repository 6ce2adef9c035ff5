//! What a plan can tell about itself.

use std::collections::HashMap;
use std::time::Duration;

use super::Plan;
use crate::backend::Timing;
use crate::ir::fusion::{FusedChain, FusedGroup};
use crate::ir::{Id, Op, Program};
use crate::shape::describe;

/// The time that one step of a [`Plan`] has taken.
#[derive(Clone, Debug)]
pub struct StepTime {
    name: String,
    runs: u64,
    time: Duration,
}

impl StepTime {
    /// The operations that the step runs, such as `linear Q4_0 576x1536, add`. Like steps of
    /// different layers have the same name. The wording may change.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of times that it ran.
    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// The time that those runs took together.
    pub fn time(&self) -> Duration {
        self.time
    }
}

fn step_name(program: &Program, group: &FusedGroup) -> String {
    let parts: Vec<_> = group.parts.iter().map(|fused| chain_name(program, fused)).collect();
    let prologue = group.prologue.iter().map(|fused| chain_name(program, fused) + " > ");
    prologue.chain([parts.join(" | ")]).collect()
}

fn chain_name(program: &Program, fused: &FusedChain) -> String {
    let name = |&id: &Id| {
        let value = &program.values[id];
        match &value.op {
            Op::Linear(weights) => {
                let (format, (outputs, inputs)) = (weights.tensor_type().name(), weights.sizes());
                format!("{} {format} {outputs}x{inputs}", value.origin.name)
            }
            Op::Copy => "copy".to_owned(),
            Op::Slide(_) if value.origin.name.starts_with("conv") => "taps".to_owned(),
            Op::RopeAngles(_) => "rope angles".to_owned(),
            _ => value.origin.name.to_owned(),
        }
    };
    let mut names: Vec<_> = fused.members.iter().map(name).collect();
    if let Some(partner) = &fused.partner {
        names[0] += &format!(" with ({})", chain_name(program, partner));
    }
    names.join(", ")
}

impl Plan {
    /// Starts or stops timing each step, and clears the times so far.
    pub fn set_profiling(&mut self, is_on: bool) {
        self.timings = is_on.then(|| vec![Timing::default(); self.groups.len()]);
    }

    /// The steps in the order in which they run, each with its time since profiling was started.
    pub fn profile(&self) -> Vec<StepTime> {
        let step_time = |(index, group)| {
            let Timing { runs, time } =
                self.timings.as_ref().map_or_else(Timing::default, |all| all[index]);
            StepTime { name: step_name(&self.program, group), runs, time }
        };
        self.groups.iter().enumerate().map(step_time).collect()
    }

    /// The steps and what flows between them, in Graphviz's DOT language.
    pub fn to_graphviz(&self) -> String {
        let program = &self.program;
        let mut lines = vec!["digraph plan {".to_owned()];
        let mut node = |id: &str, shape: &str, label: &str| {
            lines.push(format!("  {id} [shape={shape}, label={}];", quoted(label)));
        };
        let (mut makers, mut flows) = (HashMap::new(), Vec::new());
        for (name, id) in &program.inputs {
            node(makers.entry(*id).or_insert(format!("input{id}")), "ellipse", name);
        }
        for (index, group) in self.groups.iter().enumerate() {
            let step = format!("step{index}");
            node(&step, "box", &step_name(program, group));
            flows.extend(group.reads(program).into_iter().map(|id| (id, step.clone())));
            makers.extend(group.parts.iter().map(|fused| (fused.result(), step.clone())));
        }
        for (index, (name, id)) in program.outputs.iter().enumerate() {
            flows.push((*id, format!("output{index}")));
            node(&format!("output{index}"), "ellipse", name);
        }
        for (id, reader) in flows {
            if let Some(maker) = makers.get(&program.values[id].root) {
                let shape = describe(&program.values[id].shape, &program.dims);
                lines.push(format!("  {maker} -> {reader} [label={}];", quoted(&shape)));
            }
        }
        lines.join("\n") + "\n}\n"
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
