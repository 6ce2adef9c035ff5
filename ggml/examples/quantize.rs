//! Quantises a matrix to each type, and shows what that saves and what it does to a product.

use siskin_ggml::{Context, Graph, Result, TensorType};

const SIZE: usize = 512;

fn main() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut noise = |len| -> Vec<f32> { (0..len).map(|_| rng.f32() - rng.f32()).collect() };
    let context = Context::new()?;
    let exact = context.tensor([SIZE, SIZE], &noise(SIZE * SIZE))?;
    let rows = noise(8 * SIZE);

    println!("type     bits a weight  error of a product");
    for tensor_type in TensorType::all().filter(|tensor_type| tensor_type.can_quantize()) {
        let weights = context.quantize(&exact, tensor_type)?;

        let graph = Graph::new(&context);
        let x = graph.input::<f32>("x", (graph.dim("rows"), SIZE));
        let (wanted, got) = (x.linear(&exact), x.linear(&weights));
        let errors = (got - wanted).sqr().sum(-1) / wanted.sqr().sum(-1);
        graph.output("error", errors.sqrt().mean(0));

        let mut plan = graph.plan()?;
        plan.set("x", &rows)?;
        plan.run()?;
        let bits = 8.0 * weights.memory_bytes() as f32 / (SIZE * SIZE) as f32;
        let percent = 100.0 * plan.get::<f32>("error")?[0];
        println!("{:<8} {bits:>13.2} {percent:>18.3}%", tensor_type.name());
    }
    Ok(())
}
