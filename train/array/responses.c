#include "train/array/responses.h"

#include "core/angle.h"
#include "core/array/response.h"
#include "core/vector.h"

/* Added to the whitener's diagonal, so that it does not magnify the capsules' hiss and the model's errors. */
#define LOADING 0.02F
#define FIT_LOADING 0.004F
#define DIFFUSE_SMOOTHING_BINS 0.8
#define CROWD_DEG 30.F
#define LINE_ROUNDNESS 0.15
#define SMOOTHING_DEG 10.0 /* and more where sites are sparse */
#define SMOOTHING_BINS 2.0
#define POWER_STEPS 8

struct fitting {
    const struct array_site *sites;
    size_t count, channels;
    struct harmonics harmonics;
    struct cross_spectra diffuse; /* of trace 1 */
    struct cross_spectra scratch;
    struct cross_spectra direct[ARRAY_NODES], room[ARRAY_NODES];
};

/* The cross-spectra that the channels would have had without these delays. */
VECTORISED static void undo_delays(struct cross_spectra cross, const float *delays_s, struct cross_spectra undone)
{
    for (size_t i = 0; i < cross.channels; i++) {
        memcpy(cross_re(undone, i, i), cross_re(cross, i, i), ARRAY_BINS * sizeof(float));
        for (size_t j = 0; j < i; j++) {
            const float *re = cross_re(cross, i, j), *im = cross_im(cross, i, j);
            float *new_re = cross_re(undone, i, j), *new_im = cross_im(undone, i, j);
            float turn_re[ARRAY_BINS], turn_im[ARRAY_BINS];
            response_of_delay(delays_s[j] - delays_s[i], turn_re, turn_im);
#pragma omp simd
            for (size_t k = 0; k < ARRAY_BINS; k++) {
                new_re[k] = re[k] * turn_re[k] - im[k] * turn_im[k];
                new_im[k] = re[k] * turn_im[k] + im[k] * turn_re[k];
            }
        }
    }
}

VECTORISED static void smooth_over_bins(struct cross_spectra cross, double deviation_bins)
{
    enum { REACH = 16 };
    const int reach = (int)fmin(ceil(2.5 * deviation_bins), REACH);
    float kernel[2 * REACH + 1];
    for (int offset = -reach; offset <= reach; offset++)
        kernel[REACH + offset] = (float)exp(-0.5 * pow(offset / deviation_bins, 2));
    for (size_t row = 0; row < cross.channels * cross.channels; row++) {
        float padded[ARRAY_BINS + 2 * REACH] = {0}, *values = cross.data + row * ARRAY_BINS;
        memcpy(padded + REACH, values, ARRAY_BINS * sizeof *values);
        memset(values, 0, ARRAY_BINS * sizeof *values);
        for (int offset = -reach; offset <= reach; offset++)
            vector_add(values, kernel[REACH + offset], padded + REACH + offset, ARRAY_BINS);
    }
}

/* Gives each bin a trace of 1. */
static void normalise(struct cross_spectra cross)
{
    float trace[ARRAY_BINS];
    cross_trace(cross, trace);
    for (size_t row = 0; row < cross.channels * cross.channels; row++)
        for (size_t k = 0; k < ARRAY_BINS; k++)
            cross.data[row * ARRAY_BINS + k] /= trace[k] + 1e-9F;
}

static double gap_deg(double a_deg, double b_deg)
{
    return fabs(angle_turn(a_deg, b_deg));
}

/* Sound from everywhere is taken to be the mean of the clouds, each counting for the directions that it is near.
 * axis_deg is NaN, or that of a line of capsules. A line hears all that comes from above and below as if from the
 * directions square to it, which must then count for more. */
static void measure_diffuse(const struct fitting *fitting, double axis_deg, struct cross_spectra diffuse)
{
    for (const struct array_site *site = fitting->sites; site < fitting->sites + fitting->count; site++) {
        const double share = isnan(axis_deg) ? 1 : 0.01 + pow(sin((site->azimuth_deg - axis_deg) * RAD_PER_DEG), 2);
        float crowd = 0;
        for (size_t other = 0; other < fitting->count; other++)
            crowd += larger(1 - (float)gap_deg(site->azimuth_deg, fitting->sites[other].azimuth_deg) / CROWD_DEG, 0);
        vector_add(diffuse.data, (float)share / crowd, site->cross.data, cross_floats(fitting->channels));
    }
    smooth_over_bins(diffuse, DIFFUSE_SMOOTHING_BINS);
    normalise(diffuse);
}

