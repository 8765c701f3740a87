#include "train/place/slips.h"

#include "train/place/constants.h"

#include <inttypes.h>
#include <math.h>

enum {
    WIDEST_SLIP_PLACES = 12,
    PASS_WINDOW = 8, /* of so many pivots in a row, */
    PASS_VOTES = 5,  /* so many must have moved between passes */
};

/* Between the usual neighbours, in nats. Where they have this much, none that are truly neighbours fall under
 * WEAK_SHARE of it. */
static const double PROVING_EVIDENCE = 25;
static const double LENGTH_EVIDENCE = 20;    /* the same, for a gap's length to be known within TORN_FACTOR */
static const double WIDEST_SLIP_DEG = 45;    /* further off, a likeness may be the room's symmetry */
static const double TORN_FACTOR = 2.3;       /* on a gap's length: more than a slip of one step makes it */
static const double TWIN_FACTOR = 1.3;       /* on the evidence: clouds half a step apart reach about 2, */
static const double SAME_PLACE_FACTOR = 6;   /* and only a place recorded twice this */
static const double SLIP_SIGMAS = 0.6;       /* the sigma for each degree of a slip, which then lies within two */
static const double MOST_SLIP_SIGMA_DEG = 2; /* a wider one would leave no answer */

/* Over a wider step, a loudspeaker that was set down a few centimetres out already sounds unlike its neighbour, unless
 * neighbours have ample evidence. */
static const double WIDEST_PROVING_STEP_M = 0.09, AMPLE_EVIDENCE = 50;

static bool is_torn(struct pivot_row *row, long from)
{
    const struct gap gap = row_gap(row, from, from + 1);
    const bool weak = gap.evidence < WEAK_SHARE * gap.usual_evidence;
    const bool fine = row->metric->separations.to_scale &&
                      (gap.usual_evidence >= AMPLE_EVIDENCE ||
                       row->pivots.step_deg <= WIDEST_PROVING_STEP_M * row_usual_gap(row, 0).deg_per_m);
    if (fine && gap.usual_evidence >= LENGTH_EVIDENCE &&
        gap.heard_deg >= TORN_FACTOR * fmax(gap.labelled_deg, row->pivots.step_deg) &&
        (weak || gap.heard_deg - gap.labelled_deg > 2 * gap.heard_sigma_deg))
        return true;
    if (gap.usual_evidence < SEPARATION_LEAST_EVIDENCE || !weak)
        return false;
    if (fine && gap.usual_evidence >= PROVING_EVIDENCE)
        return gap.evidence < MISSING_SHARE / 2 * gap.usual_evidence;
    const double rivals = fmin(row_rival_evidence(row, from), row_rival_evidence(row, from + 1));
    return rivals >= fmax(gap.usual_evidence / 2, 2 * SEPARATION_LEAST_EVIDENCE) &&
           gap.evidence < MISSING_SHARE * fmin(rivals, gap.usual_evidence);
}

/* Two pivots that are labelled steps apart, and sound more alike than neighbours do. */
static bool are_twins(struct pivot_row *row, long one, long other)
{
    const double evidence = row_separation(row, one, other).evidence, degrees = row_apart_deg(row, one, other);
    return evidence >= FINE_EVIDENCE && degrees >= fmax(1.8 * row->pivots.step_deg, LEAST_SLIP_DEG) &&
           degrees <= WIDEST_SLIP_DEG &&
           evidence > TWIN_FACTOR * fmaxf(row_separation(row, one - 1, one).evidence,
                                          row_separation(row, other, other + 1).evidence) &&
           evidence > TWIN_FACTOR * row_usual_gap(row, 0).evidence;
}

bool slips_refuse(const struct pivot_row *row, long one, long other, const char *sound, struct error *err)
{
    const struct corpus_cloud *from = row_cloud(row, one), *to = row_cloud(row, other);
    return error_set(err,
                     "clouds %s and %s are labelled %g and %g degrees, but %s, so the labels on one side of them are "
                     "wrong. Either the turntable slipped or the microphone moved there, or the files are not in the "
                     "order of their labels (as text, 10 comes before 2). Record the sweep again, or mend the labels; "
                     "if you know which side is right, remove the other with 'pinna drop'",
                     from->name, to->name, from->label_deg, to->label_deg, sound);
}

bool slips_check_overlaps(struct pivot_row *row, struct error *err)
{
    const long count = (long)row->pivots.count;
    for (long i = 0; row->metric->separations.to_scale && i < count; i++)
        if (row_apart_deg(row, i, i + 1) > fmax(0.8 * row->pivots.step_deg, MOST_SLIP_SIGMA_DEG / SLIP_SIGMAS) &&
            row_apart_deg(row, i, i + 1) <= WIDEST_SLIP_DEG &&
            row_separation(row, i, i + 1).evidence >
                SAME_PLACE_FACTOR * fmax(row_usual_gap(row, 0).evidence, PROVING_EVIDENCE))
            return slips_refuse(row, i, i + 1, "they sound like one place", err);
    for (long places = 2; places <= MIN(WIDEST_SLIP_PLACES, count / 2); places++)
        for (long i = 0; i < count; i++)
            if (are_twins(row, i, i + places) && are_twins(row, i + 1, i + 1 + places))
                return slips_refuse(row, i, i + places, "they sound like one place", err);
    return true;
}

