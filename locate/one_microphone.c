#include "locate/one_microphone.h"

#include "core/angle.h"
#include "locate/activity.h"

#include <stdlib.h>
#include <string.h>

enum { ASK_STEPS = 3, REVIEW_ASKS = 3, THOROUGH_REVIEWS = 3 };

#define ASK_S ((double)ASK_STEPS * CUE_STEP_FRAMES / CUE_RATE_HZ)
static const double AGREEING_SIGMAS = 3, RESOLUTION_DEG = 2;
static const double LEAST_SUPPORT = 3; /* nats for one place that was known beforehand, or against it */
static const double STEADY_TIMING = 0.06, CHANGING_TIMING = 0.12; /* of a fix, as a share of its span */
static const double LOST_S = 30;                                  /* of speech, in which there was hardly an answer */
static const double ANSWER_WORTH = 10;
static const double LASTING_NATS = 3;  /* for a source that has been heard in a long span */
static const double WHOLE_WORTH = 100; /* the cues have judged a whole sound already */

/* The sources in one span. */
struct scene {
    struct peak peaks[CUE_MOST_SOURCES];
    size_t count;
    enum source_kind kind; /* of the sound as a whole */
};

struct one_microphone {
    struct pool pool;
    bool whole, beside_array;
    struct activity activity;
    struct cue *cues[MODEL_MOST_CUES];
    size_t cue_count, listening; /* beside an array, only the first few listen */
    size_t steps, asks;
    struct scene lasting;
    double lasting_s; /* since the sources last changed */
    double fit, unanswered_s;
};

struct one_microphone *one_microphone_create(const struct model *model, bool whole, struct error *err)
{
    struct one_microphone *listener = NEW(struct one_microphone, 1, err);
    if (!listener)
        return NULL;
    listener->whole = whole;
    bool done = activity_create(&listener->pool, &listener->activity, err);
    for (const struct cue_kind *const *kind = CUES; done && *kind; kind++) {
        const struct cue_config config = {&model->calibration, model_part(model, (*kind)->name), !whole};
        struct cue *cue = config.part.size ? (*kind)->create(&listener->pool, &config, err) : NULL;
        if (cue)
            listener->cues[listener->cue_count++] = cue;
        done = cue || !config.part.size;
    }
    if (done)
        return listener;
    one_microphone_destroy(listener);
    return NULL;
}

void one_microphone_destroy(struct one_microphone *listener)
{
    if (listener)
        pool_release(&listener->pool);
    free(listener);
}

bool one_microphone_restart(struct one_microphone *listener, double bandwidth_hz, bool beside_array)
{
    listener->beside_array = beside_array;
    listener->listening = 0;
    for (size_t i = 0; i < listener->cue_count && !(beside_array && listener->cues[i]->kind->costly); i++) {
        listener->cues[i]->kind->restart(listener->cues[i], bandwidth_hz);
        listener->listening++;
    }
    activity_restart(&listener->activity);
    listener->steps = listener->asks = listener->lasting.count = 0;
    listener->lasting_s = listener->unanswered_s = 0;
    listener->fit = NAN;
    return listener->listening;
}

void one_microphone_hear(struct one_microphone *listener, const float *samples, size_t frames)
{
    if (!listener->beside_array)
        activity_hear(&listener->activity, samples, frames);
    for (size_t i = 0; i < listener->listening; i++)
        listener->cues[i]->kind->feed(listener->cues[i], samples, frames);
}

static double span_of(const struct cue *cue, double span_s)
{
    return isinf(span_s) ? span_s : fmin(fmax(span_s, cue->kind->brief_s), cue->kind->memory_s);
}

static struct peak ask(struct cue *cue, struct question question)
{
    question.span_s = span_of(cue, question.span_s);
    struct peak peak = cue->kind->weigh(cue, &question);
    peak.cue = cue;
    return peak;
}

/* Whether a peak is at a known source, or at its rival. */
static bool agrees(const struct peak *known, const struct peak *peak)
{
    const double reach_deg = fmax(AGREEING_SIGMAS * hypot(peak_sigma_deg(known), peak_sigma_deg(peak)), RESOLUTION_DEG);
    return fabs(angle_turn(known->azimuth_deg, peak->azimuth_deg)) <= reach_deg ||
           (known->rival_probability > 0 && fabs(angle_turn(known->rival_deg, peak->azimuth_deg)) <= reach_deg);
}

