//! One sequence of tokens, and its KV cache.
//!
//! A token is "read" once a pass has put it in the KV cache.

mod adapters;
mod logits;
mod saving;
mod sharing;

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, mem};

use siskin_ggml::Cancel;

pub use logits::Logits;

use crate::cache::LEAST_SHARED;
use crate::error::check_cancel;
use crate::model::{History, Segment};
use crate::network::{AdapterScales, PictureSpan, is_picture};
use crate::tokenizer::common_prefix;
use crate::{Error, ErrorKind, GenerateOptions, Generation, Model, Prompt, Result};

/// One conversation with a [`Model`]: its tokens, and their KV cache or recurrent state.
///
/// A session stays usable after an error or a cancel.
#[doc(alias("KV cache", "llama_context", "sequence"))]
pub struct Session {
    model: Model,
    /// `history` holds a prefix of these. The next pass starts with the rest.
    tokens: Arc<Vec<u32>>,
    /// What some of the tokens stand for. It is unknown after a restore, until a prompt says.
    pictures: Option<Arc<[PictureSpan]>>,
    /// The KV cache, and the state of any recurrent layers.
    history: History,
    /// The latest logits, copied out of the network so that they can be read without its lock.
    logits: Vec<f32>,
    /// The same conversation in a draft model, kept from one answer to the next.
    draft_session: Option<Box<Self>>,
    /// Whether it uses and adds to the prefixes that the model keeps.
    is_sharing: bool,
    /// The adapters that `history` is read with: the latest request's, or else its own.
    scales: AdapterScales,
    own_scales: AdapterScales,
}

impl Session {
    pub(crate) fn new(model: Model, is_sharing: bool) -> Self {
        let (tokens, history, logits) = Default::default();
        let (scales, own_scales) = (model.default_scales(), model.default_scales());
        Self {
            model,
            tokens,
            pictures: Some([].into()),
            history,
            logits,
            draft_session: None,
            is_sharing,
            scales,
            own_scales,
        }
    }

    /// A session with the same tokens and checkpoint, which goes on by itself. It takes constant
    /// time and no memory: the two share their KV cache until one of them adds to it.
    #[doc(alias("clone", "seq_cp", "branch"))]
    #[must_use]
    pub fn fork(&self) -> Self {
        Self {
            model: self.model.clone(),
            tokens: Arc::clone(&self.tokens),
            pictures: self.pictures.clone(),
            history: self.history.fork(),
            logits: Vec::new(),
            draft_session: self.draft_session.as_ref().map(|draft| Box::new(draft.fork())),
            is_sharing: self.is_sharing,
            scales: self.scales.clone(),
            own_scales: self.own_scales.clone(),
        }
    }

