//! Where a caller wants a model to run.

use std::fmt;
use std::str::FromStr;

use siskin_ggml::Device;

use crate::{Error, Result};

/// Where to run a model. Its text is `auto`, `cpu`, `vulkan` or `vulkan:N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The best GPU, if it gives the CPU's answers and is faster, and otherwise the CPU. It never
    /// takes a software driver.
    Auto,
    /// This device, however slow. A GPU whose driver fails still gives way to the CPU.
    Named(Device),
}

/// The CPU.
impl Default for DeviceChoice {
    fn default() -> Self {
        Self::Named(Device::Cpu)
    }
}

impl From<Device> for DeviceChoice {
    fn from(device: Device) -> Self {
        Self::Named(device)
    }
}

/// It also reads llama.cpp's `none` and `Vulkan0`.
impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.to_ascii_lowercase();
        let number = name.strip_prefix("vulkan").and_then(|number| number.parse().ok());
        match (&*name, number) {
            ("auto", _) => Ok(Self::Auto),
            ("none", _) => Ok(Device::Cpu.into()),
            (_, Some(number)) => Ok(Device::Vulkan(number).into()),
            _ => name.parse().map(Self::Named).map_err(|_| {
                let message = format!("{text:?} is not a device; give auto, cpu or vulkan[:N]");
                Error::invalid_input(message)
            }),
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => formatter.write_str("auto"),
            Self::Named(device) => device.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_ours_or_llama_cpps() {
        for (text, choice) in [
            ("auto", DeviceChoice::Auto),
            ("CPU", Device::Cpu.into()),
            ("none", Device::Cpu.into()),
            ("vulkan", Device::Vulkan(0).into()),
            ("vulkan:2", Device::Vulkan(2).into()),
            ("Vulkan1", Device::Vulkan(1).into()),
        ] {
            assert_eq!(text.parse::<DeviceChoice>().unwrap(), choice);
            assert_eq!(choice.to_string().parse::<DeviceChoice>().unwrap(), choice);
        }
        for text in ["", "gpu", "CUDA0", "vulkan:", "vulkan:-1", "Vulkan0,Vulkan1"] {
            let error = text.parse::<DeviceChoice>().unwrap_err();
            assert!(error.to_string().contains("vulkan[:N]"), "{text}");
        }
    }
}
