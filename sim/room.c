/* Each path's impulse is spread with a cubic B-spline over a grid four times finer than the samples. Dividing the
 * grid's spectrum by the spline's leaves delays that are exact but for aliases 67 dB down, at four additions a path. */
#include "sim/room.h"

#include "core/memory.h"
#include "core/random.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

struct body body_ring(size_t capsules, double radius_m, bool sphere)
{
    struct body body = {.capsules = capsules, .sphere = sphere};
    for (size_t i = 0; i < capsules && i < BODY_MOST_CAPSULES; i++) {
        const double azimuth_rad = 2 * M_PI * (double)i / (double)capsules;
        body.at_m[i][0] = radius_m * cos(azimuth_rad);
        body.at_m[i][1] = radius_m * sin(azimuth_rad);
    }
    return body;
}

struct body body_line(size_t capsules, double spacing_m)
{
    struct body body = {.capsules = capsules};
    for (size_t i = 0; i < capsules && i < BODY_MOST_CAPSULES; i++)
        body.at_m[i][1] = spacing_m * ((double)i - (double)(capsules - 1) / 2);
    return body;
}

enum { FINER = 4, BATCH = 256 };
static const double RESPONSE_S = 0.375, LOWEST_HZ = 80, FLAT_SHARE = 0.95;
static const double FAINTEST_GAIN = 1e-3; /* a path that has lost 60 dB to the walls is left out */

struct room {
    struct room_config config;
    size_t taps, frames;
    size_t images;         /* of the microphone, which stays put while the source moves */
    float *at_m[3], *gain; /* of each image */
    float *handedness[2];  /* of each image: -1 where it is mirrored along x or y, and otherwise 1 */
    float *grid, *wrapped;
    float *shadow_grid; /* on a sphere: what each path gains or loses at high frequencies */
    float complex *filter, *spectrum;
    struct stft *fine, *coarse;
    struct pool pool;
};

struct room_config room_draw(uint64_t seed, double rate_hz)
{
    static const double smallest_m[] = {5.6, 5.3, 2.5}, largest_m[] = {7.4, 6.6, 3.1};
    struct random random = {seed};
    struct room_config config = {.rate_hz = rate_hz, .speed_m_s = 343};
    double area_per_volume = 0;
    for (int axis = 0; axis < 3; axis++) {
        config.size_m[axis] = random_uniform(&random, smallest_m[axis], largest_m[axis]);
        const double off_centre_m = random_uniform(&random, 0.12, 0.35);
        config.mic_m[axis] = config.size_m[axis] / 2 + (random_bits(&random) % 2 ? off_centre_m : -off_centre_m);
        area_per_volume += 2 / config.size_m[axis];
    }
    /* Eyring's formula, with 0.2 s/m for 0.161: paths that run along the walls make a shoebox ring longer. */
    const double reverberation_s = random_uniform(&random, 0.3, 0.4);
    for (int wall = 0; wall < ROOM_WALLS; wall++)
        config.absorption[wall] = 1 - exp(-0.2 / (area_per_volume * reverberation_s));
    return config;
}

/* The microphone's image in the room's nth copy along one axis, and what the walls on the way leave of the sound. */
static double mirror(const struct room_config *config, int axis, int n, double *at_m)
{
    const double size_m = config->size_m[axis], mic_m = config->mic_m[axis];
    *at_m = n * size_m + (n % 2 ? size_m - mic_m : mic_m);
    const int near_bounces = abs(n - (n < 0)) / 2, far_bounces = abs(n) - near_bounces;
    return sqrt(pow(1 - config->absorption[2 * axis], near_bounces) *
                pow(1 - config->absorption[2 * axis + 1], far_bounces));
}

