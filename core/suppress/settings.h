/* What a user may choose about the suppressor. */
#ifndef CORE_SUPPRESS_SETTINGS_H
#define CORE_SUPPRESS_SETTINGS_H

#include <stdbool.h>

#define SUPPRESS_DEFAULT_DEPTH_DB 60
#define SUPPRESS_MOST_DEPTH_DB 100

/* The suppressor, and two lesser ones to compare it with. */
enum suppress_method {
    SUPPRESS_ALL,
    SUPPRESS_WITHOUT_GRAPH,   /* no diffusion filter: no event or row is averaged with others */
    SUPPRESS_STATIONARY_ONLY, /* OM-LSA with MCRA */
};

struct suppress_settings {
    enum suppress_method method;
    bool transients_only; /* steady noise stays */
    float depth_db;       /* by which what is removed is turned down; at 0 nothing changes */
};

#endif
