#include "locate/channel_picker.h"

bool channel_picker_start(struct channel_picker *picker, struct channel_layout calibrated, struct channel_layout heard,
                          struct error *err)
{
    const int wanted = channel_layout_count(calibrated), count = channel_layout_count(heard);
    const bool same_device = heard.offered == calibrated.offered;
    *picker = (struct channel_picker){count == 1 ? 1 : wanted, .levels = {.channels = count}};
    if (same_device && !(calibrated.kept & ~heard.kept))
        picker->kept = channel_layout_places(heard, calibrated.kept);
    else if (count == 1 || (count == wanted && !same_device))
        picker->kept = channel_layout_all(count).kept;
    if (picker->kept || wanted == 1)
        return true;
    char has[CHANNEL_TEXT_BYTES], needs[CHANNEL_TEXT_BYTES];
    return error_set(err,
                     "it gives %s, but the model was calibrated with %s; choose those, or a single one, with --channel",
                     channel_layout_text(heard, has), channel_layout_text(calibrated, needs));
}

struct sound channel_picker_pick(struct channel_picker *picker, struct sound block, float *room)
{
    if (picker->kept)
        return sound_keep_channels(block, picker->kept, room);
    channel_levels_add(&picker->levels, block.samples, block.frames);
    return sound_keep_channels(block, UINT64_C(1) << channel_levels_first_live(&picker->levels), room);
}
