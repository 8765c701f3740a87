#include "locate/estimate.h"

#include "core/angle.h"

struct estimate estimate_blank(enum estimate_status status, int64_t model_id)
{
    return (struct estimate){status, .level_dbfs = NAN, .fit = NAN, .speed_change_percent = NAN, .model_id = model_id};
}

const char *estimate_status_name(enum estimate_status status)
{
    static const char *const names[] = {"ok", "silent", "unknown", "ambiguous", "error", "no_mic", "no_model"};
    return names[status];
}

double frame_azimuth_deg(struct frame frame, double label_deg)
{
    if (frame.offset_deg == 0 && !frame.clockwise)
        return label_deg;
    return angle_turn(0, frame.offset_deg + (frame.clockwise ? -label_deg : label_deg));
}

/* cJSON prints NaN as null. Adding zero turns -0 into 0. */
static bool add_rounded(cJSON *object, const char *name, double value, double steps_per_unit)
{
    return cJSON_AddNumberToObject(object, name, round(value * steps_per_unit) / steps_per_unit + 0.0);
}

static bool add_direction(cJSON *object, struct candidate candidate, struct frame frame)
{
    const double azimuth_deg = frame_azimuth_deg(frame, candidate.azimuth_deg);
    /* Cut towards zero, since rounding could carry it past pi. */
    const double azimuth_rad = trunc(1e5 * RAD_PER_DEG * angle_turn(0, azimuth_deg)) / 1e5;
    return add_rounded(object, "azimuth_deg", azimuth_deg, 1e3) &&
           add_rounded(object, "azimuth_rad", isnan(azimuth_deg) ? NAN : azimuth_rad, 1e5) &&
           add_rounded(object, "sigma_deg", ceil(1e3 * candidate.sigma_deg) / 1e3, 1e3);
}

static bool add_candidates(cJSON *line, const struct estimate *estimate, struct frame frame)
{
    cJSON *list = cJSON_AddArrayToObject(line, "candidates");
    for (size_t i = 0; list && i < estimate->candidate_count; i++) {
        cJSON *item = cJSON_CreateObject();
        if (!cJSON_AddItemToArray(list, item) || !add_direction(item, estimate->candidates[i], frame) ||
            !add_rounded(item, "probability", estimate->candidates[i].probability, 1e3))
            return false;
    }
    return list;
}

bool estimate_add_to_json(const struct estimate *estimate, struct frame frame, cJSON *line)
{
    const struct candidate answer =
        estimate->status == ESTIMATE_OK ? estimate->candidates[0] : (struct candidate){NAN, NAN, NAN};
    return cJSON_AddStringToObject(line, "status", estimate_status_name(estimate->status)) &&
           add_direction(line, answer, frame) &&
           (estimate->status != ESTIMATE_AMBIGUOUS || add_candidates(line, estimate, frame)) &&
           add_rounded(line, "level_dbfs", estimate->level_dbfs, 10) && add_rounded(line, "fit", estimate->fit, 100) &&
           add_rounded(line, "speed_change_percent", estimate->speed_change_percent, 100) &&
           add_rounded(line, "model", estimate->model_id ? (double)estimate->model_id : NAN, 1);
}
