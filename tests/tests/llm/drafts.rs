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

#[test]
fn a_least_chance_of_nan_is_the_default() {
    let model = load(KINDS_OF_MEMORY[0]);
    let [with_nan, by_default] = [ngrams().min_chance(f32::NAN), Draft::ngrams()].map(|draft| {
        let found = pieces(&mut model.session(), &prompt(), &repetitive(90, 1).draft(&draft));
        Answer::of(&found).usage.drafted_tokens()
    });
    assert!(with_nan == by_default && with_nan > 0, "{with_nan} against {by_default}");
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

/// A model that recites the alphabet: each letter is an axis, and its layers add nothing. Its draft
/// head finds the letter after the next in the hidden state, in the next token, or in neither.
fn reciter([of_token, of_hidden]: [f32; 2]) -> TinyModel {
    const WIDTH: usize = 64;
    let rows = |shift: u32| {
        move |at: usize| {
            f32::from((at / WIDTH) as u32 == byte_token(b'0') + shift + (at % WIDTH) as u32)
        }
    };
    let shape = [siskin_tests::VOCABULARY_SIZE, WIDTH];
    let mut model = tiny("qwen35")
        .tensor("token_embd.weight", &shape, rows(0))
        .tensor("output.weight", &shape, rows(1))
        .tensor("blk.3.nextn.eh_proj.weight", &[WIDTH, 2 * WIDTH], |at| {
            let (row, column) = (at / (2 * WIDTH), at % (2 * WIDTH));
            of_token * f32::from(column == row)
                + of_hidden * f32::from(column + 1 == WIDTH + row && row > 0)
        });
    for norm in ["output_norm", "blk.3.nextn.enorm", "blk.3.nextn.hnorm"] {
        model = model.fill(&format!("{norm}.weight"), &[WIDTH], 1.0);
    }
    for layer in 0..4 {
        let (mixer, inputs) = [("ssm_out", 64), ("attn_output", 128)][layer % 2];
        model = model.fill(&format!("blk.{layer}.{mixer}.weight"), &[WIDTH, inputs], 0.0);
        model = model.fill(&format!("blk.{layer}.ffn_down.weight"), &[WIDTH, 96], 0.0);
    }
    model
}

#[test]
fn a_draft_head_guesses_from_each_token_and_the_hidden_state_before_it() {
    let (prompt, options) = (Prompt::text("9".repeat(50) + "0"), greedy(40));
    let drafting = options.draft(&Draft::ngrams().min_chance(0.05));
    let guessed = |sources, loads: bool| {
        let model = builder().draft_head(loads).batch_size(20).open(reciter(sources).save());
        let Answer { text, usage, .. } = answer(&mut model.unwrap().session(), &prompt, &drafting);
        assert!(text.bytes().eq((b'1'..).take(40)), "{text}");
        [usage.drafted_tokens(), usage.accepted_tokens()]
    };
    // The n-grams guess wrongly at the one letter that has come before.
    for [drafted, accepted] in [[1.0, 0.0], [0.0, 1.0]].map(|sources| guessed(sources, true)) {
        assert!(accepted > 20 && drafted < accepted + 20, "{accepted} of {drafted}");
    }
    assert_eq!([guessed([0.0; 2], true)[1], guessed([1.0; 2], false)[1]], [0; 2]);
}

#[test]
fn a_draft_head_changes_no_answer_alone_or_in_a_batch() {
    let file = tiny("qwen35").save();
    let (plain, model) =
        (builder().open(&file).unwrap(), builder().draft_head(true).open(&file).unwrap());
    let (options, draft) = (greedy(60).ignore_eos(true), Draft::ngrams().min_chance(0.05));
    let (mut batch, mut pieces) = (Batch::new(&model), Vec::new());
    let prompts = [5, 70].map(|len| Prompt::text(letters(len, 2)));
    let jobs =
        prompts.each_ref().map(|it| batch.add(model.session(), it, &options.clone().draft(&draft)));
    while batch.is_running() {
        pieces.extend(batch.step());
    }
    for (job, prompt) in jobs.iter().zip(&prompts) {
        let own = pieces.iter().filter(|it| it.0 == *job).map(|it| it.1.clone().unwrap());
        let Answer { text, usage, .. } = Answer::of(&Vec::from_iter(own));
        assert_eq!(text, answer(&mut plain.session(), prompt, &options).text);
        assert!(usage.drafted_tokens() > 0);
    }
}
