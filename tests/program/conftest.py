"""Whole-program tests run the sanitized build as a user would run pinna."""

import os

# A sanitizer's report must not pass for an orderly failure, and the machine's own configuration must not leak in.
os.environ.update(
    ASAN_OPTIONS="exitcode=99", UBSAN_OPTIONS="exitcode=99", PINNA_CONFIG=os.devnull, OPENBLAS_NUM_THREADS="1"
)
