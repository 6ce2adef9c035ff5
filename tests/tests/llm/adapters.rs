//! LoRA adapters, against models that have them merged in.

use siskin_ggml::Gguf;
use siskin_llm::{Batch, ErrorKind, Model, Prompt, SavedSession};
use siskin_tests::{TinyModel, byte_tokens};

use crate::support::*;

const RANK: usize = 3;

/// An adapter for some of a recipe's weights, and the model that it makes at each scale.
fn adapt(
    recipe: &str,
    names: &[&str],
    seed: u64,
) -> (TinyModel, impl Fn(TinyModel, f32) -> TinyModel + use<>) {
    let file = Gguf::open(tiny(recipe).save()).unwrap();
    let mut adapter =
        TinyModel::adapter(file.get("general.architecture").unwrap(), 2.0 * RANK as f32);
    let (mut random, mut changes) = (fastrand::Rng::with_seed(seed), Vec::new());
    for &name in names {
        let shape = file.tensor(name).unwrap().shape().to_vec();
        let (stack, &[rows, columns]) = shape.split_last_chunk().unwrap();
        let count: usize = stack.iter().product();
        let [down, up] = [columns, rows]
            .map(|len| Vec::from_iter((0..count * RANK * len).map(|_| 0.3 * (random.f32() - 0.5))));
        let change = |at: usize| {
            let (row, first) = (at / columns, at / (rows * columns) * RANK);
            (0..RANK)
                .map(|k| 2.0 * up[row * RANK + k] * down[(first + k) * columns + at % columns])
                .sum()
        };
        changes.push((
            name.to_owned(),
            Vec::<f32>::from_iter((0..count * rows * columns).map(change)),
        ));
        let [a, b] = ["a", "b"].map(|half| format!("{name}.lora_{half}"));
        adapter = match name {
            "token_embd.weight" => {
                adapter
                    .tensor(&a, &[rows, RANK], |at| up[at])
                    .tensor(&b, &[columns, RANK], |at| down[at % RANK * columns + at / RANK])
            }
            _ => adapter.tensor(&a, &[stack, &[RANK, columns]].concat(), |at| down[at]).tensor(
                &b,
                &[stack, &[rows, RANK]].concat(),
                |at| up[at],
            ),
        };
    }
    let merge = move |model, scale: f32| {
        changes.iter().fold(model, |model: TinyModel, (name, change)| {
            model.shift(name, |at| scale * change[at])
        })
    };
    (adapter, merge)
}

#[test]
fn adapters_give_the_logits_of_merged_weights() {
    let tokens = byte_tokens("the quick brown fox");
    for (recipe, names) in [
        (
            "llama",
            &["token_embd.weight", "blk.0.attn_k.weight", "blk.1.attn_q.weight", "output.weight"][..],
        ),
        ("qwen3moe", &["blk.0.ffn_gate_exps.weight", "blk.1.ffn_down_exps.weight"]),
        ("granitehybrid", &["blk.0.ssm_in.weight", "blk.2.ssm_out.weight", "blk.2.ffn_up.weight"]),
    ] {
        let [(first, merge_first), (second, merge_second)] =
            [1, 2].map(|seed| adapt(recipe, names, seed));
        let files = [first.save(), second.save()];
        let loader = builder().adapter(files[0].path(), 1.0).adapter(files[1].path(), -0.5);
        let model = loader.open(tiny(recipe).save()).unwrap();
        let merged =
            builder().open(merge_second(merge_first(tiny(recipe), 1.0), -0.5).save()).unwrap();
        assert_close(&all_logits(&model, &tokens), &all_logits(&merged, &tokens), recipe);

        let (mut session, plain) = (model.session(), last_logits(&load(recipe), &tokens));
        let adapted = session.eval(&tokens, 1).unwrap().as_slice().to_vec();
        assert!(
            adapted.iter().zip(&plain).any(|(a, b)| (a - b).abs() > 3.0 * ROUNDING),
            "{recipe}"
        );
        session.rewind(9);
        session.set_adapter_scales(&[]).unwrap();
        assert_close(session.eval(&tokens[9..], 1).unwrap().as_slice(), &plain, recipe);
    }
}

fn sharing_model() -> (Model, impl Fn(f32) -> Model) {
    let (adapter, merge) = adapt("llama", &["blk.0.attn_v.weight", "blk.1.attn_k.weight"], 1);
    let file = adapter.save();
    let loader = builder().share_prefixes(true).adapter(file.path(), 1.0);
    let merged = move |scale| builder().open(merge(tiny("llama"), scale).save()).unwrap();
    (loader.open(tiny("llama").save()).unwrap(), merged)
}

#[test]
fn requests_with_other_scales_share_a_batch_but_no_prefix() {
    let ((model, merged), prompt) = (sharing_model(), Prompt::text(letters(80, 1)));
    let (mut batch, scales, mut texts) =
        (Batch::new(&model), [3.0, 0.0, -2.0], [const { String::new() }; 3]);
    let jobs = scales
        .map(|scale| batch.add(model.session(), &prompt, &greedy(8).adapter_scales(&[scale])));
    while batch.is_running() {
        for (job, piece) in batch.step() {
            let piece = piece.unwrap();
            assert_eq!(piece.usage().cached_tokens(), 0);
            texts[jobs.iter().position(|&own| own == job).unwrap()] += piece.text();
        }
    }
    assert_eq!(
        texts,
        scales.map(|scale| answer(&mut merged(scale).session(), &prompt, &greedy(8)).text)
    );
    assert_ne!(texts[0], texts[1]);

    let mut session = model.session();
    let mut cached = |scale| {
        answer(&mut session, &prompt, &greedy(1).adapter_scales(&[scale])).usage.cached_tokens()
    };
    assert_eq!([3.0, 0.5, -0.0].map(&mut cached), [80, 0, 80]);
    assert_eq!(session.adapter_scales(), [1.0]);
    for wrong in [&[1.0, 1.0][..], &[f32::NAN]] {
        assert_eq!(session.set_adapter_scales(wrong).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn a_saved_state_serves_only_the_same_adapters_and_scales() {
    let ((model, _), folder) = (sharing_model(), tempfile::tempdir().unwrap());
    let (path, mut session) = (folder.path().join("saved"), model.session());
    session.eval(&byte_tokens("once upon a time"), 0).unwrap();
    session.save(&path).unwrap();
    let restored = |mut session: siskin_llm::Session| {
        session.restore(SavedSession::open(&path).unwrap()).unwrap()
    };
    session.set_adapter_scales(&[0.5]).unwrap();
    assert_eq!([model.session(), session, load("llama").session()].map(restored), [17, 0, 0]);
}

#[test]
fn an_adapter_for_another_model_is_refused_with_its_tensor() {
    let (adapter, _) = adapt("llama", &["blk.1.attn_q.weight"], 1);
    for (adapter, cause) in [
        (
            adapter.clone().fill("blk.1.attn_q.weight.lora_a", &[RANK, 65], 0.1),
            "blk.1.attn_q.weight.lora_a",
        ),
        (
            adapter.clone().fill("blk.7.attn_q.weight.lora_b", &[64, RANK], 0.1),
            "blk.7.attn_q.weight.lora_b",
        ),
        (adapter.set("general.architecture", "qwen2"), "it is for qwen2"),
        (tiny("llama"), "not a LoRA adapter"),
    ] {
        let file = adapter.save();
        let error = builder().adapter(file.path(), 1.0).open(tiny("llama").save()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause),
            "{error}"
        );
    }
}
