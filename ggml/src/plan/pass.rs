//! One run of a plan. Prefill, decode and a batch that mixes the two are all passes, and differ
//! only in how many tokens each sequence has.

use super::{Plan, State};
use crate::backend::PassData;
use crate::memory::fits;
use crate::{Cancel, Error, Result};

/// A run that is being described, from [`Plan::pass`].
///
/// Its sequences lie end to end on the graph's token axis, with no padding and no mask. A pass is
/// all or nothing: after an error or a cancel, each state is as it was.
#[doc(alias("prefill", "decode", "batch"))]
#[derive(Debug)]
#[must_use = "a pass does nothing until it is run"]
pub struct Pass<'a> {
    plan: &'a mut Plan,
    sequences: Vec<PassSequence<'a>>,
    cancel: Option<Cancel>,
}

#[derive(Debug)]
struct PassSequence<'a> {
    state: StateRef<'a>,
    tokens: usize,
    is_bidirectional: bool,
}

#[derive(Debug)]
enum StateRef<'a> {
    Borrowed(&'a mut State),
    Temporary(Box<State>),
}

impl StateRef<'_> {
    fn get(&mut self) -> &mut State {
        match self {
            Self::Borrowed(state) => state,
            Self::Temporary(state) => state,
        }
    }
}

impl Plan {
    /// Computes the outputs. If the graph has a token axis, all of it is one new sequence.
    pub fn run(&mut self) -> Result<()> {
        self.pass().run()
    }

    /// Starts to describe a run that has several sequences, keeps their states or can be cancelled.
    pub fn pass(&mut self) -> Pass<'_> {
        Pass { plan: self, sequences: Vec::new(), cancel: None }
    }
}

impl<'a> Pass<'a> {
    /// The next `tokens` rows continue the sequence that has this state.
    pub fn sequence(mut self, state: &'a mut State, tokens: usize) -> Self {
        self.sequences.push(PassSequence {
            state: StateRef::Borrowed(state),
            tokens,
            is_bidirectional: false,
        });
        self
    }

    /// The next `tokens` rows are a whole sequence, whose state is not kept.
    pub fn temporary(mut self, tokens: usize) -> Self {
        let state = StateRef::Temporary(Box::new(State::new(self.plan)));
        self.sequences.push(PassSequence { state, tokens, is_bidirectional: false });
        self
    }

    /// Lets the tokens that were added last see each other, as a picture's do in some models. It is
    /// for `siskin-llm`, and not part of the stable interface.
    #[doc(hidden)]
    pub fn bidirectional(mut self, is_bidirectional: bool) -> Self {
        self.sequences.last_mut().into_iter().for_each(|it| it.is_bidirectional = is_bidirectional);
        self
    }

    /// Stops the pass, with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), if this flag is
    /// raised before it ends.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Computes the outputs, and advances the states.
    pub fn run(mut self) -> Result<()> {
        self.plan.output_dims = None;
        let count = self
            .sequences
            .iter()
            .try_fold(0usize, |count, sequence| count.checked_add(sequence.tokens));
        let given = Some(fits(count)?).filter(|_| !self.sequences.is_empty());
        let dims = self.plan.inputs.dims(&self.plan.program, given)?;
        match (self.plan.program.token_axis.map(|axis| axis.resolve(&dims)), given) {
            (Some(tokens), None) => self = self.temporary(tokens),
            (Some(tokens), Some(given)) if given != tokens => {
                return Err(Error::invalid_input(format!(
                    "the sequences have {given} tokens, but the inputs have {tokens}"
                )));
            }
            (None, Some(_)) => {
                return Err(Error::invalid_input(
                    "the graph has no token axis for sequences to lie on",
                ));
            }
            _ => {}
        }
        if let Some(origin) = self.plan.single_sequence_op
            && self.sequences.iter().filter(|sequence| sequence.tokens > 0).count() > 1
        {
            let reason = "the keys lie on the token axis and the queries do not, so each query \
                          would see every sequence; run one sequence in each pass";
            return Err(Error::invalid_input(reason).about(origin));
        }

        let outcome = self.execute(&dims);
        for PassSequence { state, tokens, .. } in &mut self.sequences {
            match outcome {
                Ok(()) => state.get().commit(*tokens),
                Err(_) => state.get().abandon(),
            }
        }
        self.plan.output_dims = outcome.is_ok().then_some(dims);
        outcome
    }

    fn execute(&mut self, dims: &[usize]) -> Result<()> {
        let (mut sequences, mut row) = (Vec::with_capacity(self.sequences.len()), 0);
        for PassSequence { state, tokens, is_bidirectional } in &mut self.sequences {
            let state = state.get();
            // A panic in an earlier pass may have left pages that a fork has come to share.
            state.abandon();
            state.reserve(&self.plan.signature, *tokens)?;
            sequences.extend(
                (*tokens > 0).then_some(state.as_sequence(row..row + *tokens, *is_bidirectional)),
            );
            row += *tokens;
        }
        self.plan.executable.run(PassData {
            program: &self.plan.program,
            dims,
            inputs: &self.plan.inputs.values,
            sequences: &sequences,
            cancel: self.cancel.as_ref(),
            timings: self.plan.timings.as_deref_mut(),
        })
    }
}
