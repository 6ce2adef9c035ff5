//! Every sampler as it is defined: in f64, on a sorted copy of the vocabulary, with no short cuts.

use super::super::order::Kind;
use super::super::random::Random;
use super::{SamplerOrder, Sampling, TOKENIZER, sampler};

const VOCABULARY: u32 = 333;

struct Reference<'a> {
    asked: &'a Sampling,
    random: Random,
    mu: f64,
    /// Tokens and logits, likeliest first.
    left: Vec<(u32, f64)>,
}

fn value(value: Option<f32>) -> f64 {
    value.unwrap().into()
}

impl Reference<'_> {
    fn sample(&mut self, logits: &[f32], history: &[u32], banned: u32) -> u32 {
        self.left = (0..).zip(logits.iter().map(|&logit| logit.into())).collect();
        self.left.remove(banned as usize);
        let mut kinds = self.asked.samplers.clone().unwrap().0;
        if self.asked.mirostat != Some(0) {
            kinds.retain(|kind| [Kind::Penalties, Kind::Dry].contains(kind));
            kinds.push(Kind::Temperature);
        }
        for kind in kinds {
            self.sort();
            self.apply(kind, history);
        }
        self.sort();
        self.cut_for_mirostat();

        self.left.sort_by_key(|(token, _)| *token);
        let chances = self.chances();
        let drawn = count_until(&chances, self.random.fraction()) - 1;
        let error = -chances[drawn].log2() - value(self.asked.mirostat_tau);
        self.mu -= value(self.asked.mirostat_eta) * error;
        self.left[drawn].0
    }

    fn apply(&mut self, kind: Kind, history: &[u32]) {
        let (asked, chances, count) = (self.asked, self.chances(), self.left.len());
        let entropy: f64 = chances.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum();
        let min_keep = asked.min_keep.unwrap();
        match kind {
            Kind::Penalties => self.change(|token, logit| {
                let recent = history.iter().rev().take(asked.repeat_last_n.unwrap());
                let times = recent.filter(|&&other| other == token).count() as f64;
                let scaled = logit * value(asked.repeat_penalty).powf(-logit.signum());
                let amount = times * value(asked.frequency_penalty) + value(asked.presence_penalty);
                if times > 0.0 { scaled - amount } else { logit }
            }),
            Kind::Dry => self.change(|token, logit| logit - dry(asked, history, token)),
            Kind::TopNSigma if value(asked.top_n_sigma) > 0.0 => {
                let mean = |of: &dyn Fn(f64) -> f64| {
                    self.left.iter().map(|it| of(it.1)).sum::<f64>() / count as f64
                };
                let middle = mean(&|logit| logit);
                let sigma = mean(&|logit| (logit - middle).powi(2)).sqrt();
                let floor = self.left[0].1 - value(asked.top_n_sigma) * sigma;
                self.left.retain(|(_, logit)| *logit >= floor);
            }
            Kind::TopK if asked.top_k != Some(0) => self.left.truncate(asked.top_k.unwrap()),
            Kind::Typical if value(asked.typical_p) < 1.0 => {
                let mut both = Vec::from_iter(self.left.iter().copied().zip(chances));
                let distance = |p: f64| (-p.ln() - entropy).abs();
                both.sort_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
                let chances: Vec<f64>;
                (self.left, chances) = both.into_iter().unzip();
                self.left.truncate(count_until(&chances, value(asked.typical_p)).max(min_keep));
            }
            Kind::TopP if value(asked.top_p) < 1.0 => {
                self.left.truncate(count_until(&chances, value(asked.top_p)).max(min_keep));
            }
            Kind::MinP => {
                let kept = chances.partition_point(|p| p / chances[0] >= value(asked.min_p));
                self.left.truncate(kept.max(min_keep));
            }
            Kind::Xtc if value(asked.xtc_probability) > 0.0 => {
                let top = chances.partition_point(|&p| p >= value(asked.xtc_threshold));
                let (dropped, luck) = (top.saturating_sub(1), self.random.fraction());
                if luck < value(asked.xtc_probability) && count - dropped >= min_keep {
                    self.left.drain(..dropped);
                }
            }
            Kind::Temperature if count > 1 => {
                let (middle, range) = (value(asked.temperature), value(asked.dynatemp_range));
                let (low, high) = ((middle - range).max(0.0), middle + range);
                let share = (entropy / (count as f64).ln()).powf(value(asked.dynatemp_exponent));
                match low + (high - low) * share {
                    0.0 => self.left.truncate(1),
                    temperature => self.change(|_, logit| logit / temperature),
                }
            }
            _ => {}
        }
    }

    fn cut_for_mirostat(&mut self) {
        let chances = self.chances();
        let kept = match self.asked.mirostat {
            Some(1) => {
                let points = (1..chances.len().min(100)).map(|i| {
                    (((i + 1) as f64 / i as f64).ln(), self.left[i - 1].1 - self.left[i].1)
                });
                let s = points.clone().map(|(t, b)| t * b).sum::<f64>()
                    / points.map(|(t, _)| t * t).sum::<f64>();
                let k =
                    (s - 1.0) * 2f64.powf(self.mu) / (1.0 - f64::from(VOCABULARY).powf(1.0 - s));
                k.powf(1.0 / s) as usize
            }
            Some(2) => chances.partition_point(|p| -p.log2() <= self.mu),
            _ => usize::MAX,
        };
        self.left.truncate(kept.max(1));
    }

    fn change(&mut self, new: impl Fn(u32, f64) -> f64) {
        self.left.iter_mut().for_each(|(token, logit)| *logit = new(*token, *logit));
    }

    fn sort(&mut self) {
        self.left.sort_by(|a, b| b.1.partial_cmp(&a.1).unwrap().then(a.0.cmp(&b.0)));
    }

    fn chances(&self) -> Vec<f64> {
        let best = self.left.iter().map(|it| it.1).fold(f64::MIN, f64::max);
        let total: f64 = self.left.iter().map(|it| (it.1 - best).exp()).sum();
        self.left.iter().map(|it| (it.1 - best).exp() / total).collect()
    }
}

