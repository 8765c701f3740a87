#include "core/suppress/estimate/templates.h"

#include "core/vector.h"

#include <math.h>

enum { LEAD_ROWS = 2 }; /* windows that reach an onset before they are centred on it */

static const size_t TEMPLATE_ROWS = 26;
static const size_t ATOMS = 6;
static const size_t ATOM_ROWS = 6;
static const size_t MOST_TEMPLATES = 16; /* to learn from; after averaging, more would only repeat these */

static void mean_of_rows(struct matrix loudness, size_t first, size_t count, float *mean)
{
    memset(mean, 0, loudness.cols * sizeof *mean);
    for (size_t row = first; row < first + count; row++)
        vector_add(mean, 1 / (float)count, matrix_row(loudness, row), loudness.cols);
}

/* A transient only decays, so whatever grows again is speech. */
static void keep_decaying(struct matrix excess)
{
    float least[MODEL_BINS], around[MODEL_BINS], smoothed[MODEL_BINS];
    for (size_t row = LEAD_ROWS; row < excess.rows; row++) {
        mean_of_rows(excess, row - (row > LEAD_ROWS), MIN(excess.rows - row, 2) + (row > LEAD_ROWS), around);
        smooth_over_bins(around, excess.cols, 1, smoothed);
        for (size_t b = 0; b < excess.cols; b++) {
            least[b] = row == LEAD_ROWS ? INFINITY : smaller(least[b], smoothed[b]);
            matrix_row(excess, row)[b] = smaller(matrix_row(excess, row)[b], least[b]);
        }
    }
}

/* Fills a template with what an event adds to the sound before it, whitened, and one more row with the whitening. */
static void cut_and_whiten(struct matrix observed, size_t onset_row, struct matrix template)
{
    const size_t first = onset_row - LEAD_ROWS, bands = observed.cols;
    float before[MODEL_BINS], after[MODEL_BINS], *whitening = matrix_row(template, TEMPLATE_ROWS);
    mean_of_rows(observed, first - 3, 3, before);
    mean_of_rows(observed, onset_row + 10, 10, after);
    for (size_t row = 0; row < TEMPLATE_ROWS; row++)
        for (size_t b = 0; b < bands; b++)
            matrix_row(template, row)[b] = loudness_without(matrix_row(observed, first + row)[b], before[b]);
    keep_decaying(matrix_rows(template, 0, TEMPLATE_ROWS));
    for (size_t b = 0; b < bands; b++) {
        whitening[b] = 1 / (before[b] + after[b]);
        for (size_t row = 0; row < TEMPLATE_ROWS; row++)
            matrix_row(template, row)[b] *= whitening[b];
    }
}

/* The inverse filter (eq. 27) is the average of the filters that went in. */
static void unwhiten(struct matrix template, struct matrix loudness)
{
    const float *whitening = matrix_row(template, TEMPLATE_ROWS);
    for (size_t row = 0; row < TEMPLATE_ROWS; row++)
        for (size_t b = 0; b < template.cols; b++)
            matrix_row(loudness, row)[b] = matrix_row(template, row)[b] / whitening[b] + 1e-9F;
}

bool templates_learn(struct pool *pool, const struct survey *survey, const struct onset *events, size_t count,
                     const struct kinds *kinds, struct atoms *atoms, struct error *err)
{
    const size_t bands = survey->observed.cols, kept = MIN(count, MOST_TEMPLATES);
    struct pool scratch = {0};
    const struct matrix templates = matrix_new(&scratch, count, (TEMPLATE_ROWS + 1) * bands);
    const struct matrix loudness = matrix_new(&scratch, kept * TEMPLATE_ROWS, bands);
    const struct matrix silence = matrix_new(&scratch, loudness.rows, bands);
    *atoms = atoms_new(pool, ATOMS, ATOM_ROWS, bands);
    bool ok = pool_ok(&scratch, err) && pool_ok(pool, err);
    for (size_t i = 0; ok && i < count; i++)
        cut_and_whiten(survey->observed, framing_row(&survey->framing, events[i].frame),
                       matrix_view(matrix_row(templates, i), TEMPLATE_ROWS + 1, bands));
    ok = ok && (!kinds || kinds_average(kinds, templates, err));
    for (size_t i = 0; ok && i < kept; i++)
        unwhiten(matrix_view(matrix_row(templates, i * count / kept), TEMPLATE_ROWS + 1, bands),
                 matrix_rows(loudness, i * TEMPLATE_ROWS, TEMPLATE_ROWS));
    ok = ok && atoms_learn(*atoms, loudness, silence, err);
    pool_release(&scratch);
    return ok;
}
