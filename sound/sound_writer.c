#include "sound/sound_writer.h"

#include "core/memory.h"
#include "core/vector.h"
#include "file/whole_file.h"
#include "sound/format/reader.h"
#include "sound/resample.h"
#include "sound/sound_file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const struct {
    const char *extension;
    int format; /* libsndfile's kind of file, with the encoding if the extension names one */
} FORMATS[] = {{".wav", SF_FORMAT_WAV},   {".flac", SF_FORMAT_FLAC}, {".aiff", SF_FORMAT_AIFF},
               {".aif", SF_FORMAT_AIFF},  {".au", SF_FORMAT_AU},     {".caf", SF_FORMAT_CAF},
               {".rf64", SF_FORMAT_RF64}, {".w64", SF_FORMAT_W64},   {".ogg", SF_FORMAT_OGG},
               {".oga", SF_FORMAT_OGG},   {".mp3", SF_FORMAT_MPEG},  {".opus", SF_FORMAT_OGG | SF_FORMAT_OPUS}};

enum { BLOCK_FRAMES = 4096 };

/* 0 for an extension that is not known. */
static int format_named(const char *path)
{
    const char *extension = strrchr(basename(path), '.');
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (!extension || strcasecmp(extension, FORMATS[i].extension) == 0)
            return FORMATS[i].format;
    return 0;
}

static int choose_encoding(SF_INFO info, int kind, int wanted)
{
    if (kind == SF_FORMAT_MPEG)
        return SF_FORMAT_MPEG_LAYER_III;
    if (kind == SF_FORMAT_OGG)
        return wanted == SF_FORMAT_OPUS ? wanted : SF_FORMAT_VORBIS;
    const bool plain = wanted >= SF_FORMAT_PCM_16 && wanted <= SF_FORMAT_DOUBLE;
    info.format = kind | (plain ? wanted : SF_FORMAT_FLOAT);
    return sf_format_check(&info) ? info.format & SF_FORMAT_SUBMASK : SF_FORMAT_PCM_24;
}

/* MP3 and Opus have only some rates: the next higher one, or else the highest. */
static int choose_rate(int encoding, int wanted_hz)
{
    static const int mpeg_hz[] = {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 0};
    static const int opus_hz[] = {8000, 12000, 16000, 24000, 48000, 0};
    if (encoding != SF_FORMAT_MPEG_LAYER_III && encoding != SF_FORMAT_OPUS)
        return wanted_hz;
    const int *rate_hz = encoding == SF_FORMAT_OPUS ? opus_hz : mpeg_hz;
    while (rate_hz[0] < wanted_hz && rate_hz[1])
        rate_hz++;
    return *rate_hz;
}

static bool is_wav(int kind)
{
    return kind == SF_FORMAT_WAV || kind == SF_FORMAT_WAVEX || kind == SF_FORMAT_RF64;
}

/* The format that the path's extension asks for, with the nearest encoding and rate that it has. A file that is
 * rewritten in place keeps its format, whatever its name. */
static bool format_for_file(const char *path, struct sound_format format, bool in_place, SF_INFO *info,
                            struct error *err)
{
    const int origin_kind = format.origin ? format.origin->info.format & SF_FORMAT_TYPEMASK : 0;
    const int named = in_place ? origin_kind : format_named(path);
    if (!named)
        return error_set(
            err, "%s: the name must end in .wav, .flac, .mp3, .opus, .ogg, .aiff, .au, .caf, .rf64 or .w64", path);
    const int kind = named == SF_FORMAT_WAV && is_wav(origin_kind) ? origin_kind : named & SF_FORMAT_TYPEMASK;
    *info = (SF_INFO){.samplerate = format.rate_hz, .channels = format.channels};
    int encoding = named & SF_FORMAT_SUBMASK;
    if (!encoding)
        encoding = format.origin && format.origin->wraps && kind == origin_kind
                       ? format.encoding
                       : choose_encoding(*info, kind, format.encoding);
    info->format = kind | encoding;
    info->samplerate = choose_rate(encoding, format.rate_hz);
    if (kind == SF_FORMAT_OGG && ogg_is_surround(format.channels))
        return error_set(err, "%s would code %d channels as surround sound, in another order; write .flac or .wav",
                         path, format.channels);
    const int most_channels = kind == SF_FORMAT_MPEG ? 2 : kind == SF_FORMAT_FLAC ? 8 : format.channels;
    return format.channels <= most_channels ||
           error_set(err, "%s can hold %d channels, not %d; write .wav", path, most_channels, format.channels);
}