static struct peak *scene_find(struct scene *scene, const struct peak *peak)
{
    for (struct peak *known = scene->peaks; known < scene->peaks + scene->count; known++)
        if (agrees(known, peak))
            return known;
    return NULL;
}

/* One that is sure takes the place of an ambiguous one. */
static void scene_add(struct scene *scene, const struct peak *peak)
{
    struct peak *same = scene_find(scene, peak);
    if (same && same->rival_probability > 0 && peak->rival_probability == 0)
        *same = *peak;
    else if (!same && scene->count < CUE_MOST_SOURCES)
        scene->peaks[scene->count++] = *peak;
}

/* Whether there is an unambiguous source, and not only a steady one beside speech. */
static bool is_explained(const struct scene *scene)
{
    for (const struct peak *peak = scene->peaks; peak < scene->peaks + scene->count; peak++)
        if (peak->rival_probability == 0 && (!peak->steady || scene->kind != KIND_SPEECH))
            return true;
    return false;
}

static bool is_contradicted(const struct one_microphone *listener, double span_s, const struct peak *peak)
{
    for (struct cue *const *cue = listener->cues; cue < listener->cues + listener->cue_count; cue++)
        if (*cue != peak->cue && (*cue)->kind->contradicts(*cue, span_of(*cue, span_s), peak))
            return true;
    return false;
}

/* Takes one source after another, each from what those before it leave unexplained. */
static void search(struct one_microphone *listener, struct cue *cue, double span_s, bool thorough, struct scene *scene)
{
    struct peak known[CUE_MOST_SOURCES];
    for (size_t count = 0; count < CUE_MOST_SOURCES; count++) {
        const struct peak peak = ask(cue, (struct question){span_s, known, count, .thorough = thorough});
        if (cue == listener->cues[0] && !count)
            listener->fit = peak.fit;
        if (peak.belief == BELIEF_NOTHING)
            return;
        known[count] = peak;
        if (peak.belief == BELIEF_SOURCE && !is_contradicted(listener, span_s, &peak))
            scene_add(scene, &peak);
    }
}

static bool confirm(struct cue *cue, double span_s, const struct peak *peak, struct peak *again)
{
    *again = ask(cue, (struct question){span_s, .near = peak});
    return again->belief == BELIEF_SOURCE && again->rival_probability == 0 && agrees(peak, again);
}

/* A costly cue finds one source only, and clatter must not take the place of the one that it hides. It is spared its
 * search while a source of the earlier scene stays where it was. Without an earlier scene it is not asked. */
static struct scene detect(struct one_microphone *listener, double span_s, const struct scene *earlier)
{
    double kinds[SOURCE_KINDS];
    struct scene scene = {.kind = activity_kind(&listener->activity, span_of(listener->cues[0], span_s), kinds)};
    for (struct cue **cue = listener->cues; cue < listener->cues + listener->cue_count; cue++) {
        if ((*cue)->kind->costly && (!earlier || scene.kind == KIND_TRANSIENT))
            continue;
        for (size_t i = 0; (*cue)->kind->costly && i < earlier->count && !is_explained(&scene); i++) {
            struct peak again;
            if (earlier->peaks[i].cue == *cue && confirm(*cue, span_s, &earlier->peaks[i], &again))
                scene_add(&scene, &again);
        }
        if (!is_explained(&scene))
            search(listener, *cue, span_s, earlier, &scene);
    }
    return scene;
}

/* Looks at the longer span. Between the reviews that ask costly cues, what those found is kept. */
static void review(struct one_microphone *listener, bool is_faint)
{
    const struct scene earlier = listener->lasting;
    const bool thorough = listener->asks % (REVIEW_ASKS * THOROUGH_REVIEWS) == REVIEW_ASKS &&
                          (!is_faint || earlier.kind != KIND_STEADY || earlier.count);
    listener->lasting = detect(listener, listener->lasting_s, thorough ? &earlier : NULL);
    for (size_t i = 0; !thorough && i < earlier.count; i++)
        if (earlier.peaks[i].cue->kind->costly)
            scene_add(&listener->lasting, &earlier.peaks[i]);
}

