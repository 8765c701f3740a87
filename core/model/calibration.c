#include "core/model/calibration.h"

#include "core/angle.h"
#include "core/limits.h"

enum { MOST_TEXT_BYTES = 1 << 26 };

/* Points each array into the part, and returns the size that they need. */
static size_t lay_out(struct calibration *calibration, struct calibration_sizes sizes)
{
    struct part_cursor cursor = {calibration->part.bytes, 0};
    calibration->header = PART_NEXT(&cursor, struct calibration_header, 1);
    calibration->clouds = PART_NEXT(&cursor, struct calibration_cloud, sizes.clouds);
    calibration->suspects = PART_NEXT(&cursor, struct calibration_suspect, sizes.suspects);
    calibration->distance_table = part_next_matrix(&cursor, sizes.table_rows, sizes.table_rows);
    calibration->text = PART_NEXT(&cursor, char, sizes.text_bytes);
    return cursor.used;
}

bool calibration_create(struct pool *pool, struct calibration_sizes sizes, struct calibration *calibration,
                        struct error *err)
{
    if (!part_new(pool, lay_out(&(struct calibration){0}, sizes), &calibration->part, err))
        return false;
    lay_out(calibration, sizes);
    *calibration->header = (struct calibration_header){sizes, .layout = channel_layout_all(1)};
    return true;
}

static bool header_is_sound(const struct calibration_header *header)
{
    const struct calibration_sizes sizes = header->sizes;
    return sizes.clouds != 1 && sizes.clouds <= LIMIT_CLOUDS && sizes.suspects <= 2 * (LIMIT_TAKES + LIMIT_CLOUDS) &&
           sizes.table_rows <= MIN(sizes.clouds, CALIBRATION_MOST_TABLE_ROWS) &&
           within(sizes.text_bytes, 1, MOST_TEXT_BYTES) && header->closed <= 1 &&
           header->leading_cue < MODEL_MOST_CUES && channel_layout_is_valid(header->layout) &&
           header->mono_channel < (uint32_t)channel_layout_count(header->layout) &&
           !(fabs(header->lowest_label_deg) > 1e4) && within(header->step_deg, 1e-6, 360) &&
           (!sizes.clouds || within(header->take_level_dbfs, -200, 400));
}

static bool text_is_sound(const struct calibration *calibration)
{
    const struct calibration_sizes sizes = calibration->header->sizes;
    for (size_t i = 0; i < sizes.clouds; i++)
        if (calibration->clouds[i].name >= sizes.text_bytes)
            return false;
    for (size_t i = 0; i < sizes.suspects; i++)
        if (calibration->suspects[i].sentence >= sizes.text_bytes || calibration->suspects[i].kind >= SUSPECT_KINDS)
            return false;
    return calibration->text[sizes.text_bytes - 1] == '\0';
}

bool calibration_open(struct part part, struct calibration *calibration, struct error *err)
{
    const struct calibration_header *header = part.bytes;
    if (part.size < sizeof *header || !header_is_sound(header) ||
        lay_out(&(struct calibration){0}, header->sizes) != part.size)
        return part_is_damaged(err);
    calibration->part = part;
    lay_out(calibration, header->sizes);
    return text_is_sound(calibration) || part_is_damaged(err);
}

const struct trial_summary *calibration_headline(const struct calibration *calibration)
{
    const struct cue_trials *trials = calibration_trials(calibration);
    return trials->takes_left_out.asked ? &trials->takes_left_out : &trials->clouds_left_out;
}

void calibration_coordinates_at(const struct calibration *calibration, double azimuth_deg, float *coordinates)
{
    double sums[MAP_COORDINATES] = {0}, total = 0;
    for (size_t i = 0; i < calibration->header->sizes.clouds; i++) {
        const double steps =
            angle_turn(azimuth_deg, calibration->clouds[i].azimuth_deg) / calibration->header->step_deg;
        const double weight = 1 / (1e-3 + steps * steps * steps * steps);
        total += weight;
        for (size_t j = 0; j < MAP_COORDINATES; j++)
            sums[j] += weight * calibration->clouds[i].coordinates[j];
    }
    for (size_t j = 0; j < MAP_COORDINATES; j++)
        coordinates[j] = total > 0 ? (float)(sums[j] / total) : NAN;
}

double calibration_widest_sigma_deg(const struct calibration *calibration)
{
    double widest_deg = 0;
    for (size_t i = 0; i < calibration->header->sizes.clouds; i++)
        widest_deg = fmax(widest_deg, calibration->clouds[i].sigma_deg);
    return widest_deg;
}

const char *calibration_suspect_kind_name(enum suspect_kind kind)
{
    static const char *const names[SUSPECT_KINDS] = {"take", "pivot", "cloud"};
    return names[kind];
}

double calibration_cloud_error_deg(const struct calibration_cloud *cloud)
{
    return fmaxf(cloud->take_error_deg, cloud->cloud_error_deg);
}

size_t calibration_weakest_clouds(const struct calibration *calibration, const struct calibration_cloud **weakest,
                                  size_t most)
{
    size_t count = 0;
    for (const struct calibration_cloud *cloud = calibration->clouds;
         cloud < calibration->clouds + calibration->header->sizes.clouds; cloud++) {
        if (isnan(calibration_cloud_error_deg(cloud)))
            continue;
        size_t at = count;
        for (; at > 0 && calibration_cloud_error_deg(weakest[at - 1]) < calibration_cloud_error_deg(cloud); at--)
            if (at < most)
                weakest[at] = weakest[at - 1];
        if (at < most)
            weakest[at] = cloud;
        count = MIN(count + 1, most);
    }
    return count;
}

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
    if (header->bridged)
        return gap_deg > COVERAGE_BRIDGED_DEG ? GAP_HOLE : GAP_USUAL;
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
