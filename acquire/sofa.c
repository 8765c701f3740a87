#include "acquire/sofa.h"

#include "acquire/manifest_clouds.h"
#include "core/angle.h"
#include "core/limits.h"

#include <errno.h>
#include <limits.h>
#include <mysofa.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Places that were measured, and not set, scatter by this much about their ring. */
static const double RING_WIDTH_DEG = 0.5, RING_WIDTH_RATIO = 0.03;
enum { FEWEST_AZIMUTHS = 3 };

struct place {
    double azimuth_deg, elevation_deg, distance_m;
};

bool sofa_is_named(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".sofa") == 0;
}

static struct MYSOFA_HRTF *load(const char *path, struct error *err)
{
    if (access(path, R_OK) != 0) {
        error_set(err, "%s", strerror(errno));
        return NULL;
    }
    int result;
    struct MYSOFA_HRTF *file = mysofa_load(path, &result);
    if (file && result == MYSOFA_OK)
        return file;
    mysofa_free(file);
    /* Its codes do not tell a bad file from a good one that is stored in a way that it does not know. */
    error_set(err,
              "libmysofa cannot read it. It may be damaged or cut short, or not a SOFA file. If other programs read "
              "it, it is too large or too unusual for libmysofa: save its responses as WAV files, and use --responses");
    return NULL;
}

/* SOFA gives a value either once, or once for each measurement. */
static bool has_shape(const struct MYSOFA_HRTF *file, const struct MYSOFA_ARRAY *array, size_t width)
{
    return array->values && (array->elements == width || array->elements == (uint64_t)width * file->M);
}

static const float *value_for(const struct MYSOFA_ARRAY *array, size_t width, size_t measurement)
{
    return array->values + (array->elements == width ? 0 : width * measurement);
}

static bool is_finite(const struct MYSOFA_ARRAY *array)
{
    for (size_t i = 0; array->values && i < array->elements; i++)
        if (!(fabsf(array->values[i]) < 1e10F))
            return false;
    return true;
}

static bool check_contents(struct MYSOFA_HRTF *file, struct error *err)
{
    const char *type = mysofa_getAttribute(file->attributes, (char[]){"DataType"});
    if (!type || strcmp(type, "FIR") != 0)
        return error_set(err, "its DataType is not FIR: pinna reads impulse responses from one loudspeaker at a time");
    if (!file->M || !file->N || !file->R || !file->DataIR.values ||
        file->DataIR.elements != (double)file->M * file->R * file->N || !has_shape(file, &file->SourcePosition, 3) ||
        !has_shape(file, &file->DataSamplingRate, 1))
        return error_set(err, "Data.IR, Data.SamplingRate or SourcePosition is missing or has the wrong size");
    const struct MYSOFA_ARRAY *optional[] = {&file->ListenerPosition, &file->ListenerView, &file->ListenerUp,
                                             &file->DataDelay};
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (optional[i]->values &&
            !(has_shape(file, optional[i], optional[i] == &file->DataDelay ? file->R : 3) && is_finite(optional[i])))
            return error_set(err, "the listener's place or Data.Delay is not finite, or has the wrong size");
    if (!is_finite(&file->DataIR) || !is_finite(&file->SourcePosition))
        return error_set(err, "Data.IR or SourcePosition holds a value that is NaN (not a number) or infinite");
    const float rate_hz = file->DataSamplingRate.values[0];
    if (!(rate_hz >= LIMIT_LOWEST_RATE_HZ && rate_hz <= LIMIT_HIGHEST_RATE_HZ))
        return error_set(err, "its rate is %g Hz; it must be %d to %d Hz", rate_hz, LIMIT_LOWEST_RATE_HZ,
                         LIMIT_HIGHEST_RATE_HZ);
    return (file->R <= LIMIT_CHANNELS && file->M <= LIMIT_TAKES && file->N <= LIMIT_TAKE_SECONDS * (double)rate_hz) ||
           error_set(err, "it has %u measurements of %u receivers and %g s; the limits are %d, %d and %d s", file->M,
                     file->R, file->N / (double)rate_hz, LIMIT_TAKES, LIMIT_CHANNELS, LIMIT_TAKE_SECONDS);
}

/* Leaves the vector as it is if the file lacks the array. ListenerUp takes its kind of coordinates from another. */
static void read_vector(const struct MYSOFA_ARRAY *array, const struct MYSOFA_ARRAY *typed, size_t measurement,
                        float vector[3])
{
    if (!array->values)
        return;
    memcpy(vector, value_for(array, 3, measurement), 3 * sizeof *vector);
    const char *type = mysofa_getAttribute(typed->attributes, (char[]){"Type"});
    if (type && strcasecmp(type, "spherical") == 0)
        mysofa_s2c(vector);
}

static double dot(const float a[3], const float b[3])
{
    return (double)a[0] * b[0] + (double)a[1] * b[1] + (double)a[2] * b[2];
}

