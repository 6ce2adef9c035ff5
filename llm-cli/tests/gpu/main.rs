//! The binary on a GPU, and on a driver that is made to fail. These need `SISKIN_TEST_DEVICE`.

#![cfg(target_os = "linux")]

mod commands;
mod driver;
#[expect(dead_code, reason = "the other tests of the binary use the rest")]
#[path = "../cli/program.rs"]
mod program;
