//! A 32-bit process runs out of addresses. This takes the whole process, so it is a program of its own.

#![cfg(target_pointer_width = "32")]

use siskin_llm::{ErrorKind, Model, Result};
use siskin_tests::TinyModel;

const STEP_BYTES: usize = 4 << 20;

#[test]
fn a_full_address_space_is_an_error() {
    let tokens = Vec::from_iter((0..60_000).map(|number| format!("{number}")));
    let file = TinyModel::new("llama", 1)
        .without("tokenizer.ggml.token_type")
        .without("tokenizer.ggml.scores")
        .set("tokenizer.ggml.tokens", tokens)
        .without("output.weight")
        .fill("token_embd.weight", &[60_000, 64], 0.01)
        .save();
    let logits = || -> Result<Vec<f32>> {
        let model = Model::builder().threads(2).open(&file)?;
        Ok(model.session().eval(&[1, 2, 3], 1)?.as_slice().to_vec())
    };

    let mut ballast = Vec::with_capacity(usize::MAX / STEP_BYTES);
    ballast.extend(std::iter::from_fn(|| {
        let mut block = Vec::<u8>::new();
        block.try_reserve_exact(STEP_BYTES).ok().map(|()| block)
    }));
    let mut refusals = 0;
    let with_least_room = loop {
        ballast.pop().expect("the whole address space is enough");
        match logits() {
            Ok(logits) => break logits,
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}"),
        }
        refusals += 1;
    };
    drop(ballast);
    assert!(refusals > 0, "the ballast had no effect");
    assert_eq!(with_least_room, logits().unwrap());
}
