/* Whoever runs the rig: they are told what happens, can be asked, and may call a halt. */
#ifndef ACQUIRE_ATTENDANT_H
#define ACQUIRE_ATTENDANT_H

#include "core/error.h"

#include <signal.h>
#include <stddef.h>

struct attendant {
    void (*tell)(const char *format, ...) PRINTF_LIKE(1, 2);

    /* Waits for an answer: a line without the white space around it, valid until the next. NULL on failure. */
    const char *(*hear)(struct error *err);

    const volatile sig_atomic_t *stop; /* looked at ten times a second or more */
};

/* False, with err filled, once a halt has been called. */
static inline bool attendant_lets_go_on(const struct attendant *attendant, struct error *err)
{
    return !*attendant->stop || error_set(err, "interrupted");
}

#endif
