//! Cross builds, and checks that need more than Rust. docs/testing.md describes them.

mod android;
mod api;
mod budgets;
mod build;
mod c;
mod compat;
mod count;
mod cpus;
mod disassembly;
mod fuzz;
mod java;
mod load;
mod probes;
mod python;
mod setup;
mod shell;
mod test_arm;
mod test_faults;
mod test_server;
mod test_x86;
mod vulkan;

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
    BuildArm(Arches),
    /// Run the tests on emulated CPUs
    TestArm(test_arm::Args),
    /// Run the kernels' tests on AVX-512 and AVX-VNNI, emulated unless this CPU has them
    TestX86(test_x86::Args),
    /// Print the words that run a program on an emulated CPU
    Runner {
        #[arg(value_parser = Cpu::parser())]
        cpu: &'static Cpu,
    },
    /// Check that no Arm tier holds an instruction beyond its features
    CheckInstructions(Arches),
    /// Count the instructions that a token costs on each Arm tier, against a budget
    Count(count::Args),
    /// Check that the committed SPIR-V is valid, and is what its GLSL compiles to
    Shaders {
        /// Make the SPIR-V anew
        #[arg(long)]
        write: bool,
    },
    /// Compile the shaders for Adreno, Mali and AMD, and check for spills and against budgets
    ShaderBudgets(vulkan::compilers::Args),
    /// Run the tests on software Vulkan drivers, under the validation layer
    TestVulkan(vulkan::tests::Args),
    /// Check that the code compiles for macOS, Windows and Android
    CheckSystems,
    /// Build the C libraries, with their header and pkg-config file
    C {
        /// Build for Arm Linux, not for this machine
        #[arg(value_enum)]
        arch: Option<Arch>,
    },
    /// Write the C header anew
    CHeader,
    /// Check the C header, and run the C tests and the example: natively, under valgrind and on Arm
    TestC {
        /// Leave out the emulated CPUs
        #[arg(long)]
        native: bool,
        /// Run only on the emulated CPUs
        #[arg(long, conflicts_with = "native")]
        emulated: bool,
    },
    /// Build the AAR, llm-cli and the sample app for Android
    Android(android::Args),
    /// Lint the Java interface, and test it on this machine's JVM
    TestJava,
    /// Build the Python wheel
    Python,
    /// Lint the Python package, and test its wheel in a new environment
    TestPython,
    /// Test the server behind HAProxy, and over 2,000 requests
    TestServer,
    /// Lint the chat page, and test it in Chromium
    TestPage,
    /// Test llm-cli on a full disk, and on a file system that refuses to map
    TestFaults,

    /// Feed arbitrary bytes to all that Siskin parses
    Fuzz(fuzz::Args),

    /// Run the tests under AddressSanitizer
    Sanitize,

    /// Compare the public interfaces with their listings in api/
    Api {
        /// Make the listings anew
        #[arg(long)]
        write: bool,
    },

    /// Check the release's listings, examples, and C and Java tests against today's code
    Compat,

    /// Run cargo-semver-checks against the release
    Semver,

    /// Measure a running server's tokens a second and its time to the first token
    Load(load::Args),
    /// Measure a server on conversations that share their tools, and take turns
    Agents(load::agents::Args),
}

#[derive(clap::Args)]
struct Arches {
    /// The architectures
    #[arg(value_name = "ARCH", value_enum, default_values_t = Arch::ALL)]
    list: Vec<Arch>,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Setup => {
            Arch::ALL.into_iter().try_for_each(setup::compiler)?;
            CPUS.iter().try_for_each(setup::emulator)
        }
        Task::BuildArm(arches) => {
            for arch in arches.list {
                println!("{}", build::cli(arch, "release")?.display());
            }
            Ok(())
        }
        Task::TestArm(args) => test_arm::run(&args),
        Task::TestX86(args) => test_x86::run(&args),
        Task::Runner { cpu } => {
            setup::emulator(cpu)?;
            println!("{}", cpu.runner()?.join(" "));
            Ok(())
        }
        Task::CheckInstructions(arches) => disassembly::run(&arches.list),
        Task::Count(args) => count::run(&args),
        Task::Shaders { write } => vulkan::shaders::run(write),
        Task::ShaderBudgets(args) => vulkan::compilers::run(&args),
        Task::TestVulkan(args) => vulkan::tests::run(&args),
        Task::CheckSystems => build::check_other_systems(),
        Task::C { arch } => c::release(arch),
        Task::CHeader => c::write_header(),
        Task::TestC { native, emulated } => {
            c::test(!emulated, if native { &[] } else { &Arch::ALL })
        }
        Task::Android(args) => android::run(&args),
        Task::TestJava => java::test(),
        Task::Python => python::release(),
        Task::TestPython => python::test(),
        Task::TestServer => test_server::server(),
        Task::TestPage => test_server::page(),
        Task::TestFaults => test_faults::run(),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Sanitize => fuzz::sanitize(),
        Task::Api { write } => api::run(write),
        Task::Compat => compat::run(),
        Task::Semver => compat::semver::run(),
        Task::Load(args) => load::run(&args),
        Task::Agents(args) => load::agents::run(&args),
    }
}
