//! The bytes of a saved session: a preamble and a head, then pages. A checksum follows each part.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::files::invalid;
use crate::resources::{expect_room, zeros};
use crate::{Error, ErrorKind, Result};

const MAGIC: [u8; 8] = *b"SISKINKV";
const VERSION: u32 = 1;

/// The magic, the version, the length of the head, and a checksum of the three.
const PREAMBLE_BYTES: usize = 8 + 4 + 8 + 8;
pub(super) const CHECKSUM_BYTES: u64 = 8;

/// A later release must read every field of it, and may add more.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Head {
    pub tokens: Vec<u32>,
    pub notes: String,
    pub vocabulary: u64,
    /// How many tokens each saved state has read, in rising order.
    pub lengths: Vec<usize>,
    pub stamp: u64,
    pub weights: u64,
    pub layout: u64,
    /// The bits of each adapter's scale.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scales: Vec<u32>,
}

impl Head {
    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        let json = serde_json::to_vec(self).map_err(io::Error::from)?;
        let length = (json.len() as u64).to_le_bytes();
        for part in [[&MAGIC[..], &VERSION.to_le_bytes(), &length].concat(), json] {
            let mut out = Checked::new(&mut *out);
            out.write_all(&part)?;
            out.write_checksum()?;
        }
        Ok(())
    }

    /// Reads the head of a file of `file_bytes`.
    pub fn read(input: &mut impl Read, file_bytes: u64) -> Result<Self> {
        let length = head_length(input)?.filter(|&length| length <= file_bytes);
        let length = length.and_then(|length| usize::try_from(length).ok()).ok_or_else(damaged)?;
        let (mut json, mut input) = (zeros(length, "for a saved session")?, Checked::new(input));
        input.read_exact(&mut json).map_err(cut_short)?;
        input.verify()?;

        // A number of one digit becomes eight bytes, in a list that doubles as it grows.
        expect_room(length.saturating_mul(8), "for a saved session")?;
        let head: Self = serde_json::from_slice(&json).map_err(|_| damaged())?;
        let is_within = |len: &usize| (1..=head.tokens.len()).contains(len);
        if !head.lengths.is_sorted_by(|a, b| a < b) || !head.lengths.iter().all(is_within) {
            return Err(damaged());
        }
        Ok(head)
    }
}

/// The length of the head, or none if the preamble is damaged. It is an error if the file is of
/// another kind, or of a later version.
pub(super) fn head_length(input: &mut impl Read) -> Result<Option<u64>> {
    let mut preamble = Vec::new();
    input.take(PREAMBLE_BYTES as u64).read_to_end(&mut preamble)?;
    if !MAGIC.starts_with(&preamble[..preamble.len().min(MAGIC.len())]) {
        return Err(Error::invalid_input("not a session that Siskin saved"));
    }
    let (mut input, mut fields) = (Checked::new(&preamble[..]), ([0; 8], [0; 4], [0; 8]));
    let parts = [&mut fields.0[..], &mut fields.1, &mut fields.2];
    if parts.into_iter().any(|part| input.read_exact(part).is_err()) || input.verify().is_err() {
        return Ok(None);
    }
    match u32::from_le_bytes(fields.1) {
        VERSION => Ok(Some(u64::from_le_bytes(fields.2))),
        version => {
            let message = format!("a saved session of version {version}; update Siskin to read it");
            Err(Error::new(ErrorKind::Unsupported, message))
        }
    }
}

pub(super) fn damaged() -> Error {
    invalid("the saved session is damaged or incomplete")
}

fn cut_short(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::UnexpectedEof { damaged() } else { error.into() }
}

/// Hashes the bytes that pass through it.
pub(super) struct Checked<T> {
    inner: T,
    hasher: Xxh3Default,
}

impl<T> Checked<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, hasher: Xxh3Default::new() }
    }
}

impl<T: Write> Checked<T> {
    pub fn write_checksum(mut self) -> io::Result<()> {
        self.inner.write_all(&self.hasher.digest().to_le_bytes())
    }
}

impl<T: Read> Checked<T> {
    /// Reads a checksum, which must be that of the bytes before it.
    pub fn verify(mut self) -> Result<()> {
        let mut stored = [0; CHECKSUM_BYTES as usize];
        self.inner.read_exact(&mut stored).map_err(cut_short)?;
        if u64::from_le_bytes(stored) == self.hasher.digest() { Ok(()) } else { Err(damaged()) }
    }
}

impl<T: Write> Write for Checked<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&count| self.hasher.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl<T: Read> Read for Checked<T> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }
}
