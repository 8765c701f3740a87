#include "train/ripple/warp.h"

#include "core/quantile.h"

#include <math.h>

enum { REACH = 4 }; /* gaps on either side, that a slope is averaged over; each has half the weight of the last */

/* Nats. A length with less evidence than this was found by luck, and so is too short. */
static const float LEAST_EVIDENCE = 20;

/* Deviations of the logarithm of a gap's length per degree: of all gaps, and of one from those beside it. */
static const double PRIOR_DEVIATION = 0.3, OWN_DEVIATION = 0.1;

struct gap_length {
    double log_m_per_deg, weight;
};

static size_t gap_count(const struct sites *sites)
{
    return sites->count - !sites->closed;
}

static struct gap_length measure_gap(const struct sites *sites, const struct separations *separations, long index)
{
    const struct separation found =
        separation_between(separations, sites_at(sites, index).cloud, sites_at(sites, index + 1).cloud);
    if (!separations->to_scale || found.evidence < LEAST_EVIDENCE || !(sites_gap_deg(sites, index) > 0))
        return (struct gap_length){0};
    return (struct gap_length){log(found.length_m / sites_gap_deg(sites, index)),
                               1 / (found.variance_m2 / pow(found.length_m, 2) + pow(OWN_DEVIATION, 2))};
}

static double smooth_slope(const struct sites *sites, const struct gap_length *gaps, double usual, long index)
{
    const long count = (long)gap_count(sites);
    double sum = 0, weights = pow(PRIOR_DEVIATION, -2);
    for (long at = index - REACH; at <= index + REACH; at++) {
        if (!sites->closed && (at < 0 || at >= count))
            continue;
        const struct gap_length gap = gaps[(at + REACH * count) % count];
        const double weight = exp2(-fabs((double)(at - index))) * gap.weight;
        sum += weight * (gap.log_m_per_deg - usual);
        weights += weight;
    }
    /* Some directions of a room change faster than others, but steps of equal degrees were made by an arm. So a gap is
     * only ever drawn towards the usual step. */
    const double evening = log(sites->step_deg / fmax(sites_gap_deg(sites, index), 1e-9));
    return exp(fmin(fmax(sum / weights, fmin(evening, 0)), fmax(evening, 0)));
}

bool warp_fit(struct pool *pool, const struct sites *sites, const struct separations *separations, struct warp *warp,
              struct error *err)
{
    const size_t count = gap_count(sites);
    *warp = (struct warp){sites, *sites};
    struct site *even = warp->even.sites = POOL_NEW(pool, struct site, sites->count);
    struct gap_length *gaps = POOL_NEW(pool, struct gap_length, count);
    double *values = POOL_NEW(pool, double, count);
    if (!pool_ok(pool, err))
        return false;
    size_t measured = 0;
    for (size_t i = 0; i < count; i++) {
        gaps[i] = measure_gap(sites, separations, (long)i);
        values[measured] = gaps[i].log_m_per_deg;
        measured += gaps[i].weight > 0;
    }
    const double usual = measured ? quantile(values, measured, 0.5) : 0;
    double total_deg = 0;
    for (size_t i = 0; i < count; i++)
        total_deg += values[i] = sites_gap_deg(sites, (long)i) * smooth_slope(sites, gaps, usual, (long)i);
    const double scale = (sites_at(sites, (long)count).azimuth_deg - sites->sites[0].azimuth_deg) / total_deg;
    even[0] = sites->sites[0];
    for (size_t i = 1; i < sites->count; i++) {
        even[i] = sites->sites[i];
        even[i].azimuth_deg = even[i - 1].azimuth_deg + scale * values[i - 1];
    }
    return true;
}

static long gap_within(const struct sites *sites, long before)
{
    return sites->closed ? before : MIN(MAX(before, 0), (long)sites->count - 2);
}

double warp_slope(const struct warp *warp, long before)
{
    const long gap = gap_within(warp->sites, before);
    const double gap_deg = sites_gap_deg(warp->sites, gap);
    return gap_deg > 0 ? sites_gap_deg(&warp->even, gap) / gap_deg : 1;
}

double warp_even_deg(const struct warp *warp, double azimuth_deg)
{
    const long gap = gap_within(warp->sites, sites_before(warp->sites, azimuth_deg));
    return sites_at(&warp->even, gap).azimuth_deg +
           warp_slope(warp, gap) * (azimuth_deg - sites_at(warp->sites, gap).azimuth_deg);
}
