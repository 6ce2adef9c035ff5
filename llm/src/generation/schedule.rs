//! Which tasks a pass serves, and how many tokens each of them reads.

use siskin_ggml::Cancel;

use super::task::Task;
use super::{Finish, Piece};
use crate::cache::LEAST_SHARED;
use crate::{Model, Result, Session};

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
pub(super) type Share<'a, Key> = (Slot<'a, Key>, usize);

/// Decides how many tokens each task reads. Those that are cancelled or fail go to `results`.
pub(super) fn schedule<'a, Key>(
    model: &Model,
    slots: impl IntoIterator<Item = Slot<'a, Key>>,
    mut prefill: PrefillBudget,
    results: &mut Vec<(Key, Result<Piece>)>,
) -> Vec<Share<'a, Key>> {
    let mut ready = Vec::new();
    for Slot { key, session, task } in slots {
        if task.cancel().is_some_and(Cancel::is_cancelled) {
            results.push((key, Ok(task.stop(Finish::Cancelled))));
        } else if let Err(error) = task.catch_up(session) {
            results.push((key, Err(task.fail(error))));
        } else {
            ready.push(Slot { key, session, task });
        }
    }
    // Those with least to read go first. If the batch cannot fit them all, equals take turns.
    ready.sort_by_key(|Slot { session, task, .. }| match task.is_decoding(session) {
        false if prefill.oldest_first => (usize::MAX, 0),
        _ => (session.unread(), usize::MAX - task.waited),
    });

    let (mut shares, mut room) = (Vec::new(), model.batch_size());
    for Slot { key, session, task } in ready {
        let is_decoding = task.is_decoding(session);
        let most = if is_decoding { room } else { room.min(prefill.tokens) };
        let tokens = task.next_pass(session).min(most);
        if shares.iter_mut().any(|leader| lead(leader, session)) || tokens == 0 {
            task.waited += 1;
            continue;
        }
        room -= tokens;
        prefill.tokens -= if is_decoding { 0 } else { tokens };
        task.waited = 0;
        shares.push((Slot { key, session, task }, tokens));
    }

    // Drafted tokens get only the room that is left.
    let (rows, mut with_drafts) = (model.batch_size() - room, Vec::new());
    for (Slot { key, session, task }, tokens) in shares {
        let tokens = session.pass_len(tokens);
        let is_whole = tokens == session.unread();
        match if is_whole { task.draft(session, room, rows) } else { Ok(0) } {
            Err(error) => results.push((key, Err(task.fail(error)))),
            Ok(drafted) => {
                room -= drafted;
                with_drafts.push((Slot { key, session, task }, tokens + drafted));
            }
        }
    }
    with_drafts
}

/// Whether a share is on its way through the follower's next tokens, so that the follower need only
/// wait and catch up. If so, it is made to stop where the two diverge.
fn lead<Key>((leader, tokens): &mut Share<'_, Key>, follower: &Session) -> bool {
    let (Slot { session, task, .. }, enough) = (leader, follower.read() + LEAST_SHARED);
    let can_share = session.is_sharing() && follower.is_sharing() && session.reads_like(follower);
    if !can_share || follower.unread() <= LEAST_SHARED {
        return false;
    }
    let common = session.shared_with(follower.tokens()).min(follower.tokens().len() - 1);
    let is_leading = common >= enough.max(session.read() + LEAST_SHARED);
    if is_leading {
        task.checkpoints.add(session, common);
        *tokens = task.checkpoints.tokens_until_next(session).min(*tokens);
    }
    is_leading
}
