/* Prints train/place/constants.h: how the intrinsic distances between clouds err, in simulated rooms.
 *
 * Usage: gaps STORE   where STORE is a scratch file, which is made and removed for each room */
#include "core/angle.h"
#include "core/quantile.h"
#include "sim/simulated_sweep.h"
#include "train/cue_trainer.h"

#include <err.h>
#include <stdio.h>
#include <unistd.h>

enum { ROOMS = 24, FIRST_SEED = 11, STEP_DEG = 2, CLOUDS = 360 / STEP_DEG };

static void measure_room(struct pool *pool, uint64_t seed, const char *path, struct separations *separations)
{
    struct simulated_rig_config config = simulated_rig_defaults(seed, SIMULATED_SWEEP_RATE_HZ);
    config.radius_m = 1 + (double)(seed % 3) / 2;
    const struct simulated_plan plan = {STEP_DEG, CLOUDS, .passes = 4, .frames = SIMULATED_SWEEP_RATE_HZ};
    struct error error;
    struct corpus corpus;
    struct cue_metric metric;
    struct simulated_rig *rig = simulated_rig_create(&config, &error);
    struct store *store = rig ? store_open(path, STORE_CREATE, &error) : NULL;
    if (!store || !simulated_sweep(rig, store, plan, NULL, &error) ||
        !corpus_read(pool, store, NULL, NULL, &corpus, &error) ||
        !ripple_trainer_measure(corpus.trainers[TRAINER_RIPPLE], pool, &corpus, &(struct suspects){.pool = pool},
                                &metric, &error))
        errx(1, "%s", error.message);
    *separations = metric.separations;
    corpus_end(&corpus);
    store_close(store);
    simulated_rig_destroy(rig);
    unlink(path);
}

/* The mean square of the gaps' errors, less what their noise explains. The pivots set the scale, so lengths count
 * against the room's median. */
static double mean_square_error(const struct separations *separations)
{
    double lengths_m[CLOUDS], squares = 0;
    for (size_t n = 0; n < CLOUDS; n++)
        lengths_m[n] = separation_between(separations, n, (n + 1) % CLOUDS).length_m;
    const double usual_m = quantile(lengths_m, CLOUDS, 0.5);
    for (size_t n = 0; n < CLOUDS; n++) {
        const struct separation gap = separation_between(separations, n, (n + 1) % CLOUDS);
        squares += pow(gap.length_m - usual_m, 2) - gap.variance_m2;
    }
    return squares / (CLOUDS * usual_m * usual_m);
}

int main(int argc, char **argv)
{
    if (argc != 2 || access(argv[1], F_OK) == 0)
        errx(2, "expected the name of a store that does not exist");
    double squares = 0;
    for (uint64_t seed = FIRST_SEED; seed < FIRST_SEED + ROOMS; seed++) {
        struct pool pool = {0};
        struct separations separations;
        measure_room(&pool, seed, argv[1], &separations);
        squares += mean_square_error(&separations) / ROOMS;
        pool_release(&pool);
    }
    printf("/* How intrinsic distances err, as shares of the true length. fit/gaps.c writes this, from %d rooms. */\n"
           "#ifndef TRAIN_PLACE_CONSTANTS_H\n#define TRAIN_PLACE_CONSTANTS_H\n\n"
           "/* The deviation of a gap between neighbours, besides its noise. */\n#define GAP_ERROR %.3f\n\n#endif\n",
           ROOMS, sqrt(fmax(squares, 0)));
    return 0;
}
