//! One step of continuous batching: a forward pass that mixes some tasks' prefill with others'
//! decode, and the sampling that follows it.

use std::{mem, slice};

use super::schedule::{PrefillBudget, Share, Slot, schedule};
use super::{Finish, Piece};
use crate::{Error, ErrorKind, Model, Result};

pub(super) struct Outcome<Key> {
    /// A task that is still in its prefill gives none.
    pub pieces: Vec<(Key, Result<Piece>)>,
    /// The tasks whose KV cache could not grow. They are still running, and may try again.
    pub out_of_memory: Vec<(Key, Error)>,
}

/// Runs one pass, and samples from its logits.
pub(super) fn step<'a, Key>(
    model: &Model,
    slots: impl IntoIterator<Item = Slot<'a, Key>>,
    prefill: PrefillBudget,
) -> Outcome<Key> {
    let mut outcome = Outcome { pieces: Vec::new(), out_of_memory: Vec::new() };
    let mut shares = schedule(model, slots, prefill, &mut outcome.pieces);
    if shares.is_empty() {
        return outcome;
    }
    let (pass, is_shared) = (forward(model, &mut shares), shares.len() > 1);
    for mut share in shares {
        let pass = match &pass {
            // A pass that fails changes no session, and does not say whose fault it was. So each
            // task runs again alone, and only one that fails by itself gets an error.
            Err(_) if is_shared => forward(model, slice::from_mut(&mut share)),
            pass => pass.clone(),
        };
        match (share.0, pass) {
            (slot, Err(error)) if error.kind() == ErrorKind::OutOfMemory => {
                slot.task.discard_draft(slot.session);
                outcome.out_of_memory.push((slot.key, error));
            }
            (slot, pass) => outcome.pieces.extend(sample(slot, pass)),
        }
    }
    outcome
}

/// Runs the model, and copies each task's logits to its session. The model's lock is held only
/// here, so that no other thread waits for a sampler or a grammar.
fn forward<Key>(model: &Model, shares: &mut [Share<'_, Key>]) -> Result<()> {
    let cancel = match &*shares {
        [(alone, _)] => alone.task.cancel().cloned(),
        _ => None,
    };
    for (Slot { session, task, .. }, tokens) in &mut *shares {
        session.reserve_logits(task.rows_wanted().min(*tokens))?;
    }
    let mut network = model.network();
    let segments = shares
        .iter_mut()
        .map(|(slot, tokens)| slot.session.segment(*tokens, slot.task.rows_wanted()));
    network.run(segments, cancel.as_ref())?;
    let (mut logits, mut hidden) = network.outputs()?;
    for (Slot { session, task, .. }, tokens) in shares {
        if let Some(own) = hidden.split_off(..*tokens * model.info().width()) {
            task.drafter.iter_mut().for_each(|drafter| drafter.note_hidden(session, own));
        }
        let rows = task.rows_wanted().saturating_sub(session.unread()).min(*tokens);
        let own;
        (own, logits) = logits.split_at(rows * model.vocabulary_size());
        session.logits_mut().extend_from_slice(own);
    }
    Ok(())
}

/// Turns the outcome of a task's pass into its next piece, unless its prefill goes on.
fn sample<Key>(slot: Slot<'_, Key>, pass: Result<()>) -> Option<(Key, Result<Piece>)> {
    let Slot { key, session, task } = slot;
    let result = match pass.and_then(|()| task.after_pass(session)) {
        Ok(()) if session.unread() > 0 => Ok(None),
        Ok(()) => {
            let logits = mem::take(session.logits_mut());
            let piece = task.advance(session, &logits);
            *session.logits_mut() = logits;
            piece.map(Some)
        }
        Err(error) => {
            task.discard_draft(session);
            match error.kind() {
                ErrorKind::Cancelled => Ok(Some(task.stop(Finish::Cancelled))),
                _ => Err(error),
            }
        }
    };
    if task.is_running() && result.is_ok() {
        task.drafter.iter_mut().for_each(|drafter| drafter.after_sampling(session));
    }
    Some((key, result.map_err(|error| task.fail(error)).transpose()?))
}

#[cfg(test)]
mod tests {
    use siskin_tests::TinyModel;

    use super::*;
    use crate::generation::prepared::PreparedRequest;
    use crate::generation::task::Task;
    use crate::{GenerateOptions, Prompt, Sampling, Session};

    fn load(recipe: &str) -> Model {
        Model::builder().threads(1).open(TinyModel::new(recipe, 1).save()).unwrap()
    }

    fn start(model: &Model, text: &str) -> (Session, Task) {
        let options = GenerateOptions::new().logprobs(0).sampling(Sampling::new().temperature(0.0));
        let request = PreparedRequest::new(model, &Prompt::text(text), &options).unwrap();
        let mut session = model.session();
        let task = Task::start(&mut session, request).unwrap();
        (session, task)
    }

    /// Steps until each job has given a piece or an error.
    fn first_pieces(model: &Model, jobs: &mut [(Session, Task)]) -> Vec<Result<Piece>> {
        let mut pieces = std::collections::BTreeMap::new();
        while pieces.len() < jobs.len() {
            let left = jobs.iter_mut().enumerate().filter(|(key, _)| !pieces.contains_key(key));
            let slots = left.map(|(key, (session, task))| Slot { key, session, task });
            let new = step(model, slots, PrefillBudget::ALL);
            pieces.extend(new.pieces);
        }
        pieces.into_values().collect()
    }

    fn first_piece_alone(model: &Model, text: &str) -> Piece {
        first_pieces(model, &mut [start(model, text)]).remove(0).unwrap()
    }

    #[test]
    fn another_pass_may_run_before_a_task_has_sampled() {
        let model = load("llama");
        let (mut session, mut task) = start(&model, "abc");
        let tokens = session.unread();
        let mut shares = [(Slot { key: (), session: &mut session, task: &mut task }, tokens)];
        let outcome = forward(&model, &mut shares);

        // This needs the model's lock, and overwrites the network's logits.
        let other = first_piece_alone(&model, "something else");
        let [(slot, _)] = shares;
        let piece = sample(slot, outcome).unwrap().1.unwrap();
        assert_eq!(piece.logprobs(), first_piece_alone(&model, "abc").logprobs());
        assert_ne!(piece.logprobs(), other.logprobs());
    }

    #[test]
    fn a_task_that_fails_the_pass_fails_alone() {
        let model = load("qwen35");
        let mut jobs = ["abc", "def", "ghi"].map(|text| start(&model, text));
        // The embedding has no such row.
        jobs[1].0.restart_with(vec![u32::MAX; 4]);

        let pieces = first_pieces(&model, &mut jobs);
        assert!(pieces[1].is_err());
        for (index, text) in [(0, "abc"), (2, "ghi")] {
            let piece = pieces[index].as_ref().unwrap();
            assert_eq!(piece.tokens(), first_piece_alone(&model, text).tokens());
        }
        assert_eq!(jobs.map(|(_, task)| task.is_running()), [true, false, true]);
    }
}
