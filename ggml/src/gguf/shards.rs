//! Finds the other parts of a model that is split into `NAME-00001-of-00003.gguf` and so on.

use std::path::Path;

use super::{
    format::{damaged, invalid},
    header::Header,
    region::FileRegion,
};
use crate::Result;

/// Which shard a file is, counting from 1 as its name does.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub number: u32,
    pub count: u32,
}

impl Place {
    /// The place that a header states, if it is one shard of several.
    pub fn of(header: &Header) -> Result<Option<Self>> {
        let Some(count) = header.value("split.count") else { return Ok(None) };
        let index = header.value("split.no").and_then(|index| index.get::<u32>());
        match (index, count.get::<u32>()) {
            (_, Some(0 | 1)) => Ok(None),
            (Some(index), Some(count)) if index < count => {
                Ok(Some(Self { number: index + 1, count }))
            }
            _ => Err(damaged("split.no and split.count disagree").about(&header.region.name)),
        }
    }

    fn suffix(self) -> String {
        format!("-{:05}-of-{:05}.gguf", self.number, self.count)
    }
}

/// The headers of all the model's files, in order.
pub(super) fn open(path: &Path) -> Result<Vec<Header>> {
    let opened = Header::read(FileRegion::open(path)?)?;
    let Some(place @ Place { number, count }) = Place::of(&opened)? else {
        return Ok(vec![opened]);
    };
    let suffix = place.suffix();
    let Some(stem) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(&suffix)) else {
        return Err(invalid(format!(
            "{}: this is shard {number} of {count}, and the others are found by name; rename it to \
             end in {suffix}",
            path.display()
        )));
    };

    let sibling = |number| {
        let place = Place { number, count };
        let sibling = path.with_file_name(format!("{stem}{}", place.suffix()));
        let fault = |cause| invalid(format!("{}: {cause}", sibling.display()));
        if !sibling.exists() {
            return Err(fault(format!(
                "shard {number} of {count} is missing; download all the shards into one folder"
            )));
        }
        let header = Header::read(FileRegion::open(&sibling)?)?;
        if Place::of(&header)? != Some(place) {
            return Err(fault(format!("this is not shard {number} of {count}; download it again")));
        }
        Ok(header)
    };
    let before = (1..number).map(sibling);
    let after = (number..count).map(|previous| sibling(previous + 1));
    let headers: Vec<_> = before.chain([Ok(opened)]).chain(after).collect::<Result<_>>()?;

    let found: usize = headers.iter().map(|header| header.tensors.len()).sum();
    match headers[0].value("split.tensors.count").and_then(|stated| stated.get::<usize>()) {
        Some(stated) if stated != found => Err(invalid(format!(
            "{}: the shards hold {found} tensors, not {stated}, so they are not of one model; \
             download them again",
            path.display()
        ))),
        _ => Ok(headers),
    }
}
