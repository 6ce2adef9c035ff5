//! How an answer is chosen, and each way in which it ends.

use siskin_llm::{Cancel, ErrorKind, Finish, GenerateOptions, Prompt, Sampling};
use siskin_tests::{byte_token, byte_tokens};

use crate::support::*;

const START: &str = "Once upon";

fn start() -> Prompt {
    Prompt::text(START)
}

/// The model's greedy answer, and the place of a letter that does not occur earlier in it.
fn usual_answer() -> (String, usize) {
    let text = answer(&mut load("llama").session(), &start(), &greedy(12)).text;
    let is_new = |&at: &usize| !text[..at].contains(&text[at..=at]);
    let place = (3..10).find(is_new).unwrap();
    (text, place)
}

#[test]
fn a_greedy_answer_follows_the_logits() {
    let model = load("llama");
    let mut expected = byte_tokens(START);
    for _ in 0..6 {
        let logits = last_logits(&model, &expected);
        let best = (0..).zip(logits).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
        expected.push(best);
    }

    let mut session = model.session();
    let pieces: Vec<_> = session.generate(&start(), &greedy(6)).map(Result::unwrap).collect();
    let chosen: Vec<_> = pieces.iter().flat_map(|piece| piece.tokens().to_vec()).collect();
    let Answer { text, finish, usage } = Answer::of(&pieces);
    assert_eq!(chosen, expected[10..]);
    assert_eq!(session.tokens(), expected);
    assert_eq!(byte_tokens(&format!("{START}{text}")), expected);
    assert_eq!(
        (finish, usage.prompt_tokens(), usage.generated_tokens()),
        (Finish::TokenLimit, 10, 6)
    );
}

#[test]
fn a_seed_repeats_an_answer() {
    let mut session = load("llama").session();
    let hot = Sampling::new().temperature(3.0);
    let options =
        |sampling| GenerateOptions::new().max_tokens(16).ignore_eos(true).sampling(sampling);
    let mut generation = session.generate(&start(), &options(hot.clone()));
    let first: String = generation.by_ref().map(|piece| piece.unwrap().to_string()).collect();
    let seed = generation.seed();

    session.rewind(0);
    assert_eq!(answer(&mut session, &start(), &options(hot.clone().seed(seed))).text, first);
    assert_ne!(answer(&mut session, &start(), &options(hot.seed(seed ^ 1))).text, first);
}

#[test]
fn an_end_token_ends_it_unless_ignored() {
    let (usual, place) = usual_answer();
    let end = byte_token(usual.as_bytes()[place]);
    let file = tiny("llama").set("tokenizer.ggml.eos_token_id", end).save();
    let mut session = builder().open(file).unwrap().session();

    let ended = answer(&mut session, &start(), &greedy(12).control_tokens(true));
    assert_eq!((&*ended.text, ended.finish), (&usual[..place], Finish::EndToken));
    assert_eq!(ended.usage.generated_tokens(), place + 1);

    assert_eq!(
        answer(&mut session, &start(), &greedy(12).ignore_eos(true)).finish,
        Finish::TokenLimit
    );
    assert!(!session.tokens()[10..].contains(&end));
}

#[test]
fn a_stop_string_ends_it_and_is_left_out() {
    let (usual, place) = usual_answer();
    let options = greedy(12).stop("").stop("never").stop(&usual[place..place + 2]);
    let stopped = answer(&mut load("llama").session(), &start(), &options);
    assert_eq!((&*stopped.text, stopped.finish), (&usual[..place], Finish::StopString));
    assert_eq!(stopped.usage.generated_tokens(), place + 2);
}

#[test]
fn the_start_of_a_stop_string_is_not_lost() {
    let (usual, _) = usual_answer();
    let options = greedy(12).stop(format!("{}!", &usual[9..]));
    let whole = answer(&mut load("llama").session(), &start(), &options);
    assert_eq!((whole.text, whole.finish), (usual, Finish::TokenLimit));
}

