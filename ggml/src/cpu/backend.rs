//! The CPU as a back end.

use std::sync::Arc;

use super::device::Cpu;
use super::executable::CpuExecutable;
use super::weights;
use crate::backend::{Backend, Executable, StateLayout};
use crate::ir::Program;
use crate::ir::fusion::FusedGroup;
use crate::tensor::TensorSpec;
use crate::{Gguf, LoadOptions, Result, Tensor};

impl Backend for Cpu {
    fn load(
        &self,
        specs: &[TensorSpec<'_>],
        file: Option<&Gguf>,
        options: &LoadOptions,
    ) -> Result<Vec<Tensor>> {
        self.lead(|pool| weights::load(pool, self.kernels.name, specs, file, options))
    }

    fn compile(
        self: Arc<Self>,
        program: &Program,
        groups: &[FusedGroup],
    ) -> Result<Box<dyn Executable>> {
        let state = Arc::new(StateLayout::on_cpu(program)?);
        Ok(Box::new(CpuExecutable::new(self, program, groups, state)?))
    }
}
