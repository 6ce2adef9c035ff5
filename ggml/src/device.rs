//! The choice between the CPU and a GPU.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// Where a [`Context`](crate::Context) keeps tensors and runs plans.
///
/// As text it is `cpu` or `vulkan:N`, and `vulkan` stands for `vulkan:0`.
#[doc(alias("GPU", "backend"))]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The CPU.
    #[default]
    Cpu,
    /// The GPU at this place in [`vulkan::devices`](crate::vulkan::devices), where 0 is the best.
    Vulkan(usize),
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbered = || Some(Self::Vulkan(text.strip_prefix("vulkan:")?.parse().ok()?));
        match text {
            "cpu" => Ok(Self::Cpu),
            "vulkan" => Ok(Self::Vulkan(0)),
            _ => numbered().ok_or_else(|| {
                Error::invalid_input(format!(
                    "`{text}` is not a device: use cpu, vulkan or vulkan:N"
                ))
            }),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => formatter.pad("cpu"),
            Self::Vulkan(index) => formatter.pad(&format!("vulkan:{index}")),
        }
    }
}
