//! One run of a plan.

use std::time::Instant;

use super::Plan;
use crate::memory::fits;
use crate::steps::{Run, Scene, Sequence};
use crate::{Cancel, Error, ErrorKind, Result, State};

/// A run that is being described, from [`Plan::pass`].
///
/// Its sequences lie end to end on the graph's token axis, with no padding and no mask. A pass is
/// all or nothing: after an error or a cancel, each state is as it was.
#[derive(Debug)]
#[must_use = "a pass does nothing until it is run"]
pub struct Pass<'a> {
    plan: &'a mut Plan,
    members: Vec<Member<'a>>,
    cancel: Option<Cancel>,
}

#[derive(Debug)]
struct Member<'a> {
    state: Held<'a>,
    tokens: usize,
}

#[derive(Debug)]
enum Held<'a> {
    Lent(&'a mut State),
    Temporary(Box<State>),
}

impl Held<'_> {
    fn get(&mut self) -> &mut State {
        match self {
            Self::Lent(state) => state,
            Self::Temporary(state) => state,
        }
    }
}

impl<'a> Pass<'a> {
    pub(super) fn new(plan: &'a mut Plan) -> Self {
        Self { plan, members: Vec::new(), cancel: None }
    }

    /// The next `tokens` rows continue the sequence that has this state.
    pub fn sequence(mut self, state: &'a mut State, tokens: usize) -> Self {
        self.members.push(Member { state: Held::Lent(state), tokens });
        self
    }

    /// The next `tokens` rows are a whole sequence, whose state is not kept.
    pub fn temporary(mut self, tokens: usize) -> Self {
        let state = Held::Temporary(Box::new(State::new(self.plan)));
        self.members.push(Member { state, tokens });
        self
    }

    /// Stops the pass, with [`ErrorKind::Cancelled`], if this flag is raised before it ends.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Computes the outputs, and advances the states.
    pub fn run(mut self) -> Result<()> {
        self.plan.has_outputs = false;
        let count =
            self.members.iter().try_fold(0usize, |count, member| count.checked_add(member.tokens));
        let given = Some(fits(count)?).filter(|_| !self.members.is_empty());
        let dims = self.plan.bindings.inputs.dims(&self.plan.program, given)?;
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
            && self.members.iter().filter(|member| member.tokens > 0).count() > 1
        {
            let reason = "the keys lie on the token axis and the queries do not, so each query \
                          would see every sequence; run one sequence in each pass";
            return Err(Error::invalid_input(reason).about(origin));
        }

        let (mut sequences, mut row) = (Vec::with_capacity(self.members.len()), 0);
        for Member { state, tokens } in &mut self.members {
            let state = state.get();
            state.reserve(&self.plan.schema, *tokens)?;
            sequences.extend((*tokens > 0).then_some(Sequence { rows: row..row + *tokens, state }));
            row += *tokens;
        }
        self.plan.execute(&dims, &sequences, self.cancel.as_ref())?;
        self.members.iter_mut().for_each(|member| member.state.get().commit(member.tokens));
        self.plan.has_outputs = true;
        Ok(())
    }
}

impl Plan {
    fn execute(
        &mut self,
        dims: &[usize],
        sequences: &[Sequence<'_>],
        cancel: Option<&Cancel>,
    ) -> Result<()> {
        let matrices = self.bindings.bind(&self.program, dims)?;
        let scene = &Scene { tier: self.context.tier(), dims, matrices, sequences };
        self.context.lead(|team| {
            let mut run = Run { scene, team, workspace: &mut self.workspace };
            for (step, record) in self.steps.iter().zip(&mut self.records) {
                if cancel.is_some_and(Cancel::is_cancelled) {
                    return Err(Error::new(ErrorKind::Cancelled, "the pass was cancelled"));
                }
                let start = self.is_profiling.then(Instant::now);
                step.run(&mut run).map_err(|error| error.about(record.origin(&self.program)))?;
                start.inspect(|start| record.add(start.elapsed()));
            }
            Ok(())
        })
    }
}