/* Bare samples, to follow the header that this writes: libsndfile writes no WAV to a pipe. */
static SF_INFO format_for_pipe(struct sound_format format, FILE *pipe)
{
    SF_INFO info = {.samplerate = format.rate_hz, .channels = format.channels};
    const int encoding = choose_encoding(info, SF_FORMAT_WAV, format.encoding);
    info.format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | encoding;
    const uint32_t channels = (uint32_t)info.channels, rate_hz = (uint32_t)info.samplerate;
    const uint32_t tag = encoding >= SF_FORMAT_FLOAT ? 3 : 1, bytes = (uint32_t)sample_bytes(encoding);
    const uint32_t fields[] = {htole32(16), htole32(tag | channels << 16), htole32(rate_hz),
                               htole32(rate_hz * channels * bytes), htole32(channels * bytes | 8 * bytes << 16)};
    fputs("RIFF\xff\xff\xff\xffWAVEfmt ", pipe);
    fwrite(fields, sizeof fields, 1, pipe);
    fputs("data\xff\xff\xff\xff", pipe);
    return info;
}

/* Before any sound is written. Above what speech is usually published at, so that encoding it once more is not heard.
 */
static void format_set_quality(SNDFILE *file, const SF_INFO *info)
{
    const int encoding = info->format & SF_FORMAT_SUBMASK;
    double level = encoding == SF_FORMAT_MPEG_LAYER_III ? 0.2  /* LAME's -V 2 */
                   : encoding == SF_FORMAT_VORBIS       ? 0.4  /* quality 6 */
                   : encoding == SF_FORMAT_OPUS         ? 0.68 /* 86 kbit/s a channel */
                                                        : 0;
    if (level)
        sf_command(file, SFC_SET_COMPRESSION_LEVEL, &level, sizeof level);
}

struct sound_writer {
    struct whole_file output;
    struct sound_format format;
    bool wraps;  /* the sound goes between the origin's own head and tail; otherwise only the common tags are kept */
    off_t start; /* of libsndfile's bytes in the output */
    SNDFILE *file;
    SF_INFO info;
    struct resampler resampler; /* to a rate that the format has */
    int failure;                /* errno of a failed write, which not all of libsndfile's encoders pass on */
    struct name_list lost;
};

static bool is_streamed(const struct sound_writer *writer)
{
    return !*writer->output.partial_path;
}

