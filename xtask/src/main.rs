//! Cross builds and tests on emulated CPUs.

fn main() {}
