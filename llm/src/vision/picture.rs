//! A picture as a caller gives it.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;

use super::{Pixels, codec};
use crate::files::AtPath;
use crate::{Error, ErrorKind, Result};

/// A picture for a [`Message`](crate::Message). A clone shares its bytes.
///
/// A file may be a PNG, JPEG, WebP, GIF or BMP, of at most 48 MiB and 120 million pixels, with no side
/// above 65,535. It is turned as its EXIF says, and what is transparent lies over white. Only its
/// header is read until a prompt needs it, so damage further in is that request's error.
///
/// Making one is an error without the feature `vision`.
#[derive(Clone)]
#[doc(alias("image", "bitmap"))]
pub struct Picture(Arc<Contents>);

struct Contents {
    /// The height and the width.
    size: [usize; 2],
    hash: [u8; 32],
    source: Source,
}

enum Source {
    File(Vec<u8>),
    Pixels(Pixels),
}

const MOST_BYTES: usize = 48 << 20;
const MOST_PIXELS: usize = 120_000_000;
const LONGEST_SIDE: usize = 65_535;

impl Picture {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
            .at(path)?;
        Self::from_bytes(bytes).at(path)
    }

    /// Takes the bytes of a file.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let bytes = bytes.into();
        if bytes.len() > MOST_BYTES {
            return Err(Error::invalid_input(format!(
                "the picture has more than {} MiB",
                MOST_BYTES >> 20
            )));
        }
        let size = checked(codec::size(&bytes)?)?;
        Ok(Self(Arc::new(Contents {
            size,
            hash: codec::hash(&[b"file", &bytes]),
            source: Source::File(bytes),
        })))
    }

    /// Takes a file from a URL such as `data:image/png;base64,…`. No other kind is ever fetched.
    pub fn from_data_url(url: &str) -> Result<Self> {
        let parts =
            url.trim_start().split_once(',').map(|(head, data)| (head.to_ascii_lowercase(), data));
        match parts {
            Some((head, data)) if head.starts_with("data:") && head.ends_with(";base64") => {
                let bytes = STANDARD_PAD_INDIFFERENT
                    .decode(data.split_ascii_whitespace().collect::<String>());
                Self::from_bytes(bytes.map_err(|error| {
                    Error::invalid_input(format!("the picture is not valid base64: {error}"))
                })?)
            }
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                "a picture must be a data: URL in base64, since nothing is fetched",
            )),
        }
    }

    /// Takes pixels of three bytes each, a line at a time from the top, with no gaps.
    pub fn from_rgb(width: usize, height: usize, pixels: &[u8]) -> Result<Self> {
        Self::from_pixels([height, width], pixels, 3, |size| Pixels { size, rgb: pixels.into() })
    }

    /// The same with a fourth byte of alpha, by which the colours have not been multiplied.
    pub fn from_rgba(width: usize, height: usize, pixels: &[u8]) -> Result<Self> {
        Self::from_pixels([height, width], pixels, 4, |size| Pixels::over_white(size, pixels))
    }

    /// Its width in pixels.
    pub fn width(&self) -> usize {
        self.0.size[1]
    }

    /// Its height in pixels.
    pub fn height(&self) -> usize {
        self.0.size[0]
    }

    /// Its file as a `data:` URL, unless it was made from pixels.
    pub fn to_data_url(&self) -> Option<String> {
        let Source::File(bytes) = &self.0.source else { return None };
        Some(format!(
            "data:{};base64,{}",
            codec::media_type(bytes),
            STANDARD_PAD_INDIFFERENT.encode(bytes)
        ))
    }

    fn from_pixels(
        size: [usize; 2],
        bytes: &[u8],
        depth: usize,
        make: impl FnOnce([usize; 2]) -> Pixels,
    ) -> Result<Self> {
        codec::check_available()?;
        let [height, width] = checked(size)?;
        let (wanted, given) = (height * width * depth, bytes.len());
        if wanted != given {
            return Err(Error::invalid_input(format!(
                "{width} x {height} pixels take {wanted} bytes, not {given}"
            )));
        }
        let pixels = make(size);
        let hash = codec::hash(&[b"rgb ", &(width as u64).to_le_bytes(), &pixels.rgb]);
        Ok(Self(Arc::new(Contents { size, hash, source: Source::Pixels(pixels) })))
    }

    pub(super) fn hash(&self) -> &[u8] {
        &self.0.hash
    }

    pub(super) fn decode(&self) -> Result<Pixels> {
        match &self.0.source {
            Source::File(bytes) => codec::decode(bytes),
            Source::Pixels(pixels) => Ok(pixels.clone()),
        }
    }
}

fn checked([height, width]: [usize; 2]) -> Result<[usize; 2]> {
    if height.max(width) > LONGEST_SIDE || !(1..=MOST_PIXELS).contains(&(height * width)) {
        return Err(Error::invalid_input(format!(
            "the picture is {width} x {height}, and must have from 1 to {} million pixels, with no side above {LONGEST_SIDE}",
            MOST_PIXELS / 1_000_000
        )));
    }
    Ok([height, width])
}

/// Pictures are equal if they were made from the same bytes.
impl PartialEq for Picture {
    fn eq(&self, other: &Self) -> bool {
        self.hash() == other.hash()
    }
}

impl Eq for Picture {}

impl fmt::Debug for Picture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Picture({} x {})", self.width(), self.height())
    }
}
