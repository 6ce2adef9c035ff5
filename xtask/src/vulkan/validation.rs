//! Runs a program under Khronos's validation layer, and gathers what the layer says.

use std::{
    fs,
    io::{self, Read},
    os::fd::AsRawFd,
    path::PathBuf,
    process::{self, Command, Output},
    thread,
};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{setup, shell::work_folder};

const MANIFEST: &str = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";

/// In the message with which the layer greets each instance.
const GREETING: &str = "Khronos Validation Layer Active";
const COMPLAINTS: [&str; 3] = ["Validation Error", "Validation Warning", "Validation Performance"];

/// The layer's warning that it has turned on features for its own use.
const OWN_FEATURES: &str = "[ WARNING-Setting-Limit-Adjusted ]";

const CALL_SETTINGS: &[(&str, &str)] =
    &[("VALIDATE_SYNC", "1"), ("SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1")];
/// Lavapipe crashes in shaders to which the layer has added checks of bounds.
const SHADER_SETTINGS: &[(&str, &str)] =
    &[("GPUAV_ENABLE", "1"), ("VALIDATE_CORE", "0"), ("GPUAV_DESCRIPTOR_CHECKS", "0")];

/// What the layer checks. It warns against checking calls and shaders at once.
#[derive(Clone, Copy)]
pub enum Checks {
    /// The layer is not loaded.
    Nothing,
    /// Misused calls, and missing barriers.
    Calls,
    /// GPU-assisted: races in shared memory, and operations whose results are undefined.
    Shaders,
}

pub struct Layer {
    usual: PathBuf,
    /// Only Chromium's build finds races in shared memory.
    chromium: PathBuf,
}

impl Layer {
    pub fn new() -> Result<Self> {
        let usual = setup::vulkan::lavapipe()?.join(MANIFEST);
        let mut manifest: Value = serde_json::from_slice(&fs::read(&usual)?)?;
        let library = setup::vulkan::chromium()?.join("libVkLayer_khronos_validation.so");
        manifest["layer"]["library_path"] = library.display().to_string().into();
        let chromium = work_folder("vulkan")?.join("validation.json");
        fs::write(&chromium, manifest.to_string())?;
        Ok(Self { usual, chromium })
    }

    /// Returns the program's output, and the layer's verdict on it and on its children.
    pub fn run(&self, checks: Checks, program: &mut Command) -> Result<(Output, Result<()>)> {
        let (manifest, settings) = match checks {
            Checks::Nothing => return Ok((program.output()?, Ok(()))),
            Checks::Calls => (&self.usual, CALL_SETTINGS),
            Checks::Shaders => (&self.chromium, SHADER_SETTINGS),
        };
        // The layer empties its log for each instance, which does a pipe no harm.
        let (mut reader, writer) = io::pipe()?;
        let log = format!("/proc/{}/fd/{}", process::id(), writer.as_raw_fd());
        let reporting = [
            ("LOG_FILENAME", &*log),
            ("REPORT_FLAGS", "error,warn,perf,info"),
            ("CHECK_SHADERS_CACHING", "0"),
        ];
        for (name, value) in settings.iter().chain(&reporting) {
            program.env(format!("VK_LAYER_{name}"), value);
        }
        program.env("VK_LAYER_PATH", manifest);
        program.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");

        let running = move || {
            let _open_meanwhile = writer;
            program.output()
        };
        thread::scope(|scope| {
            let running = scope.spawn(running);
            let mut logged = Vec::new();
            reader.read_to_end(&mut logged)?;
            let output = running.join().expect("running a program cannot panic")?;
            Ok((output, verdict(&String::from_utf8_lossy(&logged))))
        })
    }
}

/// Fails if the layer complained, or never ran.
fn verdict(log: &str) -> Result<()> {
    let is_complaint = |message: &&str| {
        COMPLAINTS.iter().any(|it| message.contains(it)) && !message.contains(OWN_FEATURES)
    };
    let complaints: Vec<_> = log.split("\n\n").filter(is_complaint).collect();
    ensure!(
        complaints.is_empty(),
        "the validation layer complained {} times, first:\n{}",
        complaints.len(),
        complaints[..complaints.len().min(3)].join("\n\n")
    );
    ensure!(log.contains(GREETING), "no test opened Vulkan under the validation layer");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_needs_the_greeting_and_no_complaint() {
        let greeting = format!("Validation Information: [ status ]\n{GREETING}:\n\n");
        let hazard = format!("{greeting}Validation Error: [ SYNC-HAZARD-READ-AFTER-WRITE ]\n\n");
        let passed = [greeting, hazard, String::new()].map(|log| verdict(&log).is_ok());
        assert_eq!(passed, [true, false, false]);
    }
}
