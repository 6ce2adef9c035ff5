//! Writing answers.

use std::mem::{self, MaybeUninit};
use std::ptr;

use siskin_llm::{Generation, Model, Request};

use crate::error::{Result, SISKIN_ERROR_INTERNAL, create, free, guard, required, siskin_error};
use crate::generate_options::siskin_generate_options;
use crate::model::siskin_model;
use crate::piece::siskin_piece;
use crate::prompt::siskin_prompt;

/// One conversation with a model. Its memory grows with the tokens that it reads.
pub struct siskin_session {
    model: Model,
    /// Made for the first answer, since making a session waits for any pass of the model.
    generation: Option<Generation<'static>>,
    piece: Option<siskin_piece>,
    /// Set during each call, so that a panic leaves it set.
    is_broken: bool,
}

/// Runs the body of a call on a session.
fn enter(
    session: Option<&mut siskin_session>,
    body: impl FnOnce(&mut siskin_session) -> Result<()>,
) -> Result<()> {
    let session = required(session, "session")?;
    if mem::replace(&mut session.is_broken, true) {
        let message = "this session has met a fault in Siskin; make a new one";
        return Err(siskin_error::new(SISKIN_ERROR_INTERNAL, message));
    }
    let outcome = body(session);
    session.is_broken = false;
    outcome
}

/// Makes an empty session. Sessions of one model may run on any threads, and take turns.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_new(
    model: Option<&siskin_model>,
    out: Option<&mut MaybeUninit<*mut siskin_session>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_session::new(&required(model, "model")?.model)))
}

impl siskin_session {
    fn new(model: &Model) -> Self {
        Self { model: model.clone(), generation: None, piece: None, is_broken: false }
    }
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
            let siskin_session { model, generation, .. } = session;
            let generation = generation.get_or_insert_with(|| model.session().into());
            generation.start(&Request::new(prompt.clone(), options));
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
            if let Some(piece) = session.generation.as_mut().and_then(Generation::next) {
                *out = session.piece.insert(piece?.into());
            }
            Ok(())
        })
    })
}

/// Frees a session, whether or not its answer is finished.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_session_free(session: Option<Box<siskin_session>>) {
    free(session);
}

#[cfg(test)]
mod tests {
    use siskin_tests::TinyModel;

    use super::*;
    use crate::error::siskin_error_code;

    #[test]
    fn a_panic_fails_the_later_calls_of_that_session_alone() {
        let model = Model::open(TinyModel::new("llama", 1).save()).unwrap();
        let (mut broken, mut other) = (siskin_session::new(&model), siskin_session::new(&model));
        assert!(guard(|| enter(Some(&mut broken), |_| panic!("a bug"))).is_some());

        let next = |session: &mut siskin_session| {
            let error = siskin_session_next(Some(session), Some(&mut MaybeUninit::uninit()));
            siskin_error_code(error.as_deref())
        };
        assert_eq!([next(&mut broken), next(&mut broken)], [SISKIN_ERROR_INTERNAL; 2]);
        assert_eq!(next(&mut other), 0);
    }
}
