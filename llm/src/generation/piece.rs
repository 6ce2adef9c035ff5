//! What a generation gives back.

use std::fmt;
use std::time::Duration;

use crate::{Logprob, ToolCallPart};

/// The next part of an answer. It displays as its text.
#[derive(Clone, Debug)]
#[doc(alias("chunk", "delta", "event"))]
pub struct Piece {
    pub(super) text: String,
    pub(super) reasoning: String,
    pub(super) tool_calls: Vec<ToolCallPart>,
    pub(super) tokens: Vec<u32>,
    pub(super) logprobs: Vec<Logprob>,
    pub(super) prompt_logprobs: Vec<Logprob>,
    pub(super) finish: Option<Finish>,
    pub(super) stop_string: Option<String>,
    pub(super) usage: Usage,
}

impl Piece {
    pub(super) fn empty(usage: Usage) -> Self {
        let (text, reasoning, tool_calls, tokens, logprobs, prompt_logprobs) = Default::default();
        let (finish, stop_string) = (None, None);
        Self {
            text,
            reasoning,
            tool_calls,
            tokens,
            logprobs,
            prompt_logprobs,
            finish,
            stop_string,
            usage,
        }
    }

    /// The new text. It is empty while a character or a possible stop string is incomplete.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The new thinking, with [`split_reasoning`](crate::GenerateOptions::split_reasoning).
    pub fn reasoning(&self) -> &str {
        &self.reasoning
    }

    /// The new parts of tool calls, if the prompt's conversation [has tools](crate::Chat::set_tools).
    pub fn tool_calls(&self) -> &[ToolCallPart] {
        &self.tool_calls
    }

    /// The tokens chosen since the last piece. Their text may come in a later one.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// One for each of its tokens, with [`logprobs`](crate::GenerateOptions::logprobs).
    pub fn logprobs(&self) -> &[Logprob] {
        &self.logprobs
    }

    /// In the first piece, one for each of the prompt's tokens but its first, with
    /// [`prompt_logprobs`](crate::GenerateOptions::prompt_logprobs).
    pub fn prompt_logprobs(&self) -> &[Logprob] {
        &self.prompt_logprobs
    }

    /// The stop string that ended the answer, if this is its last piece and one did.
    pub fn stop_string(&self) -> Option<&str> {
        self.stop_string.as_deref()
    }

    /// Why the answer ended, if this is its last piece.
    pub fn finish(&self) -> Option<Finish> {
        self.finish
    }

    /// The tokens and the time spent up to and including this piece.
    pub fn usage(&self) -> Usage {
        self.usage
    }
}

/// Joins an answer's pieces into one, which has the finish and the usage of the last.
impl FromIterator<Self> for Piece {
    fn from_iter<I: IntoIterator<Item = Self>>(pieces: I) -> Self {
        let mut whole = Self::empty(Usage::default());
        for piece in pieces {
            whole.text += &piece.text;
            whole.reasoning += &piece.reasoning;
            whole.tool_calls.extend(piece.tool_calls);
            whole.tokens.extend(piece.tokens);
            whole.logprobs.extend(piece.logprobs);
            whole.prompt_logprobs.extend(piece.prompt_logprobs);
            (whole.finish, whole.stop_string) = (piece.finish, piece.stop_string);
            whole.usage = piece.usage;
        }
        whole
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// Why an answer ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Finish {
    /// The model chose to end it, or its JSON is complete.
    EndToken,
    /// The text reached a stop string.
    StopString,
    /// It reached its limit of tokens.
    TokenLimit,
    /// The session has no room for another token.
    ContextFull,
    /// Its cancel flag was raised.
    Cancelled,
    /// The model has made tool calls, all of them whole, and waits for their results.
    ToolCalls,
}

impl Finish {
    /// OpenAI's name for it: `stop`, `length` or `tool_calls`.
    #[doc(alias = "finish_reason")]
    pub fn reason(self) -> &'static str {
        match self {
            Self::EndToken | Self::StopString | Self::Cancelled => "stop",
            Self::TokenLimit | Self::ContextFull => "length",
            Self::ToolCalls => "tool_calls",
        }
    }
}

/// The tokens and the time that an answer took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub(super) prompt_tokens: usize,
    pub(super) cached_tokens: usize,
    pub(super) generated_tokens: usize,
    pub(super) reasoning_tokens: usize,
    pub(super) drafted_tokens: usize,
    pub(super) accepted_tokens: usize,
    pub(super) prompt_time: Duration,
    pub(super) generation_time: Duration,
}

impl Usage {
    /// The length of the whole prompt.
    pub fn prompt_tokens(&self) -> usize {
        self.prompt_tokens
    }

    /// How many of the prompt's tokens did not have to be read again.
    #[doc(alias = "prefix cache")]
    pub fn cached_tokens(&self) -> usize {
        self.cached_tokens
    }

    /// The number of tokens chosen, an end token included.
    pub fn generated_tokens(&self) -> usize {
        self.generated_tokens
    }

    /// How many of those were thoughts.
    pub fn reasoning_tokens(&self) -> usize {
        self.reasoning_tokens
    }

    /// The number of tokens that were guessed, with [`draft`](crate::GenerateOptions::draft).
    pub fn drafted_tokens(&self) -> usize {
        self.drafted_tokens
    }

    /// How many of the guesses were right.
    pub fn accepted_tokens(&self) -> usize {
        self.accepted_tokens
    }

    /// The time from the start until the first token was chosen.
    #[doc(alias("prefill", "time to first token"))]
    pub fn prompt_time(&self) -> Duration {
        self.prompt_time
    }

    /// The time from the first token to the latest, which is that of one token fewer than were
    /// generated.
    #[doc(alias = "decode")]
    pub fn generation_time(&self) -> Duration {
        self.generation_time
    }
}
