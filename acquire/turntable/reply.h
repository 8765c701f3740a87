/* The lines that GRBL and Marlin send. */
#ifndef ACQUIRE_TURNTABLE_REPLY_H
#define ACQUIRE_TURNTABLE_REPLY_H

#include <stdbool.h>

enum reply_kind {
    REPLY_CHATTER,  /* of no concern */
    REPLY_OK,       /* the line is queued; it may not have been carried out */
    REPLY_POSITION, /* the answer to ? or M114 */
    REPLY_REFUSAL,
    REPLY_ALARM, /* motion was cut short */
    REPLY_GRBL,  /* the firmware has started, or says who it is */
    REPLY_MARLIN,
    REPLY_BOOTING, /* FluidNC's log, which may run for long before its greeting */
};

struct reply {
    enum reply_kind kind;
    double x;                                             /* of a position; finite */
    enum { REPLY_STILL, REPLY_LOCKED, REPLY_BUSY } state; /* of a position; locked is GRBL's alarm state */
    bool counted;
    double steps; /* Marlin's count, which says where the motor is; its x is only what was asked for */
};

struct reply reply_parse(const char *line);

#endif
