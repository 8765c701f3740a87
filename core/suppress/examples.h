/* What is learnt from a recording of transients alone. */
#ifndef CORE_SUPPRESS_EXAMPLES_H
#define CORE_SUPPRESS_EXAMPLES_H

#include "core/suppress/detect/catalogue.h"
#include "core/suppress/estimate/separation.h"
#include "core/suppress/settings.h"

/* It does not change once it is learnt, so threads may share it. */
struct examples {
    struct separated_sound separation;
    struct dictionary dictionary; /* half full at most */
    struct catalogue catalogue;
    double spoken_s; /* that was left out */
    struct pool pool;
};

/* From one channel, at the rate of what is to be cleaned. Speech in it is left out, with the transients that it
 * touches. Fails if too few remain. */
struct examples *examples_learn(struct sound sound, enum suppress_method method, struct error *err);
void examples_destroy(struct examples *examples);

#endif
