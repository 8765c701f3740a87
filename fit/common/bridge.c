/* The program's own features, learning and simulated voice, for the fitting scripts to call. */
#include "core/kind.h"
#include "core/memory.h"
#include "core/suppress/separator.h"
#include "sim/voice.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* only Python calls these */

void bridge_speak(int seed, int frames, float *samples)
{
    struct voice voice = voice_draw((uint64_t)seed, 16000);
    voice_speak(&voice, samples, (size_t)frames);
}

void bridge_classify(int hops, const float (*powers)[KIND_BINS], float (*features)[KIND_FEATURES],
                     float (*probabilities)[SOURCE_KINDS])
{
    struct kind_classifier classifier = {0};
    for (int hop = 0; hop < hops; hop++) {
        kind_describe(&classifier, powers[hop], features[hop]);
        if (probabilities)
            kind_decide(&classifier, features[hop], probabilities[hop]);
    }
}

void bridge_spread(float (*per_band)[BAND_LANES], float (*per_bin)[BAND_LANES])
{
    struct bands bands;
    bands_init(&bands);
    bands_spread(&bands, per_band, per_bin);
}

/* Replaces a separator, if there is one, by a new one for examples, or for a stream that has it as its teacher. At
 * a lower rate it hears fewer of the bins. */
struct separator *bridge_start(struct separator *former, int rate_hz, bool for_examples)
{
    struct separator *separator = separator_create(rate_hz, for_examples ? NULL : former,
                                                   for_examples ? LEARN_EXAMPLES : LEARN_LATEST, &(struct error){0});
    separator_destroy(former);
    return separator;
}

/* The sound holds so many windows. */
void bridge_describe(struct separator *separator, const float *sound, int count, struct described_row *rows)
{
    for (int i = 0; i < count; i++, sound += MODEL_HOP) {
        separator_describe(separator, stft_forward(separator->stft, sound));
        rows[i] = separator->row;
    }
}

/* From verdicts that the twin has given on those rows. */
void bridge_learn(struct separator *separator, int count, const struct described_row *rows, float (*shares)[BANDS])
{
    for (int i = 0; i < count; i++) {
        separator->row = rows[i];
        memcpy(separator->verdict.transient, shares[i], sizeof *shares);
        separator_learn(separator);
    }
}
