//! Examines a tier or a GPU, in a child process if one can be started.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use siskin_ggml::{Context, Device};
use siskin_llm::isolation::Outcome;

use super::peak::{self, GpuPeak, Peak};
use super::report::{Examination, GpuReport, Tier};
use super::{Args, self_test};
use crate::child::{self, Ending};
use crate::gpus;

/// How long one step of a tier may take. It allows for a slow phone under an emulator.
const PATIENCE: Duration = Duration::from_secs(120);

/// What a working subject measured, if asked to, or what is wrong with it.
type Finding<P> = Result<Option<P>, String>;

type Measure<P> = fn(&Context) -> Result<P>;

/// The child's side. The subject is a tier or a device.
pub fn serve(args: &Args, subject: &str) -> Result<()> {
    match subject.parse::<Device>() {
        Ok(_) => child::serve(|announce| Ok(work(args, subject, GpuPeak::measure, announce))),
        Err(_) => child::serve(|announce| Ok(work(args, subject, peak::measure, announce))),
    }
}

pub fn tier(args: &Args, name: &'static str) -> Tier {
    Tier { name, examination: examine::<Peak>(args, name, peak::measure, PATIENCE).0 }
}

pub fn gpu(args: &Args, gpu: &siskin_llm::Gpu) -> GpuReport {
    let name = gpu.device().to_string();
    let (examination, output) = examine(args, &name, GpuPeak::measure, gpus::deadline());
    let warnings = output.iter().filter_map(|line| line.strip_prefix("warning: "));
    GpuReport { gpu: gpu.into(), examination, warnings: warnings.map(String::from).collect() }
}

/// The findings, and whatever else the child printed.
fn examine<P: Serialize + DeserializeOwned>(
    args: &Args,
    subject: &str,
    measure: Measure<P>,
    patience: Duration,
) -> (Examination<P>, Vec<String>) {
    let mut arguments = vec![OsString::from("--examine"), subject.into()];
    arguments.extend(args.peak.then(|| "--peak".into()));
    arguments.extend(args.threads.arguments());
    let Ending { outcome, output } = child::run(&arguments, patience);

    let isolated = !matches!(outcome, Outcome::NotStarted);
    let finding = match outcome {
        Outcome::Done(finding) => finding,
        Outcome::Crashed(how) | Outcome::Hung(how) => Err([&[how], &*output].concat().join("\n")),
        Outcome::Interrupted => Err("its process, which was stopped by a signal".into()),
        // A sandbox may forbid child processes, and an emulator may be unable to start one.
        Outcome::NotStarted => work(args, subject, measure, &|_| ()),
    };
    let (peak, error) = finding.map_or_else(|error| (None, Some(error)), |peak| (peak, None));
    (Examination { ok: error.is_none(), error, isolated, peak }, output)
}

fn work<P>(args: &Args, subject: &str, measure: Measure<P>, announce: &dyn Fn(&str)) -> Finding<P> {
    let attempt = || {
        announce("starting");
        let context = args.context(subject)?;
        self_test::run(&context, announce)?;
        announce("measuring");
        args.peak.then(|| measure(&context)).transpose()
    };
    attempt().map_err(|error| format!("{error:#}"))
}
