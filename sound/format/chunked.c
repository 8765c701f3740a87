/* WAV and its relatives, in which one stretch of samples lies between chunks that describe it. */
#include "sound/format/reader.h"

#include "core/memory.h"

#include <ctype.h>
#include <endian.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ID_BYTES = 4,
    CHUNK_HEAD_BYTES = 8,
    SLACK_BYTES = 256,          /* some writers count the header into the length of the sound */
    TAIL_BYTES = 1 << 15,       /* searched for chunks when the header cannot say where they start */
    LONG_CHUNK_BYTES = 1 << 24, /* a longer one is believed only if it ends with the file */
};

/* Recorders that cannot know their length write about 2^31 or 2^32 bytes. */
static const double MADE_UP_BYTES = 0x7f000000;

size_t sample_bytes(int encoding)
{
    static const unsigned char bytes[] = {[SF_FORMAT_PCM_S8] = 1, [SF_FORMAT_PCM_U8] = 1, [SF_FORMAT_ULAW] = 1,
                                          [SF_FORMAT_ALAW] = 1,   [SF_FORMAT_PCM_16] = 2, [SF_FORMAT_PCM_24] = 3,
                                          [SF_FORMAT_PCM_32] = 4, [SF_FORMAT_FLOAT] = 4,  [SF_FORMAT_DOUBLE] = 8};
    return (size_t)encoding < COUNT_OF(bytes) ? bytes[encoding] : 0;
}

static off_t frame_bytes(const struct sound_reader *reader)
{
    return (off_t)sample_bytes(reader->info.format & SF_FORMAT_SUBMASK) * reader->info.channels;
}

static int kind_of(const struct sound_reader *reader)
{
    const int kind = reader->info.format & SF_FORMAT_TYPEMASK;
    return kind == SF_FORMAT_WAVEX ? SF_FORMAT_WAV : kind;
}

static bool is_plain_wav(const struct sound_reader *reader)
{
    return kind_of(reader) == SF_FORMAT_WAV && !(reader->info.format & SF_ENDIAN_BIG);
}

/* Others, such as VOC, may have more between their samples. */
static bool has_one_stretch(const struct sound_reader *reader)
{
    const int kind = kind_of(reader);
    return frame_bytes(reader) && (kind == SF_FORMAT_WAV || kind == SF_FORMAT_RF64 || kind == SF_FORMAT_AIFF ||
                                   kind == SF_FORMAT_CAF || kind == SF_FORMAT_AU || kind == SF_FORMAT_W64);
}

static bool is_name(const unsigned char *id)
{
    for (size_t i = 0; i < ID_BYTES; i++)
        if (!isalnum(id[i]) && !(i && id[i] == ' ') && id[i] != '_' && id[i] != '(' && id[i] != ')')
            return false;
    return true;
}

/* Such a file opens with its container's name, four bytes that vary, and four that do not, as in "RIFF....WAVE". */
bool chunked_is_joined(const struct sound_reader *reader, off_t start)
{
    const int descriptor = reader->descriptor;
    const off_t end = start + LONG_CHUNK_BYTES;
    char id[ID_BYTES + 1] = "";
    if (pread(descriptor, id, ID_BYTES, 0) != ID_BYTES || !is_name((const unsigned char *)id) ||
        !strstr("RIFF,RIFX,RF64,FORM,caff", id))
        return false;
    for (off_t at = start; (at = span_find(descriptor, at, end, id, ID_BYTES)) < end; at++)
        if (read_le32(descriptor, at + CHUNK_HEAD_BYTES) == read_le32(descriptor, CHUNK_HEAD_BYTES))
            return true;
    return false;
}

/* libsndfile shortens a file to what is there, and tells only its log: "data : 32000 (should be 1500)". */
static double missing_bytes(SNDFILE *file)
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
        const bool real = promised < MADE_UP_BYTES && strncmp(at, remark, strlen(remark)) == 0;
        return real ? promised - strtod(at + strlen(remark), NULL) : 0;
    }
    return 0;
}

/* The length of the chunk that starts with these bytes, or -1 if they are not a name and a length. */
static off_t chunk_bytes(const struct sound_reader *reader, const unsigned char *head)
{
    if (!is_name(head))
        return -1;
    uint32_t length;
    memcpy(&length, head + ID_BYTES, sizeof length);
    length = is_plain_wav(reader) || kind_of(reader) == SF_FORMAT_RF64 ? le32toh(length) : be32toh(length);
    return (off_t)length + CHUNK_HEAD_BYTES;
}

/* Whether the bytes after the samples, which may start with one of padding, are a chunk or a tag, and so no sound. next
 * has the first of them, and count is how many are known to be there. */
static bool is_tail(const struct sound_reader *reader, const unsigned char next[SPAN_HELD_BYTES], off_t count)
{
    if (count < CHUNK_HEAD_BYTES)
        return count <= MAX(frame_bytes(reader) - 1, 1);
    const unsigned char *bytes = next + !*next;
    const off_t length = chunk_bytes(reader, bytes);
    return (length > 0 && (length < LONG_CHUNK_BYTES || llabs(count - length) <= 2)) || memcmp(bytes, "TAG", 3) == 0 ||
           memcmp(bytes, "ID3", 3) == 0 || memcmp(bytes, "APETAGEX", 8) == 0;
}

