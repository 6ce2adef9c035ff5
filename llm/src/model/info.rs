//! What can be known of a model without loading it.

use siskin_ggml::Gguf;

use crate::network::{Blueprint, Memory};
use crate::{Error, ErrorKind, Result, Tokenizer};

const CACHED_VALUE_BYTES: u64 = 2;
const RECURRENT_VALUE_BYTES: u64 = 4;

/// A session keeps the current recurrent state, the one that a pass writes, and the checkpoint's.
const RECURRENT_COPIES: u64 = 3;

pub(super) const DEFAULT_BATCH_SIZE: usize = 512;

/// A model's family, its sizes and the memory that it needs.
#[derive(Clone, Debug)]
pub struct ModelInfo {
    architecture: &'static str,
    width: usize,
    vocabulary_size: usize,
    trained_context: usize,
    parameters: u64,
    weight_bytes: u64,
    has_experts: bool,
    layers: Vec<Memory>,
}

impl ModelInfo {
    /// Checks a file's keys, tensors and vocabulary, without reading its weights. An error says why
    /// the model cannot run.
    pub fn read(file: &Gguf) -> Result<Self> {
        let info = Self::new(&Blueprint::read(file, None)?);
        check_vocabulary(file, &Tokenizer::from_gguf(file)?, &info)?;
        Ok(info)
    }

    pub(super) fn new(blueprint: &Blueprint) -> Self {
        Self {
            architecture: blueprint.architecture,
            width: blueprint.width,
            vocabulary_size: blueprint.vocabulary_size(),
            trained_context: blueprint.trained_context,
            parameters: blueprint.parameters(),
            weight_bytes: blueprint.weight_bytes(),
            has_experts: blueprint.has_experts(),
            layers: blueprint.memory(),
        }
    }

    /// The family: one of [`architectures`](crate::architectures).
    pub fn architecture(&self) -> &str {
        self.architecture
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        self.layers.len()
    }

    /// The length of a token's embedding.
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

    /// About how much memory a session takes once it holds `tokens` tokens and a checkpoint, at the
    /// default batch size.
    pub fn state_bytes(&self, tokens: usize) -> u64 {
        let bytes = self.layers.iter().map(|memory| match *memory {
            Memory::Borrowed => 0,
            Memory::Cache { values, window } => {
                let most = window.map_or(tokens, |window| 2 * window + DEFAULT_BATCH_SIZE);
                (tokens.min(most) as u64).saturating_mul(values as u64 * CACHED_VALUE_BYTES)
            }
            Memory::Recurrent { values } => {
                RECURRENT_COPIES * values as u64 * RECURRENT_VALUE_BYTES
            }
        });
        bytes.fold(0, u64::saturating_add)
    }

    pub(crate) fn has_experts(&self) -> bool {
        self.has_experts
    }

    /// Whether some layer forgets, so that going back needs a checkpoint.
    pub(crate) fn needs_checkpoints(&self) -> bool {
        self.layers.iter().any(|memory| {
            matches!(memory, Memory::Recurrent { .. } | Memory::Cache { window: Some(_), .. })
        })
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
