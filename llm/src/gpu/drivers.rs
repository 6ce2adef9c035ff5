//! Lists the GPUs, and remembers a listing that crashed or found none.

use std::path::Path;
use std::time::SystemTime;

use super::isolation::{Outcome, Question};
use super::{Gpu, GpuSettings, cancelled};
use crate::{Error, ErrorKind, Result};

/// How long `auto` believes that there is no GPU, where no file shows a new driver.
const NO_GPU_SECONDS: u64 = 24 * 60 * 60;

impl GpuSettings {
    /// Lists the devices. Without a child process, a listing that has crashed is not run again.
    pub fn gpus(&self) -> Result<Vec<Gpu>> {
        self.list(self.folder().ok().as_deref(), self.isolation.is_some(), false)
    }

    /// With `only_real`, the drivers are not asked again soon after they offered no real GPU.
    pub(super) fn list(
        &self,
        folder: Option<&Path>,
        retries: bool,
        only_real: bool,
    ) -> Result<Vec<Gpu>> {
        let file = self.verdict_file(folder, None);
        let mut open = file.open(&self.cancel)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let is_recent = |then: u64| then.abs_diff(now) < NO_GPU_SECONDS;
        if only_real && open.verdict.no_gpu_at.is_some_and(is_recent) {
            return Ok(Vec::new());
        }
        let (before, mut gpus) = (open.verdict.clone(), Vec::new());
        if retries || before.fault.is_none() {
            open.verdict.fault = match self.ask(&open, &Question(None), None) {
                Outcome::Done(answer) => {
                    gpus.extend(answer.gpus.into_iter().map(Gpu));
                    let since = before.no_gpu_at.filter(|&then| is_recent(then)).unwrap_or(now);
                    open.verdict.no_gpu_at = gpus.iter().all(Gpu::is_software).then_some(since);
                    None
                }
                Outcome::Crashed(how) | Outcome::Hung(how) => Some(how),
                Outcome::Interrupted | Outcome::NotStarted => return Err(cancelled()),
            };
        }
        if open.verdict != before {
            open.save();
        }
        open.verdict.fault.as_ref().map_or(Ok(gpus), |fault| {
            let message = format!("a Vulkan driver failed: {fault}{}", file.advice());
            Err(Error::new(ErrorKind::Unsupported, message))
        })
    }
}
