//! The CPU features that kernels may need.

/// A set of CPU features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(u32);

#[allow(missing_docs)]
impl Features {
    pub const NONE: Self = Self(0);

    pub const AVX2: Self = Self(1 << 0);
    pub const FMA: Self = Self(1 << 1);
    pub const F16C: Self = Self(1 << 2);

    pub const NEON: Self = Self(1 << 3);
    pub const DOTPROD: Self = Self(1 << 4);
    pub const I8MM: Self = Self(1 << 5);
    pub const SME: Self = Self(1 << 6);
    pub const SME2: Self = Self(1 << 7);

    pub const ARMV7_NEON: Self = Self(1 << 8);
    pub const VFPV4: Self = Self(1 << 9);

    /// What the running CPU has.
    pub fn detect() -> Self {
        let mut found = Self::NONE;
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
        {
            found = Self::AVX2.with(Self::FMA).with(Self::F16C);
        }
        #[cfg(target_arch = "aarch64")]
        {
            found = Self::NEON;
            if std::arch::is_aarch64_feature_detected!("dotprod") {
                found = found.with(Self::DOTPROD);
            }
        }
        found
    }

    /// The union of two sets.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether every feature of `other` is in this set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}
