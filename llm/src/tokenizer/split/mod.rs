//! Pre-tokenization: cutting text into words, which merges never cross.
//!
//! Tokenizers define this by regular expressions, and here each is a function. Compiling them would
//! take longer than loading a vocabulary, and their look-ahead needs a backtracking engine, which
//! gives up on long runs of spaces.

mod classes;
pub(super) mod cuts;
pub(crate) mod expressions;
pub(super) mod patterns;

use self::patterns::Pattern;
use crate::Result;

/// One pass over a text, which cuts it into pieces and drops nothing.
#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    /// The pieces are a pattern's matches and the gaps between them.
    Isolate(Pattern),
    /// The pieces end at the byte offsets that a function gives, in ascending order.
    Cut(fn(&str) -> Vec<usize>),
}

pub(super) type Visit<'a> = dyn FnMut(&str) -> Result<()> + 'a;

/// Cuts a text by the first step, and each of its pieces by the others.
pub(super) fn split(steps: &[Step], text: &str, visit: &mut Visit<'_>) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let [step, later @ ..] = steps else { return visit(text) };
    let mut covered = 0;
    let mut cut_at = |end| split(later, &text[std::mem::replace(&mut covered, end)..end], visit);
    match step {
        Step::Isolate(pattern) => {
            let mut at = 0;
            while at < text.len() {
                let Some(rest) = pattern(&text[at..]) else {
                    at = text.ceil_char_boundary(at + 1);
                    continue;
                };
                cut_at(at)?;
                at = text.len() - rest.len();
                cut_at(at)?;
            }
        }
        Step::Cut(places) => places(text).into_iter().try_for_each(&mut cut_at)?,
    }
    cut_at(text.len())
}
