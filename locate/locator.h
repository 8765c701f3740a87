/* From a sound to an estimate: the search, and the decision whether to believe it.
 * Use a locator from one thread at a time; only create allocates. */
#ifndef LOCATE_LOCATOR_H
#define LOCATE_LOCATOR_H

#include "core/ripple/search.h"
#include "locate/estimate.h"

struct locator {
    const struct model *model;
    struct search *search;
    double bandwidth_hz; /* of the sound; the caller sets it */
};

/* An estimate, with what is needed to look at the same place again. */
struct sighting {
    struct estimate estimate;
    struct peak peak;
    double stretch;
    enum emphasis emphasis;
};

/* Borrows the model. */
struct locator *locator_create(const struct model *model, struct error *err);
void locator_destroy(struct locator *locator);

/* stretch is a guess, as in search_everywhere. */
struct sighting locator_locate(struct locator *locator, const struct spectrum_sum *sound, double stretch,
                               bool thorough);

/* What a sound says of the few degrees about an earlier sighting. Its evidence is 0 if there is no sound. */
struct peak locator_revisit(struct locator *locator, const struct spectrum_sum *sound, const struct sighting *earlier);

/* Whether a sound is so much quieter than the calibration that, failing an answer, it counts as silence. */
bool locator_is_faint(const struct locator *locator, const struct spectrum_sum *sound);

#endif
