#include "serve/output/stream.h"

#include "core/memory.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct stream_output {
    struct output output;
    struct condition *condition;
    int fd;
};

static bool write_whole(int fd, const struct line *line)
{
    for (size_t done = 0; done < line->bytes;) {
        const ssize_t written = write(fd, line->text + done, line->bytes - done);
        if (written < 0)
            return done == 0 && errno == EAGAIN;
        done += (size_t)written;
    }
    return true;
}

/* O_NONBLOCK would also change the descriptor for the shell that shares it, so ask first: where poll finds room, there
 * is room for a line. */
static void publish(struct output *output, const struct reading *reading, const struct line *line)
{
    (void)reading;
    struct stream_output *stream = (struct stream_output *)output;
    struct pollfd room = {.fd = stream->fd, .events = POLLOUT};
    if (output->ended_by || poll(&room, 1, 0) <= 0 || write_whole(stream->fd, line))
        return;
    output->ended_by = errno;
    if (errno != EPIPE)
        condition_report(stream->condition, false, "%s; check the program or the disk that takes the output",
                         strerror(errno));
}

static void destroy(struct output *output)
{
    free(output);
}

struct output *stream_open(const char *part, int fd, struct health *health, struct error *err)
{
    struct stream_output *stream = NEW(struct stream_output, 1, err);
    if (!stream)
        return NULL;
    *stream = (struct stream_output){{.publish = publish, .destroy = destroy}, health_add(health, part, err), fd};
    return output_if_ready(&stream->output, stream->condition);
}
