//! `--device` and `--list-devices`, on a machine that is made to have no Vulkan driver.

use std::process::Stdio;

use crate::program::{Ending, Setup};

fn call(setup: &Setup, line: &str) -> Ending {
    let mut command = setup.command(line, &[]);
    command.env_remove("SISKIN_DEVICE").env_remove("VK_ADD_DRIVER_FILES");
    command.env("VK_DRIVER_FILES", "none.json").env("VK_ICD_FILENAMES", "none.json");
    Ending(command.stdin(Stdio::null()).output().unwrap())
}

#[test]
fn the_cpu_is_always_listed() {
    for line in
        ["--list-devices", "run --list-devices", "--list-devices -m m", "-m m --list-devices"]
    {
        let ending = call(&Setup::new(), line);
        assert!(ending.stdout().starts_with("cpu ") && ending.stdout().lines().count() == 1);
    }
}

#[test]
fn auto_is_the_cpu_and_vulkan_is_an_error() {
    let (setup, run) = (Setup::new(), "run -m tiny.gguf -p x -n 1 -o json -q");
    for flags in ["", "--device auto", "--device cpu", "-dev none", "-ngl 0"] {
        let ending = call(&setup, &format!("{run} {flags}"));
        assert!(ending.json()["device"] == "cpu" && ending.json()["n_gpu_layers"] == 0);
        assert_eq!(ending.stderr(), "", "{flags}");
    }
    assert!(call(&setup, &format!("{run} -ngl 9")).stderr().contains("no GPU was found"));
    call(&setup, &format!("--device vulkan {run}")).fails(1, &["no device vulkan:0"]);
    call(&setup, &format!("{run} -dev Vulkan1")).fails(1, &["no device vulkan:1"]);
    call(&setup, &format!("{run} --device CUDA0")).fails(2, &["--device", "vulkan[:N]"]);
    call(&setup, "doctor --device vulkan").fails(1, &["no device vulkan:0"]);
}
