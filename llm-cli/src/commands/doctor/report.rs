//! The findings, as JSON or as text.

use std::fmt;

use serde::Serialize;
use siskin_ggml::cpu;

use super::peak::{GpuPeak, Peak};
use super::system::System;
use crate::gpus::Description;

#[derive(Serialize)]
pub struct Report {
    pub version: &'static str,
    pub system: System,
    pub features: Vec<&'static str>,
    pub cores: Vec<Core>,
    pub threads: usize,
    /// The tier in use.
    pub kernels: String,
    pub reason: String,
    /// Slowest first.
    pub tiers: Vec<Tier>,
    /// Best first.
    pub gpus: Vec<GpuReport>,
    /// Why the GPUs could not be listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_error: Option<String>,
}

#[derive(Serialize)]
pub struct Core {
    id: usize,
    fast: bool,
    max_mhz: Option<u64>,
}

impl From<&cpu::Core> for Core {
    fn from(core: &cpu::Core) -> Self {
        Self { id: core.id(), fast: core.is_fast(), max_mhz: core.max_mhz() }
    }
}

#[derive(Serialize)]
pub struct Tier {
    pub name: &'static str,
    #[serde(flatten)]
    pub examination: Examination<Peak>,
}

#[derive(Serialize)]
pub struct GpuReport {
    #[serde(flatten)]
    pub gpu: Description,
    #[serde(flatten)]
    pub examination: Examination<GpuPeak>,
    /// Such as of a pipeline that the driver refused.
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Examination<P> {
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether it had a process of its own.
    pub isolated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak: Option<P>,
}

impl Report {
    /// What to do about whatever failed, if anything did.
    pub fn advice(&self) -> Option<String> {
        self.advice_on_tiers().or_else(|| self.advice_on_gpus())
    }

    fn advice_on_gpus(&self) -> Option<String> {
        let failed = self.gpus.iter().filter(|it| !it.examination.ok).map(|it| &*it.gpu.device);
        let failed = Vec::from_iter(failed.chain(self.gpu_error.as_ref().map(|_| "Vulkan")));
        let remedy = "pass `--device cpu` to avoid that, and please report this output as a bug";
        let listed = failed.join(", ");
        (!failed.is_empty()).then(|| format!("the self-test failed for {listed}; {remedy}"))
    }

    fn advice_on_tiers(&self) -> Option<String> {
        let names = |ok| {
            self.tiers.iter().filter(move |tier| tier.examination.ok == ok).map(|tier| tier.name)
        };
        let failed: Vec<_> = names(false).collect();
        let remedy = match names(true).next_back() {
            Some(working) => format!("pass `--kernels {working}` to avoid that, and please"),
            None => "please".into(),
        };
        let listed = failed.join(", ");
        (!failed.is_empty()).then(|| {
            format!("the self-test failed for {listed}; {remedy} report this output as a bug")
        })
    }

    /// Runs of like cores, such as `0-3 little at 1800 MHz, 4-7 fast at 2400 MHz`.
    fn clusters(&self) -> String {
        let alike = |a: &Core, b: &Core| (a.id + 1, a.fast, a.max_mhz) == (b.id, b.fast, b.max_mhz);
        let describe = |run: &[Core]| {
            let last = run[1..].last().map_or(String::new(), |last| format!("-{}", last.id));
            let kind = if run[0].fast { "fast" } else { "little" };
            let clock = run[0].max_mhz.map_or(String::new(), |mhz| format!(" at {mhz} MHz"));
            format!("{}{last} {kind}{clock}", run[0].id)
        };
        self.cores.chunk_by(alike).map(describe).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let System { os, arch, release, cpu, memory_mb, available_mb, sme_bits } = &self.system;
        let release = release.as_ref().map_or(String::new(), |release| format!(" {release}"));
        let available = available_mb.map_or(String::new(), |mb| format!(", {mb} MB available"));
        let features = Some(self.features.join(" ")).filter(|names| !names.is_empty());
        let lines = [
            ("Siskin", Some(format!("{} on {arch} {os}{release}", self.version))),
            ("CPU", cpu.clone()),
            ("Features", features.or(Some("none that a tier uses".into()))),
            ("SME", sme_bits.map(|bits| format!("{bits}-bit vectors"))),
            ("Cores", Some(self.clusters())),
            ("Threads", Some(self.threads.to_string())),
            ("Memory", memory_mb.map(|mb| format!("{mb} MB{available}"))),
            ("Kernels", Some(format!("{}: {}", self.kernels, self.reason))),
        ];
        for (label, value) in lines {
            if let Some(value) = value {
                writeln!(out, "{label:9} {value}")?;
            }
        }

        write!(out, "\n{:12} Self-test", "Tier")?;
        if self.tiers.iter().any(|tier| tier.examination.peak.is_some()) {
            for heading in ["Read GB/s", "F32 GMAC/s", "Q8_0 GMAC/s", "Q4_0 GMAC/s"] {
                write!(out, "{heading:>13}")?;
            }
        }
        writeln!(out)?;
        self.tiers.iter().try_for_each(|tier| writeln!(out, "{tier}"))?;
        self.gpus.iter().try_for_each(|gpu| write!(out, "\n{gpu}"))?;
        if let Some(error) = &self.gpu_error {
            writeln!(out, "\n{:9} FAILED: {error}", "GPUs")?;
        }
        if self.tiers.iter().any(|tier| !tier.examination.isolated) {
            writeln!(out, "\nNo child process could be started, so the tests ran in this one.")?;
        }
        Ok(())
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:12} ", self.name)?;
        match (&self.examination.error, &self.examination.peak) {
            (Some(error), _) => write!(out, "FAILED in {}", error.replace('\n', "\n    ")),
            (None, None) => write!(out, "ok"),
            (None, Some(peak)) => {
                write!(out, "{:9}", "ok")?;
                let rates = [peak.read_gb_s, peak.f32_gmac_s, peak.q8_0_gmac_s, peak.q4_0_gmac_s];
                rates.iter().try_for_each(|rate| write!(out, "{rate:13.2}"))
            }
        }
    }
}

impl fmt::Display for GpuReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line =
            |label: &str, text: &str| writeln!(out, "{label:9} {}", text.replace('\n', "\n    "));
        line(&self.gpu.device, &self.gpu.summary())?;
        let features = self.gpu.features.join(", ");
        line("Features", if features.is_empty() { "none that a kernel uses" } else { &features })?;
        let failure = self.examination.error.as_ref().map(|error| format!("FAILED in {error}"));
        line("Self-test", failure.as_deref().unwrap_or("ok"))?;
        self.warnings.iter().try_for_each(|warning| line("Warning", warning))?;
        let Some(GpuPeak { read_gb_s, f32_gmac_s, int8_gmac_s }) = self.examination.peak else {
            return Ok(());
        };
        let bytes = int8_gmac_s.map_or(String::new(), |rate| format!(", int8 {rate:.2} GMAC/s"));
        line("Peak", &format!("read {read_gb_s:.2} GB/s, F32 {f32_gmac_s:.2} GMAC/s{bytes}"))
    }
}
