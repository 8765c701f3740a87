#include "core/channel_layout.h"

#include "core/limits.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LIMIT_CHANNELS == 64, "a set of channels is one 64-bit mask");

static uint64_t channels_from_to(int first, int last)
{
    return UINT64_MAX >> (LIMIT_CHANNELS - 1 - last) & UINT64_MAX << first;
}

struct channel_layout channel_layout_all(int channels)
{
    return (struct channel_layout){channels, channels_from_to(0, channels - 1)};
}

bool channel_layout_choose(int offered, uint64_t chosen, struct channel_layout *layout, struct error *err)
{
    const uint64_t absent = chosen & ~channel_layout_all(offered).kept;
    *layout = (struct channel_layout){offered, chosen};
    return !absent ||
           error_set(err, "it has no channel %d: it has %d, counted from 0", __builtin_ctzll(absent), offered);
}

bool channel_layout_is_valid(struct channel_layout layout)
{
    return layout.offered >= 1 && layout.offered <= LIMIT_CHANNELS && layout.kept &&
           !(layout.kept & ~channel_layout_all(layout.offered).kept);
}

int channel_layout_count(struct channel_layout layout)
{
    return __builtin_popcountll(layout.kept);
}

int channel_layout_channel(struct channel_layout layout, int index)
{
    while (index--)
        layout.kept &= layout.kept - 1;
    return __builtin_ctzll(layout.kept);
}

uint64_t channel_layout_places(struct channel_layout layout, uint64_t device_channels)
{
    uint64_t places = 0;
    for (int index = 0; index < channel_layout_count(layout); index++)
        places |= (device_channels >> channel_layout_channel(layout, index) & 1) << index;
    return places;
}

struct channel_layout channel_layout_part(struct channel_layout layout, uint64_t places)
{
    struct channel_layout part = {layout.offered, 0};
    for (int index = 0; index < channel_layout_count(layout); index++)
        part.kept |= (places >> index & 1) << channel_layout_channel(layout, index);
    return part;
}

bool channel_layouts_agree(struct channel_layout a, struct channel_layout b)
{
    return (a.offered == b.offered && a.kept == b.kept) ||
           (channel_layout_count(a) == 1 && channel_layout_count(b) == 1);
}

const char *channel_layout_text(struct channel_layout layout, char room[CHANNEL_TEXT_BYTES])
{
    char list[CHANNEL_TEXT_BYTES];
    snprintf(room, CHANNEL_TEXT_BYTES, "channel%s %.130s of %d", channel_layout_count(layout) == 1 ? "" : "s",
             channel_list_text(layout.kept, list), layout.offered);
    return room;
}

/* Moves the text past the number and the blanks around it. -1 if there is none, or it is too large. */
static int read_channel(const char **text)
{
    const char *start = *text + strspn(*text, " ");
    char *end;
    const long channel = strtol(start, &end, 10);
    *text = end + strspn(end, " ");
    return isdigit((unsigned char)*start) && channel < LIMIT_CHANNELS ? (int)channel : -1;
}

bool channel_list_read(const char *text, uint64_t *channels)
{
    for (*channels = 0;; text += *text == ',') {
        const int first = read_channel(&text);
        int last = first;
        if (*text == '-') {
            text++;
            last = read_channel(&text);
        }
        if (first < 0 || last < first)
            return false;
        *channels |= channels_from_to(first, last);
        if (!*text)
            return true;
    }
}

const char *channel_list_text(uint64_t channels, char room[CHANNEL_TEXT_BYTES])
{
    *room = '\0';
    for (size_t length = 0; channels; length = strlen(room)) {
        const int first = __builtin_ctzll(channels);
        int last = first;
        while (last + 1 < LIMIT_CHANNELS && channels >> (last + 1) & 1)
            last++;
        length += (size_t)snprintf(room + length, CHANNEL_TEXT_BYTES - length, "%s%d", length ? "," : "", first);
        if (last > first)
            snprintf(room + length, CHANNEL_TEXT_BYTES - length, "-%d", last);
        channels &= ~channels_from_to(first, last);
    }
    return room;
}
