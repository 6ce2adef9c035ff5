//! What embedding and reranking share: framing texts with special tokens, and batching them.

use siskin_ggml::Gguf;

use crate::error::check_cancel;
use crate::model::{History, Segment};
use crate::{Cancel, EncodeOptions, Error, ErrorKind, Model, ModelBuilder, ModelKind, Result};

#[derive(Clone, Debug)]
pub(super) struct Encoder {
    pub model: Model,
    /// The tokens that go before a text, after it, and between two.
    pub start: Vec<u32>,
    pub end: Vec<u32>,
    pub between: Vec<u32>,
    lowercases: bool,
}

impl Encoder {
    pub fn load(builder: &ModelBuilder, file: &Gguf, kind: ModelKind) -> Result<Self> {
        let model = builder.load_as(file, kind)?;
        let (tokenizer, key) = (model.tokenizer(), |name: &str| format!("tokenizer.ggml.{name}"));
        let id = |name: &str| file.get_opt::<u32>(&key(name));
        // Early files of BERT say only which tokens these are.
        let is_bert = file.get::<&str>(&key("model"))? == "bert";
        let separator = id("seperator_token_id")?.or(tokenizer.eos());
        let (start, end) = match is_bert {
            true => (id("cls_token_id")?.or(tokenizer.bos()), separator),
            false => {
                let adds_end = file.get_opt(&key("add_eos_token"))?.unwrap_or(false);
                (
                    tokenizer.bos().filter(|_| tokenizer.adds_bos()),
                    tokenizer.eos().filter(|_| adds_end),
                )
            }
        };
        let is_doubled = !is_bert && file.get_opt(&key("add_sep_token"))?.unwrap_or(false);
        let between = Vec::from_iter(end.into_iter().chain(separator.filter(|_| is_doubled)));
        let [start, end] = [start, end].map(Vec::from_iter);
        model
            .check_tokens(&[&start[..], &between].concat())
            .map_err(|error| error.about(file.name()))?;
        let lowercases =
            file.get_opt(&format!("{}.lowercase", model.info().architecture()))?.unwrap_or(false);
        Ok(Self { model, start, end, between, lowercases })
    }

    /// The tokens of a text alone. All of it stays text.
    pub fn tokenize(&self, text: &str, cancel: Option<&Cancel>) -> Result<Vec<u32>> {
        check_cancel(cancel)?;
        let lowered = self.lowercases.then(|| text.to_lowercase());
        self.model
            .tokenizer()
            .encode(lowered.as_deref().unwrap_or(text), &EncodeOptions::new().add_bos(false))
    }

    /// How many of an input's tokens are to be cut off, or else why it is refused.
    pub fn excess(&self, tokens: usize, framing: usize, may_cut: bool) -> Result<usize> {
        let limit = self.model.token_limit();
        if tokens > limit && (!may_cut || framing >= limit) {
            let message = format!(
                "it has {tokens} tokens, but the model reads at most {limit}; shorten it, or ask to truncate it"
            );
            return Err(Error::new(ErrorKind::PromptTooLong, message));
        }
        Ok(tokens.saturating_sub(limit))
    }

    /// One row for each input, none of which is empty. Inputs lie end to end in a pass, unpadded.
    pub fn run(&self, mut inputs: &[Vec<u32>], cancel: Option<&Cancel>) -> Result<Vec<f32>> {
        let mut rows = Vec::new();
        while let Some((first, rest)) = inputs.split_first() {
            check_cancel(cancel)?;
            let mut room = self.model.batch_size().checked_sub(first.len());
            let fits = |input: &&Vec<u32>| {
                room = room.and_then(|room| room.checked_sub(input.len()));
                room.is_some()
            };
            let mut count = 1 + rest.iter().take_while(fits).count();
            // A causal model has a KV cache, in which each input takes a page at least.
            loop {
                match self.pass(&inputs[..count], cancel, &mut rows) {
                    Err(error) if error.kind() == ErrorKind::OutOfMemory && count > 1 => count /= 2,
                    outcome => break outcome?,
                }
            }
            inputs = &inputs[count..];
        }
        self.model.cache().trim();
        Ok(rows)
    }

    fn pass(
        &self,
        inputs: &[Vec<u32>],
        cancel: Option<&Cancel>,
        rows: &mut Vec<f32>,
    ) -> Result<()> {
        let scales = self.model.default_scales();
        let mut histories = Vec::from_iter(inputs.iter().map(|_| History::default()));
        let segments = histories.iter_mut().zip(inputs);
        let segments = segments.map(|(history, tokens)| Segment {
            history,
            tokens,
            wanted: 1,
            scales: scales.values(),
            pictures: &[],
        });
        let mut network = self.model.network();
        let own = network.run(segments, cancel)?;
        self.model.check_logits(own)?;
        crate::resources::expect_room(size_of_val(own) + 4 * rows.len(), "for the results")?;
        rows.extend_from_slice(own);
        Ok(())
    }
}
