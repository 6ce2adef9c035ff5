//! A builder's settings for the GPU, and the calls into the driver that are made with them.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use siskin_ggml::{Cancel, Context, ContextBuilder, Gguf};

use super::isolation::{Answer, Isolation, Outcome, Question};
use super::listing::{Gpu, ask_drivers};
use super::store::{self, OpenVerdict, TESTING, VerdictFile};
use super::trial::{Bench, Finding, ON_CPU};
use super::{DeviceChoice, system};
use crate::files::Cache;
use crate::files::environment::path_variable;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct GpuSettings {
    pub choice: DeviceChoice,
    pub layers: Option<usize>,
    pub folder: Option<PathBuf>,
    /// Replaces `SISKIN_VULKAN`.
    pub options: Option<String>,
    pub isolation: Option<Arc<dyn Isolation>>,
    pub skips_trial: bool,
    pub cancel: Cancel,
    /// The threads and the kernels.
    pub context: ContextBuilder,
}

impl GpuSettings {
    /// The folder for verdicts and pipelines, ready to be written to.
    pub(super) fn folder(&self) -> Result<PathBuf> {
        let named = self.folder.clone().or_else(|| path_variable("SISKIN_DEVICE_CACHE"));
        let folder = named.or_else(|| Some(Cache::from_env().ok()?.root().join("gpu")));
        let folder = folder.ok_or_else(|| Error::new(ErrorKind::Io, "there is no home folder"))?;
        store::prepare(&folder).map(|()| folder)
    }

    /// The options for the back end, followed by those of a variant.
    pub(super) fn options(&self, variant: &str) -> String {
        let given = self.options.clone().or_else(|| env::var("SISKIN_VULKAN").ok());
        let given = given.unwrap_or_default();
        let comma = if given.is_empty() || variant.is_empty() { "" } else { "," };
        format!("{given}{comma}{variant}")
    }

    pub(super) fn context(&self, gpu: &Gpu, variant: &str) -> ContextBuilder {
        let builder = self.context.clone().device(gpu.device());
        let builder = builder.vulkan_options(&self.options(variant));
        let pipelines = self.folder().map(|folder| folder.join("pipelines"));
        pipelines.into_iter().fold(builder, ContextBuilder::pipeline_cache)
    }

    /// The verdict on a GPU, or with none, on listing them.
    pub(super) fn verdict_file(&self, folder: Option<&Path>, gpu: Option<&Gpu>) -> VerdictFile {
        let mut key = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), system::environment(), self.options("")).hash(&mut key);
        match gpu {
            Some(gpu) => gpu.0.identity.hash(&mut key),
            None => system::installation().hash(&mut key),
        }
        let subject = gpu.map(|gpu| format!("{}, {}", gpu.name(), gpu.driver()));
        let subject = subject.unwrap_or_else(|| "listing the devices".into());
        VerdictFile::new(folder, key.finish(), subject, self.isolation.is_some())
    }

    /// Has a question answered in a child process if there can be one, and else behind a marker.
    pub(super) fn ask(
        &self,
        verdict: &OpenVerdict,
        question: &Question,
        model: Option<(&Gguf, &Context)>,
    ) -> Outcome<Answer> {
        let path = model.map(|(file, _)| file.paths().first());
        let isolation = self.isolation.as_ref().filter(|_| path != Some(None));
        match isolation.map(|it| it.ask(question, path.flatten().map(PathBuf::as_path))) {
            None | Some(Outcome::NotStarted) => {
                Outcome::Done(verdict.marked(TESTING, || self.answer(question, model, &|_| ())))
            }
            Some(outcome) => outcome,
        }
    }

    /// The child's side. A file or threads that it cannot get say nothing of the GPU.
    pub fn answer_about(
        &self,
        question: &Question,
        model: Option<&Path>,
        announce: &dyn Fn(&str),
    ) -> Answer {
        let Some(path) = model else { return self.answer(question, None, announce) };
        announce(ON_CPU);
        match Gguf::open(path).and_then(|file| Ok((file, self.context.clone().build()?))) {
            Ok((file, cpu)) => self.answer(question, Some((&file, &cpu)), announce),
            Err(error) => Answer { gpus: Vec::new(), finding: Finding::Unknown(error.to_string()) },
        }
    }

    /// Answers a question in this process.
    fn answer(
        &self,
        question: &Question,
        model: Option<(&Gguf, &Context)>,
        announce: &dyn Fn(&str),
    ) -> Answer {
        let Some((trial, (file, cpu))) = question.0.as_ref().zip(model) else {
            announce("listing the devices");
            return Answer { gpus: ask_drivers(), finding: Finding::Works(None) };
        };
        let open_gpu = &|| Ok(self.context(&Gpu(trial.gpu.clone()), &trial.variant).build()?);
        let bench = Bench { file, cpu, open_gpu, cancel: &self.cancel, announce };
        Answer { gpus: Vec::new(), finding: trial.run(&bench) }
    }
}
