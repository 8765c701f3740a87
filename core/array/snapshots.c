#include "core/array/snapshots.h"

enum {
    STEP_HOPS = CUE_STEP_FRAMES / ARRAY_HOP_FRAMES,
    SETTLING_HOPS = 16, /* until the past is steady enough to give a floor */
    POWER_METHOD_STEPS = 4,
    STEADY_BLOCKS = 4, /* of two steps each: a bin is steady if its power has hardly changed in so many */
};

#define PAST_MEMORY 0.95F /* per hop: 80 ms */
#define FLOOR_CREEP 1.01F /* per hop: the floor follows a rising noise at 11 dB a second */
#define SILENCE 1e-14F    /* under the noise of any converter */
/* A bin counts half as an onset at this many times its past. Of the floor, which is not an echo, less will do. */
#define OVER_PAST 6.5F
#define OVER_FLOOR 4.F
#define COVARIANCE_MEMORY 0.67F /* for each step: as PAST_MEMORY */
#define STEADY_RANGE 2.5F       /* which the blocks of a steady noise seldom exceed */
#define LATER_ONSETS 0.3F       /* by which a bin's first onset in a step lessens those that follow */
#define CHANCE_COHERENCE 0.1F

/* The floor's pattern is followed in bins under so many times the floor, at this rate a hop: 0.4 s. */
#define FLOOR_RANGE 2.5F
#define FLOOR_RATE 0.01F
#define PATTERN_HASTE 4.F
#define CHANCE_CONTRAST 2.5F /* which a floor from everywhere has along its own pattern */
#define MOST_CONTRAST 100.F
#define NOTCH_REACH 60.F /* an onset that is so many times the floor gets only a shallow notch */

VECTORISED void onsets_weigh(struct onsets *onsets, const pack *power, const pack *masker, pack *weight)
{
    float padded[ARRAY_BINS + 2];
    memcpy(padded + 1, power, sizeof onsets->power);
    padded[0] = padded[1];
    padded[ARRAY_BINS + 1] = padded[ARRAY_BINS];

    /* At first the mean so far stands in for the past. */
    const size_t hop = onsets->hops++;
    const bool young = hop < ONSET_LAG_HOPS;
    const float memory = young ? 0 : smaller(PAST_MEMORY, 1 - 1 / (float)(hop - ONSET_LAG_HOPS + 2));
    pack *lagged = onsets->recent[hop % ONSET_LAG_HOPS];
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        const float *bins = padded + p * PACK;
        const pack now = (*(const pack *)bins + *(const pack *)(bins + 1) + *(const pack *)(bins + 2)) / 3 + SILENCE;
        const pack past = memory * onsets->past[p] + (1 - memory) * (young ? now : lagged[p]);
        const pack floor = hop < SETTLING_HOPS ? past : pack_smaller(past, FLOOR_CREEP * onsets->floor[p]);
        const pack ratio = (OVER_PAST * (past - floor) + OVER_FLOOR * floor) / now + (masker ? masker[p] : pack_of(0));
        const pack square = pack_smaller(pack_larger(ratio * ratio, pack_of(1e-4F)), pack_of(1e4F));
        weight[p] = 1 / (1 + square * square);
        onsets->past[p] = past;
        onsets->floor[p] = floor;
        onsets->power[p] = lagged[p] = now;
    }
}

VECTORISED void snapshot_from_covariance(struct snapshot *snapshot, const struct steering *steering,
                                         const cpack *covariance)
{
    const size_t channels = steering->channels, size = triangle(channels);
    for (size_t p = 0; p < ARRAY_PACKS; p++, covariance += size) {
        cpack *x = snapshot->x + p * channels, beam[ARRAY_MOST_CHANNELS] = {0};
        const pack scale = 1 / pack_larger(hermitian_trace(covariance, channels), pack_of(1e-15F));
        beam[0].re = scale;
        for (size_t step = 0; step < POWER_METHOD_STEPS; step++) {
            hermitian_multiply(covariance, channels, beam, x);
            cpack_normalise(x, channels);
            cholesky_solve(steering->metric + p * size, channels, x, beam);
            for (size_t m = 0; m < channels; m++)
                beam[m] = cpack_scale(beam[m], scale);
        }
        cholesky_whiten(steering->metric + p * size, channels, x, x);
        cpack_normalise(x, channels);
    }
}

