#include "serve/source.h"

#include "core/clock.h"
#include "core/cue.h"
#include "core/memory.h"
#include "sound/sound_file.h"

#include <stdio.h>
#include <string.h>

/* A pipe may be fed by a card whose clock is fast, and must not fall behind it. */
static const double PIPE_PACE = 1.01;
static const double TAIL_S = 0.064; /* of silence, which brings out what the resampler and the voices still hold */

/* Only all the channels of a board that rotates them show where its capsules are. The model picks its own. */
static struct pcm *open_named(const struct microphone *microphone, const char *name, struct error *err)
{
    struct pcm_config config = {name, PCM_CAPTURE, CUE_RATE_HZ, .several = true, .chosen = microphone->channels};
    struct pcm *pcm = pcm_open(&config, err);
    const struct pcm_info *info = pcm ? pcm_info(pcm) : NULL;
    if (!info || !info->board || !info->board->may_rotate || info->channels == 1 ||
        info->channels == info->layout.offered)
        return pcm;
    pcm_close(pcm);
    config.chosen = 0;
    return pcm_open(&config, err);
}

static bool is_card(const struct pcm *pcm, const char *card)
{
    return pcm && strcmp(pcm_info(pcm)->card, card) == 0;
}

static struct pcm *open_unnamed(struct microphone *microphone, const char *calibrated, struct error *err)
{
    const bool has_board = microphone->had_board = devices_find_board(microphone->board_name);
    struct pcm *first = open_named(microphone, has_board && !calibrated ? microphone->board_name : "default", err);
    if (!has_board || !calibrated || is_card(first, calibrated))
        return first;
    struct pcm *board = open_named(microphone, microphone->board_name, &(struct error){0});
    const bool is_right = is_card(board, calibrated);
    pcm_close(is_right ? first : board);
    return is_right ? board : first;
}

static const struct pcm_info *open_card(struct source *source, struct error *err)
{
    struct microphone *microphone = (struct microphone *)source;
    microphone->pcm = microphone->name ? open_named(microphone, microphone->name, err)
                                       : open_unnamed(microphone, source->calibrated, err);
    return microphone->pcm ? pcm_info(microphone->pcm) : NULL;
}

static enum pcm_result read_card(struct source *source, float *samples, size_t frames, struct timespec *time,
                                 struct error *err)
{
    struct microphone *microphone = (struct microphone *)source;
    const enum pcm_result result = pcm_read(microphone->pcm, samples, frames, err);
    *time = pcm_capture_time(microphone->pcm);
    return result;
}

static void close_card(struct source *source)
{
    pcm_close(((struct microphone *)source)->pcm);
}

static bool has_new_board(struct source *source)
{
    struct microphone *microphone = (struct microphone *)source;
    return !microphone->name && !microphone->had_board && devices_find_board(microphone->board_name);
}

struct microphone microphone_named(const char *name, uint64_t channels)
{
    return (struct microphone){{.open = open_card, read_card, close_card, has_new_board}, name, .channels = channels};
}

static const struct pcm_info *open_replay(struct source *source, struct error *err)
{
    (void)err;
    struct replay *replay = (struct replay *)source;
    replay->started_s = clock_now_s();
    return &replay->info;
}

/* After the end of the sound, silence. */
static bool read_chosen_channels(struct replay *replay, float *samples, size_t frames, struct error *err)
{
    const struct pcm_info *info = &replay->info;
    const size_t channels = (size_t)info->channels;
    float all[64 * LIMIT_CHANNELS];
    memset(samples, 0, frames * channels * sizeof *samples);
    for (size_t at = 0, got; at < frames && replay->frames_read == replay->frames_given + at; at += got) {
        const size_t wanted = MIN(frames - at, COUNT_OF(all) / (size_t)info->layout.offered);
        if (!sound_reader_read(replay->source.recording, all, wanted, &got, err))
            return false;
        sound_keep_channels((struct sound){all, got, info->rate_hz, info->layout.offered}, info->layout.kept,
                            samples + at * channels);
        replay->frames_read += got;
        if (got < wanted)
            break;
    }
    return true;
}

static enum pcm_result read_replay(struct source *source, float *samples, size_t frames, struct timespec *time,
                                   struct error *err)
{
    struct replay *replay = (struct replay *)source;
    if (!read_chosen_channels(replay, samples, frames, err))
        return PCM_LOST;
    replay->frames_given += frames;
    if ((double)(replay->frames_given - replay->frames_read) > TAIL_S * replay->info.rate_hz) {
        *err->message = '\0';
        return PCM_LOST;
    }
    const double due_s = replay->started_s + (double)replay->frames_given / replay->frames_per_s;
    const struct timespec due = clock_add((struct timespec){0}, due_s);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    *time = clock_add(clock_date(), sound_reader_frames(replay->source.recording) ? due_s - clock_now_s() : 0);
    return PCM_OK;
}

static void close_replay(struct source *source)
{
    (void)source;
}

bool replay_begin(struct replay *replay, const char *path, uint64_t channels, struct error *err)
{
    *replay =
        (struct replay){.source = {open_replay, read_replay, close_replay, .recording = sound_reader_open(path, err)}};
    if (!replay->source.recording)
        return false;
    const struct sound_format format = sound_reader_format(replay->source.recording);
    struct pcm_info *info = &replay->info;
    *info = (struct pcm_info){.rate_hz = format.rate_hz, .layout = channel_layout_all(format.channels)};
    snprintf(info->card, sizeof info->card, "a recording");
    if (channels && !channel_layout_choose(format.channels, channels, &info->layout, err))
        return error_prefix(err, "%s", path);
    info->channels = channel_layout_count(info->layout);
    replay->frames_per_s = format.rate_hz * (sound_reader_frames(replay->source.recording) ? 1 : PIPE_PACE);
    return true;
}

void replay_end(struct replay *replay)
{
    sound_reader_close(replay->source.recording);
}
