//! Rewinding, checkpoints, and passes that fail.

use fastrand::Rng;
use siskin_ggml::{
    Attention, CacheOptions, Cancel, Context, ErrorKind, Graph, Plan, Result, State,
};

use crate::{bits, fastest, noise};

const WINDOW: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Memory {
    Full,
    Sliding,
    Recurrent,
}

/// A tiny model. Its last step reads the input `probe`, which can fail a pass after the state has
/// been written.
fn model(context: &Context, memory: Memory) -> Plan {
    let graph = Graph::new(context);
    let tokens = graph.dim("tokens");
    let table = context.tensor([50, 8], &noise(1, 400)).unwrap();
    let mut x = graph.constant(&table).rows(graph.input::<u32>("tokens", tokens));
    if memory == Memory::Recurrent {
        x = x.causal_conv(&context.tensor([8, 3], &noise(2, 24)).unwrap());
        let (heads, gates) = (x.reshape((tokens, 2, 4)) * 0.3, x.slice(1, ..2).sigmoid());
        x += heads.delta_rule(heads, heads, gates, gates).reshape((tokens, 8));
    }
    let mut x = x.reshape((tokens, 2, 4));
    x += x.attention(graph.cache(x, x, &CacheOptions::new()), &Attention::new());
    if memory != Memory::Full {
        x += x.attention(graph.cache(x, x, &CacheOptions::new().window(WINDOW)), &Attention::new());
    }
    graph.output("y", x);
    graph.output("probed", x.rows(graph.input::<u32>("probe", 1)));
    let mut plan = graph.plan().unwrap();
    plan.set("probe", &[0u32]).unwrap();
    plan
}

fn feed(plan: &mut Plan, state: &mut State, tokens: &[u32]) -> Result<Vec<f32>> {
    plan.set("tokens", tokens)?;
    plan.pass().sequence(state, tokens.len()).run()?;
    Ok(plan.get("y")?.to_vec())
}

fn text(seed: u64, len: usize) -> Vec<u32> {
    let mut rng = Rng::with_seed(seed);
    (0..len).map(|_| rng.u32(..50)).collect()
}

#[test]
fn any_mix_of_passes_checkpoints_and_rewinds_equals_a_fresh_run() {
    let context = fastest();
    for memory in [Memory::Full, Memory::Sliding, Memory::Recurrent] {
        let mut plan = model(&context, memory);
        let (mut state, mut history, mut rng) = (State::new(&plan), Vec::new(), Rng::with_seed(7));
        for round in 0..60 {
            if rng.u8(..3) == 0 {
                state.checkpoint().unwrap();
            }
            let len = rng.choice([1, 1, 3, 64, 110]).unwrap();
            history.extend(text(round, len));
            let stepped = feed(&mut plan, &mut state, &history[history.len() - len..]).unwrap();
            let mut fresh = State::new(&plan);
            let whole = feed(&mut plan, &mut fresh, &history).unwrap();
            let pairs = stepped.iter().zip(&whole[whole.len() - stepped.len()..]);
            assert!(
                pairs.into_iter().all(|(a, b)| (a - b).abs() < 3e-3),
                "{memory:?}, round {round}"
            );

            if history.len() > 250 || rng.u8(..3) == 0 {
                let wanted = rng.usize(..=history.len());
                let (promised, reached) = (state.rewind_target(wanted), state.rewind(wanted));
                assert!(reached == promised && reached == state.len() && reached <= wanted);
                assert!(memory != Memory::Full || reached == wanted);
                history.truncate(reached);
            }
        }
    }
}

#[test]
fn a_rewind_is_exact_while_it_can_be_and_then_falls_back() {
    let context = fastest();
    for (memory, near) in [(Memory::Sliding, 436), (Memory::Recurrent, 100)] {
        let mut plan = model(&context, memory);
        let mut state = State::new(&plan);
        assert_eq!(state.is_rewindable(), memory == Memory::Sliding);
        feed(&mut plan, &mut state, &text(1, 100)).unwrap();
        state.checkpoint().unwrap();
        feed(&mut plan, &mut state, &text(2, 400)).unwrap();
        assert_eq!(
            [900, 500, 436, 250, 100, 30].map(|len| state.rewind_target(len)),
            [500, 500, near, 100, 100, 0]
        );

        // A checkpoint serves again and again, until a rewind goes behind it.
        assert_eq!(state.rewind(250), 100);
        feed(&mut plan, &mut state, &text(3, 400)).unwrap();
        assert_eq!((state.rewind(250), state.rewind(30)), (100, 0));
        feed(&mut plan, &mut state, &text(4, 500)).unwrap();
        assert_eq!(state.rewind(250), 0);
    }
}

#[test]
fn a_sliding_cache_stops_growing() {
    let graph = Graph::new(&fastest());
    let x = graph.input::<f32>("x", (50, 1, 8));
    let _ = graph.cache(x, x, &CacheOptions::new().window(WINDOW));
    let mut plan = graph.plan().unwrap();
    plan.set("x", &noise(1, 400)).unwrap();
    let mut state = State::new(&plan);
    let sizes = [0; 200].map(|_| {
        plan.pass().sequence(&mut state, 50).run().unwrap();
        state.memory_bytes()
    });
    assert!(sizes[0] > 0 && sizes[199] <= 4 * sizes[0], "{sizes:?}");
}

#[test]
fn a_pass_that_fails_or_is_cancelled_leaves_no_trace() {
    let mut plan = model(&fastest(), Memory::Recurrent);
    let (mut troubled, mut calm) = (State::new(&plan), State::new(&plan));
    for round in 0..3 {
        plan.set("probe", &[1000u32]).unwrap();
        let error = feed(&mut plan, &mut troubled, &text(9, 150)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(plan.get::<f32>("y").is_err());
        plan.set("probe", &[0u32]).unwrap();

        let cancel = Cancel::new();
        cancel.cancel();
        let error = plan.pass().sequence(&mut troubled, 150).cancel(&cancel).run().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);

        let results = [&mut troubled, &mut calm]
            .map(|state| bits(&feed(&mut plan, state, &text(round, 45)).unwrap()));
        assert!(results[0] == results[1] && troubled.len() == calm.len());
    }
}

#[test]
fn another_thread_can_cancel_at_any_moment() {
    let mut plan = model(&fastest(), Memory::Recurrent);
    let (mut state, mut calm, cancel) = (State::new(&plan), State::new(&plan), Cancel::new());
    let tokens = text(1, 30);
    feed(&mut plan, &mut state, &tokens).unwrap();
    state.checkpoint().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| cancel.cancel());
        while plan.pass().sequence(&mut state, 30).cancel(&cancel).run().is_ok() {
            state.rewind(30);
        }
    });
    feed(&mut plan, &mut calm, &tokens).unwrap();
    assert_eq!(
        feed(&mut plan, &mut state, &tokens).unwrap(),
        feed(&mut plan, &mut calm, &tokens).unwrap()
    );
}

#[test]
fn a_state_fits_plans_of_its_context_that_declare_the_same() {
    let context = fastest();
    let mut state = State::new(&model(&context, Memory::Sliding));
    feed(&mut model(&context, Memory::Sliding), &mut state, &[1, 2]).unwrap();
    for mut other in [model(&context, Memory::Full), model(&fastest(), Memory::Sliding)] {
        assert_eq!(feed(&mut other, &mut state, &[3]).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(state.len(), 2);
}
