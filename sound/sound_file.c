#include "sound/sound_file.h"

#include "core/memory.h"
#include "core/vector.h"
#include "sound/origin.h"

#include <fcntl.h>
#include <math.h>
#include <sndfile.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_SAMPLES = 8192 };

/* Recorders that cannot know their length write about 2^31 or 2^32 bytes. */
static const double MADE_UP_BYTES = 0x7f000000;

/* Some programs write floats on the scale of 32-bit integers. Far beyond that, a power spectrum would overflow. */
static const float LARGEST_SAMPLE = 1e10F;

struct sound_reader {
    const char *name;
    int descriptor;
    SNDFILE *file;
    SF_INFO info;
    struct sound_origin origin;
    size_t frames_read;
    struct channel_levels levels;
    int live_channel;
    bool changed_channel;
    float block[BLOCK_SAMPLES];
};

/* libsndfile shortens a file to what is there, and tells only its log: "data : 32000 (should be 1500)". */
static bool header_promises_more(SNDFILE *file)
{
    /* The first that is there counts. Long tags can crowd a WAV's "data" out of the log; "RIFF" is at its top. */
    static const char *const lengths[] = {
        "\n  Riff size :", "\nriff :", "\ndata :", "\nRIFF :", "\n SSND :", "\n  Data Size   :"};
    static const char remark[] = " (should be ";
    char log[4096] = "";
    sf_command(file, SFC_GET_LOG_INFO, log, sizeof log);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        char *at = strstr(log, lengths[i]);
        if (!at)
            continue;
        const double promised = strtod(at + strlen(lengths[i]), &at);
        return promised < MADE_UP_BYTES && strncmp(at, remark, strlen(remark)) == 0 &&
               promised > strtod(at + strlen(remark), NULL);
    }
    return false;
}

static bool refuse_as_truncated(const struct sound_reader *reader, size_t frames, struct error *err)
{
    return error_set(err, "%s is truncated: it ends after %.3f s, before its header says", reader->name,
                     (double)frames / reader->info.samplerate);
}

static bool open_file(struct sound_reader *reader, struct error *err)
{
    struct stat status;
    if (reader->descriptor < 0 || fstat(reader->descriptor, &status) != 0)
        return error_set_errno(err, "%s", reader->name);
    reader->origin.status = status;
    if (S_ISDIR(status.st_mode) || isatty(reader->descriptor))
        return error_set(err, "%s is a %s, not a sound file", reader->name,
                         S_ISDIR(status.st_mode) ? "folder" : "terminal");
    if (S_ISREG(status.st_mode) && status.st_size == 0)
        return error_set(err, "%s is empty", reader->name);
    reader->file = sf_open_fd(reader->descriptor, SFM_READ, &reader->info, SF_TRUE);
    reader->descriptor = -1; /* libsndfile closes it, also when it fails */
    if (reader->file)
        return true;
    if (!S_ISREG(status.st_mode))
        return error_set(err, "%s is empty, or is not sound that can be read from a pipe, as WAV can", reader->name);
    const char *cause = sf_strerror(NULL);
    const size_t length = strlen(cause);
    return error_set(err, "%s is not a sound file that can be read (%.*s)", reader->name,
                     (int)length - (length && cause[length - 1] == '.'), cause);
}

static bool check_header(const struct sound_reader *reader, struct error *err)
{
    const SF_INFO *info = &reader->info;
    if (info->samplerate < LIMIT_LOWEST_RATE_HZ || info->samplerate > LIMIT_HIGHEST_RATE_HZ)
        return error_set(err, "%s has a rate of %d Hz; it must be %d to %d Hz", reader->name, info->samplerate,
                         LIMIT_LOWEST_RATE_HZ, LIMIT_HIGHEST_RATE_HZ);
    if (info->channels > LIMIT_CHANNELS)
        return error_set(err, "%s has %d channels; the limit is %d", reader->name, info->channels, LIMIT_CHANNELS);
    const int kind = info->format & SF_FORMAT_TYPEMASK;
    if (!info->seekable && (kind == SF_FORMAT_RF64 || kind == SF_FORMAT_CAF)) /* libsndfile would lose its place */
        return error_set(err, "%s: RF64 and CAF cannot be read from a pipe; name the file, or pipe WAV", reader->name);
    if (header_promises_more(reader->file))
        return refuse_as_truncated(reader, (size_t)info->frames, err);
    return info->frames > 0 || error_set(err, "%s is empty: it has a header but no sound", reader->name);
}

struct sound_reader *sound_reader_open(const char *path, struct error *err)
{
    struct sound_reader *reader = NEW(struct sound_reader, 1, err);
    if (!reader)
        return NULL;
    const bool standard = strcmp(path, "-") == 0;
    reader->name = standard ? "standard input" : path;
    reader->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (!open_file(reader, err) || !check_header(reader, err)) {
        sound_reader_close(reader);
        return NULL;
    }
    reader->levels.channels = reader->info.channels;
    return reader;
}

void sound_reader_close(struct sound_reader *reader)
{
    if (reader && reader->file)
        sf_close(reader->file);
    if (reader && reader->descriptor >= 0)
        close(reader->descriptor);
    free(reader);
}

struct sound_format sound_reader_format(const struct sound_reader *reader)
{
    return (struct sound_format){reader->info.samplerate, reader->info.channels,
                                 reader->info.format & SF_FORMAT_SUBMASK, &reader->origin};
}

