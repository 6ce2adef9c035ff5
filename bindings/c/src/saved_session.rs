//! Saving a session to a file, and restoring it.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::SavedSession;

use crate::arguments::{read_path, read_text};
use crate::error::{create, free, guard, required, siskin_error};
use crate::results::{Terminated, start_of};
use crate::session::{enter, siskin_session};

/// A file from siskin_session_save. Every later release can open it.
pub struct siskin_saved_session {
    /// Restoring uses it up.
    file: Option<SavedSession>,
    tokens: Vec<u32>,
    notes: Terminated,
}

/// Writes the tokens and their KV cache to a file that only this user can read, with any notes of
/// the caller's, such as a chat's messages. The file appears whole or not at all, and replaces no
/// other kind of file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_session_save(
    session: Option<&mut siskin_session>,
    path: *const c_char,
    notes: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: a path ends in NUL, and the text has that length.
        let (path, notes) =
            unsafe { (read_path(path, "path")?, read_text(notes, length, "notes")?) };
        enter(session, |session| Ok(session.generation.session().save_with_notes(path, notes)?))
    })
}

/// Reads and checks the tokens and the notes, but not yet the KV cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_saved_session_open(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut siskin_saved_session>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: a path ends in NUL.
        let file = SavedSession::open(unsafe { read_path(path, "path") }?)?;
        let (tokens, notes) = (file.tokens().into(), Terminated::new(file.notes()));
        Ok(siskin_saved_session { file: Some(file), tokens, notes })
    })
}

/// The notes, followed by a NUL. They last as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_saved_session_notes(
    saved: Option<&siskin_saved_session>,
) -> *const c_char {
    saved.map_or(c"".as_ptr(), |saved| saved.notes.start())
}

/// The length of the notes, in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_saved_session_notes_length(saved: Option<&siskin_saved_session>) -> usize {
    saved.map_or(0, |saved| saved.notes.len())
}

/// The tokens. They last as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_saved_session_tokens(saved: Option<&siskin_saved_session>) -> *const u32 {
    start_of(saved.map(|saved| &saved.tokens[..]))
}

/// The number of those.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_saved_session_token_count(saved: Option<&siskin_saved_session>) -> usize {
    saved.map_or(0, |saved| saved.tokens.len())
}

/// Replaces a session's tokens with the saved ones, and drops any unfinished answer. `cached`,
/// unless it is NULL, gets how many need not be read again. That is 0 if the KV cache is damaged,
/// or from other weights, kernels or another release, so a file never changes an answer. An opened
/// file serves for one such call.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_restore(
    session: Option<&mut siskin_session>,
    saved: Option<&mut siskin_saved_session>,
    cached: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let mut unwanted = MaybeUninit::uninit();
        let cached = cached.unwrap_or(&mut unwanted).write(0);
        enter(session, |session| {
            let used = || siskin_error::invalid("this saved session has been used; open it again");
            let file = required(saved, "saved")?.file.take().ok_or_else(used)?;
            *cached = session.generation.session_mut().restore(file)?;
            Ok(())
        })
    })
}

/// Frees the handle, and leaves the file.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_saved_session_free(saved: Option<Box<siskin_saved_session>>) {
    free(saved);
}
