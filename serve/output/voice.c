#include "serve/output/voice.h"

#include "core/clock.h"
#include "core/memory.h"
#include "core/sample_format.h"
#include "serve/output/address.h"
#include "serve/output/listener.h"
#include "sound/pcm.h"
#include "sound/resample.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HOP = VOICE_HOP_FRAMES };
static const double CARD_BUFFER_S = 0.2; /* over twice the longest burst in which sound comes */
static const double REOPEN_S = 1;

struct voice_sink {
    struct worker worker; /* its messages are the hops */
    void (*write)(struct voice_sink *sink, const float *samples);
    const char *name; /* without its prefix */
    struct condition condition;
    atomic_bool has_ended;

    struct output *output; /* for a socket or standard output */
    int pipe_fd;
    bool is_unread;
    struct pcm *card;
    struct resampler resampler;
    double reopen_at_s;
};

/* An output takes a line whole or not at all, so no reader is left with half a sample. */
static struct line line_of(const float *samples)
{
    struct line line = {.bytes = HOP * sizeof(int16_t)};
    samples_encode(SAMPLE_S16, samples, (unsigned char *)line.text, HOP);
    return line;
}

static void write_output(struct voice_sink *sink, const float *samples)
{
    const struct line line = line_of(samples);
    sink->output->publish(sink->output, NULL, &line);
    sink->has_ended = sink->output->ended_by;
}

static bool is_pipe(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
}

/* Leaves whole samples. */
static void empty_pipe(const char *path, int bytes)
{
    char dropped[PIPE_BUF];
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    for (ssize_t got = 1; fd >= 0 && bytes > 1 && got > 0; bytes -= (int)got)
        got = read(fd, dropped, MIN((size_t)bytes & ~(size_t)1, sizeof dropped));
    if (fd >= 0)
        close(fd);
}

/* A sound server holds its pipe open, but reads only while some program records. That program must neither get what
 * was said long before, nor lag by a whole pipe for good. So a pipe that has run full is kept empty until it is read.
 */
static void write_pipe(struct voice_sink *sink, const float *samples)
{
    const struct line line = line_of(samples);
    int bytes = 0;
    if (sink->pipe_fd < 0 && is_pipe(sink->name))
        sink->pipe_fd = open(sink->name, O_WRONLY | O_NONBLOCK | O_CLOEXEC); /* fails until it has a reader */
    if (sink->pipe_fd < 0 || ioctl(sink->pipe_fd, FIONREAD, &bytes) != 0)
        return;
    sink->is_unread = sink->is_unread && bytes >= (int)line.bytes;
    if (sink->is_unread)
        empty_pipe(sink->name, bytes);
    if (write(sink->pipe_fd, line.text, line.bytes) >= 0)
        return;
    sink->is_unread = errno == EAGAIN;
    if (!sink->is_unread) {
        close(sink->pipe_fd);
        sink->pipe_fd = -1;
    }
}

static void close_card(struct voice_sink *sink)
{
    pcm_close(sink->card);
    resampler_close(&sink->resampler);
    sink->card = NULL;
}

static bool open_card(struct voice_sink *sink, struct error *err)
{
    const struct pcm_config config = {sink->name, PCM_PLAYBACK, CUE_RATE_HZ, .buffer_s = CARD_BUFFER_S};
    if (!(sink->card = pcm_open(&config, err)) ||
        !resampler_open(&sink->resampler, CUE_RATE_HZ, pcm_info(sink->card)->rate_hz, 1, HOP, err))
        return false;
    condition_report(&sink->condition, true, "%s", pcm_info(sink->card)->card);
    return true;
}

