#include "core/voice/canceller.h"

#include "core/signal/stft.h"

enum {
    BLOCK = CANCELLER_BLOCK_FRAMES,
    PACKS = BLOCK / PACK, /* without the highest bin */
    PARTITIONS = 32,      /* half a second */
};

#define DRIFT 2e-3F     /* of the path in each block, as a share of its own power */
#define OPENNESS 0.003F /* the share of the error that is always put down to the path, so that it can return */
#define FIRST_OPENNESS 1.F
#define ERROR_MEMORY 0.85F
#define VOLUME_STEP 0.45F
#define AGREEMENT_MEMORY 0.7F
#define PEAK_MEMORY 0.995F
#define FAINT_ECHO 0.02F    /* of the loudest */
#define SILENT_POWER 1e-10F /* of a played sample */
/* A loudspeaker's distortion, and the tail of the room, spread a share of the echo over all bins. That share is
 * followed as a low quantile of what is left, so that a talker does not raise it. */
#define LEAK_RISE 1.01F
#define LEAK_FALL 0.97F
#define LEAK_OVER_QUANTILE 10.F
#define FIRST_LEAK 0.03F
#define SPREAD_SHARE 0.3F
#define MISFIT_MARGIN 20.F /* the filter is far too sure of a path that it has only just learnt */

struct echo_canceller {
    struct stft *stft;
    size_t channels, blocks, silent_blocks;
    float played[2 * BLOCK];
    float loudest_echo;
    float correlation, agreement;      /* of what is left with the echo: in this block, and lately */
    cpack history[PARTITIONS][PACKS];  /* the spectra of what was played: a ring */
    pack doubt[PARTITIONS][PACKS];     /* the variance of each partition of the paths */
    cpack (*paths)[PARTITIONS][PACKS]; /* for each channel */
    cpack (*errors)[PACKS];
    pack error_power[PACKS], played_power[PACKS], echo_power[PACKS];
    pack leak[PACKS], left[PACKS], residue[PACKS];
    pack residue_share[ARRAY_PACKS];
};

struct echo_canceller *canceller_create(struct pool *pool, size_t most_channels, struct error *err)
{
    struct echo_canceller *canceller = POOL_NEW(pool, struct echo_canceller, 1);
    if (canceller) {
        canceller->stft = stft_new(pool, (struct stft_config){2 * BLOCK, 2 * BLOCK, STFT_RECTANGLE});
        canceller->paths = pool_new(pool, most_channels, sizeof *canceller->paths);
        canceller->errors = pool_new(pool, most_channels, sizeof *canceller->errors);
    }
    return pool_ok(pool, err) ? canceller : NULL;
}

void canceller_restart(struct echo_canceller *canceller, size_t channels)
{
    *canceller = (struct echo_canceller){canceller->stft, channels, .silent_blocks = PARTITIONS + 1,
                                         .paths = canceller->paths, .errors = canceller->errors};
    memset(canceller->paths, 0, canceller->channels * sizeof *canceller->paths);
    for (size_t p = 0; p < PACKS; p++)
        canceller->leak[p] = pack_of(FIRST_LEAK);
}

PACKED void forward(struct stft *stft, const float *samples, cpack *spectrum)
{
    const float complex *bins = stft_forward(stft, samples);
    for (size_t p = 0; p < PACKS; p++)
        spectrum[p] = cpack_load(bins + p * PACK);
}

PACKED void inverse(struct stft *stft, const cpack *spectrum, float *samples)
{
    float complex bins[BLOCK + 1];
    for (size_t p = 0; p < PACKS; p++)
        cpack_store(spectrum[p], bins + p * PACK);
    bins[BLOCK] = 0;
    memset(samples, 0, 2 * BLOCK * sizeof *samples);
    stft_add_inverse(stft, bins, samples);
}

static const cpack *played_ago(const struct echo_canceller *canceller, size_t blocks)
{
    return canceller->history[(canceller->blocks + PARTITIONS - blocks) % PARTITIONS];
}

/* Subtracts each channel's echo, and keeps the spectrum of what is left. Returns the share by which the echo was too
 * faint, as it is when the volume has been turned up. */
VECTORISED static float subtract_echoes(struct echo_canceller *canceller, float *heard, pack *error_power,
                                        pack *echo_power)
{
    const size_t channels = canceller->channels;
    float shared = 0, total = PACK_TINY, left = PACK_TINY;
    for (size_t m = 0; m < channels; m++) {
        cpack echo[PACKS] = {0};
        float samples[2 * BLOCK], error[2 * BLOCK] = {0};
        for (size_t age = 0; age < PARTITIONS; age++) {
            const cpack *played = played_ago(canceller, age);
            for (size_t p = 0; p < PACKS; p++)
                echo[p] = cpack_add_product(echo[p], canceller->paths[m][age][p], played[p]);
        }
        inverse(canceller->stft, echo, samples);
        for (size_t n = 0; n < BLOCK; n++)
            error[BLOCK + n] = heard[n * channels + m] -= samples[BLOCK + n];
        shared += vector_dot(error + BLOCK, samples + BLOCK, BLOCK);
        total += vector_dot(samples + BLOCK, samples + BLOCK, BLOCK);
        left += vector_dot(error + BLOCK, error + BLOCK, BLOCK);
        forward(canceller->stft, error, canceller->errors[m]);
        for (size_t p = 0; p < PACKS; p++) {
            error_power[p] += cpack_power(canceller->errors[m][p]) / (float)channels;
            echo_power[p] += cpack_power(echo[p]) / (float)(2 * channels);
        }
    }
    canceller->correlation = shared / (sqrtf(total) * sqrtf(left));
    canceller->agreement = AGREEMENT_MEMORY * canceller->agreement + (1 - AGREEMENT_MEMORY) * canceller->correlation;
    /* A faint echo is mostly the room's tail, whose errors say nothing of the volume. */
    canceller->loudest_echo = larger(total, PEAK_MEMORY * canceller->loudest_echo);
    return total / (total + FAINT_ECHO * canceller->loudest_echo) * powf(canceller->agreement, 4) *
           larger(smaller(shared / total, 1), -1);
}