/// How many of the chances it takes to exceed `p`.
fn count_until(chances: &[f64], p: f64) -> usize {
    (1..chances.len()).find(|&n| chances[..n].iter().sum::<f64>() > p).unwrap_or(chances.len())
}

/// Tries every earlier place of `token`. The only breaker is the newline.
fn dry(asked: &Sampling, history: &[u32], token: u32) -> f64 {
    let recent = &history[history.len().saturating_sub(asked.dry_penalty_last_n.unwrap())..];
    let is_plain = |token: u32| !TOKENIZER.token_bytes(token).contains(&b'\n');
    let lengths =
        (1..recent.len()).filter(|&at| recent[at] == token && is_plain(token)).map(|at| {
            let pairs = recent[..at].iter().rev().zip(recent.iter().rev());
            pairs.take_while(|(a, b)| a == b && is_plain(**a)).count()
        });
    let excess = lengths.max().and_then(|it| it.checked_sub(asked.dry_allowed_length.unwrap()));
    excess.map_or(0.0, |n| value(asked.dry_multiplier) * value(asked.dry_base).powi(n as i32))
}

fn random_settings(random: &mut fastrand::Rng) -> Sampling {
    let mut letters: Vec<char> = "edskypmxt".chars().collect();
    if random.u8(..3) == 0 {
        random.shuffle(&mut letters);
        letters.truncate(random.usize(5..12));
    }
    Sampling::new()
        .seed(random.u64(..))
        .samplers(SamplerOrder::from_letters(&String::from_iter(letters)).unwrap())
        .temperature(random.choice([0.0, 0.25, 1.0, 2.0]).unwrap())
        .dynatemp_range(random.choice([0.0, 0.0, 0.5]).unwrap())
        .dynatemp_exponent(random.choice([0.5, 1.0]).unwrap())
        .top_k(random.choice([0, 1, 5, 40, 200, 1000]).unwrap())
        .top_p(random.choice([0.0, 0.437, 0.913, 1.0]).unwrap())
        .min_p(random.choice([0.0, 0.05, 0.5, 1.0]).unwrap())
        .top_n_sigma(random.choice([-1.0, 0.0, 0.7, 2.1]).unwrap())
        .typical_p(random.choice([0.213, 0.887, 1.0, 1.0]).unwrap())
        .min_keep(random.choice([0, 1, 3, 50]).unwrap())
        .xtc_probability(random.choice([0.0, 0.5, 1.0]).unwrap())
        .xtc_threshold(random.choice([0.013, 0.107]).unwrap())
        .repeat_last_n(random.usize(..50))
        .repeat_penalty(random.choice([0.5, 1.0, 2.0]).unwrap())
        .presence_penalty(random.choice([-4.0, 0.0, 0.75]).unwrap())
        .frequency_penalty(random.choice([0.0, 0.5]).unwrap())
        .dry_multiplier(random.choice([-2.0, 0.0, 0.75]).unwrap())
        .dry_base(random.choice([1.0, 1.5]).unwrap())
        .dry_allowed_length(random.usize(..4))
        .dry_penalty_last_n(random.choice([0, 9, usize::MAX]).unwrap())
        .dry_sequence_breakers(["\n"])
        .mirostat(random.choice([0, 0, 0, 1, 2]).unwrap())
        .mirostat_tau(random.choice([2.1, 5.0]).unwrap())
        .mirostat_eta(random.choice([0.1, 0.9]).unwrap())
}

#[test]
fn every_step_follows_its_definition() {
    let mut random = fastrand::Rng::with_seed(1);
    // Few tokens make many repeats.
    let common = [super::byte(b'\n'), 40, 40, 40, 41, 41, 41, 300];
    for _ in 0..500 {
        let asked = &random_settings(&mut random);
        let (seed, mu) = (asked.seed.unwrap(), 2.0 * value(asked.mirostat_tau));
        let mut reference = Reference { asked, random: Random(seed), mu, left: Vec::new() };
        let mut sampler = sampler(asked);
        let mut history = Vec::from_iter((0..40).map(|_| random.choice(common).unwrap()));
        for _ in 0..3 {
            // Quarters are exact in any precision, and give many ties.
            let mut logits =
                [0.0; VOCABULARY as usize].map(|_| f32::from(random.i8(-24..16)) / 4.0);
            common.iter().for_each(|&token| logits[token as usize] = 5.0);
            let banned = random.u32(..VOCABULARY);
            let expected = reference.sample(&logits, &history, banned);
            let found = sampler.sample(&logits, &history, &[banned], None).unwrap();
            assert_eq!(found, expected, "{asked:?}");
            history.push(found);
        }
    }
}
