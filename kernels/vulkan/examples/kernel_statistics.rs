//! Prints what the first GPU's compiler makes of each kernel: `kernel_statistics [PART_OF_A_NAME]`
//!
//! A line holds a kernel's name, `hot` or `cold`, and the driver's figures as `NAME=VALUE`, with
//! tabs between them. `cargo xtask shader-budgets` reads these lines.

use std::{env, error::Error};

use siskin_kernels_vulkan::{Adapter, Compiler, Options, catalogue};

fn main() -> Result<(), Box<dyn Error>> {
    let wanted = env::args().nth(1).unwrap_or_default();
    let adapters = Adapter::all(&Options::default());
    let adapter = adapters.first().ok_or("there is no Vulkan device")?;
    eprintln!("{}, {}", adapter.name, adapter.driver);

    let compiler = Compiler::open(adapter)?;
    for entry in catalogue(adapter).iter().filter(|entry| entry.name.contains(&wanted)) {
        let statistics = compiler
            .statistics(&entry.kernel)
            .map_err(|error| format!("{}: {error}", entry.name))?;
        let figures = statistics.iter().map(|it| format!("\t{}={}", it.name, it.value));
        let heat = if entry.is_hot { "hot" } else { "cold" };
        println!("{}\t{heat}{}", entry.name, figures.collect::<String>());
    }
    Ok(())
}
