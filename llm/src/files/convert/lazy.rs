//! A tensor whose values are made a run at a time, so that none is ever whole in memory.

use std::ops::Range;
use std::rc::Rc;

use siskin_ggml::TensorType;

use super::safetensors::Stored;
use crate::Result;
use crate::files::invalid;
use crate::files::output::{Data, ReadAt};

type Read<'a> = dyn Fn(Range<u64>) -> Result<Vec<f32>> + 'a;

#[derive(Clone)]
pub(super) struct Lazy<'a> {
    pub shape: Vec<usize>,
    /// Gives the values at these places, counted through the whole tensor.
    read: Rc<Read<'a>>,
    /// Its bytes, for as long as the values and their order are as they were stored.
    stored: Option<&'a Stored>,
}

impl<'a> Lazy<'a> {
    pub fn new(shape: Vec<usize>, read: impl Fn(Range<u64>) -> Result<Vec<f32>> + 'a) -> Self {
        Self { shape, read: Rc::new(read), stored: None }
    }

    pub fn stored(stored: &'a Stored) -> Result<Self> {
        stored.checked_type()?;
        let lazy = Self::new(stored.shape.clone(), |places| stored.values(places));
        Ok(Self { stored: Some(stored), ..lazy })
    }

    pub fn vector(values: Vec<f32>) -> Self {
        Self::new(vec![values.len()], move |at| {
            Ok(values[at.start as usize..at.end as usize].into())
        })
    }

    /// Tensors of one shape, along a new first axis.
    pub fn stack(parts: Vec<Self>) -> Result<Self> {
        let (shape, len) = ([&[parts.len()], &parts[0].shape[..]].concat(), parts[0].len());
        if parts.iter().any(|part| part.shape != parts[0].shape) {
            return Err(invalid("the experts differ in shape"));
        }
        Ok(Self::new(shape, move |places| {
            join(places, len, |part, at| parts[part as usize].read(at))
        }))
    }

    pub fn len(&self) -> u64 {
        count(&self.shape)
    }

    pub fn read(&self, places: Range<u64>) -> Result<Vec<f32>> {
        (self.read)(places)
    }

    /// Whether two tensors are equal, whatever types they are stored in.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        const PIECE: usize = 1 << 16;
        if self.shape != other.shape {
            return Ok(false);
        }
        for start in (0..self.len()).step_by(PIECE) {
            let places = start..self.len().min(start + PIECE as u64);
            if self.read(places.clone())? != other.read(places)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn reshape(self, shape: Vec<usize>) -> Result<Self> {
        if count(&shape) != self.len() {
            return Err(self.misshapen());
        }
        Ok(Self { shape, ..self })
    }

    /// Changes each value, given its place.
    pub fn map(self, change: impl Fn(u64, f32) -> f32 + 'a) -> Self {
        Self::new(self.shape.clone(), move |places| {
            let mut values = self.read(places.clone())?;
            places.zip(&mut values).for_each(|(place, value)| *value = change(place, *value));
            Ok(values)
        })
    }

    /// Those parts along an axis whose indices `order` gives, if it can, for that axis's length.
    pub fn select(self, axis: usize, order: impl Fn(usize) -> Option<Vec<usize>>) -> Result<Self> {
        let all = self.shape.get(axis).copied().unwrap_or(0);
        let fits = |order: &Vec<usize>| !order.is_empty() && order.iter().all(|&index| index < all);
        let order = order(all).filter(fits).ok_or_else(|| self.misshapen())?;
        let mut shape = self.shape.clone();
        shape[axis] = order.len();
        let (all, kept, part) = (all as u64, order.len() as u64, count(&shape[axis + 1..]));
        Ok(Self::new(shape, move |places| match part {
            1 => join(places, kept, |row, at| {
                let whole = self.read(row * all..(row + 1) * all)?;
                Ok(at.map(|column| whole[order[column as usize]]).collect())
            }),
            _ => join(places, part, |index, at| {
                let start = (index / kept * all + order[(index % kept) as usize] as u64) * part;
                self.read(start + at.start..start + at.end)
            }),
        }))
    }

    /// With its last two axes swapped. One such matrix at a time is whole in memory.
    pub fn transposed(self) -> Result<Self> {
        let Some((outer, &[rows, columns])) = self.shape.split_last_chunk() else {
            return Err(self.misshapen());
        };
        let (shape, len) = ([outer, &[columns, rows]].concat(), count(&[rows, columns]));
        Ok(Self::new(shape, move |places| {
            join(places, len, |matrix, at| {
                let whole = self.read(matrix * len..(matrix + 1) * len)?;
                Ok(at.map(|at| whole[at as usize % rows * columns + at as usize / rows]).collect())
            })
        }))
    }

    pub fn into_data(self) -> Result<Data<'a>> {
        if let Some(stored) = self.stored {
            let read: ReadAt = Box::new(|at, buffer| stored.read_at(at, buffer));
            return Ok(Data { tensor_type: stored.checked_type()?, read });
        }
        let read: ReadAt = Box::new(move |at, buffer| {
            let values = self.read(at / 4..(at + buffer.len() as u64) / 4)?;
            buffer.copy_from_slice(bytemuck::cast_slice(&values));
            Ok(())
        });
        Ok(Data { tensor_type: TensorType::F32, read })
    }

    fn misshapen(&self) -> crate::Error {
        invalid(format!("its shape is {:?}, which the model's settings do not imply", self.shape))
    }
}

fn count(shape: &[usize]) -> u64 {
    shape.iter().fold(1, |count: u64, &axis| count.saturating_mul(axis as u64))
}

/// Joins what `read` gives for each run of `len` places, given the run's number and places in it.
fn join(
    places: Range<u64>,
    len: u64,
    read: impl Fn(u64, Range<u64>) -> Result<Vec<f32>>,
) -> Result<Vec<f32>> {
    let mut values = Vec::with_capacity((places.end - places.start) as usize);
    for run in places.start / len..places.end.div_ceil(len) {
        let start = run * len;
        values.extend(read(run, places.start.saturating_sub(start)..len.min(places.end - start))?);
    }
    Ok(values)
}
