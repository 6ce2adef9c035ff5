//! Fetches one file, going on from whatever is there, and names it only when its hash is right.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::Path,
};

use sha1::Sha1;
use sha2::{Digest, Sha256, digest::DynDigest};
use ureq::http::StatusCode;

use super::{
    client::{Client, RemoteFile},
    network,
    retry::{Failure, retry},
};
use crate::{
    Result,
    files::{AtPath, FileOptions, Stage, names::base_name},
};

impl Client<'_> {
    pub fn download(&self, file: &RemoteFile, path: &Path) -> Result<()> {
        let (part, options) = (&path.with_added_extension("part"), self.options);
        // A whole file from an earlier try, or from another tool, is checked like any other.
        if path.exists() {
            fs::rename(path, part).at(path)?;
        } else if let Some(copy) = self.hub.shared(self.name).and_then(|it| it.copy_of(file)) {
            // A copy, since a link would let the original be written. If it fails, the file is
            // fetched.
            let _ = fs::copy(copy, part);
        }
        let mut transfer = Transfer { file, part, options, hasher: hasher(file), done: 0 };
        transfer.hash_existing()?;
        retry(options, |reached| {
            let outcome = transfer.complete(self);
            *reached = transfer.done;
            outcome
        })
        .map_err(|error| error.about(base_name(&file.path)))?;
        fs::rename(part, path).at(path)
    }
}

fn hasher(file: &RemoteFile) -> Box<dyn DynDigest> {
    match file.lfs {
        Some(_) => Box::new(Sha256::new()),
        None => Box::new(Sha1::new_with_prefix(format!("blob {}\0", file.size))),
    }
}

struct Transfer<'a> {
    file: &'a RemoteFile,
    part: &'a Path,
    options: &'a FileOptions,
    /// The hash of the first `done` bytes, which are all that `part` holds.
    hasher: Box<dyn DynDigest>,
    done: u64,
}

const BUFFER_BYTES: usize = 256 << 10;

impl Transfer<'_> {
    fn hash_existing(&mut self) -> Result<()> {
        let Ok(mut existing) = File::open(self.part) else { return Ok(()) };
        let mut buffer = vec![0; BUFFER_BYTES];
        while let read @ 1.. = existing.read(&mut buffer).at(self.part)? {
            self.advance(&buffer[..read])?;
        }
        Ok(())
    }

    fn advance(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        self.done += bytes.len() as u64;
        let name = base_name(&self.file.path);
        self.options.report(Stage::Downloading, name, self.done, self.file.size)
    }

    fn start_again(&mut self) -> Result<()> {
        (self.hasher, self.done) = (hasher(self.file), 0);
        fs::remove_file(self.part).at(self.part)
    }

    fn complete(&mut self, client: &Client) -> std::result::Result<(), Failure> {
        let is_fresh = self.done == 0;
        if is_fresh || self.done < self.file.size {
            self.receive(client)?;
        }
        let hash: String =
            self.hasher.finalize_reset().iter().map(|byte| format!("{byte:02x}")).collect();
        if hash == self.file.hash() {
            return Ok(());
        }
        self.start_again()?;
        let error = network("the download does not match its hash, and was deleted; try again");
        // Only resumed bytes are worth a retry, since they may be of an older version of the file.
        Err(if is_fresh { Failure::Permanent(error) } else { Failure::Transient(error) })
    }

    fn receive(&mut self, client: &Client) -> std::result::Result<(), Failure> {
        let response = client.open(self.file, self.done)?;
        if self.done > 0 && response.status() != StatusCode::PARTIAL_CONTENT {
            self.start_again()?;
        }
        let mut body = response.into_body().into_reader().take(self.file.size - self.done);
        let mut out = File::options().create(true).append(true).open(self.part).at(self.part)?;
        let mut buffer = vec![0; BUFFER_BYTES];
        while self.done < self.file.size {
            let Ok(read @ 1..) = body.read(&mut buffer) else {
                return Err(Failure::Transient(network(format!(
                    "the download broke off after {} of {} bytes; run the command again to resume it",
                    self.done, self.file.size
                ))));
            };
            out.write_all(&buffer[..read]).at(self.part)?;
            self.advance(&buffer[..read])?;
        }
        Ok(out.sync_all().at(self.part)?)
    }
}
