#include "core/suppress/estimate/templates.h"

#include "core/vector.h"

enum { LEAD_ROWS = 1, TEMPLATE_ROWS = 16, TEMPLATE_SIZE = TEMPLATE_ROWS * BANDS };

static const float LEAST_ENERGY = 0.003F; /* of a row to learn from, relative to its event's peak */

/* The transient's amplitudes up to the event's end, scaled to a peak row of length 1. */
static void cut(const struct separated_sound *separation, const struct event *event, float *template)
{
    const size_t first = event->peak_row - LEAD_ROWS;
    const size_t last = framing_row(&separation->framing, event->frame + event->frames) + 1;
    for (size_t row = first; row <= last && row < first + TEMPLATE_ROWS; row++)
        for (size_t b = 0; b < BANDS; b++)
            template[(row - first) * BANDS + b] =
                sqrtf(separation->shares[row].transient[b] * matrix_row(separation->power, row)[b]);
    const float *peak = template + (size_t)LEAD_ROWS * BANDS;
    vector_scale(template, 1 / sqrtf(vector_dot(peak, peak, BANDS)), TEMPLATE_SIZE);
}

static bool is_loud(const float *amplitudes)
{
    return vector_dot(amplitudes, amplitudes, BANDS) > LEAST_ENERGY;
}

/* The loud rows, or an even choice of them. */
static void add_rows(struct matrix amplitudes, struct dictionary *dictionary)
{
    size_t loud = 0, seen = 0, added = 0;
    for (size_t row = 0; row < amplitudes.rows; row++)
        loud += is_loud(matrix_row(amplitudes, row));
    for (size_t row = 0; row < amplitudes.rows; row++) {
        float *values = matrix_row(amplitudes, row);
        if (!is_loud(values) || added * loud >= ++seen * (DICTIONARY_ROWS / 2))
            continue;
        for (size_t b = 0; b < BANDS; b++)
            values[b] *= values[b];
        dictionary_add(dictionary, values);
        added++;
    }
}

/* The non-local filter takes the mean of a cell over the events in which speech leaves it in view. Each event keeps its
 * own value as far as it has it in view itself. */
static bool fill_in(struct pool *pool, const struct separated_sound *separation, const struct kinds *kinds,
                    struct matrix templates, struct error *err)
{
    const struct matrix views = matrix_new(pool, templates.rows, TEMPLATE_SIZE);
    const struct matrix sums = matrix_new(pool, templates.rows, 2 * (size_t)TEMPLATE_SIZE); /* and those of weights */
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < templates.rows; i++) {
        const struct shares *shares = separation->shares + separation->events[i].peak_row - LEAD_ROWS;
        float *view = matrix_row(views, i), *sum = matrix_row(sums, i);
        for (size_t cell = 0; cell < TEMPLATE_SIZE; cell++) {
            const float clear = 1 - shares[cell / BANDS].speech[cell % BANDS];
            sum[TEMPLATE_SIZE + cell] = view[cell] = larger(clear * clear, 1e-6F);
            sum[cell] = view[cell] * matrix_row(templates, i)[cell];
        }
    }
    if (!kinds_average(kinds, sums, err))
        return false;
    for (size_t i = 0; i < templates.rows; i++) {
        const float *view = matrix_row(views, i), *sum = matrix_row(sums, i);
        float *template = matrix_row(templates, i);
        for (size_t cell = 0; cell < TEMPLATE_SIZE; cell++)
            template[cell] += (1 - view[cell]) * (sum[cell] / sum[TEMPLATE_SIZE + cell] - template[cell]);
    }
    return true;
}

bool templates_learn(const struct separated_sound *separation, const struct kinds *kinds, enum template_filter filter,
                     struct dictionary *dictionary, struct error *err)
{
    struct pool pool = {0};
    const struct matrix templates = matrix_new(&pool, separation->event_count, TEMPLATE_SIZE);
    bool ok = pool_ok(&pool, err);
    for (size_t i = 0; ok && i < templates.rows; i++)
        cut(separation, &separation->events[i], matrix_row(templates, i));
    ok = ok && (filter != TEMPLATES_NONLOCAL || fill_in(&pool, separation, kinds, templates, err));
    ok = ok && (filter != TEMPLATES_PROJECTED || kinds_project(kinds, templates, err));
    if (ok)
        add_rows(matrix_view(templates.data, templates.rows * TEMPLATE_ROWS, BANDS), dictionary);
    pool_release(&pool);
    return ok;
}