size_t sound_reader_frames(const struct sound_reader *reader)
{
    const SF_INFO *info = &reader->info;
    const bool made_up = !info->seekable && (double)info->frames * info->channels * sizeof(double) >= MADE_UP_BYTES;
    return made_up || info->frames > UINT32_MAX ? 0 : (size_t)info->frames;
}

VECTORISED static bool check_samples(const struct sound_reader *reader, const float *samples, size_t frames,
                                     struct error *err)
{
    const size_t channels = (size_t)reader->info.channels;
    int usable = 1;
    for (size_t i = 0; i < frames * channels; i++)
        usable &= fabsf(samples[i]) <= LARGEST_SAMPLE;
    if (usable)
        return true;
    size_t at = 0;
    while (fabsf(samples[at]) <= LARGEST_SAMPLE)
        at++;
    const size_t frame = reader->frames_read + at / channels;
    return error_set(err, "%s has a sample that is %s, at %.3f s", reader->name,
                     isnan(samples[at]) ? "NaN (not a number)" : "infinite or absurdly large",
                     (double)frame / reader->info.samplerate);
}

bool sound_reader_read(struct sound_reader *reader, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    const sf_count_t frames = sf_readf_float(reader->file, interleaved, (sf_count_t)wanted);
    *got = (size_t)MAX(frames, 0);
    if (sf_error(reader->file) != SF_ERR_NO_ERROR)
        return error_set(err, "%s is damaged or truncated (%s)", reader->name, sf_strerror(reader->file));
    if (!check_samples(reader, interleaved, *got, err))
        return false;
    reader->frames_read += *got;
    if (*got == wanted)
        return true;
    /* An MP3's length is only an estimate. */
    const bool exact = (reader->info.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_MPEG;
    if (exact && reader->frames_read < sound_reader_frames(reader))
        return refuse_as_truncated(reader, reader->frames_read, err);
    return reader->frames_read || error_set(err, "%s is empty: it has a header but no sound", reader->name);
}

bool sound_reader_skip(struct sound_reader *reader, size_t frames, struct error *err)
{
    const size_t target = reader->frames_read + frames;
    if (reader->info.seekable && target < sound_reader_frames(reader) &&
        sf_seek(reader->file, (sf_count_t)target, SEEK_SET) >= 0)
        reader->frames_read = target;
    for (size_t asked = 0, got = 0; reader->frames_read < target && got == asked;) {
        asked = MIN(target - reader->frames_read, (size_t)(BLOCK_SAMPLES / reader->info.channels));
        if (!sound_reader_read(reader, reader->block, asked, &got, err))
            return false;
    }
    return true;
}

/* Takes the block that was just read into account. */
static int live_channel(struct sound_reader *reader, size_t block_frames)
{
    channel_levels_add(&reader->levels, reader->block, block_frames);
    const int live = channel_levels_first_live(&reader->levels);
    reader->changed_channel |= live != reader->live_channel && reader->frames_read > block_frames;
    return reader->live_channel = live;
}

bool sound_reader_read_channel(struct sound_reader *reader, int channel, float *mono, size_t wanted, size_t *got,
                               struct error *err)
{
    const int channels = reader->info.channels;
    *got = 0;
    if (channel >= channels)
        return error_set(err, "%s has no channel %d: it has %d, counted from 0", reader->name, channel, channels);
    if (channels == 1)
        return sound_reader_read(reader, mono, wanted, got, err);
    for (size_t asked = 0, frames = 0; *got < wanted && frames == asked; *got += frames) {
        asked = MIN(wanted - *got, (size_t)(BLOCK_SAMPLES / channels));
        if (!sound_reader_read(reader, reader->block, asked, &frames, err))
            return false;
        const int chosen = channel == CHANNEL_LIVE ? live_channel(reader, frames) : channel;
        channel_extract(reader->block, frames, channels, chosen, mono + *got);
    }
    return true;
}

static bool read_to_end(struct sound_reader *reader, int channel, double most_seconds, struct sound *sound,
                        struct error *err)
{
    const size_t most = (size_t)fmin(most_seconds * sound->rate_hz, INT32_MAX), promised = sound_reader_frames(reader);
    sound->frames = 0;
    /* Asking for one frame more than there are finds the end. */
    size_t room = promised ? promised + 1 : (size_t)sound->rate_hz;
    for (; promised <= most && sound->frames <= most; room *= 2) {
        room = MIN(room, most + 1);
        float *samples = memory_resize(sound->samples, room, sizeof *samples, err);
        if (!samples)
            return false;
        sound->samples = samples;
        size_t got;
        if (!sound_reader_read_channel(reader, channel, samples + sound->frames, room - sound->frames, &got, err))
            return false;
        sound->frames += got;
        if (sound->frames < room)
            return true;
    }
    return error_set(err, "%s is longer than the limit of %g s", reader->name, most_seconds);
}

bool sound_file_read(const char *path, int channel, double most_seconds, struct sound *sound, struct error *err)
{
    struct sound_reader *reader = sound_reader_open(path, err);
    *sound = (struct sound){.rate_hz = reader ? reader->info.samplerate : 0, .channels = 1};
    bool read = reader && read_to_end(reader, channel, most_seconds, sound, err);
    /* Which channel is live may have shown only late in the file. */
    if (read && reader->changed_channel && reader->info.seekable && sf_seek(reader->file, 0, SEEK_SET) == 0) {
        reader->frames_read = 0;
        read = read_to_end(reader, reader->live_channel, most_seconds, sound, err);
    }
    sound_reader_close(reader);
    if (!read) {
        free(sound->samples);
        *sound = (struct sound){0};
    }
    return read;
}
