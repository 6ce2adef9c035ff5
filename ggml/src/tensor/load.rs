//! Making tensors, from files and from memory.
//!
//! Threads read a few panels' rows at a time into their own scratch, and pack them from there, so a
//! tensor is never in memory twice.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::{Format, PANEL_ROWS};

use super::{Packed, Storage, Tensor};
use crate::memory::{HUGE_PAGE, LINE, Memory, fits, product};
use crate::threads::{Grain, Team};
use crate::{Context, Error, Float, Gguf, Result, TensorInfo, TensorType};

/// How much a thread reads at once: it should still be in cache when it is packed.
const PIECE_BYTES: usize = 128 << 10;
/// Tensors share a mapping up to this size, which a 32-bit address space still has gaps for.
const MAPPING_BYTES: usize = 256 << 20;

impl Context {
    /// Reads and packs one tensor of a file.
    pub fn load(&self, file: &Gguf, name: &str) -> Result<Tensor> {
        Ok(self.load_all(file, &[name])?.remove(0))
    }

    /// Loads many tensors, faster than one by one. They share their memory, which is freed when the
    /// last of them is dropped.
    pub fn load_all(&self, file: &Gguf, names: &[impl AsRef<str>]) -> Result<Vec<Tensor>> {
        let order = |name: &str| {
            let info = file.tensor(name)?;
            Ok(Order {
                shape: info.shape(),
                tensor_type: info.tensor_type()?,
                source: Source::File(info),
            })
        };
        let orders = names.iter().map(|name| order(name.as_ref())).collect::<Result<Vec<_>>>()?;
        self.lead(|team| make_all(team, &orders))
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
        let order = Order { shape: shape.as_ref(), tensor_type, source: Source::Bytes(bytes) };
        let (shape, wanted, given) = (order.shape, order.file_bytes()?, bytes.len());
        if given != wanted {
            let message =
                format!("{tensor_type} of shape {shape:?} takes {wanted} bytes, not {given}");
            return Err(Error::invalid_input(message));
        }
        self.make(order)
    }

    /// A copy of a tensor in another type, which is one that [`TensorType::can_quantize`]. Its rows
    /// must be whole blocks. To dequantise, ask for [`TensorType::F32`].
    pub fn quantize(&self, tensor: &Tensor, tensor_type: TensorType) -> Result<Tensor> {
        let values = tensor.to_f32()?;
        self.make(Order { shape: tensor.shape(), tensor_type, source: Source::Floats(&values) })
    }

    /// The panels of a tensor that has two axes or more and is not empty.
    pub(crate) fn packed(&self, tensor: &Tensor) -> Result<Packed> {
        let order = |tensor_type, source| Order { shape: tensor.shape(), tensor_type, source };
        let order = match tensor.storage() {
            Storage::Packed(packed) => return Ok(packed.clone()),
            Storage::Table(info) => order(tensor.tensor_type(), Source::File(info)),
            Storage::Plain(memory) => {
                order(TensorType::F32, Source::Bytes(memory.part(0..memory.len())))
            }
        };
        Ok(self.lead(|team| pack_all(team, &[&order]))?.remove(0))
    }

    fn make(&self, order: Order<'_>) -> Result<Tensor> {
        Ok(self.lead(|team| make_all(team, &[order]))?.remove(0))
    }
}

/// A tensor to be made.
struct Order<'a> {
    shape: &'a [usize],
    tensor_type: TensorType,
    source: Source<'a>,
}

