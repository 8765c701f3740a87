#include "core/suppress/detect/survey.h"

#include "core/suppress/detect/cues.h"
#include "core/vector.h"

static const size_t PRIMING_ROWS = 600; /* longer than the noise tracker's memory */

static void copy_with_margins(struct sound sound, enum margin margin, struct survey *survey)
{
    const size_t start = survey->margin_frames, end = start + sound.frames;
    memcpy(survey->samples + start, sound.samples, sound.frames * sizeof(float));
    if (margin == MARGIN_SILENT)
        return;
    for (size_t n = 0; n < survey->frames - end; n++)
        survey->samples[end + n] = survey->samples[end - 1 - MIN(n, end - 1)];
    for (size_t n = 0; n < start; n++)
        survey->samples[start - 1 - n] = survey->samples[start + n];
}

void survey_prime(const struct survey *survey, struct enhancer *enhancer)
{
    for (size_t row = MIN(survey->observed.rows, PRIMING_ROWS); row-- > 0;)
        enhancer_listen(enhancer, survey->samples + row * survey->framing.hop);
}

struct scan {
    struct onset_meter *meter;
    struct matrix slices, floors; /* floors has a row per hop */
    float *rises;
};

/* Fills the spectrograms and the rises. */
static void measure(struct survey *survey, struct enhancer *enhancer, struct scan *scan)
{
    const size_t hop = survey->framing.hop;
    struct active_level level = {0};
    for (size_t s = 0; s < scan->slices.rows; s++)
        onset_slice(scan->meter, survey->samples + s * hop / SLICES_PER_HOP, matrix_row(scan->slices, s), &level, 1);
    survey_prime(survey, enhancer);
    for (size_t row = 0; row < survey->observed.rows; row++) {
        enhancer_listen(enhancer, survey->samples + row * hop);
        enhancer_row(enhancer, matrix_row(survey->observed, row), matrix_row(survey->stationary, row));
        onset_calibrate(scan->meter, level, enhancer->noise.power);
        memcpy(matrix_row(scan->floors, row), scan->meter->floor, sizeof scan->meter->floor);
        for (size_t s = MAX(row * SLICES_PER_HOP, SLICES_BEFORE); s < (row + 1) * SLICES_PER_HOP; s++)
            scan->rises[s] = onset_rise(scan->meter, matrix_row(scan->slices, s));
    }
}

/* Counts the onsets and, once there is room for them, describes them. */
static void list_onsets(struct survey *survey, const struct scan *scan, size_t sound_frames)
{
    const size_t hop = survey->framing.hop, step = hop / SLICES_PER_HOP;
    survey->onset_count = 0;
    for (size_t frame = survey->margin_frames; frame < survey->margin_frames + sound_frames; frame += step) {
        const size_t s = (frame - hop / 2) / step;
        if (!onset_is_peak(scan->rises + s, SLICES_SOON))
            continue;
        if (survey->onsets) {
            struct onset *onset = &survey->onsets[survey->onset_count];
            memcpy(scan->meter->floor, matrix_row(scan->floors, s / SLICES_PER_HOP), sizeof scan->meter->floor);
            cues_describe(scan->meter, survey->samples + frame, matrix_row(scan->slices, s), SLICES_LATER, onset);
            onset->frame = frame;
        }
        survey->onset_count++;
    }
}

bool survey_sound(struct pool *pool, struct enhancer *enhancer, struct sound sound, enum margin margin,
                  struct survey *survey, struct error *err)
{
    const struct framing framing = enhancer->framing;
    const size_t hops = (sound.frames + framing.hop - 1) / framing.hop + 2 * MARGIN_HOPS;
    const size_t rows = hops - HOPS_PER_WINDOW + 1;
    *survey = (struct survey){framing, .frames = hops * framing.hop, .margin_frames = MARGIN_HOPS * framing.hop};
    survey->samples = POOL_NEW(pool, float, survey->frames);
    survey->observed = matrix_new(pool, rows, enhancer->bands.count);
    survey->stationary = matrix_new(pool, rows, enhancer->bands.count);
    struct pool scratch = {0};
    struct scan scan = {.slices = matrix_new(&scratch, (rows + 1) * SLICES_PER_HOP, SLICE_BANDS)};
    scan.floors = matrix_new(&scratch, rows, SLICE_BANDS);
    scan.rises = POOL_NEW(&scratch, float, scan.slices.rows);
    scan.meter = pool_ok(pool, err) && pool_ok(&scratch, err) ? onset_meter_create(framing.rate_hz, err) : NULL;
    if (scan.meter) {
        copy_with_margins(sound, margin, survey);
        measure(survey, enhancer, &scan);
        list_onsets(survey, &scan, sound.frames);
        survey->onsets = POOL_NEW(pool, struct onset, survey->onset_count);
        list_onsets(survey, &scan, sound.frames);
    }
    const bool ok = scan.meter && pool_ok(pool, err);
    onset_meter_destroy(scan.meter);
    pool_release(&scratch);
    return ok;
}
