#include "report/verdict.h"

#include "core/model/calibration.h"
#include "core/ripple/model.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MOST_STRETCHES = 8, FEWEST_TO_TEST = 4, FEWEST_TO_JUDGE = 5 };

/* Nobody means to leave out less of a circle than this, so a narrower open side is a hole. */
static const double NARROWEST_OUTSIDE_DEG = 80;

/* A coarse step is no excuse for errors of over twice this. */
static const double WIDEST_TOLERANCE_DEG = 5;

/* Runs of neighbouring directions, in words: "10, 34 to 40". */
struct stretch_list {
    size_t count;
    char text[MOST_STRETCHES * 48 + 16];
    size_t length;
};

struct concerns {
    struct stretch_list weak, unsure, holes, coarse, outside, vague;
    bool too_coarse, only_spots, poor, untested;
};

static void add_stretch(struct stretch_list *list, struct stretch stretch)
{
    char *end = list->text + list->length;
    const size_t room = sizeof list->text - list->length;
    const char *comma = list->count++ ? ", " : "";
    const double from_deg = round(10 * stretch.from_deg) / 10 + 0.0; /* no negative zero */
    const double to_deg = round(10 * stretch.to_deg) / 10 + 0.0;
    if (list->count > MOST_STRETCHES)
        snprintf(end, room, ", ...");
    else if (from_deg == to_deg)
        list->length += (size_t)snprintf(end, room, "%s%g", comma, from_deg);
    else
        list->length += (size_t)snprintf(end, room, "%s%g to %g", comma, from_deg, to_deg);
}

static bool ripple_leads(const struct model *model)
{
    return strcmp(model->cues[model->calibration.header->leading_cue].name, "ripple") == 0;
}

/* With the ripple, a take that comes out nearer to the next cloud than to its own is wrong, unless the step is finer
 * than a degree. The other cues do not get finer with the step. */
static double tolerance_deg(const struct model *model)
{
    const struct calibration_header *header = model->calibration.header;
    const double least_deg = ripple_leads(model) ? 0.5 : header->circles ? 2.5 : WIDEST_TOLERANCE_DEG;
    return fmin(fmax(header->step_deg / 2, least_deg), WIDEST_TOLERANCE_DEG);
}

static bool is_weak(const struct model *model, size_t cloud)
{
    return model->calibration.clouds[cloud].take_error_deg > tolerance_deg(model);
}

/* The ripple may take a left-out cloud for its mirror image, which says nothing against that cloud. Of the other cues'
 * clouds, one in ten may miss by a little. */
static bool is_vague(const struct model *model, size_t cloud)
{
    const double error_deg = model->calibration.clouds[cloud].cloud_error_deg, most_deg = 2 * tolerance_deg(model);
    const bool many_miss = calibration_trials(&model->calibration)->clouds_left_out.p90_error_deg > most_deg;
    return !ripple_leads(model) && isfinite(error_deg) && error_deg > (many_miss ? 1 : 2) * most_deg;
}

static bool is_unsure(const struct model *model, size_t cloud)
{
    return model->calibration.clouds[cloud].sigma_deg > 2 * tolerance_deg(model);
}

static bool starts_coarse_gap(const struct model *model, size_t cloud)
{
    return coverage_gap_kind(&model->calibration, cloud) == GAP_COARSE;
}

/* Each run ends at its last cloud, or so many beyond. */
static void list_clouds(const struct model *model, bool (*belongs)(const struct model *, size_t), size_t beyond,
                        struct stretch_list *list)
{
    const struct calibration_cloud *clouds = model->calibration.clouds;
    const size_t count = model->calibration.header->sizes.clouds;
    for (size_t at = 0; at < count; at++) {
        if (!belongs(model, at))
            continue;
        const size_t first = at;
        while (at + 1 < count && belongs(model, at + 1))
            at++;
        add_stretch(list, (struct stretch){clouds[first].azimuth_deg, clouds[(at + beyond) % count].azimuth_deg});
    }
}

static bool falls_short(const struct trial_summary *trial, double answered_share, double error_deg)
{
    return trial->answered < answered_share * trial->asked || trial->p90_error_deg > error_deg;
}

