//! What is remembered of a GPU, as its file holds it.

use serde::{Deserialize, Serialize};

use super::timings::Timings;

/// A file of another version is ignored, and its trials are run again.
const VERSION: u32 = 1;

/// All that is known of one device with one driver and build, or of listing the devices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Verdict {
    version: u32,
    /// What it is about, for a person who reads the file.
    subject: String,
    /// The crash or hang that rules it out for every model.
    pub fault: Option<String>,
    /// A marker was left behind once, which Ctrl-C can do too.
    pub interrupted: bool,
    /// In a listing's verdict: when it found no real GPU, in seconds since 1970.
    pub no_gpu_at: Option<u64>,
    pub models: Vec<ModelVerdict>,
}

/// What is known of the models that need the same kernels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ModelVerdict {
    /// A hash of the weights' types and shapes, and of the kinds of layers.
    pub kernels: String,
    /// Why the GPU cannot run them.
    pub fault: Option<String>,
    /// The options that choose the kernels which did best.
    pub variant: String,
    /// The tier and the threads that the GPU was timed against.
    pub cpu: String,
    pub timings: Option<Timings>,
}

impl Verdict {
    /// Nothing is known from a file that is damaged or of another version.
    pub fn read(subject: &str, json: &str) -> Self {
        let read = serde_json::from_str::<Self>(json).ok().filter(|it| it.version == VERSION);
        Self { version: VERSION, subject: subject.into(), ..read.unwrap_or_default() }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    pub fn model(&self, kernels: &str) -> Option<&ModelVerdict> {
        self.models.iter().find(|model| model.kernels == kernels)
    }

    pub fn set_model(&mut self, model: ModelVerdict) {
        self.models.retain(|other| other.kernels != model.kernels);
        self.models.push(model);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::timings::Use;

    const SAMPLE: &str = include_str!("verdict_1.json");

    #[test]
    fn a_file_of_version_1_is_read_and_written() {
        let verdict = Verdict::read("Example GPU, Example driver 1.0", SAMPLE);
        let timed = verdict.model("00000000000000a1").unwrap();
        assert_eq!(timed.timings.unwrap().best_use(true), Use::Prefill(16));
        assert_eq!(timed.variant, "no-dot");
        assert!(verdict.model("00000000000000b2").unwrap().fault.is_some());
        assert_eq!(verdict.to_json(), SAMPLE);
    }

    #[test]
    fn a_damaged_or_later_file_tells_nothing() {
        for json in [&SAMPLE[..99], "[]", &SAMPLE.replace("\"version\": 1", "\"version\": 2")] {
            assert_eq!(Verdict::read("GPU", json), Verdict::read("GPU", ""));
        }
    }
}
