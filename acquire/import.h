/* From a manifest and its sounds into a store. */
#ifndef ACQUIRE_IMPORT_H
#define ACQUIRE_IMPORT_H

#include "acquire/manifest.h"
#include "acquire/response.h"
#include "core/progress.h"
#include "db/sweeps.h"

enum import_responses {
    RESPONSES_IF_THEY_SOUND_SO, /* by a few of the files */
    RESPONSES_YES,
    RESPONSES_NO,
};

struct import_config {
    uint64_t channels; /* the set to keep, or 0 for every live, distinct one */
    enum import_responses responses;
    const struct progress *progress;
};

/* Where the manifest has several parts, all but the counts are of the last. */
struct import_result {
    size_t added, known;        /* takes; known ones were in the store already */
    int64_t sweep_id;           /* the last that was added to, or 0 */
    enum excitation excitation; /* unless EXCITATION_OTHER, takes were rendered from the sounds */
    struct channel_layout layout;
    uint64_t dead, copies;              /* the channels that were dropped, if none were chosen */
    const struct manifest_row *odd_row; /* has another number of channels than the rest, so one of each was kept */
    struct training_set training;
};

/* The manifest's clouds must have been formed. All or nothing; the store is made if need be. The takes form a new
 * sweep, unless the store has some of them already: then the manifest has grown, and the rest join those. */
bool import_takes(const char *store_path, const struct manifest *manifest, const struct import_config *config,
                  struct import_result *result, struct error *err);

#endif
