#include "sound/format/reader.h"

#include "core/limits.h"
#include "core/memory.h"
#include "core/vector.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <mpg123.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { SKIPPED_SAMPLES = 8192 };

/* Some programs write floats on the scale of 32-bit integers. Far beyond that, a power spectrum would overflow. */
static const float LARGEST_SAMPLE = 1e10F;

#define BARE_FORM "-f s16le -ar 16000 -ac 1" /* for ffmpeg, of samples without a header */

size_t read_fully(int descriptor, void *bytes, size_t count)
{
    size_t done = 0;
    for (ssize_t got = 1; done < count && got > 0; done += (size_t)MAX(got, 0))
        got = TEMP_FAILURE_RETRY(read(descriptor, (char *)bytes + done, count - done));
    return done;
}

uint32_t read_le32(int descriptor, off_t offset)
{
    uint32_t number = 0;
    return pread(descriptor, &number, sizeof number, offset) == sizeof number ? le32toh(number) : 0;
}

static sf_count_t on_length(void *context)
{
    const struct byte_span *span = context;
    return span->piped ? SF_COUNT_MAX / 2 : span->end - span->start;
}

static sf_count_t on_tell(void *context)
{
    return ((const struct byte_span *)context)->position;
}

static sf_count_t on_seek(sf_count_t offset, int whence, void *context)
{
    struct byte_span *span = context;
    if (!span->piped)
        span->position = offset + (whence == SEEK_CUR ? span->position : whence == SEEK_END ? on_length(span) : 0);
    return span->position;
}

static size_t read_pipe(struct byte_span *span, char *bytes, size_t count)
{
    const size_t given = MIN((size_t)span->position, span->held_bytes), held = MIN(count, span->held_bytes - given);
    memcpy(bytes, span->held + given, held);
    return held + read_fully(span->descriptor, bytes + held, count - held);
}

static sf_count_t on_read(void *bytes, sf_count_t count, void *context)
{
    struct byte_span *span = context;
    const size_t wanted = (size_t)MAX(MIN(count, on_length(span) - span->position), 0);
    const ssize_t got = span->piped ? (ssize_t)read_pipe(span, bytes, wanted)
                                    : pread(span->descriptor, bytes, wanted, span->start + span->position);
    if (got < 0) {
        span->failure = errno;
        return 0;
    }
    span->position += got;
    return got;
}

/* As sf_open_fd, to read. The span must outlive the result. */
static SNDFILE *span_open(struct byte_span *span, SF_INFO *info)
{
    SF_VIRTUAL_IO io = {.get_filelen = on_length, .seek = on_seek, .read = on_read, .tell = on_tell};
    span->position = 0;
    return sf_open_virtual(&io, SFM_READ, info, span);
}

bool span_copy(int descriptor, off_t start, off_t end, FILE *stream)
{
    char block[1 << 14];
    for (ssize_t got; start < end; start += got) {
        got = pread(descriptor, block, (size_t)MIN(end - start, (off_t)sizeof block), start);
        if (got <= 0 || fwrite(block, (size_t)got, 1, stream) != 1)
            return false;
    }
    return true;
}

off_t span_find(int descriptor, off_t start, off_t end, const void *bytes, size_t count)
{
    char block[1 << 14];
    for (ssize_t got; start < end; start += got - (ssize_t)count + 1) {
        got = pread(descriptor, block, (size_t)MIN(end - start, (off_t)sizeof block), start);
        if (got < (ssize_t)count)
            break;
        const char *found = memmem(block, (size_t)got, bytes, count);
        if (found)
            return start + (found - block);
    }
    return end;
}

bool reader_refuse_as_truncated(const struct sound_reader *reader, size_t frames, struct error *err)
{
    return error_set(err, "%s is truncated: it ends after %.3f s, before its header says", reader->name,
                     (double)frames / reader->info.samplerate);
}

