#include "locate/locator.h"

#include "core/cues.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK_FRAMES = 1024 };

static const double FAINT_DB = 20; /* under the calibration's takes */
static const double REACH_SIGMAS = 4, LEAST_REACH_DEG = 4;

struct locator {
    const struct model *model;
    struct activity *activity;
    struct cue *cues[MODEL_MOST_CUES];
    size_t cue_count;
    struct cue *listening[MODEL_MOST_CUES + 1]; /* those that the sound supports, ended by NULL */
    int channels;
};

struct locator *locator_create(const struct model *model, bool live, struct error *err)
{
    struct locator *locator = NEW(struct locator, 1, err);
    if (!locator)
        return NULL;
    locator->model = model;
    locator->activity = activity_create(err);
    bool done = locator->activity;
    for (const struct cue_kind *const *kind = CUES; done && *kind; kind++) {
        const struct cue_config config = {&model->calibration, model_part(model, (*kind)->name), live};
        struct cue *cue = config.part.size ? (*kind)->create(&config, err) : NULL;
        if (cue)
            locator->cues[locator->cue_count++] = cue;
        done = cue || !config.part.size;
    }
    if (done)
        return locator;
    locator_destroy(locator);
    return NULL;
}

void locator_destroy(struct locator *locator)
{
    if (!locator)
        return;
    for (size_t i = 0; i < locator->cue_count; i++)
        locator->cues[i]->kind->destroy(locator->cues[i]);
    activity_destroy(locator->activity);
    free(locator);
}

void locator_restart(struct locator *locator, double source_rate_hz, int channels)
{
    bool several = false;
    for (size_t i = 0; i < locator->cue_count; i++)
        several |= locator->cues[i]->kind->multichannel && channels > 1;
    struct cue **next = locator->listening;
    for (size_t i = 0; i < locator->cue_count; i++) {
        struct cue *cue = locator->cues[i];
        if (several ? cue->kind->costly : cue->kind->multichannel)
            continue;
        cue->kind->restart(cue, cue_bandwidth_hz(source_rate_hz));
        *next++ = cue;
    }
    *next = NULL;
    locator->channels = channels;
    activity_restart(locator->activity);
}

void locator_feed(struct locator *locator, const float *samples, size_t frames)
{
    const size_t channels = (size_t)locator->channels;
    for (size_t at = 0, count; at < frames; at += count) {
        count = MIN(frames - at, BLOCK_FRAMES);
        const float *block = samples + at * channels;
        float one_channel[BLOCK_FRAMES];
        for (size_t n = 0; channels > 1 && n < count; n++)
            one_channel[n] = block[n * channels + locator->model->calibration.header->mono_channel];
        const float *mono = channels > 1 ? one_channel : block;
        activity_feed(locator->activity, mono, count);
        for (struct cue **cue = locator->listening; *cue; cue++)
            (*cue)->kind->feed(*cue, (*cue)->kind->multichannel ? block : mono, count);
    }
}

void locator_finish(struct locator *locator)
{
    for (struct cue **cue = locator->listening; *cue; cue++)
        if ((*cue)->kind->finish)
            (*cue)->kind->finish(*cue);
}

static double span_of(const struct cue *cue, double span_s)
{
    return isinf(span_s) ? span_s : fmin(fmax(span_s, cue->kind->brief_s), cue->kind->memory_s);
}

static struct evidence ask(struct cue *cue, struct question question)
{
    struct evidence evidence = {0};
    question.span_s = span_of(cue, question.span_s);
    if (question.near)
        question.reach_deg = fmax(REACH_SIGMAS * peak_sigma_deg(question.near), LEAST_REACH_DEG);
    cue->kind->weigh(cue, &question, &evidence);
    return evidence;
}

/* Gives a detection its kind and level. */
static void characterise(struct locator *locator, struct cue *cue, double span_s, struct detection *detection)
{
    span_s = span_of(cue, span_s);
    const struct peak *peak = &detection->peak;
    float shares[ACTIVITY_MOMENTS];
    const bool attributed = cue->kind->attribute && peak->component != COMPONENT_STEADY;
    if (attributed)
        cue->kind->attribute(cue, peak, shares, activity_moments(locator->activity, span_s));
    struct tally tally = activity_tally(locator->activity, span_s, attributed ? shares : NULL);
    double share = 1;
    if (peak->component != COMPONENT_WHOLE && tally.total > 0)
        share = (peak->component == COMPONENT_STEADY ? tally.total - tally.changing : tally.changing) / tally.total;
    detection->tally = peak->component == COMPONENT_STEADY ? (struct tally){.total = tally.total} : tally;
    detection->kind = tally_kind(detection->tally, peak->component);
    detection->level_dbfs = activity_level_dbfs(locator->activity, span_s) +
                            10 * log10(fmin(fmax(isnan(peak->share) ? share : peak->share, 1e-3), 1));
}

static bool is_contradicted(struct locator *locator, double span_s, const struct detection *detection)
{
    for (struct cue **cue = locator->listening; *cue; cue++)
        if ((*cue)->kind != detection->cue && (*cue)->kind->contradicts &&
            (*cue)->kind->contradicts(*cue, span_of(*cue, span_s), &detection->peak))
            return true;
    return false;
}

