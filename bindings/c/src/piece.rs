//! The parts in which an answer comes.

use std::ffi::c_char;

use siskin_llm::{Finish, Piece, Usage};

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

/// The next part of an answer. It is the session's, and lasts until that session's next call.
pub struct siskin_piece {
    text: Terminated,
    reasoning: Terminated,
    finish: i32,
    usage: Usage,
}

/// Text with a NUL after it. Unlike a `CString`, it may hold others.
struct Terminated(String);

impl Terminated {
    fn new(text: &str) -> Self {
        Self(format!("{text}\0"))
    }

    fn start(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }

    fn len(&self) -> usize {
        self.0.len() - 1
    }
}

impl From<Piece> for siskin_piece {
    fn from(piece: Piece) -> Self {
        Self {
            text: Terminated::new(piece.text()),
            reasoning: Terminated::new(piece.reasoning()),
            finish: match piece.finish() {
                None => SISKIN_FINISH_NONE,
                Some(Finish::StopString) => SISKIN_FINISH_STOP_STRING,
                Some(Finish::TokenLimit) => SISKIN_FINISH_TOKEN_LIMIT,
                Some(Finish::ContextFull) => SISKIN_FINISH_CONTEXT_FULL,
                Some(Finish::Cancelled) => SISKIN_FINISH_CANCELLED,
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
