use siskin_ggml::GgufWriter;

use super::random::Random;
use super::*;
use crate::tokenizer::tests::fixtures::file;

fn sampler(sampling: &Sampling) -> Sampler {
    Sampler::new(sampling, &Sampling::new()).unwrap()
}

fn greedy() -> Sampling {
    Sampling::new().temperature(0.0)
}

/// Every step as it is defined, in f64, on a sorted copy of the vocabulary.
fn reference(asked: &Sampling, logits: &[f32], history: &[u32], banned: u32, fraction: f64) -> u32 {
    let value = |value: Option<f32>| f64::from(value.unwrap());
    let recent = &history[history.len() - asked.repeat_last_n.unwrap()..];
    let penalised = |(token, &logit): (u32, &f32)| {
        let count = recent.iter().filter(|&&other| other == token).count() as f64;
        let scaled =
            f64::from(logit) * value(asked.repeat_penalty).powf(-f64::from(logit.signum()));
        let lowered =
            scaled - count * value(asked.frequency_penalty) - value(asked.presence_penalty);
        (token, if count > 0.0 { lowered } else { f64::from(logit) })
    };
    let mut left: Vec<(u32, f64)> = (0..).zip(logits).map(penalised).collect();
    left.remove(banned as usize);
    left.sort_by(|a, b| b.1.total_cmp(&a.1));
    left.truncate(asked.top_k.filter(|&k| k > 0).unwrap_or(usize::MAX));

    let cumulative = |left: &[(u32, f64)], temperature: f64| -> Vec<f64> {
        let weights = left.iter().map(|(_, logit)| (logit / temperature).exp());
        let (total, mut sum): (f64, f64) = (weights.clone().sum(), 0.0);
        weights
            .map(|weight| {
                sum += weight;
                sum / total
            })
            .collect()
    };
    left.truncate(1 + cumulative(&left, 1.0).partition_point(|&sum| sum < value(asked.top_p)));
    let best = left[0].1;
    left.retain(|(_, logit)| (logit - best).exp() >= value(asked.min_p));
    left.sort_by_key(|(token, _)| *token);
    left[cumulative(&left, value(asked.temperature)).partition_point(|&sum| sum <= fraction)].0
}

#[test]
fn every_step_follows_its_definition() {
    let mut random = fastrand::Rng::with_seed(1);
    for seed in 0..400 {
        // Quarters are exact in any precision, and give many ties.
        let logits: Vec<f32> = (0..333).map(|_| f32::from(random.i8(-24..16)) / 4.0).collect();
        let history: Vec<u32> = (0..200).map(|_| random.u32(..333)).collect();
        let banned = random.u32(..333);
        let asked = Sampling::new()
            .seed(seed)
            .temperature(random.choice([0.3, 1.0, 2.0]).unwrap())
            .top_k(random.choice([0, 1, 5, 40, 200, 1000]).unwrap())
            .top_p(random.choice([0.0, 0.437, 0.913, 1.0]).unwrap())
            .min_p(random.choice([0.0, 0.05, 0.5, 1.0]).unwrap())
            .repeat_last_n(random.usize(..200))
            .repeat_penalty(random.choice([0.5, 1.0, 2.0]).unwrap())
            .presence_penalty(random.choice([-4.0, 0.0, 0.75]).unwrap())
            .frequency_penalty(random.choice([0.0, 0.5]).unwrap());
        let expected = reference(&asked, &logits, &history, banned, Random(seed).fraction());
        let found = sampler(&asked).sample(&logits, &history, &[banned], None).unwrap();
        assert_eq!(found, expected, "{asked:?}");
    }
}

#[test]
fn a_seed_gives_the_same_tokens_for_ever() {
    // The eighths in which SplitMix64's published numbers for this seed fall.
    let mut sampler = sampler(&Sampling::new().seed(1234567).top_p(1.0));
    let tokens = [(); 5].map(|()| sampler.sample(&[0.0; 8], &[], &[], None).unwrap());
    assert_eq!(tokens, [2, 1, 4, 1, 7]);
}

#[test]
fn greedy_takes_the_first_of_the_best_after_penalties() {
    let logits = [1.0, 3.0, 3.0, f32::NEG_INFINITY, 2.0];
    assert_eq!(sampler(&greedy()).sample(&logits, &[1], &[], None).unwrap(), 1);
    assert_eq!(sampler(&greedy()).sample(&logits, &[], &[2, 1], None).unwrap(), 4);
    assert_eq!(sampler(&greedy().repeat_penalty(1.1)).sample(&logits, &[1], &[], None).unwrap(), 2);
    assert_eq!(
        sampler(&Sampling::new().temperature(1e-44)).sample(&logits[2..], &[], &[], None).unwrap(),
        0
    );
    assert!(sampler(&greedy()).sample(&logits, &[], &[0, 1, 2, 4], None).is_err());
}

