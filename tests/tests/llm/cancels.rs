//! Wherever a cancel lands, the session goes on to answer as a new one would.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use siskin_llm::{Cancel, Draft, Prompt, Session};
use siskin_tests::byte_tokens;

use crate::support::*;

/// Starts an answer, and stops it at a random point in one of three ways.
fn interrupt(session: &mut Session, prompt: &Prompt, random: &mut Rng, whole: Duration) {
    let cancel = Cancel::new();
    let options = greedy(8).draft(&Draft::ngrams().min_chance(0.1)).cancel(&cancel);
    let mut generation = session.generate(prompt, &options);
    match random.u8(..4) {
        0 => generation.take(random.usize(..5)).for_each(|piece| drop(piece.unwrap())),
        1 => {
            generation.by_ref().take(random.usize(..5)).for_each(drop);
            cancel.cancel();
            generation.for_each(|piece| drop(piece.unwrap()));
        }
        _ => thread::scope(|scope| {
            let delay = whole.mul_f32(random.f32());
            let cancel = &cancel;
            scope.spawn(move || {
                thread::sleep(delay);
                cancel.cancel();
            });
            generation.for_each(|piece| drop(piece.unwrap()));
        }),
    }
}

#[test]
fn a_cancelled_session_is_like_a_new_one() {
    let mut random = Rng::with_seed(1);
    let text = letters(12, 4).repeat(8);
    for recipe in KINDS_OF_MEMORY {
        let model = builder().batch_size(25).open(tiny(recipe).save()).unwrap();
        let whole =
            answer(&mut model.session(), &Prompt::text(&text), &greedy(1)).usage.prompt_time();
        let mut session = model.session();
        for _ in 0..6 {
            let prompt = format!("{}{}", &text[..random.usize(1..text.len())], random.lowercase());
            interrupt(&mut session, &Prompt::text(prompt), &mut random, whole);

            let next = &byte_tokens("z")[1..];
            let expected = last_logits(&model, &[session.tokens(), next].concat());

            assert_close(session.eval(next, 1).unwrap().row(0), &expected, recipe);
        }
    }
}
