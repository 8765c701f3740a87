#include "sound/format/origin.h"

#include "core/limits.h"
#include "core/memory.h"
#include "sound/format/chunked.h"
#include "sound/format/mpeg.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define BARE_FORM "-f s16le -ar 16000 -ac 1" /* for ffmpeg, of samples without a header */

bool origin_refuse_as_truncated(const struct sound_origin *origin, size_t frames, struct error *err)
{
    return error_set(err, "%s is truncated: it ends after %.3f s, before its header says", origin->name,
                     (double)frames / origin->info.samplerate);
}

bool origin_refuse_as_joined(const struct sound_origin *origin, struct error *err)
{
    return error_set(err, "%s is several files joined byte by byte; give them one at a time, or join them with sox",
                     origin->name);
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

bool origin_advise_conversion(const struct sound_origin *origin, const char *options, struct error *err)
{
    const size_t used = strlen(err->message);
    FILE *message = fmemopen(err->message + used, sizeof err->message - used, "w");
    if (!message)
        return false;
    if (origin_is_file(origin) && access(origin->name, F_OK) == 0) {
        fprintf(message, ". To convert it: ffmpeg %s-i", options);
        quote(origin->name, "", message);
        quote(origin->name, ".wav", message);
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

bool origin_refuse_as_unreadable(const struct sound_origin *origin, const char *cause, struct error *err)
{
    if (is_named_as_bare(origin->name)) {
        error_set(err, "%s has no header, so give ffmpeg its own encoding, rate and channels in place of those here",
                  origin->name);
        return origin_advise_conversion(origin, BARE_FORM " ", err);
    }
    const size_t length = strlen(cause);
    error_set(err,
              "%s is not a sound file that can be read (%.*s). If it is samples without a header, give ffmpeg "
              "their form before -i, as in " BARE_FORM,
              origin->name, (int)length - (length && cause[length - 1] == '.'), cause);
    return origin_advise_conversion(origin, "", err);
}

static bool read_header(struct sound_origin *origin, struct error *err)
{
    struct stat *status = &origin->status;
    if (origin->descriptor < 0 || fstat(origin->descriptor, status) != 0)
        return error_set_errno(err, "%s", origin->name);
    if (S_ISDIR(status->st_mode) || (S_ISCHR(status->st_mode) && isatty(origin->descriptor)))
        return error_set(err, "%s is a %s, not a sound file", origin->name,
                         S_ISDIR(status->st_mode) ? "folder" : "terminal");
    if (origin_is_file(origin) && status->st_size == 0)
        return error_set(err, "%s is empty", origin->name);
    if (origin_is_file(origin))
        lseek(origin->descriptor, 0, SEEK_SET); /* standard input may have been read before */
    else if (mpeg_is_coming(origin->descriptor))
        return mpeg_open_pipe(origin, err);
    /* libsndfile gets a copy, since it closes the descriptor when it fails. */
    const int copy = fcntl(origin->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_set_errno(err, "%s", origin->name);
    origin->header = sf_open_fd(copy, SFM_READ, &origin->info, SF_TRUE);
    if (origin->header)
        return true;
    if (!origin_is_file(origin))
        return origin_refuse_as_unreadable(origin, "it is empty, or not of a format that a pipe can carry", err);
    return chunked_is_joined(origin->descriptor) ? origin_refuse_as_joined(origin, err)
                                                 : origin_refuse_as_unreadable(origin, sf_strerror(NULL), err);
}

static bool check_header(const struct sound_origin *origin, struct error *err)
{
    const SF_INFO *info = &origin->info;
    if (info->samplerate < LIMIT_LOWEST_RATE_HZ || info->samplerate > LIMIT_HIGHEST_RATE_HZ)
        return error_set(err, "%s has a rate of %d Hz; it must be %d to %d Hz", origin->name, info->samplerate,
                         LIMIT_LOWEST_RATE_HZ, LIMIT_HIGHEST_RATE_HZ);
    return info->channels <= LIMIT_CHANNELS ||
           error_set(err, "%s has %d channels; the limit is %d", origin->name, info->channels, LIMIT_CHANNELS);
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

bool origin_open(struct sound_origin *origin, const char *path, struct error *err)
{
    const bool standard = strcmp(path, "-") == 0;
    origin->name = standard ? "standard input" : path;
    origin->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (!read_header(origin, err) || !check_header(origin, err))
        return false;
    const sf_count_t frames = origin->info.frames;
    origin->family = family_of(origin->info.format);
    origin->part = (struct file_part){origin->header, .frames_left = frames, .length_is_known = is_a_length(frames)};
    origin->frames = origin_is_file(origin) && is_a_length(frames) ? (size_t)frames : 0;
    return !origin->family->begin || origin->family->begin(origin, err);
}

static void end_part(struct sound_origin *origin)
{
    if (origin->part.file && origin->part.file != origin->header)
        sf_close(origin->part.file);
    origin->part.file = NULL;
}

void origin_close(struct sound_origin *origin)
{
    if (origin->family && origin->family->close)
        origin->family->close(origin);
    end_part(origin);
    if (origin->header)
        sf_close(origin->header);
    if (origin->descriptor >= 0)
        close(origin->descriptor);
}

bool origin_check_part(const struct sound_origin *origin, long rate_hz, int channels, struct error *err)
{
    if (rate_hz == origin->info.samplerate && channels == origin->info.channels)
        return true;
    error_set(err, "%s changes after %.3f s from %d Hz and %d channel%s to %ld Hz and %d", origin->name,
              (double)origin->frames_read / origin->info.samplerate, origin->info.samplerate, origin->info.channels,
              origin->info.channels == 1 ? "" : "s", rate_hz, channels);
    return origin_advise_conversion(origin, "", err);
}

bool origin_begin_part(struct sound_origin *origin, struct byte_span span, SF_INFO info, struct error *err)
{
    end_part(origin);
    struct file_part *part = &origin->part;
    part->span = span;
    part->span.descriptor = origin->descriptor;
    part->file = span_open(&part->span, &info);
    if (!part->file) {
        error_set(err, "%s cannot be read past %.3f s (%s)", origin->name,
                  (double)origin->frames_read / origin->info.samplerate, sf_strerror(NULL));
        return origin_advise_conversion(origin, "", err);
    }
    part->frames_left = info.frames;
    part->length_is_known = is_a_length(info.frames);
    return origin_check_part(origin, info.samplerate, info.channels, err);
}

bool origin_check_pipe_ended(const struct sound_origin *origin, struct error *err)
{
    if (!read_fully(origin->descriptor, &(char){0}, 1))
        return true;
    error_set(err, "%s goes on after the first %.3f s, which are all that can be read of it from a pipe; name the file",
              origin->name, (double)origin->frames_read / origin->info.samplerate);
    return origin_advise_conversion(origin, "", err);
}

/* Asks for no more than the part holds, since libsndfile would take the excess from a pipe and drop it. */
static bool read_part(struct sound_origin *origin, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    struct file_part *part = &origin->part;
    const sf_count_t asked = MIN((sf_count_t)wanted, part->frames_left);
    const sf_count_t frames = sf_readf_float(part->file, interleaved, asked);
    if (part->span.failure || sf_error(part->file) != SF_ERR_NO_ERROR)
        return error_set(err, "%s is damaged or truncated (%s)", origin->name,
                         part->span.failure ? strerror(part->span.failure) : sf_strerror(part->file));
    *got = (size_t)frames;
    origin->frames_read += *got;
    part->frames_left -= frames;
    if (*got == wanted)
        return true;
    if (part->frames_left && part->length_is_known)
        return origin_refuse_as_truncated(origin, origin->frames_read, err);
    const struct file_part ended = *part;
    end_part(origin);
    return !origin->family->go_on || origin->family->go_on(origin, ended, err);
}

bool origin_read(struct sound_origin *origin, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    *got = 0;
    if (origin->decoder)
        return origin->family->read(origin, interleaved, wanted, got, err);
    for (size_t frames = 0; *got < wanted && origin->part.file; *got += frames)
        if (!read_part(origin, interleaved + *got * (size_t)origin->info.channels, wanted - *got, &frames, err))
            return false;
    return true;
}

bool origin_seek(struct sound_origin *origin, size_t frame)
{
    if (frame >= origin->frames)
        return false;
    if (origin->decoder ? !origin->family->seek(origin, frame)
                        : !origin->part.file || !origin->info.seekable ||
                              sf_seek(origin->part.file, (sf_count_t)frame, SEEK_SET) < 0)
        return false;
    origin->frames_read = frame;
    origin->part.frames_left = (sf_count_t)(origin->frames - frame);
    return true;
}