VECTORISED static void spread_to_nodes(struct fitting *fitting)
{
    const size_t floats = cross_floats(fitting->channels);
    double deviation_deg[ARRAY_NODES], nearest_deg[ARRAY_NODES];
    for (size_t node = 0; node < ARRAY_NODES; node++) {
        nearest_deg[node] = 180;
        for (size_t site = 0; site < fitting->count; site++)
            nearest_deg[node] =
                fmin(nearest_deg[node], gap_deg((double)node * ARRAY_NODE_DEG, fitting->sites[site].azimuth_deg));
        deviation_deg[node] = hypot(SMOOTHING_DEG, nearest_deg[node]);
    }
    for (const struct array_site *site = fitting->sites; site < fitting->sites + fitting->count; site++) {
        float delays_s[ARRAY_MOST_CHANNELS], weight[ARRAY_NODES];
        for (size_t node = 0; node < ARRAY_NODES; node++) {
            const double z = gap_deg((double)node * ARRAY_NODE_DEG, site->azimuth_deg) / deviation_deg[node];
            weight[node] = z < 3 ? (float)exp(-z * z / 2) : 0;
        }
        harmonics_delays(&fitting->harmonics, site->azimuth_deg, delays_s);
        for (int is_room = 0; is_room < 2; is_room++) {
            undo_delays(is_room ? fitting->diffuse : site->cross, delays_s, fitting->scratch);
            for (size_t node = 0; node < ARRAY_NODES; node++)
                if (weight[node] > 0)
                    vector_add((is_room ? fitting->room : fitting->direct)[node].data, weight[node],
                               fitting->scratch.data, floats);
        }
    }
}

/* The main response is known up to a phase in each bin. This turns it so that its sum is real, as a pure delay's is. */
static void store_colour(const struct channel_spectra *colour, size_t channels, float *row)
{
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        float re = 1e-9F, im = 0;
        for (size_t m = 0; m < channels; m++) {
            re += colour->re[m][k];
            im += colour->im[m][k];
        }
        const float length = hypotf(re, im);
        for (size_t m = 0; m < channels; m++) {
            row[2 * m * ARRAY_BINS + k] = (colour->re[m][k] * re + colour->im[m][k] * im) / length;
            row[(2 * m + 1) * ARRAY_BINS + k] = (colour->im[m][k] * re - colour->re[m][k] * im) / length;
        }
    }
}

static void fit_node(struct fitting *fitting, size_t node, struct array_model *model)
{
    struct channel_spectra colour = {0};
    for (size_t m = 0; m < fitting->channels; m++)
        for (size_t k = 0; k < ARRAY_BINS; k++)
            colour.re[m][k] = 1;
    smooth_over_bins(fitting->direct[node], SMOOTHING_BINS);
    smooth_over_bins(fitting->room[node], SMOOTHING_BINS);
    cross_make_whitener(fitting->room[node], FIT_LOADING);
    cross_main_response(fitting->direct[node], fitting->room[node], POWER_STEPS, &colour);
    store_colour(&colour, fitting->channels, matrix_row(model->colours, node));
    harmonics_delays(&fitting->harmonics, (double)node * ARRAY_NODE_DEG, matrix_row(model->delays_s, node));
}

static void find_centre(struct matrix nodes)
{
    memset(matrix_row(nodes, ARRAY_CENTRE), 0, nodes.cols * sizeof(float));
    for (size_t node = 0; node < ARRAY_NODES; node++)
        vector_add(matrix_row(nodes, ARRAY_CENTRE), 1.F / ARRAY_NODES, matrix_row(nodes, node), nodes.cols);
}

static double aperture_s(struct matrix delays_s)
{
    const float *centre = matrix_row(delays_s, ARRAY_CENTRE);
    float widest_s = 1e-6F;
    for (size_t node = 0; node < ARRAY_NODES; node++) {
        const float *row = matrix_row(delays_s, node);
        for (size_t i = 0; i < delays_s.cols; i++)
            for (size_t j = 0; j < delays_s.cols; j++)
                widest_s = larger(widest_s, row[i] - centre[i] - row[j] + centre[j]);
    }
    return widest_s;
}

bool responses_fit(const struct array_site *sites, size_t count, struct array_model *model, struct error *err)
{
    struct pool pool = {0};
    struct array_site *kept = POOL_NEW(&pool, struct array_site, count);
    const size_t channels = model->channels;
    struct fitting fitting = {kept, 0, channels, .diffuse = cross_new(&pool, channels),
                              .scratch = cross_new(&pool, channels)};
    for (size_t node = 0; node < ARRAY_NODES; node++) {
        fitting.direct[node] = cross_new(&pool, channels);
        fitting.room[node] = cross_new(&pool, channels);
    }
    const bool ok = pool_ok(&pool, err) && harmonics_fit(sites, count, &fitting.harmonics, err);
    if (ok) {
        for (size_t site = 0; site < count; site++)
            if (!harmonics_is_stray(&fitting.harmonics, &sites[site]))
                kept[fitting.count++] = sites[site];
        model->header->line = harmonics_roundness(&fitting.harmonics, &model->header->axis_deg) < LINE_ROUNDNESS;
        measure_diffuse(&fitting, NAN, fitting.diffuse);
        spread_to_nodes(&fitting);
        for (size_t node = 0; node < ARRAY_NODES; node++)
            fit_node(&fitting, node, model);
        find_centre(model->delays_s);
        find_centre(model->colours);
        cross_clear(model->whitener);
        measure_diffuse(&fitting, model->header->line ? model->header->axis_deg : NAN, model->whitener);
        cross_make_whitener(model->whitener, LOADING);
        model->header->aperture_s = aperture_s(model->delays_s);
    }
    pool_release(&pool);
    return ok;
}
