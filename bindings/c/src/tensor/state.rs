//! The states of sequences, and the passes that continue them.

use std::collections::HashSet;
use std::mem::MaybeUninit;

use siskin_ggml::State;

use super::plan::siskin_plan;
use crate::arguments::read_array;
use crate::cancel::siskin_cancel;
use crate::error::{create, free, guard, required, siskin_error};

/// The KV caches and recurrent state of one sequence. It fits any plan of the same context that
/// declares the same state, in the same order.
pub struct siskin_state(State);

/// Some rows of a pass's token axis.
#[repr(C)]
pub struct siskin_sequence {
    /// The sequence that they continue, or NULL for a whole one whose state is not kept.
    pub state: *mut siskin_state,
    /// The number of rows.
    pub tokens: usize,
}

/// Computes the outputs for `count` sequences, which lie end to end, and advances their states.
/// After an error or a cancel, each state is as it was. `cancel` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_plan_pass(
    plan: Option<&mut siskin_plan>,
    sequences: *const siskin_sequence,
    count: usize,
    cancel: Option<&siskin_cancel>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let (mut pass, mut seen) = (required(plan, "plan")?.0.pass(), HashSet::new());
        // SAFETY: there are that many sequences.
        let sequences = unsafe { read_array(sequences, count, "sequences") }?;
        for &siskin_sequence { state, tokens } in sequences {
            if !state.is_null() && !seen.insert(state) {
                return Err(siskin_error::invalid("two sequences of a pass have the same state"));
            }
            // SAFETY: it is NULL or a handle, and no other sequence has it.
            pass = match unsafe { state.as_mut() } {
                Some(state) => pass.sequence(&mut state.0, tokens),
                None => pass.temporary(tokens),
            };
        }
        if let Some(cancel) = cancel {
            pass = pass.cancel(&cancel.0);
        }
        Ok(pass.run()?)
    })
}

/// Makes the state of a sequence with no tokens yet.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_state_new(
    plan: Option<&siskin_plan>,
    out: Option<&mut MaybeUninit<*mut siskin_state>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_state(State::new(&required(plan, "plan")?.0))))
}

/// Makes a state with the same tokens and checkpoint, in constant time. The two share their pages
/// until one writes to them.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_state_fork(
    state: Option<&siskin_state>,
    out: Option<&mut MaybeUninit<*mut siskin_state>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_state(required(state, "state")?.0.fork())))
}

/// The number of tokens that it has seen.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_state_length(state: Option<&siskin_state>) -> usize {
    state.map_or(0, |state| state.0.len())
}

/// The memory that it and its forks use, or keep for later tokens.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_state_memory_bytes(state: Option<&siskin_state>) -> usize {
    state.map_or(0, |state| state.0.memory_bytes())
}

/// Makes sure that rewinding can come back to this length, by keeping the recurrent state and the
/// sliding windows. It replaces the last checkpoint.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_state_checkpoint(
    state: Option<&mut siskin_state>,
) -> Option<Box<siskin_error>> {
    guard(|| Ok(required(state, "state")?.0.checkpoint()?))
}

/// Forgets all but the first `length` tokens. A sliding or recurrent state may have to go further
/// back, to its checkpoint or to 0: siskin_state_length tells.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_state_rewind(
    state: Option<&mut siskin_state>,
    length: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        required(state, "state")?.0.rewind(length);
        Ok(())
    })
}

/// The length that rewinding would reach.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_state_rewind_target(state: Option<&siskin_state>, length: usize) -> usize {
    state.map_or(0, |state| state.0.rewind_target(length))
}

/// Frees a state.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_state_free(state: Option<Box<siskin_state>>) {
    free(state);
}
