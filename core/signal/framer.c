#include "core/signal/framer.h"

#include <assert.h>
#include <string.h>

struct framer framer_new(struct pool *pool, size_t channels, size_t window_frames, size_t hop_frames)
{
    assert(channels && window_frames && hop_frames);
    return (struct framer){matrix_new(pool, channels, window_frames), hop_frames, .wanted_frames = window_frames};
}

void framer_restart(struct framer *framer, size_t silent_frames)
{
    assert(silent_frames < framer->windows.cols);
    for (size_t channel = 0; channel < framer->windows.rows; channel++)
        memset(matrix_row(framer->windows, channel), 0, silent_frames * sizeof(float));
    framer->wanted_frames = framer->windows.cols - silent_frames;
    framer->complete = false;
}

static void copy_channel(const float *samples, size_t channels, size_t count, float *restrict row)
{
    if (channels == 1)
        memcpy(row, samples, count * sizeof *row);
    else
        for (size_t n = 0; n < count; n++)
            row[n] = samples[n * channels];
}

bool framer_next(struct framer *framer, const float **samples, size_t *frames)
{
    const size_t channels = framer->windows.rows, length = framer->windows.cols, hop = framer->hop_frames;
    const size_t wanted = framer->wanted_frames, taken = MIN(*frames, wanted);
    const size_t skipped = wanted - MIN(wanted, length); /* between windows, if the hop is longer than they are */
    for (size_t channel = 0; channel < channels; channel++) {
        float *row = matrix_row(framer->windows, channel), *next = row + length + skipped - wanted;
        if (framer->complete && hop < length)
            memmove(row, row + hop, (length - hop) * sizeof *row);
        if (taken > skipped && *samples)
            copy_channel(*samples + skipped * channels + channel, channels, taken - skipped, next);
        else if (taken > skipped)
            memset(next, 0, (taken - skipped) * sizeof *row);
    }
    if (*samples)
        *samples += taken * channels;
    *frames -= taken;
    framer->complete = taken == wanted;
    framer->wanted_frames = framer->complete ? hop : wanted - taken;
    return framer->complete;
}
