/* Lines to a file, pipe or terminal that is already open, such as standard output. */
#ifndef SERVE_OUTPUT_STREAM_H
#define SERVE_OUTPUT_STREAM_H

#include "serve/output/output.h"

/* Borrows fd; part names its condition. The output ends when its reader has gone, or, with a trouble reported, when a
 * write fails. */
struct output *stream_open(const char *part, int fd, struct health *health, struct error *err);

#endif