/* Where the chunks begin that run exactly to the end of the file. */
static off_t find_tail(const struct sound_reader *reader)
{
    unsigned char bytes[TAIL_BYTES];
    const off_t start = MAX(reader->status.st_size - TAIL_BYTES, reader->head_end);
    off_t tail = pread(reader->descriptor, bytes, sizeof bytes, start);
    if (tail < 0)
        return reader->status.st_size;
    for (off_t at = tail - CHUNK_HEAD_BYTES; at >= 0; at--) {
        const off_t length = chunk_bytes(reader, bytes + at);
        if (length > CHUNK_HEAD_BYTES && (at + length == tail || at + length + length % 2 == tail))
            tail = at;
    }
    return start + tail;
}

int chunked_sample_format(const struct sound_reader *reader)
{
    const bool swapped = sf_command(reader->header, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0);
    const int order = swapped == (BYTE_ORDER == LITTLE_ENDIAN) ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE;
    return SF_FORMAT_RAW | (reader->info.format & SF_FORMAT_SUBMASK) | order;
}

static bool begin_samples(struct sound_reader *reader, struct byte_span span, struct error *err)
{
    SF_INFO info = reader->info;
    info.format = chunked_sample_format(reader);
    return reader_begin_part(reader, span, info, err);
}

static bool read_to_tail(struct sound_reader *reader, off_t tail_start, struct error *err)
{
    reader->tail_start = tail_start;
    if (!begin_samples(reader, (struct byte_span){.start = reader->head_end, .end = tail_start}, err))
        return false;
    reader->frames = (size_t)reader->part.frames_left;
    return true;
}

static bool mend_lengths(struct sound_reader *reader, struct error *err)
{
    reader->lengths_mended = true;
    reader->wraps = is_plain_wav(reader);
    return read_to_tail(reader, find_tail(reader), err);
}

/* libsndfile takes all that follows a W64's header for sound. If the length of the whole is true, so is that of the
 * samples. Each counts the head of its chunk, which ends with it. */
static bool begin_w64(struct sound_reader *reader, struct error *err)
{
    enum { GUID_BYTES = 16, HEAD_BYTES = 24 };
    const off_t end = reader->status.st_size, chunk = reader->head_end - HEAD_BYTES;
    const uint32_t after_bytes = (uint32_t)(end - chunk) - read_le32(reader->descriptor, chunk + GUID_BYTES);
    const bool has_tail =
        read_le32(reader->descriptor, GUID_BYTES) == (uint32_t)end && after_bytes < end - reader->head_end;
    const off_t frames = (end - after_bytes - reader->head_end) / frame_bytes(reader); /* without the padding */
    return !has_tail || read_to_tail(reader, reader->head_end + frames * frame_bytes(reader), err);
}

/* Compressed samples cannot be read without a length, so there a wrong one is refused. */
static bool check_compressed(const struct sound_reader *reader, struct error *err)
{
    off_t unexplained = reader->status.st_size;
    for (SF_CHUNK_ITERATOR *at = sf_get_chunk_iterator(reader->header, NULL); at; at = sf_next_chunk_iterator(at)) {
        SF_CHUNK_INFO chunk = {.data = &(char){0}};
        sf_get_chunk_data(at, &chunk);
        if (strcmp(chunk.id, "RIFF") != 0 && sf_get_chunk_size(at, &chunk) == SF_ERR_NO_ERROR &&
            (chunk.datalen < reader->status.st_size || strcmp(chunk.id, "data") == 0))
            unexplained -= (off_t)chunk.datalen + CHUNK_HEAD_BYTES;
    }
    if (!is_plain_wav(reader) || unexplained <= SLACK_BYTES)
        return true;
    error_set(err, "%s holds %lld bytes more than its header says", reader->name, (long long)unexplained);
    return reader_advise_conversion(reader, "-ignore_length 1 ", err);
}

static bool begin(struct sound_reader *reader, struct error *err)
{
    if (!reader_is_file(reader)) {
        reader->part.length_is_known = false; /* go_on judges it */
        return (kind_of(reader) != SF_FORMAT_RF64 &&
                kind_of(reader) != SF_FORMAT_CAF) || /* libsndfile loses its place */
               error_set(err, "%s: RF64 and CAF cannot be read from a pipe; name the file, or pipe WAV", reader->name);
    }
    if (missing_bytes(reader->header) > SLACK_BYTES)
        return reader_refuse_as_truncated(reader, reader->frames, err);
    if (!has_one_stretch(reader))
        return check_compressed(reader, err);
    reader->wraps = true;
    reader->head_end = lseek(reader->descriptor, 0, SEEK_CUR);
    reader->tail_start = reader->head_end + (off_t)reader->frames * frame_bytes(reader);
    if (kind_of(reader) == SF_FORMAT_W64)
        return begin_w64(reader, err);
    if (chunked_is_joined(reader, reader->tail_start))
        return reader_refuse_as_joined(reader, err);
    unsigned char next[SPAN_HELD_BYTES] = "";
    if (pread(reader->descriptor, next, sizeof next, reader->tail_start) < 0)
        return error_set_errno(err, "%s", reader->name);
    const bool overstated = is_plain_wav(reader) && read_le32(reader->descriptor, reader->head_end - ID_BYTES) >
                                                        reader->status.st_size - reader->head_end;
    return (!overstated && is_tail(reader, next, reader->status.st_size - reader->tail_start)) ||
           mend_lengths(reader, err);
}