struct snapshots {
    const struct steering *steering;
    struct spectra spectra;
    /* Covariances: of this step, of the last few, of this step's onsets, and of all since the last steady snapshot. */
    cpack *step, *past, *sudden, *steady;
    pack inverse_power[ARRAY_PACKS]; /* the sum of the scales that the onsets were added with */
    struct onsets onsets;
    size_t steps;
    pack heard[ARRAY_PACKS]; /* 1 in the bins that both the sound and the model have */

    /* The main whitened pattern of the floor, and the floor's mean power along that and in all. */
    cpack floor_pattern[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
    pack along_floor[ARRAY_PACKS], whole_floor[ARRAY_PACKS];
    pack block_power[STEADY_BLOCKS][ARRAY_PACKS];
};

struct snapshots *snapshots_new(struct pool *pool, const struct steering *steering)
{
    const size_t channels = steering->model->channels, size = ARRAY_PACKS * triangle(channels);
    struct snapshots *snapshots = POOL_NEW(pool, struct snapshots, 1);
    if (snapshots)
        *snapshots = (struct snapshots){steering,
                                        spectra_new(pool, ARRAY_BIN_RANGE, channels, ARRAY_HOP_FRAMES, STFT_HANN),
                                        .step = POOL_NEW(pool, cpack, size),
                                        .past = POOL_NEW(pool, cpack, size),
                                        .sudden = POOL_NEW(pool, cpack, size),
                                        .steady = POOL_NEW(pool, cpack, size)};
    return snapshots;
}

static void clear(const struct snapshots *snapshots, cpack *covariance)
{
    memset(covariance, 0, ARRAY_PACKS * triangle(snapshots->steering->channels) * sizeof *covariance);
}

void snapshots_restart(struct snapshots *snapshots, double bandwidth_hz)
{
    *snapshots = (struct snapshots){snapshots->steering, snapshots->spectra, snapshots->step,
                                    snapshots->past,     snapshots->sudden,  .steady = snapshots->steady};
    framer_restart(&snapshots->spectra.framer, 0);
    clear(snapshots, snapshots->past);
    clear(snapshots, snapshots->steady);
    const size_t bins = MIN(array_bins_under(bandwidth_hz), snapshots->steering->model->header->bins);
    for (size_t k = 0; k < bins; k++)
        snapshots->heard[k / PACK][k % PACK] = 1;
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        snapshots->floor_pattern[p * snapshots->steering->channels].re = pack_of(1);
}

/* The floor's power along its pattern, over that along any other. */
PACKED pack floor_contrast(const struct snapshots *snapshots, size_t p)
{
    const pack along = snapshots->along_floor[p], rest = snapshots->whole_floor[p] - along + SILENCE;
    return pack_smaller(
        pack_larger((float)(snapshots->steering->channels - 1) * along / rest - CHANCE_CONTRAST, pack_of(0)),
        pack_of(MOST_CONTRAST));
}

/* Follows the floor's pattern by Oja's rule, in the bins that have nothing else. Returns the power that is left of a
 * hop once the floor has been made white. */
PACKED pack follow_floor(struct snapshots *snapshots, size_t p, const cpack *white)
{
    const size_t channels = snapshots->steering->channels;
    cpack *pattern = snapshots->floor_pattern + p * channels;
    const cpack along = cpack_dot(pattern, white, channels);
    const pack whole = cpack_squared_length(white, channels), contrast = floor_contrast(snapshots, p);
    const float rate = larger(FLOOR_RATE, 1 / (float)(snapshots->onsets.hops + 2));
    const pack_bits is_floor = snapshots->onsets.power[p] <= FLOOR_RANGE * snapshots->onsets.floor[p];
    const pack step = pack_choose(is_floor, pack_of(rate), pack_of(0));
    snapshots->along_floor[p] += step * (cpack_power(along) - snapshots->along_floor[p]);
    snapshots->whole_floor[p] += step * (whole - snapshots->whole_floor[p]);
    const cpack pull = cpack_scale(cpack_conjugate(along), PATTERN_HASTE * step / (whole + SILENCE));
    for (size_t m = 0; m < channels; m++)
        pattern[m] = cpack_add_product(pattern[m], pull, white[m]);
    cpack_normalise(pattern, channels);
    return whole - cpack_power(along) * contrast / (1 + contrast);
}

/* A source's own pattern is known only to its clarity, so a floor that lies further under it needs no notch. */
VECTORISED static void notch_floor(const struct snapshots *snapshots, struct snapshot *sudden)
{
    const size_t channels = snapshots->steering->channels;
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        const pack share = snapshots->along_floor[p] * snapshots->inverse_power[p] / (sudden->weight[p] + PACK_TINY);
        const pack contrast = pack_smaller(floor_contrast(snapshots, p), NOTCH_REACH * share);
        sudden->notch.depth[p] = 1 - 1 / pack_sqrt(1 + contrast);
        notch_apply(snapshots->floor_pattern + p * channels, sudden->notch.depth[p], channels,
                    sudden->x + p * channels);
        cpack_normalise(sudden->x + p * channels, channels);
    }
    sudden->notch.pattern = snapshots->floor_pattern;
}

