#include "sound/sound_file.h"

#include "core/memory.h"
#include "sound/format/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An end that was rounded up may lie this far past the file's. */
static const double ROUNDING_S = 0.05;

int excerpt_compare(struct file_excerpt a, struct file_excerpt b)
{
    const int by_path = strcmp(a.path, b.path), by_start = (a.start_s > b.start_s) - (a.start_s < b.start_s);
    return by_path ? by_path : by_start ? by_start : (a.end_s > b.end_s) - (a.end_s < b.end_s);
}

void excerpts_close(struct file_excerpts *excerpts)
{
    sound_reader_close(excerpts->reader);
    free(excerpts->held.samples);
}

static size_t frames_in(const struct file_excerpts *excerpts, double seconds)
{
    return (size_t)fmin(round(seconds * excerpts->held.rate_hz), (double)(SIZE_MAX / 4));
}

static bool open_anew(struct file_excerpts *excerpts, const char *path, struct error *err)
{
    sound_reader_close(excerpts->reader);
    excerpts->reader = sound_reader_open(path, err);
    if (!excerpts->reader)
        return false;
    const struct sound_format format = sound_reader_format(excerpts->reader);
    excerpts->held = (struct sound){excerpts->held.samples, 0, format.rate_hz, format.channels};
    excerpts->held_from = 0;
    excerpts->path = path;
    return true;
}

static bool move_to(struct file_excerpts *excerpts, size_t first, struct error *err)
{
    struct sound *held = &excerpts->held;
    const size_t passed = first - excerpts->held_from, dropped = MIN(passed, held->frames);
    held->frames -= dropped;
    if (held->frames)
        memmove(held->samples, held->samples + dropped * (size_t)held->channels,
                sound_sample_count(*held) * sizeof(float));
    excerpts->held_from = first;
    return passed == dropped || sound_reader_skip(excerpts->reader, passed - dropped, err);
}

/* Reads on until that many frames are held, or the file ends. Memory grows with what is really there. */
static bool fill(struct file_excerpts *excerpts, size_t frames, struct error *err)
{
    struct sound *held = &excerpts->held;
    const size_t channels = (size_t)held->channels;
    for (size_t asked = 0, got = 0; held->frames < frames && got == asked; held->frames += got) {
        if (excerpts->room / channels <= held->frames) {
            const size_t room = MIN(frames, 2 * held->frames + (size_t)held->rate_hz) * channels;
            float *samples = memory_resize(held->samples, room, sizeof *samples, err);
            if (!samples)
                return false;
            held->samples = samples;
            excerpts->room = room;
        }
        asked = MIN(frames, excerpts->room / channels) - held->frames;
        if (!sound_reader_read(excerpts->reader, held->samples + sound_sample_count(*held), asked, &got, err))
            return false;
    }
    return true;
}

/* The advice follows the refusal of one that is too long. */
static bool read_stretch(struct file_excerpts *excerpts, struct file_excerpt excerpt, const char *advice,
                         struct sound *sound, struct error *err)
{
    const size_t first = frames_in(excerpts, excerpt.start_s), most = frames_in(excerpts, excerpts->most_seconds);
    const size_t wanted = frames_in(excerpts, excerpt.end_s - excerpt.start_s);
    const bool too_long =
        wanted > most && (isfinite(excerpt.end_s) || sound_reader_frames(excerpts->reader) > first + most);
    if (!too_long && (!move_to(excerpts, first, err) || !fill(excerpts, MIN(wanted, most + 1), err)))
        return false;
    *sound = excerpts->held;
    sound->frames = MIN(sound->frames, wanted);
    if (too_long || sound->frames > most)
        return error_set(err, "%s%s is longer than the limit of %g s%s",
                         first || isfinite(excerpt.end_s) ? "this stretch of " : "", excerpts->reader->name,
                         excerpts->most_seconds, advice);
    if (!sound->frames && wanted)
        return error_set(err, "%s ends before start_s, which is %.10g", excerpt.path, excerpt.start_s);
    const double reached_s = (double)(first + sound->frames) / sound->rate_hz;
    return isinf(excerpt.end_s) || reached_s >= excerpt.end_s - ROUNDING_S ||
           error_set(err, "%s ends at %.3f s, before end_s, which is %.10g", excerpt.path, reached_s, excerpt.end_s);
}

bool excerpts_read(struct file_excerpts *excerpts, struct file_excerpt excerpt, struct sound *sound, struct error *err)
{
    const bool goes_on = excerpts->path && strcmp(excerpts->path, excerpt.path) == 0 &&
                         frames_in(excerpts, excerpt.start_s) >= excerpts->held_from;
    if ((goes_on || open_anew(excerpts, excerpt.path, err)) &&
        read_stretch(excerpts, excerpt, "; start_s and end_s can cut shorter stretches", sound, err))
        return true;
    excerpts->path = NULL;
    return false;
}

bool sound_file_read(const char *path, double most_seconds, struct sound *sound, struct error *err)
{
    struct file_excerpts file = {.most_seconds = most_seconds};
    struct sound all;
    *sound = (struct sound){0};
    if (open_anew(&file, path, err) && read_stretch(&file, (struct file_excerpt){path, 0, INFINITY}, "", &all, err)) {
        *sound = sound_keep_channels(all, UINT64_C(1) << channel_first_live(all), all.samples);
        file.held.samples = NULL;
    }
    excerpts_close(&file);
    return sound->samples;
}
