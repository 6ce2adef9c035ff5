//! The checks of the Vulkan back end. None needs a GPU.

pub mod compilers;
pub mod shaders;
pub mod tests;
mod validation;
