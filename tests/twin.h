/* For testing a network against its PyTorch twin, whose answers to one signal are kept when it is fitted. */
#ifndef TESTS_TWIN_H
#define TESTS_TWIN_H

#include "tests/check.h"

#include <stdio.h>

/* The values of twin_signal in fit/common/layers.py, from the given one on. */
static inline void twin_signal(size_t first, size_t count, float *values)
{
    for (size_t i = first; i < first + count; i++)
        *values++ = (float)(i * i % 10007 * 31 % 10007) / 5003 - 1;
}

/* The path starts at the project's root. */
static inline void twin_read(const char *path, void *answers, size_t bytes)
{
    FILE *file = fopen(path, "rb");
    assert_that(file, "%s is missing; the tests run from the project's root", path);
    assert_int_equal(fread(answers, 1, bytes, file), bytes);
    assert_int_equal(fgetc(file), EOF);
    fclose(file);
}

#endif
