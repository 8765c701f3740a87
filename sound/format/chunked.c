#include "sound/format/chunked.h"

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
    SLACK_BYTES = 256,    /* some writers count the header into the length of the sound */
    TAIL_BYTES = 1 << 15, /* searched for chunks when the header cannot say where they start */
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

static off_t frame_bytes(const struct sound_origin *origin)
{
    return (off_t)sample_bytes(origin->info.format & SF_FORMAT_SUBMASK) * origin->info.channels;
}

static int kind_of(const struct sound_origin *origin)
{
    const int kind = origin->info.format & SF_FORMAT_TYPEMASK;
    return kind == SF_FORMAT_WAVEX ? SF_FORMAT_WAV : kind;
}

static bool is_plain_wav(const struct sound_origin *origin)
{
    return kind_of(origin) == SF_FORMAT_WAV && !(origin->info.format & SF_ENDIAN_BIG);
}

/* Others, such as VOC, may have more between their samples. */
static bool has_one_stretch(const struct sound_origin *origin)
{
    const int kind = kind_of(origin);
    return frame_bytes(origin) && (kind == SF_FORMAT_WAV || kind == SF_FORMAT_RF64 || kind == SF_FORMAT_AIFF ||
                                   kind == SF_FORMAT_CAF || kind == SF_FORMAT_AU || kind == SF_FORMAT_W64);
}

static uint32_t length_at(int descriptor, off_t offset)
{
    uint32_t length = 0;
    return pread(descriptor, &length, sizeof length, offset) == sizeof length ? le32toh(length) : 0;
}

static bool is_riff_at(int descriptor, off_t offset)
{
    char id[ID_BYTES];
    return pread(descriptor, id, sizeof id, offset) == sizeof id && memcmp(id, "RIFF", sizeof id) == 0;
}

