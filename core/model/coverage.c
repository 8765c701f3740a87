#include "core/model/coverage.h"

#include "core/angle.h"

static const double COARSE_RATIO = 2.5, HOLE_RATIO = 3.5, ALWAYS_HOLE_DEG = 50;

bool coverage_is_hole(double before_deg, double gap_deg, double after_deg, double step_deg)
{
    /* A wide gap beside another is a coarse stretch of the sweep, unless that other is the arc's open side. */
    const double wider_deg = fmax(before_deg, after_deg);
    const double beside_deg = wider_deg > ALWAYS_HOLE_DEG ? fmin(before_deg, after_deg) : wider_deg;
    return gap_deg > fmin(HOLE_RATIO * fmax(beside_deg, step_deg), ALWAYS_HOLE_DEG);
}

double coverage_gap_deg(const struct calibration *calibration, size_t cloud)
{
    const size_t count = calibration->header->sizes.clouds;
    return angle_from(-1e-6, calibration->clouds[(cloud + 1) % count].azimuth_deg -
                                 calibration->clouds[cloud % count].azimuth_deg);
}

enum gap_kind coverage_gap_kind(const struct calibration *calibration, size_t cloud)
{
    const struct calibration_header *header = calibration->header;
    const size_t count = header->sizes.clouds;
    const double gap_deg = coverage_gap_deg(calibration, cloud);
    if (!header->closed && cloud == count - 1)
        return GAP_OUTSIDE;
    if (!header->circles)
        return gap_deg > COVERAGE_SCATTERED_HOLE_DEG ? GAP_HOLE : GAP_USUAL;
    if (coverage_is_hole(coverage_gap_deg(calibration, cloud + count - 1), gap_deg,
                         coverage_gap_deg(calibration, cloud + 1), header->step_deg))
        return GAP_HOLE;
    const bool bridged = calibration->clouds[cloud].cloud_error_deg <= gap_deg / 4 &&
                         calibration->clouds[(cloud + 1) % count].cloud_error_deg <= gap_deg / 4;
    return gap_deg > COARSE_RATIO * header->step_deg && !bridged ? GAP_COARSE : GAP_USUAL;
}

struct stretch coverage_missing(const struct calibration *calibration, size_t cloud)
{
    const struct calibration_header *header = calibration->header;
    const double from_deg = calibration->clouds[cloud].azimuth_deg, gap_deg = coverage_gap_deg(calibration, cloud);
    const double step_deg = fmin(header->step_deg, gap_deg / 2);
    /* An arc's own range is cut in the middle of its open side, so that side is named from 0 to 360. */
    const bool outside = coverage_gap_kind(calibration, cloud) == GAP_OUTSIDE;
    const double lowest_deg = outside ? 0 : header->lowest_label_deg;
    return (struct stretch){angle_from(lowest_deg, from_deg + step_deg),
                            angle_from(lowest_deg, from_deg + gap_deg - step_deg)};
}
