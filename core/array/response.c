#include "core/array/response.h"

#include "core/angle.h"
#include "core/vector.h"

enum { RUN = 8 };

/* Above the plane a circular harmonic of order n shrinks about as spread^n. The odd harmonics are mostly the first and
 * the even ones the second, and the opposite direction tells them apart. */
struct blend {
    size_t node; /* at or before the azimuth, */
    float past;  /* by this share of the way to the next */
    float own, opposite, centre;
};

static struct blend blend_of(struct direction direction)
{
    const double place = angle_from(0, direction.azimuth_deg) / ARRAY_NODE_DEG;
    const float odd = (float)direction.spread, even = odd * odd;
    return (struct blend){(size_t)place, (float)(place - floor(place)), (even + odd) / 2, (even - odd) / 2, 1 - even};
}

static const float *row_at(struct matrix nodes, size_t node)
{
    return matrix_row(nodes, node % ARRAY_NODES);
}

/* By Catmull and Rom's cubic, so that the slope has no kink at the nodes. */
static double blend_delay_s(struct matrix delays_s, struct blend blend, size_t channel)
{
    const double t = blend.past;
    const double cubic[] = {t * (t * (2 - t) - 1), 2 + t * t * (3 * t - 5), t * (1 + t * (4 - 3 * t)), t * t * (t - 1)};
    double delay_s = blend.centre * matrix_row(delays_s, ARRAY_CENTRE)[channel];
    for (size_t i = 0, node = blend.node + ARRAY_NODES - 1; i < COUNT_OF(cubic); i++, node++)
        delay_s += cubic[i] / 2 *
                   (blend.own * row_at(delays_s, node)[channel] +
                    blend.opposite * row_at(delays_s, node + ARRAY_NODES / 2)[channel]);
    return delay_s;
}

static inline void blend_colour(struct matrix colours, struct blend blend, size_t channel, float *colour)
{
    const size_t first = channel * 2 * ARRAY_BINS, opposite = blend.node + ARRAY_NODES / 2;
    const float *before = row_at(colours, blend.node) + first, *after = row_at(colours, blend.node + 1) + first;
    const float *far_before = row_at(colours, opposite) + first, *far_after = row_at(colours, opposite + 1) + first;
    const float *centre = matrix_row(colours, ARRAY_CENTRE) + first, left = 1 - blend.past;
#pragma omp simd
    for (size_t i = 0; i < 2 * ARRAY_BINS; i++)
        colour[i] = blend.own * left * before[i] + blend.own * blend.past * after[i] +
                    blend.opposite * left * far_before[i] + blend.opposite * blend.past * far_after[i] +
                    blend.centre * centre[i];
}

/* One bin's turn is repeated to fill a run of bins, and then the run's turn to fill the rest. */
VECTORISED void response_of_delay(double delay_s, float *re, float *im)
{
    const float turn = (float)(-2 * M_PI * ARRAY_BIN_HZ * delay_s), step_re = cosf(turn), step_im = sinf(turn);
    float run_re[ARRAY_FIRST_BIN + RUN] = {1}, run_im[ARRAY_FIRST_BIN + RUN] = {0};
    for (size_t k = 1; k < ARRAY_FIRST_BIN + RUN; k++) {
        run_re[k] = run_re[k - 1] * step_re - run_im[k - 1] * step_im;
        run_im[k] = run_re[k - 1] * step_im + run_im[k - 1] * step_re;
    }
    float far_re = 1, far_im = 0;
    for (size_t first = 0; first < ARRAY_BINS; first += RUN) {
#pragma omp simd
        for (size_t k = 0; k < RUN; k++) {
            re[first + k] = run_re[ARRAY_FIRST_BIN + k] * far_re - run_im[ARRAY_FIRST_BIN + k] * far_im;
            im[first + k] = run_re[ARRAY_FIRST_BIN + k] * far_im + run_im[ARRAY_FIRST_BIN + k] * far_re;
        }
        const float next_re = far_re * run_re[RUN] - far_im * run_im[RUN];
        far_im = far_re * run_im[RUN] + far_im * run_re[RUN];
        far_re = next_re;
    }
}

VECTORISED void response_raw(const struct array_model *model, struct direction direction,
                             struct channel_spectra *response)
{
    const struct blend blend = blend_of(direction);
    for (size_t m = 0; m < model->channels; m++) {
        float colour[2 * ARRAY_BINS], re[ARRAY_BINS], im[ARRAY_BINS];
        blend_colour(model->colours, blend, m, colour);
        response_of_delay(blend_delay_s(model->delays_s, blend, m), re, im);
#pragma omp simd
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            response->re[m][k] = colour[k] * re[k] - colour[ARRAY_BINS + k] * im[k];
            response->im[m][k] = colour[k] * im[k] + colour[ARRAY_BINS + k] * re[k];
        }
    }
}

void response_white(const struct array_model *model, struct direction direction, struct channel_spectra *response)
{
    struct channel_spectra raw;
    response_raw(model, direction, &raw);
    cross_whiten(model->whitener, &raw, response);
    spectra_normalise(response, model->channels, NULL);
}
