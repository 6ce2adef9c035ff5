// Preloaded, this makes every file behave as one on a file system that cannot map.

#define _GNU_SOURCE
#include <errno.h>
#include <sys/mman.h>
#include <sys/types.h>

void *mmap64(void *address, size_t length, int protection, int flags, int file, off64_t offset) {
    if (file >= 0) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    return mmap(address, length, protection, flags, file, offset);
}
