//! What cannot run is refused in words.

use siskin_ggml::TensorType;
use siskin_llm::ErrorKind::{self, InvalidFile, InvalidInput, Unsupported};
use siskin_llm::{Error, Gguf, ModelInfo, PerplexityOptions, Prompt};
use siskin_tests::{TinyModel, VOCABULARY_SIZE, byte_tokens};

use crate::support::*;

#[track_caller]
fn assert_says(error: &Error, kind: ErrorKind, words: &str) {
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

/// Loading must fail, and checking without loading must fail alike. Both name the file.
#[track_caller]
fn assert_refused(model: TinyModel, kind: ErrorKind, words: &str) {
    let file = model.save();
    let loading = builder().open(&file).unwrap_err();
    assert_says(&loading, kind, words);
    assert_says(&loading, kind, "tiny.gguf");
    let checking = ModelInfo::read(&Gguf::open(&file).unwrap()).unwrap_err();
    assert_eq!(checking.to_string(), loading.to_string());
}

#[test]
fn files_that_are_not_language_models() {
    let with = |key, value| tiny("llama").set(key, value);
    assert_refused(with("general.architecture", "wombat"), Unsupported, "\"wombat\"; Siskin runs");
    assert_refused(with("general.type", "adapter"), InvalidInput, "LoRA");
    assert_refused(with("general.type", "mmproj"), InvalidInput, "mmproj");
    assert_refused(with("general.architecture", "clip"), InvalidInput, "mmproj");
    let encoder = tiny("llama").set("llama.attention.causal", false).save();
    assert_says(&builder().open(&encoder).unwrap_err(), Unsupported, "embedding");
}

#[test]
fn options_that_would_be_left_out() {
    let extra = |recipe, name| tiny(recipe).fill(name, &[4, 64], 0.0);
    assert_refused(extra("llama", "blk.1.attn_rel_b.weight"), Unsupported, "blk.1.attn_rel_b");
    assert_refused(tiny("lfm2moe").set("lfm2moe.expert_gating_func", 4u32), Unsupported, "gating");
    assert_refused(tiny("llama").set("llama.rope.scaling.type", "ntk"), Unsupported, "ntk");
    assert_refused(tiny("llama").set("llama.attention.value_length", 8u32), Unsupported, "differ");
    builder().open(extra("gemma3", "v.blk.0.attn_q.weight").save()).expect("vision is optional");
}

#[test]
fn sizes_out_of_all_proportion() {
    assert_refused(tiny("llama").set("llama.block_count", 5000u32), InvalidFile, "block_count");
    let per_layer = tiny("llama").set("llama.feed_forward_length", vec![96u8; 5000]);
    assert_refused(per_layer, InvalidFile, "more than 4096 values");
    assert_refused(tiny("qwen35").set("qwen35.ssm.state_size", 65u32), InvalidFile, "state_size");
    let long_token = tiny("llama").set("tokenizer.ggml.tokens", vec!["a".repeat(20_000)]);
    assert_refused(long_token, InvalidFile, "more than 16 KiB");
}

#[test]
fn missing_keys_and_tensors() {
    for (recipe, name) in [
        ("llama", "general.architecture"),
        ("llama", "llama.block_count"),
        ("llama", "llama.attention.layer_norm_rms_epsilon"),
        ("llama", "token_embd.weight"),
        ("llama", "blk.1.ffn_up.weight"),
        ("qwen3", "blk.0.attn_k_norm.weight"),
        ("gpt2", "blk.1.attn_qkv.bias"),
        ("lfm2", "token_embd_norm.weight"),
        ("qwen35", "qwen35.ssm.state_size"),
        ("gemma4", "gemma4.attention.sliding_window_pattern"),
    ] {
        assert_refused(tiny(recipe).without(name), InvalidFile, &format!("{name} is missing"));
    }
}

#[test]
fn tensors_of_the_wrong_shape() {
    let narrow = tiny("llama").fill("blk.1.attn_k.weight", &[24, 64], 0.0);
    assert_refused(narrow, InvalidFile, "blk.1.attn_k.weight has the shape [24, 64], not [32, 64]");
    let few_rows = tiny("granite").fill("token_embd.weight", &[200, 64], 0.1);
    assert_refused(few_rows, InvalidFile, &format!("{VOCABULARY_SIZE} tokens"));
}

#[test]
fn a_removed_tensor_type() {
    let name = b"blk.0.ffn_up.weight";
    let (model, file) = (tiny("llama").quantized(TensorType::Q4_0), tiny("llama").save());
    let mut bytes = model.to_bytes();
    let entry = bytes.windows(name.len()).position(|window| window == name).unwrap();
    // The name is followed by the number of axes, two sizes, and the type.
    bytes[entry + name.len() + 4 + 2 * 8] = 31;
    std::fs::write(&file, bytes).unwrap();
    assert_says(&builder().open(&file).unwrap_err(), Unsupported, "Q4_0_4_4");
}

#[test]
fn impossible_numbers() {
    for (recipe, key, value) in [
        ("llama", "llama.attention.head_count", 0),
        ("llama", "llama.attention.head_count", 65),
        ("llama", "llama.attention.head_count_kv", 3),
        ("llama", "llama.context_length", 0),
        ("llama", "llama.block_count", u32::MAX),
        ("llama", "llama.rope.dimension_count", 18),
        ("llama", "llama.rope.dimension_count", 7),
        ("qwen3moe", "qwen3moe.expert_used_count", 6),
        ("qwen35", "qwen35.nextn_predict_layers", 4),
        ("gemma4", "gemma4.attention.shared_kv_layers", 3),
    ] {
        assert_refused(tiny(recipe).set(key, value), InvalidFile, &format!("{key} is {value}"));
    }
    assert_refused(tiny("llama").set("llama.rope.freq_base", f32::NAN), InvalidFile, "is NaN");
    let short_list = tiny("lfm2").set("lfm2.attention.head_count_kv", vec![0, 2]);
    assert_refused(short_list, InvalidFile, "no value for layer 2");
}

/// Some of these are harmless and some are refused, but none may panic, hang or exhaust memory.
#[test]
fn any_count_may_be_wrong() {
    for recipe in ["qwen3moe", "mistral3", "lfm2-sliding", "qwen35", "gemma4", "gpt2"] {
        let model = tiny(recipe);
        let clean = Gguf::open(model.save()).unwrap();
        let counts = clean.metadata().filter(|(_, value)| value.get::<u32>().is_some());
        for (key, _) in counts.filter(|(key, _)| !key.starts_with("tokenizer")) {
            for value in [0u32, 1 << 30] {
                let loaded = builder().open(model.clone().set(key, value).save());
                let outcome = loaded.and_then(|model| model.session().eval(&[1, 5], 1).map(drop));
                if let Err(error) = outcome {
                    assert!(error.to_string().contains("tiny.gguf"), "{key} = {value}: {error}");
                }
            }
        }
    }
}

#[test]
fn nan_logits() {
    let file = tiny("llama").fill("blk.1.ffn_down.weight", &[64, 96], f32::NAN).save();
    let mut session = builder().open(file).unwrap().session();
    assert_says(&session.eval(&byte_tokens("Hi"), 1).unwrap_err(), InvalidFile, "NaN");
    assert!(session.tokens().is_empty());

    let results: Vec<_> = session.generate(&Prompt::text("Hi"), &greedy(5)).collect();
    let [Err(error)] = &results[..] else { panic!("{results:?}") };
    assert_says(error, InvalidFile, "tiny.gguf: the model's logits are NaN");
}

#[test]
fn nan_in_an_importance_matrix() {
    let file = tiny("llama").fill("blk.0.ffn_down.weight", &[64, 96], f32::NAN).save();
    let (file, options) = (Gguf::open(file).unwrap(), PerplexityOptions::new().window(8));
    let error = builder().importance_matrix(&file, "Ten bytes.", &options, |_, _| ()).unwrap_err();
    assert_says(&error, InvalidFile, "tiny.gguf: the inputs of blk.1.");
}

#[test]
fn settings_of_zero() {
    let file = tiny("llama").save();
    assert_says(&builder().context_size(0).open(&file).unwrap_err(), InvalidInput, "context size");
    assert_says(&builder().batch_size(0).open(&file).unwrap_err(), InvalidInput, "batch size");
}

#[test]
fn a_perplexity_with_nothing_to_score() {
    let model = load("llama");
    let refusal = |options| model.perplexity("Ten bytes.", &options, |_| ()).unwrap_err();
    let window = |tokens| PerplexityOptions::new().window(tokens);
    assert_says(&refusal(window(12)), InvalidInput, "11 tokens, fewer than a window of 12");
    assert_says(&refusal(window(2)), InvalidInput, "window is 2");
    assert_says(&refusal(window(513)), InvalidInput, "window is 513");
    assert_says(&refusal(window(4).max_chunks(0)), InvalidInput, "chunks");
}
