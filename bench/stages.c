/* What each stage of the ripple cue earns. For each recording, prints the azimuth with all stages, and then with one
 * of them removed at a time, in the order of enum variant.
 *
 * Usage: stages STORE SOUND...   with the sounds at 16 kHz */
#include "core/angle.h"
#include "core/ripple/search.h"
#include "core/vector.h"
#include "locate/models.h"
#include "sound/sound_file.h"

#include <assert.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum variant {
    ALL_STAGES,
    FIXED_METRIC, /* the calibration's Mahalanobis metric gives the affinities, whatever the sound */
    NO_METRIC,    /* the Euclidean distance does */
    NO_STRETCH,
    NO_QUIET_EMPHASIS,
    NO_CLASSES,   /* only the recorded angles can be answered */
    NO_EXTENSION, /* the likeliest class is the answer */
    FROM_THE_MAP, /* the azimuth is read from the sound's coordinates, and not extended beside them */
    VARIANTS,
};

struct bench {
    const struct calibration *calibration;
    struct ripple_model *model;
    struct search *search;
    struct analyser analyser;
};

/* Under the calibration's noise, or with that noise made equal in all features as they were before scaling. */
static float log_affinity(const struct observation *observation, size_t class_index, bool mahalanobis)
{
    const struct ripple_model *model = observation->model;
    float sum = 0, unscaled_noise = 0;
    for (size_t c = 0; c < model->header->sizes.cells; c++)
        for (size_t f = 0; f < model->shapes[c].width; f++) {
            const size_t d = model->starts[c] + f;
            const float scale = model->scale[model->shapes[c].first + f];
            const float variance = model->cells[c].noise + matrix_row(model->class_variances, class_index)[c];
            const float difference =
                observation->values[d] - (float)ripple_model_mean(model, class_index)[d] / RIPPLE_MEAN_UNIT;
            sum += mahalanobis ? difference * difference / variance + quick_log(variance)
                               : difference * difference / (scale * scale);
            unscaled_noise += model->cells[c].noise / (scale * scale) / (float)model->header->sizes.dimensions;
        }
    return -sum / 2 / (mahalanobis ? 1 : unscaled_noise);
}

static double by_distance_deg(const struct observation *observation, bool mahalanobis)
{
    enum { RUN = 15 };
    const struct ripple_model *model = observation->model;
    const size_t classes = model->header->sizes.classes;
    assert(classes >= RUN);
    float affinities[RIPPLE_MOST_CLASSES], run[RUN];
    for (size_t i = 0; i < classes; i++)
        affinities[i] = log_affinity(observation, i, mahalanobis);
    const size_t first = (vector_largest(affinities, classes) + classes - RUN / 2) % classes;
    for (size_t i = 0; i < RUN; i++)
        run[i] = affinities[(first + i) % classes];
    return match_resolve(model, (struct class_set){.count = RUN, .first = first}, run).azimuth_deg;
}

/* The place nearest to the coordinates, on the lines that join each cloud to the next. */
static double from_the_map_deg(const struct calibration *calibration, const float *coordinates)
{
    const size_t count = calibration->header->sizes.clouds;
    double azimuth_deg = NAN, least = INFINITY;
    for (size_t n = 0; n < count; n++) {
        const struct calibration_cloud *from = &calibration->clouds[n], *to = &calibration->clouds[(n + 1) % count];
        const double length = vector_squared_distance(from->coordinates, to->coordinates, MAP_COORDINATES);
        const double near = vector_squared_distance(from->coordinates, coordinates, MAP_COORDINATES);
        const double far = vector_squared_distance(to->coordinates, coordinates, MAP_COORDINATES);
        const double share = fmin(fmax((near - far + length) / (2 * length), 0), 1);
        const double distance = (1 - share) * near + share * far - share * (1 - share) * length;
        if (distance < least) {
            least = distance;
            azimuth_deg = from->azimuth_deg + share * angle_turn(from->azimuth_deg, to->azimuth_deg);
        }
    }
    return azimuth_deg;
}