bool reader_refuse_as_joined(const struct sound_reader *reader, struct error *err)
{
    return error_set(err, "%s is several files joined byte by byte; give them one at a time, or join them with sox",
                     reader->name);
}

/* The name as one word of the shell, which ffmpeg takes for neither an option nor an address. */
static void quote(const char *name, const char *suffix, FILE *stream)
{
    fputs(*name != '/' && (*name == '-' || strchr(name, ':')) ? " './" : " '", stream);
    for (; *name; name++)
        if (*name == '\'')
            fputs("'\\''", stream);
        else
            fputc(*name, stream);
    fprintf(stream, "%s'", suffix);
}

bool reader_advise_conversion(const struct sound_reader *reader, const char *options, struct error *err)
{
    const size_t used = strlen(err->message);
    FILE *message = fmemopen(err->message + used, sizeof err->message - used, "w");
    if (!message)
        return false;
    if (reader_is_file(reader) && access(reader->name, F_OK) == 0) {
        fprintf(message, ". To convert it: ffmpeg %s-i", options);
        quote(reader->name, "", message);
        quote(reader->name, ".wav", message);
    } else {
        fprintf(message, ". To convert it, feed the pipe from: ffmpeg %s-i SOURCE -f wav -", options);
    }
    fclose(message);
    return false;
}

static bool is_named_as_bare(const char *name)
{
    const char *extension = strrchr(name, '.');
    return extension && (strcasecmp(extension, ".raw") == 0 || strcasecmp(extension, ".pcm") == 0);
}

bool reader_refuse_as_unreadable(const struct sound_reader *reader, const char *cause, struct error *err)
{
    if (is_named_as_bare(reader->name)) {
        error_set(err, "%s has no header, so give ffmpeg its own encoding, rate and channels in place of those here",
                  reader->name);
        return reader_advise_conversion(reader, BARE_FORM " ", err);
    }
    const size_t length = strlen(cause);
    error_set(err,
              "%s is not a sound file that can be read (%.*s). If it is samples without a header, give ffmpeg "
              "their form before -i, as in " BARE_FORM,
              reader->name, (int)length - (length && cause[length - 1] == '.'), cause);
    return reader_advise_conversion(reader, "", err);
}

