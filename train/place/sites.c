#include "train/place/sites.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "core/ripple/features.h"

#include <stdlib.h>

static const double SAME_DEG = 1e-3, REPEAT_RATIO = 10, WIDEST_REPEAT_DEG = 0.3;
static const double HOLE_RATIO = 3.5, ALWAYS_HOLE_DEG = 50;

static int by_azimuth(const void *a, const void *b)
{
    const struct site *one = a, *other = b;
    if (one->azimuth_deg != other->azimuth_deg)
        return one->azimuth_deg > other->azimuth_deg ? 1 : -1;
    return (one->cloud > other->cloud) - (one->cloud < other->cloud);
}

static void sort_from(struct sites *sites, double first_deg)
{
    for (size_t i = 0; i < sites->count; i++)
        sites->sites[i].azimuth_deg = angle_from(first_deg, sites->sites[i].azimuth_deg);
    qsort(sites->sites, sites->count, sizeof *sites->sites, by_azimuth);
}

struct site sites_at(const struct sites *sites, long index)
{
    const long count = (long)sites->count, turns = (index + 2 * count) / count - 2;
    struct site site = sites->sites[index - turns * count];
    site.azimuth_deg += 360 * (double)turns;
    return site;
}

static double gap_after_deg(const struct sites *sites, long index)
{
    return sites_at(sites, index + 1).azimuth_deg - sites_at(sites, index).azimuth_deg;
}

long sites_before(const struct sites *sites, double azimuth_deg)
{
    long before = -1, after = (long)sites->count;
    while (after - before > 1) {
        const long middle = (before + after) / 2;
        *(sites->sites[middle].azimuth_deg <= azimuth_deg ? &before : &after) = middle;
    }
    return before;
}

bool sites_hole_after(const struct sites *sites, size_t index)
{
    const double gap_deg = gap_after_deg(sites, (long)index);
    const double beside_deg = fmin(gap_after_deg(sites, (long)index - 1), gap_after_deg(sites, (long)index + 1));
    const double other_side_deg = fmax(gap_after_deg(sites, (long)index - 1), gap_after_deg(sites, (long)index + 1));
    /* A wide gap beside another is a sparse stretch of the sweep, unless that other is the arc's open side. */
    const double usual_deg = fmax(other_side_deg > ALWAYS_HOLE_DEG ? beside_deg : other_side_deg, sites->step_deg);
    return gap_deg > fmin(HOLE_RATIO * usual_deg, ALWAYS_HOLE_DEG);
}

/* Angles read from an encoder come in tight groups, whose inner gaps are not steps. */
static double usual_step_deg(double *gaps_deg, size_t count)
{
    const double repeat_deg = fmin(quantile(gaps_deg, count, 0.9) / REPEAT_RATIO, WIDEST_REPEAT_DEG);
    size_t repeats = 0;
    while (gaps_deg[repeats] < repeat_deg)
        repeats++;
    return quantile(gaps_deg + repeats, count - repeats, 0.5);
}

bool sites_arrange(struct sites *sites, double *scratch, struct error *err)
{
    sort_from(sites, 0);
    size_t gaps = 0, widest = 0;
    for (size_t i = 0; i < sites->count; i++) {
        scratch[gaps] = gap_after_deg(sites, (long)i);
        if (scratch[gaps] >= gap_after_deg(sites, (long)widest) - SAME_DEG)
            widest = i;
        gaps += scratch[gaps] > SAME_DEG;
    }
    if (gaps < 3)
        return error_set(err, "the clouds lie in fewer than 3 directions; record more");
    sites->step_deg = usual_step_deg(scratch, gaps);
    sites->closed = !sites_hole_after(sites, widest);
    sort_from(sites, sites->sites[(widest + 1) % sites->count].azimuth_deg - SAME_DEG);
    return true;
}

bool sites_merge_repeats(struct pool *pool, struct sites *sites, struct error *err)
{
    const double repeat_deg = fmin(sites->step_deg / REPEAT_RATIO, WIDEST_REPEAT_DEG);
    size_t kept = 1;
    for (const struct site *site = sites->sites + 1; site < sites->sites + sites->count; site++) {
        struct site *last = &sites->sites[kept - 1];
        if (site->azimuth_deg - last->azimuth_deg >= repeat_deg) {
            sites->sites[kept++] = *site;
            continue;
        }
        float *mean = POOL_NEW(pool, float, FEATURES);
        if (!pool_ok(pool, err))
            return false;
        last->takes += site->takes;
        const float share = (float)site->takes / (float)last->takes;
        for (size_t i = 0; i < FEATURES; i++)
            mean[i] = last->mean[i] + share * (site->mean[i] - last->mean[i]);
        last->mean = mean;
        last->azimuth_deg += share * (site->azimuth_deg - last->azimuth_deg);
    }
    sites->count = kept;
    return true;
}
