//! Tests the C interface as a user meets it: installed, and found through pkg-config.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{HEADERS, SHARED_LIBRARY, declared, install, project, tool};
use crate::{
    build,
    cpus::Arch,
    setup,
    shell::{Checked, command, empty_folder, in_parallel, root, summarize, work_folder},
};

const EXAMPLE: &str = "examples/ask.c";
const MEMORY_TEST: &str = "tests/memory.c";
const GPU_TESTS: [&str; 2] = ["tests/interface.c", "tests/plans.c"];
const WARNINGS: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

/// Idle threads outlive their pool by a moment, and valgrind calls their stacks possibly lost.
const VALGRIND: [&str; 7] = [
    "valgrind",
    "--quiet",
    "--fair-sched=yes",
    "--error-exitcode=1",
    "--leak-check=full",
    "--show-leak-kinds=definite,indirect",
    "--errors-for-leak-kinds=definite,indirect",
];

/// Where programs run, and the libraries that they are linked with.
#[derive(Clone)]
struct Platform {
    name: String,
    arch: Option<Arch>,
    runner: Vec<String>,
    prefix: PathBuf,
    is_static: bool,
    /// The folder that holds `examples` and `tests`.
    sources: PathBuf,
}

/// Tests on this machine if `native`, and on an emulated CPU of each architecture.
pub fn test(native: bool, arches: &[Arch]) -> Result<()> {
    for header in &HEADERS {
        let is_current = fs::read_to_string(header.path())? == header.generate()?;
        ensure!(is_current, "{} is out of date; run `cargo xtask c-header`", header.name);
        command([setup::program("g++")?, "-fsyntax-only", "-xc++"])
            .arg(header.path())
            .args(WARNINGS)
            .run()?;
    }

    let folder = empty_folder(work_folder("c")?)?;
    let (host, model) = install_on_host(&folder, &root())?;
    check_exports(None, &host.prefix)?;

    let (mut platforms, mut results) = (Vec::new(), Vec::new());
    if native {
        // The prefix is copied, so this comes before the test programs are put there.
        results.push(project::check(&host.prefix).context("the CMake project"));
        setup::program("valgrind")?;
        let (name, runner) = ("valgrind".into(), VALGRIND.map(String::from).into());
        platforms
            .extend([host.clone(), Platform { name, runner, is_static: true, ..host.clone() }]);
    }
    for &arch in arches {
        let (built, cpu) = (build::bindings_for_tests(Some(arch))?, arch.usual_cpu());
        let prefix = install(Some(arch), &built, folder.join(arch.triple()))?;
        check_exports(Some(arch), &prefix)?;
        setup::emulator(cpu)?;
        for (linkage, is_static) in [("shared", false), ("static", true)] {
            platforms.push(Platform {
                name: format!("{}-{linkage}", cpu.name),
                arch: Some(arch),
                runner: cpu.runner()?,
                prefix: prefix.clone(),
                is_static,
                sources: host.sources.clone(),
            });
        }
    }

    let answer = host.run_example(&model)?;
    let programs = host.programs()?;
    let jobs = platforms.iter().flat_map(|it| programs.iter().map(move |source| (it, source)));
    results.extend(in_parallel(&Vec::from_iter(jobs), |(platform, source)| {
        let outcome = platform.check(source, &model, &answer);
        outcome.with_context(|| format!("{source} on {}", platform.name))
    }));
    if native {
        results.push(host.check_memory(&model));
        results.extend(GPU_TESTS.map(|source| host.check_on_gpu(source, &model)));
    }
    summarize(results)
}

/// Runs a release's programs on today's shared library: compiled with today's header, and then with
/// the release's, as a program that is not rebuilt has them.
pub fn test_release(release: &Path) -> Result<()> {
    let (host, model) = install_on_host(&empty_folder(work_folder("c-release")?)?, release)?;
    let answer = host.run_example(&model)?;
    let check_all = || host.programs()?.iter().try_for_each(|it| host.check(it, &model, &answer));
    check_all()?;
    fs::copy(release.join("bindings/c/include/siskin.h"), host.prefix.join("include/siskin.h"))?;
    check_all()?;
    host.check_memory(&model)
}

