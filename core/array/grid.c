#include "core/array/grid.h"

#include "core/angle.h"
#include "core/array/odds.h"

struct ring {
    double spread;
    size_t places;
};

static const struct ring half_sphere[] = {{1, 90}, {0.84, 60}, {0.62, 32}, {0.32, 9}, {0, 1}};
static const struct ring circle[] = {{1, GRID_PLACES}};

enum { RUN = 32 }; /* of places, whose sums stay in registers */

/* The real part; the imaginary one lies a run further on. */
static float *response_of(const struct grid *grid, size_t bin, size_t place, size_t channel)
{
    return grid->responses + ((bin * GRID_PLACES + place / RUN * RUN) * grid->channels + channel * RUN) * 2 +
           place % RUN;
}

bool grid_build(struct pool *pool, const struct array_model *model, struct grid *grid, struct error *err)
{
    const struct ring *ring = model->header->line ? circle : half_sphere;
    *grid = (struct grid){model->channels, .level_places = ring->places};
    grid->responses = POOL_NEW(pool, float, ARRAY_BINS * model->channels * 2 * GRID_PLACES);
    if (!pool_ok(pool, err))
        return false;
    for (size_t place = 0; place < GRID_PLACES; ring++)
        for (size_t i = 0; i < ring->places; i++, place++) {
            struct channel_spectra response;
            grid->directions[place] = (struct direction){360.0 * (double)i / (double)ring->places, ring->spread};
            response_white(model, grid->directions[place], &response);
            for (size_t k = 0; k < ARRAY_BINS; k++)
                for (size_t m = 0; m < grid->channels; m++) {
                    response_of(grid, k, place, m)[0] = response.re[m][k];
                    response_of(grid, k, place, m)[RUN] = response.im[m][k];
                }
        }
    return true;
}

float grid_level_tally(const struct grid *grid, const float *tally, double azimuth_deg)
{
    const double place = angle_from(0, azimuth_deg) / 360 * (double)grid->level_places;
    const float before = tally[(size_t)place % grid->level_places],
                after = tally[((size_t)place + 1) % grid->level_places];
    return before + (float)(place - floor(place)) * (after - before);
}

VECTORISED void grid_odds(const struct grid *grid, size_t bin, const float *x, float *odds)
{
    const struct odds_shape shape = odds_shape_of(grid->channels);
    const float *a = response_of(grid, bin, 0, 0);
    for (size_t first = 0; first < GRID_PLACES; first += RUN) {
        float re[RUN] = {0}, im[RUN] = {0};
        for (size_t m = 0; m < grid->channels; m++, a += 2 * RUN) {
            const float x_re = x[m], x_im = x[grid->channels + m];
#pragma omp simd
            for (size_t i = 0; i < RUN; i++) {
                re[i] = re[i] + a[i] * x_re + a[RUN + i] * x_im;
                im[i] = im[i] + a[i] * x_im - a[RUN + i] * x_re;
            }
        }
#pragma omp simd
        for (size_t i = 0; i < RUN; i++)
            odds[first + i] = odds_of(shape, re[i] * re[i] + im[i] * im[i]);
    }
}
