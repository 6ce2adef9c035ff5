//! What each operating system does in its own way.

#[cfg(unix)]
pub(super) use unix::*;
#[cfg(windows)]
pub(super) use windows::*;

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io;

    use std::os::unix::fs::{FileExt, OpenOptionsExt};
    use std::path::Path;

    use rustix::fs::fstatvfs;
    use rustix::process::{Resource, getrlimit};

    /// A new file that only this user can read, since the model may be no one else's to read.
    pub fn create_private(path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
    }

    pub fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    /// The most that `file` can grow to, as far as the system will say. Trying would leave other
    /// programs with a full disk, and passing the process's limit is a signal.
    pub fn room(file: &File) -> u64 {
        // A file system that keeps no count says that it has no blocks at all.
        let disk = fstatvfs(file).ok().filter(|disk| disk.f_blocks > 0);
        let free = disk.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        free.min(getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX))
    }
}

#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::io;
    use std::os::windows::fs::FileExt;
    use std::path::Path;

    pub fn create_private(path: &Path) -> io::Result<File> {
        File::create_new(path)
    }

    pub fn write_all_at(file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let written = file.seek_write(bytes, offset)?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            bytes = &bytes[written..];
            offset += written as u64;
        }
        Ok(())
    }

    /// No limit is known, but setting a file's length claims its space or fails.
    pub fn room(_: &File) -> u64 {
        u64::MAX
    }
}
