/* One level ring of impulse responses from a SOFA file (AES69). */
#ifndef ACQUIRE_SOFA_H
#define ACQUIRE_SOFA_H

#include "acquire/manifest.h"

struct sofa_ring {
    double elevation_deg, distance_m;
    size_t measurements; /* in the whole file */
};

/* By its extension. */
bool sofa_is_named(const char *path);

/* Fills a manifest whose rows hold their responses. Azimuths are SOFA's: as the listener sees them, counter-clockwise
 * from the front. The ring is the one nearest to the horizon; of several there, the fullest and then the widest.
 * Borrows path. Release the manifest also after a failure. */
bool sofa_read(const char *path, struct manifest *manifest, struct sofa_ring *ring, struct error *err);

#endif
