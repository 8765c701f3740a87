/* The time in seconds. */
#ifndef LOCATE_LIVE_CLOCK_H
#define LOCATE_LIVE_CLOCK_H

#include <time.h>

static inline double clock_read_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Since 1970. A Pi has no clock of its own, so this jumps when the network comes up: use it for time stamps only. */
static inline double clock_utc_s(void)
{
    return clock_read_s(CLOCK_REALTIME);
}

/* For durations. */
static inline double clock_steady_s(void)
{
    return clock_read_s(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(double time_s)
{
    const time_t whole_s = (time_t)time_s;
    return (struct timespec){.tv_sec = whole_s, .tv_nsec = (long)(1e9 * (time_s - (double)whole_s))};
}

#endif
