//! Every family gives llama.cpp's answers, however the work is arranged.

use siskin_ggml::{TensorType, cpu};
use siskin_llm::{PerplexityOptions, architectures};
use siskin_tests::answers::{PERPLEXITY_WINDOW, TEXT, excerpt, perplexity_text, recorded};
use siskin_tests::{VOCABULARY_SIZE, byte_tokens, recipes};

use crate::support::*;

#[test]
fn every_family_has_a_recipe() {
    for architecture in architectures() {
        assert!(recipes().any(|recipe| recipe == architecture), "{architecture}");
    }
}

#[test]
fn every_tier_gives_llama_cpps_logits() {
    for recipe in recipes() {
        let file = tiny(recipe).save();
        for tier in cpu::tiers() {
            let model = builder().kernels(tier).open(&file).unwrap();
            let logits = all_logits(&model, &byte_tokens(TEXT));
            assert_close(&excerpt(&logits), &recorded(recipe), &format!("{recipe} on {tier}"));
        }
    }
}

#[test]
fn the_batch_size_and_the_rows_kept_change_nothing() {
    let tokens = byte_tokens(TEXT);
    for recipe in recipes() {
        let file = tiny(recipe).save();
        let whole = all_logits(&builder().open(&file).unwrap(), &tokens);
        for (batch_size, keep) in [(1, tokens.len()), (7, 10)] {
            let mut session = builder().batch_size(batch_size).open(&file).unwrap().session();
            let logits = session.eval(&tokens, keep).unwrap();
            let expected = &whole[(tokens.len() - keep) * VOCABULARY_SIZE..];
            assert_close(logits.as_slice(), expected, &format!("{recipe} by {batch_size}"));
        }
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    // Matrix units take a share of the work that depends on the number of threads.
    let tier = cpu::tiers().into_iter().rfind(|tier| !tier.starts_with("sme")).unwrap();
    for recipe in ["llama", "qwen3moe", "gemma4", "qwen35"] {
        let file = tiny(recipe).quantized(TensorType::Q4_0).save();
        let [one, three] = [1, 3].map(|threads| {
            let model = builder().kernels(tier).threads(threads).open(&file).unwrap();
            all_logits(&model, &byte_tokens(TEXT))
        });
        assert!(one == three, "{recipe}");
    }
}

#[test]
fn tiers_agree_on_quantised_weights() {
    let tokens = byte_tokens(TEXT);
    for stored in [TensorType::Q4_0, TensorType::Q8_0] {
        let file = tiny("llama-biased").quantized(stored).save();
        let run = |tier| all_logits(&builder().kernels(tier).open(&file).unwrap(), &tokens);
        let norm =
            |values: &mut dyn Iterator<Item = f32>| values.map(|x| x * x).sum::<f32>().sqrt();
        let portable = run("portable");
        for tier in cpu::tiers() {
            // Rounding activations to eight bits costs a percent or two, and SME does not round.
            let gap = norm(&mut run(tier).iter().zip(&portable).map(|(a, b)| a - b));
            assert!(gap < 0.04 * norm(&mut portable.iter().copied()), "{stored} on {tier}: {gap}");
        }
    }
}

#[test]
fn perplexity_is_llama_cpps() {
    let model = builder().batch_size(12).open(tiny("llama").save()).unwrap();
    let (options, mut reports) = (PerplexityOptions::new().window(PERPLEXITY_WINDOW), Vec::new());
    let result = model
        .perplexity(&perplexity_text(), &options, |so_far| reports.push(so_far.chunks()))
        .unwrap();
    assert_eq!((reports, result.total_chunks(), result.tokens()), (vec![1, 2, 3], 3, 45));
    for (ours, theirs) in
        [result.value(), result.standard_error()].iter().zip(recorded("perplexity"))
    {
        assert!((ours / f64::from(theirs) - 1.0).abs() < 0.005, "{ours} is not {theirs}");
    }
}
