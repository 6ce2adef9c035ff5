//! The named mixes of tensor types.

use std::{fmt, str::FromStr};

use siskin_ggml::TensorType;

use crate::{Error, Result};

macro_rules! file_types {
    ($($name:ident = $id:literal, $base:ident, $doc:literal;)*) => {
        /// The type of a whole file, as llama.cpp names it: a mix in which most matrices have one
        /// [`TensorType`] and the most sensitive have a wider one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types)]
        #[non_exhaustive]
        pub enum FileType {
            $(#[doc = $doc] $name),*
        }

        impl FileType {
            /// Every type that can be written, from the smallest files to the largest.
            pub fn all() -> impl Iterator<Item = Self> {
                // The variants keep the order in which they were added.
                let mut all = [$(Self::$name),*];
                all[Self::Q4_0 as usize..].rotate_right(1);
                all.into_iter()
            }

            /// Its name, such as `Q4_K_M`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            /// Its value in `general.file_type`.
            pub(super) fn id(self) -> u32 {
                match self { $(Self::$name => $id),* }
            }

            /// The type of most matrices.
            pub(super) fn base(self) -> TensorType {
                match self { $(Self::$name => TensorType::$base),* }
            }
        }
    };
}

file_types! {
    Q2_K = 10, Q2_K, "2 bits, with 3 or 4 for the sensitive matrices.";
    Q3_K_S = 11, Q3_K, "3 bits.";
    Q3_K_M = 12, Q3_K, "3 bits, with 4 for the sensitive matrices.";
    Q3_K_L = 13, Q3_K, "3 bits, with 5 for the sensitive matrices.";
    Q4_0 = 2, Q4_0, "4 bits, in the simplest blocks.";
    IQ4_NL = 25, IQ4_NL, "4 bits, with unevenly spaced levels.";
    Q4_K_S = 14, Q4_K, "4 bits, with 5 for a few matrices.";
    Q4_K_M = 15, Q4_K, "4 bits, with 6 for half of the sensitive matrices.";
    Q4_1 = 3, Q4_1, "4 bits, with an offset for each block.";
    Q5_0 = 8, Q5_0, "5 bits, in the simplest blocks.";
    Q5_K_S = 16, Q5_K, "5 bits.";
    Q5_K_M = 17, Q5_K, "5 bits, with 6 for half of the sensitive matrices.";
    Q5_1 = 9, Q5_1, "5 bits, with an offset for each block.";
    Q6_K = 18, Q6_K, "6 bits.";
    Q8_0 = 7, Q8_0, "8 bits.";
    F16 = 1, F16, "Half-precision floats.";
    BF16 = 32, BF16, "The upper halves of single-precision floats.";
    F32 = 0, F32, "Single-precision floats.";
    IQ4_XS = 30, IQ4_XS, "4 bits, with unevenly spaced levels and smaller scales.";
}

impl FromStr for FileType {
    type Err = Error;

    /// Takes a name in either case. `Q3_K`, `Q4_K` and `Q5_K` mean the `_M` mixes.
    fn from_str(name: &str) -> Result<Self> {
        let find = |name: &str| Self::all().find(|known| known.name().eq_ignore_ascii_case(name));
        find(name).or_else(|| find(&format!("{name}_M"))).ok_or_else(|| {
            let known = Self::all().map(Self::name).collect::<Vec<_>>().join(", ");
            let message = format!("{name:?} is not a type that Siskin writes; those are {known}");
            Error::invalid_input(message)
        })
    }
}

impl fmt::Display for FileType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
