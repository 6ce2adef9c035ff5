//! A sequence's KV cache and recurrent state, which outlive the device that held them.

use siskin_ggml::{Cancel, State, StatePool};

use crate::Result;
use crate::cache::NetworkId;
use crate::network::{Network, PictureSpan, SequencePart};

/// What the network has read of a sequence.
///
/// When a model leaves its GPU, each state is lost. Its length and checkpoint are not, so the next
/// pass makes it again from the tokens, and a session sees no change.
#[derive(Default)]
pub(crate) struct History {
    /// The state, and the network that it fits.
    state: Option<(State, NetworkId)>,
    /// The length while there is no state.
    lost_len: usize,
    checkpoint: usize,
}

impl History {
    pub fn of(state: State, network: NetworkId) -> Self {
        let checkpoint = state.checkpoint_len();
        Self { state: Some((state, network)), lost_len: 0, checkpoint }
    }

    pub fn fork(&self) -> Self {
        Self { state: self.state().map(|(state, network)| (state.fork(), network)), ..*self }
    }

    pub fn state(&self) -> Option<(&State, NetworkId)> {
        self.state.as_ref().map(|(state, network)| (state, *network))
    }

    /// Forks of the state, at its checkpoint and as it is.
    pub fn states(&self) -> impl Iterator<Item = (State, NetworkId)> {
        [self.checkpoint, self.len()].into_iter().filter_map(|len| {
            let mut fork = self.fork();
            fork.rewind(len);
            fork.state
        })
    }

    /// The bytes that a pass of so many tokens would take from the pool.
    pub(super) fn growth_bytes(&self, pool: &StatePool, tokens: usize) -> u64 {
        let bytes = |state: &State| state.growth_bytes(tokens) as u64;
        self.state().map_or_else(|| bytes(&pool.state()), |(state, _)| bytes(state))
    }

    pub fn len(&self) -> usize {
        self.state.as_ref().map_or(self.lost_len, |(state, _)| state.len())
    }

    /// Forgets all but the first `len` tokens, or more than that.
    pub fn rewind(&mut self, len: usize) {
        self.rewind_by(State::rewind, len);
    }

    /// The same for drafted tokens, which the last pass has read.
    pub fn rewind_draft(&mut self, len: usize) {
        self.rewind_by(State::rewind_draft, len);
    }

    fn rewind_by(&mut self, rewind: fn(&mut State, usize) -> usize, len: usize) {
        match &mut self.state {
            Some((state, _)) => _ = rewind(state, len),
            None => self.lost_len = self.lost_len.min(len),
        }
        if self.len() < self.checkpoint {
            self.checkpoint = 0;
        }
    }

    pub fn checkpoint(&mut self) -> Result<()> {
        self.state.iter_mut().try_for_each(|(state, _)| state.checkpoint())?;
        self.checkpoint = self.len();
        Ok(())
    }

    /// Frees the state, which is to be made again for the first `len` tokens.
    pub(super) fn lose(&mut self, len: usize) {
        (self.state, self.lost_len) = (None, len);
    }

    /// The state for this network. If it was lost, the tokens are read again, all or none.
    pub(super) fn state_for(
        &mut self,
        (network, number): (&mut Network, NetworkId),
        (tokens, scales, pictures): (&[u32], &[f32], &[PictureSpan]),
        batch_size: usize,
        cancel: Option<&Cancel>,
    ) -> Result<&mut State> {
        self.lost_len = self.len();
        let state = match self.state.take().filter(|(_, fits)| *fits == number) {
            Some((state, _)) => state,
            None => {
                let mut state = network.new_state();
                for end in [self.checkpoint, self.lost_len] {
                    while state.len() < end {
                        let (start, most) = (state.len(), end - state.len());
                        let len =
                            PictureSpan::pass_len(pictures, start, most.min(batch_size)).min(most);
                        let text = SequencePart::new(&mut state, &tokens[start..start + len], 0);
                        let part = SequencePart { scales, pictures, ..text };
                        network.run(vec![part], cancel)?;
                    }
                    if end == self.checkpoint {
                        state.checkpoint()?;
                    }
                }
                state
            }
        };
        Ok(&mut self.state.insert((state, number)).0)
    }
}

#[cfg(test)]
mod tests {
    use siskin_ggml::{Context, Gguf};
    use siskin_tests::{TinyModel, byte_tokens};

    use super::*;
    use crate::network::{Loading, NetworkSpec};

    #[test]
    fn a_lost_state_comes_back_with_its_checkpoint() {
        let file = Gguf::open(TinyModel::new("qwen35", 1).save()).unwrap();
        let context = Context::builder().threads(1).build().unwrap();
        let spec = NetworkSpec::read(&file, None).unwrap();
        spec.load(&context, 0, &Loading::default()).unwrap();
        let (mut network, all) = (spec.plan(&context).unwrap(), byte_tokens("once upon a time"));
        let mut read = |history: &mut History, number, end| {
            let state =
                history.state_for((&mut network, number), (&all, &[], &[]), 3, None).unwrap();
            let tokens = &all[state.len()..end];
            network.run(vec![SequencePart::new(state, tokens, 1)], None).unwrap();
            network.logits().unwrap().to_vec()
        };

        let mut history = History::default();
        read(&mut history, 0, 5);
        history.checkpoint().unwrap();
        read(&mut history, 0, 12);
        let (found, expected) = (read(&mut history, 1, 14), read(&mut History::default(), 1, 14));
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.04));
        history.rewind(9);
        assert_eq!(history.len(), 5);
    }
}
