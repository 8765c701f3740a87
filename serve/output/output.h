/* Where lines go. Each kind of output begins with this table, and is used from the event loop's thread alone. */
#ifndef SERVE_OUTPUT_OUTPUT_H
#define SERVE_OUTPUT_OUTPUT_H

#include "serve/health.h"
#include "serve/reading.h"

struct output {
    /* Never waits: a reader that is not ready loses the whole line. */
    void (*publish)(struct output *output, const struct reading *reading, const struct line *line);
    void (*destroy)(struct output *output);
    int ended_by; /* the errno after which it will never deliver a line again; 0 until then */
    struct output *next;
};

/* For an open function to return: the output if it is ready, or else NULL, having destroyed what there was of it. */
static inline struct output *output_if_ready(struct output *output, bool ready)
{
    if (!ready)
        output->destroy(output);
    return ready ? output : NULL;
}

#endif
