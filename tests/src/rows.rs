//! llama.cpp's logits for a long text, in little space. `examples/record.rs` records them.
//!
//! A recording holds a few rows whole, and two random projections of every row. An error in any
//! logit moves its row's projections, by about the root mean square of the row's errors.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use siskin_ggml::TensorType;

use crate::answers::SEED;
use crate::random::SplitMix64;
use crate::{TinyModel, VOCABULARY_SIZE, recipes};

/// The length of [`text`] with BOS: just past five pages of the KV cache, and a multiple of four.
pub const TOKENS: usize = 324;

/// The positions whose rows are kept whole.
pub const WHOLE_ROWS: [usize; 3] = [64, 299, TOKENS - 1];

/// How many projections are kept of each row.
pub const PROJECTIONS: usize = 2;

/// A file holds little-endian `i16`s, in this unit.
const UNIT: f32 = 1.0 / 1024.0;

/// Random letters, so that no position can stand in for another.
pub fn text() -> String {
    let mut random = SplitMix64(SEED);
    (1..TOKENS).map(|_| char::from(b'a' + random.uniform(0.0, 26.0) as u8)).collect()
}

/// A model that has a recording.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// One of the [`recipes`](crate::recipes()).
    pub recipe: &'static str,
    /// The type of its matrices.
    pub stored: TensorType,
}

impl Case {
    /// Every recipe as F32 and Q4_0, and a dense one and one with experts as Q8_0.
    pub fn all() -> impl Iterator<Item = Self> {
        let of = |stored| move |recipe| Self { recipe, stored };
        let eight_bits = ["llama-biased", "qwen3moe"].map(of(TensorType::Q8_0));
        let four_bits = recipes().map(of(TensorType::Q4_0));
        recipes().map(of(TensorType::F32)).chain(four_bits).chain(eight_bits)
    }

    /// The model that was recorded.
    pub fn model(self) -> TinyModel {
        TinyModel::new(self.recipe, SEED).quantized(self.stored)
    }

    fn path(self) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("recordings/{self}.bin"))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.recipe, self.stored)
    }
}

/// What is kept of the logits of [`text`].
#[derive(Debug)]
pub struct Recording {
    /// The rows at [`WHOLE_ROWS`], one after another.
    pub rows: Vec<f32>,
    /// [`PROJECTIONS`] numbers for each position.
    pub projections: Vec<f32>,
}

impl Recording {
    /// Reduces the logits of all [`TOKENS`] positions.
    pub fn of(logits: &[f32]) -> Self {
        assert_eq!(logits.len(), TOKENS * VOCABULARY_SIZE);
        let all_rows: Vec<&[f32]> = logits.chunks(VOCABULARY_SIZE).collect();
        let mut random = SplitMix64(SEED);
        let mut project = |row: &[f32]| {
            let signed = row.iter().map(|&logit| if random.coin() { logit } else { -logit });
            signed.sum::<f32>() / (VOCABULARY_SIZE as f32).sqrt()
        };
        Self {
            rows: WHOLE_ROWS.map(|position| all_rows[position]).concat(),
            projections: all_rows
                .iter()
                .flat_map(|row| [row; PROJECTIONS].map(|row| project(row)))
                .collect(),
        }
    }

    /// Reads llama.cpp's recording.
    pub fn load(case: Case) -> io::Result<Self> {
        let bytes = fs::read(case.path())?;
        let decode = |&pair| f32::from(i16::from_le_bytes(pair)) * UNIT;
        let mut rows: Vec<f32> = bytes.as_chunks().0.iter().map(decode).collect();
        assert_eq!(rows.len(), WHOLE_ROWS.len() * VOCABULARY_SIZE + TOKENS * PROJECTIONS, "{case}");
        let projections = rows.split_off(WHOLE_ROWS.len() * VOCABULARY_SIZE);
        Ok(Self { rows, projections })
    }

    /// Replaces the recording of a case.
    pub fn save(&self, case: Case) -> io::Result<()> {
        let encode = |&value: &f32| {
            let units = (value / UNIT).round();
            assert!(units.abs() <= f32::from(i16::MAX), "{case}: {value} is out of range");
            (units as i16).to_le_bytes()
        };
        let values = self.rows.iter().chain(&self.projections);
        fs::write(case.path(), Vec::from_iter(values.flat_map(encode)))
    }
}
