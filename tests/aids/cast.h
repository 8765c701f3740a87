/* The bodies and talkers that tests/program/simulated.py describes, for the simulator and the stand-in card alike. */
#ifndef TESTS_AIDS_CAST_H
#define TESTS_AIDS_CAST_H

#include "sim/talker.h"

enum { CAST_MOST_TALKERS = SIMULATED_RIG_SOURCES - 1 };

struct body_settings {
    double capsules, body_m, sphere, line;
    const char *places_mm; /* NULL, or in place of a ring or a line: x and y of each capsule, with blanks between */
};

struct body cast_body(struct body_settings settings);

/* Ends the process if the description is wrong. A recording is never freed. */
struct talker cast_talker(const char *description, uint64_t seed, double rate_hz);

#endif
