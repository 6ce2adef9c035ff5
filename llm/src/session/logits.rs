//! The scores that a session gives back.

/// The model's score for every possible next token, in one row for each position. All are finite.
#[derive(Clone, Copy, Debug)]
pub struct Logits<'a> {
    pub(super) values: &'a [f32],
    pub(super) width: usize,
}

impl<'a> Logits<'a> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    /// One row, with a score for each token of the vocabulary. Past the last row, it is empty.
    pub fn row(&self, index: usize) -> &'a [f32] {
        self.values.chunks(self.width).nth(index).unwrap_or_default()
    }

    /// All rows, end to end.
    pub fn as_slice(&self) -> &'a [f32] {
        self.values
    }
}
