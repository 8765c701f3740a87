#include "acquire/sofa.h"

#include "acquire/manifest.h"
#include "core/angle.h"
#include "core/limits.h"
#include "core/quantile.h"
#include "file/netcdf_file.h"
#include "table/table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Places that were measured, and not set, may lie this far from their ring. A tenth of it counts as no difference. */
static const double RING_WIDTH_DEG = 5, RING_WIDTH_RATIO = 0.15, NEGLIGIBLE_WIDTHS = 0.1;
static const double LONGEST_DELAY_S = 1;
enum { FEWEST_AZIMUTHS = 3, HALF_DEGREES = 720, SLAB_SAMPLES = 1 << 24 };

struct vector {
    double x, y, z;
};

/* Of the listener or the source, for each measurement. */
struct poses {
    struct vector *position, *view, *up;
};

struct place {
    double azimuth_deg, elevation_deg, distance_m;
    size_t measurement;
};

struct sofa {
    struct netcdf_file *file;
    size_t measurements, receivers, frames;
    struct netcdf_array responses, rates_hz, delays_frames;
    struct place *places; /* those at a possible distance */
    size_t place_count;
    double odd_distance_m; /* of one that is not, or NaN */
    struct pool pool;
};

bool sofa_is_named(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".sofa") == 0;
}

/* FIR-E has a fourth dimension for the emitters, which the older FIRE puts third. */
static bool read_shape(struct sofa *sofa, struct error *err)
{
    char type[NETCDF_TEXT_BYTES];
    netcdf_text(sofa->file, NULL, "DataType", type);
    if (*type && strncmp(type, "FIR", strlen("FIR")) != 0)
        return error_set(err, "its DataType is not FIR: pinna reads impulse responses");
    if (!netcdf_find(sofa->file, "Data.IR", &sofa->responses, err))
        return false;
    const size_t rank = sofa->responses.rank, *shape = sofa->responses.shape;
    if (rank < 3 || !sofa->responses.count)
        return error_set(err, "Data.IR is missing, or lacks one of the dimensions M, R and N");
    if (rank == 4 && shape[2] > 1 && shape[3] > 1)
        return error_set(err, "it has responses for several emitters; pinna reads those of one");
    sofa->measurements = shape[0];
    sofa->receivers = shape[1];
    sofa->frames = shape[2] * (rank == 4 ? shape[3] : 1);
    return (sofa->measurements <= LIMIT_TAKES && sofa->receivers <= LIMIT_CHANNELS) ||
           error_set(err, "it has %zu measurements of %zu receivers; the limits are %d and %d", sofa->measurements,
                     sofa->receivers, LIMIT_TAKES, LIMIT_CHANNELS);
}

/* SOFA gives a row of values either once, or once for each measurement. EmitterPosition has the measurements last, and
 * the emitters first. A variable that the file lacks gets no values. */
static bool read_rows(struct sofa *sofa, const char *name, size_t width, struct netcdf_array *array, struct error *err)
{
    if (!netcdf_find(sofa->file, name, array, err))
        return false;
    const size_t row = width * (array->rank == 3 && strcmp(name, "EmitterPosition") == 0 ? array->shape[0] : 1);
    if (array->count &&
        ((array->count != row && array->count != row * sofa->measurements) || array->count > LIMIT_NUMBERS))
        return error_set(err, "%s has the wrong size", name);
    if (!netcdf_load(sofa->file, array, &sofa->pool, err))
        return false;
    for (size_t i = 0; i < array->count; i++)
        if (!(fabs(array->values[i]) < 1e30)) /* netCDF fills what was never written with 1e37 */
            return error_set(err, "%s has a value that is missing, infinite or NaN (not a number)", name);
    return true;
}

static const double *row_for(const struct netcdf_array *array, size_t width, size_t measurement)
{
    return array->values + (array->count == width ? 0 : width * measurement);
}

struct coordinates {
    bool spherical;
    double metres, radians; /* in a unit of length, and of angle */
};