/* A cloud that is left out then goes unanswered, or is taken for a neighbour or a stranger. */
static bool knows_only_spots(const struct model *model)
{
    const struct trial_summary *trial = &calibration_trials(&model->calibration)->clouds_left_out;
    const double neighbour_deg = fmax(0.75 * model->calibration.header->step_deg, 3);
    return trial->asked >= FEWEST_TO_JUDGE &&
           (falls_short(trial, 0.1, INFINITY) || (ripple_leads(model) && trial->median_error_deg > neighbour_deg));
}

bool verdict_is_arc(const struct calibration *calibration)
{
    return !calibration->header->closed &&
           coverage_gap_deg(calibration, calibration->header->sizes.clouds - 1) >= NARROWEST_OUTSIDE_DEG;
}

static void find_concerns(const struct model *model, struct concerns *concerns)
{
    const struct calibration *calibration = &model->calibration;
    const struct cue_trials *trials = calibration_trials(calibration);
    const bool ripple = ripple_leads(model);
    const double most_error_deg = 2 * tolerance_deg(model);
    *concerns = (struct concerns){
        .poor = falls_short(calibration_headline(calibration), 0.8, ripple ? most_error_deg : 2 * most_error_deg),
        .too_coarse = falls_short(&trials->clouds_left_out, 0.75, ripple ? most_error_deg : INFINITY),
        .only_spots = knows_only_spots(model),
        .untested = trials->clouds_left_out.asked < FEWEST_TO_TEST && !calibration->header->bridged,
    };
    list_clouds(model, is_vague, 0, &concerns->vague);
    list_clouds(model, is_weak, 0, &concerns->weak);
    list_clouds(model, is_unsure, 0, &concerns->unsure);
    list_clouds(model, starts_coarse_gap, 1, &concerns->coarse);
    for (size_t at = 0; at < calibration->header->sizes.clouds; at++) {
        const enum gap_kind kind = coverage_gap_kind(calibration, at);
        if (kind == GAP_OUTSIDE && verdict_is_arc(calibration))
            add_stretch(&concerns->outside, coverage_missing(calibration, at));
        else if (kind == GAP_OUTSIDE || kind == GAP_HOLE)
            add_stretch(&concerns->holes, coverage_missing(calibration, at));
    }
}

PRINTF_LIKE(2, 3) static void advise(struct verdict *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict->advice[verdict->count++], VERDICT_SENTENCE_BYTES, format, arguments);
    va_end(arguments);
}

static bool room_is_symmetric(const struct model *model)
{
    struct ripple_model ripple;
    struct error absent;
    return ripple_leads(model) && ripple_model_open(model_part(model, "ripple"), &ripple, &absent) &&
           !isnan(ripple.header->mirror_axis_deg);
}

static void give_advice(const struct model *model, const struct concerns *concerns, struct verdict *verdict)
{
    const struct calibration_header *header = model->calibration.header;
    if (concerns->outside.count)
        advise(verdict, "Not covered: %s degrees, outside the arc.", concerns->outside.text);
    if (concerns->holes.count)
        advise(verdict, "Not covered: %s degrees. Record there too, and join the two sweeps with 'pinna use sweeps'.",
               concerns->holes.text);
    if (concerns->coarse.count)
        advise(
            verdict,
            "Not covered between the recorded angles: %s degrees, where the steps are far wider than the usual %.3g. "
            "Record the angles in between, and join the two sweeps with 'pinna use sweeps'.",
            concerns->coarse.text, header->step_deg);
    if (concerns->untested)
        advise(verdict, "There are too few clouds to test what lies between them. Record at more angles.");
    if (concerns->only_spots && (ripple_leads(model) || !concerns->poor))
        advise(verdict, "Not covered: most of what lies between the recorded angles. The clouds are too unlike their "
                        "neighbours even for their labels to be checked.");
    if (room_is_symmetric(model))
        advise(verdict, "Move the microphone as the ripple cue's note says, and record again: the room is symmetric "
                        "about it, so answers are ambiguous.");
    if (concerns->vague.count)
        advise(verdict,
               "Left out, the clouds at %s degrees were off by more than %.2g. Check their labels, or record more "
               "angles there. Capsules on a line stay vague towards its ends.",
               concerns->vague.text, 2 * tolerance_deg(model));
    if (concerns->poor && !ripple_leads(model))
        advise(
            verdict,
            "Too many takes went unanswered or were far off. If the capsules lie on a line, as two always do, its "
            "two sides sound alike: drop the clouds on one side. Otherwise record again, with longer or louder takes.");
    else if (concerns->poor)
        advise(verdict, "Record everything again, with longer or louder takes and more of them, and keep the room "
                        "still meanwhile.");
    else if (concerns->weak.count)
        advise(verdict, "Record again at %s degrees: a take from there went unanswered or was off by more than %.2g.",
               concerns->weak.text, tolerance_deg(model));
    if (concerns->too_coarse && !concerns->poor)
        advise(verdict, "Record the angles half-way between the clouds too: neighbouring clouds say too little about "
                        "what lies between them.");
    if (concerns->unsure.count)
        advise(verdict, "Add pivots at %s degrees, where the clouds' azimuths are uncertain by more than %.2g.",
               concerns->unsure.text, 2 * tolerance_deg(model));
    if (header->sizes.suspects)
        advise(verdict, "Check the suspect takes and pivots that are listed below (%u).", header->sizes.suspects);
}

