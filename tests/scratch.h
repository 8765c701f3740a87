/* A cmocka group that runs in a new, empty folder: cmocka_run_group_tests(tests, scratch_enter, scratch_leave). */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include "tests/check.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char scratch_folder[] = "/tmp/pinna-test-XXXXXX";

static inline int scratch_enter(void **state)
{
    return mkdtemp(scratch_folder) ? chdir(scratch_folder) : -1;
}

static inline int scratch_remove(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    return nftw(scratch_folder, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}

static inline void scratch_write(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_that(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

#endif
