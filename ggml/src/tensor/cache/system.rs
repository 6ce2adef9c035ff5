//! What each operating system does in its own way.

#[cfg(unix)]
pub(super) use unix::*;
#[cfg(windows)]
pub(super) use windows::*;

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::fs::{File, TryLockError};
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{FileExt, OpenOptionsExt};
    use std::path::Path;

    /// A new file that only this user can read, since the model may be no one else's to read.
    pub fn create_private(path: &Path) -> io::Result<File> {
        File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
    }

    pub fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    /// The standard library's does not lock on Android.
    pub fn try_lock(file: &File) -> Result<(), TryLockError> {
        // SAFETY: the descriptor is open, and the call touches no memory.
        if unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } == 0 {
            return Ok(());
        }
        match io::Error::last_os_error() {
            error if error.kind() == io::ErrorKind::WouldBlock => Err(TryLockError::WouldBlock),
            error => Err(TryLockError::Error(error)),
        }
    }

    /// The most that `file` can grow to, as far as the system will say. Trying would leave other
    /// programs with a full disk, and passing the process's limit is a signal.
    #[allow(clippy::useless_conversion, reason = "the types differ between systems")]
    pub fn room(file: &File) -> u64 {
        let (mut disk, mut limit) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: each call gets room for its result, which is read only if the call succeeds.
        let (disk, limit) = unsafe {
            let has_disk = libc::fstatvfs(file.as_raw_fd(), disk.as_mut_ptr()) == 0;
            let has_limit = libc::getrlimit(libc::RLIMIT_FSIZE, limit.as_mut_ptr()) == 0;
            (has_disk.then(|| disk.assume_init()), has_limit.then(|| limit.assume_init()))
        };
        // A file system that keeps no count says that it has no blocks at all.
        let free = disk.filter(|disk| disk.f_blocks > 0).map_or(u64::MAX, |disk| {
            u64::from(disk.f_bavail).saturating_mul(u64::from(disk.f_frsize))
        });
        let limit = limit.map(|limit| limit.rlim_cur).filter(|&most| most != libc::RLIM_INFINITY);
        free.min(limit.map_or(u64::MAX, u64::from))
    }
}

#[cfg(windows)]
mod windows {
    use std::fs::{File, TryLockError};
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

    pub fn try_lock(file: &File) -> Result<(), TryLockError> {
        file.try_lock()
    }

    /// No limit is known, but setting a file's length claims its space or fails.
    pub fn room(_: &File) -> u64 {
        u64::MAX
    }
}
