#include "file/guard.h"

#include "core/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_OPENING = 512 };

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

/* The kernel's list also has what libraries hold open, such as SQLite's log. */
bool guard_is_input(const struct stat *file)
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