    /// The model that this session runs on.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The tokens so far, prompts and answers alike. Those of a picture are 2³¹ or more, and are not
    /// in the vocabulary.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Continues a prompt, a piece at a time.
    ///
    /// The prompt is the whole input, and replaces the session's tokens. Those at its start that
    /// the session already holds are not read again.
    pub fn generate(&mut self, prompt: &Prompt, options: &GenerateOptions) -> Generation<'_> {
        Generation::borrowing(self, prompt, options)
    }

    /// Appends any number of tokens, and returns the logits after the last `keep` of them. After an
    /// error, the session holds the tokens that it held before.
    #[doc(alias("prefill", "decode", "llama_decode"))]
    pub fn eval(&mut self, tokens: &[u32], keep: usize) -> Result<Logits<'_>> {
        if keep > tokens.len() {
            let message = format!("cannot keep {keep} rows of logits of {} tokens", tokens.len());
            return Err(Error::invalid_input(message));
        }
        let len = self.tokens().len();
        if let Some(span) =
            self.pictures().iter().find(|it| it.start < len && len < it.tokens().end)
        {
            let start = span.start;
            let message = format!("the session ends inside a picture; rewind it to {start} tokens");
            return Err(Error::invalid_input(message));
        }
        self.reserve_logits(keep)?;
        self.read_with(None);
        let mut logits = mem::take(&mut self.logits);
        self.append(tokens, keep, None, |rows| logits.extend_from_slice(rows))?;
        self.logits = logits;
        Ok(Logits { values: &self.logits, width: self.model.vocabulary_size() })
    }

    /// Keeps only the first `len` tokens.
    ///
    /// This works on every model. One with recurrent or sliding layers may have to go further back,
    /// to its [checkpoint](Self::checkpoint) or to the start, and the next pass then reads the
    /// tokens in between again.
    #[doc(alias("seq_rm", "truncate"))]
    pub fn rewind(&mut self, len: usize) {
        self.tokens_mut().truncate(len);
        if self.pictures().last().is_some_and(|last| last.start >= len) {
            self.pictures =
                Some(self.pictures().iter().filter(|span| span.start < len).cloned().collect());
        }
        if self.history.len() > len {
            self.history.rewind(len);
        }
    }

    /// Makes it cheap to rewind to the tokens read so far, or to anywhere after them. It replaces
    /// the last checkpoint. [`Session::generate`] takes its own, near the end of each prompt.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.history.checkpoint()
    }

    /// Empties the buffer of logits, and makes room in it for `rows` rows.
    pub(crate) fn reserve_logits(&mut self, rows: usize) -> Result<()> {
        let width = self.model.vocabulary_size();
        self.logits.clear();
        self.logits.try_reserve_exact(rows.saturating_mul(width)).map_err(|_| {
            let message = format!("not enough memory for {rows} rows of {width} logits");
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }

    pub(crate) fn logits_mut(&mut self) -> &mut Vec<f32> {
        &mut self.logits
    }

    /// Prefills tokens, a batch at a time, and shows `receive` the last `keep` rows of logits as
    /// they come.
    pub(crate) fn append(
        &mut self,
        tokens: &[u32],
        keep: usize,
        cancel: Option<&Cancel>,
        receive: impl FnMut(&[f32]),
    ) -> Result<()> {
        if self.pictures.is_none() && self.tokens.iter().copied().any(is_picture) {
            return Err(Error::invalid_input(
                "a saved session holds no pictures, so it needs its prompt again",
            ));
        }
        let before = self.tokens.len();
        self.model.check_length(before + tokens.len())?;
        self.model.check_tokens(tokens)?;
        self.tokens_mut().extend(tokens);
        self.read_unread(keep, cancel, receive).inspect_err(|_| self.rewind(before))
    }

    fn read_unread(
        &mut self,
        keep: usize,
        cancel: Option<&Cancel>,
        mut receive: impl FnMut(&[f32]),
    ) -> Result<()> {
        self.catch_up(keep);
        let (model, is_prefill) = (self.model.clone(), self.unread() >= LEAST_SHARED);
        while self.unread() > 0 {
            check_cancel(cancel)?;
            let mut network = model.network();
            let logits = network.run([self.segment(model.batch_size(), keep)], cancel)?;
            model.check_logits(logits)?;
            receive(logits);
            if is_prefill {
                self.publish(false);
            }
        }
        Ok(())
    }

    /// Replaces the tokens, and leaves at least the last one unread, for its logits.
    pub(crate) fn restart_with(&mut self, tokens: Vec<u32>) {
        self.rewind(self.shared_with(&tokens).min(tokens.len().saturating_sub(1)));
        self.tokens = Arc::new(tokens);
    }

    pub(crate) fn set_pictures(&mut self, pictures: Vec<PictureSpan>) {
        self.pictures = Some(pictures.into());
    }

    fn pictures(&self) -> &[PictureSpan] {
        self.pictures.as_deref().unwrap_or_default()
    }

    /// The tokens that are not a picture's.
    pub(crate) fn text_tokens(&self) -> Cow<'_, [u32]> {
        match self.pictures() {
            [] => self.tokens().into(),
            _ => self.tokens.iter().copied().filter(|&token| !is_picture(token)).collect(),
        }
    }

    /// How many tokens the next pass reads, if it has room for `limit`. Some pictures cannot be cut.
    pub(crate) fn pass_len(&self, limit: usize) -> usize {
        PictureSpan::pass_len(self.pictures(), self.read(), self.unread().min(limit))
            .min(self.unread())
    }

    pub(crate) fn push(&mut self, token: u32) {
        self.tokens_mut().push(token);
    }

    /// Removes the last `drafted` tokens, which a pass has just read, and lets `choose` push the
    /// sampled ones. All but the last of those must equal the draft, so they stay in the KV cache.
    /// If a recurrent model has read a wrong one, all the tokens of that pass become unread again.
    pub(crate) fn replace_draft<T>(
        &mut self,
        drafted: usize,
        choose: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let certain = self.tokens.len() - drafted;
        self.tokens_mut().truncate(certain);
        let chosen = choose(self);
        if drafted > 0 {
            self.history.rewind_draft(certain.max(self.tokens.len() - 1));
        }
        chosen
    }

    /// Whether the latest tokens can be taken back at no cost.
    pub(crate) fn is_rewindable(&self) -> bool {
        !self.model.info().is_recurrent()
    }

    pub(crate) fn draft_session(&mut self, model: &Model) -> &mut Self {
        self.draft_session.take_if(|session| !session.model.is(model));
        let new = || Box::new(Self::new(model.clone(), self.is_sharing));
        self.draft_session.get_or_insert_with(new)
    }

    /// The number of tokens that the model has read.
    pub(crate) fn read(&self) -> usize {
        self.history.len()
    }

    pub(crate) fn unread(&self) -> usize {
        self.tokens.len() - self.read()
    }

    /// The next pass's tokens. Those among the session's last `keep` want logits.
    pub(crate) fn segment(&mut self, limit: usize, keep: usize) -> Segment<'_> {
        let (start, count) = (self.read(), self.pass_len(limit));
        let wanted = keep.saturating_sub(self.unread() - count).min(count);
        Segment {
            tokens: &self.tokens[..start + count],
            history: &mut self.history,
            wanted,
            scales: self.scales.values(),
            pictures: self.pictures.as_deref().unwrap_or_default(),
        }
    }

    pub(crate) fn shared_with(&self, tokens: &[u32]) -> usize {
        common_prefix(&self.tokens, tokens)
    }

    fn tokens_mut(&mut self) -> &mut Vec<u32> {
        Arc::make_mut(&mut self.tokens)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Session")
            .field("tokens", &self.tokens.len())
            .finish_non_exhaustive()
    }
}
