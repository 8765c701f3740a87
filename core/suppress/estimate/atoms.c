#include "core/suppress/estimate/atoms.h"

#include "core/vector.h"

#include <math.h>

static const size_t LEARNING_STEPS = 20;
static const float MEAN_SHARE = 0.3F;
static const float STEADY_HUMP = 0.6F;
static const float CLICK_HUMP = 0.9F;   /* their deviations over their spacing */
static const float CLICK_DECAY = 0.55F; /* a row */

struct atoms atoms_new(struct pool *pool, size_t count, size_t length, size_t bands)
{
    return (struct atoms){count, length, matrix_new(pool, count * length, bands)};
}

void atoms_sample(struct atoms atoms, struct matrix loudness)
{
    const size_t bands = loudness.cols, starts = loudness.rows - atoms.length + 1;
    float *mean = matrix_row(atoms.spectra, 0);
    double total = 0, passed = 0;
    memset(mean, 0, bands * sizeof *mean);
    for (size_t row = 0; row < starts; row++) {
        vector_add(mean, MEAN_SHARE / (float)starts, matrix_row(loudness, row), bands);
        total += vector_sum(matrix_row(loudness, row), atoms.length * bands);
    }
    for (size_t i = 1; i < atoms.spectra.rows; i++)
        memcpy(matrix_row(atoms.spectra, i), mean, bands * sizeof *mean);
    for (size_t row = 0, k = 0; row < starts; row++) {
        passed += vector_sum(matrix_row(loudness, row), atoms.length * bands);
        for (; k < atoms.count && passed >= total * ((double)k + 0.5) / (double)atoms.count; k++)
            for (size_t lag = 0; lag < atoms.length; lag++)
                vector_add(matrix_row(atoms.spectra, lag * atoms.count + k), 1, matrix_row(loudness, row + lag), bands);
    }
    atoms_normalise(atoms);
}

bool atoms_learn(struct atoms atoms, struct matrix loudness, struct matrix stationary, struct error *err)
{
    struct pool pool = {0};
    struct fit fit = fit_new(&pool, loudness, stationary, atoms, 0, 1);
    const bool ok = pool_ok(&pool, err);
    if (ok) {
        atoms_sample(atoms, loudness);
        const float typical = vector_sum(loudness.data, loudness.rows * loudness.cols) / (float)loudness.rows;
        for (size_t row = 0; row < loudness.rows; row++)
            fit_open(&fit, row, 1, typical);
        fit_improve(&fit, LEARNING_STEPS, LEARN_TRANSIENTS);
    }
    pool_release(&pool);
    return ok;
}

void atoms_generic(struct atoms atoms)
{
    const size_t bands = atoms.spectra.cols;
    const float spacing = (float)(bands - 1) / (float)(atoms.count - 1),
                width = (atoms.length > 1 ? CLICK_HUMP : STEADY_HUMP) * spacing;
    for (size_t i = 0; i < atoms.spectra.rows; i++) {
        const size_t lag = i / atoms.count;
        const float envelope = lag ? powf(CLICK_DECAY, (float)lag - 1) : 0.6F,
                    centre = (float)(i % atoms.count) * spacing;
        for (size_t b = 0; b < bands; b++)
            matrix_row(atoms.spectra, i)[b] = envelope * (expf(-0.5F * powf(((float)b - centre) / width, 2)) + 1e-4F);
    }
    atoms_normalise(atoms);
}
