//! The ABIs that the AAR holds.

use clap::{ValueEnum, builder::PossibleValue};

pub const API_LEVEL: u32 = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Abi {
    pub name: &'static str,
    /// Rust's name for the target.
    pub triple: &'static str,
    /// Debian's name for Linux on the same CPU, and the package of its C library's headers.
    pub glibc: (&'static str, &'static str),
    /// What the stripped library must stay under.
    pub max_bytes: u64,
}

pub const ABIS: [Abi; 3] = [
    Abi {
        name: "arm64-v8a",
        triple: "aarch64-linux-android",
        glibc: ("aarch64-linux-gnu", "libc6-dev-arm64-cross"),
        max_bytes: 8_000_000,
    },
    Abi {
        name: "armeabi-v7a",
        triple: "armv7-linux-androideabi",
        glibc: ("arm-linux-gnueabihf", "libc6-dev-armhf-cross"),
        max_bytes: 8_000_000,
    },
    Abi {
        name: "x86_64",
        triple: "x86_64-linux-android",
        glibc: ("x86_64-linux-gnu", "libc6-dev-amd64-cross"),
        // It is for the emulator, and no Arm phone installs it. Its kernels are over twice as large,
        // and LLVM does not outline repeated code for it.
        max_bytes: 11_000_000,
    },
];

impl Abi {
    pub fn clang_target(self) -> String {
        format!("{}{API_LEVEL}", self.triple.replace("armv7", "armv7a"))
    }
}

impl ValueEnum for Abi {
    fn value_variants<'a>() -> &'a [Self] {
        &ABIS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name))
    }
}
