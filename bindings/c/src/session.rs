//! Sessions, and writing answers in them.

use std::mem::{self, MaybeUninit};
use std::ptr;

use siskin_llm::{Generation, Request, Session};

use crate::arguments::read_array;
use crate::error::{Result, SISKIN_ERROR_INTERNAL, create, free, guard, required, siskin_error};
use crate::generate_options::siskin_generate_options;
use crate::model::siskin_model;
use crate::piece::siskin_piece;
use crate::prompt::siskin_prompt;
use crate::results::{copy_out, start_of};

/// One conversation with a model. Its memory grows with the tokens that it reads.
pub struct siskin_session {
    pub(crate) generation: Generation<'static>,
    piece: Option<siskin_piece>,
    /// Set during each call, so that a panic leaves it set.
    is_broken: bool,
}

impl siskin_session {
    fn new(session: Session) -> Self {
        Self { generation: session.into(), piece: None, is_broken: false }
    }
}

fn peek(session: Option<&siskin_session>) -> Option<&Session> {
    session.map(|session| session.generation.session())
}

/// Runs the body of a call on a session.
pub(crate) fn enter<T>(
    session: Option<&mut siskin_session>,
    body: impl FnOnce(&mut siskin_session) -> Result<T>,
) -> Result<T> {
    let session = required(session, "session")?;
    if mem::replace(&mut session.is_broken, true) {
        let message = "this session has met a fault in Siskin; make a new one";
        return Err(siskin_error::new(SISKIN_ERROR_INTERNAL, message));
    }
    let outcome = body(session);
    session.is_broken = false;
    outcome
}

fn edit(
    session: Option<&mut siskin_session>,
    change: impl FnOnce(&mut Session) -> Result<()>,
) -> Option<Box<siskin_error>> {
    guard(|| enter(session, |session| change(session.generation.session_mut())))
}

/// Makes an empty session. Sessions of one model may run on any threads, and take turns.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_new(
    model: Option<&siskin_model>,
    out: Option<&mut MaybeUninit<*mut siskin_session>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_session::new(required(model, "model")?.model.session())))
}

/// Begins an answer, and drops any that is unfinished. The prompt is the whole input: the tokens at
/// its start that the session already holds are not read again. If the prompt cannot be used, such
/// as one that is too long, the first siskin_session_next says so.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_start(
    session: Option<&mut siskin_session>,
    prompt: Option<&siskin_prompt>,
    options: Option<&siskin_generate_options>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        enter(session, |session| {
            let prompt = &required(prompt, "prompt")?.0;
            let options = options.map(siskin_generate_options::combined).unwrap_or_default();
            session.generation.start(&Request::new(prompt.clone(), options));
            Ok(())
        })
    })
}

/// Waits for the next piece of the answer. After the last piece, or an error, it gives NULL. The
/// session is then ready for another answer.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_next(
    session: Option<&mut siskin_session>,
    out: Option<&mut MaybeUninit<*const siskin_piece>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let out = required(out, "out")?.write(ptr::null());
        enter(session, |session| {
            if let Some(piece) = session.generation.next() {
                *out = session.piece.insert(piece?.into());
            }
            Ok(())
        })
    })
}

/// The seed that repeats the answer that was last started, or 0 if that has been dropped.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_seed(session: Option<&siskin_session>) -> u64 {
    session.map_or(0, |session| session.generation.seed())
}

/// Makes a session with the same tokens, which goes on by itself. It takes constant time: the two
/// share their KV cache until one adds to it. An unfinished answer goes on only in the original.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_fork(
    session: Option<&mut siskin_session>,
    out: Option<&mut MaybeUninit<*mut siskin_session>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        enter(session, |session| Ok(siskin_session::new(session.generation.session().fork())))
    })
}

/// The tokens so far, prompts and answers alike, until the session next changes. Those of a picture
/// are 2^31 or more.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_tokens(session: Option<&siskin_session>) -> *const u32 {
    start_of(peek(session).map(Session::tokens))
}

/// The number of those.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_token_count(session: Option<&siskin_session>) -> usize {
    peek(session).map_or(0, |session| session.tokens().len())
}

/// Keeps only the first `count` tokens, and drops any unfinished answer.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_rewind(
    session: Option<&mut siskin_session>,
    count: usize,
) -> Option<Box<siskin_error>> {
    edit(session, |session| {
        session.rewind(count);
        Ok(())
    })
}

/// Makes it cheap for a model with recurrent or sliding layers to rewind to the tokens so far. It
/// drops any unfinished answer.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_checkpoint(
    session: Option<&mut siskin_session>,
) -> Option<Box<siskin_error>> {
    edit(session, |session| Ok(session.checkpoint()?))
}

/// Appends tokens, for a sampler of your own, and drops any unfinished answer. It writes a row of
/// siskin_model_vocabulary_size logits for each of the last `keep` tokens. `capacity` counts
/// floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_session_eval(
    session: Option<&mut siskin_session>,
    tokens: *const u32,
    count: usize,
    keep: usize,
    logits: *mut f32,
    capacity: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // They may be the session's own, which are about to change.
        // SAFETY: there are that many tokens.
        let tokens = unsafe { read_array(tokens, count, "tokens") }?.to_vec();
        enter(session, |session| {
            let needed =
                keep.saturating_mul(session.generation.session().model().vocabulary_size());
            if needed > 0 && (logits.is_null() || capacity < needed) {
                return Err(siskin_error::invalid(format!(
                    "logits must have a capacity of {needed}"
                )));
            }
            let rows = session.generation.session_mut().eval(&tokens, keep)?;
            // SAFETY: the buffer has that capacity.
            unsafe { copy_out(rows.as_slice(), logits, capacity) }
        })
    })
}

/// Chooses how strongly each of the model's adapters applies, in their order. Those past `count`
/// get 0. It drops any unfinished answer, and the next one reads its prompt anew.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_session_set_adapter_scales(
    session: Option<&mut siskin_session>,
    scales: *const f32,
    count: usize,
) -> Option<Box<siskin_error>> {
    edit(session, |session| {
        // SAFETY: there are that many scales.
        Ok(session.set_adapter_scales(unsafe { read_array(scales, count, "scales") }?)?)
    })
}

/// The scale of one of the model's adapters in this session.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_adapter_scale(
    session: Option<&siskin_session>,
    index: usize,
) -> f32 {
    peek(session).and_then(|session| session.adapter_scales().get(index).copied()).unwrap_or(0.0)
}

/// Frees a session, whether or not its answer is finished.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_free(session: Option<Box<siskin_session>>) {
    free(session);
}

#[cfg(test)]
mod tests {
    use siskin_llm::Model;
    use siskin_tests::TinyModel;

    use super::*;
    use crate::error::siskin_error_code;

    #[test]
    fn a_panic_fails_the_later_calls_of_that_session_alone() {
        let model = Model::open(TinyModel::new("llama", 1).save()).unwrap();
        let (mut broken, mut other) =
            (siskin_session::new(model.session()), siskin_session::new(model.session()));
        assert!(guard(|| enter(Some(&mut broken), |_| panic!("a bug"))).is_some());

        let next = |session: &mut siskin_session| {
            let error = siskin_session_next(Some(session), Some(&mut MaybeUninit::uninit()));
            siskin_error_code(error.as_deref())
        };
        assert_eq!([next(&mut broken), next(&mut broken)], [SISKIN_ERROR_INTERNAL; 2]);
        assert_eq!(next(&mut other), 0);
    }
}