/* Onsets are those of the whitened power. Those of the plain power would favour sound that reaches all capsules at
 * once, which on a small device is most noise. Returns the hop's weight. */
VECTORISED static float add_hop(struct snapshots *snapshots, const pack *masker, struct snapshot *sudden)
{
    const struct steering *steering = snapshots->steering;
    const size_t channels = steering->channels, size = triangle(channels);
    cpack x[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
    pack power[ARRAY_PACKS], weight[ARRAY_PACKS], total = {0}, height = {0};
    spectra_transform(&snapshots->spectra, steering->capsule, channels, x);
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        cpack white[ARRAY_MOST_CHANNELS];
        cholesky_whiten(steering->metric + p * size, channels, x + p * channels, white);
        power[p] = follow_floor(snapshots, p, white);
    }
    onsets_weigh(&snapshots->onsets, power, masker, weight);

    const bool is_news = snapshots->onsets.hops % 2; /* the windows between add little to a steady sound */
    pack *block_power = snapshots->block_power[snapshots->steps / 2 % STEADY_BLOCKS];
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        weight[p] *= snapshots->heard[p] / (1 + LATER_ONSETS * sudden->weight[p]);
        sudden->weight[p] += weight[p];
        total += weight[p];
        sudden->rise[p] += weight[p] * pack_log(snapshots->onsets.power[p] / snapshots->onsets.past[p]);
        height += weight[p] * pack_log(snapshots->onsets.past[p] / snapshots->onsets.floor[p]);
        block_power[p] += snapshots->onsets.power[p];
        hermitian_add_outer(snapshots->sudden + p * size, channels, pack_of(1), weight[p] / (power[p] + SILENCE),
                            x + p * channels);
        snapshots->inverse_power[p] += weight[p] / (power[p] + SILENCE);
        if (is_news)
            hermitian_add_outer(snapshots->step + p * size, channels, pack_of(1), pack_of(1), x + p * channels);
    }
    sudden->height += pack_sum(height);
    return pack_sum(total);
}