static void cross(const float a[3], const float b[3], float product[3])
{
    for (size_t i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* Of the source as the listener sees it, whichever of the two was moved. NaN if the listener has no axes. */
static struct place place_of(const struct MYSOFA_HRTF *file, size_t measurement)
{
    float source[3] = {0}, listener[3] = {0}, view[3] = {1, 0, 0}, up[3] = {0, 0, 1}, left[3];
    read_vector(&file->SourcePosition, &file->SourcePosition, measurement, source);
    read_vector(&file->ListenerPosition, &file->ListenerPosition, measurement, listener);
    read_vector(&file->ListenerView, &file->ListenerView, measurement, view);
    /* Many files give a spherical view and leave the upright (0, 0, 1) cartesian. */
    const float *given_up = file->ListenerUp.values ? value_for(&file->ListenerUp, 3, measurement) : up;
    if (given_up[0] != 0 || given_up[1] != 0)
        read_vector(&file->ListenerUp, &file->ListenerView, measurement, up);
    for (size_t i = 0; i < 3; i++)
        source[i] -= listener[i];
    cross(up, view, left);
    cross(view, left, up);
    const double x = dot(source, view) / sqrt(dot(view, view)), y = dot(source, left) / sqrt(dot(left, left)),
                 z = dot(source, up) / sqrt(dot(up, up));
    /* Rounding takes off the noise of single precision. */
    const double azimuth_deg = round(1000 * atan2(y, x) / RAD_PER_DEG) / 1000;
    return (struct place){angle_from(0, azimuth_deg), round(100 * atan2(z, hypot(x, y)) / RAD_PER_DEG) / 100 + 0,
                          round(1000 * sqrt(dot(source, source))) / 1000};
}

static bool share_a_ring(struct place a, struct place b)
{
    return fabs(a.elevation_deg - b.elevation_deg) <= RING_WIDTH_DEG && a.distance_m > 0 &&
           fabs(a.distance_m - b.distance_m) <= RING_WIDTH_RATIO * a.distance_m;
}

/* Counts whole degrees, so that repeats at one place do not make a ring. */
static size_t count_azimuths(const struct place *places, size_t count, struct place ring)
{
    bool taken[360] = {false};
    size_t azimuths = 0;
    for (size_t i = 0; i < count; i++)
        if (share_a_ring(ring, places[i])) {
            azimuths += !taken[(size_t)places[i].azimuth_deg];
            taken[(size_t)places[i].azimuth_deg] = true;
        }
    return azimuths;
}

static int by_height(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    const double rise_deg = fabs(first->elevation_deg) - fabs(second->elevation_deg);
    return (rise_deg > 0) - (rise_deg < 0);
}

/* Sorts the places. */
static bool choose_ring(struct place *places, size_t count, struct place *ring, struct error *err)
{
    size_t most = 0, usable = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(places[i].elevation_deg))
            places[usable++] = places[i];
    qsort(places, usable, sizeof *places, by_height);
    for (size_t i = 0;
         i < usable && (!most || fabs(places[i].elevation_deg) <= fabs(ring->elevation_deg) + RING_WIDTH_DEG); i++) {
        const size_t azimuths = count_azimuths(places, usable, places[i]);
        const bool wider =
            most && azimuths == most && places[i].distance_m > ring->distance_m && !share_a_ring(*ring, places[i]);
        if (azimuths >= FEWEST_AZIMUTHS && (azimuths > most || wider)) {
            most = azimuths;
            *ring = places[i];
        }
    }
    return most || error_set(err, "it has no ring: no %d azimuths were measured at one elevation and distance",
                             FEWEST_AZIMUTHS);
}

static bool add_row(struct manifest *manifest, const struct MYSOFA_HRTF *file, size_t measurement, struct place place,
                    struct error *err)
{
    const char *slash = strrchr(manifest->name, '/');
    char origin[NAME_MAX + 32];
    snprintf(origin, sizeof origin, "%s#%zu", slash ? slash + 1 : manifest->name, measurement + 1);
    const size_t frames = file->N, channels = file->R;
    float *samples = POOL_NEW(&manifest->pool, float, (frames + 1) * channels);
    struct manifest_row row = {
        .line = measurement + 1,
        .file = pool_copy_text(&manifest->pool, origin),
        .azimuth_deg = place.azimuth_deg,
        .distance_m = place.distance_m,
        .elevation_deg = place.elevation_deg,
        .response = {samples, frames, (int)lrintf(file->DataSamplingRate.values[0]), (int)channels}};
    if (!pool_ok(&manifest->pool, err))
        return false;
    const float *responses = file->DataIR.values + measurement * channels * frames;
    for (size_t channel = 0; channel < channels; channel++)
        for (size_t frame = 0; frame < frames; frame++)
            samples[frame * channels + channel] = responses[channel * frames + frame];
    row.delay_frames = samples + frames * channels;
    if (file->DataDelay.values)
        memcpy(row.delay_frames, value_for(&file->DataDelay, channels, measurement), channels * sizeof(float));
    return manifest_append(manifest, row, err);
}

static bool read_ring(const struct MYSOFA_HRTF *file, struct manifest *manifest, struct sofa_ring *ring,
                      struct error *err)
{
    struct place *places = NEW(struct place, file->M, err), chosen = {0};
    for (size_t i = 0; places && i < file->M; i++)
        places[i] = place_of(file, i);
    bool read = places && choose_ring(places, file->M, &chosen, err);
    free(places);
    *ring = (struct sofa_ring){chosen.elevation_deg, chosen.distance_m, file->M};
    for (size_t i = 0; read && i < file->M; i++) {
        const struct place place = place_of(file, i);
        chosen.azimuth_deg = place.azimuth_deg;
        read = !share_a_ring(chosen, place) || add_row(manifest, file, i, chosen, err);
    }
    return read;
}

bool sofa_read(const char *path, struct manifest *manifest, struct sofa_ring *ring, struct error *err)
{
    *manifest = (struct manifest){.name = path, .row_word = "measurement"};
    struct MYSOFA_HRTF *file = load(path, err);
    const bool read = file && check_contents(file, err) && read_ring(file, manifest, ring, err);
    mysofa_free(file);
    return read ? manifest_form_clouds(manifest, LIMIT_CLOUDS, err) : error_prefix(err, "%s", path);
}
