mod reference;

use std::sync::{Arc, LazyLock};

use siskin_ggml::GgufWriter;

use super::*;
use crate::Tokenizer;
use crate::tokenizer::tests::fixtures::{IM_START, file, keys, load};

static TOKENIZER: LazyLock<Arc<Tokenizer>> =
    LazyLock::new(|| Arc::new(load(&keys("gpt2", "gpt-2", &[]))));

/// The bytes follow the vocabulary's seven special tokens.
fn byte(byte: u8) -> u32 {
    7 + u32::from(byte)
}

fn sampler(sampling: &Sampling) -> Sampler {
    Sampler::new(sampling, &Sampling::new(), &TOKENIZER).unwrap()
}

fn greedy() -> Sampling {
    Sampling::new().temperature(0.0)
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
        (new().typical_p(1.5), "typical"),
        (new().top_n_sigma(f32::NAN), "sigma"),
        (new().xtc_probability(2.0), "XTC probability"),
        (new().xtc_threshold(-1.0), "XTC threshold"),
        (new().dynatemp_range(f32::INFINITY), "dynatemp range"),
        (new().dynatemp_exponent(-1.0), "dynatemp exponent"),
        (new().dry_multiplier(f32::NAN), "DRY multiplier"),
        (new().dry_multiplier(1.0).dry_base(0.5), "DRY base"),
        (new().mirostat(3), "mirostat"),
        (new().mirostat_tau(-1.0), "tau"),
        (new().mirostat_eta(f32::NAN), "eta"),
    ] {
        assert!(
            Sampler::new(&sampling, &new(), &TOKENIZER).unwrap_err().to_string().contains(name)
        );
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
        Sampler::new(&asked.seed(1234567), &defaults, &TOKENIZER)
            .unwrap()
            .sample(&[0.0; 8], &[], &[], None)
            .unwrap()
    };
    assert_eq!((first(Sampling::new()), first(Sampling::new().top_k(0))), (0, 2));
    keys.set("general.sampling.top_p", 95f32);
    assert_eq!(Sampling::from_gguf(&file(&keys)), Sampling::new());
}

#[test]
fn a_file_may_choose_the_samplers() {
    let mut keys = GgufWriter::new();
    keys.set("general.sampling.sequence", "xtc;temperature").set("general.sampling.mirostat", 2i32);
    keys.set("general.sampling.xtc_probability", 0.5f32);
    let order = SamplerOrder::from_letters("xt").unwrap();
    let expected = Sampling::new().samplers(order).mirostat(2).xtc_probability(0.5);
    assert_eq!(Sampling::new().or_file(&Sampling::from_gguf(&file(&keys))), expected);
}

#[test]
fn tokens_that_a_file_suppresses_are_never_chosen() {
    let mut keys = GgufWriter::new();
    keys.set("tokenizer.ggml.suppress_tokens", vec![2i32, -1, 0, 9999]);
    // They hold even where the file's other advice is ignored.
    keys.set("general.sampling.top_p", 95f32);
    let defaults = Sampling::from_gguf(&file(&keys));
    let new = Sampling::new;
    for asked in [greedy(), new().logit_bias(0, 99.0), new().mirostat(2), new().min_keep(3)] {
        let mut sampler = Sampler::new(&asked, &defaults, &TOKENIZER).unwrap();
        assert_eq!(sampler.sample(&[9.0, -9.0, 9.0], &[], &[], None).unwrap(), 1);
    }
}

#[test]
fn dry_stops_at_a_breaker_however_it_is_cut_into_tokens() {
    let repeats = |earlier: &[u32], breaker: &str| {
        let mut logits = [0.0; 300];
        logits[byte(b'z') as usize] = 1.0;
        let history = [earlier, &[byte(b'z')], earlier].concat();
        let asked = greedy().dry_multiplier(2.0).dry_sequence_breakers([breaker]);
        sampler(&asked).sample(&logits, &history, &[], None).unwrap() == byte(b'z')
    };
    let letters = b"abcd".map(byte);
    for (breaker, is_free) in [("", false), ("ab", false), ("bc", true), ("ac", false), ("z", true)]
    {
        assert_eq!(repeats(&letters, breaker), is_free, "{breaker}");
    }
    assert!(repeats(&[byte(b'a'), IM_START, byte(b'b')], "im_start"));
}

#[test]
fn extreme_settings_still_choose_a_token() {
    let logits = [3.0, -2.0, 0.0, f32::MAX, f32::MIN, f32::NEG_INFINITY];
    let mut random = fastrand::Rng::with_seed(3);
    for seed in 0..500 {
        let mut letters: Vec<char> = "edskypmxt".chars().collect();
        random.shuffle(&mut letters);
        let mut size = || random.choice([1e-37, 1.0, f32::MAX]).unwrap();
        let asked = Sampling::new()
            .seed(seed)
            .samplers(SamplerOrder::from_letters(&String::from_iter(letters)).unwrap())
            .temperature(size())
            .dynatemp_range(size())
            .dynatemp_exponent(size())
            .repeat_penalty(size())
            .frequency_penalty(size())
            .presence_penalty(-size())
            .top_n_sigma(size())
            .typical_p(0.5)
            .xtc_probability(0.5)
            .xtc_threshold(0.0)
            .min_keep(seed as usize % 8)
            .dry_multiplier(size())
            .dry_base(size().max(1.0))
            .mirostat((seed % 3) as u8)
            .mirostat_tau(size())
            .mirostat_eta(size());
        let mut sampler = sampler(&asked);
        for token in 0..6 {
            assert!(sampler.sample(&logits, &[token; 9], &[], None).unwrap() < 5, "{asked:?}");
        }
    }
}

#[test]
fn samplers_go_by_names_or_letters() {
    let names = "Penalties;dry;top-n-sigma;topk;typical_p;tfs_z;nucleus;min_p;xtc;temp;adaptive_p;";
    assert_eq!(SamplerOrder::from_names(names.split(';')).unwrap(), SamplerOrder::default());
    assert_eq!(SamplerOrder::from_letters("edskypmxta").unwrap(), SamplerOrder::default());
    for (order, cause) in [
        (SamplerOrder::from_names(["top_k", "infill"]), "\"infill\" is not supported"),
        (SamplerOrder::from_letters("kq"), "\"q\" is not supported"),
        (SamplerOrder::from_names(["temp", "temperature"]), "twice"),
    ] {
        assert!(order.unwrap_err().to_string().contains(cause), "{cause}");
    }
}