/* The mean squared coherence between the channels: near 0 for their own hiss, and 1 for a source alone. */
static inline pack coherence(const cpack *covariance, size_t channels)
{
    const pack scale = 1 / hermitian_trace(covariance, channels);
    pack shared = {0}, most = pack_of(PACK_TINY);
    for (size_t i = 0; i < channels; i++)
        for (size_t j = 0; j < i; j++) {
            shared += cpack_power(cpack_scale(covariance[triangle(i) + j], scale));
            most += scale * covariance[triangle(i) + i].re * scale * covariance[triangle(j) + j].re;
        }
    return pack_larger(shared / most - CHANCE_COHERENCE, pack_of(0));
}

static void take_steady(struct snapshots *snapshots, const pack *masker, struct snapshot *steady)
{
    const size_t channels = snapshots->steering->channels, blocks = MIN(snapshots->steps / 2, STEADY_BLOCKS);
    const double age_frames = (STEADY_STEPS * CUE_STEP_FRAMES + ARRAY_WINDOW_FRAMES - ARRAY_HOP_FRAMES) / 2.0;
    *steady = (struct snapshot){.steady = true, .age_s = age_frames / CUE_RATE_HZ};
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        pack least = snapshots->block_power[0][p], most = least;
        for (size_t block = 1; block < blocks; block++) {
            least = pack_smaller(least, snapshots->block_power[block][p]);
            most = pack_larger(most, snapshots->block_power[block][p]);
        }
        const pack_bits is_steady = (most < STEADY_RANGE * least) & ((masker ? masker[p] : pack_of(0)) < 1);
        steady->weight[p] = pack_choose(is_steady, snapshots->heard[p], pack_of(0)) *
                            coherence(snapshots->steady + p * triangle(channels), channels);
    }
    snapshot_from_covariance(steady, snapshots->steering, snapshots->steady);
    clear(snapshots, snapshots->steady);
}

/* What was sounding already, such as a fan or the last syllable's echoes, is in the onsets too. */
VECTORISED static void subtract_past(struct snapshots *snapshots)
{
    const size_t size = triangle(snapshots->steering->channels);
    const float memory = smaller(COVARIANCE_MEMORY, 1 - 1 / (float)(snapshots->steps + 1));
    const pack kept = pack_of(memory), added = pack_of((1 - memory) * 2 / STEP_HOPS);
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        for (size_t i = p * size; i < (p + 1) * size; i++) {
            snapshots->sudden[i] =
                cpack_subtract(snapshots->sudden[i], cpack_scale(snapshots->past[i], snapshots->inverse_power[p]));
            snapshots->steady[i] = cpack_add(snapshots->steady[i], snapshots->step[i]);
            snapshots->past[i] =
                cpack_add(cpack_scale(snapshots->past[i], kept), cpack_scale(snapshots->step[i], added));
        }
}

size_t snapshots_take(struct snapshots *snapshots, const float *samples, const pack *masker, struct snapshot taken[2])
{
    struct snapshot *sudden = &taken[0];
    *sudden = (struct snapshot){0};
    clear(snapshots, snapshots->sudden);
    clear(snapshots, snapshots->step);
    memset(snapshots->inverse_power, 0, sizeof snapshots->inverse_power);
    if (snapshots->steps % 2 == 0)
        memset(snapshots->block_power[snapshots->steps / 2 % STEADY_BLOCKS], 0, sizeof snapshots->block_power[0]);

    double total = 1e-9, age_frames = 0;
    for (size_t left = CUE_STEP_FRAMES; framer_next(&snapshots->spectra.framer, &samples, &left);) {
        const double weight = add_hop(snapshots, masker, sudden);
        total += weight;
        age_frames += weight * ((double)left + ARRAY_WINDOW_FRAMES / 2.0);
    }
    subtract_past(snapshots);
    snapshot_from_covariance(sudden, snapshots->steering, snapshots->sudden);
    notch_floor(snapshots, sudden);
    sudden->age_s = age_frames / total / CUE_RATE_HZ;
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        sudden->rise[p] /= sudden->weight[p] + PACK_TINY;
    sudden->height /= total;
    if (++snapshots->steps % STEADY_STEPS)
        return 1;
    take_steady(snapshots, masker, &taken[1]);
    return 2;
}