bool chunked_is_joined(int descriptor)
{
    return is_riff_at(descriptor, 0) &&
           is_riff_at(descriptor, (off_t)length_at(descriptor, ID_BYTES) + CHUNK_HEAD_BYTES);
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

static bool is_name(const unsigned char *id)
{
    for (size_t i = 0; i < ID_BYTES; i++)
        if (!isalnum(id[i]) && !(i && id[i] == ' ') && id[i] != '_')
            return false;
    return true;
}

/* The length of the chunk that starts with these bytes, or -1 if they are not a name and a length below 16 MB. */
static off_t chunk_bytes(const struct sound_origin *origin, const unsigned char *head)
{
    if (!is_name(head))
        return -1;
    uint32_t length;
    memcpy(&length, head + ID_BYTES, sizeof length);
    length = is_plain_wav(origin) || kind_of(origin) == SF_FORMAT_RF64 ? le32toh(length) : be32toh(length);
    return length >> 24 ? -1 : (off_t)length + CHUNK_HEAD_BYTES;
}

/* Whether the bytes after the samples, which may start with one of padding, are a chunk or a tag, and so no sound. */
static bool is_tail(const struct sound_origin *origin, const unsigned char *bytes, size_t count)
{
    if (count < SPAN_HELD_BYTES)
        return (off_t)count <= MAX(frame_bytes(origin) - 1, 1);
    bytes += !*bytes;
    return chunk_bytes(origin, bytes) > 0 || memcmp(bytes, "TAG", 3) == 0 || memcmp(bytes, "ID3", 3) == 0 ||
           memcmp(bytes, "APETAGEX", 8) == 0;
}

/* Where the chunks begin that run exactly to the end of the file. */
static off_t find_tail(const struct sound_origin *origin)
{
    unsigned char bytes[TAIL_BYTES];
    const off_t start = MAX(origin->status.st_size - TAIL_BYTES, origin->head_end);
    off_t tail = pread(origin->descriptor, bytes, sizeof bytes, start);
    if (tail < 0)
        return origin->status.st_size;
    for (off_t at = tail - CHUNK_HEAD_BYTES; at >= 0; at--) {
        const off_t length = chunk_bytes(origin, bytes + at);
        if (length > CHUNK_HEAD_BYTES && (at + length == tail || at + length + length % 2 == tail))
            tail = at;
    }
    return start + tail;
}

int chunked_sample_format(const struct sound_origin *origin)
{
    const bool swapped = sf_command(origin->header, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0);
    const int order = swapped == (BYTE_ORDER == LITTLE_ENDIAN) ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE;
    return SF_FORMAT_RAW | (origin->info.format & SF_FORMAT_SUBMASK) | order;
}

static bool begin_samples(struct sound_origin *origin, struct byte_span span, struct error *err)
{
    SF_INFO info = origin->info;
    info.format = chunked_sample_format(origin);
    return origin_begin_part(origin, span, info, err);
}

static bool mend_lengths(struct sound_origin *origin, struct error *err)
{
    origin->tail_start = find_tail(origin);
    origin->lengths_mended = true;
    origin->wraps = is_plain_wav(origin);
    if (!begin_samples(origin, (struct byte_span){.start = origin->head_end, .end = origin->tail_start}, err))
        return false;
    origin->frames = (size_t)origin->part.frames_left;
    return true;
}

/* Compressed samples cannot be read without a length, so there a wrong one is refused. */
static bool check_compressed(const struct sound_origin *origin, struct error *err)
{
    off_t unexplained = origin->status.st_size;
    for (SF_CHUNK_ITERATOR *at = sf_get_chunk_iterator(origin->header, NULL); at; at = sf_next_chunk_iterator(at)) {
        SF_CHUNK_INFO chunk = {.data = &(char){0}};
        sf_get_chunk_data(at, &chunk);
        if (strcmp(chunk.id, "RIFF") != 0 && sf_get_chunk_size(at, &chunk) == SF_ERR_NO_ERROR &&
            (chunk.datalen < origin->status.st_size || strcmp(chunk.id, "data") == 0))
            unexplained -= (off_t)chunk.datalen + CHUNK_HEAD_BYTES;
    }
    if (!is_plain_wav(origin) || unexplained <= SLACK_BYTES)
        return true;
    error_set(err, "%s holds %lld bytes more than its header says", origin->name, (long long)unexplained);
    return origin_advise_conversion(origin, "-ignore_length 1 ", err);
}

static bool begin(struct sound_origin *origin, struct error *err)
{
    if (!origin_is_file(origin)) {
        origin->part.length_is_known = false; /* go_on judges it */
        return (kind_of(origin) != SF_FORMAT_RF64 &&
                kind_of(origin) != SF_FORMAT_CAF) || /* libsndfile loses its place */
               error_set(err, "%s: RF64 and CAF cannot be read from a pipe; name the file, or pipe WAV", origin->name);
    }
    if (missing_bytes(origin->header) > SLACK_BYTES)
        return origin_refuse_as_truncated(origin, origin->frames, err);
    if (!has_one_stretch(origin))
        return check_compressed(origin, err);
    origin->wraps = true;
    origin->head_end = lseek(origin->descriptor, 0, SEEK_CUR);
    origin->tail_start = origin->head_end + (off_t)origin->frames * frame_bytes(origin);
    unsigned char next[SPAN_HELD_BYTES];
    const ssize_t count = pread(origin->descriptor, next, sizeof next, origin->tail_start);
    if (count < 0)
        return error_set_errno(err, "%s", origin->name);
    const bool overstated = is_plain_wav(origin) && length_at(origin->descriptor, origin->head_end - ID_BYTES) >
                                                        origin->status.st_size - origin->head_end;
    return (!overstated && is_tail(origin, next, (size_t)count)) || mend_lengths(origin, err);
}

/* What follows the samples on a pipe shows only now. */
static bool go_on(struct sound_origin *origin, struct file_part ended, struct error *err)
{
    if (origin_is_file(origin) || ended.span.piped)
        return true;
    if (ended.frames_left) {
        const double sample = (double)MAX(frame_bytes(origin), 1);
        return (double)ended.frames_left * sample <= SLACK_BYTES ||
               (double)origin->info.frames * sample >= MADE_UP_BYTES ||
               origin_refuse_as_truncated(origin, origin->frames_read, err);
    }
    struct byte_span rest = {.piped = true};
    rest.held_bytes = read_fully(origin->descriptor, rest.held, sizeof rest.held);
    if (memcmp(rest.held, "RIFF", ID_BYTES) == 0 || memcmp(rest.held, "FORM", ID_BYTES) == 0)
        return origin_refuse_as_joined(origin, err);
    if (is_tail(origin, rest.held, rest.held_bytes))
        return true;
    return has_one_stretch(origin) ? begin_samples(origin, rest, err) : origin_check_pipe_ended(origin, err);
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

static void list_extras(const struct sound_origin *origin, struct name_list *extras)
{
    if (!origin_is_file(origin)) { /* whose chunks cannot be read again */
        if (sf_command(origin->header, SFC_GET_BROADCAST_INFO, &(SF_BROADCAST_INFO){0}, sizeof(SF_BROADCAST_INFO)))
            name_list_add(extras, "the bext chunk with its timecode, and any other chunk");
        return;
    }
    for (SF_CHUNK_ITERATOR *at = sf_get_chunk_iterator(origin->header, NULL); at; at = sf_next_chunk_iterator(at))
        list_chunk(at, extras);
}

static bool put_length(FILE *output, off_t offset, off_t length)
{
    return fseeko(output, offset, SEEK_SET) == 0 && fwrite(&(uint32_t){htole32((uint32_t)length)}, 4, 1, output) == 1;
}

bool chunked_finish_wrapping(const struct sound_origin *origin, FILE *output)
{
    const off_t sound_bytes = ftello(output) - origin->head_end;
    if (origin->lengths_mended && sound_bytes % 2)
        fputc(0, output);
    if (!span_copy(origin->descriptor, origin->tail_start, origin->status.st_size, output))
        return false;
    const off_t end = ftello(output), stated_end = (off_t)length_at(origin->descriptor, ID_BYTES) + CHUNK_HEAD_BYTES;
    if (!is_riff_at(origin->descriptor, 0) ||
        (!origin->lengths_mended && stated_end >= origin->tail_start && stated_end <= end))
        return true;
    return put_length(output, ID_BYTES, end - CHUNK_HEAD_BYTES) &&
           put_length(output, origin->head_end - ID_BYTES, sound_bytes);
}

const struct family chunked_family = {.begin = begin, .go_on = go_on, .list_extras = list_extras};
