#include "locate/estimate.h"

#include "core/angle.h"

struct estimate estimate_blank(enum estimate_status status, int64_t model_id)
{
    return (struct estimate){
        status, .level_dbfs = NAN, .fit = NAN, .speed_change_percent = NAN, .coordinates = {NAN}, .model_id = model_id};
}

const char *estimate_status_name(enum estimate_status status)
{
    static const char *const names[] = {"ok", "silent", "unknown", "ambiguous", "error", "no_mic", "no_model"};
    return names[status];
}

/* cJSON prints NaN as null. Adding zero turns -0 into 0. */
static bool add_rounded(cJSON *object, const char *name, double value, double steps_per_unit)
{
    return cJSON_AddNumberToObject(object, name, round(value * steps_per_unit) / steps_per_unit + 0.0);
}

static bool add_direction(cJSON *object, double label_deg, double sigma_deg, struct frame frame)
{
    const double azimuth_deg = frame_azimuth_deg(frame, label_deg);
    /* Cut towards zero, since rounding could carry it past pi. */
    const double azimuth_rad = trunc(1e5 * RAD_PER_DEG * angle_turn(0, azimuth_deg)) / 1e5;
    return add_rounded(object, "azimuth_deg", azimuth_deg, 1e3) &&
           add_rounded(object, "azimuth_rad", azimuth_rad, 1e5) &&
           add_rounded(object, "sigma_deg", ceil(1e3 * sigma_deg) / 1e3, 1e3);
}

static bool add_candidates(cJSON *line, const struct estimate *estimate, struct frame frame)
{
    cJSON *list = cJSON_AddArrayToObject(line, "candidates");
    for (size_t i = 0; list && i < COUNT_OF(estimate->candidates); i++) {
        const struct candidate *candidate = &estimate->candidates[i];
        cJSON *item = cJSON_CreateObject();
        if (!cJSON_AddItemToArray(list, item) ||
            !add_direction(item, candidate->azimuth_deg, candidate->sigma_deg, frame) ||
            !add_rounded(item, "probability", candidate->probability, 1e3))
            return false;
    }
    return list;
}

static bool add_sources(cJSON *line, const struct estimate *estimate, struct frame frame)
{
    cJSON *list = cJSON_AddArrayToObject(line, "sources");
    for (size_t i = 0; list && i < estimate->source_count; i++) {
        const struct sound_source *source = &estimate->sources[i];
        cJSON *item = cJSON_CreateObject();
        if (!cJSON_AddItemToArray(list, item) || !add_direction(item, source->azimuth_deg, source->sigma_deg, frame) ||
            !add_rounded(item, "elevation_deg", source->elevation_deg, 10) ||
            !add_rounded(item, "distance_m", source->distance_m, 100) ||
            !cJSON_AddStringToObject(item, "kind", source_kind_name(source->kind)) ||
            !add_rounded(item, "level_dbfs", source->level_dbfs, 10) ||
            (source->id && !cJSON_AddNumberToObject(item, "id", source->id)))
            return false;
    }
    return list;
}

static bool add_talker(cJSON *line, const struct estimate *estimate, struct frame frame)
{
    const struct sound_source *talker = &estimate->talker;
    if (!talker->id)
        return cJSON_AddNullToObject(line, "talker");
    cJSON *item = cJSON_AddObjectToObject(line, "talker");
    return cJSON_AddNumberToObject(item, "id", talker->id) &&
           add_direction(item, talker->azimuth_deg, talker->sigma_deg, frame) &&
           add_rounded(item, "elevation_deg", talker->elevation_deg, 10) &&
           cJSON_AddBoolToObject(item, "speaking", estimate->talker_is_speaking);
}

bool estimate_add_to_json(const struct estimate *estimate, struct frame frame, cJSON *line)
{
    const struct sound_source first =
        estimate->source_count ? estimate->sources[0] : (struct sound_source){.azimuth_deg = NAN, .sigma_deg = NAN};
    return cJSON_AddStringToObject(line, "status", estimate_status_name(estimate->status)) &&
           add_direction(line, first.azimuth_deg, first.sigma_deg, frame) &&
           (estimate->status != ESTIMATE_AMBIGUOUS || add_candidates(line, estimate, frame)) &&
           add_rounded(line, "level_dbfs", estimate->level_dbfs, 10) && add_rounded(line, "fit", estimate->fit, 100) &&
           add_rounded(line, "speed_change_percent", estimate->speed_change_percent, 100) &&
           add_rounded(line, "model", estimate->model_id ? (double)estimate->model_id : NAN, 1) &&
           (estimate->cue ? cJSON_AddStringToObject(line, "cue", estimate->cue) : cJSON_AddNullToObject(line, "cue")) &&
           add_sources(line, estimate, frame) && (!estimate->is_tracked || add_talker(line, estimate, frame)) &&
           (!*estimate->message || cJSON_AddStringToObject(line, "message", estimate->message));
}

bool estimate_add_coordinates(const struct estimate *estimate, cJSON *line)
{
    if (isnan(estimate->coordinates[0]))
        return cJSON_AddNullToObject(line, "coordinates");
    cJSON *list = cJSON_AddArrayToObject(line, "coordinates");
    for (size_t i = 0; list && i < MAP_COORDINATES; i++)
        if (!cJSON_AddItemToArray(list, cJSON_CreateNumber(round(1e6 * estimate->coordinates[i]) / 1e6 + 0.0)))
            return false;
    return list;
}
