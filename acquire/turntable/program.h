/* A turntable that another program moves. It gets the angle as its one argument, with no shell in between, and exits
 * with status 0 once the motion has ended. */
#ifndef ACQUIRE_TURNTABLE_PROGRAM_H
#define ACQUIRE_TURNTABLE_PROGRAM_H

#include "acquire/attendant.h"

/* Whether a program that is named by its path can be run. One without a slash is sought in PATH when it is needed. */
bool program_check(const char *program, struct error *err);

/* Past longest_s, or at a halt, the program and its children get SIGTERM, and SIGKILL if it lingers. */
bool program_run(const char *program, double azimuth_deg, double longest_s, const struct attendant *attendant,
                 struct error *err);

#endif
