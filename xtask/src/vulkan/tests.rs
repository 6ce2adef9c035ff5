//! Runs the tests on software drivers, under the validation layer.

use std::{fmt, path::PathBuf, process::Command, time::Instant};

use anyhow::{Context, Result, bail, ensure};

use self::Driver::{Lavapipe, SwiftShader};
use super::validation::{
    Checks::{self, Calls, Nothing, Shaders},
    Layer,
};
use crate::{
    build::{self, Suite},
    setup,
    shell::{command, in_parallel, summarize},
};

#[derive(Clone, Copy)]
enum Driver {
    /// With subgroups of this size.
    Lavapipe(u32),
    SwiftShader,
}

struct Tests {
    name: &'static str,
    package: &'static str,
    suite: &'static str,
    /// The words that choose among the suite's tests.
    filters: &'static [&'static str],
}

const fn tests(
    name: &'static str,
    [package, suite]: [&'static str; 2],
    filters: &'static [&'static str],
) -> Tests {
    Tests { name, package, suite, filters }
}

const OPERATIONS: Tests = tests("operations", ["siskin-ggml", "graphs"], &[]);
const BACK_END: Tests = tests("back-end", ["siskin-ggml", "gpu"], &[]);
const ANSWERS: Tests =
    tests("answers", ["siskin-tests", "llm"], &["llama_cpps", "--skip=a_long_text"]);
const LONG_TEXT: Tests = tests("long-text", ["siskin-tests", "llm"], &["a_long_text_gives_llama"]);
const SESSIONS: Tests = tests(
    "sessions",
    ["siskin-tests", "llm"],
    &[
        "families::",
        "sessions::",
        "batches::",
        "cancels::",
        "cache_types::",
        "sharing::",
        "saving::",
        "random_sessions::a_recurrent",
        "--skip=llama_cpps",
    ],
);
const FAULTS: Tests = tests("faults", ["siskin-tests", "gpu"], &[]);
const CLI: Tests = tests("cli", ["siskin-cli", "gpu"], &[]);
const SERVER: Tests = tests(
    "server",
    ["siskin-cli", "cli"],
    &["serve::answers::", "serve::gpu::", "--skip", LIKE_RUN[0], "--skip", LIKE_RUN[1]],
);
/// The tests that compare the server's answer with what `run` prints.
const LIKE_RUN: [&str; 2] = ["a_chat_answer_is_that_of_run", "a_text_is_continued_as_run"];
const SERVER_AND_RUN: Tests = tests("like-run", ["siskin-cli", "cli"], &LIKE_RUN);

/// A driver, the value of `SISKIN_VULKAN`, what the layer checks, and the tests.
type Run = (Driver, &'static str, Checks, &'static [Tests]);

// A software driver gets small workgroups of its own, so `as-hardware` is what tests a GPU's.
// Lavapipe crashes when it compiles cooperative matrices for subgroups of 16.
const QUICK: &[Run] = &[
    (SwiftShader, "plain,discrete", Calls, &[OPERATIONS, ANSWERS]),
    (Lavapipe(16), "as-hardware,no-matrix", Calls, &[OPERATIONS, ANSWERS]),
    (Lavapipe(4), "", Calls, &[OPERATIONS, ANSWERS]),
    (Lavapipe(8), "few-registers", Calls, &[OPERATIONS]),
];

const REST: &[Run] = &[
    (Lavapipe(8), "", Calls, &[BACK_END, LONG_TEXT, SESSIONS, FAULTS, SERVER]),
    // These read what `llm-cli` prints, and the layer would add a line to it.
    (Lavapipe(8), "", Nothing, &[CLI, SERVER_AND_RUN]),
    (Lavapipe(8), "as-hardware", Calls, &[OPERATIONS]),
    (SwiftShader, "as-hardware,few-registers", Calls, &[OPERATIONS]),
];