/* What follows the samples on a pipe shows only now. */
static bool go_on(struct sound_reader *reader, struct file_part ended, struct error *err)
{
    if (reader_is_file(reader) || ended.span.piped)
        return true;
    if (ended.frames_left) {
        const double sample = (double)MAX(frame_bytes(reader), 1);
        return (double)ended.frames_left * sample <= SLACK_BYTES ||
               (double)reader->info.frames * sample >= MADE_UP_BYTES ||
               reader_refuse_as_truncated(reader, reader->frames_read, err);
    }
    struct byte_span rest = {.piped = true};
    rest.held_bytes = read_fully(reader->descriptor, rest.held, sizeof rest.held);
    if (memcmp(rest.held, "RIFF", ID_BYTES) == 0 || memcmp(rest.held, "FORM", ID_BYTES) == 0)
        return reader_refuse_as_joined(reader, err);
    if (is_tail(reader, rest.held, (off_t)rest.held_bytes))
        return true;
    return has_one_stretch(reader) ? begin_samples(reader, rest, err) : reader_check_pipe_ended(reader, err);
}

static void list_chunk(const SF_CHUNK_ITERATOR *at, struct name_list *extras)
{
    /* The file's structure, padding, what follows from the samples, and the chunks of the common tags. */
    static const char unremarkable[] =
        "RIFF,RIFX,RF64,ds64,fmt ,data,fact,JUNK,junk,PAD ,FLLR,PEAK,FORM,FVER,COMM,SSND,"
        "NAME,AUTH,ANNO,desc,free,peak,pakt,kuki,chan,CHAN,info";
    unsigned char bytes[4096] = "";
    SF_CHUNK_INFO chunk = {.data = bytes, .datalen = sizeof bytes};
    if (sf_get_chunk_data(at, &chunk) != SF_ERR_NO_ERROR || !is_name((const unsigned char *)chunk.id) ||
        strstr(unremarkable, chunk.id))
        return;
    if (strcmp(chunk.id, "LIST") != 0 || memcmp(bytes, "INFO", ID_BYTES) != 0) {
        name_list_add(extras, "the %s chunk%s", chunk.id, strcmp(chunk.id, "bext") == 0 ? " with its timecode" : "");
        return;
    }
    for (size_t tag = ID_BYTES; tag + CHUNK_HEAD_BYTES < sizeof bytes && bytes[tag] == 'I';) {
        uint32_t length;
        memcpy(&length, bytes + tag + ID_BYTES, sizeof length);
        tags_note_uncommon((const char *)bytes + tag, ID_BYTES, extras);
        tag += CHUNK_HEAD_BYTES + MIN((size_t)le32toh(length) + le32toh(length) % 2, sizeof bytes);
    }
}

static void list_extras(const struct sound_reader *reader, struct name_list *extras)
{
    if (!reader_is_file(reader)) { /* whose chunks cannot be read again */
        if (sf_command(reader->header, SFC_GET_BROADCAST_INFO, &(SF_BROADCAST_INFO){0}, sizeof(SF_BROADCAST_INFO)))
            name_list_add(extras, "the bext chunk with its timecode, and any other chunk");
        return;
    }
    for (SF_CHUNK_ITERATOR *at = sf_get_chunk_iterator(reader->header, NULL); at; at = sf_next_chunk_iterator(at))
        list_chunk(at, extras);
}

static bool put_length(FILE *output, off_t offset, off_t length)
{
    return fseeko(output, offset, SEEK_SET) == 0 && fwrite(&(uint32_t){htole32((uint32_t)length)}, 4, 1, output) == 1;
}

/* A WAV gets true lengths. */
static bool finish_wrapping(const struct sound_reader *reader, FILE *output, const char *output_path)
{
    (void)output_path;
    const off_t sound_bytes = ftello(output) - reader->head_end;
    if (reader->lengths_mended && sound_bytes % 2)
        fputc(0, output);
    if (!span_copy(reader->descriptor, reader->tail_start, reader->status.st_size, output))
        return false;
    const off_t end = ftello(output), stated_end = (off_t)read_le32(reader->descriptor, ID_BYTES) + CHUNK_HEAD_BYTES;
    if (span_find(reader->descriptor, 0, ID_BYTES, "RIFF", ID_BYTES) != 0 ||
        (!reader->lengths_mended && stated_end >= reader->tail_start && stated_end <= end))
        return true;
    return put_length(output, ID_BYTES, end - CHUNK_HEAD_BYTES) &&
           put_length(output, reader->head_end - ID_BYTES, sound_bytes);
}

const struct family chunked_family = {begin, go_on, list_extras, .finish_wrapping = finish_wrapping};
