//! How well a model predicts a text, measured as llama.cpp's `llama-perplexity` does.

use siskin_ggml::Cancel;

use crate::{EncodeOptions, Error, Model, Result};

/// The shortest window that has a token to score.
const MIN_WINDOW: usize = 3;

/// Settings for [`Model::perplexity`].
#[derive(Clone, Debug)]
#[must_use]
pub struct PerplexityOptions {
    pub(crate) window: usize,
    max_chunks: usize,
    pub(crate) cancel: Option<Cancel>,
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
    /// The sum of the divergences from a base model, and how often both favour the same token.
    comparison: Option<(f64, usize)>,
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

    /// The mean Kullback-Leibler divergence of the predictions from those of the base model, in nats,
    /// if [there is one](Model::divergence). It is 0 where they are the same.
    #[doc(alias = "KL")]
    pub fn divergence(&self) -> Option<f64> {
        self.comparison.map(|(sum, _)| sum / self.tokens as f64)
    }

    /// The share of the scored places at which the base model has the same likeliest token.
    pub fn agreement(&self) -> Option<f64> {
        self.comparison.map(|(_, same)| same as f64 / self.tokens as f64)
    }

    fn mean(&self) -> f64 {
        self.sum / self.tokens as f64
    }

    fn score(&mut self, logits: &[f32], base: Option<&[f32]>, actual: u32) {
        let (top, log_total) = normaliser(logits);
        if let Some(base) = base {
            let (base_top, base_total) = normaliser(base);
            let term = |(&base, &own): (&f32, &f32)| {
                f64::from((base - base_total as f32).exp())
                    * (f64::from(base - own) - base_total + log_total)
            };
            let (sum, same) = self.comparison.get_or_insert_default();
            *sum += base.iter().zip(logits).map(term).sum::<f64>();
            *same += usize::from(top == base_top);
        }
        let surprise = log_total - f64::from(logits[actual as usize]);
        self.tokens += 1;
        self.sum += surprise;
        self.sum_of_squares += surprise * surprise;
    }
}

/// The likeliest token, and the logarithm of the softmax's denominator.
fn normaliser(logits: &[f32]) -> (Option<usize>, f64) {
    let peak = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f64 = logits.iter().map(|logit| f64::from((logit - peak).exp())).sum();
    (logits.iter().position(|&logit| logit == peak), total.ln() + f64::from(peak))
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
        progress: impl FnMut(&Perplexity),
    ) -> Result<Perplexity> {
        self.score_text(None, text, options, progress)
    }

    /// Measures [perplexity](Self::perplexity), and also how far the predictions
    /// [diverge](Perplexity::divergence) from those of `base`, which is usually the same model in
    /// floats. The two must have one vocabulary.
    pub fn divergence(
        &self,
        base: &Self,
        text: &str,
        options: &PerplexityOptions,
        progress: impl FnMut(&Perplexity),
    ) -> Result<Perplexity> {
        let vocabulary =
            |it: &Self| (it.vocabulary_size(), it.identity().vocabulary(it.tokenizer()));
        if vocabulary(self) != vocabulary(base) {
            return Err(Error::invalid_input("the base model has another vocabulary"));
        }
        self.score_text(Some(base), text, options, progress)
    }

    fn score_text(
        &self,
        base: Option<&Self>,
        text: &str,
        options: &PerplexityOptions,
        mut progress: impl FnMut(&Perplexity),
    ) -> Result<Perplexity> {
        let (chunks, window) = (self.chunks(text, options)?, options.window);
        let (total_chunks, width) = (chunks.len(), self.vocabulary_size());
        let mut result = Perplexity {
            chunks: 0,
            total_chunks,
            tokens: 0,
            sum: 0.0,
            sum_of_squares: 0.0,
            comparison: None,
        };
        let (mut session, mut base) = (self.session(), base.map(Self::session));
        for chunk in chunks {
            let (read, mut scored) = (&chunk[..window - 1], chunk[window / 2 + 1..].iter());
            base.iter_mut().chain([&mut session]).for_each(|session| session.rewind(0));
            let expected = base.as_mut().map(|base| base.eval(read, scored.len())).transpose()?;
            let mut expected = expected.iter().flat_map(|logits| logits.as_slice().chunks(width));
            session.append(read, scored.len(), options.cancel.as_ref(), |rows| {
                for (logits, &actual) in rows.chunks(width).zip(&mut scored) {
                    result.score(logits, expected.next(), actual);
                }
            })?;
            result.chunks += 1;
            progress(&result);
        }
        Ok(result)
    }

    /// A text's tokens, a window at a time.
    pub(crate) fn chunks(&self, text: &str, options: &PerplexityOptions) -> Result<Vec<Vec<u32>>> {
        let refuse = |message: String| Err(Error::invalid_input(message));
        let (window, limit, tokenizer) = (options.window, self.context_size(), self.tokenizer());
        if !(MIN_WINDOW..=limit).contains(&window) {
            return refuse(format!("the window is {window} tokens, not {MIN_WINDOW} to {limit}"));
        }
        if options.max_chunks == 0 {
            return refuse("the number of chunks must be at least 1".into());
        }
        let tokens = tokenizer.encode(text, &EncodeOptions::new())?;
        if tokens.len() < window {
            return refuse(format!(
                "the text has {} tokens, fewer than a window of {window}; \
                 use a longer text or a smaller window",
                tokens.len()
            ));
        }

        let bos = tokenizer.bos().filter(|_| tokenizer.adds_bos());
        let chunks = tokens.chunks_exact(window).take(options.max_chunks);
        Ok(chunks.map(|chunk| [&[bos.unwrap_or(chunk[0])], &chunk[1..]].concat()).collect())
    }
}
