//! Several sessions in the same passes.

use std::collections::BTreeMap;

use siskin_llm::{Batch, Cancel, ErrorKind, Finish, GenerateOptions, Job, Piece, Prompt, Sampling};

use crate::support::*;

type Pieces = BTreeMap<Job, Vec<Piece>>;

/// Returns the jobs that gave a piece.
fn step(batch: &mut Batch, pieces: &mut Pieces) -> Vec<Job> {
    let note = |(job, piece): (Job, Result<Piece, _>)| {
        pieces.entry(job).or_default().push(piece.unwrap());
        job
    };
    batch.step().into_iter().map(note).collect()
}

fn finish(batch: &mut Batch, pieces: &mut Pieces) {
    while batch.is_running() {
        step(batch, pieces);
    }
}

#[test]
fn a_batch_gives_the_answers_of_single_runs() {
    let request = |(seed, length, tokens)| {
        let options =
            GenerateOptions::new().max_tokens(tokens).sampling(Sampling::new().seed(seed));
        (Prompt::text(letters(length, seed)), options)
    };
    let requests = [(1, 3, 9), (2, 37, 4), (3, 20, 6), (4, 1, 5)].map(request);
    for recipe in KINDS_OF_MEMORY.into_iter().chain(["qwen3moe", "mistral3", "gpt2"]) {
        let model = builder().batch_size(16).open(tiny(recipe).save()).unwrap();
        let (mut batch, mut pieces) = (Batch::new(&model), Pieces::new());
        // Each joins a step after the one before.
        let jobs = requests.each_ref().map(|(prompt, options)| {
            step(&mut batch, &mut pieces);
            batch.add(model.session(), prompt, options)
        });
        finish(&mut batch, &mut pieces);

        for (job, (prompt, options)) in jobs.into_iter().zip(&requests) {
            let mut alone = model.session();
            assert_eq!(Answer::of(&pieces[&job]).text, answer(&mut alone, prompt, options).text);
            assert_eq!(batch.remove(job).unwrap().tokens(), alone.tokens(), "{recipe}");
            assert!(batch.remove(job).is_none());
        }
    }
}

#[test]
fn a_long_prompt_holds_up_no_one() {
    let model = builder().batch_size(8).open(tiny("llama").save()).unwrap();
    let (mut batch, mut pieces) = (Batch::new(&model), Pieces::new());
    let long = batch.add(model.session(), &Prompt::text(letters(50, 1)), &greedy(1));
    let short = batch.add(model.session(), &Prompt::text("Hi"), &greedy(4));
    for _ in 0..4 {
        assert_eq!(step(&mut batch, &mut pieces), [short]);
    }
    finish(&mut batch, &mut pieces);
    assert_eq!(Answer::of(&pieces[&long]).usage.prompt_tokens(), 51);
}

#[test]
fn more_jobs_than_the_batch_size_take_turns() {
    let model = builder().batch_size(2).open(tiny("llama").save()).unwrap();
    let (mut batch, mut pieces) = (Batch::new(&model), Pieces::new());
    let jobs = [5, 6, 7, 8].map(|id| batch.add(model.session(), &Prompt::tokens([id]), &greedy(9)));
    for turn in 0..4 {
        assert_eq!(step(&mut batch, &mut pieces), jobs[turn % 2 * 2..][..2]);
    }
}

#[test]
fn a_job_that_fails_or_leaves_does_not_disturb_the_others() {
    let model = builder().batch_size(8).open(tiny("qwen35").save()).unwrap();
    let (mut batch, mut pieces, cancel) = (Batch::new(&model), Pieces::new(), Cancel::new());
    let (short, long) = (Prompt::text("Hi"), Prompt::text(letters(40, 1)));
    let steady = batch.add(model.session(), &short, &greedy(8));
    let cancelled = batch.add(model.session(), &long, &greedy(8).cancel(&cancel));
    let removed = batch.add(model.session(), &short, &greedy(8));
    for _ in 0..3 {
        step(&mut batch, &mut pieces);
    }
    cancel.cancel();
    batch.remove(removed).unwrap();

    let too_long = batch.add(model.session(), &Prompt::text(letters(600, 1)), &greedy(8));
    let foreign = batch.add(load("llama").session(), &short, &greedy(8));
    let mut errors = Vec::new();
    for (job, result) in batch.step() {
        match result {
            Ok(piece) => pieces.entry(job).or_default().push(piece),
            Err(error) => errors.push((job, error.kind())),
        }
    }
    assert_eq!(errors, [(too_long, ErrorKind::PromptTooLong), (foreign, ErrorKind::InvalidInput)]);
    finish(&mut batch, &mut pieces);

    let alone = |prompt| answer(&mut model.session(), prompt, &greedy(8)).text;
    assert_eq!(Answer::of(&pieces[&steady]).text, alone(&short));
    assert_eq!(Answer::of(&pieces[&cancelled]).finish, Finish::Cancelled);
    let resumed = answer(&mut batch.remove(cancelled).unwrap(), &long, &greedy(8));
    assert!((1..40).contains(&resumed.usage.cached_tokens()), "{resumed:?}");
    assert_eq!(resumed.text, alone(&long));
}

#[test]
fn a_job_has_a_seed_unless_it_was_refused() {
    let model = load("llama");
    let mut batch = Batch::new(&model);
    let seeds = [1, 99_999].map(|token| {
        let options =
            GenerateOptions::new().sampling(Sampling::new().seed(7).logit_bias(token, 1.0));
        let job = batch.add(model.session(), &Prompt::text("a"), &options);
        batch.seed(job)
    });
    assert_eq!(seeds, [Some(7), None]);
}
