//! How many threads to run, and on which cores.

use std::ffi::OsString;
use std::num::NonZeroUsize;

use siskin_ggml::cpu::CpuMask;

use super::OrNone;

#[derive(clap::Args)]
pub struct ThreadOptions {
    /// Threads to use; -1 is the default [default: the fast cores]
    #[arg(short, long, value_name = "N", value_parser = count, allow_negative_numbers = true)]
    threads: Option<OrNone<NonZeroUsize>>,

    /// Cores to run on, as a hexadecimal mask: 0xf0 is cores 4 to 7
    #[arg(short = 'C', long, value_name = "MASK")]
    pub cpu_mask: Option<CpuMask>,
}

fn count(text: &str) -> Result<OrNone<NonZeroUsize>, &'static str> {
    text.parse().map_err(|_| "expected a whole number above 0, or -1")
}

impl ThreadOptions {
    pub fn count(&self) -> Option<usize> {
        self.threads.and_then(|OrNone(count)| count).map(usize::from)
    }

    /// The flags that give a child process the same threads.
    pub fn arguments(&self) -> Vec<OsString> {
        let count = self.count().map(|threads| format!("--threads={threads}"));
        let mask = self.cpu_mask.as_ref().map(|mask| format!("--cpu-mask={mask}"));
        count.into_iter().chain(mask).map(Into::into).collect()
    }
}
