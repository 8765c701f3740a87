#include "core/voice/beamformer.h"

#include "core/voice/dereverb.h"

enum {
    BINS = VOICE_BINS - 1, /* without the highest, which no resampler passes */
    PACKS = BINS / PACK,
    CLASSES = BEAMFORMER_SOURCES + 1,
    REFIT_FRAMES = 4,
    SETTLING_FRAMES = 2048,      /* of sound after a source has come, in which all is refitted at every hop */
    NEIGHBOUR_PACKS = 64 / PACK, /* on either side, with which a pack shares its classes' weights */
    WEIGHING_ROUNDS = 2,
    MOST_TRIANGLE = ARRAY_MOST_CHANNELS * (ARRAY_MOST_CHANNELS + 1) / 2,
};

#define DEREVERB_HZ 4000
#define MEMORY 0.997F      /* for each frame: 5 s */
#define PRIOR_FRAMES 8.F   /* that a class's first shape is worth */
#define DIFFUSE_SHARE 0.3F /* of a source's first shape, beside its direct sound */
#define SOURCE_HISS 0.003F
#define BACKGROUND_HISS 0.05F
#define MOST_FREEDOM 3.F /* degrees that a likelihood counts for; more capsules mostly hear the same again */
#define BEAM_LOADING 1e-4F
#define PRIOR_SHARE 0.03F /* of all that has been heard, which a first shape adds to a covariance */
#define STALE_TURN 0.15F  /* in radians: what has been learnt of a source counts for little once it has moved so far */
#define LEAST_TURN 0.03F
#define LEAST_SHARE 0.1F
#define RINGING_SHARE 0.12F  /* of a beam's recent power, which is taken to ring on in it */
#define RINGING_MEMORY 0.75F /* for each frame */

/* A source, or the background. The matrices are for each pack. */
struct class
{
    bool is_present;
    float s[3];
    cpack *first_shape, *shape, *covariance;
    cpack *factor; /* Cholesky's, of the shape */
    cpack *beam;
    pack log_scale[PACKS]; /* that makes the factor's densities comparable */
    pack distance[PACKS];  /* of this frame, squared */
    pack likelihood[PACKS], share[PACKS];
    pack recent_power[PACKS]; /* of the beam */
    float complex spectrum[VOICE_BINS];
};

struct beamformer {
    struct steering steering;
    struct spectra spectra;
    struct dereverb dereverb; /* of no packs if it is not wanted */
    size_t hop_frames, frames, refit_all_until;
    cpack x[PACKS * ARRAY_MOST_CHANNELS], response[PACKS * ARRAY_MOST_CHANNELS];
    struct class classes[CLASSES];
};

struct beamformer *beamformer_create(struct pool *pool, const struct array_model *model, bool audible,
                                     struct error *err)
{
    const struct bin_range bins = {VOICE_WINDOW_FRAMES, 0, PACKS};
    const size_t channels = model->channels, matrices = PACKS * triangle(channels);
    struct beamformer *beamformer = POOL_NEW(pool, struct beamformer, 1);
    if (!pool_ok(pool, err))
        return NULL;
    beamformer->hop_frames = audible ? VOICE_HOP_FRAMES : 2 * VOICE_HOP_FRAMES;
    beamformer->spectra = spectra_new(pool, bins, channels, beamformer->hop_frames, STFT_ROOT_HANN);
    for (struct class *class = beamformer->classes; class < beamformer->classes + CLASSES; class ++) {
        class->first_shape = POOL_NEW(pool, cpack, matrices);
        class->shape = POOL_NEW(pool, cpack, matrices);
        class->covariance = POOL_NEW(pool, cpack, matrices);
        class->factor = POOL_NEW(pool, cpack, matrices);
        class->beam = POOL_NEW(pool, cpack, PACKS * channels);
    }
    const size_t late_packs = audible ? (size_t)(DEREVERB_HZ * VOICE_WINDOW_FRAMES / CUE_RATE_HZ / PACK) : 0;
    beamformer->dereverb = dereverb_new(pool, late_packs, channels);
    return steering_create(pool, model, bins, &beamformer->steering, err) ? beamformer : NULL;
}

