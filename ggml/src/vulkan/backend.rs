//! A GPU as a back end.

use std::sync::Arc;

use super::Gpu;
use super::split::SplitExecutable;
use crate::backend::{Backend, Executable};
use crate::ir::Program;
use crate::ir::fusion::FusedGroup;
use crate::tensor::TensorSpec;
use crate::{Gguf, LoadOptions, Result, Tensor};

impl Backend for Gpu {
    fn load(
        &self,
        specs: &[TensorSpec<'_>],
        _: Option<&Gguf>,
        options: &LoadOptions,
    ) -> Result<Vec<Tensor>> {
        self.load_tensors(specs, options)
    }

    fn compile(
        self: Arc<Self>,
        program: &Program,
        groups: &[FusedGroup],
    ) -> Result<Box<dyn Executable>> {
        Ok(Box::new(SplitExecutable::new(self, program, groups)?))
    }
}