/* Counts the audible images, and stores them if the arrays are there. */
static size_t list_images(struct room *room)
{
    const struct room_config *config = &room->config;
    const double *size_m = config->size_m, *mic_m = config->mic_m;
    const double radius_m = RESPONSE_S * config->speed_m_s - hypot(hypot(size_m[0], size_m[1]), size_m[2]);
    int most[3];
    for (int axis = 0; axis < 3; axis++)
        most[axis] = (int)(radius_m / size_m[axis]) + 1;
    size_t count = 0;
    double x_m, y_m, z_m;
    for (int k = -most[2]; k <= most[2]; k++)
        for (int j = -most[1]; j <= most[1]; j++) {
            const double row_gain = mirror(config, 2, k, &z_m) * mirror(config, 1, j, &y_m);
            const double left_m2 = pow(radius_m, 2) - pow(y_m - mic_m[1], 2) - pow(z_m - mic_m[2], 2);
            for (int i = -most[0]; i <= most[0] && left_m2 > 0 && row_gain >= FAINTEST_GAIN; i++) {
                const double gain = row_gain * mirror(config, 0, i, &x_m);
                if (gain < FAINTEST_GAIN || pow(x_m - mic_m[0], 2) > left_m2)
                    continue;
                if (room->gain) {
                    room->at_m[0][count] = (float)x_m;
                    room->at_m[1][count] = (float)y_m;
                    room->at_m[2][count] = (float)z_m;
                    room->handedness[0][count] = i % 2 ? -1 : 1;
                    room->handedness[1][count] = j % 2 ? -1 : 1;
                    room->gain[count] = (float)gain;
                }
                count++;
            }
        }
    return count;
}

/* Undoes the spline and its delay of one grid step, and adds a microphone's high-pass and anti-alias filters. */
static void make_filter(struct room *room)
{
    const size_t last = room->frames / 2;
    for (size_t k = 1; k < last; k++) {
        const double share = (double)k / (double)last, half_step = M_PI * share / (2 * FINER);
        const double complex spline = pow(sin(half_step) / half_step, 4) * cexp(-2 * I * half_step);
        const double complex s = I * share * room->config.rate_hz / 2 / LOWEST_HZ;
        const double fade = pow(sin(M_PI_2 * fmin(1, (1 - share) / (1 - FLAT_SHARE))), 2);
        room->filter[k] = (float complex)(fade * s * s / (s * s + M_SQRT2 * s + 1) / spline);
    }
}

struct room *room_create(const struct room_config *config, struct error *err)
{
    assert(config->body.capsules <= BODY_MOST_CAPSULES);
    struct room *room = NEW(struct room, 1, err);
    if (!room)
        return NULL;
    room->config = *config;
    room->taps = (size_t)(RESPONSE_S * config->rate_hz);
    room->frames = (size_t)exp2(ceil(log2(4. / 3 * (double)room->taps)));
    room->images = list_images(room);
    for (int axis = 0; axis < 3; axis++)
        room->at_m[axis] = POOL_NEW(&room->pool, float, room->images);
    for (int axis = 0; axis < 2; axis++)
        room->handedness[axis] = POOL_NEW(&room->pool, float, room->images);
    room->shadow_grid = POOL_NEW(&room->pool, float, FINER * room->frames);
    room->gain = POOL_NEW(&room->pool, float, room->images);
    room->grid = POOL_NEW(&room->pool, float, FINER * room->frames);
    room->wrapped = POOL_NEW(&room->pool, float, room->frames);
    room->filter = POOL_NEW(&room->pool, float complex, room->frames / 2 + 1);
    room->spectrum = POOL_NEW(&room->pool, float complex, room->frames / 2 + 1);
    room->fine =
        stft_new(&room->pool, (struct stft_config){FINER * room->frames, FINER * room->frames, STFT_RECTANGLE});
    room->coarse = stft_new(&room->pool, (struct stft_config){room->frames, room->frames, STFT_RECTANGLE});
    if (!pool_ok(&room->pool, err)) {
        room_destroy(room);
        return NULL;
    }
    list_images(room);
    make_filter(room);
    return room;
}

size_t room_taps(const struct room *room)
{
    return room->taps;
}

size_t room_transform_frames(const struct room *room)
{
    return room->frames;
}

/* The paths from a source to a batch of images. */
struct paths {
    size_t first, count;
    float length_m[BATCH];
    float shadow[BATCH]; /* the gain at high frequencies, less 1 */
};

VECTORISED static void trace_in_the_open(const struct room *room, const float source_m[3], const float capsule_m[2],
                                         struct paths *paths)
{
    for (size_t i = 0, at = paths->first; i < paths->count; i++, at++) {
        const float dx = room->at_m[0][at] + room->handedness[0][at] * capsule_m[0] - source_m[0],
                    dy = room->at_m[1][at] + room->handedness[1][at] * capsule_m[1] - source_m[1],
                    dz = room->at_m[2][at] - source_m[2];
        paths->length_m[i] = sqrtf(dx * dx + dy * dy + dz * dz);
    }
}

/* For x from 0 to 1, within 1e-4 (Abramowitz and Stegun 4.4.45). */
static inline float quick_asin(float x)
{
    return (float)M_PI_2 -
           sqrtf(larger(1 - x, 0)) * (1.5707288F + x * (-0.2121144F + x * (0.074261F - x * 0.0187293F)));
}

