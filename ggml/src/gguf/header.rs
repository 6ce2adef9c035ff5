//! Parses all that comes before the tensor data, trusting none of it.

use std::sync::Arc;

use super::{
    TensorInfo, Value,
    format::{ALIGNMENT_KEY, MAGIC, MAX_NAME_BYTES, MAX_RANK, alignment, damaged, invalid},
    identify,
    region::FileRegion,
    value::{ARRAY_ID, Kind},
};
use crate::memory::zeros;
use crate::{Error, ErrorKind, Result};

// Far above real use: the largest published headers take about 16 MB, for a few thousand tensors.
const MAX_HEADER_BYTES: u64 = 256 << 20;
const MAX_KEYS: u64 = 1 << 16;
pub(super) const MAX_TENSORS: u64 = 1 << 18;

/// The header of one file, which may be one shard of several.
pub(super) struct Header {
    pub version: u32,
    pub metadata: Vec<(String, Value)>,
    pub tensors: Vec<TensorInfo>,
    pub region: Arc<FileRegion>,
}

impl Header {
    pub fn read(region: FileRegion) -> Result<Self> {
        let region = Arc::new(region);
        Self::parse(&region).map_err(|error| error.about(&region.name))
    }

    fn parse(region: &Arc<FileRegion>) -> Result<Self> {
        let mut parser = Parser { region, buffer: Vec::new(), used: 0, position: 0 };
        let version = parser.version()?;
        let tensor_count = parser.count("the number of tensors", MAX_TENSORS)?;
        let key_count = parser.count("the number of keys", MAX_KEYS)?;
        let metadata = (0..key_count).map(|_| parser.entry()).collect::<Result<_>>()?;
        let tensors = (0..tensor_count).map(|_| parser.tensor()).collect::<Result<_>>()?;

        let mut header = Self { version, metadata, tensors, region: region.clone() };
        let alignment = alignment(header.value(ALIGNMENT_KEY)).map_err(damaged)?;
        header.place_tensors(parser.position.next_multiple_of(alignment), alignment)?;
        Ok(header)
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.metadata.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Makes offsets count from the start of the file, and checks that each tensor has bytes of its
    /// own there. Tensors that shared bytes would let a small file ask for any amount of memory.
    fn place_tensors(&mut self, data_start: u64, alignment: u64) -> Result<()> {
        let mut in_order: Vec<_> = self.tensors.iter_mut().collect();
        in_order.sort_by_key(|tensor| (tensor.offset, tensor.byte_len()));
        let mut end = 0;
        for tensor in in_order {
            let name = tensor.name();
            if !tensor.offset.is_multiple_of(alignment) {
                return Err(damaged(format!("tensor {name} is not aligned to {alignment} bytes")));
            }
            let start = data_start.saturating_add(tensor.offset);
            if start < end {
                return Err(damaged(format!("tensor {name} overlaps another")));
            }
            end = start.saturating_add(tensor.byte_len().unwrap_or(0));
            tensor.offset = start;
        }
        let size = self.region.len;
        if end > size {
            return Err(invalid(format!(
                "the file is incomplete: it has {size} bytes, but its tensors need {end}; \
                 download it again"
            )));
        }
        Ok(())
    }
}

struct Parser<'a> {
    region: &'a Arc<FileRegion>,
    /// Bytes read ahead, of which the first `used` have been parsed.
    buffer: Vec<u8>,
    used: usize,
    position: u64,
}

