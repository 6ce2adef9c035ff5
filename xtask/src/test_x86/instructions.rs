//! Checks that AVX-512 and VNNI stay in their tiers, whether or not a test reaches them.
//!
//! A tier's code is all inlined into functions that bear its name.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Result, ensure};

use crate::{
    setup,
    shell::{Checked, command},
};

pub fn check(program: &Path) -> Result<()> {
    let objdump = [&setup::llvm("objdump")?, "--disassemble", "--demangle"];
    let [evex, vex] = count_vector_instructions(&command(objdump).arg(program).read()?)?;
    println!("only avx512 holds AVX-512 ({evex} instructions), and avx-vnni AVX-VNNI ({vex})");
    Ok(())
}

/// Counts the instructions of AVX-512 and of AVX-VNNI, and fails if one is outside its tier.
fn count_vector_instructions(listing: &str) -> Result<[usize; 2]> {
    let (mut function, mut counts, mut unexpected) = ("", [0; 2], BTreeSet::new());
    for line in listing.lines() {
        if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once(" <")) {
            function = name;
            // Calling one is correct, and fifty times slower.
            if function.starts_with("core::core_arch::x86::avx") {
                unexpected.insert(format!("{function} was not inlined"));
            }
        } else if let Some((bytes, text)) = line.split_once('\t') {
            // In 64-bit code, only EVEX starts with this byte. Mask registers also have VEX forms.
            let (index, tier) = match () {
                _ if bytes.contains(": 62 ") || text.contains("%k") => (0, "avx512"),
                _ if text.contains("vpdp") => (1, "avx_vnni"),
                _ => continue,
            };
            counts[index] += 1;
            if !function.contains(tier) {
                unexpected.insert(format!("{function} needs {tier}"));
            }
        }
    }
    ensure!(unexpected.is_empty(), "{}", Vec::from_iter(unexpected).join("\n"));
    ensure!(!counts.contains(&0), "a tier's instructions were not found");
    Ok(counts)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVEX: &str = "62 f2 75 28 50 c2 \tvpdpbusd\t%ymm2, %ymm1, %ymm0";
    const VEX: &str = "c4 e2 75 50 c2    \t{vex}\tvpdpbusd\t%ymm2, %ymm1, %ymm0";

    #[test]
    fn each_encoding_belongs_to_one_tier() {
        let counts = |name: &str, code: &str| {
            let functions = [("enter::avx512", EVEX), ("avx_vnni", VEX), (name, code)];
            let listed = functions.map(|(name, code)| format!("00a0 <{name}>:\n  a0: {code}\n"));
            count_vector_instructions(&listed.concat()).ok()
        };
        assert_eq!(counts("avx_vnni", VEX), Some([1, 2]));
        assert_eq!(counts("avx_vnni", EVEX), None);
        assert_eq!(counts("enter::avx512", VEX), None);
        assert_eq!(counts("enter::avx2", VEX), None);
        assert_eq!(counts("core::core_arch::x86::avx512f::_mm512_add_ps", "c3 \tretq"), None);
        assert!(count_vector_instructions("").is_err());
    }
}
