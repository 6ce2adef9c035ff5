//! DRY ("don't repeat yourself"): a penalty on each token that would extend a repeated sequence.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::penalties::Penalty;
use crate::Tokenizer;

pub(super) const USUAL_BREAKERS: [&str; 4] = ["\n", ":", "\"", "*"];

#[derive(Debug, Clone)]
pub(super) struct Dry {
    pub multiplier: f32,
    pub base: f32,
    pub allowed_length: usize,
    pub last_n: usize,
    /// Texts that no repeat reaches across. None is empty.
    pub breakers: Vec<String>,
    pub tokenizer: Arc<Tokenizer>,
}

impl Dry {
    pub fn after(&self, history: &[u32]) -> Vec<(u32, Penalty)> {
        let recent = last(history, self.last_n);
        let backwards = Vec::from_iter(recent.iter().rev().copied());
        let lengths = prefix_matches(&backwards);
        let limit = self.unbroken(recent, lengths.iter().copied().max().unwrap_or(0));

        // The latest tokens also occurred `distance` tokens ago, and this is what followed then.
        let mut longest = BTreeMap::<u32, usize>::new();
        for (distance, length) in lengths.into_iter().enumerate().skip(1) {
            if let Some(excess) = length.min(limit).checked_sub(self.allowed_length) {
                let known = longest.entry(backwards[distance - 1]).or_default();
                *known = excess.max(*known);
            }
        }
        longest.retain(|&token, _| !self.adds_breaker(&mut Vec::new(), token));
        let amount = |excess| self.multiplier * self.base.powf(excess as f32);
        let penalty = |excess| Penalty { divisor: 1.0, amount: amount(excess) };
        longest.into_iter().map(|(token, excess)| (token, penalty(excess))).collect()
    }

    /// How many tokens have come since the last breaker, counting up to `most`.
    fn unbroken(&self, recent: &[u32], most: usize) -> usize {
        // A breaker may begin in an earlier token than the one in which it ends.
        let margin = self.breakers.iter().map(String::len).max().unwrap_or(0);
        let (mut text, mut count) = (Vec::new(), 0);
        for &token in last(recent, most + margin) {
            count = if self.adds_breaker(&mut text, token) { 0 } else { count + 1 };
        }
        count.min(most)
    }

    /// Adds a token to `text`, and says whether a breaker ends within it.
    fn adds_breaker(&self, text: &mut Vec<u8>, token: u32) -> bool {
        let start = text.len();
        match self.tokenizer.spelling(token).filter(|_| self.tokenizer.is_control(token)) {
            Some(spelling) => text.extend(spelling.bytes()),
            None => text.extend(self.tokenizer.token_bytes(token)),
        }
        let ends_at = |end| self.breakers.iter().any(|it| text[..end].ends_with(it.as_bytes()));
        (start + 1..=text.len()).any(ends_at)
    }
}

fn last(tokens: &[u32], count: usize) -> &[u32] {
    &tokens[tokens.len().saturating_sub(count)..]
}

/// For each place but the first, how many tokens from there on equal those at the start. This is
/// Gusfield's Z algorithm, which takes linear time.
fn prefix_matches(tokens: &[u32]) -> Vec<usize> {
    let mut lengths = vec![0; tokens.len()];
    // The match that reaches furthest. Within it, what holds of the start holds again.
    let mut furthest = 0..0;
    for at in 1..tokens.len() {
        let known = lengths[at - furthest.start].min(furthest.end.max(at) - at);
        let pairs = tokens[known..].iter().zip(&tokens[at + known..]);
        lengths[at] = known + pairs.take_while(|(a, b)| a == b).count();
        if at + lengths[at] > furthest.end {
            furthest = at..at + lengths[at];
        }
    }
    lengths
}
