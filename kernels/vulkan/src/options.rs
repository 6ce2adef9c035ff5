//! Switches that hide a device's features, lower its limits and inject faults.

use std::str::FromStr;

/// Parsed from a list such as `no-matrix,binding=65536`. `docs/gpu.md` describes each.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Use only the plain kernels.
    pub plain: bool,
    /// Hide integer dot products.
    pub no_dot: bool,
    /// Hide cooperative matrices.
    pub no_matrix: bool,
    /// Use the kernels and tile sizes that a GPU would, even on a software driver.
    pub as_hardware: bool,
    /// Use the small tiles that Mali gets.
    pub few_registers: bool,
    /// Treat the device's memory as out of the CPU's reach.
    pub discrete: bool,
    /// The most bytes that a kernel's slot may hold.
    pub binding: Option<usize>,
    /// The most bytes that may be allocated.
    pub memory: Option<u64>,
    /// Act as if the driver refused these kernels.
    pub refuse: Option<Refusal>,
    /// Lose the device at this pass, counted from 1.
    pub lose: Option<u64>,
    /// Give NaN from this pass on, counted from 1.
    pub nan: Option<u64>,
}

/// Which kernels to refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Those that have a plain twin.
    Tuned,
    /// Those that read the KV cache, so that a layer has to be split.
    Attention,
    /// Every one.
    All,
}

impl FromStr for Options {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut options = Self::default();
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            options.set(item).ok_or_else(|| format!("`{item}` is not a Vulkan option"))?;
        }
        Ok(options)
    }
}

impl Options {
    fn set(&mut self, item: &str) -> Option<()> {
        match item.split_once('=').map_or((item, None), |(name, value)| (name, Some(value))) {
            ("plain", None) => self.plain = true,
            ("no-dot", None) => self.no_dot = true,
            ("no-matrix", None) => self.no_matrix = true,
            ("as-hardware", None) => self.as_hardware = true,
            ("few-registers", None) => self.few_registers = true,
            ("discrete", None) => self.discrete = true,
            ("binding", Some(bytes)) => self.binding = Some(bytes.parse().ok()?),
            ("memory", Some(bytes)) => self.memory = Some(bytes.parse().ok()?),
            ("refuse", Some("tuned")) => self.refuse = Some(Refusal::Tuned),
            ("refuse", Some("attention")) => self.refuse = Some(Refusal::Attention),
            ("refuse", Some("all")) => self.refuse = Some(Refusal::All),
            ("lose", Some(pass)) => self.lose = Some(pass.parse().ok()?),
            ("nan", Some(pass)) => self.nan = Some(pass.parse().ok()?),
            _ => return None,
        }
        Some(())
    }
}