#[test]
fn a_mask_acts_as_if_the_other_tokens_had_no_chance() {
    let mut random = fastrand::Rng::with_seed(2);
    for seed in 0..100 {
        let logits: Vec<f32> = (0..333).map(|_| random.f32() * 8.0).collect();
        // It is shorter than the logits, which may have padding.
        let mask: Vec<u32> = (0..10).map(|word| random.u32(1..) * (word % 3).min(1)).collect();
        let is_allowed =
            |id: usize| mask.get(id / 32).is_some_and(|bits| bits >> (id % 32) & 1 == 1);
        let masked = (0..333).map(|id| if is_allowed(id) { logits[id] } else { f32::NEG_INFINITY });
        let asked = Sampling::new().seed(seed).presence_penalty(-9.0);
        let history = [random.u32(..333), random.u32(..333)];
        assert_eq!(
            sampler(&asked).sample(&logits, &history, &[], Some(&mask)).unwrap(),
            sampler(&asked).sample(&Vec::from_iter(masked), &history, &[], None).unwrap(),
        );
    }
}

#[test]
fn a_bias_comes_before_the_penalties() {
    let choose = |asked: Sampling| sampler(&asked).sample(&[1.0, 3.0, 2.0], &[0, 1], &[], None);
    assert_eq!(choose(greedy().logit_bias(0, 2.5)).unwrap(), 0);
    assert_eq!(choose(greedy().logit_bias(0, 2.5).repeat_penalty(2.0)).unwrap(), 2);
    let banned = greedy().logit_bias(1, f32::NEG_INFINITY).presence_penalty(-0.5);
    assert_eq!(choose(banned).unwrap(), 2);
}

#[test]
fn logprobs_are_the_models_own() {
    let logits = [0.1f32, 0.4, 0.2, 0.3].map(|chance| chance.ln() + 100.0);
    let found = sampler(&Sampling::new().top_k(1)).logprob(&logits, 0, 2).unwrap();
    let all = [&found].into_iter().chain(found.alternatives());
    let percents = Vec::from_iter(all.map(|it| (it.token(), (it.value().exp() * 100.0).round())));
    assert_eq!(percents, [(0, 10.0), (1, 40.0), (3, 30.0)]);
}

#[test]
fn nan_is_an_error_wherever_it_is() {
    for (place, sampling) in [(0, greedy()), (299, greedy()), (200, Sampling::new())] {
        let mut logits = [0.0; 300];
        logits[place] = f32::NAN;
        let error = sampler(&sampling).sample(&logits, &[], &[200], None).unwrap_err();
        assert!(error.to_string().contains("NaN"));
    }
}

#[test]
fn values_out_of_range_are_refused() {
    let new = Sampling::new;
    for (sampling, name) in [
        (new().temperature(-1.0), "temperature"),
        (new().temperature(f32::NAN), "temperature"),
        (new().top_p(-0.5), "top-p"),
        (new().min_p(1.5), "min-p"),
        (new().repeat_penalty(0.0), "repeat"),
        (new().presence_penalty(f32::INFINITY), "presence"),
        (new().frequency_penalty(f32::NAN), "frequency"),
        (new().logit_bias(0, f32::INFINITY), "bias"),
    ] {
        assert!(Sampler::new(&sampling, &new()).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn a_file_gives_defaults_that_the_caller_may_override() {
    let mut keys = GgufWriter::new();
    keys.set("general.sampling.temp", 0.6f32).set("general.sampling.top_k", 1i32);
    keys.set("general.sampling.penalty_last_n", -1i32);
    let defaults = Sampling::from_gguf(&file(&keys));
    assert_eq!(defaults, Sampling::new().temperature(0.6).top_k(1).repeat_last_n(usize::MAX));

    let first = |asked: Sampling| {
        Sampler::new(&asked.seed(1234567), &defaults)
            .unwrap()
            .sample(&[0.0; 8], &[], &[], None)
            .unwrap()
    };
    assert_eq!((first(Sampling::new()), first(Sampling::new().top_k(0))), (0, 2));
    keys.set("general.sampling.top_p", 95f32);
    assert_eq!(Sampling::from_gguf(&file(&keys)), Sampling::new());
}
