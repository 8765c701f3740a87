#include "core/ripple/search.h"

#include "core/angle.h"
#include "core/ripple/displacement.h"
#include "core/vector.h"

#include <stdlib.h>

enum {
    COARSE_STRIDE = 3, /* classes from one of the first scan to the next */
    CLIMB_CLASSES = 8, /* about a peak, that are followed while the stretch is refined */
    STRETCHES = 21,    /* of the wide search: 0.15% apart, a third of a ripple at the top of its band */
};

static const double WIDE_SEARCH_TOP_HZ = 3600;
static const double LEAST_REACH_DEG = 4;
static const double CONVINCING = 1.6; /* times the least strength: beyond what a wrong stretch or emphasis gives */
static const double STRETCH_COST = 5; /* nats, for the belief that the temperature has changed at all */

struct search {
    const struct ripple_model *model;
    struct features *features;
    struct hearing hearing;
    float scaled[FEATURES];
    double scaled_stretch; /* that scaled was read at; NaN if it is out of date */

    struct class_table coarse, fine;
    float *scan;  /* the evidence for each coarse class */
    size_t reach; /* classes on either side of a peak that count as its own */

    size_t wide_cells;
    struct matrix wide_features, wide_products; /* a row per stretch */
    float *wide_gains;                          /* per coarse class: one over its mean's length */
    struct pool pool;
};

static void prepare_wide_search(struct search *search)
{
    const size_t classes = search->coarse.means.cols;
    for (size_t c = 0; c < search->wide_cells; c++)
        vector_add(search->wide_gains, 1, matrix_row(search->coarse.energies, c), classes);
    for (size_t i = 0; i < classes; i++)
        search->wide_gains[i] = 1 / sqrtf(search->wide_gains[i] + 1);
}

static bool allocate(struct search *search, struct error *err)
{
    const struct ripple_model *model = search->model;
    const struct ripple_header *header = model->header;
    const size_t coarse = (header->sizes.classes + COARSE_STRIDE - 1) / COARSE_STRIDE;
    const double reach = ceil(fmax(1.25 * header->step_deg, LEAST_REACH_DEG) / header->spacing_deg);
    search->reach = (size_t)fmin(4 * ceil(fmax(reach, CLIMB_CLASSES) / 4), MATCH_MOST_CLASSES / 2.); /* whole vectors */
    size_t wide_dimensions = 0;
    for (; search->wide_cells < header->sizes.cells; search->wide_cells++) {
        const struct cell cell = features_cell(model->cells[search->wide_cells].index);
        if (!cell.of_ripple || cell.top_hz > WIDE_SEARCH_TOP_HZ)
            break;
        wide_dimensions += cell.width;
    }
    search->coarse = class_table_new(&search->pool, model, coarse);
    search->fine = class_table_new(&search->pool, model, 2 * search->reach);
    search->scan = POOL_NEW(&search->pool, float, coarse);
    search->wide_features = matrix_new(&search->pool, STRETCHES, wide_dimensions);
    search->wide_products = matrix_new(&search->pool, STRETCHES, coarse);
    search->wide_gains = POOL_NEW(&search->pool, float, coarse);
    return pool_ok(&search->pool, err) && (search->features = features_create(err)) != NULL;
}

struct search *search_create(const struct ripple_model *model, struct error *err)
{
    struct search *search = NEW(struct search, 1, err);
    if (!search)
        return NULL;
    search->model = model;
    if (!allocate(search, err)) {
        search_destroy(search);
        return NULL;
    }
    class_table_fill(search->coarse, model, 0, COARSE_STRIDE, search->coarse.means.cols);
    prepare_wide_search(search);
    return search;
}

void search_destroy(struct search *search)
{
    if (!search)
        return;
    features_destroy(search->features);
    pool_release(&search->pool);
    free(search);
}

bool search_hear(struct search *search, const struct spectrum_sum *sum, enum emphasis emphasis, double bandwidth_hz)
{
    search->hearing.seconds = fmax(spectrum_sum_seconds(sum), (double)SPECTRUM_HOP_FRAMES / CUE_RATE_HZ);
    search->hearing.bandwidth_hz = bandwidth_hz;
    search->scaled_stretch = NAN;
    return spectrum_from_sum(sum, emphasis, &search->hearing.spectrum);
}

static void weigh(struct search *search, double stretch, struct class_table table, float *evidence)
{
    if (stretch != search->scaled_stretch) {
        float features[FEATURES];
        features_extract(search->features, &search->hearing.spectrum, stretch, FEATURES, features);
        likelihood_scale(search->model, features, search->model->header->sizes.cells, search->scaled);
        search->scaled_stretch = stretch;
    }
    likelihood_evidence(search->model, &search->hearing, search->scaled, table, evidence);
}