/* Where the card's clock is the slower, what it has no room for is left out. */
static void write_card(struct voice_sink *sink, const float *samples)
{
    struct error err;
    struct sound hop;
    if (!sink->card && clock_now_s() < sink->reopen_at_s)
        return;
    if ((sink->card || open_card(sink, &err)) && resampler_convert(&sink->resampler, samples, HOP, &hop, &err) &&
        pcm_write(sink->card, hop.samples, MIN(hop.frames, pcm_ready_frames(sink->card)), &err) != PCM_LOST)
        return;
    condition_report(&sink->condition, false, "%s", err.message);
    close_card(sink);
    sink->reopen_at_s = clock_now_s() + REOPEN_S;
}

static void run(void *context)
{
    struct voice_sink *sink = context;
    for (bool going = true; going;) {
        going = worker_await(&sink->worker, -1, -1);
        for (float samples[HOP]; mailbox_take(&sink->worker.inbox, samples);)
            sink->write(sink, samples);
    }
}

/* NULL if the text has another beginning. */
static const char *after(const char *prefix, const char *text)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool voice_sink_check(const char *name, struct error *err)
{
    struct address address;
    if (after("tcp:", name))
        return address_parse(&address, after("tcp:", name), ADDRESS_PORT_REQUIRED, err);
    if (after("unix:", name))
        return address_is_path(name) || error_set(err, "the socket's path needs a slash, as in unix:./voice.sock");
    if (strcmp(name, "-") == 0)
        return !isatty(STDOUT_FILENO) || error_set(err, "standard output is a terminal; pipe the voice to a program");
    return after("alsa:", name) || address_is_path(name) || is_pipe(name) ||
           error_set(err, "'%.200s' is no place for the voice; write " VOICE_SINK_FORMS " for standard output", name);
}

static bool prepare_pipe(struct voice_sink *sink, struct error *err)
{
    if (mkfifo(sink->name, S_IRUSR | S_IWUSR) != 0 && errno != EEXIST)
        return error_set_errno(err, "cannot make the named pipe %s", sink->name);
    if (!is_pipe(sink->name))
        return error_set(err, "%s is there already, and is not a named pipe; 'pinna separate' writes voices to files",
                         sink->name);
    if (access(sink->name, W_OK) != 0)
        return error_set_errno(err, "cannot write to the named pipe %s", sink->name);
    condition_report(&sink->condition, true, "to whoever reads the named pipe %s", sink->name);
    return true;
}

static bool prepare(struct voice_sink *sink, const char *name, struct health *health, struct error *err)
{
    const char *address = after("tcp:", name) ? after("tcp:", name) : after("unix:", name);
    if (address || strcmp(name, "-") == 0) {
        sink->write = write_output;
        return (sink->output = address ? listener_open("voice", address, health, err)
                                       : output_to_file("voice", STDOUT_FILENO, health, err));
    }
    sink->write = after("alsa:", name) ? write_card : write_pipe;
    sink->name = after("alsa:", name) ? after("alsa:", name) : name;
    health_add(health, "voice", &sink->condition);
    return after("alsa:", name) || prepare_pipe(sink, err);
}

struct voice_sink *voice_sink_open(const char *name, struct health *health, struct error *err)
{
    struct voice_sink *sink = NEW(struct voice_sink, 1, err);
    if (!sink)
        return NULL;
    sink->pipe_fd = -1;
    if (prepare(sink, name, health, err) &&
        worker_start(&sink->worker, (struct worker_job){"pinna-voice", run, sink, HOP * sizeof(float)}, err))
        return sink;
    voice_sink_close(sink);
    return NULL;
}

void voice_sink_close(struct voice_sink *sink)
{
    if (!sink)
        return;
    worker_stop(&sink->worker);
    output_destroy(sink->output);
    if (sink->pipe_fd >= 0)
        close(sink->pipe_fd);
    close_card(sink);
    free(sink);
}

void voice_sink_post(const struct voice_sink *sink, const float *samples)
{
    mailbox_post(&sink->worker.inbox, samples);
}

bool voice_sink_has_ended(const struct voice_sink *sink)
{
    return sink->has_ended;
}