/* Adds the longer span's sources that the brief one bears out. Returns whether it speaks against them all. */
static bool add_supported(const struct scene *lasting, struct scene *brief)
{
    size_t opposed = 0;
    for (const struct peak *old = lasting->peaks; old < lasting->peaks + lasting->count; old++) {
        const struct peak *same = scene_find(brief, old);
        struct peak others[CUE_MOST_SOURCES];
        size_t count = 0;
        for (size_t i = 0; i < brief->count; i++)
            if (brief->peaks[i].cue == old->cue)
                others[count++] = brief->peaks[i];
        if ((same && same->rival_probability == 0) || count == CUE_MOST_SOURCES)
            continue;
        const struct peak now = ask(old->cue, (struct question){0, others, count, .near = old});
        opposed += now.support < -LEAST_SUPPORT;
        if (now.support >= LEAST_SUPPORT && isfinite(now.noise_deg) && agrees(old, &now))
            scene_add(brief, old->rival_probability > 0 ? old : &now);
    }
    return opposed && opposed == lasting->count;
}

/* lasting is the same source in the longer span, or NULL. */
static struct mono_fix fix_of(const struct one_microphone *listener, const struct peak *peak,
                              const struct peak *lasting)
{
    const struct peak *best = lasting ? lasting : peak;
    const double span_s = listener->whole ? INFINITY : peak->cue->kind->brief_s;
    struct mono_fix found = {
        {peak->cue->kind->name, listener->whole ? 0 : peak->age_s,
         listener->whole ? 0 : span_s * (peak->steady ? STEADY_TIMING : CHANGING_TIMING), .hold_s = ASK_S * 0.99,
         .news = listener->whole ? 1 : ASK_S / span_s, .worth = listener->whole ? WHOLE_WORTH : 1,
         .log_odds = peak->log_odds + (lasting || listener->whole ? LASTING_NATS : 0), .azimuth_deg = peak->azimuth_deg,
         .noise_deg = peak->noise_deg, .mirror_deg = peak->rival_deg, .mirror_probability = peak->rival_probability,
         .traits = {best->bias_deg, 0, RESOLUTION_DEG, NAN, NAN, best->distance_m, best->fit, best->stretch},
         .steady = peak->steady, .sudden = !peak->steady},
        {[KIND_STEADY] = 1},
        .power_share = peak->share};
    if (!peak->steady)
        activity_kind(&listener->activity, span_s, found.kinds);
    memcpy(found.coordinates, best->coordinates, sizeof found.coordinates);
    return found;
}

static struct scene follow(struct one_microphone *listener, bool is_faint)
{
    listener->lasting_s += ASK_S;
    if (++listener->asks % REVIEW_ASKS == 0)
        review(listener, is_faint);
    struct scene brief = detect(listener, 0, NULL);
    if (add_supported(&listener->lasting, &brief) &&
        !activity_is_pause(&listener->activity, listener->cues[0]->kind->brief_s, listener->lasting_s)) {
        listener->lasting_s = listener->cues[0]->kind->brief_s;
        listener->lasting.count = 0;
    }
    if (brief.kind == KIND_SPEECH && !is_faint)
        listener->unanswered_s += is_explained(&brief) ? -ANSWER_WORTH * ASK_S : ASK_S;
    listener->unanswered_s = fmin(fmax(listener->unanswered_s, 0), 1.5 * LOST_S);
    return brief;
}

size_t one_microphone_ask(struct one_microphone *listener, bool is_faint, struct mono_fix fixes[CUE_MOST_SOURCES])
{
    if (!listener->whole && ++listener->steps % ASK_STEPS)
        return 0;
    const struct scene scene =
        listener->whole ? detect(listener, INFINITY, &listener->lasting) : follow(listener, is_faint);
    for (size_t i = 0; i < scene.count; i++)
        fixes[i] = fix_of(listener, &scene.peaks[i], scene_find(&listener->lasting, &scene.peaks[i]));
    return scene.count;
}

bool one_microphone_confirm(struct one_microphone *listener, double azimuth_deg, double sigma_deg, struct mono_fix *fix)
{
    struct peak other = peak_blank(), own;
    other.azimuth_deg = azimuth_deg;
    other.noise_deg = sigma_deg;
    if (!listener->listening || !confirm(listener->cues[0], INFINITY, &other, &own))
        return false;
    *fix = fix_of(listener, &own, NULL);
    return true;
}

double one_microphone_fit(const struct one_microphone *listener)
{
    return listener->fit;
}

const char *one_microphone_complaint(const struct one_microphone *listener)
{
    return listener->unanswered_s < LOST_S
               ? NULL
               : "speech is heard, but no longer fits the calibration; if the microphone or "
                 "the furniture has been moved, put it back or calibrate again";
}
