//! How a KV cache stores its numbers.

use std::fmt;
use std::str::FromStr;

use siskin_kernels::Precision;

use crate::Error;

/// How a KV cache stores its keys, or its values. It parses from, and displays as, llama.cpp's name.
///
/// Quantised ones are first rotated by a Hadamard matrix, which spreads any outlier over its head.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias("type_k", "type_v"))]
pub enum CacheType {
    /// 16-bit floats. Values past their range saturate.
    #[default]
    F16,
    /// 8 bits, with a scale for each head of each token, or for every 128 numbers of a larger one.
    Q8_0,
    /// 4 bits, with a scale for every 32 numbers.
    Q4_0,
}

impl CacheType {
    /// Every type, the largest first.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::F16, Self::Q8_0, Self::Q4_0].into_iter()
    }

    /// The bytes that one token's key or value takes, in a head of this size.
    #[doc(hidden)]
    pub fn head_bytes(self, size: usize) -> usize {
        self.precision().token_bytes(size)
    }

    pub(crate) fn precision(self) -> Precision {
        match self {
            Self::F16 => Precision::Half,
            Self::Q8_0 => Precision::Byte,
            Self::Q4_0 => Precision::Nibble,
        }
    }
}

impl fmt::Display for CacheType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for CacheType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::all().find(|kind| kind.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::invalid_input("a KV cache's type must be f16, q8_0 or q4_0"))
    }
}
