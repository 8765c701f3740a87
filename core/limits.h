/* The sizes past which input is refused. Each is well above what a lab brings; docs/limits.md lists them. */
#ifndef CORE_LIMITS_H
#define CORE_LIMITS_H

enum {
    LIMIT_POINTS = 1000000,   /* to embed */
    LIMIT_NUMBERS = 50000000, /* in a table of points; also points times neighbours, and points times dimensions */
    LIMIT_POINT_CLOUDS = 10000,

    LIMIT_TAKES = 50000,
    LIMIT_CLOUDS = 2000,
    LIMIT_TAKE_SECONDS = 60,
    LIMIT_RING_SAMPLES = 500000000, /* of the responses that are taken from a SOFA file */
    LIMIT_SHORTEST_MS = 200,        /* of a take or a recording to locate */
    LIMIT_LOWEST_RATE_HZ = 4000,
    LIMIT_HIGHEST_RATE_HZ = 384000,
    LIMIT_CHANNELS = 64,
    LIMIT_SAMPLES_PER_SECOND = 1536000, /* rate times channels, to suppress */
    LIMIT_EXAMPLE_SECONDS = 120,
    LIMIT_YAW_ROWS = 10000000,
    LIMIT_LINE_BYTES = 1 << 20, /* of a table */
    LIMIT_COLUMNS = 1 << 15,
    LIMIT_NAME_BYTES = 200, /* of a cloud, or of transients */
    LIMIT_CONFIG_LINE_BYTES = 8192,
    LIMIT_CLIENTS = 200,  /* of each socket that serve listens on */
    LIMIT_ADDRESSES = 16, /* that serve listens on; likewise those that it sends datagrams to */
};

#endif
