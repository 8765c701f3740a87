#include "sound/sound_writer.h"

#include "core/memory.h"
#include "file/whole_file.h"
#include "sound/origin.h"

#include <endian.h>
#include <errno.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct sound_writer {
    struct whole_file output;
    SNDFILE *file;
    SF_INFO info;
    int failure; /* errno of a failed write, which not all of libsndfile's encoders pass on */
};

/* libsndfile's code for the kind of file, or 0. */
static int kind_of(const char *path)
{
    static const struct {
        const char *extension;
        int kind;
    } kinds[] = {{".wav", SF_FORMAT_WAV},   {".flac", SF_FORMAT_FLAC}, {".aiff", SF_FORMAT_AIFF},
                 {".aif", SF_FORMAT_AIFF},  {".au", SF_FORMAT_AU},     {".caf", SF_FORMAT_CAF},
                 {".rf64", SF_FORMAT_RF64}, {".w64", SF_FORMAT_W64},   {".ogg", SF_FORMAT_OGG}};
    const char *extension = strrchr(basename(path), '.');
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!extension || strcasecmp(extension, kinds[i].extension) == 0)
            return kinds[i].kind;
    return 0;
}

static void choose_encoding(SF_INFO *info, int kind, int wanted)
{
    const bool plain = wanted >= SF_FORMAT_PCM_16 && wanted <= SF_FORMAT_DOUBLE;
    const int encodings[] = {plain ? wanted : SF_FORMAT_FLOAT, SF_FORMAT_PCM_24, SF_FORMAT_VORBIS};
    for (size_t i = 0; i < COUNT_OF(encodings) && !sf_format_check(info); i++)
        info->format = kind | encodings[i];
}

static uint32_t sample_bytes(int encoding)
{
    if (encoding == SF_FORMAT_PCM_U8 || encoding == SF_FORMAT_DOUBLE)
        return encoding == SF_FORMAT_DOUBLE ? 8 : 1;
    return encoding == SF_FORMAT_PCM_16 ? 2 : encoding == SF_FORMAT_PCM_24 ? 3 : 4;
}

/* libsndfile writes no WAV to a pipe, so there it writes bare samples behind this header, of unknown length. */
static void write_stream_header(FILE *stream, const SF_INFO *info)
{
    const int encoding = info->format & SF_FORMAT_SUBMASK;
    const uint32_t channels = (uint32_t)info->channels, rate_hz = (uint32_t)info->samplerate;
    const uint32_t tag = encoding >= SF_FORMAT_FLOAT ? 3 : 1, frame_bytes = channels * sample_bytes(encoding);
    const uint32_t format[] = {htole32(16), htole32(tag | channels << 16), htole32(rate_hz),
                               htole32(rate_hz * frame_bytes), htole32(frame_bytes | 8 * sample_bytes(encoding) << 16)};
    fputs("RIFF\xff\xff\xff\xffWAVEfmt ", stream);
    fwrite(format, sizeof format, 1, stream);
    fputs("data\xff\xff\xff\xff", stream);
}

static sf_count_t on_tell(void *context)
{
    const struct sound_writer *writer = context;
    return MAX(ftello(writer->output.stream), 0);
}

static sf_count_t on_seek(sf_count_t offset, int whence, void *context)
{
    struct sound_writer *writer = context;
    if (!*writer->output.partial_path)
        return 0;
    if (fseeko(writer->output.stream, offset, whence) != 0)
        writer->failure = errno;
    return on_tell(writer);
}

static sf_count_t on_length(void *context)
{
    const struct sound_writer *writer = context;
    if (!*writer->output.partial_path)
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

static bool is_sound(int descriptor)
{
    SNDFILE *file = sf_open_fd(dup(descriptor), SFM_READ, &(SF_INFO){0}, SF_TRUE);
    return file && sf_close(file) == 0;
}

static bool start(struct sound_writer *writer, const char *path, struct sound_format format,
                  const struct file_kind *replaces, struct error *err)
{
    if (!whole_file_begin(&writer->output, path, replaces, err))
        return false;
    const bool streamed = !*writer->output.partial_path;
    const int kind = streamed ? SF_FORMAT_RAW | SF_ENDIAN_LITTLE : kind_of(path);
    if (!kind)
        return error_set(err, "%s: the name must end in .wav, .flac, .aiff, .au, .caf, .rf64, .w64 or .ogg", path);
    writer->info = (SF_INFO){.samplerate = format.rate_hz, .channels = format.channels};
    choose_encoding(&writer->info, kind, format.encoding);
    if (streamed)
        write_stream_header(writer->output.stream, &writer->info);
    SF_VIRTUAL_IO io = {.get_filelen = on_length, .seek = on_seek, .write = on_write, .tell = on_tell};
    writer->file = sf_open_virtual(&io, SFM_WRITE, &writer->info, writer);
    if (!check(writer, writer->file, err))
        return false;
    /* Clipping also selects the scale that reading uses, so that integers come back as they were. */
    sf_command(writer->file, SFC_SET_CLIPPING, NULL, SF_TRUE);
    sf_command(writer->file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE); /* it holds the time of day */
    return true;
}

static struct sound_writer *create(const char *path, struct sound_format format, const struct file_kind *replaces,
                                   struct error *err)
{
    struct sound_writer *writer = NEW(struct sound_writer, 1, err);
    if (writer && start(writer, path, format, replaces, err))
        return writer;
    sound_writer_destroy(writer);
    return NULL;
}

struct sound_writer *sound_writer_create(const char *path, struct sound_format format, enum sound_replaces replaces,
                                         struct error *err)
{
    struct stat former;
    const bool in_place = replaces == REPLACE_ORIGIN_TOO && format.origin && stat(path, &former) == 0 &&
                          file_is_same(&former, &format.origin->status);
    const struct file_kind sound_kind = {"a sound file", .recognises = is_sound, .in_place = in_place};
    return create(path, format, replaces == REPLACE_NOTHING ? &file_kind_new : &sound_kind, err);
}

bool sound_writer_write(struct sound_writer *writer, const float *interleaved, size_t frames, struct error *err)
{
    const bool written = sf_writef_float(writer->file, interleaved, (sf_count_t)frames) == (sf_count_t)frames;
    if (!*writer->output.partial_path && fflush(writer->output.stream) != 0)
        writer->failure = errno;
    const int kind = writer->info.format & SF_FORMAT_TYPEMASK;
    if ((kind == SF_FORMAT_WAV || kind == SF_FORMAT_AIFF) && on_tell(writer) > UINT32_MAX)
        return error_set(err, "%s would pass 4 GB, the most that its kind holds; use .rf64", writer->output.path);
    return check(writer, written, err);
}

bool sound_writer_finish(struct sound_writer *writer, struct error *err)
{
    const bool closed = sf_close(writer->file) == 0;
    writer->file = NULL;
    return check(writer, closed, err) && whole_file_commit(&writer->output, err);
}

void sound_writer_destroy(struct sound_writer *writer)
{
    if (!writer)
        return;
    if (writer->file)
        sf_close(writer->file);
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
