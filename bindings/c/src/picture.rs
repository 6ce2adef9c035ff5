//! Pictures for messages.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use siskin_llm::Picture;

use crate::arguments::{read_array, read_path};
use crate::error::{create, free, siskin_error};

/// A picture for siskin_chat_add_picture.
pub struct siskin_picture(pub(crate) Picture);

/// Reads a PNG, JPEG, WebP, GIF or BMP file. It is not decoded until a prompt needs it, so damage
/// beyond its header is that answer's error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_picture_open(
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut siskin_picture>>,
) -> Option<Box<siskin_error>> {
    // SAFETY: a path ends in NUL.
    create(out, || Ok(siskin_picture(Picture::open(unsafe { read_path(path, "path") }?)?)))
}

/// The same, from the bytes of such a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_picture_from_bytes(
    bytes: *const c_void,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_picture>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: there are that many bytes.
        let bytes: &[u8] = unsafe { read_array(bytes.cast(), length, "bytes") }?;
        Ok(siskin_picture(Picture::from_bytes(bytes)?))
    })
}

/// Takes `length` bytes of pixels, three for each, a line at a time from the top, with no gaps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_picture_from_rgb(
    width: usize,
    height: usize,
    pixels: *const u8,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_picture>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: there are that many bytes.
        let pixels = unsafe { read_array(pixels, length, "pixels") }?;
        Ok(siskin_picture(Picture::from_rgb(width, height, pixels)?))
    })
}

/// The same with a fourth byte of alpha, by which the colours have not been multiplied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_picture_from_rgba(
    width: usize,
    height: usize,
    pixels: *const u8,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_picture>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: there are that many bytes.
        let pixels = unsafe { read_array(pixels, length, "pixels") }?;
        Ok(siskin_picture(Picture::from_rgba(width, height, pixels)?))
    })
}

/// Its width in pixels.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_picture_width(picture: Option<&siskin_picture>) -> usize {
    picture.map_or(0, |picture| picture.0.width())
}

/// Its height in pixels.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_picture_height(picture: Option<&siskin_picture>) -> usize {
    picture.map_or(0, |picture| picture.0.height())
}

/// Frees a picture.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_picture_free(picture: Option<Box<siskin_picture>>) {
    free(picture);
}
