/* A Gaussian process per cell along the arc: how its features vary with azimuth, and so what they are between clouds.
 *
 * Its covariance is a sum of parts: the room's coherence, which goes with the wavelength; slower ones, which are what
 * a head or a scatterer gives; and one that belongs to each cloud alone. */
#ifndef TRAIN_RIPPLE_GAUSSIAN_PROCESS_H
#define TRAIN_RIPPLE_GAUSSIAN_PROCESS_H

#include "train/place/sites.h"
#include "train/ripple/clouds.h"

enum {
    PROCESS_SITES = 8, /* that are looked at together */
    PROCESS_SLOW_PARTS = 4,
    PROCESS_PARTS = PROCESS_SLOW_PARTS + 2,
};

struct process {
    struct cell cell;
    double noise;
    double coherent_deg, slow_deg[PROCESS_SLOW_PARTS]; /* length scales */
    double variances[PROCESS_PARTS];                   /* coherent, slow, and each cloud's own */
};

/* Fits a process for each of the clouds' cells, by maximum likelihood over runs of neighbouring sites. */
void processes_fit(const struct clouds *clouds, const struct sites *sites, struct process *processes);

double process_signal(const struct process *process);

/* Neighbouring sites, ready for prediction between them. */
struct process_run {
    struct process local; /* as it is about these sites */
    size_t count;
    struct site sites[PROCESS_SITES];
    double inverse[PROCESS_SITES][PROCESS_SITES]; /* of their means' covariance */
};

/* The run about the gap after a site, whose index may be -1. */
void process_prepare(const struct process *process, const struct sites *sites, long before, struct process_run *run);

/* Fills the cell's mean features at an azimuth, and returns the variance that remains in each. */
double process_predict(const struct process_run *run, double azimuth_deg, float *mean);

#endif
