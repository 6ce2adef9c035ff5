//! A 32-bit process runs out of addresses. This takes the whole process, so it is a program of its own.

#![cfg(target_pointer_width = "32")]

use siskin_llm::{ErrorKind, JsonSchema, Model, Result, Session};
use siskin_tests::TinyModel;

const STEP_BYTES: usize = 4 << 20;

/// Fills the address space, and frees it a step at a time until `work` is no longer refused.
fn with_least_room<T>(mut work: impl FnMut() -> Result<T>) -> T {
    let mut ballast = Vec::with_capacity(usize::MAX / STEP_BYTES);
    ballast.extend(std::iter::from_fn(|| {
        let mut block = Vec::<u8>::new();
        block.try_reserve_exact(STEP_BYTES).ok().map(|()| block)
    }));
    let mut refusals = 0;
    let outcome = loop {
        ballast.pop().expect("the whole address space is enough");
        match work() {
            Ok(outcome) => break outcome,
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}"),
        }
        refusals += 1;
    };
    drop(ballast);
    assert!(refusals > 0, "the ballast had no effect");
    outcome
}

#[test]
fn a_full_address_space_is_an_error_that_passes() {
    let tokens = Vec::from_iter((0..60_000).map(|number| format!("{number}")));
    let file = TinyModel::new("llama", 1)
        .without("tokenizer.ggml.token_type")
        .without("tokenizer.ggml.scores")
        .set("tokenizer.ggml.tokens", tokens)
        .without("output.weight")
        .fill("token_embd.weight", &[60_000, 64], 0.01)
        .save();
    let open = || Model::builder().threads(2).open(&file);
    let logits = |session: &mut Session| Ok(session.eval(&[1, 2, 3], 3)?.as_slice().to_vec());

    let model = with_least_room(open);
    let mut session = model.session();
    let first_logits = with_least_room(|| logits(&mut session));
    with_least_room(|| JsonSchema::new(&model, r#"{"type": "integer"}"#));
    assert_eq!(first_logits, logits(&mut open().unwrap().session()).unwrap());
}