static double nearest_cloud_deg(const struct calibration *calibration, double azimuth_deg)
{
    double nearest_deg = calibration->clouds[0].azimuth_deg;
    for (size_t n = 1; n < calibration->header->sizes.clouds; n++)
        if (fabs(angle_turn(azimuth_deg, calibration->clouds[n].azimuth_deg)) <
            fabs(angle_turn(azimuth_deg, nearest_deg)))
            nearest_deg = calibration->clouds[n].azimuth_deg;
    return nearest_deg;
}

struct answer {
    struct spectrum spectrum;
    struct observation observation;
    struct match match;
};

/* Searches under each emphasis, and returns the answer with the more evidence. */
static const struct answer *search_both(const struct bench *bench, const struct spectrum_sum *sum,
                                        enum stretching stretching, struct answer answers[EMPHASES])
{
    for (enum emphasis emphasis = 0; emphasis < EMPHASES; emphasis++) {
        struct answer *answer = &answers[emphasis];
        struct matches matches;
        if (!spectrum_from_sum(sum, emphasis, &answer->spectrum))
            errx(1, "a recording is silent");
        observation_start(&answer->observation, bench->model, &answer->spectrum, cue_bandwidth_hz(CUE_RATE_HZ), 0);
        search_everywhere(bench->search, &answer->observation, stretching, &matches);
        answer->match = matches.each[0];
    }
    return &answers[answers[EMPHASIS_QUIET].match.evidence > answers[EMPHASIS_LOUD].match.evidence];
}

static void compare(struct bench *bench, struct sound sound)
{
    static struct answer stretched[EMPHASES], unstretched[EMPHASES];
    struct spectrum_sum sum = {0};
    analyser_add_sound(&bench->analyser, sound.samples, sound.frames, &sum);
    const struct answer *best = search_both(bench, &sum, STRETCH_ANY, stretched);
    const double azimuths_deg[VARIANTS] = {
        [ALL_STAGES] = best->match.azimuth_deg,
        [FIXED_METRIC] = by_distance_deg(&best->observation, true),
        [NO_METRIC] = by_distance_deg(&best->observation, false),
        [NO_STRETCH] = search_both(bench, &sum, STRETCH_KNOWN, unstretched)->match.azimuth_deg,
        [NO_QUIET_EMPHASIS] = stretched[EMPHASIS_LOUD].match.azimuth_deg,
        [NO_CLASSES] = nearest_cloud_deg(bench->calibration, best->match.azimuth_deg),
        [NO_EXTENSION] = ripple_model_azimuth_deg(bench->model, (double)best->match.likeliest_class),
        [FROM_THE_MAP] = from_the_map_deg(bench->calibration, best->match.coordinates),
    };
    for (size_t v = 0; v < VARIANTS; v++)
        printf("%g%c", azimuths_deg[v], v + 1 < VARIANTS ? ' ' : '\n');
}

int main(int argc, char **argv)
{
    struct error err = {"usage: stages STORE SOUND..."};
    static struct pool pool;
    static struct bench bench;
    static struct ripple_model ripple;
    const struct model *model = argc < 3 ? NULL : current_model_read(argv[1], &err);
    if (!model || !ripple_model_open(model_part(model, "ripple"), &ripple, &err))
        errx(1, "%s", err.message);
    bench.calibration = &model->calibration;
    bench.model = &ripple;
    bench.search = search_new(&pool, bench.model);
    bench.analyser = analyser_new(&pool);
    if (!pool_ok(&pool, &err))
        errx(1, "%s", err.message);
    for (int i = 2; i < argc; i++) {
        struct sound sound;
        if (!sound_file_read(argv[i], 60, &sound, &err))
            errx(1, "%s", err.message);
        compare(&bench, sound);
        free(sound.samples);
    }
    return 0;
}
