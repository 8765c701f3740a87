/* cmocka, with the assertions that pinna's tests add to it. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include "core/error.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* cmocka passes every test a state */

/* cmocka's failures leave the test; abort tells the static analyser so. */
#define assert_that(condition, ...)                                                                                    \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fail_msg(__VA_ARGS__);                                                                                     \
            abort();                                                                                                   \
        }                                                                                                              \
    } while (0)

#define assert_ok(success, err) assert_that(success, "%s", (err)->message)

/* The call failed, and its message holds the given words. */
#define assert_refused(success, err, words)                                                                            \
    do {                                                                                                               \
        assert_that(!(success), "%s succeeded", #success);                                                             \
        assert_that(strstr((err)->message, words), "\"%s\" lacks \"%s\"", (err)->message, words);                      \
    } while (0)

/* Unlike assert_float_equal, in double precision and failing on NaN. */
#define assert_near(value, expected, tolerance)                                                                        \
    do {                                                                                                               \
        const double is_ = (value), should_ = (expected);                                                              \
        assert_that(fabs(is_ - should_) <= (tolerance), "%s is %.9g, not %.9g", #value, is_, should_);                 \
    } while (0)

#endif
