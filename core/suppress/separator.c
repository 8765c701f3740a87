#include "core/suppress/separator.h"

#include "core/memory.h"

#include <stdlib.h>

struct separator *separator_create(int rate_hz, const struct separator *teacher, enum learning learning,
                                   struct error *err)
{
    struct separator *separator = NEW(struct separator, 1, err);
    if (!separator)
        return NULL;
    separator->stft = framing_stft(&separator->pool, MODEL_WINDOW);
    struct stft *correlator =
        stft_new(&separator->pool, (struct stft_config){MODEL_WINDOW, MODEL_WINDOW, STFT_RECTANGLE});
    if (!pool_ok(&separator->pool, err)) {
        separator_destroy(separator);
        return NULL;
    }
    repeats_init(&separator->repeats, separator->stft, correlator, teacher ? &teacher->repeats : NULL, learning);
    feature_meter_init(&separator->meter, correlator);
    event_finder_init(&separator->finder, rate_hz);
    return separator;
}

void separator_destroy(struct separator *separator)
{
    if (separator)
        pool_release(&separator->pool);
    free(separator);
}

bool separator_describe(struct separator *separator, const float complex *spectrum)
{
    float complex padded[BAND_BINS] = {0};
    memcpy(padded, spectrum, separator->finder.framing.model_bins * sizeof *spectrum);
    return feature_meter_hear(&separator->meter, &separator->repeats, padded, &separator->row);
}

void separator_judge(struct separator *separator, const float complex *spectrum)
{
    static const float unknown[FUTURE_UNITS];
    const float *future = separator->futures ? *separator->futures++ : unknown;
    if (separator_describe(separator, spectrum)) {
        network_encode(&separator->row, &separator->encoding);
        network_decide(&separator->encoding, future, &separator->past, &separator->verdict);
    } else {
        separator->encoding = (struct row_encoding){0};
        separator->verdict = (struct row_verdict){0};
    }
}

struct event *separator_learn(struct separator *separator)
{
    const struct described_row *row = &separator->row;
    struct event_finder *finder = &separator->finder;
    struct event *ended = event_finder_hear(finder, row->power, separator->verdict.transient, row->level);
    float per_band[BANDS][BAND_LANES] = {0}, per_bin[BAND_BINS][BAND_LANES];
    float complex transient[BAND_BINS] = {0};
    for (size_t b = 0; b < BANDS; b++)
        per_band[b][0] = separator->verdict.transient[b];
    bands_spread(&separator->meter.bands, per_band, per_bin);
    for (size_t k = LOWEST_BIN; k < BAND_BINS; k++)
        transient[k] = per_bin[k][0] * row->taps[TAP_OWN][k];
    repeats_learn(&separator->repeats, transient,
                  finder->sounding.frames && finder->sounding.peak_row + 2 == finder->rows);
    return ended;
}