/// Installs today's libraries in `folder`, for the programs of a checkout. Returns a model too.
fn install_on_host(folder: &Path, checkout: &Path) -> Result<(Platform, PathBuf)> {
    setup::program("pkg-config")?;
    let built = build::bindings_for_tests(None)?;
    let platform = Platform {
        name: "shared".into(),
        arch: None,
        runner: Vec::new(),
        prefix: install(None, &built, folder.join("host"))?,
        is_static: false,
        sources: checkout.join("bindings/c"),
    };
    Ok((platform, build::tiny_model(&built, folder)?))
}

/// Checks that each library exports just what the headers declare.
fn check_exports(arch: Option<Arch>, prefix: &Path) -> Result<()> {
    let declared = declared()?;
    for (library, table) in [(SHARED_LIBRARY, "--dynamic"), ("libsiskin.a", "--extern-only")] {
        let mut nm = tool(arch, "nm");
        nm.args([table, "--defined-only", "--format=just-symbols"]);
        let listed = nm.arg(prefix.join("lib").join(library)).read()?;
        let exported: BTreeSet<String> = listed.lines().map(String::from).collect();
        let odd: Vec<_> = exported.symmetric_difference(&declared).take(10).collect();
        ensure!(odd.is_empty(), "{library} and the headers differ in {odd:?}");
    }
    Ok(())
}

impl Platform {
    /// The example, and the tests that take a model and a scratch folder.
    fn programs(&self) -> Result<BTreeSet<String>> {
        let mut sources = BTreeSet::from([EXAMPLE.to_owned()]);
        for entry in fs::read_dir(self.sources.join("tests"))? {
            sources.insert(format!("tests/{}", entry?.file_name().display()));
        }
        sources.retain(|source| source.ends_with(".c") && source != MEMORY_TEST);
        Ok(sources)
    }

    /// Runs one of those. The example must give `answer`.
    fn check(&self, source: &str, model: &Path, answer: &str) -> Result<()> {
        if source == EXAMPLE {
            let given = self.run_example(model)?;
            ensure!(given == answer, "the example answered {given:?}, not {answer:?}");
        } else {
            let scratch = tempfile::tempdir()?;
            let report = self.program(source)?.args([model, scratch.path()]).read()?;
            print!("{:20} {source:20} {report}", self.name);
        }
        Ok(())
    }

    fn check_on_gpu(&self, source: &str, model: &Path) -> Result<()> {
        let (scratch, mut program) = (tempfile::tempdir()?, self.program(source)?);
        program.envs(setup::vulkan::test_device()?).args([model, scratch.path()]);
        print!("{:20} {source:20} {}", "lavapipe", program.read()?);
        Ok(())
    }

    fn check_memory(&self, model: &Path) -> Result<()> {
        self.program(MEMORY_TEST)?.arg(model).run()
    }

    fn run_example(&self, model: &Path) -> Result<String> {
        let output = self.program(EXAMPLE)?.arg(model).args(["Why?", "16"]).output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "the example failed ({}): {stderr}", output.status);
        let answer = String::from_utf8(output.stdout)?;
        ensure!(answer.trim().len() > 8, "the example answered {answer:?}");
        Ok(answer)
    }

    /// Compiles a program, and returns the command that runs it.
    fn program(&self, source: &str) -> Result<Command> {
        let lib = self.prefix.join("lib");
        let mut pkg_config = command(["pkg-config", "--cflags", "--libs", "siskin"]);
        pkg_config.env("PKG_CONFIG_LIBDIR", lib.join("pkgconfig"));
        let flags = match self.is_static {
            true => pkg_config.arg("--static").read()?.replace("-lsiskin", "-l:libsiskin.a"),
            false => pkg_config.read()?,
        };

        let source = self.sources.join(source);
        let stem = source.file_stem().unwrap_or_default().display();
        let program = self.prefix.join(format!("{stem}-{}", self.name));
        let mut gcc = tool(self.arch, "gcc");
        gcc.args(WARNINGS).args(["-std=c99", "-pthread"]).arg(&source).arg("-o").arg(&program);
        gcc.args(flags.split_whitespace()).args(["-lm", "-Wl,-rpath,$ORIGIN/lib"]).run()?;

        Ok(command(self.runner.iter().map(Path::new).chain([&*program])))
    }
}
