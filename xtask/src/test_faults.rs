//! The tests of `llm-cli` that need a system which fails.

use anyhow::Result;

use crate::build::ignored_tests;
use crate::shell::{Checked, command, work_folder};

pub fn run() -> Result<()> {
    let library = work_folder("faults")?.join("refuse_mmap.so");
    command(["cc", "-std=c2x", "-shared", "-fPIC", "xtask/src/refuse_mmap.c", "-o"])
        .arg(&library)
        .run()?;
    ignored_tests(&["faults::"]).env("REFUSE_MMAP", library).run()
}
