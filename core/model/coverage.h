/* Which directions a calibration covers, and where it is weak. */
#ifndef CORE_MODEL_COVERAGE_H
#define CORE_MODEL_COVERAGE_H

#include "core/model/calibration.h"

/* Whether a gap between two clouds is so much wider than those beside it, and than the usual step, that nothing is
 * known there. */
bool coverage_is_hole(double before_deg, double gap_deg, double after_deg, double step_deg);

/* Clouds that lie anywhere fall unevenly, and the cue that learns from them bridges any gap up to this. */
#define COVERAGE_SCATTERED_HOLE_DEG 30

enum gap_kind {
    GAP_USUAL,
    GAP_COARSE, /* several steps wide, and cross-validation does not show that it can be bridged */
    GAP_HOLE,
    GAP_OUTSIDE, /* the open side of an arc */
};

/* From one of the calibration's clouds to the next, which after the last is the first. */
double coverage_gap_deg(const struct calibration *calibration, size_t cloud);
enum gap_kind coverage_gap_kind(const struct calibration *calibration, size_t cloud);

/* Counter-clockwise from one direction to another, both in the range of the labels. */
struct stretch {
    double from_deg, to_deg;
};

/* The angles that a sweep would have had in a gap. */
struct stretch coverage_missing(const struct calibration *calibration, size_t cloud);

#endif