/* Direct sound with this response, unless it is NULL, and sound from everywhere. Keeps a share of what was learnt. */
VECTORISED static void start_shape(const struct beamformer *beamformer, const cpack *response, float keep,
                                   struct class *class)
{
    const size_t channels = beamformer->steering.channels, size = triangle(channels);
    const float diffuse = response ? DIFFUSE_SHARE : 1, hiss = response ? SOURCE_HISS : BACKGROUND_HISS;
    for (size_t p = 0; p < PACKS; p++) {
        cpack *first = class->first_shape + p * size;
        memcpy(first, beamformer->steering.diffuse + p * size, size * sizeof *first);
        for (size_t m = 0; m < channels; m++)
            first[triangle(m) + m].re *= 1 + hiss / diffuse;
        if (response)
            hermitian_add_outer(first, channels, pack_of(diffuse),
                                (float)channels / cpack_squared_length(response + p * channels, channels),
                                response + p * channels);
        const pack scale = (float)channels / hermitian_trace(first, channels);
        for (size_t i = p * size; i < (p + 1) * size; i++) {
            class->first_shape[i] = cpack_scale(class->first_shape[i], scale);
            class->shape[i] = cpack_scale(class->shape[i], pack_of(keep));
            class->covariance[i] = cpack_scale(class->covariance[i], pack_of(keep));
        }
    }
}

void beamformer_restart(struct beamformer *beamformer, uint32_t capsules)
{
    steering_use(&beamformer->steering, capsules);
    framer_restart(&beamformer->spectra.framer, VOICE_WINDOW_FRAMES - beamformer->hop_frames);
    dereverb_restart(&beamformer->dereverb, beamformer->steering.channels);
    beamformer->frames = 0;
    beamformer->refit_all_until = 1;
    for (size_t k = 0; k < CLASSES; k++)
        beamformer_remove(beamformer, k);
    beamformer->classes[BEAMFORMER_BACKGROUND].is_present = true;
    start_shape(beamformer, NULL, 0, &beamformer->classes[BEAMFORMER_BACKGROUND]);
}

void beamformer_place(struct beamformer *beamformer, size_t source, const float s[3], bool is_new)
{
    struct class *class = &beamformer->classes[source];
    const float turn = sqrtf(vector_squared_distance(class->s, s, 3));
    is_new |= !class->is_present;
    if (!is_new && turn < LEAST_TURN)
        return;
    if (is_new) {
        beamformer_remove(beamformer, source);
        beamformer->refit_all_until = beamformer->frames + SETTLING_FRAMES / beamformer->hop_frames;
    }
    class->is_present = true;
    memcpy(class->s, s, sizeof class->s);
    steering_response(&beamformer->steering, s, beamformer->response, NULL);
    start_shape(beamformer, beamformer->response, is_new ? 0 : expf(-turn / STALE_TURN * (turn / STALE_TURN + 0.3F)),
                class);
}

void beamformer_remove(struct beamformer *beamformer, size_t source)
{
    struct class *class = &beamformer->classes[source];
    class->is_present = false;
    memset(class->recent_power, 0, sizeof class->recent_power);
    memset(class->spectrum, 0, sizeof class->spectrum);
}

/* The classes that are present, the background last. */
struct mixture {
    struct class *classes[CLASSES];
    size_t count, channels;
};

/* The packs are refitted in turn, so that every frame costs the same. */
static bool is_due(const struct beamformer *beamformer, size_t p)
{
    return (beamformer->frames + p) % REFIT_FRAMES == 0 || beamformer->frames < beamformer->refit_all_until;
}

