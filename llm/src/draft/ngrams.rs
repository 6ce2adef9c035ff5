//! Drafting by n-gram lookup (prompt lookup): what followed these tokens earlier in the context.
//!
//! Every token is predicted and the outcome counted, whether or not the prediction went into a
//! pass. So the acceptance rates stay up to date at no cost, even while nothing is drafted.

use std::collections::HashMap;

use super::acceptance::AcceptanceRate;
use super::cost::Cost;

/// Matches are classed by length. Each class has its shortest match, and its initial acceptance
/// rate.
const CLASSES: [(usize, f32); 6] = [(2, 0.3), (3, 0.5), (4, 0.65), (6, 0.8), (9, 0.88), (16, 0.93)];

/// A search looks at this many of the latest places, and this far back from each.
const SEARCHED: usize = 32;

pub(super) struct Ngrams {
    /// For each pair of tokens, the latest place that follows it.
    latest: HashMap<[u32; 2], usize>,
    /// For each place, the one before it that follows the same pair, or 0.
    earlier: Vec<usize>,
    current: Option<Match>,
    chances: [AcceptanceRate; CLASSES.len()],
}

/// The `length` tokens before `place` are the same as the last ones.
#[derive(Clone, Copy)]
struct Match {
    place: usize,
    length: usize,
}

impl Ngrams {
    pub fn new(prompt: &[u32]) -> Self {
        let chances = CLASSES.map(|(_, chance)| AcceptanceRate(chance));
        let mut ngrams = Self { latest: HashMap::new(), earlier: vec![0], current: None, chances };
        (1..=prompt.len()).for_each(|length| ngrams.index(&prompt[..length]));
        ngrams
    }

    /// `tokens` has one more token than last time.
    pub fn observe(&mut self, tokens: &[u32]) {
        self.index(tokens);
        let continued = self.current.and_then(|Match { place, length }| {
            let was_right = tokens.last() == Some(&tokens[place]);
            self.chances[class(length)].record(was_right);
            was_right.then_some(Match { place: place + 1, length: length + 1 })
        });
        self.current = continued.or_else(|| self.search(tokens));
    }

    /// Up to `most` tokens that are worth their `cost`.
    pub fn guess(&self, tokens: &[u32], most: usize, cost: Cost) -> Vec<u32> {
        let Some(Match { place, length }) = self.current else { return Vec::new() };
        let chances = (length..length + most).map(|length| self.chances[class(length)].0);
        // A match that reaches the end of the context means that the text repeats, so the draft
        // does.
        tokens[place..].iter().copied().cycle().take(cost.worthwhile(chances)).collect()
    }

    fn index(&mut self, tokens: &[u32]) {
        let earlier = tokens.last_chunk().and_then(|&pair| self.latest.insert(pair, tokens.len()));
        self.earlier.push(earlier.unwrap_or(0));
    }

    /// The longest match, and of those the latest.
    fn search(&self, tokens: &[u32]) -> Option<Match> {
        let earlier = |&place: &usize| Some(self.earlier[place]).filter(|&place| place > 0);
        let places = std::iter::successors(earlier(&tokens.len()), earlier).take(SEARCHED);
        let matches = places.map(|place| {
            let pairs = tokens[..place].iter().rev().zip(tokens.iter().rev()).take(SEARCHED);
            Match { place, length: pairs.take_while(|(then, now)| then == now).count() }
        });
        matches.max_by_key(|found| (found.length, found.place))
    }
}

fn class(length: usize) -> usize {
    CLASSES.iter().rposition(|&(shortest, _)| length >= shortest).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The guesses made before each token of `answer`.
    fn guesses(prompt: &[u32], answer: &[u32]) -> Vec<Vec<u32>> {
        let (mut ngrams, mut tokens) = (Ngrams::new(prompt), prompt.to_vec());
        let step = |&token: &u32| {
            let guesses = ngrams.guess(&tokens, 8, Cost { row: 0.3, guess: 0.0, undone: None });
            tokens.push(token);
            ngrams.observe(&tokens);
            guesses
        };
        answer.iter().map(step).collect()
    }

    #[test]
    fn a_copy_is_guessed_and_found_again_after_an_edit() {
        let prompt = Vec::from_iter(0..100);
        let answer = Vec::from_iter((0..40).chain([777]).chain(41..100));
        let guesses = guesses(&prompt, &answer);
        assert_eq!(guesses[30], answer[30..38]);
        assert_eq!(guesses[41], [0u32; 0]);
        assert_eq!(guesses[70], answer[70..78]);
    }

    #[test]
    fn the_longest_match_beats_the_latest() {
        let guesses = guesses(&[1, 2, 3, 4, 5, 9, 3, 4, 6, 1, 2, 3], &[4, 5]);
        assert_eq!(guesses[1][0], 5);
    }

    #[test]
    fn guessing_stops_where_matches_mean_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = Vec::from_iter((0..2000).map(|_| random.u32(..8)));
        let made: usize = guesses(&noise[..500], &noise[500..]).iter().map(Vec::len).sum();
        assert!(made < 100, "{made} guesses for 1500 tokens");
    }
}
