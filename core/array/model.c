#include "core/array/model.h"

#include "core/angle.h"
#include "core/pack.h"

#include <assert.h>

enum { ARRAY_MAGIC = 0x33727261 };

#define BARE_SHARE 0.2F      /* of the responses' power, that changes with the direction */
#define LINE_THICKNESS 0.15  /* over its length */
#define SHORTEST_LINE_M 0.01 /* capsules that are closer differ by their directivity, and not by their places */

static_assert(sizeof(struct array_header) == 920, "the stored layout has changed");

void geometry_centre(struct geometry *geometry)
{
    for (size_t axis = 0; axis < 3; axis++) {
        float mean_m = 0;
        for (size_t m = 0; m < geometry->channels; m++)
            mean_m += (geometry->place_m[m][axis] - mean_m) / (float)(m + 1);
        for (size_t m = 0; m < geometry->channels; m++)
            geometry->place_m[m][axis] -= mean_m;
    }
}

double geometry_span_m(const struct geometry *geometry)
{
    float most_m = 0;
    for (size_t i = 0; i < geometry->channels; i++)
        for (size_t j = 0; j < i; j++)
            most_m = larger(geometry_distance_m(geometry, i, j), most_m);
    return most_m;
}

bool geometry_is_line(const struct geometry *geometry, double *axis_deg)
{
    double complex doubled = 0; /* has twice the axis's angle */
    double extent_m2 = 1e-12;
    for (size_t m = 0; m < geometry->channels; m++) {
        const double complex place = CMPLX(geometry->place_m[m][0], geometry->place_m[m][1]);
        doubled += place * place;
        extent_m2 += creal(place * conj(place));
    }
    *axis_deg = carg(doubled) / 2 / RAD_PER_DEG;
    return geometry_span_m(geometry) > SHORTEST_LINE_M &&
           sqrt((extent_m2 - cabs(doubled)) / (extent_m2 + cabs(doubled))) < LINE_THICKNESS;
}

bool geometry_is_flat(const struct geometry *geometry)
{
    bool flat = true;
    for (size_t m = 0; m < geometry->channels; m++)
        flat &= geometry->place_m[m][2] == 0;
    return flat;
}

/* Points each array into the part, and returns the size that they need. */
static size_t lay_out(struct array_model *model, size_t channels, size_t orders)
{
    struct part_cursor cursor = {model->part.bytes, 0};
    model->channels = channels;
    model->harmonics = 2 + 2 * orders;
    model->header = PART_NEXT(&cursor, struct array_header, 1);
    model->remainder = PART_NEXT(&cursor, float complex, channels * model->harmonics * ARRAY_BINS);
    model->diffuse = PART_NEXT(&cursor, float complex, triangle(channels) * ARRAY_BINS);
    return cursor.used;
}

bool array_model_create(struct pool *pool, const struct geometry *geometry, size_t orders, struct array_model *model,
                        struct error *err)
{
    *model = (struct array_model){0};
    if (!part_new(pool, lay_out(model, geometry->channels, orders), &model->part, err))
        return false;
    lay_out(model, geometry->channels, orders);
    *model->header = (struct array_header){ARRAY_MAGIC, .orders = (uint32_t)orders, .bins = ARRAY_BINS,
                                           .playback_slot = -1, .geometry = *geometry};
    for (size_t i = 0; i < model->channels; i++) {
        model->header->slot[i] = (uint32_t)i;
        for (size_t k = 0; k < ARRAY_BINS; k++)
            array_remainder(model, i, 0)[k] = 1;
        for (size_t j = 0; j <= i; j++)
            for (size_t k = 0; k < ARRAY_BINS; k++) {
                const double phase = array_wave_number(k) * geometry_distance_m(geometry, i, j);
                array_diffuse(model, i, j)[k] = phase > 0 ? (float)(sin(phase) / phase) : 1;
            }
    }
    return true;
}

static bool header_is_sound(const struct array_header *header, size_t slots)
{
    const struct geometry *geometry = &header->geometry;
    bool sound = header->magic == ARRAY_MAGIC && within(geometry->channels, 2, ARRAY_MOST_CHANNELS) &&
                 header->orders <= ARRAY_MOST_ORDERS && header->bins <= ARRAY_BINS &&
                 within(header->playback_slot, -1, (double)slots - 1);
    for (size_t m = 0; sound && m < geometry->channels; m++)
        sound = header->slot[m] < slots && (m == 0 || header->slot[m] > header->slot[m - 1]) &&
                all_within(geometry->place_m[m], 3, -10, 10) && within(geometry->latency_m[m], -10, 10);
    for (size_t sector = 0; sound && sector < ARRAY_SECTORS; sector++)
        sound = header->sectors[sector].sigma_deg >= 0;
    return sound;
}

bool array_model_open(struct part part, size_t slots, struct array_model *model, struct error *err)
{
    const struct array_header *header = part.bytes;
    *model = (struct array_model){0};
    if (part.size < sizeof *header || !header_is_sound(header, slots) ||
        lay_out(model, header->geometry.channels, header->orders) != part.size)
        return part_is_damaged(err);
    model->part = part;
    lay_out(model, header->geometry.channels, header->orders);
    return all_within((const float *)model->remainder, (part.size - sizeof *header) / sizeof(float), -1e4F, 1e4F) ||
           part_is_damaged(err);
}

void array_harmonics(const float s[3], size_t orders, float *values, float *by_x, float *by_y)
{
    float re = 1, im = 0;
    values[0] = 1;
    values[1] = s[2];
    if (by_x)
        by_x[0] = by_x[1] = by_y[0] = by_y[1] = 0;
    for (size_t order = 1; order <= orders; order++) {
        const size_t at = 2 * order;
        if (by_x) {
            by_x[at] = by_y[at + 1] = (float)order * re;
            by_x[at + 1] = (float)order * im;
            by_y[at] = -by_x[at + 1];
        }
        values[at] = re * s[0] - im * s[1];
        values[at + 1] = re * s[1] + im * s[0];
        re = values[at];
        im = values[at + 1];
    }
}

uint64_t array_slots(const struct array_model *model)
{
    uint64_t slots = 0;
    for (size_t m = 0; m < model->channels; m++)
        slots |= UINT64_C(1) << model->header->slot[m];
    return slots;
}

bool array_model_is_flat(const struct array_model *model)
{
    bool flat = geometry_is_flat(&model->header->geometry);
    for (size_t m = 0; m < model->channels; m++)
        flat &= array_remainder(model, m, 1)[0] == 0;
    return flat;
}

bool array_model_is_bare(const struct array_model *model)
{
    float power[2] = {0};
    for (size_t m = 0; m < model->channels; m++)
        for (size_t t = 0; t < model->harmonics; t++) {
            const float *parts = (const float *)array_remainder(model, m, t);
            power[t > 0] += vector_dot(parts, parts, 2 * model->header->bins);
        }
    return power[1] < BARE_SHARE * power[0];
}

struct array_sector array_sector_at(const struct array_model *model, double azimuth_deg)
{
    return model->header->sectors[lround(angle_from(0, azimuth_deg) / ARRAY_SECTOR_DEG) % ARRAY_SECTORS];
}

size_t array_bins_under(double hz)
{
    return (size_t)fmin(fmax(hz / ARRAY_BIN_HZ - ARRAY_FIRST_BIN, 0), ARRAY_BINS);
}
