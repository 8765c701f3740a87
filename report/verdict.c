#include "report/verdict.h"

#include "core/angle.h"
#include "core/array/model.h"
#include "core/model/coverage.h"
#include "core/ripple/model.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MOST_STRETCHES = 8, FEWEST_TO_JUDGE = 5 };

/* Nobody means to leave out less of a circle than this, so a narrower open side is a hole. */
static const double NARROWEST_OUTSIDE_DEG = 80;

/* Runs of neighbouring directions, in words: "10, 34 to 40". */
struct stretch_list {
    size_t count;
    char text[MOST_STRETCHES * 48 + 16];
    size_t length;
};

struct concerns {
    struct stretch_list weak, unsure, holes, coarse, outside, astray;
    bool too_coarse, only_spots, poor;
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
    return fmax(header->step_deg / 2, ripple_leads(model) ? 0.5 : header->circles ? 2.5 : 5);
}

static bool is_weak(const struct model *model, size_t cloud)
{
    return model->calibration.clouds[cloud].take_error_deg > tolerance_deg(model);
}

/* Of the line that the leading cue's capsules lie on; NaN if there is none. */
static double line_axis_deg(const struct model *model)
{
    const size_t channels = (size_t)channel_layout_count(model->calibration.header->layout);
    struct array_model array;
    struct error absent;
    return array_model_open(model_part(model, "array"), channels, &array, &absent) && array.header->line
               ? array.header->axis_deg
               : NAN;
}

/* A line of capsules hears the cosine of the angle from its axis. Towards its ends even the best calibration is vague,
 * so an error there counts for what it would be straight ahead. */
static double cloud_error_deg(const struct model *model, size_t index)
{
    const struct calibration_cloud *cloud = &model->calibration.clouds[index];
    const double axis_deg = line_axis_deg(model);
    if (isnan(axis_deg) || !isfinite(cloud->cloud_error_deg))
        return cloud->cloud_error_deg;
    const double angle = (cloud->azimuth_deg - axis_deg) * RAD_PER_DEG, error = cloud->cloud_error_deg * RAD_PER_DEG;
    return fmin(fabs(cos(angle + error) - cos(angle)), fabs(cos(angle - error) - cos(angle))) / RAD_PER_DEG;
}

/* The ripple may take a left-out cloud for its mirror image. Another cue puts it far off only if its label is. */
static bool is_astray(const struct model *model, size_t cloud)
{
    const double error_deg = cloud_error_deg(model, cloud);
    return !ripple_leads(model) && isfinite(error_deg) && error_deg > 4 * tolerance_deg(model);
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

/* Whether a tenth of the clouds that were left out missed by more than this. */
static bool clouds_miss_by(const struct model *model, double error_deg)
{
    size_t answered = 0, missed = 0;
    for (size_t at = 0; at < model->calibration.header->sizes.clouds; at++) {
        const double own_deg = cloud_error_deg(model, at);
        answered += isfinite(own_deg) != 0;
        missed += isfinite(own_deg) && own_deg > error_deg;
    }
    return 10 * missed > answered;
}

/* A cloud that is left out then goes unanswered, or is taken for a neighbour or a stranger. */
static bool knows_only_spots(const struct model *model)
{
    const struct trial_summary *trial = &calibration_trials(&model->calibration)->clouds_left_out;
    const double neighbour_deg = fmax(0.75 * model->calibration.header->step_deg, 3);
    return trial->asked >= FEWEST_TO_JUDGE &&
           (falls_short(trial, 0.1, INFINITY) || (ripple_leads(model) && trial->median_error_deg > neighbour_deg));
}

static void find_concerns(const struct model *model, struct concerns *concerns)
{
    const struct calibration *calibration = &model->calibration;
    const struct cue_trials *trials = calibration_trials(calibration);
    const bool vague_only_at_ends = !isnan(line_axis_deg(model)) && !clouds_miss_by(model, 2 * tolerance_deg(model));
    const double most_error_deg = vague_only_at_ends ? INFINITY : 2 * tolerance_deg(model);
    *concerns = (struct concerns){
        .poor = falls_short(calibration_headline(calibration), 0.8, most_error_deg),
        .too_coarse = falls_short(&trials->clouds_left_out, 0.75, most_error_deg),
        .only_spots = knows_only_spots(model),
    };
    list_clouds(model, is_astray, 0, &concerns->astray);
    list_clouds(model, is_weak, 0, &concerns->weak);
    list_clouds(model, is_unsure, 0, &concerns->unsure);
    list_clouds(model, starts_coarse_gap, 1, &concerns->coarse);
    for (size_t at = 0; at < calibration->header->sizes.clouds; at++) {
        const enum gap_kind kind = coverage_gap_kind(calibration, at);
        if (kind == GAP_OUTSIDE && coverage_gap_deg(calibration, at) >= NARROWEST_OUTSIDE_DEG)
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
        advise(verdict, "Not covered: %s degrees. Record there too.", concerns->holes.text);
    if (concerns->coarse.count)
        advise(
            verdict,
            "Not covered between the recorded angles: %s degrees, where the steps are far wider than the usual %.2g. "
            "Record the angles in between.",
            concerns->coarse.text, header->step_deg);
    if (concerns->only_spots)
        advise(verdict, "Not covered: most of what lies between the recorded angles. The clouds are too unlike their "
                        "neighbours even for their labels to be checked.");
    if (room_is_symmetric(model))
        advise(verdict, "Move the microphone as the ripple cue's note says, and record again: the room is symmetric "
                        "about it, so answers are ambiguous.");
    if (concerns->astray.count)
        advise(verdict, "Check the labels at %s degrees: those clouds sound like other directions.",
               concerns->astray.text);
    if (concerns->poor)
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

void verdict_reach(const struct model *model, struct verdict *verdict)
{
    struct concerns concerns;
    find_concerns(model, &concerns);
    verdict->count = 0;
    give_advice(model, &concerns, verdict);
    const bool doubtful = verdict->count > concerns.outside.count;
    if (ripple_leads(model) && model->calibration.header->circles > 1)
        advise(
            verdict,
            "The takes are from %u distances or elevations, and the ripple cue has learnt only one: that with the most "
            "clouds or, of equals, the most level.",
            model->calibration.header->circles);
    verdict->tone = concerns.poor || concerns.only_spots ? TONE_BAD : doubtful ? TONE_DOUBTFUL : TONE_GOOD;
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

void verdict_write(struct page *page, const struct model *model)
{
    struct verdict verdict;
    verdict_reach(model, &verdict);
    page_verdict_begin(page, verdict.tone, verdict.headline);
    write_accuracy(page, &model->calibration);
    for (size_t i = 0; i < verdict.count; i++)
        page_paragraph(page, "%s", verdict.advice[i]);
    page_verdict_end(page);
}