enum Source<'a> {
    File(&'a TensorInfo),
    Bytes(&'a [u8]),
    /// Values that are yet to be quantised.
    Floats(&'a [f32]),
}

impl Order<'_> {
    fn format(&self) -> Format {
        self.tensor_type.format()
    }

    fn file_bytes(&self) -> Result<usize> {
        let (format, row) = (self.format(), self.shape.last().copied().unwrap_or(1));
        let block = format.block_len();
        if !row.is_multiple_of(block) {
            let name = format.name();
            return Err(Error::invalid_input(format!(
                "a row of {name} is a multiple of {block} values, not {row}"
            )));
        }
        product([product(self.shape.iter().copied())? / block, format.block_bytes()])
    }

    fn wants_packing(&self) -> bool {
        let is_tall = matches!(*self.shape, [.., rows, _] if rows >= PANEL_ROWS);
        !self.shape.contains(&0) && (is_tall || !self.format().is_float())
    }

    /// Its place in `memory`, which need not exist yet.
    fn arrange(&self, memory: &Arc<Memory>, offset: usize) -> Result<Packed> {
        let format = self.format();
        let (matrices, rows, columns) = match *self.shape {
            [ref stack @ .., rows, columns] => (product(stack.iter().copied())?, rows, columns),
            // As one row, a vector would be padded to sixteen times its size.
            [len] => (1, len / format.block_len(), format.block_len()),
            [] => (1, 1, 1),
        };
        let panel_bytes = fits(format.panel_bytes(columns))?;
        product([matrices, rows.div_ceil(PANEL_ROWS), panel_bytes])?;
        let memory = Arc::clone(memory);
        Ok(Packed { format, matrices, rows, columns, panel_bytes, memory, offset })
    }

    /// Some blocks in the file's form, by way of `buffer` if they are not at hand.
    fn read<'b>(&'b self, blocks: Range<usize>, buffer: &'b mut [f32]) -> Result<&'b [u8]> {
        let (len, size) = (self.format().block_len(), self.format().block_bytes());
        let buffer = &mut bytemuck::cast_slice_mut(buffer)[..blocks.len() * size];
        match self.source {
            Source::Bytes(bytes) => return Ok(&bytes[blocks.start * size..blocks.end * size]),
            Source::File(info) => info.read_at(blocks.start as u64 * size as u64, buffer)?,
            Source::Floats(values) => {
                let values = &values[blocks.start * len..blocks.end * len];
                buffer.copy_from_slice(&self.tensor_type.quantize(values)?);
            }
        }
        Ok(buffer)
    }

    /// Decodes a tensor that is of floats, or empty.
    fn decode(&self, team: &mut Team) -> Result<Memory> {
        const PIECE: usize = PIECE_BYTES / 4;
        let mut memory = Memory::new(product(self.shape.iter().copied().chain([4]))?)?;
        let values: &mut [f32] = bytemuck::cast_slice_mut(memory.bytes_mut());
        let pieces = values.chunks_mut(PIECE).enumerate().collect();
        team.try_each(pieces, Grain::at_least(1), PIECE, |(index, values), buffer| {
            let first = *index * PIECE;
            self.format().dequantize(self.read(first..first + values.len(), buffer)?, values);
            Ok(())
        })?;
        Ok(memory)
    }
}

fn make_all(team: &mut Team, orders: &[Order<'_>]) -> Result<Vec<Tensor>> {
    let mut packed = Vec::new();
    let (mut group, mut group_bytes) = (Vec::new(), 0);
    for order in orders {
        let bytes = order.file_bytes()?;
        if order.wants_packing() {
            if group_bytes + bytes > MAPPING_BYTES {
                packed.extend(pack_all(team, &std::mem::take(&mut group))?);
                group_bytes = 0;
            }
            group.push(order);
            group_bytes += bytes;
        }
    }
    packed.extend(pack_all(team, &group)?);

    let mut packed = packed.into_iter();
    let tensors = orders.iter().map(|order| {
        let storage = match order.wants_packing().then(|| packed.next()).flatten() {
            Some(packed) => Storage::Packed(packed),
            None => Storage::Plain(Arc::new(order.decode(team)?)),
        };
        Ok(Tensor::new(order.shape, order.tensor_type, storage))
    });
    tensors.collect()
}

/// Packs tensors into one allocation.
fn pack_all(team: &mut Team, orders: &[&Order<'_>]) -> Result<Vec<Packed>> {
    let (mut places, mut total) = (Vec::new(), 0);
    let nowhere = Arc::default();
    for order in orders {
        let place = order.arrange(&nowhere, total)?;
        total = fits(total.checked_add(place.bytes().next_multiple_of(LINE)))?;
        places.push(place);
    }

    let mut memory = Memory::new(total)?;
    let mut rest = memory.bytes_mut();
    let mut pieces = Vec::new();
    for (order, place) in orders.iter().zip(&places) {
        let (own, after) = rest.split_at_mut(place.bytes().next_multiple_of(LINE));
        Piece::cut(order, place, &mut own[..place.bytes()], &mut pieces);
        rest = after;
    }
    let buffer = pieces.iter().map(Piece::file_bytes).max().unwrap_or(0).div_ceil(4);
    // Threads that touch a fresh huge page together would each clear one.
    let least = if total < 8 * HUGE_PAGE { 1 } else { HUGE_PAGE / PIECE_BYTES };
    team.try_each(pieces, Grain::at_least(least), buffer, Piece::pack)?;

    let memory = Arc::new(memory);
    Ok(places.into_iter().map(|place| Packed { memory: Arc::clone(&memory), ..place }).collect())
}

/// Some rows of one matrix, and the panels that they become.
struct Piece<'a> {
    order: &'a Order<'a>,
    place: &'a Packed,
    /// Counted through the whole stack.
    rows: Range<usize>,
    panels: &'a mut [u8],
}

impl<'a> Piece<'a> {
    fn cut(order: &'a Order<'a>, place: &'a Packed, bytes: &'a mut [u8], pieces: &mut Vec<Self>) {
        let step = (PIECE_BYTES / place.panel_bytes).max(1);
        for (matrix, bytes) in bytes.chunks_mut(place.bytes() / place.matrices).enumerate() {
            let (mut first, end) = (matrix * place.rows, (matrix + 1) * place.rows);
            for panels in bytes.chunks_mut(step * place.panel_bytes) {
                let rows = first..end.min(first + step * PANEL_ROWS);
                first = rows.end;
                pieces.push(Self { order, place, rows, panels });
            }
        }
    }

    fn row_blocks(&self) -> usize {
        self.place.columns / self.place.format.block_len()
    }

    fn file_bytes(&self) -> usize {
        self.rows.len() * self.row_blocks() * self.place.format.block_bytes()
    }

    fn pack(&mut self, buffer: &mut [f32]) -> Result<()> {
        let (Packed { format, columns, panel_bytes, .. }, blocks) = (self.place, self.row_blocks());
        let rows = self.order.read(self.rows.start * blocks..self.rows.end * blocks, buffer)?;
        let rows = rows.chunks(PANEL_ROWS * blocks * format.block_bytes());
        for (rows, panel) in rows.zip(self.panels.chunks_mut(*panel_bytes)) {
            format.pack_panel(*columns, rows, panel);
        }
        Ok(())
    }
}
