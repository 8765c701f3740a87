#include "file/whole_file.h"

#include "core/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_OPENING = 512 };

enum { MOST_PARTIAL_FILES = 100 };

/* The sticky bit, which means nothing else on a file. */
static const mode_t UNFINISHED_MARK = S_ISVTX;

const struct file_kind file_kind_new = {0};

bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool reads(int descriptor, const struct stat *file)
{
    struct stat opened;
    return descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO && fstat(descriptor, &opened) == 0 &&
           file_is_same(&opened, file) && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_WRONLY;
}

/* Whether this run has the file open to read, under any name or as standard input. The kernel's list also has what
 * libraries hold open, such as SQLite's log. */
static bool guard_is_input(const struct stat *file)
{
    DIR *descriptors = opendir("/proc/self/fd");
    bool found = false;
    for (const struct dirent *entry; descriptors && !found && (entry = readdir(descriptors));)
        found = reads((int)strtol(entry->d_name, NULL, 10), file);
    if (descriptors)
        closedir(descriptors);
    return found;
}

static bool is_of_kind(const char *path, const struct file_kind *kind)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    char head[LONGEST_OPENING + 1] = "";
    bool recognised =
        pread(descriptor, head, LONGEST_OPENING, 0) > 0 && kind->recognises && kind->recognises(descriptor);
    for (size_t i = 0; i < COUNT_OF(kind->openings) && kind->openings[i]; i++)
        recognised |= strncmp(head, kind->openings[i], strlen(kind->openings[i])) == 0;
    close(descriptor);
    return recognised;
}

bool guard_output(const char *path, const struct file_kind *kind, struct error *err)
{
    struct stat former;
    if (strcmp(path, "-") == 0)
        return fstat(STDOUT_FILENO, &former) != 0 || !S_ISREG(former.st_mode) || !guard_is_input(&former) ||
               error_set(err, "standard output is a file that this command reads; send it elsewhere");
    if (stat(path, &former) != 0 || kind->in_place)
        return true;
    if (S_ISBLK(former.st_mode))
        return error_set(err, "%s is a disk, not a file", path);
    if (!S_ISREG(former.st_mode))
        return true;
    if (guard_is_input(&former))
        return error_set(err, "%s is a file that this command reads; choose another name", path);
    if (!kind->name)
        return error_set(err, "%s exists already; choose another name", path);
    return former.st_size == 0 || is_of_kind(path, kind) ||
           error_set(err, "%s exists and is not %s; choose another name, or delete it first", path, kind->name);
}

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

/* The lock tells a live writer's partial file from a dead one's, and the mark tells that from a user's file. */
static bool clear_name(const struct whole_file *file, struct error *err)
{
    struct stat left;
    if (lstat(file->partial_path, &left) != 0 || !S_ISREG(left.st_mode) || guard_is_input(&left))
        return true;
    const int descriptor = open(file->partial_path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    const bool live = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!live && left.st_mode & UNFINISHED_MARK)
        unlink(file->partial_path);
    close(descriptor);
    return !live || error_set(err, "%s is being written by another pinna", file->path);
}

/* Failures to set permissions pass, since not every file system has them. */
static bool begin_partial(struct whole_file *file, const struct stat *former, struct error *err)
{
    int descriptor = -1;
    errno = EEXIST;
    for (int attempt = 0; descriptor < 0 && errno == EEXIST && attempt < MOST_PARTIAL_FILES; attempt++) {
        snprintf(file->partial_path, sizeof file->partial_path, "%s.pinna-partial%.0d", file->path, attempt);
        if (!clear_name(file, err))
            return false;
        descriptor = open(file->partial_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    if (!adopt(file, descriptor, err))
        return false;
    flock(descriptor, LOCK_EX);
    struct stat made;
    if (fstat(descriptor, &made) == 0)
        fchmod(descriptor, ((former ? former : &made)->st_mode & ACCESSPERMS) | UNFINISHED_MARK);
    return true;
}

static void remove_mark(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0)
        fchmod(descriptor, status.st_mode & ACCESSPERMS);
}

bool whole_file_begin(struct whole_file *file, const char *path, const struct file_kind *kind, struct error *err)
{
    *file = (struct whole_file){.path = "standard output", .batched = kind->batched};
    if (!guard_output(path, kind, err))
        return false;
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
    return begin_partial(file, exists ? &former : NULL, err);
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
        whole = (file->batched || fsync(fileno(file->stream)) == 0) && rename(file->partial_path, file->path) == 0;
        if (whole) {
            *file->partial_path = '\0';
            remove_mark(fileno(file->stream));
            if (!file->batched)
                sync_folder(file->path);
        }
    }
    if (!whole)
        error_set_errno(err, "cannot write %s", file->path);
    whole_file_abandon(file);
    return whole;
}

bool whole_file_commit_batch(struct whole_file *last, struct error *err)
{
    if (syncfs(fileno(last->stream)) == 0)
        return whole_file_commit(last, err);
    error_set_errno(err, "cannot write the files beside %s", last->path);
    whole_file_abandon(last);
    return false;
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
