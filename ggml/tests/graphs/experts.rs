//! Experts that stay in their file, against the same ones loaded whole.

use siskin_ggml::{Context, ErrorKind, Gguf, Graph, Plan, Tensor, TensorType};
use tempfile::NamedTempFile;

use crate::tensors::save;
use crate::{bits, every_tier, fastest, noise};

const EXPERTS: usize = 12;
const WIDTH: usize = 256;
const NAMES: [&str; 3] = ["0", "1", "2"];

/// The last stack's experts are each packed in several pieces, and end within a panel.
fn stacks() -> NamedTempFile {
    save(&[
        (&[EXPERTS, 64, WIDTH], TensorType::Q4_K),
        (&[EXPERTS, 64, WIDTH], TensorType::Q8_0),
        (&[EXPERTS, 1100, 64], TensorType::F16),
    ])
    .0
}

fn plan(context: &Context, stacks: &[Tensor]) -> Plan {
    let graph = Graph::new(context);
    let tokens = graph.dim("tokens");
    let x = graph.input::<f32>("x", (tokens, WIDTH));
    let chosen = graph.input::<u32>("chosen", (tokens, 2));
    let inner = x.expert_linear(&stacks[0], chosen).silu() * x.expert_linear(&stacks[1], chosen);
    graph.output("y", inner.expert_linear(&stacks[2], chosen));
    graph.plan().unwrap()
}

fn run(plan: &mut Plan, chosen: &[u32]) -> siskin_ggml::Result<Vec<u32>> {
    plan.set("x", &noise(2, chosen.len() / 2 * WIDTH))?;
    plan.set("chosen", chosen)?;
    plan.run()?;
    Ok(bits(plan.get("y")?))
}

fn bytes(tensors: &[Tensor]) -> usize {
    tensors.iter().map(Tensor::memory_bytes).sum()
}

/// The stacks with room for so many experts each, and the bytes of that room.
fn with_room(context: &Context, file: &Gguf, experts: usize) -> (Vec<Tensor>, usize) {
    let budget = bytes(&context.cpu().load_all(file, &NAMES).unwrap()) / EXPERTS * experts;
    (context.load_experts(file, &NAMES, budget as u64).unwrap(), budget)
}

#[test]
fn any_budget_gives_the_same_bits_and_is_kept() {
    let (file, mut random) = (Gguf::open(stacks()).unwrap(), fastrand::Rng::with_seed(1));
    for (context, room) in every_tier().into_iter().cycle().zip([1, 2, 5, EXPERTS]) {
        let mut whole = plan(&context.cpu(), &context.cpu().load_all(&file, &NAMES).unwrap());
        let (stacks, budget) = with_room(&context, &file, room);
        let mut paged = plan(&context, &stacks);
        assert_eq!(bytes(&stacks), 0);
        for tokens in [1, 1, 0, 3, 40, 1] {
            let chosen = Vec::from_iter((0..2 * tokens).map(|_| random.u32(..EXPERTS as u32)));
            assert!(run(&mut paged, &chosen).unwrap() == run(&mut whole, &chosen).unwrap());
            assert!(bytes(&stacks) <= budget);
        }
        assert_eq!(bytes(&stacks), budget);
    }
}

#[test]
fn hot_experts_stay_and_a_file_that_is_cut_fails_only_the_others() {
    let (saved, context) = (stacks(), fastest());
    let (stacks, _) = with_room(&context, &Gguf::open(saved.path()).unwrap(), 4);
    let mut plan = plan(&context, &stacks);
    let hot = [3, 7].repeat(8);
    let expected = run(&mut plan, &hot).unwrap();
    run(&mut plan, &Vec::from_iter(0..EXPERTS as u32)).unwrap();

    saved.as_file().set_len(0).unwrap();
    let error = run(&mut plan, &[0, 1]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidFile, "{error}");
    assert!(run(&mut plan, &hot).unwrap() == expected);
}

#[test]
fn a_plan_gives_its_memory_back_and_runs_again() {
    let (file, context) = (Gguf::open(stacks()).unwrap(), fastest());
    let (stacks, budget) = with_room(&context, &file, 2);
    let mut plan = plan(&context, &stacks);
    let expected = run(&mut plan, &[0, 1, 2, 3]).unwrap();
    assert!(plan.release_memory() > budget);
    assert_eq!((bytes(&stacks), plan.release_memory()), (0, 0));
    assert_eq!(plan.get::<f32>("y").unwrap_err().kind(), ErrorKind::InvalidInput);
    assert!(run(&mut plan, &[0, 1, 2, 3]).unwrap() == expected);
}

#[test]
fn only_a_stack_of_matrices_is_experts() {
    let (saved, values) = save(&[(&[2, 3, 32], TensorType::Q4_0), (&[3, 32], TensorType::Q4_0)]);
    let (file, context) = (Gguf::open(saved.path()).unwrap(), fastest());
    assert_eq!(context.load_experts(&file, &["0"], 0).unwrap()[0].to_f32().unwrap(), values[0]);
    let error = context.load_experts(&file, &["1"], 0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}
