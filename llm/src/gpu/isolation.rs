//! Lets `llm-cli` call the drivers in a child process. This is not part of the stable interface.
//!
//! The parent passes a [`Question`] to its child, which gives it to `ModelBuilder::answer`.

use std::fmt::Debug;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::listing::GpuInfo;
use super::trial::{Finding, Trial};

/// A way to start a child process.
pub trait Isolation: Debug + Send + Sync {
    /// Has a question about this model's file answered.
    fn ask(&self, question: &Question, model: Option<&Path>) -> Outcome<Answer>;
}

/// How a child process ended.
pub enum Outcome<T> {
    /// It gave its answer.
    Done(T),
    /// It died. The text starts with the name of its last step.
    Crashed(String),
    /// It passed its deadline. The text starts likewise.
    Hung(String),
    /// It was told to stop, which says nothing of the driver.
    Interrupted,
    /// The system would not start it.
    NotStarted,
}

/// A trial to run, or else a request to list the devices.
#[derive(Serialize, Deserialize)]
pub struct Question(pub(super) Option<Trial>);

/// What the child has found.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub(super) gpus: Vec<GpuInfo>,
    pub(super) finding: Finding,
}
