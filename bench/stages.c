/* What each stage of the locator earns. For each recording, prints the azimuth by
 *
 *     the nearest class in Euclidean distance, the nearest in Mahalanobis distance, the likeliest class,
 *     the calibrated angle nearest to that, and the extension, which is what pinna answers.
 *
 * Usage: stages STORE SOUND...   with the sounds at 16 kHz */
#include "core/angle.h"
#include "core/ripple/search.h"
#include "core/vector.h"
#include "locate/current_model.h"
#include "sound/sound_file.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

struct bench {
    const struct calibration *calibration;
    struct ripple_model *model;
    struct search *search;
    struct analyser *analyser;
};

/* Euclidean distance is between the features as they were before scaling. */
static double nearest_class_deg(const struct observation *observation, bool mahalanobis)
{
    const struct ripple_model *model = observation->model;
    float closeness[RIPPLE_MOST_CLASSES] = {0};
    for (size_t i = 0; i < model->header->sizes.classes; i++)
        for (size_t c = 0; c < model->header->sizes.cells; c++)
            for (size_t f = 0; f < model->shapes[c].width; f++) {
                const float scale = model->scale[model->shapes[c].first + f];
                const float variance =
                    mahalanobis ? model->cells[c].noise + matrix_row(model->class_variances, i)[c] : scale * scale;
                const size_t d = model->starts[c] + f;
                const float difference =
                    observation->values[d] - (float)ripple_model_mean(model, i)[d] / RIPPLE_MEAN_UNIT;
                closeness[i] -= difference * difference / variance + quick_log(variance);
            }
    return ripple_model_azimuth_deg(model, (double)vector_largest(closeness, model->header->sizes.classes));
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

static void compare(const struct bench *bench, struct sound sound)
{
    static struct spectrum spectrum;
    struct spectrum_sum sum = {0};
    analyser_feed(bench->analyser, sound.samples, sound.frames, &sum);
    analyser_finish(bench->analyser, &sum);
    if (!spectrum_from_sum(&sum, EMPHASIS_LOUD, &spectrum))
        errx(1, "a recording is silent");
    struct observation observation;
    observation_start(&observation, bench->model, &spectrum, cue_bandwidth_hz(CUE_RATE_HZ));
    search_read(bench->search, &observation, 0);
    const double euclidean_deg = nearest_class_deg(&observation, false),
                 mahalanobis_deg = nearest_class_deg(&observation, true);
    struct matches matches;
    search_everywhere(bench->search, &observation, STRETCH_ANY, &matches);
    const struct match peak = matches.each[0];
    const double likeliest_deg = ripple_model_azimuth_deg(bench->model, (double)peak.likeliest_class);
    printf("%g %g %g %g %g\n", euclidean_deg, mahalanobis_deg, likeliest_deg,
           nearest_cloud_deg(bench->calibration, likeliest_deg), peak.azimuth_deg);
}

int main(int argc, char **argv)
{
    struct error err = {"usage: stages STORE SOUND..."};
    static struct bench bench;
    static struct ripple_model ripple;
    const struct model *model = argc < 3 ? NULL : current_model_read(argv[1], &err);
    if (!model || !ripple_model_open(model_part(model, "ripple"), &ripple, &err))
        errx(1, "%s", err.message);
    bench.calibration = &model->calibration;
    bench.model = &ripple;
    bench.search = search_create(bench.model, &err);
    bench.analyser = analyser_create(&err);
    if (!bench.search || !bench.analyser)
        errx(1, "%s", err.message);
    for (int i = 2; i < argc; i++) {
        struct sound sound;
        if (!sound_file_read(argv[i], 0, 60, &sound, &err))
            errx(1, "%s", err.message);
        compare(&bench, sound);
        free(sound.samples);
    }
    return 0;
}
