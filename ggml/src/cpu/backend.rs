//! The CPU as a back end.

use std::sync::Arc;

use super::device::Cpu;
use super::executable::CpuExecutable;
use super::weights;
use crate::backend::{Backend, Executable};
use crate::ir::Program;
use crate::ir::fusion::Group;
use crate::tensor::Order;
use crate::{Gguf, LoadOptions, Result, Tensor};

impl Backend for Cpu {
    fn load(
        &self,
        orders: &[Order<'_>],
        file: Option<&Gguf>,
        options: &LoadOptions,
    ) -> Result<Vec<Tensor>> {
        self.lead(|team| weights::load(team, self.kernels.name, orders, file, options))
    }

    fn compile(
        self: Arc<Self>,
        program: &Program,
        groups: &[Group],
    ) -> Result<Box<dyn Executable>> {
        Ok(Box::new(CpuExecutable::new(self, program, groups)?))
    }
}
