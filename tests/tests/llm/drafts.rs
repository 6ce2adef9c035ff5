//! Guessing ahead changes how many passes an answer takes, and nothing else.

use serde_json::json;
use siskin_ggml::TensorType;
use siskin_llm::{
    Batch, Cancel, Draft, Finish, GenerateOptions, JsonSchema, Model, Piece, Prompt, Sampling,
};
use siskin_tests::{TinyModel, byte_token};

use crate::support::*;

/// The default depends on the CPU.
const MIN_CHANCE: f32 = 0.3;

fn ngrams() -> Draft {
    Draft::ngrams().min_chance(MIN_CHANCE)
}

fn prompt() -> Prompt {
    Prompt::text("xyz".repeat(8))
}

/// Random weights copy nothing, so biases and a penalty make them mostly go round three letters.
fn repetitive(tokens: usize, seed: u64) -> GenerateOptions {
    let sampling = Sampling::new().seed(seed).temperature(12.0).top_k(3).top_p(1.0).min_p(0.0);
    let sampling = sampling.presence_penalty(40.0).repeat_last_n(2);
    let favour = |sampling: Sampling, letter| sampling.logit_bias(byte_token(letter), 200.0);
    GenerateOptions::new().max_tokens(tokens).sampling("xyz".bytes().fold(sampling, favour))
}

fn quantized(model: TinyModel) -> Model {
    builder().open(model.quantized(TensorType::Q8_0).save()).unwrap()
}

/// Sampling with the same random numbers, and so from the same distribution.
#[test]
fn a_seed_gives_the_same_answer_and_leaves_the_same_session() {
    for recipe in KINDS_OF_MEMORY {
        let (model, options) = (load(recipe), repetitive(90, 1).logprobs(0));
        let (mut plain, mut drafting) = (model.session(), model.session());
        let expected = pieces(&mut plain, &prompt(), &options);
        let found = pieces(&mut drafting, &prompt(), &options.draft(&ngrams()));
        assert_eq!(drafting.tokens(), plain.tokens(), "{recipe}");
        let [found_values, expected_values] = [&found, &expected]
            .map(|all| Vec::from_iter(all.iter().flat_map(Piece::logprobs).map(|it| it.value())));
        assert_close(&found_values, &expected_values, recipe);
        assert_close(
            drafting.eval(&[9], 1).unwrap().row(0),
            plain.eval(&[9], 1).unwrap().row(0),
            recipe,
        );

        let Answer { text, usage, .. } = Answer::of(&found);
        assert_eq!(text, Answer::of(&expected).text);
        let (drafted, accepted) = (usage.drafted_tokens(), usage.accepted_tokens());
        assert!(drafted > accepted && accepted > 10, "{recipe}: {usage:?}");
        assert_eq!(found.len() + accepted, 90);
    }
}

#[test]
fn a_wrong_guess_costs_a_recurrent_model_neither_its_checkpoint_nor_memory() {
    for (recipe, shares) in [("lfm2-sliding", false), ("qwen35", true)] {
        let model = with_room_for(192, builder().share_prefixes(shares), recipe);
        let (mut session, options) = (model.session(), repetitive(999, 1).draft(&ngrams()));
        let first = answer(&mut session, &prompt(), &options);
        assert_eq!(first.finish, Finish::ContextFull, "{recipe}");
        assert!(first.usage.drafted_tokens() > first.usage.accepted_tokens(), "{recipe}");
        let again = answer(&mut session, &prompt(), &options);
        assert_eq!((again.text, again.usage.cached_tokens()), (first.text, 24), "{recipe}");
    }
}

#[test]
fn every_way_of_ending_falls_on_the_same_token() {
    ["llama", "lfm2"].into_iter().for_each(check_endings);
}

