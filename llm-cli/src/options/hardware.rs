//! The flags that may come before or after any command.

use anyhow::{Result, ensure};
use siskin_ggml::cpu;
use siskin_llm::DeviceChoice;

#[derive(Clone, clap::Args)]
pub struct Hardware {
    /// Pin a tier of kernels, such as portable, avx2 or neon; `doctor` lists this CPU's
    #[arg(long, global = true, value_name = "NAME", display_order = 100)]
    pub kernels: Option<String>,

    /// Also -dev. Where to run: cpu, vulkan[:N], or auto, which takes a GPU that it has measured as
    /// right and faster
    #[arg(long, global = true, value_name = "NAME", display_order = 100)]
    #[arg(env = "SISKIN_DEVICE", default_value = "auto")]
    pub device: DeviceChoice,

    /// List the devices, and exit
    #[arg(long = "list-devices", global = true, display_order = 100)]
    _list_devices: bool,
}

impl Hardware {
    /// Refuses a tier that this CPU lacks, before anything is downloaded for it.
    pub fn check(&self) -> Result<()> {
        let (Some(name), tiers) = (self.kernels.as_deref(), cpu::tiers()) else { return Ok(()) };
        ensure!(
            tiers.contains(&name),
            "this CPU has no tier {name:?}; it has {}",
            tiers.join(", ")
        );
        Ok(())
    }
}