static bool read_header(struct sound_reader *reader, struct error *err)
{
    struct stat *status = &reader->status;
    if (reader->descriptor < 0 || fstat(reader->descriptor, status) != 0)
        return error_set_errno(err, "%s", reader->name);
    if (S_ISDIR(status->st_mode) || (S_ISCHR(status->st_mode) && isatty(reader->descriptor)))
        return error_set(err, "%s is a %s, not a sound file", reader->name,
                         S_ISDIR(status->st_mode) ? "folder" : "terminal");
    if (reader_is_file(reader) && status->st_size == 0)
        return error_set(err, "%s is empty", reader->name);
    if (reader_is_file(reader))
        lseek(reader->descriptor, 0, SEEK_SET); /* standard input may have been read before */
    else if (mpeg_is_coming(reader->descriptor))
        return mpeg_open_pipe(reader, err);
    /* libsndfile gets a copy, since it closes the descriptor when it fails. */
    const int copy = fcntl(reader->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_set_errno(err, "%s", reader->name);
    reader->header_descriptor = copy;
    reader->header = sf_open_fd(copy, SFM_READ, &reader->info, SF_TRUE);
    if (reader->header)
        return true;
    if (!reader_is_file(reader))
        return reader_refuse_as_unreadable(reader, "it is empty, or its format cannot come from a pipe", err);
    const off_t riff_bytes = read_le32(reader->descriptor, 4);
    return chunked_is_joined(reader, MAX(riff_bytes, 1)) ? reader_refuse_as_joined(reader, err)
                                                         : reader_refuse_as_unreadable(reader, sf_strerror(NULL), err);
}

static bool check_header(const struct sound_reader *reader, struct error *err)
{
    const SF_INFO *info = &reader->info;
    if (info->samplerate < LIMIT_LOWEST_RATE_HZ || info->samplerate > LIMIT_HIGHEST_RATE_HZ)
        return error_set(err, "%s has a rate of %d Hz; it must be %d to %d Hz", reader->name, info->samplerate,
                         LIMIT_LOWEST_RATE_HZ, LIMIT_HIGHEST_RATE_HZ);
    return info->channels <= LIMIT_CHANNELS ||
           error_set(err, "%s has %d channels; the limit is %d", reader->name, info->channels, LIMIT_CHANNELS);
}

static const struct family *family_of(int format)
{
    const int kind = format & SF_FORMAT_TYPEMASK;
    if ((format & SF_FORMAT_SUBMASK) == SF_FORMAT_MPEG_LAYER_III) /* also inside a WAV */
        return &mpeg_family;
    return kind == SF_FORMAT_FLAC   ? &flac_family
           : kind == SF_FORMAT_MPEG ? &mpeg_family
           : kind == SF_FORMAT_OGG  ? &ogg_family
                                    : &chunked_family;
}

/* libsndfile takes a file of unknown length to have SF_COUNT_MAX bytes, or frames. */
static bool is_a_length(sf_count_t frames)
{
    return frames < SF_COUNT_MAX >> 16;
}

static bool open_path(struct sound_reader *reader, const char *path, struct error *err)
{
    const bool standard = strcmp(path, "-") == 0;
    reader->name = standard ? "standard input" : path;
    reader->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (!read_header(reader, err) || !check_header(reader, err))
        return false;
    const sf_count_t frames = reader->info.frames;
    reader->family = family_of(reader->info.format);
    reader->part = (struct file_part){reader->header, .frames_left = frames, .length_is_known = is_a_length(frames)};
    reader->frames = reader_is_file(reader) && is_a_length(frames) ? (size_t)frames : 0;
    return !reader->family->begin || reader->family->begin(reader, err);
}

static void end_part(struct sound_reader *reader)
{
    if (reader->part.file && reader->part.file != reader->header)
        sf_close(reader->part.file);
    reader->part.file = NULL;
}

struct sound_reader *sound_reader_open(const char *path, struct error *err)
{
    struct sound_reader *reader = NEW(struct sound_reader, 1, err);
    if (reader && open_path(reader, path, err))
        return reader;
    sound_reader_close(reader);
    return NULL;
}

void sound_reader_close(struct sound_reader *reader)
{
    if (!reader)
        return;
    mpg123_delete(reader->decoder);
    end_part(reader);
    if (reader->header)
        sf_close(reader->header);
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    free(reader);
}

void sound_reader_abandon(const struct sound_reader *reader)
{
    const int nothing = reader_is_file(reader) ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0)
        return;
    dup3(nothing, reader->descriptor, O_CLOEXEC);
    if (reader->header)
        dup3(nothing, reader->header_descriptor, O_CLOEXEC);
    close(nothing);
}

struct sound_format sound_reader_format(const struct sound_reader *reader)
{
    const SF_INFO *info = &reader->info;
    return (struct sound_format){info->samplerate, info->channels, info->format & SF_FORMAT_SUBMASK, reader};
}

size_t sound_reader_frames(const struct sound_reader *reader)
{
    return reader->frames;
}

bool reader_check_part(const struct sound_reader *reader, long rate_hz, int channels, struct error *err)
{
    if (rate_hz == reader->info.samplerate && channels == reader->info.channels)
        return true;
    error_set(err, "%s changes after %.3f s from %d Hz and %d channel%s to %ld Hz and %d", reader->name,
              (double)reader->frames_read / reader->info.samplerate, reader->info.samplerate, reader->info.channels,
              reader->info.channels == 1 ? "" : "s", rate_hz, channels);
    return reader_advise_conversion(reader, "", err);
}

