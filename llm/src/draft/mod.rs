//! Speculative decoding: guessing the next tokens, so that one pass can check several.
//!
//! The guesses are the draft. Every token is still sampled from the model's own logits. If it
//! equals the drafted one, that is accepted, and the logits after it have been computed already.
//!
//! A guess is made while its chance of being used is greater than its cost. Both are estimated from
//! counts and never from a clock, so that a run is reproducible.

mod acceptance;
mod cost;
mod draft_head;
mod draft_model;
mod ngrams;

use self::cost::Cost;
use self::draft_head::DraftHead;
use self::draft_model::DraftModel;
use self::ngrams::Ngrams;
use crate::network::is_picture;
use crate::{Error, Model, Result, Session};

/// A sliding-window KV cache can always be rewound by 64 tokens, and no more.
const MOST_TOKENS: usize = 63;

/// How to guess the next tokens, for [`GenerateOptions::draft`](crate::GenerateOptions::draft).
///
/// A pass over several tokens takes little longer than over one, so right guesses make an answer
/// faster. Its tokens are sampled exactly as without them. Guessing stops while it does not pay.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "speculative decoding")]
pub struct Draft {
    model: Option<Model>,
    max_tokens: usize,
    min_chance: Option<f32>,
}

impl Draft {
    /// Guesses that text which has begun to repeat the context will go on doing so. Where nothing
    /// repeats, it asks the model's [draft head](crate::ModelBuilder::draft_head), if that is loaded.
    #[doc(alias = "prompt lookup")]
    pub fn ngrams() -> Self {
        Self { model: None, max_tokens: 15, min_chance: None }
    }

    /// As [`ngrams`](Self::ngrams), but where nothing repeats, asks a much smaller model with the
    /// same vocabulary. Load it on the target's [`Context`](crate::Context), to share its threads.
    pub fn model(target: &Model, small: &Model) -> Result<Self> {
        let (ours, theirs) = (target.tokenizer(), small.tokenizer());
        // Models of one family pad their vocabularies to different sizes.
        let size = ours.vocabulary_size().min(theirs.vocabulary_size()) as u32;
        if let Some(token) = (0..size).find(|&id| ours.spelling(id) != theirs.spelling(id)) {
            let [ours, theirs] = [ours, theirs].map(|it| it.spelling(token).unwrap_or_default());
            let message = format!(
                "the draft model has another vocabulary (token {token} is {theirs:?}, not \
                 {ours:?}); choose a small model of the same family"
            );
            return Err(Error::invalid_input(message));
        }
        if !DraftModel::new(target, small, row_cost(target)).length.could_pay() {
            log::warn!("the draft model is too large to save time on this CPU, and may go unused");
        }
        Ok(Self { model: Some(small.clone()), ..Self::ngrams() })
    }

    /// The most tokens to guess for one pass, up to 63. The default is 15.
    pub fn max_tokens(self, tokens: usize) -> Self {
        Self { max_tokens: tokens.min(MOST_TOKENS), ..self }
    }

    /// Guesses a token only if its chance of being used is above this. That pays when it is the
    /// share of a pass that one more token adds, which the default estimates for the model and CPU.
    /// It is kept from 0.01 to 1, and NaN stands for the default.
    pub fn min_chance(self, chance: f32) -> Self {
        Self { min_chance: (!chance.is_nan()).then(|| chance.clamp(0.01, 1.0)), ..self }
    }
}

/// What one more row adds to a pass of one row, as a share of it, with something to spare.
fn row_cost(model: &Model) -> f32 {
    let cost = model.context().extra_token_cost();
    // In a MoE model, each row has experts of its own to read.
    if model.info().has_experts() { cost.max(0.6) } else { cost }
}

/// Drafts the tokens of one answer.
pub(crate) struct Drafter {
    row_cost: f32,
    max_tokens: usize,
    ngrams: Ngrams,
    draft_model: Option<DraftModel>,
    /// Unused if there is a draft model.
    draft_head: Option<DraftHead>,
}

impl Drafter {
    pub fn new(draft: &Draft, target: &Model, prompt: &[u32]) -> Self {
        let row_cost = draft.min_chance.unwrap_or_else(|| row_cost(target));
        Self {
            row_cost,
            max_tokens: draft.max_tokens,
            ngrams: Ngrams::new(prompt),
            draft_model: draft.model.as_ref().map(|small| DraftModel::new(target, small, row_cost)),
            draft_head: DraftHead::new(target, row_cost).filter(|_| draft.model.is_none()),
        }
    }

    /// Up to `most` tokens that may follow the session's, for a pass that has `rows` without them.
    pub fn guess(&mut self, session: &mut Session, most: usize, rows: usize) -> Result<Vec<u32>> {
        // The more rows share the reading of the weights, the nearer a guess comes to costing as
        // much as a token that is certain.
        let undone = session.unread() - 1;
        let others = (rows - undone - 1) as f32;
        let row = self.row_cost * (others + 1.0) / (1.0 + self.row_cost * others);
        let cost =
            Cost { row, guess: 0.0, undone: (!session.is_rewindable()).then_some(undone + 1) };
        let most = most.min(self.max_tokens).min(MOST_TOKENS.saturating_sub(undone));
        let mut guesses = self.ngrams.guess(session.tokens(), most, cost);
        guesses.truncate(guesses.iter().take_while(|&&token| !is_picture(token)).count());
        match (&mut self.draft_model, &mut self.draft_head) {
            (Some(draft_model), _) if guesses.is_empty() => draft_model.guess(session, most, cost),
            (_, Some(head)) if guesses.is_empty() => Ok(head.guess(session, most, cost)),
            _ => Ok(guesses),
        }
    }

    /// Takes the hidden states of the tokens that a pass has just read, if the model gives them.
    pub fn note_hidden(&mut self, session: &Session, hidden: &[f32]) {
        if let Some(head) = &mut self.draft_head {
            let width = session.model().info().width();
            head.note(width, session.read() - hidden.len() / width, hidden);
        }
    }

    /// Must follow each pass, once the session holds no guess.
    pub fn after_sampling(&mut self, session: &Session) {
        self.draft_head.iter_mut().for_each(|head| head.keep_up(session));
    }

    /// Learns from the last of `tokens`, which has just been chosen.
    pub fn observe(&mut self, tokens: &[u32]) {
        self.ngrams.observe(tokens);
        let of_model = self.draft_model.as_mut().map(|draft_model| &mut draft_model.length);
        let length = of_model.or(self.draft_head.as_mut().map(|head| &mut head.length));
        if let (Some(length), Some(&token)) = (length, tokens.last()) {
            length.observe(token);
        }
    }
}
