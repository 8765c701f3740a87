#include "serve/output/output.h"

#include "core/memory.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *output_new(size_t bytes, struct output table, const char *part, struct health *health, struct error *err)
{
    struct output *output = memory_new(1, bytes, err);
    if (output) {
        *output = table;
        health_add(health, part, &output->condition);
    }
    return output;
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    worker_stop(&output->worker);
    if (output->close)
        output->close(output);
    free(output);
}

struct output *output_if_ready(struct output *output, bool ready)
{
    if (!ready)
        output_destroy(output);
    return ready ? output : NULL;
}

void output_post(struct output *output, const struct reading *reading, const struct line *line)
{
    (void)reading;
    mailbox_post(&output->worker.inbox, line);
}

struct file_output {
    struct output output;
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
static void write_line(struct output *output, const struct reading *reading, const struct line *line)
{
    (void)reading;
    const int fd = ((struct file_output *)output)->fd;
    struct pollfd room = {.fd = fd, .events = POLLOUT};
    if (output->ended_by || poll(&room, 1, 0) <= 0 || write_whole(fd, line))
        return;
    output->ended_by = errno;
    if (errno != EPIPE)
        condition_report(&output->condition, false, "%s; check the program or the disk that takes the output",
                         strerror(errno));
}

struct output *output_to_file(const char *part, int fd, struct health *health, struct error *err)
{
    struct file_output *file = output_new(sizeof *file, (struct output){.publish = write_line}, part, health, err);
    if (file)
        file->fd = fd;
    return (struct output *)file;
}