static bool is_mp3(const struct sound_writer *writer)
{
    return (writer->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
}

static sf_count_t on_tell(void *context)
{
    const struct sound_writer *writer = context;
    return MAX(ftello(writer->output.stream) - writer->start, 0);
}

static sf_count_t on_seek(sf_count_t offset, int whence, void *context)
{
    struct sound_writer *writer = context;
    if (is_streamed(writer))
        return 0;
    if (fseeko(writer->output.stream, offset + (whence == SEEK_SET ? writer->start : 0), whence) != 0)
        writer->failure = errno;
    return on_tell(writer);
}

static sf_count_t on_length(void *context)
{
    if (is_streamed(context))
        return 0;
    const sf_count_t here = on_tell(context), length = on_seek(0, SEEK_END, context);
    on_seek(here, SEEK_SET, context);
    return length;
}

static sf_count_t on_write(const void *bytes, sf_count_t count, void *context)
{
    struct sound_writer *writer = context;
    const sf_count_t written = (sf_count_t)fwrite(bytes, 1, (size_t)count, writer->output.stream);
    if (written < count)
        writer->failure = errno;
    return written;
}

static bool check(const struct sound_writer *writer, bool succeeded, struct error *err)
{
    return (succeeded && !writer->failure) ||
           error_set(err, "cannot write %s: %s", writer->output.path,
                     writer->failure ? strerror(writer->failure) : sf_strerror(writer->file));
}

static bool holds_floats(int format)
{
    const int encoding = format & SF_FORMAT_SUBMASK;
    return encoding == SF_FORMAT_FLOAT || encoding == SF_FORMAT_DOUBLE;
}

static void note_foreseen_losses(struct sound_writer *writer)
{
    const struct sound_reader *origin = writer->format.origin;
    if (origin->family->extras)
        name_list_add(&writer->lost, "%s", origin->header ? origin->family->extras : "any tag, from a pipe");
    else if (!writer->wraps)
        origin->family->list_extras(origin, &writer->lost);
    if (writer->info.samplerate != writer->format.rate_hz)
        name_list_add(&writer->lost, "the rate, which is now %d Hz", writer->info.samplerate);
    if ((writer->info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_PCM_24 && sample_bytes(writer->format.encoding) > 3)
        name_list_add(&writer->lost, "the precision beyond 24 bits");
}

static bool write_head(struct sound_writer *writer, struct error *err)
{
    const struct sound_reader *origin = writer->format.origin;
    writer->wraps =
        origin->wraps && (origin->info.format & SF_FORMAT_TYPEMASK) == (writer->info.format & SF_FORMAT_TYPEMASK);
    if (writer->wraps && origin->family == &chunked_family)
        writer->info.format = chunked_sample_format(origin);
    if (writer->wraps && !span_copy(origin->descriptor, 0, origin->head_end, writer->output.stream))
        writer->failure = errno;
    if (is_mp3(writer))
        tags_write_id3(origin->header, writer->output.stream);
    writer->start = is_streamed(writer) ? 0 : ftello(writer->output.stream);
    note_foreseen_losses(writer);
    return check(writer, true, err);
}

static bool is_sound(int descriptor)
{
    SNDFILE *file = sf_open_fd(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), SFM_READ, &(SF_INFO){0}, SF_TRUE);
    return file && sf_close(file) == 0;
}

static bool open_output(struct sound_writer *writer, const char *path, enum sound_replaces replaces, struct error *err)
{
    const struct sound_reader *origin = writer->format.origin;
    struct stat former;
    const bool in_place = replaces == REPLACE_ORIGIN_TOO && origin && reader_is_file(origin) &&
                          stat(path, &former) == 0 && file_is_same(&former, &origin->status);
    if (in_place && !origin->wraps)
        return error_set(err,
                         "%s cannot be rewritten in place without loss, as only plain WAV, its relatives and FLAC "
                         "can; write to another file",
                         path);
    static const struct file_kind new_kind = {.batched = true};
    const struct file_kind sound_kind = {"a sound file", .recognises = is_sound, .in_place = in_place};
    if (!whole_file_begin(&writer->output, path, replaces == REPLACE_NOTHING ? &new_kind : &sound_kind, err))
        return false;
    if (!is_streamed(writer))
        return format_for_file(path, writer->format, in_place, &writer->info, err);
    writer->info = format_for_pipe(writer->format, writer->output.stream);
    return true;
}

static bool open_encoder(struct sound_writer *writer, struct error *err)
{
    SF_VIRTUAL_IO io = {.get_filelen = on_length, .seek = on_seek, .write = on_write, .tell = on_tell};
    writer->file = sf_open_virtual(&io, SFM_WRITE, &writer->info, writer);
    if (!check(writer, writer->file, err))
        return false;
    /* Clipping also selects the scale that reading uses, so that integers come back as they were. */
    sf_command(writer->file, SFC_SET_CLIPPING, NULL, SF_TRUE);
    sf_command(writer->file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE); /* it holds the time of day */
    format_set_quality(writer->file, &writer->info);
    if (writer->format.origin && !writer->wraps && !is_mp3(writer))
        tags_copy(writer->format.origin->header, writer->file);
    return resampler_open(&writer->resampler, writer->format.rate_hz, writer->info.samplerate, writer->info.channels,
                          BLOCK_FRAMES, err);
}

struct sound_writer *sound_writer_create(const char *path, struct sound_format format, enum sound_replaces replaces,
                                         struct error *err)
{
    struct sound_writer *writer = NEW(struct sound_writer, 1, err);
    if (!writer)
        return NULL;
    writer->format = format;
    if (open_output(writer, path, replaces, err) && (!format.origin || write_head(writer, err)) &&
        open_encoder(writer, err))
        return writer;
    sound_writer_destroy(writer);
    return NULL;
}

void sound_writer_sign(struct sound_writer *writer, const char *software)
{
    sf_set_string(writer->file, SF_STR_SOFTWARE, software);
}

/* Returns whether a sample passed full scale. */
VECTORISED static bool clip(float *samples, size_t count)
{
    int passed = 0;
    for (size_t i = 0; i < count; i++) {
        passed |= fabsf(samples[i]) > 1;
        samples[i] = larger(smaller(samples[i], 1), -1);
    }
    return passed;
}

/* Floats may mean what they say past full scale. Other sound passes it only by what decoding or cleaning adds. */
static bool fit_to_encoding(struct sound_writer *writer, struct sound block, struct error *err)
{
    const bool integers = sample_bytes(writer->info.format & SF_FORMAT_SUBMASK) && !holds_floats(writer->info.format);
    if (!integers || !clip(block.samples, sound_sample_count(block)))
        return true;
    if (!sample_bytes(writer->format.encoding))
        name_list_add(&writer->lost, "the peaks above full scale");
    return !holds_floats(writer->format.encoding) ||
           error_set(err, "the sound passes full scale, which %s cannot hold; write .wav, which keeps floats",
                     writer->output.path);
}

/* With no frames, encodes what the resampler still holds. */
static bool encode(struct sound_writer *writer, const float *interleaved, size_t frames, struct error *err)
{
    struct sound block;
    if (!resampler_convert(&writer->resampler, interleaved, frames, &block, err) ||
        !fit_to_encoding(writer, block, err))
        return false;
    const bool written =
        sf_writef_float(writer->file, block.samples, (sf_count_t)block.frames) == (sf_count_t)block.frames;
    if (is_streamed(writer) && fflush(writer->output.stream) != 0)
        writer->failure = errno;
    const SF_INFO *info = writer->wraps ? &writer->format.origin->info : &writer->info;
    const int kind = info->format & SF_FORMAT_TYPEMASK;
    if ((kind == SF_FORMAT_WAV || kind == SF_FORMAT_WAVEX || kind == SF_FORMAT_AIFF) &&
        ftello(writer->output.stream) > UINT32_MAX)
        return error_set(err, "%s would pass 4 GB, the most that its kind holds; use .rf64", writer->output.path);
    return check(writer, written, err);
}

bool sound_writer_write(struct sound_writer *writer, const float *interleaved, size_t frames, struct error *err)
{
    for (size_t done = 0; done < frames; done += BLOCK_FRAMES)
        if (!encode(writer, interleaved + done * (size_t)writer->info.channels, MIN(frames - done, BLOCK_FRAMES), err))
            return false;
    return true;
}

/* Which tags a format takes, and how long they may be, shows when they are read back. */
static void note_lost_tags(struct sound_writer *writer)
{
    SNDFILE *copy = is_streamed(writer) ? NULL : sf_open(writer->output.partial_path, SFM_READ, &(SF_INFO){0});
    tags_note_lost(writer->format.origin->header, copy, &writer->lost);
    if (copy)
        sf_close(copy);
}

static bool write_tail(struct sound_writer *writer, struct error *err)
{
    const struct sound_reader *origin = writer->format.origin;
    FILE *output = writer->output.stream;
    errno = EIO;
    bool written = fflush(output) == 0;
    if (writer->wraps)
        written = written && fseeko(output, 0, SEEK_END) == 0 &&
                  origin->family->finish_wrapping(origin, output, writer->output.partial_path);
    else
        note_lost_tags(writer);
    return written || error_set_errno(err, "cannot write %s", writer->output.path);
}

bool sound_writer_finish(struct sound_writer *writer, struct error *err)
{
    if (!encode(writer, NULL, 0, err))
        return false;
    const bool closed = sf_close(writer->file) == 0;
    writer->file = NULL;
    return check(writer, closed, err) && (!writer->format.origin || write_tail(writer, err)) &&
           whole_file_commit(&writer->output, err);
}

const char *sound_writer_losses(const struct sound_writer *writer)
{
    return writer->lost.text;
}

void sound_writer_destroy(struct sound_writer *writer)
{
    if (!writer)
        return;
    if (writer->file)
        sf_close(writer->file);
    resampler_close(&writer->resampler);
    whole_file_abandon(&writer->output);
    free(writer);
}

bool sound_file_write(const char *path, struct sound sound, enum sound_replaces replaces, struct error *err)
{
    const int bits = sound_exact_bits(sound);
    const int encoding = bits == 16 ? SF_FORMAT_PCM_16 : bits == 24 ? SF_FORMAT_PCM_24 : SF_FORMAT_FLOAT;
    struct sound_writer *writer =
        sound_writer_create(path, (struct sound_format){sound.rate_hz, sound.channels, encoding, NULL}, replaces, err);
    const bool written =
        writer && sound_writer_write(writer, sound.samples, sound.frames, err) && sound_writer_finish(writer, err);
    sound_writer_destroy(writer);
    return written;
}
