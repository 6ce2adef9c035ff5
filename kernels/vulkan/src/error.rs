//! What can go wrong with a GPU.

use std::fmt;

use ash::vk;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong.
#[derive(Clone, Debug)]
pub enum Error {
    /// The driver would not compile the kernel of this name.
    Refused(&'static str),
    /// A value is larger than the bytes that one slot can hold.
    TooLarge(usize),
    /// There is no room.
    OutOfMemory,
    /// The driver failed, or the device is lost.
    Failed(String),
    /// The caller stopped the work.
    Cancelled,
}

impl Error {
    /// The driver has reset the device.
    pub fn lost() -> Self {
        Self::Failed("the GPU was lost".into())
    }
}

impl From<vk::Result> for Error {
    fn from(code: vk::Result) -> Self {
        match code {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_TOO_MANY_OBJECTS
            | vk::Result::ERROR_MEMORY_MAP_FAILED => Self::OutOfMemory,
            vk::Result::ERROR_DEVICE_LOST => Self::lost(),
            _ => Self::Failed(format!("the Vulkan driver failed with error {}", code.as_raw())),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(name) => {
                write!(formatter, "the GPU's driver refused the kernel `{name}`")
            }
            Self::TooLarge(most) => {
                write!(formatter, "a value is larger than the {most} bytes that the GPU can bind")
            }
            Self::OutOfMemory => formatter.write_str("not enough memory on the GPU"),
            Self::Failed(message) => formatter.write_str(message),
            Self::Cancelled => formatter.write_str("the pass was cancelled"),
        }
    }
}

impl std::error::Error for Error {}
