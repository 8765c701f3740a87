/* Where lines go. Each kind of output begins with this table, and is used from one thread alone. */
#ifndef SERVE_OUTPUT_OUTPUT_H
#define SERVE_OUTPUT_OUTPUT_H

#include "serve/health.h"
#include "serve/reading.h"
#include "serve/worker.h"

struct output {
    /* Never waits: a reader that is not ready loses the whole line. */
    void (*publish)(struct output *output, const struct reading *reading, const struct line *line);
    void (*close)(struct output *output); /* may be NULL. The worker has stopped by then */
    struct condition condition;
    struct worker worker; /* of an output that may block; otherwise never started */
    int ended_by;         /* the errno after which it will never deliver a line again; 0 until then */
    struct output *next;
};

/* So many zeroed bytes, which begin with the table and its functions. part names its condition. */
void *output_new(size_t bytes, struct output table, const char *part, struct health *health, struct error *err);
void output_destroy(struct output *output);

/* For an open function to return: the output if it is ready, or else NULL, having destroyed what there was of it. */
struct output *output_if_ready(struct output *output, bool ready);

/* A publish function that gives each line to the worker. */
void output_post(struct output *output, const struct reading *reading, const struct line *line);

/* To a file, pipe or terminal that is already open, and is borrowed. The output ends when its reader has gone, or, with
 * a trouble reported, when a write fails. */
struct output *output_to_file(const char *part, int fd, struct health *health, struct error *err);

#endif
