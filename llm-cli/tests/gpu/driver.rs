//! A driver that crashes, hangs or is wrong, by way of `driver.c`.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::{Value, json};
use siskin_tests::device::has_gpu;

use crate::program::{Ending, Setup};

const RUN: &str = "run -m tiny.gguf -p Once -n 4 --temp 0 -t 1 -o json --device";

struct Driver {
    setup: Setup,
    loader: PathBuf,
    search_path: Vec<PathBuf>,
}

impl Driver {
    /// There is none where tests have no GPU.
    fn build() -> Option<Self> {
        let setup = has_gpu().then(Setup::new)?;
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/driver.c");
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-Wl,-z,nodelete", source, "-ldl", "-o"]);
        assert!(compiler.arg(setup.path("libvulkan.so.1")).status().unwrap().success());

        let given = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let mut search_path = Vec::from_iter(env::split_paths(&given));
        let system =
            [&format!("/usr/lib/{}-linux-gnu", env::consts::ARCH), "/usr/lib64", "/usr/lib"];
        let folders = search_path.iter().cloned().chain(system.map(PathBuf::from));
        let loader = folders.map(|it| it.join("libvulkan.so.1")).find(|it| it.exists()).unwrap();
        search_path.insert(0, setup.path(""));
        Some(Self { setup, loader, search_path })
    }

    fn command(&self, fault: &str, line: &str) -> Command {
        let mut command = self.setup.command(line, &[]);
        command.env("LD_LIBRARY_PATH", env::join_paths(&self.search_path).unwrap());
        command.env("DRIVER_LOADER", &self.loader).env("DRIVER_LOG", "log");
        // Posing as hardware, lavapipe gets cooperative matrices, and crashes on wider subgroups.
        command.env("LP_NATIVE_VECTOR_WIDTH", "256");
        command.env("DRIVER_FAULT", fault).stdin(Stdio::null());
        command
    }

    fn run(&self, fault: &str, device: &str) -> Ending {
        let mut command = self.command(fault, &format!("{RUN} {device}"));
        if fault == "hang-compiling" {
            command.env("SISKIN_GPU_DEADLINE", "8");
        }
        Ending(command.output().unwrap())
    }

    /// Whether the driver has been asked for this since the last call.
    fn was(&self, doing: &str) -> bool {
        let log = fs::read_to_string(self.setup.path("log")).unwrap_or_default();
        self.setup.write("log", "");
        log.contains(doing)
    }

    /// Checks that the CPU's answer was given, and with what device.
    #[track_caller]
    fn assert_answers(&self, ending: &Ending, device: &str) {
        let (report, expected) = (ending.json(), self.setup.call(RUN, &["cpu"]).json());
        assert_eq!(report["text"], expected["text"]);
        assert_eq!(report["device"], device, "{}", ending.stderr());
    }

    /// The file that holds the verdict on the model.
    fn verdict(&self) -> (PathBuf, Value) {
        let paths = fs::read_dir(self.setup.path("devices")).unwrap().map(|it| it.unwrap().path());
        let mut verdicts = paths.filter_map(|path| {
            let verdict: Value = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
            Some((path, verdict))
        });
        verdicts.find(|(_, verdict)| verdict["models"][0].is_object()).unwrap()
    }
}

#[test]
fn a_failing_driver_leaves_the_answer_to_the_cpu_and_is_not_tried_again() {
    for (fault, device, doing, how) in [
        ("crash-compiling", "auto", "compiling", "SIGABRT"),
        ("crash-compiling", "vulkan", "compiling", "SIGABRT"),
        ("crash-listing", "auto", "listing", "SIGABRT"),
        ("crash-listing", "vulkan", "listing", "SIGABRT"),
        ("hang-compiling", "auto", "compiling", "hung"),
        ("skip-dispatches", "vulkan", "compiling", "its logits"),
    ] {
        let Some(driver) = Driver::build() else { return };
        let [first, second] = [true, false].map(|is_tried| {
            let ending = driver.run(fault, device);
            driver.assert_answers(&ending, "cpu");
            assert_eq!(driver.was(doing), is_tried, "{fault} with {device}");
            let warnings = ending.stderr().lines().filter(|line| line.starts_with("warning: "));
            Vec::from_iter(warnings.map(String::from))
        });
        assert!(first.len() == 1 && first[0].contains(how) && first == second, "{first:?}");

        // The warning's advice works.
        fs::remove_file(first[0].rsplit_once("delete ").unwrap().1).unwrap();
        driver.assert_answers(&driver.run("", "vulkan"), "vulkan:0");
    }
}

/// This is all that a library has.
#[test]
fn without_a_child_process_a_marker_prevents_a_second_crash() {
    for (fault, doing) in [("crash-compiling", "compiling"), ("crash-listing", "listing")] {
        let Some(driver) = Driver::build() else { return };
        let run = || {
            let mut command = driver.command(fault, &format!("{RUN} auto"));
            Ending(command.env("SISKIN_RUNNER", "no-such-program").output().unwrap())
        };
        assert_eq!((run().0.status.code(), driver.was(doing)), (None, true));
        let second = run();
        driver.assert_answers(&second, "cpu");
        assert!(second.stderr().contains("an earlier run crashed") && !driver.was(doing));
    }
}

#[test]
fn auto_measures_once_and_follows_its_verdict() {
    let Some(driver) = Driver::build() else { return };
    driver.run("", "auto").stdout();
    let (path, mut verdict) = driver.verdict();
    assert!(verdict["models"][0]["timings"]["gpu"]["prefill_ms"].as_f64() > Some(0.0), "{verdict}");

    let mut follow = |prefill_ms, decode_ms| {
        verdict["models"][0]["timings"] = json!({
            "cpu": {"prefill_ms": 400, "decode_ms": 10},
            "gpu": {"prefill_ms": prefill_ms, "decode_ms": decode_ms},
        });
        fs::write(&path, verdict.to_string()).unwrap();
        driver.was("");
        let ending = driver.run("", "auto");
        assert_eq!(driver.verdict().1, verdict, "it was measured again");
        ending
    };
    driver.assert_answers(&follow(900, 20), "cpu");
    assert!(!driver.was("compiling"));
    driver.assert_answers(&follow(40, 2), "vulkan:0");
    driver.assert_answers(&follow(40, 12), "vulkan:0");

    let line = "bench -m tiny.gguf -p 20 -n 2 -r 1 -t 1 -o json --device auto";
    let row = Ending(driver.command("", line).output().unwrap()).json()[0].take();
    assert_eq!(row["min_gpu_tokens"], if row["gpu"]["shares_memory"] == true { 16 } else { 1 });
}

#[test]
fn doctor_survives_a_crashing_driver() {
    let Some(driver) = Driver::build() else { return };
    for (fault, field) in [("crash-compiling", "/gpus/0/error"), ("crash-listing", "/gpu_error")] {
        let ending = Ending(driver.command(fault, "doctor --json -t 1").output().unwrap());
        let report: Value = serde_json::from_slice(&ending.0.stdout).unwrap();
        assert!(report.pointer(field).unwrap().as_str().unwrap().contains("SIGABRT"), "{report}");
        assert_eq!(ending.0.status.code(), Some(1));
        assert!(ending.stderr().contains("--device cpu"));
    }
}
