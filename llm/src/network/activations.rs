//! Measuring the inputs of a model's matrices, for an importance matrix.

use std::collections::BTreeMap;

use siskin_ggml::{Node, Plan};

use crate::Result;

/// What has gone into a matrix, or into each of a stack.
#[derive(Clone, Default)]
pub(crate) struct Activations {
    /// The sum of the squares of each column's inputs.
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
        x.graph().output(&self.name, x.sqr().sum(0));
    }

    /// Records the rows that go to experts, and where each goes.
    pub fn record_routed<'g>(&self, x: Node<'g>, chosen: Node<'g>) {
        x.graph().output(&self.name, x.sqr());
        x.graph().output(&self.routes(), chosen);
    }

    /// Adds what a pass of so many tokens has recorded.
    pub fn add(
        &self,
        plan: &Plan,
        tokens: usize,
        all: &mut BTreeMap<String, Activations>,
    ) -> Result<()> {
        let Activations { sums, counts } = all.entry(self.name.clone()).or_default();
        sums.resize(self.matrices * self.columns, 0.0);
        counts.resize(self.matrices, 0.0);
        let squares: &[f32] = plan.get(&self.name)?;
        let add =
            |sums: &mut [f32], more: &[f32]| sums.iter_mut().zip(more).for_each(|(a, b)| *a += b);
        let Ok(routes) = plan.get::<u32>(&self.routes()) else {
            add(sums, squares);
            counts.iter_mut().for_each(|count| *count += tokens as f32);
            return Ok(());
        };
        // All of a token's experts may read one row.
        let readers = routes.len() * self.columns / squares.len();
        for (index, &expert) in routes.iter().enumerate() {
            let row = &squares[index / readers * self.columns..][..self.columns];
            add(&mut sums[expert as usize * self.columns..], row);
            counts[expert as usize] += 1.0;
        }
        Ok(())
    }

    fn routes(&self) -> String {
        format!("{}.routes", self.name)
    }
}
