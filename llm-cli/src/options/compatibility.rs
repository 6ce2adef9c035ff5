//! Flags of llama.cpp's that most pasted lines have, and that leave nothing to choose here.
//! Each is accepted, with a warning if it asks for something other than what happens.

use std::num::NonZeroUsize;

use crate::terminal;

pub const HEADING: &str = "For lines written for llama.cpp";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Switch {
    #[value(aliases = ["1", "true", "enabled"])]
    On,
    #[value(aliases = ["0", "false", "disabled"])]
    Off,
    #[value(alias = "-1")]
    Auto,
}

#[derive(clap::Args)]
pub struct FlashAttention {
    /// Also -fa. Flash attention is always on
    #[arg(long, value_name = "WHEN", help_heading = HEADING, allow_negative_numbers = true)]
    #[arg(num_args = 0..=1, default_missing_value = "on")]
    flash_attn: Option<Switch>,
}

impl FlashAttention {
    pub fn warn(&self) {
        if self.flash_attn == Some(Switch::Off) {
            terminal::warning("-fa off has no effect: flash attention is the only kind here");
        }
    }
}

/// For the commands that have one sequence.
#[derive(clap::Args)]
pub struct OneSequence {
    /// Also -np. Only `serve` and `bench` run several sequences at once
    #[arg(long, value_name = "N", help_heading = HEADING)]
    parallel: Option<NonZeroUsize>,
}

impl OneSequence {
    pub fn warn(&self) {
        if self.parallel.is_some_and(|sequences| sequences.get() > 1) {
            terminal::warning("-np has no effect: only `serve` and `bench` run several sequences");
        }
    }
}
