#include "sound/format/mpeg.h"

#include "core/memory.h"

#include <fcntl.h>
#include <mpg123.h>
#include <sys/socket.h>
#include <unistd.h>

/* Bare samples often start as a frame does, and a search for further frames finds some, each of another format. */
static bool is_proven(const struct sound_origin *origin)
{
    return origin->frames_read > (size_t)origin->info.samplerate / 4;
}

static bool fail(const struct sound_origin *origin, struct error *err)
{
    if (!is_proven(origin))
        return origin_refuse_as_unreadable(origin, "it only starts like MP3", err);
    error_set(err, "%s is damaged after %.3f s (%s)", origin->name,
              (double)origin->frames_read / origin->info.samplerate, mpg123_strerror(origin->decoder));
    return origin_advise_conversion(origin, "", err);
}

static bool open_decoder(struct sound_origin *origin, long *rate_hz, int *channels, struct error *err)
{
    mpg123_handle *decoder = origin->decoder = mpg123_new(NULL, NULL);
    if (!decoder)
        return error_set(err, "out of memory");
    mpg123_param(decoder, MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT, 0);
    mpg123_param(decoder, MPG123_RESYNC_LIMIT, -1, 0);
    return (mpg123_open_fd(decoder, origin->descriptor) == MPG123_OK &&
            mpg123_getformat(decoder, rate_hz, channels, NULL) == MPG123_OK) ||
           fail(origin, err);
}

bool mpeg_is_coming(int pipe)
{
    unsigned char first[2] = "";
    int copy[2];
    if (recv(pipe, first, sizeof first, MSG_PEEK) < 0 && pipe2(copy, O_CLOEXEC) == 0) {
        const ssize_t count = tee(pipe, copy[1], sizeof first, 0);
        read_fully(copy[0], first, (size_t)MAX(count, 0));
        close(copy[0]);
        close(copy[1]);
    }
    return first[0] == 'I' || (first[0] == 0xff && (first[1] & 0x06)); /* "ID3", or a frame of one of the layers */
}

bool mpeg_open_pipe(struct sound_origin *origin, struct error *err)
{
    long rate_hz;
    int channels;
    origin->family = &mpeg_family;
    if (!open_decoder(origin, &rate_hz, &channels, err))
        return false;
    origin->info = (SF_INFO){.samplerate = (int)rate_hz, channels, SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III};
    return true;
}

static bool begin(struct sound_origin *origin, struct error *err)
{
    if (origin->decoder)
        return true;
    lseek(origin->descriptor, 0, SEEK_SET);
    if (!open_decoder(origin, NULL, NULL, err))
        return false;
    if (mpg123_scan(origin->decoder) != MPG123_OK)
        return fail(origin, err);
    origin->frames = (size_t)MAX(mpg123_length(origin->decoder), 0);
    return true;
}

static bool check_format(const struct sound_origin *origin, struct error *err)
{
    long rate_hz;
    int channels;
    if (mpg123_getformat(origin->decoder, &rate_hz, &channels, NULL) != MPG123_OK)
        return fail(origin, err);
    return origin_check_part(origin, rate_hz, channels, err) || (!is_proven(origin) && fail(origin, err));
}

static bool read_frames(struct sound_origin *origin, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    const size_t channels = (size_t)origin->info.channels, frame_bytes = channels * sizeof(float);
    int result = MPG123_OK;
    while (*got < wanted && result == MPG123_OK) {
        size_t bytes = 0;
        result = mpg123_read(origin->decoder, interleaved + *got * channels, (wanted - *got) * frame_bytes, &bytes);
        *got += bytes / frame_bytes;
        origin->frames_read += bytes / frame_bytes;
        if (result == MPG123_NEW_FORMAT && !check_format(origin, err))
            return false;
        result = result == MPG123_NEW_FORMAT ? MPG123_OK : result;
    }
    /* Sound that is cut within a frame ends with an error, when no byte is left. */
    return result == MPG123_OK || result == MPG123_DONE || (origin->frames && origin->frames_read >= origin->frames) ||
           (!origin->frames && !read_fully(origin->descriptor, &(char){0}, 1)) || fail(origin, err);
}

static bool seek(struct sound_origin *origin, size_t frame)
{
    return mpg123_seek(origin->decoder, (off_t)frame, SEEK_SET) == (off_t)frame;
}

static void close_decoder(struct sound_origin *origin)
{
    mpg123_delete(origin->decoder);
}

const struct family mpeg_family = {.begin = begin,
                                   .read = read_frames,
                                   .seek = seek,
                                   .close = close_decoder,
                                   .extras = "any picture, chapter or rare tag"};