impl Parser<'_> {
    /// Checks that the header can hold `len` more bytes, before any memory is spent on them.
    fn expect(&self, len: u64) -> Result<usize> {
        let (end, size) = (self.position.saturating_add(len), self.region.len);
        if end > size {
            return Err(invalid(format!(
                "the file is incomplete or damaged: it has {size} bytes, but its metadata needs at \
                 least {end}; download it again"
            )));
        }
        if end > MAX_HEADER_BYTES {
            return Err(damaged(format!("its metadata exceeds {} MiB", MAX_HEADER_BYTES >> 20)));
        }
        Ok(len as usize)
    }

    fn take(&mut self, len: u64) -> Result<&[u8]> {
        const READ_AHEAD: u64 = 64 << 10;
        let wanted = self.expect(len)?;
        if wanted > self.buffer.len() - self.used {
            self.buffer = zeros(len.max(READ_AHEAD).min(self.region.len - self.position))?;
            self.region.read_at(self.position, &mut self.buffer)?;
            self.used = 0;
        }
        self.position += len;
        self.used += wanted;
        Ok(&self.buffer[self.used - wanted..self.used])
    }

    fn u32(&mut self) -> Result<u32> {
        Ok(u32::from_le_bytes(self.take(4)?.as_chunks().0[0]))
    }

    fn u64(&mut self) -> Result<u64> {
        Ok(u64::from_le_bytes(self.take(8)?.as_chunks().0[0]))
    }

    fn count(&mut self, what: &str, limit: u64) -> Result<u64> {
        match self.u64()? {
            count if count <= limit => Ok(count),
            count => Err(damaged(format!("{what} is {count}, more than the limit of {limit}"))),
        }
    }

    fn version(&mut self) -> Result<u32> {
        let start = &mut [0; 64][..self.region.len.min(64) as usize];
        self.region.read_at(0, start)?;
        if !start.starts_with(MAGIC) {
            return Err(invalid(identify::explain(start)));
        }
        self.take(MAGIC.len() as u64)?;
        let message = match self.u32()? {
            version @ (2 | 3) => return Ok(version),
            version if matches!(version.swap_bytes(), 1..=3) => {
                "the file is big-endian; download the usual, little-endian version".into()
            }
            1 => "GGUF version 1 is obsolete; download a newer conversion of the model".into(),
            version => format!(
                "GGUF version {version} is unknown (2 and 3 are read); update Siskin, or download \
                 the file again"
            ),
        };
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    fn name(&mut self) -> Result<String> {
        let len = self.count("the length of a name", MAX_NAME_BYTES)?;
        let name = String::from_utf8_lossy(self.take(len)?);
        if name.contains(char::is_control) {
            return Err(damaged("a key or a tensor's name is not text"));
        }
        Ok(name.into())
    }

    fn entry(&mut self) -> Result<(String, Value)> {
        let key = self.name()?;
        let value = self.value().map_err(|error| error.about(format_args!("in {key}")))?;
        Ok((key, value))
    }

    fn value(&mut self) -> Result<Value> {
        let id = self.u32()?;
        let is_array = id == ARRAY_ID;
        let (id, count) = if is_array { (self.u32()?, self.u64()?) } else { (id, 1) };
        if id == ARRAY_ID {
            return Err(Error::new(ErrorKind::Unsupported, "arrays of arrays are not supported"));
        }
        let kind = Kind::from_id(id).ok_or_else(|| damaged(format!("{id} is no type of value")))?;
        let least = count.saturating_mul(kind.size() as u64);
        self.expect(least)?;

        let mut value = Value::empty(kind, is_array);
        if kind == Kind::String {
            value.ends.try_reserve_exact(count as usize).map_err(std::io::Error::from)?;
            for _ in 0..count {
                let len = self.u64()?;
                self.append(len, &mut value.bytes)?;
                value.ends.push(value.bytes.len());
            }
        } else {
            self.append(least, &mut value.bytes)?;
        }
        Ok(value)
    }

    fn append(&mut self, len: u64, bytes: &mut Vec<u8>) -> Result<()> {
        let taken = self.take(len)?;
        bytes.try_reserve(taken.len()).map_err(std::io::Error::from)?;
        bytes.extend_from_slice(taken);
        Ok(())
    }

    fn tensor(&mut self) -> Result<TensorInfo> {
        let name = self.name()?;
        let fault = |cause: String| damaged(format!("tensor {name}: {cause}"));
        let rank = self.u32()? as usize;
        if rank > MAX_RANK {
            return Err(fault(format!("it has {rank} axes, more than {MAX_RANK}")));
        }
        let mut shape = vec![0; rank];
        for axis in shape.iter_mut().rev() {
            let size = self.u64()?;
            *axis = size.try_into().map_err(|_| fault(format!("an axis of {size} is too long")))?;
        }
        let (type_id, offset) = (self.u32()?, self.u64()?);
        TensorInfo::new(name.clone(), shape, type_id, self.region.clone(), offset).map_err(fault)
    }
}
