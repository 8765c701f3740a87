#include "core/array/wiring.h"

#include <assert.h>
#include <stdlib.h>

/* From 250 to 1250 Hz a body casts little shadow, and even a room sounds much alike at all capsules. */
enum { FIRST_BIN = 8, BAND_BINS = 8, BINS = WIRING_BANDS * BAND_BINS, MODEL_BINS = BINS / 2 };
enum { INVERTED_VOTES = 3, DEAD_VOTES = 2, NAMED_VOTES = 24, MOST_VOTES = 30, FEWEST_VOTES = -2 };

#define QUIET_DB 16.F /* under the other capsules, beyond what a direction can do */
/* Two slots that hear one sound have the first coherence or more, and two that hear unrelated noises under the second.
 */
#define HEARING_COHERENCE 0.85F
#define DEAF_COHERENCE 0.5F
#define COPY_RESIDUE 1e-6F  /* of one channel that another does not predict; any capsule has more hiss */
#define LEVEL_MEMORY 0.995F /* for each step with sound: 6 s */
/* How far a room moves a capsule's level from the others'. */
#define LEVEL_SCATTER_DB 0.5F
#define HALF_TURN_NATS 4.F
#define HALF_TURN_STEPS 8

struct wiring_monitor {
    const struct array_model *model;
    struct stft *stft;
    /* What the model expects of each capsule in these bins. */
    float level_db[ARRAY_MOST_CHANNELS], swing_db[ARRAY_MOST_CHANNELS];
    uint32_t neighbours[ARRAY_MOST_CHANNELS]; /* which hear low notes as it does, wherever they come from */

    float complex
        covariance[WIRING_MOST_SLOTS][WIRING_MOST_SLOTS][WIRING_BANDS]; /* of the last steps; lower triangle */
    float slot_db[WIRING_MOST_SLOTS], coherence[WIRING_MOST_SLOTS][WIRING_MOST_SLOTS];
    int dead_votes[ARRAY_MOST_CHANNELS], inverted_votes[ARRAY_MOST_CHANNELS], shift_votes[WIRING_MOST_SLOTS];
    float offset_db[WIRING_MOST_SLOTS], offset_steps; /* each slot's mean level beside the others' */
};

static float model_bins_power(const cpack *response, size_t stride)
{
    float power = 1e-9F;
    for (size_t p = 0; p < MODEL_BINS / PACK; p++)
        power += pack_sum(cpack_power(response[p * stride]));
    return power;
}