/* Takes one source after another, each from what those before it leave unexplained. */
static void search(struct locator *locator, struct cue *cue, const struct inquiry *inquiry, struct scene *scene)
{
    const bool is_first = cue == locator->listening[0];
    struct peak known[CUE_MOST_SOURCES];
    for (size_t count = 0; count < CUE_MOST_SOURCES; count++) {
        const struct evidence evidence =
            ask(cue, (struct question){inquiry->span_s, known, count, .thorough = inquiry->thorough,
                                       .profile = is_first && !count ? inquiry->profile : NULL});
        if (is_first && !count && evidence.count)
            scene->fit = evidence.peaks[0].fit;
        if (evidence.complaint)
            scene->complaint = evidence.complaint;
        struct detection detection;
        const enum belief belief = detection_judge(cue->kind, &evidence, &detection);
        if (belief == BELIEF_NOTHING)
            return;
        known[count] = evidence.peaks[0];
        if (belief == BELIEF_SOURCE && !is_contradicted(locator, inquiry->span_s, &detection)) {
            characterise(locator, cue, inquiry->span_s, &detection);
            scene_add(scene, &detection);
        }
    }
}

/* Whether a cue finds a credible source of its own at the place of a detection. */
static bool confirm(struct cue *cue, double span_s, const struct detection *detection, struct detection *result)
{
    if (detection_is_ambiguous(detection))
        return false;
    const struct evidence evidence = ask(cue, (struct question){span_s, .near = &detection->peak});
    return detection_judge(cue->kind, &evidence, result) == BELIEF_SOURCE && !detection_is_ambiguous(result) &&
           detection_agrees(detection, &result->peak);
}

static void sharpen(struct cue *cue, double span_s, struct scene *scene)
{
    struct detection own;
    for (struct detection *detection = scene->detections; detection < scene->detections + scene->count; detection++)
        if (confirm(cue, span_s, detection, &own))
            detection_fuse(detection, &own);
}

/* Spares a costly cue its search while a source stays where it was. */
static void find_again(struct locator *locator, struct cue *cue, const struct inquiry *inquiry, struct scene *scene)
{
    struct detection again;
    for (size_t i = 0; inquiry->earlier && i < inquiry->earlier->count; i++) {
        const struct detection *earlier = &inquiry->earlier->detections[i];
        if (earlier->cue == cue->kind && confirm(cue, inquiry->span_s, earlier, &again)) {
            characterise(locator, cue, inquiry->span_s, &again);
            scene_add(scene, &again);
        }
    }
}

/* A costly cue finds one source only, and clatter must not take the place of the one that it hides or is beside. */
static bool could_be_clatter(const struct scene *scene, struct tally tally)
{
    const bool beside_steady = scene->count && scene->detections[0].kind == KIND_STEADY && scene->kind == KIND_SPEECH;
    return beside_steady ? !tally_is_plain_speech(tally) : tally_is_clatter(tally);
}

void locator_detect(struct locator *locator, const struct inquiry *inquiry, struct scene *scene)
{
    const double span_s = locator->listening[0] ? span_of(locator->listening[0], inquiry->span_s) : inquiry->span_s;
    const struct tally tally = activity_tally(locator->activity, span_s, NULL);
    *scene = (struct scene){.level_dbfs = activity_level_dbfs(locator->activity, span_s),
                            .kind = tally_kind(tally, COMPONENT_WHOLE),
                            .fit = NAN};
    scene->faint = scene->level_dbfs < locator->model->calibration.header->take_level_dbfs - FAINT_DB;
    if (!locator->listening[0])
        scene->complaint =
            "the sound has one channel, and this model can locate only with all those of its calibration";
    for (struct cue **cue = locator->listening; *cue; cue++) {
        if (!(*cue)->kind->costly)
            sharpen(*cue, inquiry->span_s, scene);
        else if (!inquiry->with_costly_cues || could_be_clatter(scene, tally))
            continue;
        else if (!scene_is_explained(scene))
            find_again(locator, *cue, inquiry, scene);
        if (!scene_is_explained(scene))
            search(locator, *cue, inquiry, scene);
    }
}

bool locator_revisit(struct locator *locator, double span_s, const struct detection *earlier, const struct scene *known,
                     struct detection *result)
{
    struct cue **cue = locator->listening;
    while ((*cue)->kind != earlier->cue)
        cue++;
    struct peak others[CUE_MOST_SOURCES];
    size_t count = 0;
    for (size_t i = 0; i < known->count; i++)
        if (known->detections[i].cue == earlier->cue)
            others[count++] = known->detections[i].peak;
    if (count == CUE_MOST_SOURCES)
        return false;
    const struct evidence evidence = ask(*cue, (struct question){span_s, others, count, .near = &earlier->peak});
    if (!evidence.count || !isfinite(evidence.peaks[0].azimuth_deg + evidence.peaks[0].noise_deg))
        return false;
    *result = detection_of_peak(earlier->cue, &evidence.peaks[0]);
    characterise(locator, *cue, span_s, result);
    return true;
}