bool reader_begin_part(struct sound_reader *reader, struct byte_span span, SF_INFO info, struct error *err)
{
    end_part(reader);
    struct file_part *part = &reader->part;
    part->span = span;
    part->span.descriptor = reader->descriptor;
    part->file = span_open(&part->span, &info);
    if (!part->file) {
        error_set(err, "%s cannot be read past %.3f s (%s)", reader->name,
                  (double)reader->frames_read / reader->info.samplerate, sf_strerror(NULL));
        return reader_advise_conversion(reader, "", err);
    }
    part->frames_left = info.frames;
    part->length_is_known = is_a_length(info.frames);
    return reader_check_part(reader, info.samplerate, info.channels, err);
}

bool reader_check_pipe_ended(const struct sound_reader *reader, struct error *err)
{
    if (!read_fully(reader->descriptor, &(char){0}, 1))
        return true;
    error_set(err, "%s goes on after the first %.3f s, which are all that can be read of it from a pipe; name the file",
              reader->name, (double)reader->frames_read / reader->info.samplerate);
    return reader_advise_conversion(reader, "", err);
}

/* Asks for no more than the part holds, since libsndfile would take the excess from a pipe and drop it. */
static bool read_part(struct sound_reader *reader, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    struct file_part *part = &reader->part;
    const sf_count_t asked = MIN((sf_count_t)wanted, part->frames_left);
    const sf_count_t frames = sf_readf_float(part->file, interleaved, asked);
    if (part->span.failure || sf_error(part->file) != SF_ERR_NO_ERROR)
        return error_set(err, "%s is damaged or truncated (%s)", reader->name,
                         part->span.failure ? strerror(part->span.failure) : sf_strerror(part->file));
    *got = (size_t)frames;
    reader->frames_read += *got;
    part->frames_left -= frames;
    if (*got == wanted)
        return true;
    if (part->frames_left && part->length_is_known)
        return reader_refuse_as_truncated(reader, reader->frames_read, err);
    const struct file_part ended = *part;
    end_part(reader);
    return !reader->family->go_on || reader->family->go_on(reader, ended, err);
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
    const size_t frame = reader->frames_read - frames + at / channels;
    return error_set(err, "%s has a sample that is %s, at %.3f s", reader->name,
                     isnan(samples[at]) ? "NaN (not a number)" : "infinite or absurdly large",
                     (double)frame / reader->info.samplerate);
}

bool sound_reader_read(struct sound_reader *reader, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    *got = 0;
    if (reader->decoder && !mpeg_read(reader, interleaved, wanted, got, err))
        return false;
    for (size_t frames = 0; !reader->decoder && *got < wanted && reader->part.file; *got += frames)
        if (!read_part(reader, interleaved + *got * (size_t)reader->info.channels, wanted - *got, &frames, err))
            return false;
    return check_samples(reader, interleaved, *got, err) &&
           (reader->frames_read || !wanted ||
            error_set(err, "%s is empty: it has a header but no sound", reader->name));
}

/* Returns false, and stays, where that cannot be done. */
static bool seek(struct sound_reader *reader, size_t frame)
{
    if (frame >= reader->frames)
        return false;
    if (reader->decoder ? mpg123_seek(reader->decoder, (off_t)frame, SEEK_SET) != (off_t)frame
                        : !reader->part.file || !reader->info.seekable ||
                              sf_seek(reader->part.file, (sf_count_t)frame, SEEK_SET) < 0)
        return false;
    reader->frames_read = frame;
    reader->part.frames_left = (sf_count_t)(reader->frames - frame);
    return true;
}

bool sound_reader_skip(struct sound_reader *reader, size_t frames, struct error *err)
{
    const size_t target = reader->frames_read + frames;
    if (!frames || seek(reader, target))
        return true;
    float block[SKIPPED_SAMPLES];
    for (size_t asked = 0, got = 0; reader->frames_read < target && got == asked;) {
        asked = MIN(target - reader->frames_read, (size_t)(SKIPPED_SAMPLES / reader->info.channels));
        if (!sound_reader_read(reader, block, asked, &got, err))
            return false;
    }
    return true;
}
