/* The plots of a calibration report. */
#ifndef REPORT_CALIBRATION_PLOTS_H
#define REPORT_CALIBRATION_PLOTS_H

#include "core/model/calibration.h"
#include "report/plot.h"

/* The model's clouds as columns of numbers. */
struct calibration_plots {
    const struct calibration *calibration;
    size_t count, pivots;
    struct axis azimuth;
    const char **names;
    float *azimuths_deg;   /* on that axis */
    float *first, *second; /* diffusion coordinates */
    float *pivots_first;   /* NaN unless the cloud is a pivot */
    float *take_errors_deg, *cloud_errors_deg;
    float *unanswered;       /* a height above all errors, or NaN if the cloud's takes were answered */
    struct matrix distances; /* at even steps of azimuth */
};

bool calibration_plots_prepare(struct pool *pool, const struct calibration *calibration,
                               struct calibration_plots *plots, struct error *err);

void calibration_plots_map(struct page *page, const struct calibration_plots *plots);
void calibration_plots_errors(struct page *page, const struct calibration_plots *plots);
void calibration_plots_distances(struct page *page, const struct calibration_plots *plots);
void calibration_plots_look_alikes(struct page *page, const struct calibration_plots *plots);
void calibration_plots_eigenvalues(struct page *page, const struct calibration *calibration);
void calibration_plots_scale(struct page *page, const struct calibration *calibration);

#endif
