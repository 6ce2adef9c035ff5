//! The trait of a step, and what it runs with.

use super::{Scene, schedule};
use crate::Result;
use crate::cpu::threads::Team;
use crate::memory::Memory;

pub(crate) trait Step: Send + Sync {
    fn run(&self, run: &mut Run<'_>) -> Result<()>;
}

/// Memory and lists that steps use in turn, kept so that a pass allocates nothing.
#[derive(Default)]
pub(crate) struct Workspace {
    /// What the first stage of a step leaves for the second.
    pub(super) memory: Memory,
    pub(super) product: schedule::product::Schedule,
    pub(super) attention: schedule::attention::Lists,
}

/// What the leader of a pass has.
pub(crate) struct Run<'a> {
    pub scene: &'a Scene<'a>,
    pub team: &'a mut Team,
    pub workspace: &'a mut Workspace,
}
