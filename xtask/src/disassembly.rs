//! Checks that no tier holds an instruction beyond its features, whether or not a test reaches it.
//!
//! LLVM disassembles `llm-cli` once for each tier, knowing only that tier's features, and so marks
//! any other instruction as unknown. A function belongs to the last tier that its name mentions.
//! Siskin's other functions, the packers among them, must do with what every CPU has.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, ensure};

use crate::{
    build,
    cpus::Arch,
    setup,
    shell::{Checked, command, in_parallel, summarize},
};

struct Tier {
    name: &'static str,
    /// The word that marks its functions.
    word: &'static str,
    /// In LLVM's terms.
    features: &'static str,
}

const AARCH64: &[Tier] = &[
    Tier { name: "portable and neon", word: "siskin", features: "+neon" },
    Tier { name: "attention in f16", word: "fp16", features: "+neon,+fullfp16" },
    Tier { name: "dotprod", word: "dotprod", features: "+neon,+dotprod" },
    Tier { name: "i8mm", word: "i8mm", features: "+neon,+dotprod,+i8mm" },
    Tier { name: "sme", word: "sme", features: "+neon,+dotprod,+i8mm,+sme" },
    Tier { name: "sme2", word: "sme2", features: "+neon,+dotprod,+i8mm,+sme2" },
];

const ARMV7: &[Tier] = &[
    // rustc uses all 32 double registers for this target, in the standard library too.
    Tier { name: "portable", word: "siskin", features: "+v7,+vfp3,-neon,-fp16" },
    Tier { name: "armv7-neon", word: "neon", features: "+v7,+neon,-fp16" },
    Tier { name: "armv7-vfpv4", word: "vfpv4", features: "+v7,+neon,+vfp4" },
    Tier { name: "armv7-dotprod", word: "dotprod", features: "+v8.2a,+neon,+vfp4,+dotprod" },
];

pub fn run(arches: &[Arch]) -> Result<()> {
    let (objdump, mut results) = (setup::llvm("objdump")?, Vec::new());
    for &arch in arches {
        let tiers = match arch {
            Arch::Aarch64 => AARCH64,
            Arch::Armv7 => ARMV7,
        };
        let cli = build::cli(arch, build::EMULATED)?;
        let listings = in_parallel(tiers, |tier| disassemble(&objdump, &cli, tier));
        let listings = listings.into_iter().collect::<Result<Vec<_>>>()?;
        results.extend((0..tiers.len()).map(|index| check(tiers, &listings, index)));
    }
    summarize(results)
}

fn disassemble(objdump: &str, program: &Path, tier: &Tier) -> Result<String> {
    command([objdump, "--disassemble", "--demangle", "--no-show-raw-insn"])
        .arg(format!("--mattr={}", tier.features))
        .arg(program)
        .read()
}

fn check(tiers: &[Tier], listings: &[String], index: usize) -> Result<()> {
    let name = tiers[index].name;
    // The addresses in each of this tier's functions that are beyond tier `baseline`.
    let beyond = |baseline: usize| {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for (function, address) in unknown_instructions(&listings[baseline], &tiers[baseline]) {
            if owner(tiers, function) == Some(index) {
                found.entry(function).or_default().push(address);
            }
        }
        found
    };

    let unexpected = beyond(index);
    let listed = unexpected
        .iter()
        .map(|(function, at)| format!("\n  {} in {function}, from 0x{}", at.len(), at[0]));
    ensure!(
        unexpected.is_empty(),
        "{name} has instructions beyond its features:{}",
        listed.collect::<String>()
    );

    // Were its functions named otherwise, or its last feature not needed, this would find nothing.
    if let Some(below) = index.checked_sub(1) {
        let count: usize = beyond(below).values().map(Vec::len).sum();
        ensure!(
            count > 0,
            "no function of {name} was found that needs more than {}",
            tiers[below].name
        );
        println!(
            "{name}: within its features, and {count} instructions need more than {}",
            tiers[below].name
        );
    } else {
        println!("{name}: within its features");
    }
    Ok(())
}

/// Each one's function and address.
fn unknown_instructions<'l>(listing: &'l str, tier: &Tier) -> Vec<(&'l str, &'l str)> {
    let (mut function, mut found) = ("", Vec::new());
    for line in listing.lines() {
        if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once(" <")) {
            function = name;
        } else if let Some((address, text)) = line.split_once(':') {
            let text = text.trim_start();
            // LLVM knows `smstart` without being told of SME, and without ARMv8 takes `vsdot` for
            // a coprocessor's instruction.
            if text.starts_with("<unknown>")
                || text.starts_with("cdp2")
                || text.starts_with("smstart") && !tier.features.contains("sme")
            {
                found.push((function, address.trim()));
            }
        }
    }
    found
}

/// Other crates' functions have no owner: some of them detect features for themselves.
fn owner(tiers: &[Tier], function: &str) -> Option<usize> {
    let function = function.to_lowercase();
    let mentions = |word| function.split(|c: char| !c.is_alphanumeric()).any(|part| part == word);
    let is_ours = mentions("siskin") || function.contains("llm_cli");
    is_ours.then(|| tiers.iter().rposition(|tier| mentions(tier.word)).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(functions: &[(&str, &str)]) -> String {
        let function =
            |(name, text): &(&str, &str)| format!("\n0000a0 <{name}>:\n    a0:   \t{text}\n");
        functions.iter().map(function).collect()
    }

    #[test]
    fn an_instruction_beyond_a_tier_is_laid_at_that_tier() {
        let (sme, sme2) = ("siskin_sme_multiply", "<siskin_kernels_arm::sme::Sme2>::multiply");
        let below = listing(&[(sme, "smstart"), (sme2, "<unknown>")]);
        let passes = |own: &str| {
            let listings = [&below, &below, &below, &below, own, ""].map(String::from);
            [4, 5].map(|index| check(AARCH64, &listings, index).is_ok())
        };
        assert_eq!(passes(&listing(&[(sme, "smstart"), (sme2, "<unknown>")])), [true, true]);
        assert_eq!(passes(&listing(&[(sme, "<unknown>"), (sme2, "<unknown>")])), [false, true]);
        assert_eq!(passes(&listing(&[(sme, "smstart"), (sme2, "ret")])), [true, false]);
    }

    #[test]
    fn functions_that_name_no_tier_belong_to_the_first() {
        assert_eq!(owner(AARCH64, "siskin_kernels::packed::transmesh"), Some(0));
        assert_eq!(owner(ARMV7, "siskin_armv7_neon_vfpv4_dot"), Some(2));
        assert_eq!(owner(ARMV7, "ring_core_chacha20_neon"), None);
    }
}