static double scanned_strength(const struct search *search, size_t coarse_index)
{
    return search->scan[coarse_index] /
           sqrt(likelihood_expected(search->model, &search->hearing, coarse_index * COARSE_STRIDE));
}

/* Returns the coarse class with the most evidence. */
static size_t scan(struct search *search, double stretch)
{
    weigh(search, stretch, search->coarse, search->scan);
    return vector_largest(search->scan, search->coarse.means.cols);
}

static double wide_stretch(size_t row)
{
    return FEATURES_MOST_STRETCH * (2 * (double)row / (STRETCHES - 1) - 1);
}

/* The stretch at which the lower bands correlate best with any class: one matrix product for all of both. */
static double likeliest_stretch(struct search *search)
{
    const struct cell last = features_cell(search->model->cells[search->wide_cells - 1].index);
    for (size_t row = 0; row < STRETCHES; row++) {
        float features[FEATURES], *scaled = matrix_row(search->wide_features, row);
        features_extract(search->features, &search->hearing.spectrum, wide_stretch(row), last.first + last.width,
                         features);
        likelihood_scale(search->model, features, search->wide_cells, scaled);
        for (size_t c = 0; c < search->wide_cells; c++) {
            const size_t width = features_cell(search->model->cells[c].index).width;
            vector_scale(scaled, 1 / sqrtf(vector_dot(scaled, scaled, width) / (float)width + 0.1F), width);
            scaled += width;
        }
    }
    const struct matrix products = search->wide_products;
    matrix_multiply(1, search->wide_features, AS_IS, matrix_rows(search->coarse.means, 0, search->wide_features.cols),
                    AS_IS, 0, products);
    for (size_t row = 0; row < STRETCHES; row++)
        for (size_t i = 0; i < products.cols; i++)
            matrix_row(products, row)[i] *= search->wide_gains[i];
    return wide_stretch(vector_largest(products.data, STRETCHES * products.cols) / products.cols);
}

/* Up to count classes about one, which stop at an arc's ends. */
static struct class_table classes_about(struct search *search, size_t class_index, size_t count, size_t *first)
{
    const struct ripple_sizes sizes = search->model->header->sizes;
    count = MIN(count, sizes.classes);
    if (sizes.closed)
        *first = (class_index + sizes.classes - count / 2) % sizes.classes;
    else
        *first = MIN(class_index - MIN(class_index, count / 2), sizes.classes - count);
    return class_table_fill(search->fine, search->model, *first, 1, count);
}

static double merit(struct search *search, struct class_table classes, double stretch)
{
    if (fabs(stretch) > FEATURES_MOST_STRETCH)
        return -INFINITY;
    float evidence[CLIMB_CLASSES];
    weigh(search, stretch, classes, evidence);
    return evidence[vector_largest(evidence, classes.means.cols)] - STRETCH_COST * fmin(fabs(stretch) / 1e-3, 1);
}

/* Steps uphill, in ever smaller steps. The ripple is sharp in stretch; the outline needs the long first step. */
static double refine_stretch(struct search *search, size_t class_index, double stretch)
{
    static const double steps[] = {5e-3, 1e-3, 3.5e-4};
    size_t first;
    const struct class_table classes = classes_about(search, class_index, CLIMB_CLASSES, &first);
    double best = merit(search, classes, stretch);
    for (size_t i = search->wide_cells ? 1 : 0; i < COUNT_OF(steps); i++) {
        const double start = stretch;
        for (int direction = -1; direction <= 1 && stretch == start; direction += 2) {
            double next;
            while ((next = merit(search, classes, stretch + direction * steps[i])) > best) {
                best = next;
                stretch += direction * steps[i];
            }
        }
    }
    return stretch;
}

struct match search_near(struct search *search, size_t class_index, double stretch)
{
    size_t first;
    const struct class_table classes = classes_about(search, class_index, 2 * search->reach, &first);
    float evidence[MATCH_MOST_CLASSES];
    weigh(search, stretch, classes, evidence);
    struct match peak;
    match_resolve(search->model, first, classes.means.cols, evidence, &peak);
    peak.expected = likelihood_expected(search->model, &search->hearing, peak.likeliest_class);
    const size_t column =
        (peak.likeliest_class + search->model->header->sizes.classes - first) % search->model->header->sizes.classes;
    peak.displacement_deg = displacement_deg(search->model, &search->hearing, search->scaled, classes, column);
    return peak;
}

static size_t classes_apart(const struct search *search, size_t one, size_t other)
{
    const struct ripple_sizes sizes = search->model->header->sizes;
    const size_t apart = one > other ? one - other : other - one;
    return sizes.closed ? MIN(apart, sizes.classes - apart) : apart;
}

