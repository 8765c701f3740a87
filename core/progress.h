/* How long work tells its caller where it is. */
#ifndef CORE_PROGRESS_H
#define CORE_PROGRESS_H

#include <stddef.h>

struct progress {
    void (*report)(void *context, const char *stage, size_t done, size_t total); /* total is 0 if unknown */
    void *context;
};

/* progress may be NULL. */
static inline void progress_report(const struct progress *progress, const char *stage, size_t done, size_t total)
{
    if (progress)
        progress->report(progress->context, stage, done, total);
}

#endif