PACKED void refit_shape(struct class *class, size_t channels, size_t p)
{
    const size_t size = triangle(channels);
    cpack *factor = class->factor + p * size;
    for (size_t i = 0; i < size; i++)
        factor[i] =
            cpack_add(class->shape[p * size + i], cpack_scale(class->first_shape[p * size + i], pack_of(PRIOR_FRAMES)));
    cholesky_factor(factor, channels, 1e-5F, factor);
    pack product = pack_of(1);
    for (size_t m = 0; m < channels; m++)
        product *= factor[triangle(m) + m].re;
    class->log_scale[p] = 2 * pack_log(pack_smaller(product, pack_of(1e37F)));
}

/* The beam is the first column of R^-1 C over its trace, for the source's covariance C and that of the rest, R. Until a
 * class has heard enough, its first shape stands in. */
PACKED void refit_beams(const struct mixture *mixture, size_t p)
{
    const size_t channels = mixture->channels, size = triangle(channels);
    cpack own[CLASSES][MOST_TRIANGLE], rest[MOST_TRIANGLE];
    pack heard = pack_of(1e-12F);
    for (size_t k = 0; k < mixture->count; k++)
        heard += hermitian_trace(mixture->classes[k]->covariance + p * size, channels);
    for (size_t k = 0; k < mixture->count; k++)
        for (size_t i = 0; i < size; i++)
            own[k][i] = cpack_add(cpack_scale(mixture->classes[k]->covariance[p * size + i], (float)channels / heard),
                                  cpack_scale(mixture->classes[k]->first_shape[p * size + i], pack_of(PRIOR_SHARE)));
    for (size_t k = 0; k + 1 < mixture->count; k++) {
        memcpy(rest, own[mixture->count - 1], size * sizeof *rest);
        for (size_t other = 0; other + 1 < mixture->count; other++)
            for (size_t i = 0; other != k && i < size; i++)
                rest[i] = cpack_add(rest[i], own[other][i]);
        cholesky_factor(rest, channels, BEAM_LOADING, rest);
        cpack column[ARRAY_MOST_CHANNELS], *beam = mixture->classes[k]->beam + p * channels;
        pack trace = pack_of(PACK_TINY);
        for (size_t j = channels; j-- > 0;) {
            for (size_t i = 0; i < channels; i++)
                column[i] = i < j ? cpack_conjugate(own[k][triangle(j) + i]) : own[k][triangle(i) + j];
            cholesky_solve(rest, channels, column, beam);
            trace += beam[j].re;
        }
        for (size_t m = 0; m < channels; m++)
            beam[m] = cpack_scale(beam[m], 1 / pack_larger(trace, pack_of(1e-6F)));
    }
}

VECTORISED static void find_likelihoods(const struct beamformer *beamformer, const struct mixture *mixture)
{
    const size_t channels = mixture->channels;
    const float trust = smaller(MOST_FREEDOM / (float)(channels - 1), 1);
    for (size_t p = 0; p < PACKS; p++) {
        pack logs[CLASSES], most = pack_of(-INFINITY);
        for (size_t k = 0; k < mixture->count; k++) {
            struct class *class = mixture->classes[k];
            cpack white[ARRAY_MOST_CHANNELS];
            if (is_due(beamformer, p))
                refit_shape(class, channels, p);
            cholesky_whiten(class->factor + p * triangle(channels), channels, beamformer->x + p * channels, white);
            class->distance[p] = cpack_squared_length(white, channels) + 1e-16F;
            logs[k] = class->log_scale[p] - (float)channels * pack_log(class->distance[p]);
            most = pack_larger(logs[k], most);
        }
        for (size_t k = 0; k < mixture->count; k++)
            mixture->classes[k]->likelihood[p] = pack_exp(pack_larger(trust * (logs[k] - most), pack_of(-30)));
    }
}

