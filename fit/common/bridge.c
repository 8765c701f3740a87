/* The program's own features of whole sounds, and its simulated voice, for the fitting scripts to call. */
#include "core/kind.h"
#include "sim/voice.h"

void bridge_speak(int seed, int frames, float *samples);
void bridge_describe_hops(int hops, const float (*powers)[KIND_BINS], float (*features)[KIND_FEATURES]);
void bridge_classify_hops(int hops, const float (*powers)[KIND_BINS], float (*probabilities)[SOURCE_KINDS]);

void bridge_speak(int seed, int frames, float *samples)
{
    struct voice voice = voice_draw((uint64_t)seed, 16000);
    voice_speak(&voice, samples, (size_t)frames);
}

void bridge_describe_hops(int hops, const float (*powers)[KIND_BINS], float (*features)[KIND_FEATURES])
{
    struct kind_classifier classifier = {0};
    for (int hop = 0; hop < hops; hop++)
        kind_describe(&classifier, powers[hop], features[hop]);
}

void bridge_classify_hops(int hops, const float (*powers)[KIND_BINS], float (*probabilities)[SOURCE_KINDS])
{
    struct kind_classifier classifier = {0};
    for (int hop = 0; hop < hops; hop++)
        kind_classify(&classifier, powers[hop], probabilities[hop]);
}