fn check_endings(recipe: &str) {
    let model = builder().context_size(70).batch_size(4).open(tiny(recipe).save()).unwrap();
    let usual = answer(&mut model.session(), &prompt(), &repetitive(99, 2)).text;
    let schema = json!({"type": "string", "pattern": "^[xyz]{30}$"}).to_string();
    for (options, finish) in [
        (repetitive(23, 2), Finish::TokenLimit),
        (repetitive(99, 2), Finish::ContextFull),
        (repetitive(99, 2).stop(&usual[1..30]), Finish::StopString),
        (
            repetitive(99, 2).json_schema(&JsonSchema::new(&model, &schema).unwrap()),
            Finish::EndToken,
        ),
    ] {
        let (mut plain, mut drafting) = (model.session(), model.session());
        let expected = answer(&mut plain, &prompt(), &options);
        let found = answer(&mut drafting, &prompt(), &options.draft(&ngrams()));
        assert_eq!((found.text, found.finish), (expected.text, finish));
        assert_eq!(drafting.tokens(), plain.tokens());
        assert!(found.usage.accepted_tokens() > 0, "{finish:?}");
    }
}

#[test]
fn a_cancel_leaves_no_guess_behind() {
    let (mut session, cancel) = (load("llama").session(), Cancel::new());
    let options = repetitive(99, 1).draft(&ngrams()).cancel(&cancel);
    let mut tokens = siskin_tests::byte_tokens(&"xyz".repeat(8));
    for piece in session.generate(&prompt(), &options).map(Result::unwrap) {
        tokens.extend(piece.tokens());
        if piece.tokens().len() > 1 {
            cancel.cancel();
        }
    }
    assert!(cancel.is_cancelled());
    assert_eq!(session.tokens(), tokens);
}

#[test]
fn jobs_guess_less_the_more_of_them_share_a_pass() {
    let model = load("llama");
    let expected = answer(&mut model.session(), &prompt(), &repetitive(30, 3)).text;
    let drafted = [2, 12].map(|jobs| {
        let (mut batch, options) = (Batch::new(&model), repetitive(30, 3).draft(&ngrams()));
        let added =
            Vec::from_iter((0..jobs).map(|_| batch.add(model.session(), &prompt(), &options)));
        let mut pieces = Vec::new();
        while batch.is_running() {
            let own = batch.step().into_iter().filter(|(job, _)| Some(job) == added.last());
            pieces.extend(own.map(|(_, piece)| piece.unwrap()));
        }
        let Answer { text, usage, .. } = Answer::of(&pieces);
        assert_eq!(text, expected);
        usage.drafted_tokens()
    });
    assert!(drafted[0] > drafted[1], "{drafted:?}");
}

#[test]
fn a_draft_model_is_used_for_as_long_as_it_is_right() {
    let (model, prompt) = (load("llama"), Prompt::text(letters(10, 1)));
    let options = greedy(80).ignore_eos(true);
    let expected = answer(&mut model.session(), &prompt, &options).text;
    let mut session = model.session();
    let usages = [tiny("llama"), TinyModel::new("llama", 99), tiny("lfm2")].map(|small| {
        let draft = Draft::model(&model, &quantized(small)).unwrap().min_chance(MIN_CHANCE);
        let found = answer(&mut session, &prompt, &options.clone().draft(&draft));
        assert_eq!(found.text, expected);
        found.usage
    });
    assert!(usages[0].accepted_tokens() > 35, "{usages:?}");
    // Guessing on regardless would waste three tokens in each of 80 passes.
    for wrong in &usages[1..] {
        assert!((1..80).contains(&(wrong.drafted_tokens() - wrong.accepted_tokens())), "{wrong:?}");
    }
}

#[test]
fn a_draft_model_needs_the_same_vocabulary() {
    let spellings = Vec::from_iter((0..siskin_tests::VOCABULARY_SIZE).map(|id| format!("w{id}")));
    let other = quantized(tiny("llama").set("tokenizer.ggml.tokens", spellings));
    let refusal = Draft::model(&load("llama"), &other).unwrap_err().to_string();
    assert!(refusal.contains("another vocabulary"), "{refusal}");
}