bool slips_check_tears(struct pivot_row *row, struct error *err)
{
    for (long i = 0; i < (long)row->pivots.count; i++)
        if (is_torn(row, i))
            return slips_refuse(row, i, i + 1, "they do not sound like neighbours", err);
    return true;
}

/* The first take that has sound, or the last that is usable. */
static size_t end_take(const struct corpus *corpus, const struct corpus_cloud *cloud, bool last)
{
    size_t take = cloud->first_take + (last ? cloud->takes - 1 : 0);
    while (last ? !corpus->takes[take].usable : corpus->takes[take].silent)
        take += last ? SIZE_MAX : 1;
    return take;
}

/* The pivot whose last take is from where this one's first was: itself, unless another is plainly nearer. */
static long moved_to(const struct pivot_row *row, long index)
{
    const struct cue_metric *metric = row->metric;
    const size_t first = end_take(row->corpus, row_cloud(row, index), false);
    const size_t last = end_take(row->corpus, row_cloud(row, index), true);
    float least = 0.85F * metric->between_takes(metric->context, first, last);
    const long reach = least > 0.85F ? MIN(WIDEST_SLIP_PLACES, (long)row->pivots.count / 2) : 0;
    long nearest = index;
    for (long other = index - reach; other <= index + reach; other++) {
        const double degrees = fabs(row_apart_deg(row, index, other));
        if (degrees < LEAST_SLIP_DEG || degrees > WIDEST_SLIP_DEG)
            continue;
        const float distance =
            metric->between_takes(metric->context, first, end_take(row->corpus, row_cloud(row, other), true));
        if (distance < least) {
            least = distance;
            nearest = other;
        }
    }
    return nearest;
}

bool slips_check_passes(const struct pivot_row *row, struct error *err)
{
    double *moved_places = row->scratch;
    for (long i = 0; i < (long)row->pivots.count; i++) {
        const long now = moved_to(row, i);
        moved_places[i] = (double)(now - i);
        size_t votes = 0;
        for (long j = MAX(i + 1 - PASS_WINDOW, 0); now != i && j <= i; j++)
            votes += moved_places[j] != 0 && fabs(fabs(moved_places[j]) - fabs(moved_places[i])) <= 1;
        if (votes >= PASS_VOTES)
            return error_set(
                err,
                "the turntable slipped by about %.2g degrees between passes: take %" PRId64 ", labelled %g degrees, "
                "sounds like the later take %" PRId64 ", labelled %g, and so on for the clouds beside them. Record the "
                "sweep again, or remove the takes after the slip with 'pinna drop'",
                fabs(row_apart_deg(row, i, now)),
                row->corpus->takes[end_take(row->corpus, row_cloud(row, i), false)].id, row_cloud(row, i)->label_deg,
                row->corpus->takes[end_take(row->corpus, row_cloud(row, now), true)].id,
                row_cloud(row, now)->label_deg);
    }
    return true;
}

double slips_name_small(struct pivot_row *row, struct suspects *suspects)
{
    const double step_deg = row->pivots.step_deg;
    if (SLIP_SIGMAS * step_deg > MOST_SLIP_SIGMA_DEG) /* over such wide steps, real rooms are uneven by as much */
        return 0;
    size_t count = 0;
    double slip_deg = 0;
    for (long i = 0; row->metric->separations.to_scale && i < (long)row->pivots.count; i++) {
        const struct gap gap = row_gap(row, i, i + 1);
        const double excess_deg = gap.heard_deg - gap.labelled_deg,
                     excess_steps = excess_deg / fmax(gap.labelled_deg, step_deg);
        if (gap.usual_evidence < PROVING_EVIDENCE || fabs(excess_deg) < 2 * gap.heard_sigma_deg ||
            (excess_steps > -GAP_MOST_SHORTFALL && excess_steps < GAP_MOST_EXCESS))
            continue;
        const struct corpus_cloud *from = row_cloud(row, i), *to = row_cloud(row, i + 1);
        suspects_add(suspects, SUSPECT_PIVOT, to->id,
                     "Pivots %s and %s, labelled %g and %g degrees, sound %.1f degrees apart. If the turntable slipped "
                     "there, the clouds on one side are wrong by the difference: record the sweep again.",
                     from->name, to->name, from->label_deg, to->label_deg, gap.heard_deg);
        slip_deg = fmax(slip_deg, fabs(excess_deg));
        count++;
    }
    return count <= 2 ? fmin(SLIP_SIGMAS * slip_deg, MOST_SLIP_SIGMA_DEG) : 0;
}
