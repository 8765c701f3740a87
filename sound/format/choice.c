#include "sound/format/choice.h"

#include "core/memory.h"
#include "sound/format/chunked.h"

#include <endian.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *extension;
    int format; /* libsndfile's kind of file, with the encoding if the extension names one */
} FORMATS[] = {{".wav", SF_FORMAT_WAV},   {".flac", SF_FORMAT_FLAC}, {".aiff", SF_FORMAT_AIFF},
               {".aif", SF_FORMAT_AIFF},  {".au", SF_FORMAT_AU},     {".caf", SF_FORMAT_CAF},
               {".rf64", SF_FORMAT_RF64}, {".w64", SF_FORMAT_W64},   {".ogg", SF_FORMAT_OGG},
               {".oga", SF_FORMAT_OGG},   {".mp3", SF_FORMAT_MPEG},  {".opus", SF_FORMAT_OGG | SF_FORMAT_OPUS}};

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

bool format_for_file(const char *path, struct sound_format format, bool in_place, SF_INFO *info, struct error *err)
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

SF_INFO format_for_pipe(struct sound_format format, FILE *pipe)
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

bool format_matches(const struct sound_origin *origin, const SF_INFO *info)
{
    const int compared = origin->family == &flac_family ? SF_FORMAT_TYPEMASK : SF_FORMAT_TYPEMASK | SF_FORMAT_SUBMASK;
    return origin_is_rewritable(origin) && (origin->info.format & compared) == (info->format & compared);
}

/* Above what speech is usually published at, so that encoding it once more is not heard. */
void format_set_quality(SNDFILE *file, const SF_INFO *info)
{
    const int encoding = info->format & SF_FORMAT_SUBMASK;
    double level = encoding == SF_FORMAT_MPEG_LAYER_III ? 0.2  /* LAME's -V 2 */
                   : encoding == SF_FORMAT_VORBIS       ? 0.4  /* quality 6 */
                   : encoding == SF_FORMAT_OPUS         ? 0.68 /* 86 kbit/s a channel */
                                                        : 0;
    if (level)
        sf_command(file, SFC_SET_COMPRESSION_LEVEL, &level, sizeof level);
}
