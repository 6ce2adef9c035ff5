//! How well a model predicts a text, measured as llama.cpp's `llama-perplexity` does.

use siskin_ggml::Cancel;

use crate::{EncodeOptions, Error, Model, Result};

/// The shortest window that has a token to score.
const MIN_WINDOW: usize = 3;

/// Settings for [`Model::perplexity`].
#[derive(Clone, Debug)]
#[must_use]
pub struct PerplexityOptions {
    window: usize,
    max_chunks: usize,
    cancel: Option<Cancel>,
}

impl PerplexityOptions {
    /// Windows of 512 tokens, over the whole text.
    pub fn new() -> Self {
        Self { window: 512, max_chunks: usize::MAX, cancel: None }
    }

    /// The number of tokens in a chunk. Only results with the same window can be compared.
    pub fn window(self, tokens: usize) -> Self {
        Self { window: tokens, ..self }
    }

    /// Scores no more than this many chunks.
    pub fn max_chunks(self, chunks: usize) -> Self {
        Self { max_chunks: chunks, ..self }
    }

    /// A flag that ends the measurement with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }
}

impl Default for PerplexityOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// The perplexity of the chunks scored so far.
#[derive(Clone, Copy, Debug)]
pub struct Perplexity {
    chunks: usize,
    total_chunks: usize,
    tokens: usize,
    sum: f64,
    sum_of_squares: f64,
}

impl Perplexity {
    /// e to the mean negative log-likelihood of the scored tokens. Lower is better.
    pub fn value(&self) -> f64 {
        self.mean().exp()
    }

    /// The standard error of [`Perplexity::value`].
    pub fn standard_error(&self) -> f64 {
        let count = self.tokens as f64;
        let variance = (self.sum_of_squares / count - self.mean().powi(2)).max(0.0);
        self.value() * (variance / (count - 1.0).max(1.0)).sqrt()
    }

    /// The number of chunks scored.
    pub fn chunks(&self) -> usize {
        self.chunks
    }

    /// The number of chunks that will have been scored at the end.
    pub fn total_chunks(&self) -> usize {
        self.total_chunks
    }

    /// The number of tokens scored.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    fn mean(&self) -> f64 {
        self.sum / self.tokens as f64
    }

    fn score(&mut self, logits: &[f32], actual: u32) {
        let peak = logits.iter().copied().fold(f32::MIN, f32::max);
        let total: f64 = logits.iter().map(|logit| f64::from((logit - peak).exp())).sum();
        let surprise = total.ln() - f64::from(logits[actual as usize] - peak);
        self.tokens += 1;
        self.sum += surprise;
        self.sum_of_squares += surprise * surprise;
    }
}

impl Model {
    /// Measures perplexity on a text, and calls `progress` after each chunk.
    ///
    /// The text's tokens are cut into chunks of one window each, and a remainder is dropped. Each
    /// chunk is read from an empty context, with BOS in place of its first token if the model uses
    /// one. Only the tokens past its middle are scored, so that each has some context.
    pub fn perplexity(
        &self,
        text: &str,
        options: &PerplexityOptions,
        mut progress: impl FnMut(&Perplexity),
    ) -> Result<Perplexity> {
        let refuse = |message: String| Err(Error::invalid_input(message));
        let (window, limit, tokenizer) = (options.window, self.context_size(), self.tokenizer());
        if !(MIN_WINDOW..=limit).contains(&window) {
            return refuse(format!("the window is {window} tokens, not {MIN_WINDOW} to {limit}"));
        }
        if options.max_chunks == 0 {
            return refuse("the number of chunks must be at least 1".into());
        }
        let mut tokens = tokenizer.encode(text, &EncodeOptions::new())?;
        if tokens.len() < window {
            return refuse(format!(
                "the text has {} tokens, fewer than a window of {window}; \
                 use a longer text or a smaller window",
                tokens.len()
            ));
        }

        let chunks = tokens.chunks_exact_mut(window).take(options.max_chunks);
        let total_chunks = chunks.len();
        let mut result =
            Perplexity { chunks: 0, total_chunks, tokens: 0, sum: 0.0, sum_of_squares: 0.0 };
        let mut session = self.session();
        for chunk in chunks {
            chunk[0] = tokenizer.bos().filter(|_| tokenizer.adds_bos()).unwrap_or(chunk[0]);
            let mut scored = chunk[window / 2 + 1..].iter();
            session.rewind(0);
            session.append(
                &chunk[..window - 1],
                scored.len(),
                options.cancel.as_ref(),
                |rows| {
                    for (logits, &actual) in rows.chunks(self.vocabulary_size()).zip(&mut scored) {
                        result.score(logits, actual);
                    }
                },
            )?;
            result.chunks += 1;
            progress(&result);
        }
        Ok(result)
    }
}
