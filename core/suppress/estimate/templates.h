/* The transients' spectra, from a recording's events (the NL paper, IV-A). Each event's estimated spectrogram is
 * aligned at its peak and filtered on the events' graph, and its loud rows join the dictionary. */
#ifndef CORE_SUPPRESS_ESTIMATE_TEMPLATES_H
#define CORE_SUPPRESS_ESTIMATE_TEMPLATES_H

#include "core/suppress/detect/kinds.h"
#include "core/suppress/estimate/separation.h"

enum template_filter {
    TEMPLATES_AS_HEARD,
    TEMPLATES_NONLOCAL,  /* amid speech: what that hides of an event comes from others of its kind */
    TEMPLATES_PROJECTED, /* heard alone: the graph filter keeps what the events have in common */
};

/* Fills up to half of the dictionary from one or more events. */
bool templates_learn(const struct separated_sound *separation, const struct kinds *kinds, enum template_filter filter,
                     struct dictionary *dictionary, struct error *err);

#endif