/* Returns the power of the error that the doubt about the paths accounts for. */
PACKED pack adapt_bins(struct echo_canceller *canceller, size_t p, pack error_power, float volume, float openness)
{
    const size_t channels = canceller->channels;
    pack played_power = {0}, expected = {0};
    for (size_t age = 0; age < PARTITIONS; age++) {
        const pack power = cpack_power(played_ago(canceller, age)[p]);
        played_power += power;
        expected += canceller->doubt[age][p] * power;
    }
    canceller->played_power[p] = pack_larger(played_power, PEAK_MEMORY * canceller->played_power[p]);
    canceller->error_power[p] = ERROR_MEMORY * canceller->error_power[p] + (1 - ERROR_MEMORY) * error_power;
    const pack step = 1 / (expected + 2 * canceller->error_power[p] + 1e-12F);
    const pack opening = openness * canceller->error_power[p] / (canceller->played_power[p] + 1e-7F);
    for (size_t age = 0; age < PARTITIONS; age++) {
        const cpack played = played_ago(canceller, age)[p];
        pack *doubt = &canceller->doubt[age][p], path_power = {0};
        const cpack gain = cpack_scale(cpack_conjugate(played), *doubt * step);
        for (size_t m = 0; m < channels; m++) {
            cpack *path = &canceller->paths[m][age][p];
            *path = cpack_add_product(cpack_scale(*path, pack_of(volume)), gain, canceller->errors[m][p]);
            path_power += cpack_power(*path);
        }
        *doubt = *doubt * (1 - DRIFT - 0.5F * *doubt * step * cpack_power(played)) +
                 DRIFT / (float)channels * path_power + opening / (float)(1 + age) / sqrtf((float)(1 + age));
    }
    return expected / 2;
}

/* A partition's response must end within its block. The first ones, which change most, are put right most often. */
PACKED void constrain(struct echo_canceller *canceller, size_t age)
{
    for (size_t m = 0; m < canceller->channels; m++) {
        float response[2 * BLOCK];
        inverse(canceller->stft, canceller->paths[m][age], response);
        memset(response + BLOCK, 0, BLOCK * sizeof *response);
        forward(canceller->stft, response, canceller->paths[m][age]);
    }
}

PACKED void follow_residue(struct echo_canceller *canceller, const pack *error_power, const pack *echo_power,
                           const pack *misfit)
{
    const float spread = vector_sum((const float *)echo_power, BLOCK) / BLOCK * SPREAD_SHARE;
    const float wrong_volume =
        MISFIT_MARGIN * powf(canceller->correlation, 8); /* chance correlations count for little */
    for (size_t p = 0; p < PACKS; p++) {
        const pack echo = canceller->echo_power[p] =
            pack_larger(echo_power[p] + spread, 0.7F * canceller->echo_power[p]);
        canceller->leak[p] = pack_smaller(canceller->leak[p] * pack_choose(error_power[p] > canceller->leak[p] * echo,
                                                                           pack_of(LEAK_RISE), pack_of(LEAK_FALL)),
                                          pack_of(1)) +
                             1e-7F;
        canceller->residue[p] = canceller->residue[p] / 2 + LEAK_OVER_QUANTILE * canceller->leak[p] * echo +
                                MISFIT_MARGIN * misfit[p] + wrong_volume * error_power[p];
        canceller->left[p] = canceller->left[p] / 2 + error_power[p];
    }
    const float *residue = (const float *)canceller->residue, *left = (const float *)canceller->left;
    for (size_t k = 0, at = 2 * ARRAY_FIRST_BIN - 2; k < ARRAY_BINS; k++, at += 2)
        canceller->residue_share[k / PACK][k % PACK] =
            vector_sum(residue + at, 5) / (vector_sum(left + at, 5) + 1e-12F);
}

VECTORISED void canceller_apply(struct echo_canceller *canceller, const float *played, float *heard)
{
    const bool is_silent = vector_dot(played, played, BLOCK) < SILENT_POWER * BLOCK;
    canceller->silent_blocks = is_silent ? canceller->silent_blocks + 1 : 0;
    if (canceller->silent_blocks > PARTITIONS + 1)
        return;
    canceller->blocks++;
    memcpy(canceller->played, canceller->played + BLOCK, BLOCK * sizeof *played);
    memcpy(canceller->played + BLOCK, played, BLOCK * sizeof *played);
    forward(canceller->stft, canceller->played, canceller->history[canceller->blocks % PARTITIONS]);

    pack error_power[PACKS] = {0}, echo_power[PACKS] = {0}, misfit[PACKS];
    const float volume = 1 + VOLUME_STEP * subtract_echoes(canceller, heard, error_power, echo_power);
    const float openness = OPENNESS + FIRST_OPENNESS / (1 + (float)canceller->blocks * 0.2F);
    for (size_t p = 0; p < PACKS; p++)
        misfit[p] = adapt_bins(canceller, p, error_power[p], volume, openness);
    constrain(canceller, canceller->blocks % 2 ? canceller->blocks / 2 % PARTITIONS : canceller->blocks / 2 % 4);
    follow_residue(canceller, error_power, echo_power, misfit);
}

const pack *canceller_residue(const struct echo_canceller *canceller)
{
    return canceller->silent_blocks > PARTITIONS + 1 ? NULL : canceller->residue_share;
}
