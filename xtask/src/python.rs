//! Builds and tests the Python wheel.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{Checked, command, empty_folder, root, target_folder, work_folder};
use crate::{build, setup};

const PACKAGE: &str = "bindings/python";
const MATURIN: &str = "maturin>=1.9,<2";

/// Builds the wheel for release, into `target/wheels`.
pub fn release() -> Result<()> {
    let builder = Environment::new(work_folder("python-release")?)?;
    builder.install(&[MATURIN])?;
    let wheels = empty_folder(target_folder().join("wheels"))?;
    builder.maturin(&wheels).args(["--release", "--strip", "--locked"]).run()?;
    println!("{}", only_file(&wheels)?.display());
    Ok(())
}

/// Makes a wheel of the tests' build, installs it in a new environment, and checks it there.
pub fn test() -> Result<()> {
    let folder = empty_folder(work_folder("python")?)?;
    let python = Environment::new(folder.join("venv"))?;
    python.install(&[MATURIN, "mypy", "pytest", "ruff"])?;
    let wheel = wheel_for_tests(&python, &folder)?;
    python.install(&[&format!("{}[pydantic]", wheel.display())])?;

    // Outside the source, `siskin` can only be what was installed.
    let source = root().join(PACKAGE);
    let module = |words: &[&str]| {
        let mut module = python.module(words);
        module.current_dir(&folder).env("PYTHONDONTWRITEBYTECODE", "1");
        module
    };
    module(&["ruff", "check"]).arg("--no-cache").arg(&source).run()?;
    module(&["ruff", "format", "--diff"]).arg("--no-cache").arg(&source).run()?;
    let typed = ["siskin", "tools", "tests/typed.py"].map(|name| source.join(name));
    module(&["mypy", "--strict"]).args(typed).run()?;
    module(&["mypy.stubtest", "siskin._native"]).run()?;

    let models = empty_folder(folder.join("models"))?;
    let tiny = build::tiny_model(&target_folder().join("debug"), &models)?;
    // A draft model is asked only if it is the smaller.
    let mut quantize = command([build::host_cli()?]);
    quantize.arg("quantize").args([tiny, models.join("small.gguf")]).arg("Q8_0").run()?;
    let mut pytest = module(&["pytest", "-ra", "-p", "no:cacheprovider"]);
    pytest.arg(source.join("tests")).env("SISKIN_TEST_MODELS", models);
    pytest.envs(setup::vulkan::test_device()?).run()
}

/// The public interface, one item to a line.
pub fn declarations() -> Result<Vec<String>> {
    let script = root().join(PACKAGE).join("tools/list_api.py");
    let printed = command([setup::program("python3")?]).arg(script).read()?;
    Ok(printed.lines().map(String::from).collect())
}

/// maturin would have Cargo build this package alone, and so its dependencies again, with fewer
/// features. It gets a `cargo` that only repeats what the workspace's build has said.
fn wheel_for_tests(python: &Environment, folder: &Path) -> Result<PathBuf> {
    let mut cargo = command(["cargo", "build", "--lib"]);
    cargo.args(build::AS_FOR_TESTS);
    let messages = build::messages(cargo)?.into_iter().map(|message| format!("{message}\n"));
    let said = folder.join("messages.json");
    fs::write(&said, String::from_iter(messages))?;

    let wheels = folder.join("wheels");
    let mut maturin = python.maturin(&wheels);
    maturin.env("CARGO", root().join(PACKAGE).join("tools/replay_cargo.sh"));
    maturin.env("SISKIN_CARGO_MESSAGES", said).args(["--compression-method", "stored"]).run()?;
    only_file(&wheels)
}

fn only_file(folder: &Path) -> Result<PathBuf> {
    Ok(fs::read_dir(folder)?.next().context("maturin made no wheel")??.path())
}

/// A virtual environment.
struct Environment(PathBuf);

impl Environment {
    fn new(folder: PathBuf) -> Result<Self> {
        let python = setup::program("python3")?;
        // Debian has this module in a package of its own.
        if !command([python, "-c", "import ensurepip"]).output()?.status.success() {
            setup::locate("/usr/share/python-wheels", &["python3-venv"])?;
        }
        command([python, "-m", "venv", "--clear"]).arg(&folder).run()?;
        Ok(Self(folder))
    }

    fn module(&self, words: &[&str]) -> Command {
        let mut python = command([self.0.join("bin/python")]);
        python.arg("-m").args(words);
        python
    }

    fn install(&self, packages: &[&str]) -> Result<()> {
        let flags = ["--quiet", "--no-compile", "--disable-pip-version-check"];
        self.module(&["pip", "install"]).args(flags).args(packages).run()
    }

    fn maturin(&self, wheels: &Path) -> Command {
        let mut maturin = command([self.0.join("bin/maturin")]);
        maturin.args(["build", "--out"]).arg(wheels).current_dir(root().join(PACKAGE));
        maturin
    }
}
