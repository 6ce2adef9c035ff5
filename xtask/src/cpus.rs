//! The Arm targets, and the CPUs that are emulated for each.

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::setup;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Arch {
    Aarch64,
    Armv7,
}

impl Arch {
    pub const ALL: [Self; 2] = [Self::Aarch64, Self::Armv7];

    /// Rust's name for the target.
    pub fn triple(self) -> &'static str {
        match self {
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
            Self::Armv7 => "armv7-unknown-linux-gnueabihf",
        }
    }

    /// Debian's name for it.
    pub fn gnu_triple(self) -> &'static str {
        match self {
            Self::Aarch64 => "aarch64-linux-gnu",
            Self::Armv7 => "arm-linux-gnueabihf",
        }
    }

    /// What Debian's packages call it.
    pub fn debian_name(self) -> &'static str {
        match self {
            Self::Aarch64 => "arm64",
            Self::Armv7 => "armhf",
        }
    }

    /// The name of its emulator.
    pub fn qemu(self) -> &'static str {
        match self {
            Self::Aarch64 => "qemu-aarch64",
            Self::Armv7 => "qemu-arm",
        }
    }

    /// The cross compiler, which also links.
    pub fn gcc(self) -> String {
        format!("{}-gcc", self.gnu_triple())
    }

    /// The CPU for tests that do not depend on the tier.
    pub fn usual_cpu(self) -> &'static Cpu {
        Cpu::named(match self {
            Self::Aarch64 => "dotprod",
            Self::Armv7 => "armv7-vfpv4",
        })
    }
}

/// Each version is the only one that can do something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Qemu {
    /// Debian 12's takes plugins, which count instructions. Its outer products of bytes are wrong,
    /// and it hides the dot product from 32-bit programs.
    V7,
    /// SME without SME2, which later versions cannot switch off.
    V10,
    /// SME2.
    V11,
}

pub struct Cpu {
    pub name: &'static str,
    pub stands_for: &'static str,
    pub arch: Arch,
    pub qemu: Qemu,
    /// QEMU's `-cpu`. Its `max` has FA64, which no real chip has and which hides illegal
    /// instructions, and pointer authentication that is slow to emulate.
    model: &'static str,
    /// The probes that it runs. It must trap every other one.
    pub runs: &'static [&'static str],
    /// The tiers that Siskin must find on it, slowest first.
    pub tiers: &'static [&'static str],
}

pub const CPUS: &[Cpu] = &[
    Cpu {
        name: "armv7",
        stands_for: "ARMv7 without NEON (Tegra 2)",
        arch: Arch::Armv7,
        qemu: Qemu::V7,
        model: "cortex-a9,neon=off",
        runs: &["f16"],
        tiers: &["portable"],
    },
    Cpu {
        name: "armv7-neon",
        stands_for: "NEON without FMA or f16 conversion (Cortex-A8)",
        arch: Arch::Armv7,
        qemu: Qemu::V7,
        model: "cortex-a8",
        runs: &["neon"],
        tiers: &["portable", "armv7-neon"],
    },
    Cpu {
        name: "armv7-vfpv4",
        stands_for: "NEON with VFPv4 (Raspberry Pi 2)",
        arch: Arch::Armv7,
        qemu: Qemu::V7,
        model: "cortex-a7",
        runs: &["neon", "f16", "fma"],
        tiers: &["portable", "armv7-neon", "armv7-vfpv4"],
    },
    Cpu {
        name: "armv7-dotprod",
        stands_for: "dot products under a 32-bit system (Cortex-A55)",
        arch: Arch::Armv7,
        qemu: Qemu::V10,
        model: "max",
        runs: &["neon", "f16", "fma", "dotprod", "armv8"],
        tiers: &["portable", "armv7-neon", "armv7-vfpv4", "armv7-dotprod"],
    },
    Cpu {
        name: "neon",
        stands_for: "NEON alone (Raspberry Pi 3 and 4)",
        arch: Arch::Aarch64,
        qemu: Qemu::V7,
        model: "cortex-a53",
        runs: &["neon"],
        tiers: &["portable", "neon"],
    },
    Cpu {
        name: "dotprod",
        stands_for: "dot products (Raspberry Pi 5, most phones)",
        arch: Arch::Aarch64,
        qemu: Qemu::V7,
        model: "cortex-a76",
        runs: &["neon", "dotprod"],
        tiers: &["portable", "neon", "dotprod"],
    },
    Cpu {
        name: "i8mm",
        stands_for: "i8mm without SVE (Snapdragon 8 Gen 3)",
        arch: Arch::Aarch64,
        qemu: Qemu::V7,
        model: "max,sve=off,pauth-impdef=on",
        runs: &["neon", "dotprod", "i8mm"],
        tiers: &["portable", "neon", "dotprod", "i8mm"],
    },
    Cpu {
        name: "sme",
        stands_for: "SME without SME2 (Snapdragon 8 Elite Gen 5)",
        arch: Arch::Aarch64,
        qemu: Qemu::V10,
        model: "max,sme_fa64=off,sme-default-vector-length=64,pauth-impdef=on",
        runs: &["neon", "dotprod", "i8mm", "sve", "sme"],
        tiers: &["portable", "neon", "dotprod", "i8mm", "sme"],
    },
    Cpu {
        name: "sme2",
        stands_for: "SME2 (Dimensity 9500)",
        arch: Arch::Aarch64,
        qemu: Qemu::V11,
        model: "max,sme_fa64=off,sme-default-vector-length=64",
        runs: &["neon", "dotprod", "i8mm", "sve", "sme", "sme2"],
        tiers: &["portable", "neon", "dotprod", "i8mm", "sme", "sme2"],
    },
    Cpu {
        name: "sme2-no-sve",
        stands_for: "SME2 without SVE (Apple M4)",
        arch: Arch::Aarch64,
        qemu: Qemu::V11,
        model: "max,sve=off,sme-default-vector-length=64",
        runs: &["neon", "dotprod", "i8mm", "sme", "sme2"],
        tiers: &["portable", "neon", "dotprod", "i8mm", "sme", "sme2"],
    },
];

impl Cpu {
    fn named(name: &str) -> &'static Self {
        CPUS.iter().find(|cpu| cpu.name == name).expect("the name is in the table")
    }

    /// Reads a CPU's name on the command line.
    pub fn parser() -> impl TypedValueParser<Value = &'static Self> {
        let names = CPUS.iter().map(|cpu| PossibleValue::new(cpu.name).help(cpu.stands_for));
        PossibleValuesParser::new(names).map(|name| Self::named(&name))
    }

    /// The tier that Siskin must choose on it.
    pub fn tier(&self) -> &'static str {
        self.tiers[self.tiers.len() - 1]
    }

    /// The words that go before a program to run it on this CPU.
    pub fn runner(&self) -> Result<Vec<String>> {
        self.runner_on(self.qemu)
    }

    /// The same, with this version of QEMU.
    pub fn runner_on(&self, qemu: Qemu) -> Result<Vec<String>> {
        let qemu = match qemu {
            Qemu::V7 => self.arch.qemu().into(),
            _ => setup::qemu_path(self.arch, qemu)?.display().to_string(),
        };
        let libraries = format!("/usr/{}", self.arch.gnu_triple());
        Ok(vec![qemu, "-L".into(), libraries, "-cpu".into(), self.model.into()])
    }
}
