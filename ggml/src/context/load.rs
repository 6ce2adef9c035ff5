//! Making tensors, from files and from memory.

use super::Context;
use crate::cpu::weights::load_experts;
use crate::memory::product;
use crate::tensor::{Storage, TensorData, TensorSpec};
use crate::{Error, Float, Gguf, LoadOptions, Result, Tensor, TensorType};

impl Context {
    /// Reads and packs one tensor of a file.
    pub fn load(&self, file: &Gguf, name: &str) -> Result<Tensor> {
        Ok(self.load_all(file, &[name])?.remove(0))
    }

    /// Loads many tensors, faster than one by one. They share their memory, which is freed when the
    /// last of them is dropped.
    pub fn load_all(&self, file: &Gguf, names: &[impl AsRef<str>]) -> Result<Vec<Tensor>> {
        self.load_with(file, names, &LoadOptions::new())
    }

    /// Like [`load_all`](Self::load_all), with progress, cancelling or a cache on disk.
    pub fn load_with(
        &self,
        file: &Gguf,
        names: &[impl AsRef<str>],
        options: &LoadOptions,
    ) -> Result<Vec<Tensor>> {
        let spec = |name: &str| {
            let info = file.tensor(name)?;
            Ok(TensorSpec {
                shape: info.shape(),
                tensor_type: info.tensor_type()?,
                data: TensorData::File(info),
            })
        };
        let specs = names.iter().map(|name| spec(name.as_ref())).collect::<Result<Vec<_>>>()?;
        self.make_all(&specs, Some(file), options)
    }

    /// A matrix that serves only for [row look-ups](crate::Node::rows). It stays in the file, which
    /// it holds open, and so takes no memory and no time to load.
    pub fn load_table(&self, file: &Gguf, name: &str) -> Result<Tensor> {
        let info = file.tensor(name)?;
        if info.shape().len() != 2 || info.value_count() == 0 {
            return self.load(file, name);
        }
        Ok(Tensor::new(info.shape(), info.tensor_type()?, Storage::Table(info.clone())))
    }

    /// Stacks of experts for [`expert_linear`](crate::Node::expert_linear) that stay in the file,
    /// which they hold open. An expert is packed when a pass first chooses it, and those least used
    /// of late are dropped to keep all the stacks within `budget` bytes. Results are the same as
    /// from loaded stacks.
    ///
    /// Each stack has room for the same number of experts. That is at least one, with a warning if
    /// the budget is smaller. The CPU multiplies them, even if the context has a GPU.
    #[doc(alias("MoE", "offload", "mmap"))]
    pub fn load_experts(
        &self,
        file: &Gguf,
        names: &[impl AsRef<str>],
        budget: u64,
    ) -> Result<Vec<Tensor>> {
        let stacks = names.iter().map(|name| file.tensor(name.as_ref()));
        let mut tensors = load_experts(&stacks.collect::<Result<Vec<_>>>()?, budget)?;
        tensors.iter_mut().for_each(Tensor::keep_on_cpu);
        Ok(tensors)
    }

    /// A tensor with these values, the last axis contiguous.
    pub fn tensor<T: Float>(&self, shape: impl AsRef<[usize]>, values: &[T]) -> Result<Tensor> {
        let shape = shape.as_ref();
        let wanted = product(shape.iter().copied())?;
        if values.len() != wanted {
            let given = values.len();
            return Err(Error::invalid_input(format!(
                "shape {shape:?} takes {wanted} values, not {given}"
            )));
        }
        self.tensor_from_bytes(shape, T::TYPE, bytemuck::cast_slice(values))
    }

    /// A tensor from bytes as a GGUF or safetensors file holds them.
    pub fn tensor_from_bytes(
        &self,
        shape: impl AsRef<[usize]>,
        tensor_type: TensorType,
        bytes: &[u8],
    ) -> Result<Tensor> {
        let spec =
            TensorSpec { shape: shape.as_ref(), tensor_type, data: TensorData::Bytes(bytes) };
        let (shape, wanted, given) = (spec.shape, spec.file_bytes()?, bytes.len());
        if given != wanted {
            let message =
                format!("{tensor_type} of shape {shape:?} takes {wanted} bytes, not {given}");
            return Err(Error::invalid_input(message));
        }
        self.make(spec)
    }

    /// A copy of a tensor in another type, which is one that [`TensorType::can_quantize`]. Its rows
    /// must be whole blocks. To dequantise, ask for [`TensorType::F32`].
    pub fn quantize(&self, tensor: &Tensor, tensor_type: TensorType) -> Result<Tensor> {
        let values = tensor.to_f32()?;
        self.make(TensorSpec {
            shape: tensor.shape(),
            tensor_type,
            data: TensorData::Floats(&values),
        })
    }

    fn make(&self, spec: TensorSpec<'_>) -> Result<Tensor> {
        Ok(self.make_all(&[spec], None, &LoadOptions::new())?.remove(0))
    }

    fn make_all(
        &self,
        specs: &[TensorSpec<'_>],
        file: Option<&Gguf>,
        options: &LoadOptions,
    ) -> Result<Vec<Tensor>> {
        specs.iter().try_for_each(|spec| spec.file_bytes().map(drop))?;
        let backend = if options.on_cpu { self.cpu().backend() } else { self.backend() };
        let mut tensors = backend.load(specs, file, options)?;
        if options.on_cpu {
            tensors.iter_mut().for_each(Tensor::keep_on_cpu);
        }
        Ok(tensors)
    }
}
