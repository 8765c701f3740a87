#include "locate/scene.h"

#include "core/angle.h"

#include <stdio.h>
#include <string.h>

struct detection *scene_find(struct scene *scene, const struct peak *peak)
{
    for (struct detection *detection = scene->detections; detection < scene->detections + scene->count; detection++)
        if (detection_agrees(detection, peak))
            return detection;
    return NULL;
}

void scene_add(struct scene *scene, const struct detection *detection)
{
    struct detection *same = scene_find(scene, &detection->peak);
    if (same && detection_is_ambiguous(same) && !detection_is_ambiguous(detection))
        *same = *detection;
    else if (!same && scene->count < CUE_MOST_SOURCES)
        scene->detections[scene->count++] = *detection;
}

bool scene_is_explained(const struct scene *scene)
{
    for (size_t i = 0; i < scene->count; i++)
        if (!detection_is_ambiguous(&scene->detections[i]) &&
            (scene->detections[i].kind != KIND_STEADY || scene->kind != KIND_SPEECH))
            return true;
    return false;
}

/* A steady sound that may be in an ignored sector is taken to be the fan that the user meant. */
static bool is_ignored(const struct detection *detection, const struct frame *frame)
{
    size_t inside = 0;
    for (size_t i = 0; i < detection->candidate_count; i++)
        inside += frame_ignores(frame, detection->candidates[i].azimuth_deg);
    return inside == detection->candidate_count || (inside && detection->kind == KIND_STEADY);
}

/* Among sources of one kind the oldest track comes first, so that a robot does not turn to and fro. */
static bool comes_before(const struct detection *one, const struct detection *other)
{
    if (one->kind != other->kind)
        return one->kind < other->kind;
    return one->id && one->id < other->id;
}

static size_t list_in_order(const struct scene *scene, const struct frame *frame, const struct detection **listed)
{
    size_t count = 0;
    for (const struct detection *next = scene->detections; next < scene->detections + scene->count; next++) {
        if (is_ignored(next, frame))
            continue;
        size_t at = count++;
        for (; at > 0 && comes_before(next, listed[at - 1]); at--)
            listed[at] = listed[at - 1];
        listed[at] = next;
    }
    return count;
}

static void tell(const struct detection **listed, size_t count, double lowest_label_deg, struct estimate *estimate)
{
    const struct detection *first = listed[0];
    estimate->status = detection_is_ambiguous(first) ? ESTIMATE_AMBIGUOUS : ESTIMATE_OK;
    estimate->cue = first->sharpest_cue;
    estimate->fit = first->peak.fit;
    estimate->speed_change_percent = 100 * first->peak.stretch;
    memcpy(estimate->coordinates, first->peak.coordinates, sizeof estimate->coordinates);
    for (size_t i = 0; estimate->status == ESTIMATE_AMBIGUOUS && i < first->candidate_count; i++) {
        struct candidate candidate = first->candidates[i];
        candidate.azimuth_deg = angle_from(lowest_label_deg, candidate.azimuth_deg);
        estimate->candidates[estimate->candidate_count++] = candidate;
    }
    for (size_t i = 0; estimate->status == ESTIMATE_OK && i < count; i++) {
        const struct detection *source = listed[i];
        if (!detection_is_ambiguous(source))
            estimate->sources[estimate->source_count++] =
                (struct sound_source){angle_from(lowest_label_deg, source->candidates[0].azimuth_deg),
                                      source->candidates[0].sigma_deg,
                                      source->peak.distance_m,
                                      source->level_dbfs,
                                      source->kind,
                                      source->id};
    }
}

struct estimate scene_estimate(const struct scene *scene, const struct model *model, const struct frame *frame)
{
    const bool nothing_else = scene->faint || scene_is_explained(scene);
    struct estimate estimate = estimate_blank(nothing_else ? ESTIMATE_SILENT : ESTIMATE_UNKNOWN, model->id);
    estimate.level_dbfs = scene->level_dbfs;
    estimate.fit = scene->fit;
    if (scene->complaint)
        snprintf(estimate.message, sizeof estimate.message, "%s", scene->complaint);
    const struct detection *listed[CUE_MOST_SOURCES];
    const size_t count = list_in_order(scene, frame, listed);
    if (count)
        tell(listed, count, model->calibration.header->lowest_label_deg, &estimate);
    if (!calibration_has_degrees(&model->calibration)) {
        estimate.status = count ? ESTIMATE_UNKNOWN : estimate.status;
        estimate.source_count = estimate.candidate_count = 0;
        snprintf(estimate.message, sizeof estimate.message, "%s", CALIBRATION_WITHOUT_DEGREES);
    }
    return estimate;
}