/* A directional capsule, or one in a body's shadow, is louder from some directions than from others. */
static void find_swings(const struct steering *steering, struct wiring_monitor *monitor)
{
    enum { AZIMUTHS = 12 };
    const size_t channels = steering->channels;
    assert(channels >= 2);
    float levels_db[ARRAY_MOST_CHANNELS][2 * AZIMUTHS], sorted[ARRAY_MOST_CHANNELS];
    for (size_t i = 0; i < 2 * AZIMUTHS; i++) {
        cpack response[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
        float s[3];
        direction_vector(360.0 * (double)i / AZIMUTHS, i < AZIMUTHS ? 0 : 45, s);
        steering_response(steering, s, response, NULL);
        for (size_t m = 0; m < channels; m++)
            sorted[m] = levels_db[m][i] = 10 * log10f(model_bins_power(response + m, channels));
        const float usual_db = vector_median(sorted, channels);
        for (size_t m = 0; m < channels; m++)
            levels_db[m][i] -= usual_db;
    }
    for (size_t m = 0; m < channels; m++) {
        monitor->level_db[m] = vector_median(levels_db[m], 2 * AZIMUTHS);
        monitor->swing_db[m] =
            larger(monitor->level_db[m] - levels_db[m][0], levels_db[m][2 * AZIMUTHS - 1] - monitor->level_db[m]);
    }
}

static void find_neighbours(const struct array_model *model, struct wiring_monitor *monitor)
{
    for (size_t i = 0; i < model->channels; i++)
        for (size_t j = 0; j < i; j++) {
            float coherence = 0;
            for (size_t k = 0; k < MODEL_BINS / 2; k++)
                coherence += cabsf(array_diffuse(model, i, j)[k]) / (MODEL_BINS / 2.F) /
                             sqrtf(crealf(array_diffuse(model, i, i)[k] * array_diffuse(model, j, j)[k]) + PACK_TINY);
            monitor->neighbours[i] |= (uint32_t)(coherence > HEARING_COHERENCE) << j;
            monitor->neighbours[j] |= (uint32_t)(coherence > HEARING_COHERENCE) << i;
        }
}

struct wiring_monitor *wiring_monitor_create(struct pool *pool, const struct steering *steering, struct error *err)
{
    struct wiring_monitor *monitor = POOL_NEW(pool, struct wiring_monitor, 1);
    struct stft *stft = stft_new(pool, (struct stft_config){CUE_STEP_FRAMES, CUE_STEP_FRAMES, STFT_HANN});
    if (!pool_ok(pool, err))
        return NULL;
    monitor->model = steering->model;
    monitor->stft = stft;
    find_swings(steering, monitor);
    find_neighbours(steering->model, monitor);
    return monitor;
}

static void forget_capsules(struct wiring_monitor *monitor, struct wiring *wiring)
{
    memset(monitor->dead_votes, 0, sizeof monitor->dead_votes);
    memset(monitor->inverted_votes, 0, sizeof monitor->inverted_votes);
    memset(monitor->shift_votes, 0, sizeof monitor->shift_votes);
    wiring->dead = wiring->long_dead = wiring->copied = wiring->inverted = 0;
    for (size_t m = 0; m < ARRAY_MOST_CHANNELS; m++)
        wiring->factor[m] = 1;
}

void wiring_monitor_restart(struct wiring_monitor *monitor, struct wiring *wiring)
{
    const uint32_t rotates = ARRAY_MAY_ROTATE | ARRAY_KNOWS_GAINS;
    memset(monitor->covariance, 0, sizeof monitor->covariance);
    memset(monitor->offset_db, 0, sizeof monitor->offset_db);
    monitor->offset_steps = 0;
    forget_capsules(monitor, wiring);
    wiring->shift = 0;
    wiring->half_turn_unknown = (monitor->model->header->traits & rotates) == rotates && wiring->may_shift &&
                                wiring->slots == monitor->model->channels;
}

/* The coherence is that of this step and the last ones, and the level that of this step alone. */
VECTORISED static void measure(struct wiring_monitor *monitor, float (*channels)[CUE_STEP_FRAMES], size_t slots)
{
    float complex x[WIRING_MOST_SLOTS][BINS];
    for (size_t i = 0; i < slots; i++) {
        memcpy(x[i], stft_forward(monitor->stft, channels[i]) + FIRST_BIN, sizeof x[i]);
        monitor->slot_db[i] = 10 * log10f(vector_dot((float *)x[i], (float *)x[i], 2 * BINS) + 1e-20F);
        for (size_t j = i + 1; j-- > 0;) {
            float shared = 0, most = 1e-20F;
            for (size_t b = 0; b < WIRING_BANDS; b++) {
                const float *one = (float *)(x[i] + b * BAND_BINS), *other = (float *)(x[j] + b * BAND_BINS);
                float im = 0;
                for (size_t k = 0; k < 2 * BAND_BINS; k += 2)
                    im += one[k + 1] * other[k] - one[k] * other[k + 1];
                float complex *sum = &monitor->covariance[i][j][b];
                *sum = *sum / 2 + CMPLXF(vector_dot(one, other, 2 * BAND_BINS) + 1e-20F * (float)(i == j), im);
                shared += sqrtf(crealf(*sum) * crealf(*sum) + cimagf(*sum) * cimagf(*sum));
                most += sqrtf(crealf(monitor->covariance[i][i][b])) * sqrtf(crealf(monitor->covariance[j][j][b]));
            }
            monitor->coherence[i][j] = monitor->coherence[j][i] = i == j ? 0 : shared / most;
        }
    }
}

/* What a step says of the capsules if the slots have moved on by so many. */
struct capsule_states {
    uint32_t hearing, quiet, deaf;
};

static struct capsule_states judge(const struct wiring_monitor *monitor, const struct wiring *wiring, size_t shift)
{
    const size_t channels = monitor->model->channels;
    assert(channels >= 2 && wiring->slots >= channels);
    float level_db[ARRAY_MOST_CHANNELS], sorted[ARRAY_MOST_CHANNELS], best[ARRAY_MOST_CHANNELS] = {0};
    for (size_t m = 0; m < channels; m++) {
        const size_t slot = (wiring->home[m] + shift) % wiring->slots;
        sorted[m] = level_db[m] = monitor->slot_db[slot] - monitor->level_db[m];
        for (size_t other = 0; other < channels; other++)
            best[m] = larger(monitor->coherence[slot][(wiring->home[other] + shift) % wiring->slots], best[m]);
    }
    vector_sort(sorted, channels);
    /* Two capsules that agree are proof of a sound. Otherwise a tap on one must not make the others seem quiet. */
    const bool has_sound = best[vector_largest(best, channels)] > HEARING_COHERENCE;
    const float usual_db = sorted[has_sound ? MAX(channels - 2, 1) : channels / 2];
    struct capsule_states states = {0};
    for (size_t m = 0; m < channels; m++)
        if (level_db[m] < usual_db - QUIET_DB - monitor->swing_db[m])
            states.quiet |= 1U << m;
        else if (has_sound && monitor->neighbours[m] && best[m] < DEAF_COHERENCE)
            states.deaf |= 1U << m;
        else if (best[m] > (monitor->neighbours[m] ? HEARING_COHERENCE : DEAF_COHERENCE))
            states.hearing |= 1U << m;
    return states;
}

/* A converter of stereo slots can only slip by an even number. The empty slots show by how many: on a board that is
 * known for it, even if a capsule is dead. */
static void find_shift(struct wiring_monitor *monitor, struct wiring *wiring)
{
    const int needed = (int)monitor->model->channels - (monitor->model->header->traits & ARRAY_MAY_ROTATE ? 1 : 0);
    const struct capsule_states present = judge(monitor, wiring, wiring->shift);
    for (size_t shift = 0; shift < wiring->slots && wiring->slots % 2 == 0; shift += 2) {
        const int hearing =
            present.quiet | present.deaf ? __builtin_popcount(judge(monitor, wiring, shift).hearing) : 0;
        const bool is_better = hearing >= needed && hearing > __builtin_popcount(present.hearing);
        monitor->shift_votes[shift] = is_better ? monitor->shift_votes[shift] + 1 : 0;
        if (monitor->shift_votes[shift] >= DEAD_VOTES) {
            wiring->shift = shift;
            forget_capsules(monitor, wiring);
            return;
        }
    }
}

static void count_dead(struct wiring_monitor *monitor, struct capsule_states states, struct wiring *wiring)
{
    for (size_t m = 0; m < monitor->model->channels; m++) {
        const uint32_t bit = 1U << m;
        const int vote = states.quiet & bit ? 3 : states.deaf & bit ? 2 : states.hearing & bit ? -3 : 0;
        const int votes = monitor->dead_votes[m] = MIN(MAX(monitor->dead_votes[m] + vote, FEWEST_VOTES), MOST_VOTES);
        wiring->dead = votes > DEAD_VOTES ? wiring->dead | bit : votes <= 0 ? wiring->dead & ~bit : wiring->dead;
        wiring->long_dead = (wiring->long_dead | (votes >= NAMED_VOTES ? bit : 0)) & wiring->dead;
    }
}

/* The cosine of the phase by which the lowest band differs from the model's between two capsules, times its coherence.
 */
static float agreement(const struct wiring_monitor *monitor, const struct wiring *wiring, size_t i, size_t j)
{
    const size_t one = wiring_slot(wiring, wiring->home[i]), other = wiring_slot(wiring, wiring->home[j]);
    const float complex heard = *monitor->covariance[MAX(one, other)][MIN(one, other)];
    const float complex usual = array_diffuse(monitor->model, i, j)[BAND_BINS / 4];
    return crealf((one > other ? heard : conjf(heard)) * conjf(usual)) / (cabsf(usual) + PACK_TINY) /
           sqrtf(crealf(*monitor->covariance[one][one])) / sqrtf(crealf(*monitor->covariance[other][other]));
}

/* A capsule is upside down if it opposes all its neighbours. Of a lone pair, it does not matter which. */
static void find_inverted(struct wiring_monitor *monitor, struct wiring *wiring)
{
    uint32_t opposing[ARRAY_MOST_CHANNELS] = {0}, agreeing[ARRAY_MOST_CHANNELS] = {0};
    for (size_t i = 0; i < monitor->model->channels; i++)
        for (size_t j = 0; j < i; j++) {
            const float cosine = monitor->neighbours[i] >> j & 1 ? agreement(monitor, wiring, i, j) : 0;
            uint32_t *side = cosine > 0 ? agreeing : opposing;
            side[i] |= (uint32_t)(fabsf(cosine) > DEAF_COHERENCE) << j;
            side[j] |= (uint32_t)(fabsf(cosine) > DEAF_COHERENCE) << i;
        }
    for (size_t m = 0; m < monitor->model->channels; m++) {
        const bool opposes = !agreeing[m] && (__builtin_popcount(opposing[m]) > 1 ||
                                              (opposing[m] && m == 1 && monitor->model->channels == 2));
        const int vote = opposes ? 1 : agreeing[m] ? -1 : 0;
        const int votes = monitor->inverted_votes[m] =
            MIN(MAX(monitor->inverted_votes[m] + vote, -INVERTED_VOTES), INVERTED_VOTES);
        if (abs(votes) == INVERTED_VOTES)
            wiring->inverted = (wiring->inverted & ~(1U << m)) | (uint32_t)(votes > 0) << m;
    }
}

/* Nothing tells which of two copies is the capsule's own. */
static void find_copies(const struct wiring_monitor *monitor, float (*channels)[CUE_STEP_FRAMES], struct wiring *wiring)
{
    uint32_t copied = 0, sounding = 0;
    for (size_t i = 0; i < monitor->model->channels; i++) {
        const size_t slot = wiring_slot(wiring, wiring->home[i]);
        const float power = vector_dot(channels[slot], channels[slot], CUE_STEP_FRAMES);
        sounding |= (uint32_t)(monitor->slot_db[slot] > -60) << i; /* more than the lowest bits of a converter */
        for (size_t j = 0; j < i; j++) {
            const size_t other = wiring_slot(wiring, wiring->home[j]);
            if (monitor->coherence[slot][other] > HEARING_COHERENCE &&
                vector_squared_distance(channels[slot], channels[other], CUE_STEP_FRAMES) < COPY_RESIDUE * power)
                copied |= 1U << i | 1U << j;
        }
    }
    wiring->copied = (copied & sounding) | (wiring->copied & ~sounding);
}

/* A capsule's level is put right as far as no direction and no room could have given it. */
static void level_capsules(struct wiring_monitor *monitor, struct capsule_states states, struct wiring *wiring)
{
    const struct array_model *model = monitor->model;
    float sorted[ARRAY_MOST_CHANNELS];
    size_t count = 0;
    for (size_t m = 0; m < model->channels; m++)
        if (states.hearing >> m & 1)
            sorted[count++] = monitor->slot_db[wiring_slot(wiring, wiring->home[m])];
    if (count < 2 || states.hearing != (wiring_usable(wiring) & ((1U << model->channels) - 1)))
        return;
    const float mean_db = vector_sum(sorted, count) / (float)count;
    monitor->offset_steps = LEVEL_MEMORY * monitor->offset_steps + 1;
    count = 0;
    for (size_t m = 0; m < model->channels; m++) {
        const size_t slot = wiring_slot(wiring, wiring->home[m]);
        if (!(states.hearing >> m & 1))
            continue;
        monitor->offset_db[slot] +=
            (monitor->slot_db[slot] - mean_db - monitor->offset_db[slot]) / monitor->offset_steps;
        sorted[count++] = monitor->offset_db[slot] - monitor->level_db[m];
    }
    const float usual_db = vector_median(sorted, count);
    for (size_t m = 0; m < model->channels; m++) {
        const float off_db = monitor->offset_db[wiring_slot(wiring, wiring->home[m])] - monitor->level_db[m] - usual_db;
        const float scatter_db = LEVEL_SCATTER_DB * (1 + 3 / sqrtf(monitor->offset_steps));
        const float doubt_db =
            (model->header->traits & ARRAY_KNOWS_GAINS ? 2 : 1) * scatter_db + 2 * monitor->swing_db[m];
        const float sure = 1 / (1 + powf(doubt_db / (fabsf(off_db) + 1e-3F), 4));
        wiring->gain_db[m] = off_db;
        wiring->factor[m] = powf(10, -sure * off_db / 20);
    }
}

/* How far levels speak for the capsules' own slots against the opposite ones, where the capsules have these gains. */
static float unturned_nats(const float *level_db, const float *gain_db, size_t capsules)
{
    float nats = 0;
    for (size_t m = 0; m < capsules; m++)
        nats += (level_db[m] - level_db[(m + capsules / 2) % capsules]) * gain_db[m];
    return nats / (LEVEL_SCATTER_DB * LEVEL_SCATTER_DB);
}

bool wiring_gains_show_half_turn(const float *gain_db, size_t capsules)
{
    return unturned_nats(gain_db, gain_db, capsules) >= 2 * HALF_TURN_NATS;
}

/* On a ring that fills all slots, only the capsules' unequal gains show a shift by half. */
static void find_half_turn(const struct wiring_monitor *monitor, struct wiring *wiring)
{
    const float nats = unturned_nats(monitor->offset_db, monitor->level_db, wiring->slots);
    if (monitor->offset_steps < HALF_TURN_STEPS || fabsf(nats) < HALF_TURN_NATS ||
        !wiring_gains_show_half_turn(monitor->level_db, wiring->slots))
        return;
    wiring->shift = nats > 0 ? 0 : wiring->slots / 2;
    wiring->half_turn_unknown = false;
}

void wiring_monitor_hear(struct wiring_monitor *monitor, const float *samples, struct wiring *wiring)
{
    float channels[WIRING_MOST_SLOTS][CUE_STEP_FRAMES];
    for (size_t slot = 0; slot < wiring->slots; slot++)
        for (size_t n = 0; n < CUE_STEP_FRAMES; n++)
            channels[slot][n] = samples[n * wiring->slots + slot];
    measure(monitor, channels, wiring->slots);
    if (wiring->may_shift)
        find_shift(monitor, wiring);
    if (wiring->half_turn_unknown)
        find_half_turn(monitor, wiring);
    const struct capsule_states states = judge(monitor, wiring, wiring->shift);
    count_dead(monitor, states, wiring);
    find_inverted(monitor, wiring);
    find_copies(monitor, channels, wiring);
    level_capsules(monitor, states, wiring);
}
