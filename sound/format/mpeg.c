/* MP3 and its forerunners. libsndfile stops at a length that is a guess, or that of the first of several joined files.
 * libmpg123, asked directly, counts the frames and reads them all. */
#include "sound/format/reader.h"

#include "core/memory.h"

#include <fcntl.h>
#include <mpg123.h>
#include <sys/socket.h>
#include <unistd.h>

/* Bare samples often start as a frame does, and a search for further frames finds some, each of another format. */
static bool is_proven(const struct sound_reader *reader)
{
    return reader->frames_read > (size_t)reader->info.samplerate / 4;
}

static bool fail(const struct sound_reader *reader, struct error *err)
{
    if (!is_proven(reader))
        return reader_refuse_as_unreadable(reader, "it only starts like MP3", err);
    error_set(err, "%s is damaged after %.3f s (%s)", reader->name,
              (double)reader->frames_read / reader->info.samplerate, mpg123_strerror(reader->decoder));
    return reader_advise_conversion(reader, "", err);
}

static bool open_decoder(struct sound_reader *reader, long *rate_hz, int *channels, struct error *err)
{
    mpg123_handle *decoder = reader->decoder = mpg123_new(NULL, NULL);
    if (!decoder)
        return error_set(err, "out of memory");
    mpg123_param(decoder, MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT, 0);
    mpg123_param(decoder, MPG123_RESYNC_LIMIT, -1, 0);
    return (mpg123_open_fd(decoder, reader->descriptor) == MPG123_OK &&
            mpg123_getformat(decoder, rate_hz, channels, NULL) == MPG123_OK) ||
           fail(reader, err);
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

bool mpeg_open_pipe(struct sound_reader *reader, struct error *err)
{
    long rate_hz;
    int channels;
    reader->family = &mpeg_family;
    if (!open_decoder(reader, &rate_hz, &channels, err))
        return false;
    reader->info = (SF_INFO){.samplerate = (int)rate_hz, channels, SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III};
    return true;
}

static bool begin(struct sound_reader *reader, struct error *err)
{
    if (reader->decoder)
        return true;
    lseek(reader->descriptor, 0, SEEK_SET);
    if (!open_decoder(reader, NULL, NULL, err))
        return false;
    if (mpg123_scan(reader->decoder) != MPG123_OK)
        return fail(reader, err);
    reader->frames = (size_t)MAX(mpg123_length(reader->decoder), 0);
    return true;
}

static bool check_format(const struct sound_reader *reader, struct error *err)
{
    long rate_hz;
    int channels;
    if (mpg123_getformat(reader->decoder, &rate_hz, &channels, NULL) != MPG123_OK)
        return fail(reader, err);
    return reader_check_part(reader, rate_hz, channels, err) || (!is_proven(reader) && fail(reader, err));
}

bool mpeg_read(struct sound_reader *reader, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    const size_t channels = (size_t)reader->info.channels, frame_bytes = channels * sizeof(float);
    int result = MPG123_OK;
    while (*got < wanted && result == MPG123_OK) {
        size_t bytes = 0;
        result = mpg123_read(reader->decoder, interleaved + *got * channels, (wanted - *got) * frame_bytes, &bytes);
        *got += bytes / frame_bytes;
        reader->frames_read += bytes / frame_bytes;
        if (result == MPG123_NEW_FORMAT && !check_format(reader, err))
            return false;
        result = result == MPG123_NEW_FORMAT ? MPG123_OK : result;
    }
    /* Sound that is cut within a frame ends with an error, when no byte is left. */
    return result == MPG123_OK || result == MPG123_DONE || (reader->frames && reader->frames_read >= reader->frames) ||
           (!reader->frames && !read_fully(reader->descriptor, &(char){0}, 1)) || fail(reader, err);
}

const struct family mpeg_family = {.begin = begin, .extras = "any picture, chapter or rare tag"};
