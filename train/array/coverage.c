#include "train/array/coverage.h"

#include "core/angle.h"
#include "train/cue_trainer.h"

#include <string.h>

static bool count_takes(struct pool *pool, const struct corpus *corpus, struct cue_trainer *placer, size_t *takes,
                        struct error *err)
{
    double *label_deg = POOL_NEW(pool, double, corpus->cloud_count);
    struct cloud_place *places = POOL_NEW(pool, struct cloud_place, corpus->cloud_count);
    struct graph graph;
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; n < corpus->cloud_count; n++) {
        label_deg[n] = corpus->clouds[n].label_deg;
        places[n].azimuth_deg = NAN;
    }
    /* A walk that is refused for being thin has its places all the same. */
    bool any = placer->kind->place(placer, pool, label_deg, places, &graph, err);
    memset(takes, 0, WALK_COVERAGE_SECTORS * sizeof *takes);
    for (size_t n = 0; n < corpus->cloud_count; n++)
        if (isnan(label_deg[n]) && !isnan(places[n].azimuth_deg)) {
            const long sector = lround(angle_from(0, places[n].azimuth_deg) / 360 * WALK_COVERAGE_SECTORS);
            takes[sector % WALK_COVERAGE_SECTORS] += corpus->clouds[n].takes;
            any = true;
        }
    return any;
}

bool walk_coverage(struct store *store, size_t takes[WALK_COVERAGE_SECTORS], struct error *err)
{
    struct pool pool = {0};
    struct cue_trainers trainers = {0};
    struct corpus corpus;
    const bool ok = corpus_read(&pool, store, NULL, &trainers, &corpus, err) &&
                    count_takes(&pool, &corpus, cue_trainers_placer(&trainers), takes, err);
    cue_trainers_end(&trainers);
    pool_release(&pool);
    return ok;
}
