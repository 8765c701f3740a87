#include "suppress/coincidence.h"

enum { SLOTS_PER_SECOND = 100, REACH = 3 };

bool coincidences_is_new(struct coincidences *heard, int channel, double time_s)
{
    const uint64_t own = (uint64_t)(time_s * SLOTS_PER_SECOND) + REACH, bit = UINT64_C(1) << channel;
    for (uint64_t number = own - REACH; number <= own + REACH; number++) {
        struct onset_slot *slot = &heard->ring[number % COINCIDENCE_SLOTS];
        if (slot->number == number && slot->channels && !(slot->channels & bit)) {
            slot->channels |= bit;
            return false;
        }
    }
    heard->ring[own % COINCIDENCE_SLOTS] = (struct onset_slot){own, bit};
    return true;
}
