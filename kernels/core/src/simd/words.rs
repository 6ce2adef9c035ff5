//! Vectors of *words*, which are signed 16-bit integers.

use super::Simd;

/// Arithmetic on words, two to a lane.
#[allow(missing_docs)]
pub trait Words: Simd {
    /// Takes the same amount from every byte.
    fn subtract_bytes(self, bytes: Self::Ints, amount: i8) -> Self::Ints;
    /// The even bytes and the odd ones, each as the high byte of a word.
    fn split_bytes(self, bytes: Self::Ints) -> [Self::Ints; 2];
    /// The low bytes of two vectors' words, as the even bytes and the odd ones.
    fn join_bytes(self, words: [Self::Ints; 2]) -> Self::Ints;

    fn add_words(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn sub_words(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn max_words(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn abs_words(self, words: Self::Ints) -> Self::Ints;
    /// `words * fractions / 32768`, rounded.
    fn scale_words(self, words: Self::Ints, fractions: Self::Ints) -> Self::Ints;
}

/// Vectors that multiply words.
pub trait WordProducts: Words {
    /// Adds to each lane the products of its two words in `a` with those in `b`.
    fn add_word_products(self, sums: Self::Ints, a: Self::Ints, b: Self::Ints) -> Self::Ints;
}