/* From the attributes Type and Units, such as "spherical" and "degree, degree, metre". */
static bool read_coordinates(const struct sofa *sofa, const char *name, struct coordinates *coordinates,
                             struct error *err)
{
    static const struct unit angles[] = {{"degree", RAD_PER_DEG}, {"deg", RAD_PER_DEG}, {"radian", 1}, {"rad", 1}, {0}};
    char type[NETCDF_TEXT_BYTES], units[NETCDF_TEXT_BYTES], *rest = units;
    netcdf_text(sofa->file, name, "Type", type);
    netcdf_text(sofa->file, name, "Units", units);
    for (const char *word; (word = strtok_r(rest, ", ", &rest));) {
        const double metres = unit_scale(word, METRES), radians = unit_scale(word, angles);
        if (metres == 0 && radians == 0)
            return error_set(err, "%s has the unit '%s'; it must be metre or degree", name, word);
        coordinates->metres = metres > 0 ? metres : coordinates->metres;
        coordinates->radians = radians > 0 ? radians : coordinates->radians;
        coordinates->spherical |= radians > 0;
    }
    if (*type)
        coordinates->spherical = strcasecmp(type, "spherical") == 0;
    return !*type || coordinates->spherical || strcasecmp(type, "cartesian") == 0 ||
           error_set(err, "%s has the Type '%s'; it must be cartesian or spherical", name, type);
}