#[test]
fn a_full_context_ends_it_and_a_longer_prompt_is_refused() {
    let mut session = builder().context_size(14).open(tiny("llama").save()).unwrap().session();
    for (prompt, room) in [(START, 4), ("thirteen long", 0)] {
        let cut = answer(&mut session, &Prompt::text(prompt), &greedy(100));
        assert_eq!(
            (cut.finish, cut.text.len(), session.tokens().len()),
            (Finish::ContextFull, room, 14)
        );
    }

    let mut generation = session.generate(&Prompt::text(letters(20, 1)), &greedy(1));
    let error = generation.next().unwrap().unwrap_err();
    assert!(generation.next().is_none());
    assert_eq!(error.kind(), ErrorKind::PromptTooLong);
    assert!(error.to_string().contains("21 tokens, but the context holds 14"), "{error}");
    assert_eq!(session.tokens(), byte_tokens("thirteen long"));
}

#[test]
fn a_huge_prompt_is_refused_by_its_bytes_only_if_no_tokens_could_fit_it() {
    let prompt = Prompt::text(letters(300_000, 1));
    let refusal = |context_size| {
        let model = builder().context_size(context_size).open(tiny("llama").save()).unwrap();
        let error = model.session().generate(&prompt, &greedy(1)).next().unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PromptTooLong);
        error.to_string()
    };
    assert!(refusal(100).starts_with("the prompt has more than "));
    assert!(refusal(300_000).starts_with("the prompt has 300001 tokens"));
}

#[test]
fn a_limit_of_no_tokens_only_reads_the_prompt() {
    let mut session = load("llama").session();
    let nothing = answer(&mut session, &start(), &greedy(0));
    assert_eq!((&*nothing.text, nothing.finish), ("", Finish::TokenLimit));
    let longer = answer(&mut session, &Prompt::text("Once upon a time"), &greedy(1));
    assert_eq!(longer.usage.cached_tokens(), 10);
}

#[test]
fn a_cancel_or_a_drop_leaves_the_session_usable() {
    for recipe in KINDS_OF_MEMORY {
        let model = load(recipe);
        let expected = answer(&mut model.session(), &start(), &greedy(6)).text;
        let (mut session, cancel) = (model.session(), Cancel::new());

        let mut generation = session.generate(&start(), &greedy(6).cancel(&cancel));
        let mut pieces: Vec<_> = generation.by_ref().take(2).map(Result::unwrap).collect();
        cancel.cancel();
        pieces.extend(generation.map(Result::unwrap));
        let cut = Answer::of(&pieces);
        assert_eq!((&*cut.text, cut.finish), (&expected[..2], Finish::Cancelled), "{recipe}");

        assert_eq!(session.generate(&start(), &greedy(6)).take(3).count(), 3);
        assert_eq!(answer(&mut session, &start(), &greedy(6)).text, expected, "{recipe}");
    }
}

#[test]
fn logprobs_follow_the_logits() {
    let model = load("llama");
    let logits = last_logits(&model, &byte_tokens("Once"));
    let total = logits.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln();
    let pieces = pieces(&mut model.session(), &Prompt::text("Once"), &greedy(1).logprobs(3));
    let [chosen] = pieces[0].logprobs() else { panic!("{pieces:?}") };
    assert_eq!(
        (chosen.alternatives().len(), chosen.alternatives()[0].token()),
        (3, chosen.token())
    );
    for found in chosen.alternatives() {
        let expected = f64::from(logits[found.token() as usize]) - total;
        assert!((f64::from(found.value()) - expected).abs() < ROUNDING.into(), "{found:?}");
    }
}

#[test]
fn a_prompts_logprobs_are_those_of_its_logits_whatever_is_cached() {
    for recipe in ["llama", "qwen35"] {
        let model = builder().share_prefixes(true).open(tiny(recipe).save()).unwrap();
        let (tokens, mut session) = (siskin_tests::byte_tokens(&letters(150, 1)), model.session());
        let logits = all_logits(&model, &tokens);
        let exact =
            logits.chunks(model.vocabulary_size()).zip(&tokens[1..]).map(|(row, &token)| {
                let total: f64 = row.iter().map(|&logit| f64::from(logit).exp()).sum();
                row[token as usize] - total.ln() as f32
            });
        let (exact, prompt) = (Vec::from_iter(exact), Prompt::tokens(tokens));
        for new in [0, 2] {
            let all = pieces(&mut session, &prompt, &greedy(new).prompt_logprobs(1));
            let found = Vec::from_iter(all[0].prompt_logprobs().iter().map(|it| it.value()));
            assert_close(&found, &exact, recipe);
            assert_eq!(
                Answer::of(&all).text,
                answer(&mut model.session(), &prompt, &greedy(new)).text
            );
        }
    }
}