/* A class's weight in a bin is half its mean share of the whole frame, and half that of the bins nearby. */
VECTORISED static void find_shares(const struct mixture *mixture)
{
    float weights[CLASSES][PACKS], sums[CLASSES][PACKS + 1];
    for (size_t k = 0; k < mixture->count; k++)
        for (size_t p = 0; p < PACKS; p++)
            weights[k][p] = 1;
    for (size_t round = 0;; round++) {
        for (size_t p = 0; p < PACKS; p++) {
            pack total = pack_of(PACK_TINY);
            for (size_t k = 0; k < mixture->count; k++)
                total += mixture->classes[k]->share[p] = weights[k][p] * mixture->classes[k]->likelihood[p];
            for (size_t k = 0; k < mixture->count; k++)
                mixture->classes[k]->share[p] /= total;
        }
        if (round == WEIGHING_ROUNDS)
            return;
        for (size_t k = 0; k < mixture->count; k++) {
            sums[k][0] = 0;
            for (size_t p = 0; p < PACKS; p++)
                sums[k][p + 1] = sums[k][p] + pack_sum(mixture->classes[k]->share[p]) / PACK;
            for (size_t p = 0; p < PACKS; p++) {
                const size_t first = p - MIN(p, NEIGHBOUR_PACKS), end = MIN(p + NEIGHBOUR_PACKS + 1, PACKS);
                weights[k][p] = sums[k][PACKS] / PACKS + (sums[k][end] - sums[k][first]) / (float)(end - first) + 2e-3F;
            }
        }
    }
}

/* The share to the power of 5/8, times a Wiener gain against the reverberation that the beam has let through. */
PACKED pack last_gain(struct class *class, size_t p, pack power)
{
    const pack share = pack_larger(class->share[p], pack_of(LEAST_SHARE));
    const pack ringing = RINGING_SHARE * class->recent_power[p];
    class->recent_power[p] += (1 - RINGING_MEMORY) * (power + 1e-20F - class->recent_power[p]);
    return pack_sqrt(share * pack_sqrt(pack_sqrt(share))) * (power / (power + ringing + 1e-20F));
}

VECTORISED static void learn_and_separate(const struct beamformer *beamformer, const struct mixture *mixture)
{
    const size_t channels = mixture->channels, size = triangle(channels);
    for (size_t p = 0; p < PACKS; p++) {
        const cpack *x = beamformer->x + p * channels;
        for (size_t k = 0; k < mixture->count; k++) {
            struct class *class = mixture->classes[k];
            hermitian_add_outer(class->shape + p * size, channels, pack_of(MEMORY),
                                class->share[p] * (float)channels / class->distance[p], x);
            hermitian_add_outer(class->covariance + p * size, channels, pack_of(MEMORY), class->share[p], x);
        }
        if (is_due(beamformer, p))
            refit_beams(mixture, p);
        for (size_t k = 0; k < mixture->count; k++) {
            struct class *class = mixture->classes[k];
            const cpack y = k + 1 < mixture->count ? cpack_dot(class->beam + p * channels, x, channels) : x[0];
            cpack_store(cpack_scale(y, last_gain(class, p, cpack_power(y))), class->spectrum + p * PACK);
        }
    }
}

bool beamformer_hear(struct beamformer *beamformer, const float *samples)
{
    if (!framer_next(&beamformer->spectra.framer, &samples, &(size_t){VOICE_HOP_FRAMES}))
        return false;
    struct mixture mixture = {.channels = beamformer->steering.channels};
    for (struct class *class = beamformer->classes; class < beamformer->classes + CLASSES; class ++)
        if (class->is_present)
            mixture.classes[mixture.count++] = class;
    spectra_transform(&beamformer->spectra, beamformer->steering.capsule, mixture.channels, beamformer->x);
    dereverb_apply(&beamformer->dereverb, beamformer->x);
    find_likelihoods(beamformer, &mixture);
    find_shares(&mixture);
    learn_and_separate(beamformer, &mixture);
    beamformer->frames++;
    return true;
}

const float complex *beamformer_spectrum(const struct beamformer *beamformer, size_t source)
{
    return beamformer->classes[source].spectrum;
}
