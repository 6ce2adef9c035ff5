//! The name of a model's cache file, and the hashes that show whether it is stale or damaged.
//!
//! These hashes guard against accidents. Whoever can write to the folder can change the weights.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use siskin_kernels::PANEL_ROWS;

use super::folder::FINISHED;
use crate::cpu::weights::Packed;
use crate::cpu::weights::allocation::Allocation;
use crate::memory::{product, zeros};
use crate::tensor::TensorData;
use crate::{Gguf, Result};

/// How much of the start of each tensor is read, to tell models of the same shapes apart.
const SAMPLE_BYTES: u64 = 256;
/// How much of a model's name goes into its cache's.
const STEM_CHARS: usize = 48;

pub(super) struct CacheId {
    /// The file's name. It outlasts changes of the key, so that a new file replaces a stale one.
    pub name: String,
    /// Covers all that decides the file's bytes.
    pub key: u64,
}

impl CacheId {
    pub fn of(file: &Gguf, tier: &str, allocations: &[Allocation<'_>]) -> Result<Self> {
        let (mut samples, mut key) = (Fnv::default(), Fnv::default());
        (env!("CARGO_PKG_VERSION"), tier).hash(&mut key);
        let mut layouts = HashSet::new();
        for (spec, place) in allocations.iter().flat_map(|allocation| &allocation.members) {
            let TensorData::File(info) = spec.data else { unreachable!("only files are cached") };
            (info.name(), info.shape(), spec.tensor_type.id(), info.stamp()).hash(&mut key);
            place.offset.hash(&mut key);
            if layouts.insert((spec.tensor_type, place.columns)) {
                key.write(&packed_sample(place)?);
            }
            let sample = &mut [0; SAMPLE_BYTES as usize];
            let sample = &mut sample[..info.byte_len().unwrap_or(0).min(SAMPLE_BYTES) as usize];
            info.read_at(0, sample)?;
            samples.write(sample);
        }
        key.write_u64(samples.finish());
        Ok(Self { name: name(file, samples.finish()), key: key.finish() })
    }
}

/// A model is known by its path. One that has none is known by samples of its weights.
fn name(file: &Gguf, samples: u64) -> String {
    let Some(path) = file.paths().first().and_then(|path| path.canonicalize().ok()) else {
        return format!("model-{samples:016x}{FINISHED}");
    };
    let mut place = Fnv::default();
    place.write(path.as_os_str().as_encoded_bytes());
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
    let stem: String = stem.chars().filter(is_plain).take(STEM_CHARS).collect();
    format!("{stem}-{:016x}{FINISHED}", place.finish())
}

/// A fixed sample, packed. Hashing it detects a change of the packed layout even within one
/// version.
fn packed_sample(place: &Packed) -> Result<Vec<u8>> {
    // A full panel and a padded one, if the tensor has that many rows.
    let count = place.rows.min(PANEL_ROWS + 1);
    let blocks = place.columns / place.format.block_len();
    let mut rows: Vec<u8> = zeros(product([count, blocks, place.format.block_bytes()])?)?;
    let mut state = 1u32;
    for byte in &mut rows {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *byte = (state >> 24) as u8;
    }
    let mut panels = zeros(product([count.div_ceil(PANEL_ROWS), place.panel_bytes])?)?;
    place.pack(&rows, &mut panels);
    Ok(panels)
}

/// Fletcher's sums in four lanes, which keep up with memory. Panels are multiples of 32 bytes.
pub(super) fn checksum(offset: u64, panels: &[u8]) -> u64 {
    let (mut sums, mut sums_of_sums) = ([0u64; 4], [0u64; 4]);
    let add = |[a, b, c, d]: [u64; 4], [e, f, g, h]: [u64; 4]| {
        [a.wrapping_add(e), b.wrapping_add(f), c.wrapping_add(g), d.wrapping_add(h)]
    };
    let (words, rest) = panels.as_chunks::<32>();
    for &words in words {
        sums = add(sums, bytemuck::cast(words));
        sums_of_sums = add(sums_of_sums, sums);
    }
    let mut hasher = Fnv::default();
    (offset, sums, sums_of_sums, rest).hash(&mut hasher);
    hasher.finish()
}

/// FNV-1a. The standard library's hash may change with Rust, which would rename every file.
struct Fnv(u64);

impl Default for Fnv {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Hasher for Fnv {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
