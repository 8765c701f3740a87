/* A library to preload, which counts the calls by which SQLite and whole_file change the disk.
 *
 *     DISK_KILLS_AT=n   the nth call kills the process before it acts
 *     DISK_FULL_AT=n    from the nth call on, no file can grow
 *     DISK_COUNT=file   gets the number of calls at exit */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic long calls;

static bool has_reached(const char *setting)
{
    const char *at = getenv(setting);
    return at && calls >= strtol(at, NULL, 10);
}

static void count_call(void)
{
    calls++;
    if (has_reached("DISK_KILLS_AT"))
        raise(SIGKILL);
}

/* With 64-bit offsets the C library's header names this pwrite64, which is what SQLite calls. */
ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
    count_call();
    struct stat status;
    if (!has_reached("DISK_FULL_AT") || (fstat(fd, &status) == 0 && offset + (off_t)nbytes <= status.st_size))
        return syscall(SYS_pwrite64, fd, buf, nbytes, offset);
    errno = ENOSPC;
    return -1;
}

int statvfs(const char *restrict file, struct statvfs *restrict buf)
{
    (void)file;
    *buf = (struct statvfs){.f_frsize = 4096, .f_bavail = has_reached("DISK_FULL_AT") ? 0 : 1 << 20};
    return 0;
}

/* A kill loses nothing that was written, so syncing would only slow the tests. */
int fsync(int fd)
{
    (void)fd;
    count_call();
    return 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

__attribute__((destructor)) static void write_count(void)
{
    const char *path = getenv("DISK_COUNT");
    FILE *file = path ? fopen(path, "we") : NULL;
    if (file) {
        fprintf(file, "%ld\n", calls);
        fclose(file);
    }
}
