/* What each stage of the locator earns. For each recording, prints the azimuth by
 *
 *     the nearest class in Euclidean distance, the nearest in Mahalanobis distance, the likeliest class,
 *     the calibrated angle nearest to that, and the extension, which is what pinna answers.
 *
 * Usage: stages STORE SOUND...   with the sounds at 16 kHz */
#include "core/angle.h"
#include "core/ripple/likelihood.h"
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
    struct features *features;
    struct class_table classes;
};

/* Euclidean distance is between the features as they were before scaling. */
static double nearest_class_deg(const struct bench *bench, const float *scaled, bool mahalanobis)
{
    const struct ripple_model *model = bench->model;
    float closeness[RIPPLE_MOST_CLASSES] = {0};
    for (size_t c = 0, row = 0; c < model->header->sizes.cells; c++) {
        const struct cell cell = features_cell(model->cells[c].index);
        for (size_t f = cell.first; f < cell.first + cell.width; f++, row++)
            for (size_t i = 0; i < model->header->sizes.classes; i++) {
                const float variance = mahalanobis ? model->cells[c].noise + matrix_row(bench->classes.variances, c)[i]
                                                   : model->scale[f] * model->scale[f];
                const float difference = scaled[row] - matrix_row(bench->classes.means, row)[i];
                closeness[i] -= difference * difference / variance + quick_log(variance);
            }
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
    float features[FEATURES], scaled[FEATURES];
    analyser_feed(bench->analyser, sound.samples, sound.frames, &sum);
    analyser_finish(bench->analyser, &sum);
    if (!spectrum_from_sum(&sum, EMPHASIS_LOUD, &spectrum))
        errx(1, "a recording is silent");
    features_extract(bench->features, &spectrum, 0, FEATURES, features);
    likelihood_scale(bench->model, features, bench->model->header->sizes.cells, scaled);
    struct finding finding;
    search_hear(bench->search, &sum, EMPHASIS_LOUD, cue_bandwidth_hz(CUE_RATE_HZ));
    search_everywhere(bench->search, 0, true, &finding);
    const struct match peak = finding.peaks[0];
    const double likeliest_deg = ripple_model_azimuth_deg(bench->model, (double)peak.likeliest_class);
    printf("%g %g %g %g %g\n", nearest_class_deg(bench, scaled, false), nearest_class_deg(bench, scaled, true),
           likeliest_deg, nearest_cloud_deg(bench->calibration, likeliest_deg), peak.azimuth_deg);
}

int main(int argc, char **argv)
{
    struct error err = {"usage: stages STORE SOUND..."};
    struct pool pool = {0};
    static struct bench bench;
    static struct ripple_model ripple;
    const struct model *model = argc < 3 ? NULL : current_model_read(argv[1], &err);
    if (!model || !ripple_model_open(model_part(model, "ripple"), &ripple, &err))
        errx(1, "%s", err.message);
    bench.calibration = &model->calibration;
    bench.model = &ripple;
    const size_t classes = bench.model->header->sizes.classes;
    bench.classes = class_table_new(&pool, bench.model, classes);
    bench.search = search_create(bench.model, &err);
    bench.analyser = analyser_create(&err);
    bench.features = features_create(&err);
    if (!pool_ok(&pool, &err) || !bench.search || !bench.analyser || !bench.features)
        errx(1, "%s", err.message);
    class_table_fill(bench.classes, bench.model, 0, 1, classes);
    for (int i = 2; i < argc; i++) {
        struct sound sound;
        if (!sound_file_read(argv[i], 0, 60, &sound, &err))
            errx(1, "%s", err.message);
        compare(&bench, sound);
        free(sound.samples);
    }
    return 0;
}
