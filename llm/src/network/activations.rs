//! Measuring the inputs of a model's matrices, for an importance matrix.

use std::collections::BTreeMap;

use siskin_ggml::{Node, Plan};

use crate::Result;

/// What has gone into a matrix, or into each of a stack.
#[derive(Clone, Default)]
pub(crate) struct Activations {
    /// The sum of the squares of each column's inputs.
    pub squares: Vec<f32>,
    /// The sum of those inputs themselves. It is empty if they are not known.
    pub sums: Vec<f32>,
    /// The number of rows in those sums.
    pub counts: Vec<f32>,
}

/// A weight whose inputs are measured.
#[derive(Clone)]
pub(super) struct Probe {
    name: String,
    matrices: usize,
    columns: usize,
}

impl Probe {
    pub fn new(name: String, shape: &[usize]) -> Self {
        let (stack, &[_, columns]) = shape.split_last_chunk().expect("it is a matrix");
        Self { name, matrices: stack.iter().product(), columns }
    }

    /// Records the rows that go into a matrix, or the heads that go into one each.
    pub fn record(&self, x: Node) {
        let both = [x.sqr().sum(0), x.sum(0)];
        x.graph().output(&self.name, x.graph().concat(&both, 0));
    }

    /// Records the rows that go to experts, and where each goes.
    pub fn record_routed<'g>(&self, x: Node<'g>, chosen: Node<'g>) {
        x.graph().output(&self.name, x);
        x.graph().output(&self.routes(), chosen);
    }

    /// Adds what a pass of so many tokens has recorded.
    pub fn add(
        &self,
        plan: &Plan,
        tokens: usize,
        all: &mut BTreeMap<String, Activations>,
    ) -> Result<()> {
        let Activations { squares, sums, counts } = all.entry(self.name.clone()).or_default();
        squares.resize(self.matrices * self.columns, 0.0);
        sums.resize(self.matrices * self.columns, 0.0);
        counts.resize(self.matrices, 0.0);
        let recorded: &[f32] = plan.get(&self.name)?;
        let Ok(routes) = plan.get::<u32>(&self.routes()) else {
            squares.iter_mut().chain(sums).zip(recorded).for_each(|(all, more)| *all += more);
            counts.iter_mut().for_each(|count| *count += tokens as f32);
            return Ok(());
        };
        // All of a token's experts may read one row.
        let readers = routes.len() * self.columns / recorded.len();
        for (index, &expert) in routes.iter().enumerate() {
            let row = &recorded[index / readers * self.columns..][..self.columns];
            for (at, input) in (expert as usize * self.columns..).zip(row) {
                squares[at] += input * input;
                sums[at] += input;
            }
            counts[expert as usize] += 1.0;
        }
        Ok(())
    }

    fn routes(&self) -> String {
        format!("{}.routes", self.name)
    }
}
