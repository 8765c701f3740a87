#include "core/dense.h"
#include "core/ripple/likelihood.h"
#include "tests/core/ripple/room.h"

static double log_sum(double a, double b)
{
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* One cell of a sound beside a class's mean. */
struct pair {
    const float *values;
    const int16_t *mean;
    size_t width;
};

static double distance(struct pair pair, double gain)
{
    double sum = 0;
    for (size_t i = 0; i < pair.width; i++)
        sum += pow(pair.values[i] - gain * pair.mean[i] / RIPPLE_MEAN_UNIT, 2);
    return sum;
}

static double student(struct pair pair, double gain, double variance, double freedom)
{
    const double n = (double)pair.width;
    return lgamma((n + freedom) / 2) - lgamma(freedom / 2) - n / 2 * log(freedom * M_PI * variance) -
           (n + freedom) / 2 * log1p(distance(pair, gain) / (freedom * variance));
}

static double gaussian(struct pair pair, double gain, double variance)
{
    return -(double)pair.width / 2 * log(2 * M_PI * variance) - distance(pair, gain) / (2 * variance);
}

static double clean(struct pair pair, double gain, double unknown, double noise)
{
    return student(pair, gain, unknown + noise, 12) - student(pair, 0, 1 + noise, 4);
}

static double faint(struct pair pair, double correlation, double noise)
{
    const double variance = (distance(pair, 0) + 2 * (1 + noise)) / ((double)pair.width + 2);
    const double share = correlation * correlation * fmin(1 / (1 + noise), 1.5 / variance);
    return gaussian(pair, sqrt(share * variance), variance * (1 - share * (1 - ROOM_UNKNOWN))) -
           gaussian(pair, 0, variance);
}

/* The model of likelihood.h from whole densities, in double precision. */
static double slow_evidence(const struct observation *observation, size_t class_index, double bandwidth_hz)
{
    const struct ripple_model *model = observation->model;
    double mixed = 0, cut_off = -1e9, all_clean = 0, clean_stranger = 0, outline = 0;
    for (size_t c = 0; c < CELLS; c++) {
        const struct cell cell = features_cell(c);
        const struct pair pair = {observation->values + model->starts[c],
                                  ripple_model_mean(model, class_index) + model->starts[c], cell.width};
        const double noise = ROOM_NOISE * (cell.of_ripple ? 0.8 : 1), as_clean = clean(pair, 1, ROOM_UNKNOWN, noise);
        if (cell.top_hz > bandwidth_hz)
            continue;
        if (!cell.of_ripple) {
            outline += log_sum(as_clean - 0.03, -3.5);
            continue;
        }
        if (cell.delay == 0 && cell.top_hz > 800)
            cut_off = log_sum(cut_off, mixed - 5);
        const double any =
            log_sum(log_sum(as_clean - 1.2, -2), log_sum(faint(pair, 0.85, noise), faint(pair, 0.6, noise)) - 1.27);
        mixed += any;
        all_clean += log_sum(as_clean - 0.03, any - 3.5);
        clean_stranger += log_sum(clean(pair, 0, 1, noise) - 0.03, -3.5);
    }
    mixed = log_sum(mixed, cut_off);
    const double ripple =
        observation->spectrum->steady ? log_sum(mixed, all_clean - fmax(clean_stranger, 0)) - M_LN2 : mixed;
    return ripple + log_sum(outline, 0) - M_LN2;
}

static void evidence_equals_that_of_the_densities(void **state)
{
    struct room *room = *state;
    struct random random = {2};
    static struct likelihood likelihood;
    likelihood_start(&likelihood, &room->pool, &room->model);
    for (int trial = 0; trial < 12; trial++) {
        struct spectrum spectrum = {.steady = trial % 2};
        struct observation observation;
        const double bandwidth_hz = trial % 3 ? 7680 : 3840;
        room_ripple(random_uniform(&random, 0, 26), 0, (float)random_uniform(&random, 0.5, 1), &spectrum);
        room_add_noise(&random, trial < 6 ? 0.35F : 1, &spectrum);
        room_observe(room, &spectrum, bandwidth_hz, &observation);
        likelihood_observe(&likelihood, &observation);
        /* Each of some hundred sums of two beliefs is rounded by up to 0.06, mostly downwards. */
        for (size_t i = 0; i < ROOM_CLASSES; i += 2)
            assert_near(likelihood_evidence(&likelihood, i), slow_evidence(&observation, i, bandwidth_hz), 5);
    }
}

enum { OUTLINE = OUTLINE_CELLS * RIPPLE_LANES };

/* Twice the negative log density of a difference whose covariance is the noise's plus that of the colours. */
static double coloured_misfit(const struct colours *colours, size_t class_index, const double *difference,
                              double variance)
{
    static double covariance[OUTLINE][OUTLINE];
    double solved[OUTLINE], misfit = 0;
    for (size_t a = 0; a < OUTLINE; a++) {
        solved[a] = difference[a];
        for (size_t b = 0; b < OUTLINE; b++) {
            covariance[a][b] = a == b ? variance : 0;
            for (size_t j = 0; j < COLOUR_COSINES + COLOUR_HISSES; j++) {
                const float *curve =
                    j < COLOUR_COSINES ? matrix_row(colours->cosines, j)
                                       : matrix_row(colours->hisses, class_index * COLOUR_HISSES + j - COLOUR_COSINES);
                covariance[a][b] += (double)curve[a] * curve[b];
            }
        }
    }
    struct error err;
    assert_ok(dense_solve((double *)covariance, OUTLINE, solved, 1, &err), &err);
    for (size_t a = 0; a < OUTLINE; a++)
        misfit += difference[a] * solved[a] + log(pow(covariance[a][a], 2) / variance);
    return misfit;
}

static void a_colour_costs_what_a_gaussian_of_full_covariance_says(void **state)
{
    struct room *room = *state;
    struct random random = {3};
    struct spectrum spectrum = {.seconds = 1};
    for (size_t k = 0; k < SPECTRUM_BINS; k++)
        spectrum.outline[k] = (float)(random_uniform(&random, -0.5, 0.5) - 2. * (double)k / SPECTRUM_BINS);
    struct observation observation;
    struct colours colours;
    room->model.classes[0].coherent_deg_hz = 0;
    room_observe(room, &spectrum, CUE_RATE_HZ, &observation);
    colours_start(&colours, &room->pool, &room->model);
    float residuals[CELLS];
    const double variance = ROOM_NOISE + ROOM_UNKNOWN, cost = colours_take_out(&colours, &observation, 5, 1, residuals);
    double difference[OUTLINE];
    for (size_t d = 0; d < OUTLINE; d++) /* the room's classes have no outline */
        difference[d] = observation.values[room->model.starts[CELLS - OUTLINE_CELLS] + d];
    assert_near(2 * cost + vector_sum(residuals + CELLS - OUTLINE_CELLS, OUTLINE_CELLS) / variance,
                coloured_misfit(&colours, 5, difference, variance), 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(evidence_equals_that_of_the_densities),
                                       cmocka_unit_test(a_colour_costs_what_a_gaussian_of_full_covariance_says)};
    return cmocka_run_group_tests(tests, room_create, room_destroy);
}
