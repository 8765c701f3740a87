#include "core/array/response.h"

#include "core/angle.h"
#include "core/vector.h"

enum { CUBIC_NODES = 4, TERMS = 2 * CUBIC_NODES + 1, RUN = 8 };

/* The rows of the model that make up a direction, and their shares. */
struct blend {
    size_t node[TERMS];
    float share[TERMS];
};

/* Catmull and Rom's cubic through four nodes, drawn towards the centre. Above the plane a circular harmonic of order n
 * shrinks about as spread^n. The odd harmonics are mostly the first and the even ones the second, and the opposite
 * direction tells them apart. */
static struct blend blend_of(struct direction direction)
{
    const double place = angle_from(0, direction.azimuth_deg) / ARRAY_NODE_DEG, t = place - floor(place);
    const double cubic[] = {t * (t * (2 - t) - 1), 2 + t * t * (3 * t - 5), t * (1 + t * (4 - 3 * t)), t * t * (t - 1)};
    const double odd = direction.spread, even = odd * odd;
    struct blend blend = {{[TERMS - 1] = ARRAY_CENTRE}, {[TERMS - 1] = (float)(1 - even)}};
    for (size_t i = 0; i < CUBIC_NODES; i++) {
        blend.node[i] = ((size_t)place + ARRAY_NODES - 1 + i) % ARRAY_NODES;
        blend.share[i] = (float)((even + odd) * cubic[i] / 4);
        blend.node[CUBIC_NODES + i] = (blend.node[i] + ARRAY_NODES / 2) % ARRAY_NODES;
        blend.share[CUBIC_NODES + i] = (float)((even - odd) * cubic[i] / 4);
    }
    return blend;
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
        float colour[2 * ARRAY_BINS] = {0}, re[ARRAY_BINS], im[ARRAY_BINS];
        double delay_s = 0;
        for (size_t i = 0; i < TERMS; i++) {
            delay_s += blend.share[i] * matrix_row(model->delays_s, blend.node[i])[m];
            vector_add(colour, blend.share[i], matrix_row(model->colours, blend.node[i]) + m * 2 * ARRAY_BINS,
                       2 * ARRAY_BINS);
        }
        response_of_delay(delay_s, re, im);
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