/* Sound reaches the near side in a straight line, and creeps round to the far side. */
VECTORISED static void trace_round_sphere(const struct room *room, const float source_m[3], const float capsule_m[2],
                                          struct paths *paths)
{
    const float radius_m = hypotf(capsule_m[0], capsule_m[1]);
    for (size_t i = 0, at = paths->first; i < paths->count; i++, at++) {
        const float dx = source_m[0] - room->at_m[0][at], dy = source_m[1] - room->at_m[1][at],
                    dz = source_m[2] - room->at_m[2][at];
        const float length_m = sqrtf(dx * dx + dy * dy + dz * dz);
        const float cosine =
            (dx * room->handedness[0][at] * capsule_m[0] + dy * room->handedness[1][at] * capsule_m[1]) /
            (length_m * radius_m);
        paths->length_m[i] = length_m + radius_m * (cosine > 0 ? -cosine : quick_asin(-cosine));
        paths->shadow[i] = 0.05F + 0.95F * cosine;
    }
}

VECTORISED static void spread(struct room *room, const struct paths *paths)
{
    const float steps_per_m = (float)(FINER * room->config.rate_hz / room->config.speed_m_s);
    const float last_step = (float)(FINER * room->taps);
    int step[BATCH];
    float weights[BATCH][4];
    for (size_t i = 0; i < paths->count; i++) {
        const float length_m = paths->length_m[i], delay = smaller(length_m * steps_per_m, last_step);
        step[i] = (int)delay;
        const float t = delay - (float)step[i], u = 1 - t, sixth = room->gain[paths->first + i] / (6 * length_m);
        weights[i][0] = sixth * u * u * u;
        weights[i][1] = sixth * (4 + t * t * (3 * t - 6));
        weights[i][2] = sixth * (4 + u * u * (3 * u - 6));
        weights[i][3] = sixth * t * t * t;
    }
    for (size_t i = 0; i < paths->count; i++)
        vector_add(room->grid + step[i], 1, weights[i], 4);
    for (size_t i = 0; room->config.body.sphere && i < paths->count; i++)
        vector_add(room->shadow_grid + step[i], paths->shadow[i], weights[i], 4);
}

/* The shadow sets in through a first-order high-pass, whose corner is at 2 speed / radius radians a second. */
static void add_shadow(struct room *room, double radius_m)
{
    const float per_bin =
        (float)(M_PI * room->config.rate_hz * radius_m / room->config.speed_m_s / (double)room->frames);
    const float complex *fine = stft_forward(room->fine, room->shadow_grid);
    for (size_t k = 0; k <= room->frames / 2; k++) {
        const float ratio = per_bin * (float)k;
        room->spectrum[k] += fine[k] * room->filter[k] * (ratio + I) * (ratio / (1 + ratio * ratio));
    }
    memset(room->shadow_grid, 0, FINER * room->frames * sizeof(float));
}

void room_response(struct room *room, const double source_m[3], size_t capsule, float *response)
{
    for (int axis = 0; axis < 3; axis++)
        assert(source_m[axis] > 0 && source_m[axis] < room->config.size_m[axis]);
    const struct body *body = &room->config.body;
    const float from_m[] = {(float)source_m[0], (float)source_m[1], (float)source_m[2]};
    const float capsule_m[] = {(float)body->at_m[capsule][0], (float)body->at_m[capsule][1]};
    memset(room->grid, 0, FINER * room->frames * sizeof(float));
    for (struct paths paths = {0}; paths.first < room->images; paths.first += BATCH) {
        paths.count = MIN(BATCH, room->images - paths.first);
        if (body->sphere)
            trace_round_sphere(room, from_m, capsule_m, &paths);
        else
            trace_in_the_open(room, from_m, capsule_m, &paths);
        spread(room, &paths);
    }
    const float complex *fine = stft_forward(room->fine, room->grid);
    for (size_t k = 0; k <= room->frames / 2; k++)
        room->spectrum[k] = fine[k] * room->filter[k];
    if (body->sphere)
        add_shadow(room, hypotf(capsule_m[0], capsule_m[1]));
    memset(room->wrapped, 0, room->frames * sizeof(float));
    stft_add_inverse(room->coarse, room->spectrum, room->wrapped);
    memcpy(response, room->wrapped, room->taps * sizeof(float));
}

void room_destroy(struct room *room)
{
    if (!room)
        return;
    pool_release(&room->pool);
    free(room);
}
