//! How many tokens are worth drafting.

/// Times, as shares of the time that one token takes without drafting.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    /// Of one more row in a pass.
    pub row: f32,
    /// Of making one guess.
    pub guess: f32,
    /// A recurrent model takes a wrong guess back by undoing the whole pass, and then reads its
    /// right tokens again. So many of them come before the draft.
    pub undone: Option<usize>,
}

impl Cost {
    /// The length of the best draft, given each token's chance of being right if all before it are.
    pub fn worthwhile(self, chances: impl Iterator<Item = f32>) -> usize {
        let mut reached = 1.0;
        let pays = |&(index, chance): &(usize, f32)| {
            let (used, rejected) = (reached * chance, reached * (1.0 - chance));
            let read_again = self.undone.map_or(0, |undone| undone + index) as f32;
            reached = used;
            used > self.guess + self.row * (1.0 + rejected * read_again)
        };
        chances.enumerate().take_while(pays).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_more_a_wrong_guess_would_undo_the_shorter_the_draft() {
        let lengths = |chance: f32| {
            [None, Some(1), Some(10), Some(40)].map(|undone| {
                Cost { row: 0.3, guess: 0.0, undone }.worthwhile(std::iter::repeat(chance))
            })
        };
        assert_eq!(lengths(0.9), [11, 8, 5, 0]);
        assert_eq!(lengths(0.4), [1, 0, 0, 0]);
    }
}
