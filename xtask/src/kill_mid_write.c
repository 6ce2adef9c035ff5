// Preloaded into a program, it kills that half way through its first write to a file.

#define _GNU_SOURCE
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void *bytes, size_t length) {
    struct stat status;
    if (file > STDERR_FILENO && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        syscall(SYS_write, file, bytes, (length + 1) / 2);
        raise(SIGKILL);
    }
    return syscall(SYS_write, file, bytes, length);
}
