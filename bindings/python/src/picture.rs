//! Pictures as `data:` URLs, which can stand anywhere in a message's JSON.

use std::path::PathBuf;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use pyo3::Python;
use pyo3::pybacked::PyBackedBytes;
use siskin_llm::Picture;

use crate::call;
use crate::error::{Result, invalid_input};

/// The URL, the width and the height.
type Described = (Option<String>, usize, usize);

pub fn open_picture(py: Python<'_>, path: PathBuf) -> Result<Described> {
    call::run(py, move |_| Ok(describe(&Picture::open(path)?)))
}

pub fn picture_from_bytes(py: Python<'_>, data: PyBackedBytes) -> Result<Described> {
    py.detach(|| Ok(describe(&Picture::from_bytes(&*data)?)))
}

pub fn picture_from_pixels(
    py: Python<'_>,
    width: u32,
    height: u32,
    channels: u8,
    pixels: PyBackedBytes,
) -> Result<Described> {
    let color = match channels {
        1 => ExtendedColorType::L8,
        3 => ExtendedColorType::Rgb8,
        _ => ExtendedColorType::Rgba8,
    };
    let pixels = pixels.to_vec();
    call::run(py, move |_| {
        let mut file = Vec::new();
        PngEncoder::new_with_quality(&mut file, CompressionType::Fast, FilterType::Sub)
            .write_image(&pixels, width, height, color)
            .map_err(|error| invalid_input(format!("the pixels make no picture: {error}")))?;
        Ok(describe(&Picture::from_bytes(file)?))
    })
}

fn describe(picture: &Picture) -> Described {
    (picture.to_data_url(), picture.width(), picture.height())
}
