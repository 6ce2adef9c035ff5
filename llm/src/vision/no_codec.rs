//! What stands in for `codec.rs` without the feature `vision`. No picture can then be made.

use super::pixels::{Filter, Pixels};
use crate::{Error, ErrorKind, Result};

fn unavailable<T>() -> Result<T> {
    Err(Error::new(
        ErrorKind::Unsupported,
        "this build has no `vision` feature, so it reads no pictures",
    ))
}

pub(super) fn check_available() -> Result<()> {
    unavailable()
}

pub(super) fn size(_: &[u8]) -> Result<[usize; 2]> {
    unavailable()
}

pub(super) fn decode(_: &[u8]) -> Result<Pixels> {
    unavailable()
}

pub(super) fn resize(_: &Pixels, _: [usize; 2], _: Filter) -> Result<Pixels> {
    unavailable()
}

pub(super) fn hash(_: &[&[u8]]) -> [u8; 32] {
    unreachable!("there is no picture")
}

pub(super) fn media_type(_: &[u8]) -> &'static str {
    unreachable!("there is no picture")
}
