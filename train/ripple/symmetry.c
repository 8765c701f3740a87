#include "train/ripple/symmetry.h"

#include "core/vector.h"

#include <math.h>

enum { PEERS = 12 }; /* stretches further in, that the end is compared with */

/* Of a cell's coherence: the stretch over which its slope is measured, and the longest that still shows one. */
static const double STRETCH_WIDTHS = 0.35, MOST_WIDTHS = 0.6;

static const double FLAT_SHARE = 0.25; /* of the usual squared change, that such a stretch has at a line of symmetry */

/* The log odds against such a line at one end, and at two ends that are opposite. A sweep that starts along any room's
 * axis is a little flat there too, which is less often so at both ends. */
static const double ONE_END_COST = 13, BOTH_ENDS_COST = 10;
static const double OPPOSITE_STEPS = 1.5;

enum { FEWEST_IMAGES = 3 };

/* How much a cell's features change over a stretch, and how much of that is noise. Both are per feature. */
struct change {
    double total, noise;
};

static struct change change_over(const struct gaussian_process *gp, const struct site *from, const struct site *to)
{
    const struct cell cell = gp->cell;
    return (struct change){vector_squared_distance(from->mean + cell.first, to->mean + cell.first, cell.width) /
                               (double)cell.width,
                           gp->noise * (1 / (double)from->takes + 1 / (double)to->takes)};
}

/* The log odds that the change at an end is mostly noise, against that it is like the changes further in. */
static double flat_end_nats(const struct ripple_field *field, long end, long inward)
{
    const struct sites *sites = field->warp.sites;
    const struct site *last = sites->sites + end;
    double nats = 0;
    for (const struct gaussian_process *gp = field->gps; gp < field->gps + field->clouds->cell_count; gp++) {
        const long lag = MAX(lround(STRETCH_WIDTHS * gp->coherent_deg / sites->step_deg), 1);
        const long peers = MIN((long)sites->count / lag - 3, PEERS);
        if (!gp->cell.of_ripple || gp->cell.delay == 0 || peers < 3)
            continue;
        const double stretch_deg = fabs(last[inward * lag].azimuth_deg - last->azimuth_deg);
        const double inner_deg =
            fabs(last[inward * lag * (peers + 2)].azimuth_deg - last[inward * lag * 2].azimuth_deg) / (double)peers;
        if (stretch_deg > MOST_WIDTHS * gp->coherent_deg)
            continue;
        const struct change at_end = change_over(gp, last, last + inward * lag);
        double inner = 0;
        for (long p = 2; p < peers + 2; p++)
            inner += change_over(gp, last + inward * lag * p, last + inward * lag * (p + 1)).total / (double)peers;
        const double slope = fmax(inner - at_end.noise, 0) * pow(stretch_deg / inner_deg, 2);
        const double usual = at_end.noise + slope, flat = at_end.noise + FLAT_SHARE * slope;
        nats += (double)gp->cell.width / 2 * (log(usual / flat) + at_end.total / usual - at_end.total / flat);
    }
    return nats;
}

static double axis_at_end_deg(const struct ripple_field *field)
{
    const struct sites *sites = field->warp.sites;
    const long last = (long)sites->count - 1;
    const double first_deg = sites->sites[0].azimuth_deg, last_deg = sites->sites[last].azimuth_deg;
    const double first_nats = flat_end_nats(field, 0, 1), last_nats = flat_end_nats(field, last, -1);
    const bool opposite = fabs(last_deg - first_deg - 180) <= OPPOSITE_STEPS * sites->step_deg;
    if (fmax(first_nats, last_nats) <= ONE_END_COST && !(opposite && first_nats + last_nats > BOTH_ENDS_COST))
        return NAN;
    return first_nats > last_nats ? first_deg : last_deg;
}

/* Of the takes whose rival is their exact image, that with the plainest one gives the line. */
static double axis_within_deg(const struct trials *trials)
{
    size_t images = 0;
    double plainest = 0, axis_deg = NAN;
    for (const struct trial *trial = trials->of_take; trial < trials->of_take + trials->sites; trial++) {
        if (!trial->made || !trial_has_image(trial))
            continue;
        images++;
        if (trial->rival.evidence > plainest) {
            plainest = trial->rival.evidence;
            axis_deg = (trial->match.azimuth_deg + trial->rival.azimuth_deg) / 2;
        }
    }
    return images >= FEWEST_IMAGES ? axis_deg : NAN;
}

double symmetry_axis_deg(const struct ripple_field *field, const struct trials *trials)
{
    if (!clouds_are_reverberant(field->clouds))
        return NAN;
    const double within_deg = axis_within_deg(trials);
    return isnan(within_deg) && !field->warp.sites->closed ? axis_at_end_deg(field) : within_deg;
}
