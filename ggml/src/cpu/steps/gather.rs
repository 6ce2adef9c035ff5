//! Steps that move elements without arithmetic.

use std::sync::OnceLock;

use siskin_kernels::Format;

use super::fill::Tiling;
use super::{Output, Port, Step, StepRunner, check_indices, overlap};
use crate::cpu::weights::Packed;
use crate::memory::zeros;
use crate::tensor::Storage;
use crate::{Result, Tensor, TensorInfo};

/// Picks rows of a value.
pub(crate) struct Gather {
    pub source: Port,
    pub indices: Port,
    pub output: Output,
}

impl Step for Gather {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (source, indices) =
            (run.context.matrix(self.source), run.context.matrix(self.indices).indices());
        check_indices(indices, source.rows)?;
        run.fill(&self.output, Tiling::ANY, |block, tile, _| {
            for (row, tile) in block.each_row(tile) {
                tile.copy_from_slice(source.part(indices[row] as usize, block.columns.clone()));
            }
        })
    }
}

/// Decodes rows of a matrix that is packed, or still in its file.
pub(crate) struct LookUp {
    pub table: Table,
    pub indices: Port,
    pub output: Output,
}

impl Step for LookUp {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let indices = run.context.matrix(self.indices).indices();
        check_indices(indices, self.table.rows())?;
        let failure = OnceLock::new();
        run.fill(&self.output, Tiling::WHOLE_ROWS.cost(4), |block, tile, spare| {
            for (row, tile) in block.each_row(tile) {
                if let Err(error) = self.table.decode(indices[row], tile, spare) {
                    failure.get_or_init(|| error);
                }
            }
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// The matrix that a [`LookUp`] reads.
pub(crate) enum Table {
    Packed(Packed),
    File(TensorInfo, Format),
}

impl Table {
    pub fn new(tensor: &Tensor) -> Result<Self> {
        Ok(match tensor.storage() {
            Storage::Packed(packed) => Self::Packed(Packed::of(tensor, &**packed)?),
            Storage::Table(info) => Self::File(info.clone(), tensor.tensor_type().format()),
            Storage::Plain(_) => unreachable!("the rows of a plain tensor are gathered"),
        })
    }

    fn rows(&self) -> usize {
        match self {
            Self::Packed(packed) => packed.rows,
            Self::File(info, _) => info.shape()[0],
        }
    }

    fn decode(&self, row: u32, values: &mut [f32], spare: &mut [f32]) -> Result<()> {
        match self {
            Self::Packed(packed) => packed.unpack_row(row as usize, values),
            Self::File(info, format) => {
                let len = values.len() / format.block_len() * format.block_bytes();
                let blocks = &mut bytemuck::cast_slice_mut(spare)[..len];
                info.read_at(u64::from(row) * len as u64, blocks)?;
                format.dequantize(blocks, values);
            }
        }
        Ok(())
    }
}

/// Picks columns from each row.
pub(crate) struct Pick {
    pub source: Port,
    pub columns: Port,
    pub output: Output,
}

impl Step for Pick {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (source, columns) = (run.context.matrix(self.source), run.context.matrix(self.columns));
        // An empty value may have any number of rows.
        if columns.is_empty() {
            return Ok(());
        }
        (0..columns.rows).try_for_each(|row| {
            check_indices(bytemuck::cast_slice(columns.row(row)), source.columns)
        })?;
        run.fill(&self.output, Tiling::WHOLE_ROWS, |block, tile, _| {
            for (row, tile) in block.each_row(tile) {
                for (value, column) in tile.iter_mut().zip(columns.row(row)) {
                    *value = source.get(row, column.to_bits() as usize);
                }
            }
        })
    }
}

/// Joins the rows of several values, side by side.
pub(crate) struct Concat {
    pub parts: Vec<Port>,
    pub output: Output,
}

impl Step for Concat {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let context = run.context;
        run.fill(&self.output, Tiling::ANY, |block, tile, _| {
            let (mut start, first) = (0, block.columns.start);
            for part in self.parts.iter().map(|&part| context.matrix(part)) {
                let shared = overlap(&block.columns, &(start..start + part.columns));
                for (row, tile) in block.each_row(tile).filter(|_| !shared.is_empty()) {
                    let values = part.part(row, shared.start - start..shared.end - start);
                    tile[shared.start - first..shared.end - first].copy_from_slice(values);
                }
                start += part.columns;
            }
        })
    }
}

/// Copies a value, with some of its rows replaced.
pub(crate) struct Scatter {
    pub source: Port,
    pub indices: Port,
    pub rows: Port,
    pub output: Output,
}

impl Step for Scatter {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let [source, indices, rows] =
            [self.source, self.indices, self.rows].map(|it| run.context.matrix(it));
        check_indices(indices.indices(), source.rows)?;
        // An empty value may have any number of rows.
        if source.is_empty() {
            return Ok(());
        }
        // For each row, 1 more than the number of the one that replaces it, or 0.
        let mut replacements = zeros::<usize>(source.rows)?;
        for (row, &index) in indices.indices().iter().enumerate() {
            replacements[index as usize] = row + 1;
        }
        run.fill(&self.output, Tiling::ANY, |block, tile, _| {
            for (row, tile) in block.each_row(tile) {
                let replacement = replacements[row].checked_sub(1);
                let (matrix, row) = replacement.map_or((source, row), |row| (rows, row));
                tile.copy_from_slice(matrix.part(row, block.columns.clone()));
            }
        })
    }
}
