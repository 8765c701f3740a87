/* From a manifest and its sound files into a store. */
#ifndef ACQUIRE_IMPORT_H
#define ACQUIRE_IMPORT_H

#include "acquire/manifest.h"
#include "core/progress.h"
#include "db/sweeps.h"

struct import_result {
    size_t added, known; /* takes; known ones were in the store already */
    int64_t sweep_id;    /* the last that was added to, or 0 */
    struct training_set training;
};

/* All or nothing; the store is made if need be, once every file has been read. The takes form a new sweep, unless
 * the store has some of them already: then the manifest has grown, and the rest join those. */
bool import_takes(const char *store_path, const struct manifest *manifest, int channel, const struct progress *progress,
                  struct import_result *result, struct error *err);

#endif
