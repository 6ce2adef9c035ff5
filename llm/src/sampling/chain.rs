//! From settings to the steps that they ask for.

use std::sync::Arc;

use super::Sampling;
use super::candidates::Candidates;
use super::dry::{Dry, USUAL_BREAKERS};
use super::order::Kind;
use super::penalties::{Penalties, Penalty};
use crate::Tokenizer;

// llama.cpp's defaults.
pub(super) const TEMPERATURE: f32 = 0.8;
pub(super) const TOP_K: usize = 40;
pub(super) const TOP_P: f32 = 0.95;
pub(super) const MIN_P: f32 = 0.05;

#[derive(Debug, Clone)]
pub(super) enum Step {
    Penalties(Penalties),
    Dry(Dry),
    TopNSigma(f32),
    TopK(usize),
    Typical(f32),
    /// Top-p and then min-p, which are faster together.
    Likely {
        top_p: f32,
        min_p: f32,
    },
    Xtc {
        probability: f32,
        threshold: f32,
    },
    Temperature(Temperature),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Temperature {
    middle: f32,
    range: f32,
    exponent: f32,
}

/// The steps that have any effect, in order. What `settings` leaves unset is llama.cpp's default.
pub(super) fn steps(settings: &Sampling, tokenizer: &Arc<Tokenizer>) -> Vec<Step> {
    let mut kinds = settings.samplers.clone().unwrap_or_default().0;
    if settings.mirostat.is_some_and(|version| version > 0) {
        // Mirostat takes the place of the filters.
        kinds.retain(|kind| matches!(kind, Kind::Penalties | Kind::Dry));
        kinds.push(Kind::Temperature);
    }
    let mut steps = Vec::new();
    for step in kinds.into_iter().map(|kind| Step::new(kind, settings, tokenizer)) {
        match (steps.last_mut(), step) {
            (_, step) if !step.is_on() => {}
            (Some(Step::Likely { min_p: first, .. }), Step::Likely { top_p: 1.0, min_p }) => {
                *first = min_p;
            }
            (_, Step::Temperature(Temperature { middle: 0.0, range: 0.0, .. })) => {
                while steps.pop_if(|step| step.keeps_the_likeliest()).is_some() {}
                steps.push(Step::TopK(1));
                break;
            }
            (_, step) => steps.push(step),
        }
    }
    steps
}

impl Step {
    fn new(kind: Kind, settings: &Sampling, tokenizer: &Arc<Tokenizer>) -> Self {
        match kind {
            Kind::Penalties => Self::Penalties(Penalties {
                last_n: settings.repeat_last_n.unwrap_or(64),
                repeat: settings.repeat_penalty.unwrap_or(1.0),
                presence: settings.presence_penalty.unwrap_or(0.0),
                frequency: settings.frequency_penalty.unwrap_or(0.0),
            }),
            Kind::Dry => Self::Dry(Dry {
                multiplier: settings.dry_multiplier.unwrap_or(0.0),
                base: settings.dry_base.unwrap_or(1.75),
                allowed_length: settings.dry_allowed_length.unwrap_or(2),
                last_n: settings.dry_penalty_last_n.unwrap_or(64),
                breakers: (settings.dry_sequence_breakers.clone())
                    .unwrap_or_else(|| USUAL_BREAKERS.map(String::from).into()),
                tokenizer: Arc::clone(tokenizer),
            }),
            Kind::TopNSigma => Self::TopNSigma(settings.top_n_sigma.unwrap_or(0.0)),
            Kind::TopK => Self::TopK(settings.top_k.unwrap_or(TOP_K)),
            Kind::Typical => Self::Typical(settings.typical_p.unwrap_or(1.0)),
            Kind::TopP => Self::Likely { top_p: settings.top_p.unwrap_or(TOP_P), min_p: 0.0 },
            Kind::MinP => Self::Likely { top_p: 1.0, min_p: settings.min_p.unwrap_or(MIN_P) },
            Kind::Xtc => Self::Xtc {
                probability: settings.xtc_probability.unwrap_or(0.0),
                threshold: settings.xtc_threshold.unwrap_or(0.1),
            },
            Kind::Temperature => Self::Temperature(Temperature {
                middle: settings.temperature.unwrap_or(TEMPERATURE),
                range: settings.dynatemp_range.unwrap_or(0.0).max(0.0),
                exponent: settings.dynatemp_exponent.unwrap_or(1.0),
            }),
        }
    }

    /// The tokens that this step penalises after `history`, if it is a penalty.
    pub fn penalties(&self, history: &[u32]) -> Vec<(u32, Penalty)> {
        match self {
            Self::Penalties(penalties) => penalties.after(history),
            Self::Dry(dry) => dry.after(history),
            _ => Vec::new(),
        }
    }

    pub fn is_penalty(&self) -> bool {
        matches!(self, Self::Penalties(_) | Self::Dry(_))
    }

    fn is_on(&self) -> bool {
        match *self {
            Self::Penalties(ref penalties) => penalties.is_on(),
            Self::Dry(ref dry) => dry.multiplier != 0.0,
            Self::TopNSigma(n) => n > 0.0,
            Self::TopK(k) => k > 0,
            Self::Typical(p) => p < 1.0,
            Self::Likely { top_p, min_p } => top_p < 1.0 || min_p > 0.0,
            Self::Xtc { probability, threshold } => probability > 0.0 && threshold <= 0.5,
            Self::Temperature(_) => true,
        }
    }

    fn keeps_the_likeliest(&self) -> bool {
        matches!(self, Self::TopNSigma(_) | Self::TopK(_) | Self::Likely { .. })
    }
}

impl Temperature {
    /// With a range, it rises with the candidates' entropy, as a share of the most they could have.
    pub fn of(self, candidates: &Candidates) -> f32 {
        if self.range == 0.0 || candidates.len() == 1 {
            return self.middle;
        }
        let (middle, range) = (f64::from(self.middle), f64::from(self.range));
        let (low, high) = ((middle - range).max(0.0), middle + range);
        let share = (candidates.entropy() / (candidates.len() as f64).ln()).min(1.0);
        ((low + (high - low) * share.powf(self.exponent.into())) as f32).min(f32::MAX)
    }
}
