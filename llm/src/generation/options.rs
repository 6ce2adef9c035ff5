//! What to generate, and when to stop.

use siskin_ggml::Cancel;

use crate::{Draft, Grammar, JsonSchema, Sampling};

/// Settings for one answer.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GenerateOptions {
    pub(super) max_tokens: Option<usize>,
    pub(super) stops: Vec<String>,
    pub(super) sampling: Sampling,
    pub(super) ignore_eos: bool,
    pub(super) control_tokens: bool,
    pub(super) split_reasoning: bool,
    pub(super) schema: Option<JsonSchema>,
    pub(super) grammar: Option<Grammar>,
    pub(super) logprobs: Option<usize>,
    pub(super) prompt_logprobs: Option<usize>,
    pub(super) choice: u64,
    pub(super) draft: Option<Draft>,
    pub(super) adapter_scales: Option<Vec<f32>>,
    pub(super) cancel: Option<Cancel>,
}

impl GenerateOptions {
    /// The model's own sampling, until it ends its answer or the context is full.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops after this many tokens. With 0, the prompt is only read, ready for a later call.
    #[doc(alias = "n_predict")]
    pub fn max_tokens(self, tokens: usize) -> Self {
        Self { max_tokens: Some(tokens), ..self }
    }

    /// Adds a string that ends the answer, and is left out of it. An empty one is ignored.
    pub fn stop(mut self, text: impl Into<String>) -> Self {
        self.stops.extend(Some(text.into()).filter(|text| !text.is_empty()));
        self
    }

    /// How tokens are chosen. What it leaves unset comes from the model's file.
    pub fn sampling(self, sampling: Sampling) -> Self {
        Self { sampling, ..self }
    }

    /// Never chooses a token that would end the answer.
    pub fn ignore_eos(self, ignore: bool) -> Self {
        Self { ignore_eos: ignore, ..self }
    }

    /// Spells out control tokens, which otherwise give no text. End tokens never do.
    pub fn control_tokens(self, spell: bool) -> Self {
        Self { control_tokens: spell, ..self }
    }

    /// Moves the model's thinking out of the text, into [`Piece::reasoning`](crate::Piece::reasoning).
    pub fn split_reasoning(self, split: bool) -> Self {
        Self { split_reasoning: split, ..self }
    }

    /// Makes the text JSON that fits a schema. It is whole if the answer finishes with
    /// [`EndToken`](crate::Finish::EndToken), and otherwise was cut short. A whole value that does
    /// not fit gives an [`InvalidAnswer`](crate::ErrorKind::InvalidAnswer) in place of its last piece.
    ///
    /// A model may still think first, and its thoughts are always split from the text. Stop strings
    /// and [`ignore_eos`](Self::ignore_eos) do not apply.
    pub fn json_schema(self, schema: &JsonSchema) -> Self {
        Self { schema: Some(schema.clone()), ..self }
    }

    /// Makes the whole answer fit a grammar, so a model thinks only where that lets it, and then in
    /// the text. It cannot go with a schema, or with tools.
    #[doc(alias = "GBNF")]
    pub fn grammar(self, grammar: &Grammar) -> Self {
        Self { grammar: Some(grammar.clone()), ..self }
    }

    /// Says which of several answers to one prompt this is, from 0. With one
    /// [seed](Sampling::seed), each then has random numbers of its own.
    #[doc(alias = "n")]
    pub fn choice(self, index: usize) -> Self {
        Self { choice: index as u64, ..self }
    }

    /// Gives [`Piece::prompt_logprobs`](crate::Piece::prompt_logprobs), each with this many
    /// alternatives. All of the prompt is then read, whatever is cached. It may hold no picture.
    #[doc(alias = "echo")]
    pub fn prompt_logprobs(self, alternatives: usize) -> Self {
        Self { prompt_logprobs: Some(alternatives), ..self }
    }

    /// Gives [`Piece::logprobs`](crate::Piece::logprobs), each with this many alternatives.
    pub fn logprobs(self, alternatives: usize) -> Self {
        Self { logprobs: Some(alternatives), ..self }
    }

    /// Guesses tokens ahead, to check several in one pass. A piece may then have several tokens.
    pub fn draft(self, draft: &Draft) -> Self {
        Self { draft: Some(draft.clone()), ..self }
    }

    /// How strongly each of the model's [adapters](crate::Model::adapters) applies to this answer, in
    /// place of [the session's scales](crate::Session::set_adapter_scales). Those past the end get 0.
    #[doc(alias = "LoRA")]
    pub fn adapter_scales(self, scales: &[f32]) -> Self {
        Self { adapter_scales: Some(scales.into()), ..self }
    }

    /// A flag that any thread may raise to end the answer, even in the middle of a long prompt.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }
}
