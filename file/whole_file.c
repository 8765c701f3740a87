#include "file/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool adopt(struct whole_file *file, int descriptor, struct error *err)
{
    file->stream = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (file->stream)
        return true;
    error_set_errno(err, "cannot write %s", file->path);
    if (descriptor >= 0)
        close(descriptor);
    return false;
}

/* The lock tells a live writer's partial file from a dead one's. Its holder may have renamed it meanwhile. */
static bool claim(const struct whole_file *file)
{
    struct stat opened, named;
    const int descriptor = fileno(file->stream);
    return (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(descriptor, &opened) == 0 &&
           stat(file->partial_path, &named) == 0 && opened.st_ino == named.st_ino;
}

static bool begin_partial(struct whole_file *file, const struct stat *former, struct error *err)
{
    snprintf(file->partial_path, sizeof file->partial_path, "%s.pinna-partial", file->path);
    if (!adopt(file, open(file->partial_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666), err))
        return false;
    if (!claim(file)) {
        *file->partial_path = '\0';
        return error_set(err, "%s is being written by another pinna", file->path);
    }
    if (former)
        fchmod(fileno(file->stream), former->st_mode & 0777); /* not every file system has permissions */
    return ftruncate(fileno(file->stream), 0) == 0 || error_set_errno(err, "cannot write %s", file->path);
}

bool whole_file_begin(struct whole_file *file, const char *path, struct error *err)
{
    *file = (struct whole_file){.path = "standard output"};
    if (strcmp(path, "-") == 0)
        return adopt(file, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), err);
    if (!*path || snprintf(file->path, sizeof file->path, "%s", path) >= PATH_MAX)
        return error_set(err, "'%.80s' is not a possible name for a file", path);
    struct stat former;
    const bool exists = stat(path, &former) == 0;
    if (exists && !S_ISREG(former.st_mode))
        return adopt(file, open(path, O_WRONLY | O_CLOEXEC), err);
    /* Renaming would get past a file's write protection, and replace a link in place of its target. */
    if (exists && (access(path, W_OK) != 0 || !realpath(path, file->path)))
        return error_set_errno(err, "cannot write %s", path);
    if (begin_partial(file, exists ? &former : NULL, err))
        return true;
    whole_file_abandon(file);
    return false;
}

/* Makes the new name survive a power cut, where the file system can. */
static void sync_folder(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

bool whole_file_commit(struct whole_file *file, struct error *err)
{
    bool whole = fflush(file->stream) == 0 && !ferror(file->stream);
    if (whole && *file->partial_path) {
        whole = fsync(fileno(file->stream)) == 0 && rename(file->partial_path, file->path) == 0;
        if (whole) {
            *file->partial_path = '\0';
            sync_folder(file->path);
        }
    }
    if (!whole)
        error_set_errno(err, "cannot write %s", file->path);
    whole_file_abandon(file);
    return whole;
}

void whole_file_abandon(struct whole_file *file)
{
    if (!file->stream)
        return;
    if (*file->partial_path)
        unlink(file->partial_path);
    fclose(file->stream);
    file->stream = NULL;
}
