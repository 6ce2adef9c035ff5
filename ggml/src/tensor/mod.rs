//! Constant tensors: the weights of a network.

mod options;
mod progress;
mod spec;

use std::any::Any;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use crate::memory::{Memory, product, zeros};
use crate::{Result, TensorInfo, TensorType};

pub use options::LoadOptions;
pub(crate) use progress::Progress;
pub(crate) use spec::{TensorData, TensorSpec};

/// An immutable array of weights, as floats or quantised, in the form that kernels read fastest.
///
/// A [`Context`](crate::Context) makes it. It is cheap to clone, and outlives the file that it came
/// from. A quantised tensor feeds only products and row look-ups.
///
/// ```
/// use siskin_ggml::{Context, TensorType};
///
/// let context = Context::new()?;
/// let exact = context.tensor([16, 64], &[0.5f32; 16 * 64])?;
/// let small = context.quantize(&exact, TensorType::Q4_0)?;
/// assert!(small.memory_bytes() * 6 < exact.memory_bytes());
/// assert_eq!(small.to_f32()?, exact.to_f32()?);
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor(Arc<Shared>);

struct Shared {
    shape: Vec<usize>,
    tensor_type: TensorType,
    storage: Storage,
    stays_on_cpu: bool,
}

pub(crate) enum Storage {
    /// As f32, in order. For vectors and thin matrices, which seldom feed a product.
    Plain(Arc<Memory>),
    Packed(Box<dyn PackedWeights>),
    /// Left in its file, to be read a row at a time.
    Table(TensorInfo),
}

/// Weights that a back end holds, packed into panels.
pub(crate) trait PackedWeights: Any + Send + Sync + RefUnwindSafe {
    /// The memory that they take.
    fn bytes(&self) -> usize;

    /// Dequantises them all, with the last axis contiguous.
    fn unpack(&self, values: &mut [f32]) -> Result<()>;

    /// Memory that the CPU can read them in, and their first byte there. It is a copy if need be.
    fn on_host(&self) -> Result<(Arc<Memory>, usize)>;

    /// Whether they are i-quants that keep their indices, as the CPU's own do.
    fn is_compact(&self) -> bool {
        false
    }

    /// Frees what can be read from the file again, and says how many bytes that was.
    fn release(&self) -> usize {
        0
    }
}

impl Tensor {
    pub(crate) fn new(shape: &[usize], tensor_type: TensorType, storage: Storage) -> Self {
        Self(Arc::new(Shared { shape: shape.to_vec(), tensor_type, storage, stays_on_cpu: false }))
    }

    /// The sizes of its axes, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// The type that its values had when it was made.
    pub fn tensor_type(&self) -> TensorType {
        self.0.tensor_type
    }

    /// The memory that its values take now.
    pub fn memory_bytes(&self) -> usize {
        match self.storage() {
            Storage::Plain(memory) => memory.len(),
            Storage::Packed(packed) => packed.bytes(),
            Storage::Table(_) => 0,
        }
    }

    /// Copies its values out, dequantised, with the last axis contiguous.
    pub fn to_f32(&self) -> Result<Vec<f32>> {
        let mut values = zeros(self.len()?)?;
        self.copy_to(&mut values)?;
        Ok(values)
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.0.storage
    }

    /// Frees what can be read from its file again, and says how many bytes that was.
    pub(crate) fn release(&self) -> usize {
        if let Storage::Packed(packed) = self.storage() { packed.release() } else { 0 }
    }

    /// Whether a GPU's plans leave the work that uses it to the CPU.
    pub(crate) fn stays_on_cpu(&self) -> bool {
        self.0.stays_on_cpu
    }

    pub(crate) fn keep_on_cpu(&mut self) {
        Arc::get_mut(&mut self.0).expect("it has just been made").stays_on_cpu = true;
    }

    /// Whether any operation may read it, not only products and look-ups.
    pub(crate) fn is_ordinary(&self) -> bool {
        match self.storage() {
            Storage::Plain(_) => true,
            Storage::Packed(_) => self.tensor_type().is_float(),
            Storage::Table(_) => false,
        }
    }

    /// Its values as f32, in order: a copy, unless that is how it holds them.
    pub(crate) fn plain(&self) -> Result<Arc<Memory>> {
        if let Storage::Plain(memory) = self.storage() {
            return Ok(Arc::clone(memory));
        }
        let mut memory = Memory::new(product([self.len()?, 4])?)?;
        self.copy_to(bytemuck::cast_slice_mut(memory.bytes_mut()))?;
        Ok(Arc::new(memory))
    }

    /// The transpose of a matrix, as f32. It stays with the CPU if this one does.
    pub(crate) fn transposed(&self) -> Result<Self> {
        let (rows, columns) = (self.shape()[0], self.shape()[1]);
        let mut memory = Memory::new(product([rows, columns, 4])?)?;
        let transposed: &mut [f32] = bytemuck::cast_slice_mut(memory.bytes_mut());
        for (index, value) in self.to_f32()?.into_iter().enumerate() {
            transposed[index % columns * rows + index / columns] = value;
        }
        Ok(Self(Arc::new(Shared {
            shape: vec![columns, rows],
            tensor_type: TensorType::F32,
            storage: Storage::Plain(Arc::new(memory)),
            stays_on_cpu: self.stays_on_cpu(),
        })))
    }

    fn len(&self) -> Result<usize> {
        product(self.shape().iter().copied())
    }

    fn copy_to(&self, values: &mut [f32]) -> Result<()> {
        match self.storage() {
            Storage::Plain(memory) => values.copy_from_slice(memory.floats(0..values.len())),
            Storage::Packed(packed) => packed.unpack(values)?,
            Storage::Table(info) => values.copy_from_slice(&info.to_f32()?),
        }
        Ok(())
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Tensor({} {:?})", self.tensor_type(), self.shape())
    }
}
