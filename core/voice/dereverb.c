#include "core/voice/dereverb.h"

enum {
    GAP_FRAMES = 2,    /* what comes within this of the direct sound is kept */
    USUAL_INPUTS = 16, /* taps times channels */
    MOST_INPUTS = 32,
    MOST_TAPS = 8,
    REFIT_FRAMES = 16,
};

#define MEMORY 0.999F /* for each frame */
#define LOADING 1e-3F
#define FIRST_LOADING 25.F /* falls with the number of frames, so that a filter fitted to few does no harm */
#define PAST_SHARE 0.02F   /* of the taps' power, under which a frame is not taken to be */

struct dereverb dereverb_new(struct pool *pool, size_t packs, size_t most_channels)
{
    const size_t inputs = MAX(2 * most_channels, USUAL_INPUTS);
    return (struct dereverb){packs, .past = POOL_NEW(pool, cpack, packs * (inputs + GAP_FRAMES * most_channels)),
                             .covariance = POOL_NEW(pool, cpack, packs * triangle(inputs)),
                             .cross = POOL_NEW(pool, cpack, packs * inputs * most_channels),
                             .filters = POOL_NEW(pool, cpack, packs * inputs * most_channels)};
}

void dereverb_restart(struct dereverb *dereverb, size_t channels)
{
    dereverb->channels = channels;
    dereverb->taps = MAX(MIN(USUAL_INPUTS / channels, MOST_TAPS), 2);
    dereverb->frames = 0;
    const size_t inputs = dereverb->taps * channels, bytes = dereverb->packs * sizeof(cpack);
    memset(dereverb->past, 0, bytes * (inputs + GAP_FRAMES * channels));
    memset(dereverb->covariance, 0, bytes * triangle(inputs));
    memset(dereverb->cross, 0, bytes * inputs * channels);
    memset(dereverb->filters, 0, bytes * inputs * channels);
}

PACKED void refit(const struct dereverb *dereverb, size_t p)
{
    const size_t channels = dereverb->channels, inputs = dereverb->taps * channels;
    const cpack *covariance = dereverb->covariance + p * triangle(inputs);
    /* One frame of prior, or else an onset after a few quiet frames would be predicted by a huge filter. */
    const pack scale = (float)inputs / (hermitian_trace(covariance, inputs) + (float)inputs);
    cpack factor[MOST_INPUTS * (MOST_INPUTS + 1) / 2];
    cholesky_factor(covariance, inputs, LOADING + FIRST_LOADING / (float)dereverb->frames, factor);
    for (size_t at = p * channels * inputs; at < (p + 1) * channels * inputs; at += inputs) {
        cholesky_solve(factor, inputs, dereverb->cross + at, dereverb->filters + at);
        for (size_t i = at; i < at + inputs; i++)
            dereverb->filters[i] = cpack_scale(dereverb->filters[i], scale);
    }
}

VECTORISED void dereverb_apply(struct dereverb *dereverb, cpack *x)
{
    const size_t channels = dereverb->channels, inputs = dereverb->taps * channels;
    const size_t remembered = inputs + GAP_FRAMES * channels;
    dereverb->frames++;
    for (size_t p = 0; p < dereverb->packs; p++, x += channels) {
        cpack *past = dereverb->past + p * remembered;
        memmove(past + channels, past, (remembered - channels) * sizeof *past);
        memcpy(past, x, channels * sizeof *past);
        const cpack *taps = past + GAP_FRAMES * channels;
        for (size_t m = 0; m < channels; m++)
            x[m] = cpack_subtract(x[m], cpack_dot(dereverb->filters + (p * channels + m) * inputs, taps, inputs));

        const pack weight = 1 / (cpack_squared_length(x, channels) / (float)channels +
                                 PAST_SHARE * cpack_squared_length(taps, inputs) / (float)inputs + 1e-12F);
        hermitian_add_outer(dereverb->covariance + p * triangle(inputs), inputs, pack_of(MEMORY), weight, taps);
        for (size_t m = 0; m < channels; m++) {
            cpack *cross = dereverb->cross + (p * channels + m) * inputs;
            const cpack heard = cpack_scale(cpack_conjugate(past[m]), weight);
            for (size_t i = 0; i < inputs; i++)
                cross[i] = cpack_add_product(cpack_scale(cross[i], pack_of(MEMORY)), taps[i], heard);
        }
        if ((dereverb->frames + p) % REFIT_FRAMES == 0) /* in turn, so that every frame costs the same */
            refit(dereverb, p);
    }
}
