//! Every family gives llama.cpp's answers, however the work is arranged.

use std::env;

use siskin_ggml::{Gguf, TensorType, cpu};
use siskin_llm::{Device, Model, PerplexityOptions, architectures};
use siskin_tests::answers::{PERPLEXITY_WINDOW, TEXT, excerpt, perplexity_text, recorded};
use siskin_tests::device::device;
use siskin_tests::rows::{self, Case, PROJECTIONS, Recording, TOKENS, WHOLE_ROWS};
use siskin_tests::{VOCABULARY_SIZE, byte_tokens, recipes};

use crate::support::*;

/// A GPU runs the same kernels beside any tier.
fn tiers() -> Vec<&'static str> {
    let mut tiers = cpu::tiers();
    if device() == Device::Cpu { tiers } else { tiers.split_off(tiers.len() - 1) }
}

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
        for tier in tiers() {
            let model = builder().kernels(tier).open(&file).unwrap();
            let logits = all_logits(&model, &byte_tokens(TEXT));
            assert_close(&excerpt(&logits), &recorded(recipe), &format!("{recipe} on {tier}"));
        }
    }
}

/// How far Siskin may be from a recording. Logits have a root mean square of about 1.2.
struct Tolerance {
    /// For any logit of a whole row.
    logit: f32,
    /// For the projections of any row.
    worst_row: f32,
    /// For those of the median row, which shows a small error that is everywhere.
    median_row: f32,
}

/// The KV cache holds 16-bit floats.
const FLOATS: Tolerance = Tolerance { logit: ROUNDING, worst_row: 0.015, median_row: 0.002 };

/// Quantised weights meet activations that are rounded to eight bits.
const QUANTISED: Tolerance = Tolerance { logit: 0.8, worst_row: 0.35, median_row: 0.05 };

/// Prefills 300 tokens in three batches that end inside pages, and decodes the rest one at a time.
fn long_text_logits(model: &Model) -> Vec<f32> {
    let (tokens, mut session) = (byte_tokens(&rows::text()), model.session());
    let (prompt, rest) = tokens.split_at(300);
    let mut logits = Vec::new();
    for part in [prompt].into_iter().chain(rest.chunks(1)) {
        logits.extend(session.eval(part, part.len()).unwrap().as_slice());
    }
    assert_on_device(model);
    logits
}

fn assert_as_recorded(case: Case, tier: &str) {
    let file = case.model().save();
    let logits = long_text_logits(&builder().kernels(tier).batch_size(139).open(&file).unwrap());
    let label = format!("{case} on {tier}");
    assert!(logits.iter().all(|logit| logit.is_finite()), "{label}");
    let (found, expected) = (Recording::of(&logits), Recording::load(case).unwrap());
    let tolerance = if case.stored == TensorType::F32 { FLOATS } else { QUANTISED };

    let squares = |(a, b): (&[f32], &[f32])| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
    let pairs = found.projections.chunks(PROJECTIONS).zip(expected.projections.chunks(PROJECTIONS));
    let mut errors =
        Vec::from_iter(pairs.map(squares).map(|sum: f32| (sum / PROJECTIONS as f32).sqrt()));
    let wrong = Vec::from_iter((0..TOKENS).filter(|&row| errors[row] > tolerance.worst_row));
    // Rounding can send a token to another expert, which is no fault.
    let has_experts =
        Gguf::open(&file).unwrap().tensors().iter().any(|it| it.name().contains("_exps"));
    let excused = if has_experts { TOKENS / 100 } else { 0 };
    assert!(wrong.len() <= excused, "{label}: the rows at {wrong:?} differ");
    errors.sort_by(f32::total_cmp);
    let median = errors[TOKENS / 2];
    assert!(median <= tolerance.median_row, "{label}: the median row differs by {median}");

    for (index, (a, b)) in found.rows.iter().zip(&expected.rows).enumerate() {
        let (row, token) = (WHOLE_ROWS[index / VOCABULARY_SIZE], index % VOCABULARY_SIZE);
        assert!((a - b).abs() <= tolerance.logit, "{label}: [{row}, {token}] is {a}, not {b}");
    }
}

/// An emulator is slow, and each tier is the best one of some emulated CPU. So there, only the best
/// tier runs, on a recipe for each kind of state and one with experts.
fn assert_all_as_recorded(cases: impl Iterator<Item = Case>) {
    let (is_emulated, tiers) = (env::var_os("SISKIN_RUNNER").is_some(), tiers());
    let tiers = if is_emulated { &tiers[tiers.len() - 1..] } else { &tiers[..] };
    let is_typical =
        |case: &Case| ["gemma4", "lfm2-sliding", "qwen35", "qwen3moe"].contains(&case.recipe);
    for case in cases.filter(|case| !is_emulated || is_typical(case)) {
        tiers.iter().for_each(|tier| assert_as_recorded(case, tier));
    }
}

#[test]
fn a_long_text_gives_llama_cpps_rows() {
    assert_all_as_recorded(Case::all().filter(|case| case.stored == TensorType::F32));
}

#[test]
fn a_long_text_gives_llama_cpps_rows_with_quantised_weights() {
    assert_all_as_recorded(Case::all().filter(|case| case.stored != TensorType::F32));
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
        for tier in tiers() {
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