static struct vector plus(struct vector a, double scale, struct vector b)
{
    return (struct vector){a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

static double dot(struct vector a, struct vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static struct vector cross(struct vector a, struct vector b)
{
    return (struct vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static struct vector unit_along(struct vector a)
{
    return plus((struct vector){0}, 1 / sqrt(dot(a, a)), a);
}

/* Many files give a spherical view, and leave its upright (0, 0, 1) cartesian. */
static struct vector cartesian(struct vector given, struct coordinates coordinates, bool is_up)
{
    if (!coordinates.spherical || (is_up && given.x == 0 && given.y == 0))
        return plus((struct vector){0}, coordinates.metres, given);
    const double azimuth = given.x * coordinates.radians, elevation = given.y * coordinates.radians;
    const struct vector direction = {cos(elevation) * cos(azimuth), cos(elevation) * sin(azimuth), sin(elevation)};
    return plus((struct vector){0}, given.z * coordinates.metres, direction);
}

/* One for each measurement. Emitters that sounded together count as one at their mean. */
static struct vector *read_vectors(struct sofa *sofa, const char *object, const char *property, struct vector preset,
                                   struct error *err)
{
    char name[32], view[32];
    snprintf(name, sizeof name, "%s%s", object, property);
    snprintf(view, sizeof view, "%sView", object);
    const bool is_up = strcmp(property, "Up") == 0; /* which shares the view's coordinates unless it names its own */
    struct coordinates coordinates = {.metres = 1, .radians = RAD_PER_DEG};
    struct netcdf_array array;
    struct vector *vectors = POOL_NEW(&sofa->pool, struct vector, sofa->measurements);
    if (!read_rows(sofa, name, 3, &array, err) || (is_up && !read_coordinates(sofa, view, &coordinates, err)) ||
        !read_coordinates(sofa, name, &coordinates, err))
        return NULL;
    const bool by_emitter = array.rank == 3 && strcmp(object, "Emitter") == 0;
    const size_t emitters = by_emitter ? array.shape[0] : 1, step = by_emitter ? array.count / 3 / MAX(emitters, 1) : 1;
    for (size_t m = 0; m < sofa->measurements; m++) {
        vectors[m] = array.count ? (struct vector){0} : preset;
        for (size_t e = 0; array.count && e < emitters; e++) {
            const double *x = by_emitter ? array.values + 3 * e * step + m % step : row_for(&array, 3, m);
            const struct vector given = {x[0], x[step], x[2 * step]};
            vectors[m] = plus(vectors[m], 1 / (double)emitters, cartesian(given, coordinates, is_up));
        }
    }
    return vectors;
}

static bool read_poses(struct sofa *sofa, const char *object, struct poses *poses, struct error *err)
{
    return (poses->position = read_vectors(sofa, object, "Position", (struct vector){0}, err)) &&
           (poses->view = read_vectors(sofa, object, "View", (struct vector){1, 0, 0}, err)) &&
           (poses->up = read_vectors(sofa, object, "Up", (struct vector){0, 0, 1}, err));
}

struct axes {
    struct vector ahead, left, up; /* NaN if the view is nil or along the upright */
};

static struct axes axes_of(struct poses poses, size_t measurement)
{
    const struct vector ahead = unit_along(poses.view[measurement]);
    const struct vector left = unit_along(cross(poses.up[measurement], ahead));
    return (struct axes){ahead, left, cross(ahead, left)};
}

/* Of the emitter as the listener sees it, whichever was moved. The emitter's position is along the source's axes. */
static struct place place_of(struct poses listener, struct poses source, struct vector emitter, size_t measurement)
{
    const struct axes seen = axes_of(listener, measurement), own = axes_of(source, measurement);
    struct vector way = plus(source.position[measurement], -1, listener.position[measurement]);
    if (dot(emitter, emitter) > 0)
        way = plus(plus(plus(way, emitter.x, own.ahead), emitter.y, own.left), emitter.z, own.up);
    const double x = dot(way, seen.ahead), y = dot(way, seen.left), z = dot(way, seen.up);
    /* Rounding takes off the noise of single precision. */
    return (struct place){angle_from(0, round(1000 * atan2(y, x) / RAD_PER_DEG) / 1000),
                          round(100 * atan2(z, hypot(x, y)) / RAD_PER_DEG) / 100 + 0,
                          round(1000 * sqrt(dot(way, way))) / 1000, measurement};
}

static bool read_places(struct sofa *sofa, struct error *err)
{
    struct poses listener, source;
    const struct vector *emitters;
    sofa->places = POOL_NEW(&sofa->pool, struct place, sofa->measurements);
    sofa->odd_distance_m = NAN;
    if (!read_poses(sofa, "Listener", &listener, err) || !read_poses(sofa, "Source", &source, err) ||
        !(emitters = read_vectors(sofa, "Emitter", "Position", (struct vector){0}, err)))
        return false;
    for (size_t m = 0; m < sofa->measurements; m++) {
        const struct place place = place_of(listener, source, emitters[m], m);
        if (isnan(place.elevation_deg))
            return error_set(err, "in measurement %zu, %s is zero or points along its Up", m + 1,
                             isnan(place.distance_m) ? "SourceView" : "ListenerView");
        if (place.distance_m >= MANIFEST_NEAREST_M && place.distance_m <= MANIFEST_FARTHEST_M)
            sofa->places[sofa->place_count++] = place;
        else
            sofa->odd_distance_m = place.distance_m;
    }
    return true;
}

/* Up to 1 within the ring's width. */
static double widths_from(struct place ring, struct place place)
{
    return fmax(fabs(place.elevation_deg - ring.elevation_deg) / RING_WIDTH_DEG,
                fabs(place.distance_m / ring.distance_m - 1) / RING_WIDTH_RATIO);
}

/* Counts whole degrees, so that repeats at one place do not make a ring. */
static size_t count_azimuths(const struct sofa *sofa, struct place ring)
{
    bool taken[360] = {false};
    size_t azimuths = 0;
    for (const struct place *place = sofa->places; place < sofa->places + sofa->place_count; place++)
        if (!taken[(size_t)place->azimuth_deg] && widths_from(ring, *place) <= 1) {
            taken[(size_t)place->azimuth_deg] = true;
            azimuths++;
        }
    return azimuths;
}

static int lowest_and_then_widest(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    const double rise_deg = fabs(first->elevation_deg) - fabs(second->elevation_deg);
    const double order = rise_deg != 0 ? rise_deg : second->distance_m - first->distance_m;
    return (order > 0) - (order < 0);
}

/* A place on the ring that is nearest to the horizon; of several there, on the fullest and then the widest. */
static bool find_ring(struct sofa *sofa, struct place *ring, struct error *err)
{
    const struct place *places = sofa->places;
    qsort(sofa->places, sofa->place_count, sizeof *places, lowest_and_then_widest);
    size_t most = 0;
    for (size_t i = 0, tried = 0; i < sofa->place_count; i++) {
        if (most && fabs(places[i].elevation_deg) > fabs(ring->elevation_deg) + NEGLIGIBLE_WIDTHS * RING_WIDTH_DEG)
            break;
        if (i && widths_from(places[tried], places[i]) < NEGLIGIBLE_WIDTHS)
            continue;
        const size_t azimuths = count_azimuths(sofa, places[tried = i]);
        if (azimuths >= FEWEST_AZIMUTHS &&
            (azimuths > most || (azimuths == most && places[i].distance_m > ring->distance_m))) {
            most = azimuths;
            *ring = places[i];
        }
    }
    if (!most && !isnan(sofa->odd_distance_m))
        return error_set(err, "its source is %g m from the listener; that must be %g to %g m", sofa->odd_distance_m,
                         MANIFEST_NEAREST_M, MANIFEST_FARTHEST_M);
    return most || error_set(err, "it has no ring: no %d azimuths were measured at one elevation and distance",
                             FEWEST_AZIMUTHS);
}

static size_t half_degree_of(struct place place)
{
    return (size_t)lround(2 * place.azimuth_deg) % HALF_DEGREES;
}

/* Copies the places within the ring's width, but for those of a neighbouring ring. Such a place has another that is
 * clearly nearer to the ring, and less than half as far from it in azimuth as in elevation. Returns their count. */
static size_t gather_ring(const struct sofa *sofa, struct place ring, struct place *members)
{
    const struct place *nearest[HALF_DEGREES] = {NULL}, *const end = sofa->places + sofa->place_count;
    for (const struct place *place = sofa->places; place < end; place++) {
        const struct place **best = &nearest[half_degree_of(*place)];
        if (!*best || widths_from(ring, *place) < widths_from(ring, **best))
            *best = place;
    }
    size_t count = 0;
    for (const struct place *place = sofa->places; place < end; place++) {
        const double widths = widths_from(ring, *place);
        bool belongs = widths <= 1;
        for (int step = -10; belongs && step <= 10; step++) {
            const struct place *other = nearest[(half_degree_of(*place) + HALF_DEGREES + step) % HALF_DEGREES];
            belongs = !other || widths_from(ring, *other) > widths - NEGLIGIBLE_WIDTHS ||
                      abs(step) > fabs(other->elevation_deg - place->elevation_deg);
        }
        if (belongs)
            members[count++] = *place;
    }
    return count;
}

static struct place median_of(const struct place *places, size_t count, double *scratch)
{
    struct place median = {0};
    for (size_t i = 0; i < count; i++)
        scratch[i] = places[i].elevation_deg;
    median.elevation_deg = quantile(scratch, count, 0.5);
    for (size_t i = 0; i < count; i++)
        scratch[i] = places[i].distance_m;
    median.distance_m = quantile(scratch, count, 0.5);
    return median;
}

static int by_measurement(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    return (first->measurement > second->measurement) - (first->measurement < second->measurement);
}

/* Leaves only the ring's places, in the file's order. */
static bool keep_ring(struct sofa *sofa, struct place *ring, struct error *err)
{
    struct place *members = POOL_NEW(&sofa->pool, struct place, sofa->place_count);
    double *scratch = POOL_NEW(&sofa->pool, double, sofa->place_count);
    if (!pool_ok(&sofa->pool, err) || !find_ring(sofa, ring, err))
        return false;
    for (int pass = 0; pass < 2; pass++) { /* the place that was found may lie at the ring's edge */
        const struct place median = median_of(members, gather_ring(sofa, *ring, members), scratch);
        *ring = count_azimuths(sofa, median) >= FEWEST_AZIMUTHS ? median : *ring;
    }
    sofa->place_count = gather_ring(sofa, *ring, members);
    sofa->places = members;
    qsort(members, sofa->place_count, sizeof *members, by_measurement);
    return true;
}

static bool fill_response(const struct sofa *sofa, const float *responses, struct manifest_row *row, struct error *err)
{
    const size_t frames = sofa->frames, channels = sofa->receivers, measurement = row->line - 1;
    const double rate_hz = *row_for(&sofa->rates_hz, 1, measurement);
    if (rate_hz < LIMIT_LOWEST_RATE_HZ || rate_hz > LIMIT_HIGHEST_RATE_HZ)
        return error_set(err, "its rate is %g Hz; it must be %d to %d Hz", rate_hz, LIMIT_LOWEST_RATE_HZ,
                         LIMIT_HIGHEST_RATE_HZ);
    if ((double)frames > LIMIT_TAKE_SECONDS * rate_hz)
        return error_set(err, "its responses are longer than the limit of %d s", LIMIT_TAKE_SECONDS);
    row->response.rate_hz = (int)lround(rate_hz);
    for (size_t channel = 0; channel < channels; channel++) {
        const double delay =
            sofa->delays_frames.count ? row_for(&sofa->delays_frames, channels, measurement)[channel] : 0;
        if (fabs(delay) > LONGEST_DELAY_S * rate_hz)
            return error_set(err, "Data.Delay has %g samples, which is more than %g s", delay, LONGEST_DELAY_S);
        row->delay_frames[channel] = (float)delay;
        for (size_t frame = 0; frame < frames; frame++, responses++) {
            if (!(fabsf(*responses) < 1e10F))
                return error_set(err, "Data.IR has a value that is missing, infinite or NaN (not a number)");
            row->response.samples[frame * channels + channel] = *responses;
        }
    }
    return true;
}

static bool add_row(const struct sofa *sofa, struct place place, const float *responses, struct manifest *manifest,
                    struct error *err)
{
    char origin[NAME_MAX + 32];
    snprintf(origin, sizeof origin, "%s#%zu", basename(manifest->name), place.measurement + 1);
    struct manifest_row row = {.line = place.measurement + 1,
                               .file = pool_copy_text(&manifest->pool, origin),
                               .azimuth_deg = place.azimuth_deg,
                               .distance_m = place.distance_m,
                               .elevation_deg = place.elevation_deg,
                               .response = {POOL_NEW(&manifest->pool, float, sofa->frames * sofa->receivers),
                                            sofa->frames, .channels = (int)sofa->receivers},
                               .delay_frames = POOL_NEW(&manifest->pool, float, sofa->receivers)};
    return pool_ok(&manifest->pool, err) && fill_response(sofa, responses, &row, err) &&
           manifest_append(manifest, row, err);
}

/* In slabs of many measurements, since a compressed file has to unpack its neighbours for each. */
static bool read_responses(struct sofa *sofa, struct place ring, struct manifest *manifest, struct error *err)
{
    const size_t samples = sofa->receivers * sofa->frames, end = sofa->places[sofa->place_count - 1].measurement + 1;
    if ((double)samples * (double)sofa->place_count > LIMIT_RING_SAMPLES)
        return error_set(err, "its ring has more than the limit of %d samples", LIMIT_RING_SAMPLES);
    const size_t slab_rows = MIN(MAX(SLAB_SAMPLES / samples, 1), end - sofa->places->measurement);
    float *slab = POOL_NEW(&sofa->pool, float, slab_rows *samples);
    bool read = pool_ok(&sofa->pool, err);
    for (size_t i = 0, first = 0; read && i < sofa->place_count; i++) {
        ring.azimuth_deg = sofa->places[i].azimuth_deg;
        ring.measurement = sofa->places[i].measurement;
        if (i == 0 || ring.measurement >= first + slab_rows) {
            first = ring.measurement;
            read = netcdf_read_rows(sofa->file, &sofa->responses, first, MIN(slab_rows, end - first), slab, err);
        }
        read = read && add_row(sofa, ring, slab + (ring.measurement - first) * samples, manifest, err);
    }
    return read;
}

bool sofa_read(const char *path, struct manifest *manifest, struct sofa_ring *ring, struct error *err)
{
    *manifest = (struct manifest){.name = path, .row_word = "measurement"};
    struct sofa sofa = {.file = netcdf_open(path, "a SOFA file", err)};
    struct place centre = {0};
    const bool read =
        sofa.file && read_shape(&sofa, err) && read_rows(&sofa, "Data.SamplingRate", 1, &sofa.rates_hz, err) &&
        (sofa.rates_hz.count || error_set(err, "Data.SamplingRate is missing")) &&
        read_rows(&sofa, "Data.Delay", sofa.receivers, &sofa.delays_frames, err) && read_places(&sofa, err) &&
        keep_ring(&sofa, &centre, err) && read_responses(&sofa, centre, manifest, err);
    *ring = (struct sofa_ring){centre.elevation_deg, centre.distance_m, sofa.measurements};
    netcdf_close(sofa.file);
    pool_release(&sofa.pool);
    return read ? manifest_form_clouds(manifest, LIMIT_CLOUDS, err) : error_prefix(err, "%s", path);
}
