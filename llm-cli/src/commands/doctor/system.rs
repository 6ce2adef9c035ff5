//! What a bug report needs to know of the machine.

use std::{collections::BTreeSet, env::consts, fs, process::Command};

use serde::Serialize;

/// Whatever the system does not tell is left out.
#[derive(Serialize)]
pub struct System {
    pub os: &'static str,
    pub arch: &'static str,
    pub release: Option<String>,
    pub cpu: Option<String>,
    pub memory_mb: Option<u64>,
    pub available_mb: Option<u64>,
    pub sme_bits: Option<u64>,
}

pub fn describe() -> System {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let number = |text: &str| text.trim().trim_end_matches(" kB").parse::<u64>().ok();
    let (cpu, memory) = (read("/proc/cpuinfo"), read("/proc/meminfo"));
    let megabytes = |key| Some(number(values(&memory, key).next()?)? >> 10);
    let apple = |name| cfg!(target_os = "macos").then(|| ask(&["sysctl", "-n", name]))?;
    let sme_bytes = number(&read("/proc/sys/abi/sme_default_vector_length"));
    System {
        os: consts::OS,
        arch: consts::ARCH,
        release: ask(&["uname", "-r"]),
        cpu: cpu_name(&cpu).or_else(|| apple("machdep.cpu.brand_string")),
        memory_mb: megabytes("MemTotal").or_else(|| Some(number(&apple("hw.memsize")?)? >> 20)),
        available_mb: megabytes("MemAvailable"),
        sme_bits: sme_bytes
            .or_else(|| number(&apple("hw.optional.arm.sme_max_svl_b")?))
            .map(|bytes| 8 * bytes),
    }
}

fn ask(words: &[&str]) -> Option<String> {
    let output = Command::new(words[0]).args(&words[1..]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

/// The values of the lines `key: value`.
fn values<'t>(text: &'t str, key: &str) -> impl Iterator<Item = &'t str> {
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.filter(move |(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}

/// Arm's Linux often has no name for the CPU, only the maker's and the design's number for each core.
fn cpu_name(cpuinfo: &str) -> Option<String> {
    let names = ["Model", "Hardware", "model name"].map(|key| values(cpuinfo, key).next());
    let designs = values(cpuinfo, "CPU implementer").zip(values(cpuinfo, "CPU part"));
    let designs: BTreeSet<_> =
        designs.map(|(maker, part)| format!("core {maker}/{part}")).collect();
    let parts: Vec<&str> =
        names.into_iter().flatten().chain(designs.iter().map(String::as_str)).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cpu_is_named_by_whatever_linux_tells() {
        let core = |part| format!("CPU implementer\t: 0x41\nCPU part\t: {part}\n\n");
        let phone = [core("0xd05"), core("0xd05"), core("0xd0b"), "Hardware\t: Chip 7\n".into()];
        assert_eq!(cpu_name(&phone.concat()).unwrap(), "Chip 7, core 0x41/0xd05, core 0x41/0xd0b");
        assert_eq!(cpu_name("model\t: 17\nmodel name\t: Chip 9\n").unwrap(), "Chip 9");
        assert_eq!(cpu_name(""), None);
    }
}
