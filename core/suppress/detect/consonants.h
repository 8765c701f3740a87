/* The release of a t, d or k sounds much like a faint click. So a faint transient in or just after speech is given
 * back to the speech, unless plainer ones have lately shown that transients are about. Nothing allocates. */
#ifndef CORE_SUPPRESS_DETECT_CONSONANTS_H
#define CORE_SUPPRESS_DETECT_CONSONANTS_H

#include "core/suppress/estimate/network.h"

struct consonant_guard {
    struct bands bands;
    float loudest_speech; /* energy, lately */
    size_t rows_since_speech, rows_since_plain;
    float plain_events; /* a count that fades */
};

/* With expected set, as when there are examples, it starts as if plain transients had just been heard. */
void consonant_guard_init(struct consonant_guard *guard, bool expected);

/* Takes the next row, and may change its shares. */
void consonant_guard_apply(struct consonant_guard *guard, const float *power, struct shares *shares);

#endif
