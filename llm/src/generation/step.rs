//! One pass, shared among the answers that are being written.

use siskin_ggml::Cancel;

use super::task::Task;
use super::{Finish, Piece};
use crate::{ErrorKind, Model, Result, Session};

/// A running task with its session, and the caller's name for them.
pub(super) struct Runner<'a, Key> {
    pub key: Key,
    pub session: &'a mut Session,
    pub task: &'a mut Task,
}

/// What a pass gives to prompts, once each task that is generating has its row.
#[derive(Clone, Copy)]
pub(super) struct PromptShare {
    pub tokens: usize,
    /// Whether they go in the order given, rather than shortest first.
    pub in_order: bool,
}

impl PromptShare {
    /// A long prompt holds up no short one.
    pub const ALL: Self = Self { tokens: usize::MAX, in_order: false };
}

/// Runs one pass. A task that is still reading its prompt gives nothing.
pub(super) fn step<'a, Key>(
    model: &Model,
    runners: impl IntoIterator<Item = Runner<'a, Key>>,
    prompts: PromptShare,
) -> Vec<(Key, Result<Piece>)> {
    let mut results = Vec::new();
    let mut shares = share_out(model, runners.into_iter().collect(), prompts, &mut results);
    let cancel = match shares.as_slice() {
        [] => return results,
        [(alone, _)] => alone.task.cancel().cloned(),
        _ => None,
    };

    let mut network = model.network();
    let segments = shares
        .iter_mut()
        .map(|(runner, tokens)| runner.session.segment(*tokens, runner.task.rows_wanted()));
    let mut outcome = network.run(segments, cancel.as_ref());
    for (Runner { key, session, task }, _) in shares {
        let result = match &mut outcome {
            Ok(_) if session.unread() > 0 => continue,
            Ok(logits) => {
                let own;
                (own, *logits) = logits.split_at(task.rows_wanted() * model.vocabulary_size());
                task.advance(session, own)
            }
            Err(error) => {
                task.retract(session);
                match error.kind() {
                    ErrorKind::Cancelled => Ok(task.stop(Finish::Cancelled)),
                    _ => Err(error.clone()),
                }
            }
        };
        results.push((key, result.map_err(|error| task.fail(error))));
    }
    results
}

/// Decides how many tokens each task reads. Those that end before the pass go to `results`.
fn share_out<'a, Key>(
    model: &Model,
    mut runners: Vec<Runner<'a, Key>>,
    mut prompts: PromptShare,
    results: &mut Vec<(Key, Result<Piece>)>,
) -> Vec<(Runner<'a, Key>, usize)> {
    // Those with least to read go first. If the batch cannot fit them all, equals take turns.
    runners.sort_by_key(|Runner { session, task, .. }| match task.is_generating() {
        false if prompts.in_order => (usize::MAX, 0),
        _ => (session.unread(), usize::MAX - task.waited),
    });
    let (mut shares, mut room) = (Vec::new(), model.batch_size());
    for Runner { key, session, task } in runners {
        if task.cancel().is_some_and(Cancel::is_cancelled) {
            results.push((key, Ok(task.stop(Finish::Cancelled))));
            continue;
        }
        let most = if task.is_generating() { room } else { room.min(prompts.tokens) };
        match task.prepare(session).map(|wanted| wanted.min(most)) {
            Err(error) => results.push((key, Err(task.fail(error)))),
            Ok(0) => task.waited += 1,
            Ok(tokens) => {
                room -= tokens;
                prompts.tokens -= if task.is_generating() { 0 } else { tokens };
                task.waited = 0;
                shares.push((Runner { key, session, task }, tokens));
            }
        }
    }

    // Guesses get only the room that is left.
    let (rows, mut guessed) = (model.batch_size() - room, Vec::new());
    for (Runner { key, session, task }, tokens) in shares {
        match task.guess(session, room, rows) {
            Err(error) => results.push((key, Err(task.fail(error)))),
            Ok(guesses) => {
                room -= guesses;
                guessed.push((Runner { key, session, task }, tokens + guesses));
            }
        }
    }
    guessed
}