// The layer itself often crashes in these, so they run only when asked for.
const GPU_ASSISTED: &[Run] = &[
    (Lavapipe(8), "few-registers", Shaders, &[OPERATIONS]),
    (Lavapipe(8), "as-hardware", Shaders, &[OPERATIONS]),
];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// The operations and the recorded answers, once on each driver
    Quick,
    /// The long text, sessions, the server and faults, and the other tiles
    Rest,
    /// The operations, checked for races in shared memory
    GpuAssisted,
}

#[derive(clap::Args)]
pub struct Args {
    /// Only this part of the runs [default: quick and rest]
    #[arg(long, value_enum)]
    part: Option<Part>,

    /// Only the runs whose labels hold all of these, such as `swiftshader answers`
    words: Vec<String>,
}

struct Job {
    driver: Driver,
    options: &'static str,
    checks: Checks,
    tests: &'static Tests,
}

pub fn run(args: &Args) -> Result<()> {
    let runs = match args.part {
        Some(Part::Quick) => QUICK,
        Some(Part::Rest) => REST,
        Some(Part::GpuAssisted) => GPU_ASSISTED,
        None => &[QUICK, REST].concat(),
    };
    let jobs = runs.iter().flat_map(|&(driver, options, checks, tests)| {
        tests.iter().map(move |tests| Job { driver, options, checks, tests })
    });
    let chosen = |job: &Job| args.words.iter().all(|word| job.to_string().contains(word));
    let jobs: Vec<_> = jobs.filter(chosen).collect();
    ensure!(!jobs.is_empty(), "no run's label holds {:?}", args.words);

    let layer = Layer::new()?;
    let suites = build::host_suites(&Vec::from_iter(jobs.iter().map(|job| job.tests.suite)))?;
    summarize(in_parallel(&jobs, |job| job.run(&layer, &suites).with_context(|| job.to_string())))
}

impl Job {
    fn run(&self, layer: &Layer, suites: &[Suite]) -> Result<()> {
        let suite = suites
            .iter()
            .find(|it| it.package == self.tests.package && it.name == self.tests.suite);
        let mut program = self.command(suite.context("Cargo built no such suite")?)?;
        let start = Instant::now();
        let (output, validation) = layer.run(self.checks, &mut program)?;

        let printed = String::from_utf8_lossy(&output.stdout);
        let Some(passed) = build::tests_passed(&output) else {
            println!("{self}\n{printed}{}", String::from_utf8_lossy(&output.stderr));
            validation.context(output.status)?;
            bail!("{}", output.status);
        };
        ensure!(passed > 0, "there are no such tests");
        validation?;
        println!("{self}: {passed} passed in {:.0?}", start.elapsed());
        Ok(())
    }

    fn command(&self, suite: &Suite) -> Result<Command> {
        let mut program = command([&suite.program]);
        program.args(self.tests.filters).current_dir(&suite.folder);
        program.env("CARGO_MANIFEST_DIR", &suite.folder);
        program.envs([("SISKIN_TEST_DEVICE", "vulkan"), ("SISKIN_VULKAN", self.options)]);
        program.env("LD_LIBRARY_PATH", setup::vulkan::lavapipe()?.join("lib"));
        program.env("VK_DRIVER_FILES", self.driver.manifest()?);
        if let Lavapipe(subgroup) = self.driver {
            program.env("LP_NATIVE_VECTOR_WIDTH", (32 * subgroup).to_string());
        }
        Ok(program)
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let driver = match self.driver {
            Lavapipe(subgroup) => format!("lavapipe-{subgroup}"),
            SwiftShader => "swiftshader".into(),
        };
        let checks = match self.checks {
            Nothing => "no-layer",
            Calls => "",
            Shaders => "gpu-assisted",
        };
        let words = [&driver, self.options, checks, self.tests.name];
        let words = words.into_iter().filter(|word| !word.is_empty());
        f.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}

impl Driver {
    fn manifest(self) -> Result<PathBuf> {
        let lavapipe = format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
        Ok(match self {
            Lavapipe(_) => setup::vulkan::lavapipe()?.join(lavapipe),
            SwiftShader => setup::vulkan::chromium()?.join("vk_swiftshader_icd.json"),
        })
    }
}
