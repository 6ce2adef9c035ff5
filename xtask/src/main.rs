//! Cross builds, and checks that need more than Rust. docs/testing.md describes them.

mod build;
mod cpus;
mod probes;
mod setup;
mod shell;
mod test_arm;

use anyhow::Result;
use clap::Parser;

use crate::cpus::{Arch, CPUS, Cpu};

/// Cross builds and tests on emulated CPUs. Each task installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install the Arm compilers and emulators, so that plain Cargo commands take --target
    Setup,
    /// Build llm-cli for 64-bit and 32-bit Arm Linux
    BuildArm {
        /// Only this architecture
        arch: Option<Arch>,
    },
    /// Run the tests on emulated CPUs
    TestArm(test_arm::Args),
    /// Print the words that run a program on an emulated CPU
    Runner {
        #[arg(value_parser = Cpu::parser())]
        cpu: &'static Cpu,
    },
    /// Check that the code compiles for macOS, Windows and Android
    CheckSystems,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Setup => {
            Arch::ALL.into_iter().try_for_each(setup::compiler)?;
            CPUS.iter().try_for_each(setup::emulator)
        }
        Task::BuildArm { arch } => {
            for arch in arch.map_or(Arch::ALL.to_vec(), |arch| vec![arch]) {
                println!("{}", build::cli(arch)?.display());
            }
            Ok(())
        }
        Task::TestArm(args) => test_arm::run(&args),
        Task::Runner { cpu } => {
            setup::emulator(cpu)?;
            println!("{}", cpu.runner()?.join(" "));
            Ok(())
        }
        Task::CheckSystems => build::check_other_systems(),
    }
}
