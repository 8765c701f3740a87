#include "report/verdict.h"

#include "core/angle.h"
#include <math.h>

enum { MOST_STRETCHES = 8 };

/* Runs of neighbouring directions, in words: "10°, 34° to 40°". */
struct stretches {
    size_t count;
    char text[MOST_STRETCHES * 48 + 16];
    size_t length;
};

struct concerns {
    struct stretches weak, unsure, holes;
    bool coarse, poor;
};

static void add_stretch(struct stretches *list, double first_deg, double last_deg)
{
    char *end = list->text + list->length;
    const size_t room = sizeof list->text - list->length;
    const char *comma = list->count++ ? ", " : "";
    first_deg = round(10 * first_deg) / 10 + 0.0; /* no negative zero */
    last_deg = round(10 * last_deg) / 10 + 0.0;
    if (list->count > MOST_STRETCHES)
        snprintf(end, room, " and more");
    else if (first_deg == last_deg)
        list->length += (size_t)snprintf(end, room, "%s%g°", comma, first_deg);
    else
        list->length += (size_t)snprintf(end, room, "%s%g° to %g°", comma, first_deg, last_deg);
}

/* A take that comes out nearer to the next cloud than to its own is wrong, unless the step is finer than a degree. */
static double tolerance_deg(const struct calibration *calibration)
{
    return fmax(calibration->header->step_deg / 2, 0.5);
}

static bool is_weak(const struct calibration *calibration, size_t cloud)
{
    return calibration->clouds[cloud].take_error_deg > tolerance_deg(calibration);
}

static bool is_unsure(const struct calibration *calibration, size_t cloud)
{
    return calibration->clouds[cloud].sigma_deg > 2 * tolerance_deg(calibration);
}

static void list_clouds(const struct calibration *calibration, bool (*belongs)(const struct calibration *, size_t),
                        struct stretches *list)
{
    const size_t count = calibration->header->sizes.clouds;
    for (size_t at = 0; at < count; at++) {
        if (!belongs(calibration, at))
            continue;
        const size_t first = at;
        while (at + 1 < count && belongs(calibration, at + 1))
            at++;
        add_stretch(list, calibration->clouds[first].azimuth_deg, calibration->clouds[at].azimuth_deg);
    }
}

/* Gaps of several steps between clouds, other than that between the ends of an arc. */
static void list_holes(const struct calibration *calibration, struct stretches *list)
{
    const struct calibration_header *header = calibration->header;
    for (size_t i = 0; i + !header->closed < header->sizes.clouds; i++) {
        const double from_deg = calibration->clouds[i].azimuth_deg,
                     to_deg = calibration->clouds[(i + 1) % header->sizes.clouds].azimuth_deg;
        if (angle_from(0, to_deg - from_deg) > 3.5 * header->step_deg)
            add_stretch(list, from_deg + header->step_deg, to_deg - header->step_deg);
    }
}

static bool falls_short(const struct trial_summary *trial, double answered_share, double error_deg)
{
    return trial->answered < answered_share * trial->asked || trial->p90_error_deg > error_deg;
}

static void write_accuracy(struct page *page, const struct calibration *calibration)
{
    const struct trial_summary *takes = &calibration_trials(calibration)->takes_left_out;
    page_paragraph(
        page, "Of %u takes that were left out of the training, pinna located %u, nine in ten of them to within %.2f°.",
        takes->asked, takes->answered, takes->p90_error_deg);
    double widest_deg = 0;
    for (size_t i = 0; i < calibration->header->sizes.clouds; i++)
        if (isnan(calibration->clouds[i].label_deg))
            widest_deg = fmax(widest_deg, calibration->clouds[i].sigma_deg);
    if (widest_deg > 0)
        page_paragraph(page,
                       "For clouds without a label, errors count from where the map put them. That has a standard "
                       "deviation of up to %.2f°, which comes on top.",
                       widest_deg);
}

static void write_advice(struct page *page, const struct calibration *calibration, const struct concerns *concerns)
{
    if (concerns->poor)
        page_paragraph(page, "Record the whole sweep again, with longer or louder takes and more passes, and keep the "
                             "room still meanwhile.");
    else if (concerns->weak.count)
        page_paragraph(page, "Record again at %s: a take from there went unanswered or was off by more than %.2g°.",
                       concerns->weak.text, tolerance_deg(calibration));
    if (concerns->holes.count)
        page_paragraph(page, "Record at %s, where nothing is calibrated and pinna will not answer.",
                       concerns->holes.text);
    if (concerns->coarse && !concerns->poor)
        page_paragraph(page, "Record the angles half-way between the clouds too: neighbouring clouds say too little "
                             "about what lies between them.");
    if (concerns->unsure.count)
        page_paragraph(page,
                       "Add pivots at %s, where the map leaves the clouds' azimuths uncertain by more than %.2g°.",
                       concerns->unsure.text, 2 * tolerance_deg(calibration));
    if (calibration->header->sizes.suspects)
        page_paragraph(page, "Check the suspect takes and pivots at the end of this page (%u).",
                       calibration->header->sizes.suspects);
}

void verdict_write(struct page *page, const struct calibration *calibration)
{
    const struct calibration_header *header = calibration->header;
    struct concerns concerns = {
        .poor = falls_short(&calibration_trials(calibration)->takes_left_out, 0.8, 2 * tolerance_deg(calibration)),
        .coarse = falls_short(&calibration_trials(calibration)->clouds_left_out, 0.75, 2 * tolerance_deg(calibration)),
    };
    list_clouds(calibration, is_weak, &concerns.weak);
    list_clouds(calibration, is_unsure, &concerns.unsure);
    list_holes(calibration, &concerns.holes);

    if (concerns.poor)
        page_verdict_begin(page, TONE_BAD, "Do not rely on this calibration");
    else if (concerns.coarse || concerns.weak.count || concerns.unsure.count || concerns.holes.count ||
             header->sizes.suspects)
        page_verdict_begin(page, TONE_DOUBTFUL, "Usable, but it needs attention");
    else
        page_verdict_begin(page, TONE_GOOD, "Good: nothing needs recording again");
    write_accuracy(page, calibration);
    write_advice(page, calibration, &concerns);
    page_verdict_end(page);
}
