/* The array cue's fixes for some scenes:  fixes STORE|TABLE.csv FRAMES <SCENES >ROWS
 * The scenes are interleaved floats, so many frames each. A row is a struct fix_row. */
#include "core/array/cue.h"
#include "core/limits.h"
#include "locate/models.h"

#include <stdio.h>
#include <stdlib.h>

struct fix_row {
    float scene, azimuth_deg, mirror_deg, mirror_probability, sigma_deg, features[ARRAY_FEATURES];
};

static void hear_scenes(struct array_cue *cue, size_t channels, size_t steps)
{
    float samples[CUE_STEP_FRAMES * ARRAY_MOST_CHANNELS];
    for (size_t step = 0; fread(samples, sizeof(float) * channels, CUE_STEP_FRAMES, stdin) == CUE_STEP_FRAMES; step++) {
        const size_t scene = step / steps;
        struct array_fix found[ARRAY_MOST_FIXES];
        if (step % steps == 0)
            array_cue_restart(cue, cue_bandwidth_hz(CUE_RATE_HZ), ARRAY_ALL_CHANNELS);
        const size_t count = array_cue_hear(cue, samples, NULL, found);
        for (const struct array_fix *one = found; one < found + count; one++) {
            struct fix_row row = {(float)scene, (float)one->fix.azimuth_deg, (float)one->fix.mirror_deg,
                                  (float)one->fix.mirror_probability, .sigma_deg = (float)one->sigma_deg};
            memcpy(row.features, one->features, sizeof row.features);
            fwrite(&row, sizeof row, 1, stdout);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct error err;
    struct pool pool = {0};
    struct array_model array;
    struct model *model = strstr(argv[1], ".csv") ? array_model_read(argv[1], &err) : current_model_read(argv[1], &err);
    const bool opened = model && array_model_open(model_part(model, ARRAY_CUE_NAME), LIMIT_CHANNELS, &array, &err);
    struct array_cue *cue = opened ? array_cue_create(&pool, &array, &err) : NULL;
    const bool done = cue && array.channels == (size_t)model->calibration.header->layout.offered;
    if (done)
        hear_scenes(cue, array.channels, strtoul(argv[2], NULL, 10) / CUE_STEP_FRAMES);
    else
        fprintf(stderr, "%s\n", cue ? "a capsule was left out" : err.message);
    pool_release(&pool);
    model_destroy(model);
    return !done;
}
