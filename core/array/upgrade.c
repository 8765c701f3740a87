#include "core/array/upgrade.h"

#include "core/angle.h"
#include "core/array/steering.h"
#include "core/limits.h"

enum { OLD_NODES = ARRAY_SECTORS + 1 }; /* the last held the mean of the others */

#define OLD_LOADING 0.02F
#define OLD_MOST_BEYOND_DEG 3.0F

struct old_array {
    struct old_array_header {
        uint32_t stride, count, index[ARRAY_MOST_CHANNELS];
        uint32_t bins, line;
        double axis_deg, aperture_s;
    } * header;
    struct old_node {
        float beyond_deg, bias_deg, error_deg, width_deg;
    } * nodes;
    float *whitener;        /* row i count + j is the real part of element (i, j), and row j count + i its imaginary */
    struct matrix delays_s; /* nodes x channels */
    struct matrix colours;  /* for each node and channel, the bins' real parts and then their imaginary */
};

static bool open_old(struct part part, struct channel_layout layout, struct old_array *old)
{
    struct part_cursor cursor = {part.bytes, 0};
    const struct old_array_header *header = old->header = PART_NEXT(&cursor, struct old_array_header, 1);
    if (part.size < sizeof *header || !within(header->count, 2, ARRAY_MOST_CHANNELS))
        return false;
    for (size_t m = 0; m < header->count; m++)
        if (header->index[m] >= (uint32_t)channel_layout_count(layout))
            return false;
    old->nodes = PART_NEXT(&cursor, struct old_node, ARRAY_SECTORS);
    old->whitener = PART_NEXT(&cursor, float, header->count * header->count * ARRAY_BINS);
    old->delays_s = part_next_matrix(&cursor, OLD_NODES, header->count);
    old->colours = part_next_matrix(&cursor, OLD_NODES, header->count * 2 * ARRAY_BINS);
    return cursor.used == part.size;
}

/* The places are the first circular harmonic of the delays. */
static struct geometry geometry_of(const struct old_array *old)
{
    struct geometry geometry = {.channels = old->header->count};
    for (size_t node = 0; node < ARRAY_SECTORS; node++) {
        float s[3];
        direction_vector((double)node * ARRAY_SECTOR_DEG, 0, s);
        for (size_t m = 0; m < geometry.channels; m++) {
            const float late_m = (float)SPEED_OF_SOUND_M_S * matrix_row(old->delays_s, node)[m] / ARRAY_SECTORS;
            vector_add(geometry.place_m[m], -2 * late_m, s, 2);
            geometry.latency_m[m] += late_m;
        }
    }
    return geometry;
}

/* The remainder is the Fourier series of the colours, with what the places leave of the delays. */
static void fill_remainder(const struct old_array *old, struct array_model *array)
{
    memset(array->remainder, 0, array->channels * array->harmonics * ARRAY_BINS * sizeof *array->remainder);
    for (size_t node = 0; node < ARRAY_SECTORS; node++) {
        float s[3], harmonics[ARRAY_MOST_HARMONICS];
        direction_vector((double)node * ARRAY_SECTOR_DEG, 0, s);
        array_harmonics(s, ARRAY_MOST_ORDERS, harmonics, NULL, NULL);
        for (size_t m = 0; m < array->channels; m++) {
            const float *colour = matrix_row(old->colours, node) + m * 2 * ARRAY_BINS;
            const double late_m = SPEED_OF_SOUND_M_S * matrix_row(old->delays_s, node)[m] +
                                  geometry_lead_m(&array->header->geometry, m, s);
            float complex values[ARRAY_BINS];
            for (size_t k = 0; k < ARRAY_BINS; k++)
                values[k] =
                    CMPLXF(colour[k], colour[ARRAY_BINS + k]) * cexpf(-I * (float)(array_wave_number(k) * late_m));
            for (size_t t = 0; t < array->harmonics; t++)
                vector_add((float *)array_remainder(array, m, t), (t ? 2.F : 1.F) * harmonics[t] / ARRAY_SECTORS,
                           (const float *)values, 2 * ARRAY_BINS);
        }
    }
}

/* The whitener was the inverse of the covariance's Cholesky factor. */
static void fill_diffuse(const struct old_array *old, struct array_model *array)
{
    const size_t channels = array->channels;
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        float complex factor[ARRAY_MOST_CHANNELS][ARRAY_MOST_CHANNELS] = {0};
        for (size_t i = 0; i < channels; i++) {
            factor[i][i] = 1 / larger(old->whitener[(i * channels + i) * ARRAY_BINS + k], 1e-2F);
            for (size_t n = 0; n < i; n++)
                for (size_t j = 0; j <= n; j++)
                    factor[i][j] -= factor[i][i] * factor[n][j] *
                                    CMPLXF(old->whitener[(i * channels + n) * ARRAY_BINS + k],
                                           old->whitener[(n * channels + i) * ARRAY_BINS + k]);
            for (size_t j = 0; j <= i; j++) {
                array_diffuse(array, i, j)[k] = i == j ? -OLD_LOADING : 0;
                for (size_t n = 0; n <= j; n++)
                    array_diffuse(array, i, j)[k] += factor[i][n] * conjf(factor[j][n]);
            }
        }
    }
}

static bool convert(struct pool *pool, const struct calibration_header *calibration, struct part *part,
                    struct error *err)
{
    struct old_array old;
    struct array_model array;
    if (!open_old(*part, calibration->layout, &old))
        return part_is_damaged(err);
    const struct geometry geometry = geometry_of(&old);
    if (!array_model_create(pool, &geometry, ARRAY_MOST_ORDERS, &array, err))
        return false;
    array.header->traits = ARRAY_LEARNT | ARRAY_KNOWS_GAINS | (calibration->circles ? ARRAY_KNOWS_UP : 0);
    array.header->bins = old.header->bins;
    for (size_t m = 0; m < array.channels; m++)
        array.header->slot[m] = (uint32_t)channel_layout_channel(calibration->layout, (int)old.header->index[m]);
    for (size_t i = 0; i < ARRAY_SECTORS; i++)
        array.header->sectors[i] = (struct array_sector){
            old.nodes[i].beyond_deg > OLD_MOST_BEYOND_DEG + ARRAY_SECTOR_DEG / 2 ? INFINITY : old.nodes[i].bias_deg,
            old.nodes[i].error_deg};
    fill_remainder(&old, &array);
    fill_diffuse(&old, &array);
    array.header->traits |=
        geometry_is_line(&geometry, &(double){0}) && array_model_is_bare(&array) ? ARRAY_MIRRORED : 0;
    *part = array.part;
    return true;
}

struct model *array_upgrade(struct model *model, struct error *err)
{
    for (struct model_cue *cue = model->cues; cue < model->cues + model->cue_count; cue++) {
        /* The old part began with a number of channels, where today's has its magic number. */
        if (strcmp(cue->name, ARRAY_CUE_NAME) != 0 || cue->part.size < sizeof(uint32_t) ||
            *(uint32_t *)cue->part.bytes > LIMIT_CHANNELS)
            continue;
        struct pool pool = {0};
        struct model *upgraded = convert(&pool, model->calibration.header, &cue->part, err)
                                     ? model_assemble(model->calibration.part, model->cues, model->cue_count, err)
                                     : NULL;
        pool_release(&pool);
        model_destroy(model);
        return upgraded;
    }
    return model;
}
