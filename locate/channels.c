#include "locate/channels.h"

#include "core/sound.h"
#include "locate/engine.h"

static uint64_t bit(int channel)
{
    return UINT64_C(1) << channel;
}

static int place_in(uint64_t channels, int channel)
{
    return channels & bit(channel) ? __builtin_popcountll(channels & (bit(channel) - 1)) : -1;
}

static int take(struct channel_plan *plan, int place)
{
    for (size_t slot = 0; slot < plan->wiring.slots; slot++)
        if (plan->taken[slot] == (size_t)place)
            return (int)slot;
    plan->taken[plan->wiring.slots] = (size_t)place;
    return (int)plan->wiring.slots++;
}

/* numbered is the set of the device's channels that the sound's own stand for. */
static void take_array(const struct array_model *array, uint64_t numbered, bool is_whole_device,
                       struct channel_plan *plan)
{
    plan->has_array = true;
    plan->wiring.may_shift = is_whole_device && plan->channels <= WIRING_MOST_SLOTS;
    for (size_t place = 0; plan->wiring.may_shift && place < plan->channels; place++)
        take(plan, (int)place);
    for (size_t m = 0; m < array->channels; m++)
        plan->wiring.home[m] = (size_t)take(plan, place_in(numbered, (int)array->header->slot[m]));
}

bool channel_plan_make(const struct model *model, const struct array_model *array, struct channel_layout heard,
                       int playback, struct channel_plan *plan, struct error *err)
{
    const struct channel_layout calibrated = model->calibration.header->layout;
    const int count = channel_layout_count(heard),
              mono = channel_layout_channel(calibrated, (int)model->calibration.header->mono_channel);
    const bool same_device =
        array ? array_is_of_device(array, calibrated.offered, heard.offered) : heard.offered == calibrated.offered;
    const uint64_t needed = array ? array_slots(array) : calibrated.kept;
    char has[CHANNEL_TEXT_BYTES], needs[CHANNEL_TEXT_BYTES];
    *plan = (struct channel_plan){(size_t)count, .mono = -1, .playback = -1, .levels.channels = count, .layout = heard};
    if (playback >= 0 && place_in(heard.kept, playback) < 0)
        return error_set(err, "it gives %s, and so no channel %d for --playback", channel_layout_text(heard, has),
                         playback);
    if (playback < 0 && array && same_device && array->header->playback_slot >= 0)
        playback = heard.kept & bit(array->header->playback_slot) ? array->header->playback_slot : -1;
    const uint64_t others = heard.kept & ~(playback < 0 ? 0 : bit(playback));
    if (!others || (same_device && playback >= 0 && needed & bit(playback) && channel_layout_count(calibrated) > 1))
        return error_set(err, "channel %d is a microphone, and so cannot be the one for --playback", playback);

    const int microphones = __builtin_popcountll(others);
    const uint64_t places = channel_layout_places(heard, others);
    uint64_t numbered = same_device && !(needed & ~others) ? heard.kept : 0;
    if (!numbered && microphones > 1 && !(places & (places + 1)) &&
        (!same_device || (array && array->header->traits & ARRAY_ANY_DEVICE)))
        numbered = microphones == channel_layout_count(calibrated) ? calibrated.kept
                   : microphones == __builtin_popcountll(needed)   ? needed
                                                                   : 0;
    if (numbered && array)
        take_array(array, numbered, heard.offered == calibrated.offered && count == heard.offered, plan);
    if (numbered & bit(mono)) {
        plan->mono = take(plan, place_in(numbered, mono));
    } else if (microphones == 1 || channel_layout_count(calibrated) == 1) {
        plan->mono = take(plan, __builtin_ctzll(places));
        plan->choices = microphones > 1 ? places : 0;
    } else if (!numbered) {
        return error_set(err, "it gives %s, but the model %s %s; choose those, or a single one, with --channel",
                         channel_layout_text(heard, has), model->id ? "was calibrated with" : "of the array needs",
                         channel_layout_text(calibrated, needs));
    }
    if (playback >= 0)
        plan->playback = take(plan, place_in(heard.kept, playback));
    return true;
}

VECTORISED void channel_plan_take(struct channel_plan *plan, const float *samples, size_t frames, float *slots)
{
    const size_t count = plan->wiring.slots;
    if (plan->choices) {
        channel_levels_add(&plan->levels, samples, frames);
        const uint64_t live = channel_levels_live(&plan->levels) & plan->choices;
        plan->taken[plan->mono] = (size_t)__builtin_ctzll(live ? live : plan->choices);
    }
    bool in_order = count == plan->channels;
    for (size_t slot = 0; slot < count; slot++)
        in_order &= plan->taken[slot] == slot;
    if (in_order)
        memcpy(slots, samples, frames * count * sizeof *slots);
    for (size_t slot = 0; !in_order && slot < count; slot++)
        for (size_t n = 0; n < frames; n++)
            slots[n * count + slot] = samples[n * plan->channels + plan->taken[slot]];
    for (size_t i = 0; i < frames * count; i++)
        slots[i] = fabsf(slots[i]) <= ENGINE_LOUDEST_SAMPLE ? slots[i] : 0;
}

int channel_plan_number(const struct channel_plan *plan, size_t capsule)
{
    return channel_layout_channel(plan->layout,
                                  (int)plan->taken[wiring_slot(&plan->wiring, plan->wiring.home[capsule])]);
}
