//! How many threads to run, and on which cores.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use super::{
    Core,
    topology::{MatrixUnit, Topology},
};
use crate::cpu::CpuMask;
use crate::{Error, ErrorKind, Result};

/// More threads than this, on fewer cores, are taken for a mistake that would stall the machine.
const MAX_THREADS: usize = 256;

/// Where a context's threads run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    threads: usize,
    /// `None` leaves threads free. They are kept on the set as a whole, not one to a core, so that
    /// the system can move one away from a busy core.
    cores: Option<CpuMask>,
    allowed: CpuMask,
    matrix_units: usize,
    /// Further threads, on the little cores, for a long prefill.
    little: Option<Box<Self>>,
}

impl Placement {
    /// By default there is a thread for each fast core, or for each core of the mask. If nothing is
    /// given, the little cores have threads too.
    pub fn new(threads: Option<usize>, mask: Option<&CpuMask>) -> Result<Self> {
        Self::on(&Topology::detect(), threads, mask)
    }

    fn on(topology: &Topology, threads: Option<usize>, mask: Option<&CpuMask>) -> Result<Self> {
        let most = MAX_THREADS.max(topology.cores.len());
        if let Some(threads) = threads.filter(|threads| !(1..=most).contains(threads)) {
            let message = format!("cannot run {threads} threads; choose from 1 to {most}");
            return Err(Error::invalid_input(message));
        }
        let chosen = match mask {
            Some(mask) => masked(topology, mask)?,
            None => {
                let fast = topology.cores.iter().filter(|core| core.is_fast()).count();
                // Crowding the fast cores would be slower than using the little ones.
                let spill = threads.is_some_and(|threads| threads > fast);
                topology.cores.iter().filter(|core| spill || core.is_fast()).collect()
            }
        };

        // Two hardware threads of a core share its vector units, so a second one gains little.
        let physical: BTreeSet<usize> = chosen.iter().map(|core| core.physical).collect();
        let wanted = if mask.is_some() { chosen.len() } else { physical.len() };
        let is_default = threads.is_none() && mask.is_none();
        let threads = threads.unwrap_or(wanted.min(topology.quota));

        let mut units: BTreeSet<_> = chosen.iter().map(|core| core.matrix_unit).collect();
        units.remove(&MatrixUnit::Unknown);
        let confined = topology.can_pin && chosen.len() < topology.cores.len();
        Ok(Self {
            threads,
            cores: confined.then(|| chosen.iter().map(|core| core.id()).collect()),
            allowed: topology.cores.iter().map(Core::id).collect(),
            matrix_units: units.len().clamp(1, threads),
            little: (is_default && confined).then(|| Self::on_little(topology, threads)).flatten(),
        })
    }

    /// A thread for each little core, as far as the quota allows beside the `fast` threads.
    fn on_little(topology: &Topology, fast: usize) -> Option<Box<Self>> {
        let little = || topology.cores.iter().filter(|core| !core.is_fast());
        let threads = little().count().min(topology.quota - fast);
        let placement = Self::on(topology, Some(threads), Some(&little().map(Core::id).collect()));
        placement.ok().map(Box::new)
    }

    #[cfg(test)]
    pub fn with_little_cores(threads: usize, little: usize) -> Self {
        let free = |threads| Self::on(&Topology::uniform(threads), None, None).unwrap();
        Self { little: Some(Box::new(free(little))), ..free(threads) }
    }

    pub fn little(&self) -> Option<&Self> {
        self.little.as_deref()
    }

    /// The number of threads, at least 1.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many SME units those threads reach: from 1 to the number of threads.
    pub fn matrix_units(&self) -> usize {
        self.matrix_units
    }

    /// The cores to keep the threads on, unless they are free.
    pub(super) fn cores(&self) -> Option<&CpuMask> {
        self.cores.as_ref()
    }

    /// All the cores that there were to choose from.
    pub(super) fn allowed(&self) -> &CpuMask {
        &self.allowed
    }
}

fn masked<'t>(topology: &'t Topology, mask: &CpuMask) -> Result<Vec<&'t Core>> {
    if !topology.can_pin {
        let message = "this system cannot keep threads on chosen cores; set a thread count instead";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let chosen: Vec<_> = topology.cores.iter().filter(|core| mask.contains(core.id())).collect();
    if chosen.is_empty() {
        let allowed: CpuMask = topology.cores.iter().map(Core::id).collect();
        let message = format!("the CPU mask holds none of the cores that may be used, {allowed}");
        return Err(Error::invalid_input(message));
    }
    Ok(chosen)
}