/* The coarse class next to one, or that one itself at an arc's end. */
static size_t beside(const struct search *search, size_t index, int direction)
{
    const size_t count = search->coarse.means.cols, next = index + (size_t)direction;
    return next < count ? next : search->model->header->sizes.closed ? (next + count) % count : index;
}

/* The highest summit of the scan that is out of reach of the peaks found so far; false if there is none. */
static bool next_summit(const struct search *search, const struct finding *finding, size_t *summit)
{
    bool found = false;
    for (size_t i = 0; i < search->coarse.means.cols; i++) {
        const float height = search->scan[i];
        bool fresh = (!found || height > search->scan[*summit]) && height >= search->scan[beside(search, i, -1)] &&
                     height >= search->scan[beside(search, i, 1)];
        for (size_t p = 0; fresh && p < finding->count; p++)
            fresh = classes_apart(search, i * COARSE_STRIDE, finding->peaks[p].likeliest_class) > search->reach;
        if (fresh)
            *summit = i;
        found |= fresh;
    }
    return found;
}

/* Keeps the peaks in order of evidence, and only the better of two that have turned out to be one. */
static void add_peak(const struct search *search, struct finding *finding, struct match peak)
{
    size_t at = 0;
    while (at < finding->count &&
           classes_apart(search, peak.likeliest_class, finding->peaks[at].likeliest_class) >= search->reach)
        at++;
    if (at == finding->count)
        finding->count++;
    else if (finding->peaks[at].evidence >= peak.evidence)
        return;
    for (; at > 0 && finding->peaks[at - 1].evidence < peak.evidence; at--)
        finding->peaks[at] = finding->peaks[at - 1];
    finding->peaks[at] = peak;
}

static double choose_stretch(struct search *search, double stretch, bool thorough, size_t *top)
{
    *top = scan(search, stretch);
    const float first_evidence = search->scan[*top];
    double scanned = stretch;
    if (thorough && search->wide_cells &&
        scanned_strength(search, *top) < CONVINCING * search->model->header->least_strength) {
        const double other = likeliest_stretch(search);
        if (fabs(other - stretch) > 1e-3) {
            const size_t other_top = scan(search, scanned = other);
            if (search->scan[other_top] > first_evidence + STRETCH_COST) {
                stretch = other;
                *top = other_top;
            }
        }
    }
    if (search->scan[*top] > 0 || scanned != stretch)
        stretch = refine_stretch(search, *top * COARSE_STRIDE, stretch);
    if (fabs(stretch - scanned) > 5e-4)
        *top = scan(search, stretch);
    return stretch;
}

void search_everywhere(struct search *search, double stretch, bool thorough, struct finding *finding)
{
    size_t summit;
    *finding = (struct finding){.stretch = choose_stretch(search, stretch, thorough, &summit)};
    /* The scan may pass beside a narrow peak and see only half of it. */
    const float least = search->scan[summit] > 0 ? search->scan[summit] / 2 - 5 : 0;
    size_t tried = 0;
    do
        add_peak(search, finding, search_near(search, summit * COARSE_STRIDE, finding->stretch));
    while (++tried < SEARCH_MOST_PEAKS && next_summit(search, finding, &summit) && search->scan[summit] > least);
}

double search_rival_strength(const struct search *search, size_t class_index)
{
    const size_t count = search->coarse.means.cols;
    size_t slopes = search->reach;
    for (int direction = -1; direction <= 1; direction += 2)
        for (size_t at = class_index / COARSE_STRIDE, steps = 0; steps < count && search->scan[at] > 0; steps++) {
            at = beside(search, at, direction);
            slopes = MAX(slopes, classes_apart(search, at * COARSE_STRIDE, class_index));
        }
    size_t rival = count;
    for (size_t i = 0; i < count; i++)
        if (classes_apart(search, i * COARSE_STRIDE, class_index) > slopes &&
            (rival == count || search->scan[i] > search->scan[rival]))
            rival = i;
    return rival < count ? scanned_strength(search, rival) : NAN;
}

void search_profile(const struct search *search, float *shares, size_t count)
{
    const size_t scanned = search->coarse.means.cols;
    const float most = larger(search->scan[vector_largest(search->scan, scanned)], 1);
    memset(shares, 0, count * sizeof *shares);
    for (size_t i = 0; i < scanned; i++) {
        const double from_deg =
            angle_from(0, ripple_model_azimuth_deg(search->model, ((double)i - 0.5) * COARSE_STRIDE));
        const double to_deg = from_deg + COARSE_STRIDE * search->model->header->spacing_deg;
        for (long sector = lround(from_deg / 360 * (double)count); sector <= lround(to_deg / 360 * (double)count);
             sector++)
            shares[(size_t)sector % count] = larger(search->scan[i] / most, shares[(size_t)sector % count]);
    }
}
