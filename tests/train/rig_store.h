/* A store with a sweep of the simulated rig in it. */
#ifndef TESTS_TRAIN_RIG_STORE_H
#define TESTS_TRAIN_RIG_STORE_H

#include "sim/simulated_sweep.h"
#include "tests/scratch.h"

static inline struct simulated_rig *rig_store(const char *path, struct simulated_plan plan)
{
    struct error err;
    const struct simulated_rig_config config = simulated_rig_defaults(1, SIMULATED_SWEEP_RATE_HZ);
    struct simulated_rig *rig = simulated_rig_create(&config, &err);
    struct store *store = rig ? store_open(path, STORE_CREATE, &err) : NULL;
    assert_ok(store && simulated_sweep(rig, store, plan, NULL, &err), &err);
    store_close(store);
    return rig;
}

#endif
