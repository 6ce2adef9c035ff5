//! KV caches that are quantised.

use siskin_llm::CacheType::{self, F16, Q4_0, Q8_0};
use siskin_llm::{Model, SavedSession};
use siskin_tests::byte_tokens;

use crate::support::*;

fn with_types(recipe: &str, keys: CacheType, values: CacheType) -> Model {
    builder().cache_types(keys, values).batch_size(50).open(tiny(recipe).save()).unwrap()
}

#[test]
fn logits_move_in_proportion_to_the_bits_that_are_dropped() {
    let tokens = byte_tokens(&letters(80, 1));
    for recipe in KINDS_OF_MEMORY {
        let exact = all_logits(&load(recipe), &tokens);
        let [fine, keys, values] =
            [(Q8_0, Q8_0), (Q4_0, F16), (F16, Q4_0)].map(|(keys, values)| {
                let found = all_logits(&with_types(recipe, keys, values), &tokens);
                let gaps = found.iter().zip(&exact).map(|(a, b)| (a - b).abs());
                gaps.sum::<f32>() / exact.len() as f32
            });
        // Logits spread by about 4.
        let case = format!("{recipe}: {fine}, {keys} and {values}");
        assert!(
            0.0 < fine && fine < 0.1 && fine < keys.min(values) && keys.max(values) < 1.0,
            "{case}"
        );
    }
}

#[test]
fn a_saved_cache_serves_only_its_own_types() {
    let (file, tokens) = (tempfile::NamedTempFile::new().unwrap(), byte_tokens(&letters(80, 1)));
    let mut session = with_types("llama", Q8_0, Q4_0).session();
    session.eval(&tokens, 0).unwrap();
    session.save(&file).unwrap();
    let expected = session.eval(&[9], 1).unwrap().row(0).to_vec();

    let [mut same, mut swapped] =
        [(Q8_0, Q4_0), (Q4_0, Q8_0)].map(|it| with_types("llama", it.0, it.1).session());
    assert_eq!(swapped.restore(SavedSession::open(&file).unwrap()).unwrap(), 0);
    assert_eq!(same.restore(SavedSession::open(&file).unwrap()).unwrap(), 81);
    assert_close(same.eval(&[9], 1).unwrap().row(0), &expected, "restored");
}

#[test]
fn the_estimate_of_memory_is_what_the_pages_take() {
    let sizes = [Q8_0, Q4_0].map(|kind| {
        let model = with_types("llama", kind, kind);
        let mut session = model.session();
        session.eval(&[9; 128], 0).unwrap();
        assert_eq!(
            model.cache_stats().used_bytes(),
            model.info().state_bytes_with(128, kind, kind)
        );
        model.cache_stats().used_bytes()
    });
    assert!(sizes[1] < sizes[0] && sizes[0] < load("llama").info().state_bytes(128));
}
