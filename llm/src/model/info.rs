//! What can be known of a model without loading it.

use siskin_ggml::{CacheType, Gguf};

use crate::network::{LayerState, NetworkSpec};
use crate::{Error, ErrorKind, Result, Tokenizer};

/// A model's family, its sizes and the memory that it needs.
#[derive(Clone, Debug)]
pub struct ModelInfo {
    architecture: &'static str,
    width: usize,
    vocabulary_size: usize,
    output_len: usize,
    trained_context: usize,
    parameters: u64,
    weight_bytes: u64,
    has_experts: bool,
    draft_head_bytes: Option<u64>,
    layers: Vec<LayerState>,
}

impl ModelInfo {
    /// Checks a file's keys, tensors and vocabulary, without reading its weights. An error says why
    /// the model cannot run.
    pub fn read(file: &Gguf) -> Result<Self> {
        let info = Self::new(&NetworkSpec::read(file, None)?);
        check_vocabulary(file, &Tokenizer::from_gguf(file)?, &info)?;
        Ok(info)
    }

    pub(super) fn new(spec: &NetworkSpec) -> Self {
        Self {
            architecture: spec.architecture,
            width: spec.width,
            vocabulary_size: spec.vocabulary_size(),
            output_len: spec.output_len(),
            trained_context: spec.trained_context,
            parameters: spec.parameters(),
            weight_bytes: spec.weight_bytes(),
            has_experts: spec.has_experts(),
            draft_head_bytes: spec.draft_head_bytes(),
            layers: spec.layer_states(),
        }
    }

    /// The family. That of a model that generates is one of [`architectures`](crate::architectures).
    pub fn architecture(&self) -> &str {
        self.architecture
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        self.layers.len()
    }

    /// The length of a token's embedding.
    #[doc(alias("n_embd", "hidden_size"))]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The length of a row of logits.
    pub fn vocabulary_size(&self) -> usize {
        self.vocabulary_size
    }

    /// The longest context that the model was trained on, in tokens.
    pub fn trained_context(&self) -> usize {
        self.trained_context
    }

    /// The number of weights in use.
    pub fn parameters(&self) -> u64 {
        self.parameters
    }

    /// About how much memory the weights take. Tables that are only looked up stay in the file, and
    /// are not counted.
    pub fn weight_bytes(&self) -> u64 {
        self.weight_bytes
    }

    /// About how much memory a session's KV cache and recurrent state take once it holds `tokens`
    /// tokens and a checkpoint, at the default batch size.
    #[doc(alias = "KV cache")]
    pub fn state_bytes(&self, tokens: usize) -> u64 {
        self.state_bytes_with(tokens, CacheType::F16, CacheType::F16)
    }

    /// As [`state_bytes`](Self::state_bytes), with these [types](crate::ModelBuilder::cache_types).
    pub fn state_bytes_with(&self, tokens: usize, keys: CacheType, values: CacheType) -> u64 {
        self.layers
            .iter()
            .map(|state| state.bytes(tokens, [keys, values]))
            .fold(0, u64::saturating_add)
    }

    /// The length of a row of logits, or of what is pooled.
    pub(crate) fn output_len(&self) -> usize {
        self.output_len
    }

    pub(crate) fn has_experts(&self) -> bool {
        self.has_experts
    }

    /// The weights that a pass of the draft head reads, if that has been loaded.
    pub(crate) fn draft_head_bytes(&self) -> Option<u64> {
        self.draft_head_bytes
    }

    pub(crate) fn is_recurrent(&self) -> bool {
        self.layers.iter().any(|state| state.recurrent.is_some())
    }

    /// Whether some layer is recurrent or has a sliding window, so that rewinding needs a
    /// checkpoint.
    pub(crate) fn needs_checkpoints(&self) -> bool {
        self.is_recurrent() || self.layers.iter().any(|state| state.slides())
    }
}

/// The embedding may be padded with spare rows, but every token needs one.
pub(super) fn check_vocabulary(file: &Gguf, tokenizer: &Tokenizer, info: &ModelInfo) -> Result<()> {
    let (tokens, rows) = (tokenizer.vocabulary_size(), info.vocabulary_size);
    if tokens > rows {
        let message = format!(
            "the vocabulary has {tokens} tokens, but token_embd.weight has {rows} rows; \
             download or convert the model again"
        );
        return Err(Error::new(ErrorKind::InvalidFile, message).about(file.name()));
    }
    Ok(())
}
