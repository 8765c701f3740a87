/* A room of a few hundred echoes whose delays change with azimuth, and its model, made without the trainer. */
#ifndef TESTS_CORE_RIPPLE_ROOM_H
#define TESTS_CORE_RIPPLE_ROOM_H

#include "core/angle.h"
#include "core/random.h"
#include "core/ripple/observation.h"
#include "core/vector.h"
#include "tests/check.h"

#include <complex.h>

enum { ROOM_CLASSES = 90, ROOM_ECHOES = 200 };

static const double ROOM_SPACING_DEG = 0.3;
static const float ROOM_NOISE = 0.15F, ROOM_UNKNOWN = 0.05F;

struct room {
    struct pool pool;
    struct ripple_model model;
};

/* Each echo is a cosine in the ripple. Its delay changes as a path does from a 2 m arm to a wall in some direction. */
static void room_ripple(double azimuth_deg, double stretch, float gain, struct spectrum *spectrum)
{
    struct random random = {1};
    for (size_t echo = 0; echo < ROOM_ECHOES; echo++) {
        const double delay_s =
            random_uniform(&random, 0.004, 0.09) + random_uniform(&random, -2, 2) / 343 * azimuth_deg * RAD_PER_DEG;
        const double complex turn =
            cexp(2 * M_PI * I * delay_s / (1 + stretch) * CUE_RATE_HZ / SPECTRUM_WINDOW_FRAMES / SPECTRUM_OVERSAMPLING);
        double complex phase = gain * sqrt(2. / ROOM_ECHOES);
        for (size_t k = 0; k < COUNT_OF(spectrum->ripple); k++, phase *= turn)
            spectrum->ripple[k] += (float)creal(phase);
    }
    spectrum->seconds = 1;
}

static void room_add_noise(struct random *random, float deviation, struct spectrum *spectrum)
{
    float noise[SPECTRUM_BINS];
    random_noise(random, deviation, noise, SPECTRUM_BINS);
    for (size_t k = 0; k < COUNT_OF(spectrum->ripple); k++)
        spectrum->ripple[k] += noise[k / SPECTRUM_OVERSAMPLING];
}

static void room_observe(const struct room *room, const struct spectrum *spectrum, double bandwidth_hz,
                         struct observation *observation)
{
    observation_start(observation, &room->model, spectrum, bandwidth_hz, 0);
}

static void room_fill_class(struct room *room, size_t index)
{
    struct ripple_model *model = &room->model;
    struct spectrum spectrum = {0};
    struct observation clean;
    room_ripple((double)index * ROOM_SPACING_DEG, 0, 1, &spectrum);
    room_observe(room, &spectrum, CUE_RATE_HZ, &clean);
    for (size_t d = 0; d < model->header->sizes.dimensions; d++)
        ripple_model_mean(model, index)[d] = (int16_t)lroundf(clean.values[d] * RIPPLE_MEAN_UNIT);
    for (size_t c = 0; c < CELLS; c++) {
        matrix_row(model->class_energies, index)[c] = clean.energies[c];
        matrix_row(model->class_variances, index)[c] = ROOM_UNKNOWN;
    }
    model->classes[index] = (struct ripple_class){.step_deg = 2, .coherent_deg_hz = 3000};
}

static int room_create(void **state)
{
    static struct room room;
    struct error err;
    struct ripple_cell cells[CELLS];
    for (uint32_t c = 0; c < CELLS; c++)
        cells[c] = (struct ripple_cell){c, 1, ROOM_NOISE};
    assert_ok(ripple_model_create(&room.pool, (struct ripple_sizes){CELLS, .classes = ROOM_CLASSES}, cells, &room.model,
                                  &err),
              &err);
    struct ripple_header *header = room.model.header;
    header->spacing_deg = ROOM_SPACING_DEG;
    header->take_seconds = header->usual_fit = header->sigma_gain = 1;
    header->least_strength = 2;
    header->clean_share = 0.5;
    for (size_t i = 0; i < FEATURES; i++)
        room.model.scale[i] = 1;
    for (size_t i = 0; i < ROOM_CLASSES; i++)
        room_fill_class(&room, i);
    *state = &room;
    return 0;
}

static int room_destroy(void **state)
{
    struct room *room = *state;
    pool_release(&room->pool);
    return 0;
}

#endif
