//! SplitMix64, spelt out: recordings depend on these numbers, which no update of a crate may change.

pub(crate) struct SplitMix64(pub u64);

impl SplitMix64 {
    pub fn uniform(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * ((self.high_bits() >> 40) as f32 / (1 << 24) as f32)
    }

    pub fn coin(&mut self) -> bool {
        self.high_bits() >> 63 == 1
    }

    /// The generator's last step is left out, since it changes only the low 33 bits.
    fn high_bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb)
    }
}

/// What the scripts that record transformers' answers fill a tensor with.
pub fn noise(name: &str, shape: &[usize]) -> Vec<f32> {
    let first = 7 * name.bytes().map(u64::from).sum::<u64>();
    let places = (first..).take(shape.iter().product());
    let values = places.map(|at| ((at * at * 31 + at * 17) % 2003) as f32 / 2003.0 - 0.5);
    values.map(|value| if shape.len() > 1 { value * 0.7 } else { value + 1.0 }).collect()
}
