#include "core/echo/history.h"

#include "core/cue.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PIECE_FRAMES = ECHO_WINDOW_FRAMES,
    PIECES = ECHO_MEMORY_S * CUE_RATE_HZ / PIECE_FRAMES + 2,
    MOST_WAITING_FRAMES = 12 * CUE_RATE_HZ,
};

struct echo_history {
    bool live;
    double bandwidth_hz;
    struct echo_listener *listener;
    uint64_t heard_frames;
    struct echo_sum pieces[PIECES], total;
    size_t waiting_frames;
    float waiting[MOST_WAITING_FRAMES];
};

struct echo_history *echo_history_create(bool live, struct error *err)
{
    struct echo_history *history = NEW(struct echo_history, 1, err);
    if (history && (history->listener = echo_listener_create(false, err))) {
        history->live = live;
        return history;
    }
    free(history);
    return NULL;
}

void echo_history_destroy(struct echo_history *history)
{
    if (history)
        echo_listener_destroy(history->listener);
    free(history);
}

void echo_history_restart(struct echo_history *history, double bandwidth_hz)
{
    history->bandwidth_hz = bandwidth_hz;
    history->heard_frames = history->waiting_frames = 0;
    echo_listener_restart(history->listener);
}

static uint64_t piece_of(const struct echo_history *history, uint64_t frame)
{
    return history->live ? frame / PIECE_FRAMES : 0;
}

static void hear_waiting(struct echo_history *history)
{
    for (size_t at = 0, frames; at < history->waiting_frames; at += frames) {
        const uint64_t heard = history->heard_frames, piece = piece_of(history, heard);
        if (!heard || piece != piece_of(history, heard - 1))
            memset(&history->pieces[piece % PIECES], 0, sizeof(struct echo_sum));
        frames = MIN(history->waiting_frames - at, PIECE_FRAMES - heard % PIECE_FRAMES);
        echo_listener_feed(history->listener, history->waiting + at, frames, &history->pieces[piece % PIECES]);
        history->heard_frames += frames;
    }
    history->waiting_frames = 0;
}

void echo_history_feed(struct echo_history *history, const float *samples, size_t frames)
{
    for (size_t at = 0, taken; at < frames; at += taken) {
        if (history->waiting_frames == MOST_WAITING_FRAMES)
            hear_waiting(history);
        taken = MIN(frames - at, MOST_WAITING_FRAMES - history->waiting_frames);
        memcpy(history->waiting + history->waiting_frames, samples + at, taken * sizeof *samples);
        history->waiting_frames += taken;
    }
}

bool echo_history_recall(struct echo_history *history, double span_s, struct recollection *recollection)
{
    hear_waiting(history);
    const uint64_t heard = history->heard_frames;
    if (!heard)
        return false;
    const uint64_t wanted = (uint64_t)(fmin(span_s, ECHO_MEMORY_S) * CUE_RATE_HZ) + 1;
    const uint64_t first = piece_of(history, heard - MIN(wanted, heard));
    memset(&history->total, 0, sizeof history->total);
    for (uint64_t piece = first, last = piece_of(history, heard - 1); piece <= last; piece++)
        echo_sum_add(&history->total, &history->pieces[piece % PIECES]);
    recollection->steady = echo_sum_is_steady(&history->total);
    recollection->seconds = (double)(heard - first * PIECE_FRAMES) / CUE_RATE_HZ;
    return echo_listener_lags(history->listener, &history->total, history->bandwidth_hz, &recollection->lags);
}
