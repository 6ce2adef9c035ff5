//! The parts in which an answer comes.

use std::ffi::c_char;

use siskin_llm::{Finish, Piece, ToolCallPart, Usage};

use crate::logprob::siskin_logprob;
use crate::results::{Terminated, start_of};

/// More pieces follow.
pub const SISKIN_FINISH_NONE: i32 = 0;
/// The model chose to end the answer.
pub const SISKIN_FINISH_END_TOKEN: i32 = 1;
/// The text reached a stop string.
pub const SISKIN_FINISH_STOP_STRING: i32 = 2;
/// The answer reached its limit of tokens.
pub const SISKIN_FINISH_TOKEN_LIMIT: i32 = 3;
/// The session has no room for another token.
pub const SISKIN_FINISH_CONTEXT_FULL: i32 = 4;
/// The answer's cancel flag was raised.
pub const SISKIN_FINISH_CANCELLED: i32 = 5;
/// The answer ended with calls of tools, all of them whole.
pub const SISKIN_FINISH_TOOL_CALLS: i32 = 6;

/// The next part of an answer. It is the session's, and lasts until that session's next call.
pub struct siskin_piece {
    text: Terminated,
    reasoning: Terminated,
    tool_calls: Vec<CallPart>,
    tokens: Vec<u32>,
    logprobs: Vec<siskin_logprob>,
    prompt_logprobs: Vec<siskin_logprob>,
    stop_string: Terminated,
    finish: i32,
    usage: Usage,
}

struct CallPart {
    index: usize,
    name: Terminated,
    arguments: Terminated,
}

impl From<&ToolCallPart> for CallPart {
    fn from(part: &ToolCallPart) -> Self {
        let name = Terminated::new(part.name().unwrap_or_default());
        Self { index: part.index(), name, arguments: Terminated::new(part.arguments()) }
    }
}

fn call_part(piece: Option<&siskin_piece>, part: usize) -> Option<&CallPart> {
    piece?.tool_calls.get(part)
}

impl From<Piece> for siskin_piece {
    fn from(piece: Piece) -> Self {
        Self {
            text: Terminated::new(piece.text()),
            reasoning: Terminated::new(piece.reasoning()),
            tool_calls: piece.tool_calls().iter().map(Into::into).collect(),
            tokens: piece.tokens().into(),
            logprobs: piece.logprobs().iter().map(Into::into).collect(),
            prompt_logprobs: piece.prompt_logprobs().iter().map(Into::into).collect(),
            stop_string: Terminated::new(piece.stop_string().unwrap_or_default()),
            finish: match piece.finish() {
                None => SISKIN_FINISH_NONE,
                Some(Finish::StopString) => SISKIN_FINISH_STOP_STRING,
                Some(Finish::TokenLimit) => SISKIN_FINISH_TOKEN_LIMIT,
                Some(Finish::ContextFull) => SISKIN_FINISH_CONTEXT_FULL,
                Some(Finish::Cancelled) => SISKIN_FINISH_CANCELLED,
                Some(Finish::ToolCalls) => SISKIN_FINISH_TOOL_CALLS,
                Some(_) => SISKIN_FINISH_END_TOKEN,
            },
            usage: piece.usage(),
        }
    }
}

/// The new text, in whole characters and followed by a NUL. It may be empty.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_text(piece: Option<&siskin_piece>) -> *const c_char {
    piece.map_or(c"".as_ptr(), |piece| piece.text.start())
}

/// The length of the new text, in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_length(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.text.len())
}

/// The new thinking, if it is split from the text or the answer has a schema.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_reasoning(piece: Option<&siskin_piece>) -> *const c_char {
    piece.map_or(c"".as_ptr(), |piece| piece.reasoning.start())
}

/// The length of the new thinking, in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_reasoning_length(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.reasoning.len())
}

/// The number of new parts of tool calls.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_tool_call_count(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.tool_calls.len())
}

/// Which of the answer's calls a part belongs to, from 0.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_tool_call_index(piece: Option<&siskin_piece>, part: usize) -> usize {
    call_part(piece, part).map_or(0, |part| part.index)
}

/// The tool's name in the first part of a call, and "" in its others.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_tool_call_name(
    piece: Option<&siskin_piece>,
    part: usize,
) -> *const c_char {
    call_part(piece, part).map_or(c"".as_ptr(), |part| part.name.start())
}

/// More of the arguments, followed by a NUL. Those of a call's parts join into JSON.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_tool_call_arguments(
    piece: Option<&siskin_piece>,
    part: usize,
) -> *const c_char {
    call_part(piece, part).map_or(c"".as_ptr(), |part| part.arguments.start())
}

/// Their length, in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_tool_call_arguments_length(
    piece: Option<&siskin_piece>,
    part: usize,
) -> usize {
    call_part(piece, part).map_or(0, |part| part.arguments.len())
}

/// The tokens chosen since the last piece. Their text may come in a later one.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_tokens(piece: Option<&siskin_piece>) -> *const u32 {
    start_of(piece.map(|piece| &piece.tokens[..]))
}

/// The number of those.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_token_count(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.tokens.len())
}

/// The logprob of one of those, if the options ask for logprobs. It lasts as long as the piece.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_logprob(
    piece: Option<&siskin_piece>,
    index: usize,
) -> Option<&siskin_logprob> {
    piece?.logprobs.get(index)
}

/// In the first piece, the logprob of the prompt's token `index` + 1, if the options ask for those.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_prompt_logprob(
    piece: Option<&siskin_piece>,
    index: usize,
) -> Option<&siskin_logprob> {
    piece?.prompt_logprobs.get(index)
}

/// The stop string that ended the answer, if this is its last piece and one did.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_stop_string(piece: Option<&siskin_piece>) -> *const c_char {
    piece.map_or(c"".as_ptr(), |piece| piece.stop_string.start())
}

/// Why the answer ended, if this is its last piece: one of the SISKIN_FINISH values.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_finish(piece: Option<&siskin_piece>) -> i32 {
    piece.map_or(SISKIN_FINISH_NONE, |piece| piece.finish)
}

/// The number of tokens in the whole prompt.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_prompt_tokens(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.usage.prompt_tokens())
}

/// How many of the prompt's tokens did not have to be read again.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_cached_tokens(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.usage.cached_tokens())
}

/// The number of tokens in the answer so far, an end token included.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_generated_tokens(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.usage.generated_tokens())
}

/// How many of those were thoughts.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_reasoning_tokens(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.usage.reasoning_tokens())
}

/// The number of tokens that have been drafted so far.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_drafted_tokens(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.usage.drafted_tokens())
}

/// How many of the drafted tokens were right.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_accepted_tokens(piece: Option<&siskin_piece>) -> usize {
    piece.map_or(0, |piece| piece.usage.accepted_tokens())
}

/// The seconds from the start until the first token was chosen.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_prompt_seconds(piece: Option<&siskin_piece>) -> f64 {
    piece.map_or(0.0, |piece| piece.usage.prompt_time().as_secs_f64())
}

/// The seconds from the first token to the latest.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_piece_generation_seconds(piece: Option<&siskin_piece>) -> f64 {
    piece.map_or(0.0, |piece| piece.usage.generation_time().as_secs_f64())
}
