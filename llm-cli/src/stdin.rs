//! Whether standard input holds text. Nothing is read from it, since that text may be meant for a
//! later command of a script, and a pipe may never end.

/// Whether it is a file with bytes left, or a pipe that has some or may still get some.
#[cfg(unix)]
pub fn has_unread_text() -> bool {
    use std::fs::File;
    use std::io::{self, Seek};
    use std::os::{fd::AsFd, unix::fs::FileTypeExt};

    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

    let examine = || -> io::Result<bool> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let metadata = file.metadata()?;
        if !metadata.file_type().is_fifo() && !metadata.file_type().is_socket() {
            return Ok(metadata.is_file() && file.stream_position()? < metadata.len());
        }
        let mut pipe = [PollFd::new(file.as_fd(), PollFlags::POLLIN)];
        poll(&mut pipe, PollTimeout::ZERO)?;
        // Alone, a hang-up means that the pipe is empty and its writer has gone.
        Ok(pipe[0].revents() != Some(PollFlags::POLLHUP))
    };
    examine().unwrap_or(false)
}

/// Whether it is a file or a pipe.
#[cfg(windows)]
pub fn has_unread_text() -> bool {
    let kind = winapi_util::file::typ(winapi_util::HandleRef::stdin());
    kind.is_ok_and(|kind| kind.is_pipe() || kind.is_disk())
}
