//! All that the feature `vision` brings crates for: decoding, resizing and hashing.

use std::io::Cursor;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use sha2::{Digest, Sha256};

use super::pixels::{Filter, Pixels};
use crate::{Error, ErrorKind, Result, resources};

pub(super) fn check_available() -> Result<()> {
    Ok(())
}

/// Strangers choose the pictures, so they must not be able to make two with one hash.
pub(super) fn hash(parts: &[&[u8]]) -> [u8; 32] {
    parts.iter().fold(Sha256::new(), Digest::chain_update).finalize().into()
}

pub(super) fn media_type(file: &[u8]) -> &'static str {
    image::guess_format(file).map_or("application/octet-stream", |format| format.to_mime_type())
}

/// The height and the width as the picture is to be seen, from its header.
pub(super) fn size(file: &[u8]) -> Result<[usize; 2]> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let mut decoder = decoder(file)?;
    let (width, height) = decoder.dimensions();
    let is_turned =
        matches!(orientation(&mut decoder), Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH);
    Ok(if is_turned { [width, height] } else { [height, width] }.map(|side| side as usize))
}

pub(super) fn decode(file: &[u8]) -> Result<Pixels> {
    let mut decoder = decoder(file)?;
    let bytes = usize::try_from(decoder.total_bytes()).unwrap_or(usize::MAX);
    resources::expect_room(bytes.saturating_mul(3), "to decode the picture")?;
    let orientation = orientation(&mut decoder);
    let mut image = DynamicImage::from_decoder(decoder).map_err(refusal)?;
    image.apply_orientation(orientation);
    let size = [image.height(), image.width()].map(|side| side as usize);
    Ok(match image.color().has_alpha() {
        true => Pixels::over_white(size, &image.into_rgba8()),
        false => Pixels { size, rgb: image.into_rgb8().into_raw() },
    })
}

/// Across and then down, with bytes in between, since that is how the processors round.
pub(super) fn resize(pixels: &Pixels, size: [usize; 2], filter: Filter) -> Result<Pixels> {
    let filter = match filter {
        Filter::Bilinear => FilterType::Bilinear,
        Filter::Bicubic => FilterType::CatmullRom,
        Filter::Lanczos => FilterType::Lanczos3,
    };
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));
    let step = |from: &Pixels, size: [usize; 2]| -> Result<Pixels> {
        let failed =
            |error: &dyn std::error::Error| Error::new(ErrorKind::Internal, error.to_string());
        let bytes = size[0].saturating_mul(size[1]).saturating_mul(3);
        resources::expect_room(bytes, "to resize the picture")?;
        let ([height, width], mut rgb) = (from.size.map(|side| side as u32), vec![0; bytes]);
        // With its type named, the code for other kinds of pixel is not compiled.
        let source = TypedImageRef::<U8x3>::from_buffer(width, height, &from.rgb);
        let target = TypedImage::from_buffer(size[1] as u32, size[0] as u32, &mut rgb);
        let (source, mut target) =
            (source.map_err(|it| failed(&it))?, target.map_err(|it| failed(&it))?);
        Resizer::new().resize_typed(&source, &mut target, &options).map_err(|it| failed(&it))?;
        Ok(Pixels { size, rgb })
    };
    step(&step(pixels, [pixels.size[0], size[1]])?, size)
}

fn decoder(file: &[u8]) -> Result<impl ImageDecoder> {
    let format = image::guess_format(file).map_err(refusal)?;
    if format == ImageFormat::Jpeg && !has_end(file) {
        return Err(Error::invalid_input("the picture is damaged: the JPEG is cut short"));
    }
    ImageReader::with_format(Cursor::new(file), format).into_decoder().map_err(refusal)
}

/// Viewers show a picture whose EXIF is damaged as it is stored.
fn orientation(decoder: &mut impl ImageDecoder) -> Orientation {
    decoder.orientation().unwrap_or(Orientation::NoTransforms)
}

/// Whether a JPEG has its end marker. The decoder would fill what is missing with grey.
fn has_end(mut jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xDA;
    // The segments are stepped over, since one may hold a thumbnail with an end of its own.
    loop {
        jpeg = match *jpeg {
            [0xFF, START_OF_SCAN, ..] => return jpeg.windows(2).any(|pair| pair == [0xFF, 0xD9]),
            [0xFF, 0xC0..=0xCF | 0xDB..=0xFE, high, low, ..] => {
                jpeg.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default()
            }
            [_, ref rest @ ..] => rest,
            [] => return false,
        };
    }
}

fn refusal(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(_) => Error::new(
            ErrorKind::Unsupported,
            "the picture is not a PNG, JPEG, WebP, GIF or BMP that can be read",
        ),
        ImageError::Limits(_) => Error::invalid_input("the picture is too large"),
        other => Error::invalid_input(format!(
            "the picture is damaged: {}",
            other.to_string().trim_end()
        )),
    }
}
