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

/// Runs one pass. A task that is still reading its prompt gives nothing.
pub(super) fn step<'a, Key>(
    model: &Model,
    runners: impl IntoIterator<Item = Runner<'a, Key>>,
) -> Vec<(Key, Result<Piece>)> {
    // Those with least to read go first: the ones that are generating, then short prompts, so that
    // a long prompt holds up no one. If the batch cannot fit them all, equals take turns.
    let mut runners: Vec<_> = runners.into_iter().collect();
    runners.sort_by_key(|runner| (runner.session.unread(), usize::MAX - runner.task.waited));

    let (mut results, mut shares, mut room) = (Vec::new(), Vec::new(), model.batch_size());
    for Runner { key, session, task } in runners {
        if task.cancel().is_some_and(Cancel::is_cancelled) {
            results.push((key, Ok(task.stop(Finish::Cancelled))));
            continue;
        }
        match task.prepare(session).map(|wanted| wanted.min(room)) {
            Err(error) => results.push((key, Err(task.fail(error)))),
            Ok(0) => task.waited += 1,
            Ok(tokens) => {
                room -= tokens;
                task.waited = 0;
                shares.push((Runner { key, session, task }, tokens));
            }
        }
    }
    let cancel = match shares.as_slice() {
        [] => return results,
        [(alone, _)] => alone.task.cancel().cloned(),
        _ => None,
    };

    let mut network = model.network();
    let segments = shares.iter_mut().map(|(runner, tokens)| runner.session.segment(*tokens, 1));
    let outcome = network.run(segments, cancel.as_ref());
    let runners = shares.into_iter().map(|(runner, _)| runner);
    match outcome {
        Ok(logits) => {
            let caught_up = runners.filter(|runner| runner.session.unread() == 0);
            let rows = caught_up.zip(logits.chunks(model.vocabulary_size()));
            results.extend(rows.map(|(Runner { key, session, task }, logits)| {
                (key, task.advance(session, logits).map_err(|error| task.fail(error)))
            }));
        }
        Err(error) => results.extend(runners.map(|Runner { key, task, .. }| match error.kind() {
            ErrorKind::Cancelled => (key, Ok(task.stop(Finish::Cancelled))),
            _ => (key, Err(task.fail(error.clone()))),
        })),
    }
    results
}
