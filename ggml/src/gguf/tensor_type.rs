//! The ways in which a tensor's values can be stored.

use std::{fmt, str::FromStr};

use siskin_kernels::Format;

use crate::memory::zeros;
use crate::{Error, ErrorKind, Result};

/// How a tensor's values are stored: as floats, or in quantised blocks.
///
/// ```
/// use siskin_ggml::TensorType;
///
/// let q4: TensorType = "q4_0".parse()?;
/// assert_eq!(q4, TensorType::Q4_0);
/// assert_eq!(q4.quantize(&[0.5; 64])?.len(), 2 * q4.block_bytes());
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TensorType(Format);

macro_rules! constants {
    ($($name:ident: $doc:literal)*) => {
        impl TensorType {
            $(#[doc = $doc] pub const $name: Self = Self(Format::$name);)*
        }
    };
}

constants! {
    F32: "Single-precision floats."
    F16: "Half-precision floats."
    BF16: "The upper halves of single-precision floats."
    Q4_0: "4-bit codes with a scale for every 32."
    Q4_1: "4-bit codes with a scale and an offset for every 32."
    Q5_0: "5-bit codes with a scale for every 32."
    Q5_1: "5-bit codes with a scale and an offset for every 32."
    Q8_0: "8-bit codes with a scale for every 32."
    Q2_K: "2-bit codes with a quantised scale and offset for every 16."
    Q3_K: "3-bit codes with a quantised scale for every 16."
    Q4_K: "4-bit codes with a quantised scale and offset for every 32."
    Q5_K: "5-bit codes with a quantised scale and offset for every 32."
    Q6_K: "6-bit codes with a quantised scale for every 16."
    IQ1_S: "Codebook entries, at 1.56 bits a value."
    IQ1_M: "Codebook entries, at 1.75 bits a value."
    IQ2_XXS: "Codebook entries, at 2.06 bits a value."
    IQ2_XS: "Codebook entries, at 2.31 bits a value."
    IQ2_S: "Codebook entries, at 2.56 bits a value."
    IQ3_XXS: "Codebook entries, at 3.06 bits a value."
    IQ3_S: "Codebook entries, at 3.44 bits a value."
    IQ4_NL: "16 unevenly spaced levels with a scale for every 32."
    IQ4_XS: "16 unevenly spaced levels with a quantised scale for every 32."
    TQ1_0: "Ternary values, five to a byte."
    TQ2_0: "Ternary values, four to a byte."
    MXFP4: "4-bit floats with a power-of-two scale for every 32."
    Q1_0: "Signs with a scale for every 128."
    Q2_0: "2-bit codes with a scale for every 64."
}

impl TensorType {
    /// Every type that this version can read.
    pub fn all() -> impl Iterator<Item = Self> {
        Format::ALL.iter().copied().map(Self)
    }

    /// The type that has this id in GGUF files.
    pub fn from_id(id: u32) -> Option<Self> {
        Format::from_id(id).map(Self)
    }

    pub(crate) const fn format(self) -> Format {
        self.0
    }

    /// Its id in GGUF files.
    pub const fn id(self) -> u32 {
        self.0.id()
    }

    /// The name that GGUF tools use, such as `Q4_K`.
    pub const fn name(self) -> &'static str {
        self.0.name()
    }

    /// The number of values in a block. A row is a run of whole blocks.
    pub const fn block_len(self) -> usize {
        self.0.block_len()
    }

    /// The size of a block in a file.
    pub const fn block_bytes(self) -> usize {
        self.0.block_bytes()
    }

    /// Whether the values are plain floats.
    pub const fn is_float(self) -> bool {
        self.0.is_float()
    }

    /// The size of a row in a file, unless it overflows or ends inside a block.
    pub fn row_bytes(self, columns: usize) -> Option<usize> {
        self.0.row_bytes(columns)
    }

    /// The size in a file of a tensor of this shape, or what is wrong with the shape.
    pub(super) fn tensor_bytes(self, shape: &[usize]) -> std::result::Result<u64, String> {
        let (columns, block) = (shape.last().copied().unwrap_or(1), self.block_len());
        if !columns.is_multiple_of(block) {
            return Err(format!("rows of {columns} values are not whole {self} blocks of {block}"));
        }
        super::tensor_info::value_count(shape)
            .and_then(|values| (values / block as u64).checked_mul(self.block_bytes() as u64))
            .ok_or_else(|| format!("the shape {shape:?} is too large"))
    }

    /// Whether [`quantize`](Self::quantize) can write this type. Every type can be read.
    pub fn can_quantize(self) -> bool {
        self.0.can_quantize()
    }

    /// Encodes values, which must fill whole blocks, as they would lie in a file.
    pub fn quantize(self, values: &[f32]) -> Result<Vec<u8>> {
        self.encode(values, None)
    }

    /// The same, but an error in each value counts as much as its `importance`, which is usually the
    /// mean square of the inputs that the value is multiplied by. Floats and Q8_0 are not affected.
    #[doc(alias("imatrix"))]
    pub fn quantize_weighted(self, values: &[f32], importance: &[f32]) -> Result<Vec<u8>> {
        let is_usable = importance.iter().all(|it| it.is_finite() && *it >= 0.0);
        if importance.len() != values.len() || !is_usable {
            return Err(Error::invalid_input(
                "each value needs an importance, finite and 0 or more",
            ));
        }
        self.encode(values, Some(importance))
    }

    fn encode(self, values: &[f32], importance: Option<&[f32]>) -> Result<Vec<u8>> {
        if !self.can_quantize() {
            let message = format!("{self} can be read but not written");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let bytes = self.tensor_bytes(&[values.len()]);
        let mut blocks = zeros(bytes.map_err(Error::invalid_input)?)?;
        self.format().quantize_weighted(values, importance, &mut blocks);
        Ok(blocks)
    }

    /// Decodes whole blocks.
    pub fn dequantize(self, blocks: &[u8]) -> Result<Vec<f32>> {
        let (given, size) = (blocks.len(), self.block_bytes());
        if !given.is_multiple_of(size) {
            let message = format!("{given} bytes are not whole {self} blocks of {size} bytes");
            return Err(Error::invalid_input(message));
        }
        let mut values = zeros((given / size) as u64 * self.block_len() as u64)?;
        self.format().dequantize(blocks, &mut values);
        Ok(values)
    }
}

impl FromStr for TensorType {
    type Err = Error;

    /// Takes a name in either case.
    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|known| known.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = Self::all().map(Self::name).collect::<Vec<_>>().join(", ");
            let message = format!("unknown tensor type {name:?}; the types are {known}");
            Error::invalid_input(message)
        })
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Debug for TensorType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
