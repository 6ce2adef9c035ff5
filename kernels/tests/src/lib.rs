//! What the kernels' tests and benchmarks share. One list of cases runs on every tier.

#![allow(unsafe_code)]

mod guarded;

use fastrand::Rng;
pub use guarded::Guarded;
use siskin_kernels::{Format, PANEL_ROWS, PORTABLE, Panels, Tier};

/// The tiers that this CPU has. It names those that are left for other CPUs to test.
pub fn tiers() -> Vec<(&'static str, Tier)> {
    let others =
        [siskin_kernels_x86::TIERS, siskin_kernels_arm::TIERS, siskin_kernels_armv7::TIERS];
    let load = |candidate: &siskin_kernels::TierEntry| {
        let tier = (candidate.load)();
        if tier.is_none() {
            println!("skipped: this CPU lacks {}", candidate.name);
        }
        Some((candidate.name, tier?))
    };
    [PORTABLE].iter().chain(others.into_iter().flatten()).filter_map(load).collect()
}

/// Values spread evenly from `-limit` to `limit`.
pub fn random_values(random: &mut Rng, len: usize, limit: f32) -> Vec<f32> {
    (0..len).map(|_| (2.0 * random.f32() - 1.0) * limit).collect()
}

/// Blocks of random bits, whose weights are finite and of a modest size.
pub fn random_blocks(random: &mut Rng, format: Format, weights: usize) -> Vec<u8> {
    let (mut block, mut values) = (vec![0; format.block_bytes()], vec![0.0; format.block_len()]);
    let mut bytes = Vec::new();
    while bytes.len() < format.row_bytes(weights).unwrap() {
        random.fill(&mut block);
        format.dequantize(&block, &mut values);
        if values.iter().all(|x| x.abs() < 8.0) && values.iter().any(|x| x.abs() > 0.03) {
            bytes.extend(&block);
        }
    }
    bytes
}

/// A packed matrix.
pub struct Matrix {
    format: Format,
    columns: usize,
    bytes: Guarded<u8>,
}

impl Matrix {
    /// Packs the rows of a file.
    pub fn pack(format: Format, columns: usize, rows: &[u8]) -> Self {
        let rows = rows.chunks(PANEL_ROWS * format.row_bytes(columns).unwrap());
        let panel_bytes = format.panel_bytes(columns).unwrap();
        let mut bytes = Guarded::filled(0xA5, rows.len() * panel_bytes);
        for (rows, panel) in rows.zip(bytes.chunks_mut(panel_bytes)) {
            format.pack_panel(columns, rows, panel);
        }
        Self { format, columns, bytes }
    }

    /// All its panels.
    pub fn panels(&self) -> Panels<'_> {
        Panels { format: self.format, columns: self.columns, bytes: &self.bytes }
    }
}