void verdict_reach(const struct model *model, const char *sweeps_to_join, struct verdict *verdict)
{
    struct concerns concerns;
    verdict->count = 0;
    if (!calibration_has_degrees(&model->calibration)) {
        verdict->tone = TONE_DOUBTFUL;
        verdict->headline = "A map without degrees";
        advise(verdict, "No cloud has an azimuth, so no sound will get one. 'pinna export --map' and 'pinna locate "
                        "--coordinates' give places in the map. For azimuths, label at least 3 clouds.");
        return;
    }
    find_concerns(model, &concerns);
    give_advice(model, &concerns, verdict);
    if (*sweeps_to_join)
        advise(verdict,
               "The store has takes from other directions, which this model leaves out. If the room is the same, run "
               "'pinna use sweeps %s' and train again; if not, drop the old sweep.",
               sweeps_to_join);
    const bool doubtful = verdict->count > concerns.outside.count;
    if (ripple_leads(model) && model->calibration.header->circles > 1)
        advise(
            verdict,
            "The takes are from %u distances or elevations, and the ripple cue has learnt only one: that with the most "
            "clouds or, of equals, the most level.",
            model->calibration.header->circles);
    verdict->tone = concerns.poor || concerns.only_spots || concerns.untested ? TONE_BAD
                    : doubtful                                                ? TONE_DOUBTFUL
                                                                              : TONE_GOOD;
    verdict->headline = verdict->tone == TONE_BAD ? "Do not rely on this calibration"
                        : doubtful                ? "Usable, but it needs attention"
                        : concerns.outside.count  ? "Good within its arc"
                                                  : "Good: nothing needs recording again";
}

static void write_trial(struct page *page, const char *where, const struct trial_summary *trial)
{
    if (trial->answered)
        page_paragraph(page, "%s, pinna located %u of %u takes, nine in ten of them to within %.2f°.", where,
                       trial->answered, trial->asked, trial->p90_error_deg);
    else if (trial->asked)
        page_paragraph(page, "%s, pinna located none of %u takes.", where, trial->asked);
}

/* Sources seldom stand at a recorded angle, so the trial between them comes first. */
static void write_accuracy(struct page *page, const struct calibration *calibration)
{
    const struct cue_trials *trials = calibration_trials(calibration);
    write_trial(page, "From angles that were left out of the training", &trials->clouds_left_out);
    if (trials->takes_left_out.median_error_deg != trials->clouds_left_out.median_error_deg)
        write_trial(page, "From angles that it had other takes of", &trials->takes_left_out);
    const double widest_deg = calibration_widest_sigma_deg(calibration);
    if (widest_deg > 0)
        page_paragraph(page,
                       "Errors count from where the clouds were placed. That has a standard deviation of up to %.2f°, "
                       "which comes on top.",
                       widest_deg);
}

void verdict_write(struct page *page, const struct model *model, const char *sweeps_to_join)
{
    struct verdict verdict;
    verdict_reach(model, sweeps_to_join, &verdict);
    page_verdict_begin(page, verdict.tone, verdict.headline);
    write_accuracy(page, &model->calibration);
    for (size_t i = 0; i < verdict.count; i++)
        page_paragraph(page, "%s", verdict.advice[i]);
    page_verdict_end(page);
}
