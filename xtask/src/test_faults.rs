//! The tests of `llm-cli` that need a system which fails.

use anyhow::Result;

use crate::build::ignored_tests;
use crate::shell::{Checked, command, work_folder};

pub fn run() -> Result<()> {
    let mut tests = ignored_tests(&["faults::"]);
    for name in ["refuse_mmap", "kill_mid_write"] {
        let library = work_folder("faults")?.join(format!("{name}.so"));
        let source = format!("xtask/src/{name}.c");
        command(["cc", "-std=c2x", "-shared", "-fPIC", &source, "-o"]).arg(&library).run()?;
        tests.env(name.to_uppercase(), library);
    }
    tests.run()
}
