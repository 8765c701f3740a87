/* A Gaussian process per cell along the arc: how its features vary with azimuth, and so what they are between clouds.
 *
 * Its covariance is a sum of parts: the room's coherence, which goes with the wavelength; slower ones, which are what
 * a head or a scatterer gives; and one that belongs to each cloud alone. */
#ifndef TRAIN_RIPPLE_GAUSSIAN_PROCESS_H
#define TRAIN_RIPPLE_GAUSSIAN_PROCESS_H

#include "train/place/sites.h"
#include "train/ripple/clouds.h"

enum {
    GP_SITES = 8, /* that are looked at together */
    GP_SLOW_PARTS = 4,
    GP_PARTS = GP_SLOW_PARTS + 2,
};

struct gaussian_process {
    struct cell cell;
    double noise;
    bool uneven; /* its variances are fitted again for each gap, which pays where the outline is all that there is */
    double coherent_deg, slow_deg[GP_SLOW_PARTS]; /* length scales */
    double variances[GP_PARTS];                   /* coherent, slow, and each cloud's own */
};

/* Starts a Gaussian process for each of the clouds' cells, with only their coherence fitted. Returns the length of the
 * arm that gives it, in metres. */
double gaussian_processes_start(const struct clouds *clouds, const struct sites *sites, struct gaussian_process *gps);

/* Fits them whole, by maximum likelihood over runs of neighbouring sites. */
void gaussian_processes_fit(const struct clouds *clouds, const struct sites *sites, struct gaussian_process *gps);

double gaussian_process_signal(const struct gaussian_process *gp);

/* Neighbouring sites, ready for prediction between them. */
struct kriging {
    struct gaussian_process local; /* as it is about these sites */
    size_t count;
    struct site sites[GP_SITES];
    double inverse[GP_SITES][GP_SITES]; /* of their means' covariance */
};

/* The run about the gap after a site, whose index may be -1. */
void kriging_prepare(const struct gaussian_process *gp, const struct sites *sites, long before, struct kriging *run);

/* Fills the cell's mean features at an azimuth, and returns the variance that remains in each. */
double kriging_predict(const struct kriging *run, double azimuth_deg, float *mean);

#endif
