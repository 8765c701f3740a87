/* The common tags, such as title and artist. */
#include "sound/format/reader.h"

#include "core/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const struct {
    int type;
    const char *name, *id3, *keys;
} COMMON[] = {
    {SF_STR_TITLE, "title", "TIT2", ",TITLE,INAM,"},
    {SF_STR_ARTIST, "artist", "TPE1", ",ARTIST,IART,"},
    {SF_STR_ALBUM, "album", "TALB", ",ALBUM,IPRD,"},
    {SF_STR_DATE, "date", "TDRC", ",DATE,ICRD,"},
    {SF_STR_GENRE, "genre", "TCON", ",GENRE,IGNR,"},
    {SF_STR_TRACKNUMBER, "track number", "TRCK", ",TRACKNUMBER,ITRK,"},
    {SF_STR_COMMENT, "comment", "COMM", ",COMMENT,ICMT,"},
    {SF_STR_COPYRIGHT, "copyright", "TCOP", ",COPYRIGHT,ICOP,"},
    {SF_STR_LICENSE, "licence", NULL, ",LICENSE,"},
};

void name_list_add(struct name_list *list, const char *format, ...)
{
    static const char more[] = " and more";
    char name[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    for (char *at = name; *at; at++)
        *at = isprint((unsigned char)*at) ? *at : '?';
    const size_t used = strlen(list->text);
    if (strstr(list->text, name) || strstr(list->text, more))
        return;
    const bool fits = used + strlen(", ") + strlen(name) + sizeof more <= sizeof list->text;
    snprintf(list->text + used, sizeof list->text - used, "%s%s", used && fits ? ", " : "", fits ? name : more);
}

/* As UTF-8, to be freed; NULL if there is none. WAV and old ID3 tags do not say if they are that or Latin-1. */
static char *get_tag(SNDFILE *file, int type)
{
    const char *text = file ? sf_get_string(file, type) : NULL;
    if (!text || !*text)
        return NULL;
    const uint8_t *letter = (const uint8_t *)text;
    if (utf8proc_decompose(letter, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0)
        return strdup(text);
    uint8_t *unicode = calloc(2 * strlen(text) + 1, 1);
    for (uint8_t *end = unicode; unicode && *letter; letter++)
        end += utf8proc_encode_char(*letter, end);
    return (char *)unicode;
}

void tags_copy(SNDFILE *from, SNDFILE *to)
{
    for (size_t i = 0; i < COUNT_OF(COMMON); i++) {
        char *text = get_tag(from, COMMON[i].type);
        if (text)
            sf_set_string(to, COMMON[i].type, text);
        free(text);
    }
}

static void put_id3_length(size_t length, FILE *stream)
{
    for (int shift = 21; shift >= 0; shift -= 7)
        fputc((int)(length >> shift & 0x7f), stream);
}

void tags_write_id3(SNDFILE *from, FILE *stream)
{
    enum { HEAD_BYTES = 10, UTF_8 = 3 };
    const off_t start = ftello(stream);
    fwrite("ID3\4\0\0....", HEAD_BYTES, 1, stream);
    for (size_t i = 0; i < COUNT_OF(COMMON); i++) {
        char *text = COMMON[i].id3 ? get_tag(from, COMMON[i].type) : NULL;
        if (!text)
            continue;
        const size_t language_bytes = COMMON[i].type == SF_STR_COMMENT ? sizeof "und" : 0;
        fputs(COMMON[i].id3, stream);
        put_id3_length(1 + language_bytes + strlen(text), stream);
        fwrite((const char[]){0, 0, UTF_8}, 3, 1, stream);
        fwrite("und", 1, language_bytes, stream);
        fputs(text, stream);
        free(text);
    }
    fwrite((const char[HEAD_BYTES]){0}, HEAD_BYTES, 1, stream); /* padding, so that the tag is never empty */
    const off_t end = ftello(stream);
    fseeko(stream, start + HEAD_BYTES - 4, SEEK_SET);
    put_id3_length((size_t)(end - start - HEAD_BYTES), stream);
    fseeko(stream, end, SEEK_SET);
}

void tags_note_lost(SNDFILE *original, SNDFILE *copy, struct name_list *lost)
{
    for (size_t i = 0; i < COUNT_OF(COMMON); i++) {
        char *before = get_tag(original, COMMON[i].type), *after = get_tag(copy, COMMON[i].type);
        if (before && (!after || strcmp(before, after) != 0))
            name_list_add(lost, "the %s", COMMON[i].name);
        free(before);
        free(after);
    }
}

void tags_note_uncommon(const char *key, size_t key_bytes, struct name_list *uncommon)
{
    char needle[40];
    const int shown = (int)MIN(key_bytes, sizeof needle - 3);
    snprintf(needle, sizeof needle, ",%.*s,", shown, key);
    bool common = strcasestr(",ENCODER,ENCODER_OPTIONS,SOFTWARE,ISFT,", needle);
    for (size_t i = 0; i < COUNT_OF(COMMON); i++)
        common |= strcasestr(COMMON[i].keys, needle) != NULL;
    if (!common)
        name_list_add(uncommon, "the tag %.*s", shown, key);
}
