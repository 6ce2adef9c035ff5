//! One step of continuous batching: a forward pass that mixes some tasks' prefill with others'
//! decode, and the sampling that follows it.

use std::{mem, slice};

use siskin_ggml::Cancel;

use super::task::Task;
use super::{Finish, Piece};
use crate::{ErrorKind, Model, Result, Session};

/// A batch's slot: a running task with its session, and the caller's name for them.
pub(super) struct Slot<'a, Key> {
    pub key: Key,
    pub session: &'a mut Session,
    pub task: &'a mut Task,
}

/// The tokens that a pass spends on prefill, once each task that is decoding has its row.
#[derive(Clone, Copy)]
pub(super) struct PrefillBudget {
    pub tokens: usize,
    /// Whether prompts go in the order given, rather than shortest first.
    pub oldest_first: bool,
}

impl PrefillBudget {
    /// No limit but the batch size. The shortest prompt goes first, so a long one delays no other.
    pub const ALL: Self = Self { tokens: usize::MAX, oldest_first: false };
}

/// A slot, and the number of its tokens that the pass reads.
type Share<'a, Key> = (Slot<'a, Key>, usize);

/// Runs one pass, and samples from its logits. A task that is still in its prefill gives nothing.
pub(super) fn step<'a, Key>(
    model: &Model,
    slots: impl IntoIterator<Item = Slot<'a, Key>>,
    prefill: PrefillBudget,
) -> Vec<(Key, Result<Piece>)> {
    let mut results = Vec::new();
    let mut shares = schedule(model, slots.into_iter().collect(), prefill, &mut results);
    if shares.is_empty() {
        return results;
    }
    let (outcome, is_shared) = (forward(model, &mut shares), shares.len() > 1);
    for mut share in shares {
        let outcome = match &outcome {
            // A pass that fails changes no session, and does not say whose fault it was. So each
            // task runs again alone, and only one that fails by itself gets an error.
            Err(_) if is_shared => forward(model, slice::from_mut(&mut share)),
            outcome => outcome.clone(),
        };
        results.extend(sample(share.0, outcome));
    }
    results
}

/// Runs the model, and copies each task's logits to its session. The model's lock is held only
/// here, so that no other thread waits for a sampler or a grammar.
fn forward<Key>(model: &Model, shares: &mut [Share<'_, Key>]) -> Result<()> {
    let cancel = match &*shares {
        [(alone, _)] => alone.task.cancel().cloned(),
        _ => None,
    };
    for (Slot { session, task, .. }, _) in &mut *shares {
        session.reserve_logits(task.rows_wanted())?;
    }
    let mut network = model.network();
    let segments = shares
        .iter_mut()
        .map(|(slot, tokens)| slot.session.segment(*tokens, slot.task.rows_wanted()));
    let mut logits = network.run(segments, cancel.as_ref())?;
    for (Slot { session, task, .. }, _) in shares {
        if session.unread() == 0 {
            let own;
            (own, logits) = logits.split_at(task.rows_wanted() * model.vocabulary_size());
            session.logits_mut().extend_from_slice(own);
        }
    }
    Ok(())
}

/// Turns the outcome of a task's pass into its next piece, unless its prefill goes on.
fn sample<Key>(slot: Slot<'_, Key>, pass: Result<()>) -> Option<(Key, Result<Piece>)> {
    let Slot { key, session, task } = slot;
    let result = match pass {
        Ok(()) if session.unread() > 0 => return None,
        Ok(()) => {
            let logits = mem::take(session.logits_mut());
            let piece = task.advance(session, &logits);
            *session.logits_mut() = logits;
            piece
        }
        Err(error) => {
            task.discard_draft(session);
            match error.kind() {
                ErrorKind::Cancelled => Ok(task.stop(Finish::Cancelled)),
                _ => Err(error),
            }
        }
    };
    Some((key, result.map_err(|error| task.fail(error))))
}

/// Decides how many tokens each task reads. Those that are cancelled or fail go to `results`.
fn schedule<'a, Key>(
    model: &Model,
    mut slots: Vec<Slot<'a, Key>>,
    mut prefill: PrefillBudget,
    results: &mut Vec<(Key, Result<Piece>)>,
) -> Vec<Share<'a, Key>> {
    // Those with least to read go first. If the batch cannot fit them all, equals take turns.
    slots.sort_by_key(|Slot { session, task, .. }| match task.is_decoding() {
        false if prefill.oldest_first => (usize::MAX, 0),
        _ => (session.unread(), usize::MAX - task.waited),
    });
    let (mut shares, mut room) = (Vec::new(), model.batch_size());
    for Slot { key, session, task } in slots {
        if task.cancel().is_some_and(Cancel::is_cancelled) {
            results.push((key, Ok(task.stop(Finish::Cancelled))));
            continue;
        }
        let most = if task.is_decoding() { room } else { room.min(prefill.tokens) };
        match task.prepare(session).map(|wanted| wanted.min(most)) {
            Err(error) => results.push((key, Err(task.fail(error)))),
            Ok(0) => task.waited += 1,
            Ok(tokens) => {
                room -= tokens;
                prefill.tokens -= if task.is_decoding() { 0 } else { tokens };
                task.waited = 0;
                shares.push((Slot { key, session, task }, tokens));
            }
        }
    }

    // Drafted tokens get only the room that is left.
    let (rows, mut with_drafts) = (model.batch_size() - room, Vec::new());
    for (Slot { key, session, task }, tokens) in shares {
        match task.draft(session, room, rows) {
            Err(error) => results.push((key, Err(task.fail(error)))),
            Ok(drafted) => {
                room -= drafted;
                with_drafts.push((Slot { key, session, task }, tokens + drafted));
            }
        }
    }
    with_drafts
}

#[cfg(test)]
mod tests {
    use siskin_tests::TinyModel;

    use super::*;
    use crate::generation::prepared::PreparedRequest;
    use crate::{GenerateOptions, Prompt, Sampling};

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
            pieces.extend(new);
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
        // The embedding has no such row. This stands for a KV cache that cannot grow.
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
