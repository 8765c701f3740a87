#include "core/array/deafness.h"

#include "core/vector.h"

#include <math.h>

/* Up to 750 Hz even a room sounds alike at all capsules. */
enum { COHERENT_BINS = 8 };

#define DEAF_POWER 0.025F /* beside the other channels */
#define SURE_COHERENCE 0.9F
#define HEARING_COHERENCE 0.7F
#define DEAF_COHERENCE 0.5F /* a block of unrelated noises has about 0.4 */
#define DEAF_SHARE 0.15     /* of the blocks that show either */

/* For each channel, the highest with any other. */
VECTORISED static void find_coherence(struct cross_spectra block, float *best)
{
    memset(best, 0, block.channels * sizeof *best);
    for (size_t i = 0; i < block.channels; i++)
        for (size_t j = 0; j < i; j++) {
            const float *re = cross_re(block, i, j), *im = cross_im(block, i, j);
            float shared = 0, most = 1e-30F;
#pragma omp simd reduction(+ : shared, most)
            for (size_t k = 0; k < COHERENT_BINS; k++) {
                shared += sqrtf(re[k] * re[k] + im[k] * im[k]);
                most += sqrtf(cross_re(block, i, i)[k] * cross_re(block, j, j)[k]);
            }
            best[i] = larger(best[i], shared / most);
            best[j] = larger(best[j], shared / most);
        }
}

void deafness_add(struct deafness *deafness, const struct array_model *model, struct cross_spectra block)
{
    const size_t channels = model->channels;
    float power[ARRAY_MOST_CHANNELS] = {0}, sorted[ARRAY_MOST_CHANNELS] = {0}, coherence[ARRAY_MOST_CHANNELS];
    for (size_t m = 0; m < channels; m++)
        sorted[m] = power[m] = vector_sum(cross_re(block, m, m), ARRAY_UNSHADED_BINS) / array_model_gain(model, m);
    vector_sort(sorted, channels);
    find_coherence(block, coherence);
    const bool coherent = coherence[vector_largest(coherence, channels)] > SURE_COHERENCE;
    /* Two capsules that agree are proof of a sound. Otherwise a tap on one must not make the others seem deaf. */
    const float usual = sorted[coherent ? channels - 2 + (channels == 2) : channels / 2];
    for (size_t m = 0; m < channels; m++) {
        const bool deaf = power[m] < DEAF_POWER * usual || (coherent && coherence[m] < DEAF_COHERENCE);
        deafness->deaf[m] += deaf;
        deafness->hearing[m] += !deaf && coherence[m] > HEARING_COHERENCE;
    }
}

int deafness_channel(const struct deafness *now, const struct deafness *earlier, size_t channels)
{
    for (size_t m = 0; m < channels; m++) {
        const uint32_t deaf = now->deaf[m] - earlier->deaf[m];
        if (deaf > DEAF_SHARE * (deaf + now->hearing[m] - earlier->hearing[m]))
            return (int)m;
    }
    return -1;
}
