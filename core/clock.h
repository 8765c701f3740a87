/* Time for deadlines and durations. */
#ifndef CORE_CLOCK_H
#define CORE_CLOCK_H

#include <time.h>

static inline double clock_seconds(struct timespec time)
{
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Seconds from an arbitrary start, unaffected by changes to the date. */
static inline double clock_now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return clock_seconds(now);
}

/* The date. A Pi has no clock of its own, so this jumps when the network comes up. */
static inline struct timespec clock_date(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

static inline struct timespec clock_add(struct timespec date, double seconds)
{
    const long long second_ns = 1000000000,
                    then_ns = date.tv_sec * second_ns + date.tv_nsec + (long long)(1e9 * seconds);
    return (struct timespec){(time_t)(then_ns / second_ns), (long)(then_ns % second_ns)};
}

#endif
