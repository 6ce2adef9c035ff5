//! The whole input of a generation.

use std::sync::Arc;

use super::Expansion;
use crate::network::PictureSpan;
use crate::tokenizer::{check_ids, common_prefix};
use crate::tools::Toolbox;
use crate::{Error, Message, Picture, Result, Tokenizer};

/// How many of the user's last messages get a checkpoint before them.
const LAST_TURNS: usize = 2;

/// What a model is asked to continue. [`ChatTemplate`](crate::ChatTemplate) makes one of a
/// conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prompt(PromptKind);

#[derive(Debug, Clone, PartialEq, Eq)]
enum PromptKind {
    Text(String),
    Markup(Markup),
    Tokens(Vec<u32>),
}

/// Text that spells control tokens.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Markup {
    pub text: String,
    /// The byte offsets, in ascending order, at which a spelling is only a user's text.
    pub quoted: Vec<usize>,
    /// The byte offset of the part that invites the model's turn.
    pub generation_start: Option<usize>,
    /// The byte offsets of some of the user's messages.
    pub turn_starts: Vec<usize>,
    /// The marker with which the model may begin a thought of its own accord.
    pub possible_thought: Option<&'static str>,
    pub toolbox: Option<Arc<Toolbox>>,
    pub pictures: Vec<Picture>,
    /// Once those have been expanded, the tokens of each tile and the byte that they go before.
    pub tiles: Vec<(usize, Vec<u32>)>,
}

#[derive(Debug, Clone)]
pub(crate) struct EncodedPrompt {
    /// Never empty, and all within the vocabulary but for the pictures'.
    pub tokens: Vec<u32>,
    /// How many tokens come before the generation prompt, which the next turn may rewrite.
    pub checkpoint: Option<usize>,
    /// How many come before some of the user's messages, if the model has a use for that.
    pub turns: Vec<usize>,
    pub pictures: Vec<PictureSpan>,
}

impl Prompt {
    /// Text to continue. All of it stays text, even where it spells a control token.
    pub fn text(text: impl Into<String>) -> Self {
        Self(PromptKind::Text(text.into()))
    }

    /// Text in which spellings such as `<|im_start|>` are control tokens. Only for text you trust.
    pub fn raw(text: impl Into<String>) -> Self {
        Self::markup(Markup { text: text.into(), ..Markup::default() })
    }

    /// Exactly these tokens: not even BOS is added.
    pub fn tokens(tokens: impl Into<Vec<u32>>) -> Self {
        Self(PromptKind::Tokens(tokens.into()))
    }

    pub(super) fn markup(markup: Markup) -> Self {
        Self(PromptKind::Markup(markup))
    }

    /// The text of a templated or raw prompt. No other kind can open a thought.
    pub(super) fn markup_text(&self) -> &str {
        self.as_markup().map_or("", |markup| &markup.text)
    }

    pub(crate) fn text_len(&self) -> usize {
        match &self.0 {
            PromptKind::Text(text) | PromptKind::Markup(Markup { text, .. }) => text.len(),
            PromptKind::Tokens(_) => 0,
        }
    }

    pub(crate) fn possible_thought(&self) -> Option<&'static str> {
        self.as_markup()?.possible_thought
    }

    pub(crate) fn toolbox(&self) -> Option<&Arc<Toolbox>> {
        self.as_markup()?.toolbox.as_ref()
    }

    pub(crate) fn pictures(&self) -> &[Picture] {
        self.as_markup().map_or(&[], |markup| &markup.pictures)
    }

    /// With an expansion in place of each picture's placeholder.
    pub(crate) fn expanded(&self, placeholder: &str, expansions: Vec<Expansion>) -> Result<Self> {
        self.as_markup()
            .map_or(Ok(self.clone()), |it| it.expanded(placeholder, expansions).map(Self::markup))
    }

    fn as_markup(&self) -> Option<&Markup> {
        match &self.0 {
            PromptKind::Markup(markup) => Some(markup),
            PromptKind::Text(_) | PromptKind::Tokens(_) => None,
        }
    }

    pub(crate) fn encode(&self, tokenizer: &Tokenizer) -> Result<EncodedPrompt> {
        let (tokens, checkpoint) = match &self.0 {
            PromptKind::Text(text) => (tokenizer.encode(text, &Default::default())?, None),
            PromptKind::Markup(markup) => markup.encode(tokenizer)?,
            PromptKind::Tokens(tokens) => {
                check_ids(tokens, tokenizer.vocabulary_size())?;
                (tokens.clone(), None)
            }
        };
        if tokens.is_empty() {
            let message = "the prompt is empty, so the model has nothing to continue";
            return Err(Error::invalid_input(message));
        }
        Ok(EncodedPrompt { tokens, checkpoint, turns: Vec::new(), pictures: Vec::new() })
    }

    /// How many of its `tokens` come before each of the user's messages that it knows of.
    pub(crate) fn turns(&self, tokenizer: &Tokenizer, tokens: &[u32]) -> Result<Vec<usize>> {
        let Some(markup) = self.as_markup() else { return Ok(Vec::new()) };
        let before = |&start: &usize| markup.tokens_before(start, tokenizer, tokens);
        markup.turn_starts.iter().map(before).collect()
    }
}

impl Markup {
    /// Finds the user's first message, where conversations with the same instructions diverge, and
    /// the last few, which may be edited. A mistake only makes a checkpoint less useful.
    pub fn find_turns(&mut self, messages: &[Message]) {
        let mut rest = &self.text[..self.generation_start.unwrap_or(self.text.len())];
        let turns = messages.iter().rev().filter(|message| message.role() == "user");
        let mut starts = Vec::from_iter(turns.map_while(|message| {
            rest = &rest[..rest.rfind(message.text().trim())?];
            Some(rest.len())
        }));
        starts
            .drain(LAST_TURNS.min(starts.len().saturating_sub(1))..starts.len().saturating_sub(1));
        starts.reverse();
        self.turn_starts = starts;
    }

    fn encode(&self, tokenizer: &Tokenizer) -> Result<(Vec<u32>, Option<usize>)> {
        let tokens = self.encode_until(self.text.len(), tokenizer)?;
        let Some(start) = self.generation_start else { return Ok((tokens, None)) };
        let before = self.tokens_before(start, tokenizer, &tokens)?;
        let checkpoint = (1..tokens.len()).contains(&before).then_some(before);
        Ok((tokens, checkpoint))
    }

    /// A token may span the offset.
    fn tokens_before(&self, offset: usize, tokenizer: &Tokenizer, all: &[u32]) -> Result<usize> {
        Ok(common_prefix(all, &self.encode_until(offset, tokenizer)?))
    }

    fn encode_until(&self, end: usize, tokenizer: &Tokenizer) -> Result<Vec<u32>> {
        let (mut tokens, mut start) = (Vec::new(), 0);
        let tiles =
            self.tiles.iter().take_while(|(at, _)| *at <= end).map(|(at, own)| (*at, &own[..]));
        for (end, tile) in tiles.chain([(end, &[][..])]) {
            let is_control = |at| self.quoted.binary_search(&(start + at)).is_err();
            tokens.extend(tokenizer.encode_with(&self.text[start..end], is_control)?);
            tokens.extend(tile);
            start = end;
        }
        tokenizer.start_with_bos(&mut tokens);
        Ok(tokens)
    }
}
