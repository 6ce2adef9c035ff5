//! What the planner saves, and what a plan reports.

use siskin_ggml::*;

use crate::reference::{Array, Number, mean};
use crate::{fastest, noise};

fn step_names(plan: &Plan) -> Vec<String> {
    plan.profile().iter().map(|step| step.name().to_owned()).collect()
}

#[test]
fn a_chain_is_one_sweep_and_dead_nodes_are_dropped() {
    let graph = Graph::new(&fastest());
    let x = graph.input::<f32>("x", 1024);
    let _ = (x + graph.input::<f32>("never set", 1024)).softmax(0);
    graph.output("y", ((x * 2.0).exp() + x).tanh());
    let mut plan = graph.plan().unwrap();
    assert_eq!(step_names(&plan), ["mul, exp, add, tanh"]);
    assert_eq!(plan.arena_bytes(), 4096);
    plan.set("x", &[0.0f32; 1024]).unwrap();
    plan.run().unwrap();
}

#[test]
fn steps_work_in_place_or_take_turns_with_two_buffers() {
    let context = fastest();
    let weights = context.tensor([64, 64], &noise(1, 4096)).unwrap();
    // A GPU's threads write in no order, so it never works in place.
    let in_place = if context.device() == Device::Cpu { 1 } else { 2 };
    for (is_product, buffers) in [(false, in_place), (true, 2)] {
        let graph = Graph::new(&context);
        let x = graph.input::<f32>("x", (graph.dim("rows"), 64));
        graph.output(
            "y",
            (0..10).fold(x, |x, _| if is_product { x.linear(&weights) } else { x.softmax(-1) }),
        );
        let mut plan = graph.plan().unwrap();
        for (rows, most) in [(4, 4), (1, 4), (9, 9)] {
            plan.set("x", &noise(2, rows * 64)).unwrap();
            plan.run().unwrap();
            assert_eq!(plan.arena_bytes(), buffers * most * 64 * 4);
        }
    }
}

#[test]
fn a_feed_forward_block_is_two_steps() {
    let context = fastest();
    let tensor =
        |shape: &[usize]| context.tensor(shape, &noise(1, shape.iter().product())).unwrap();
    let graph = Graph::new(&context);
    let x = graph.input::<f32>("x", (graph.dim("rows"), 16));
    let h = x.rms_norm(1e-5) * &tensor(&[16]);
    let inner = h.linear(&tensor(&[32, 16])).silu() * h.linear(&tensor(&[32, 16]));
    graph.output("say \"y\"", x + inner.linear(&tensor(&[16, 32])));
    let mut plan = graph.plan().unwrap();
    let names = [
        "rms_norm, mul > linear F32 32x16 with (linear F32 32x16, silu), mul",
        "linear F32 16x32, add",
    ];
    assert_eq!(step_names(&plan), names);

    let dot = plan.to_graphviz();
    for line in ["input0 -> step1", "step0 -> step1 [label=\"(rows, 32)\"]", r#"label="say \"y\"""#]
    {
        assert!(dot.contains(line), "{dot}");
    }

    plan.set("x", &[0.5f32; 16]).unwrap();
    for (is_on, runs) in [(true, 2), (false, 0)] {
        plan.set_profiling(is_on);
        (0..2).for_each(|_| plan.run().unwrap());
        assert!(plan.profile().iter().all(|step| step.runs() == runs));
    }
}

#[test]
fn large_values_are_cut_into_blocks() {
    let graph = Graph::new(&fastest());
    let (values, shape) = (noise(1, 300 * 41), [300, 41]);
    let x = graph.input::<f32>("x", shape) * 1.0;
    let flat = x.reshape(300 * 41);
    graph.output("transposed", x.transpose(0, 1) - x.reshape((41, 300)));
    graph.output("joined", graph.concat(&[flat, -flat], 0));
    graph.output("centred", x - x.mean(0));
    graph.output("normed", x.layer_norm(1e-5) * x.slice(1, ..1) + x);
    let mut plan = graph.plan().unwrap();
    plan.set("x", &values).unwrap();
    plan.run().unwrap();

    let x = Array::new(&shape, &values);
    let flat = x.reshape(&[300 * 41]);
    x.transpose(0, 1).zip(&x.reshape(&[41, 300]), |a, b| a - b).check(&plan, "transposed");
    flat.concat(&flat.map(|x| Number::from(0) - x), 0).check(&plan, "joined");
    x.zip(&x.reduce(0, mean), |a, b| a - b).check(&plan, "centred");
    x.norm(true, 1e-5)
        .zip(&x.pick(1, &[0]), |a, b| a * b)
        .zip(&x, |a, b| a + b)
        .check(&plan, "normed");
}

#[test]
fn outputs_last_until_the_next_run() {
    let graph = Graph::new(&fastest());
    graph.output("same", graph.input::<u32>("x", graph.dim("n")));
    let mut plan = graph.plan().unwrap();
    drop(graph);
    plan.set("x", &[7u32, u32::MAX]).unwrap();
    plan.run().unwrap();
    plan.set("x", &[1u32; 100_000]).unwrap();
    assert_eq!(plan.get::<u32>("same").unwrap(), [7, u32::MAX]);
    plan.run().unwrap();
    assert_eq!(plan.get::<u32>("same").unwrap(), [1; 100_000]);
}

#[test]
fn a_tensor_is_unwind_safe() {
    fn is_unwind_safe<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    is_unwind_safe::<Tensor>();
}

#[test]
fn owned_types_cross_threads() {
    fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<(Context, ContextBuilder, Tensor, Plan, State, Cancel, StepTime, Error)>();
    is_shareable::<(Rope, Attention, CacheOptions, Dim, Size, Gguf, TensorInfo, TensorType)>();
    is_shareable::<(LoadOptions, GgufWriter, Value, cpu::CpuMask, cpu::Core)>();
}
