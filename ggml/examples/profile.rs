//! Shows what the planner makes of a gated feed-forward block: its steps, their times and its
//! memory. With `--dot` it prints the plan for Graphviz instead.

use siskin_ggml::{Context, Graph, Result, Tensor, TensorType};

const WIDTH: usize = 1024;
const HIDDEN: usize = 2816;
const ROWS: usize = 64;

fn weights(context: &Context, outputs: usize, inputs: usize) -> Result<Tensor> {
    let values: Vec<f32> = (0..outputs * inputs).map(|_| fastrand::f32() - 0.5).collect();
    context.quantize(&context.tensor([outputs, inputs], &values)?, TensorType::Q4_0)
}

fn main() -> Result<()> {
    let context = Context::new()?;
    let (gate, up) = (weights(&context, HIDDEN, WIDTH)?, weights(&context, HIDDEN, WIDTH)?);
    let (down, gain) =
        (weights(&context, WIDTH, HIDDEN)?, context.tensor([WIDTH], &[1.0f32; WIDTH])?);

    let graph = Graph::new(&context);
    let x = graph.input::<f32>("x", (graph.dim("rows"), WIDTH));
    let h = x.rms_norm(1e-5) * &gain;
    graph.output("y", x + (h.linear(&gate).silu() * h.linear(&up)).linear(&down));
    let mut plan = graph.plan()?;
    if std::env::args().any(|argument| argument == "--dot") {
        print!("{}", plan.to_graphviz());
        return Ok(());
    }

    plan.set("x", &vec![0.5f32; ROWS * WIDTH])?;
    plan.run()?;
    plan.set_profiling(true);
    (0..20).try_for_each(|_| plan.run())?;
    println!(
        "{} on {} threads, {} bytes of arena",
        context.kernels(),
        context.threads(),
        plan.arena_bytes()
    );
    for step in plan.profile() {
        println!("{:>10.1?}  {}", step.time() / step.runs() as u32, step.name());
    }
    Ok(())
}
