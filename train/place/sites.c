#include "train/place/sites.h"

#include "core/angle.h"
#include "core/model/calibration.h"
#include "core/quantile.h"

#include <stdlib.h>

static const double SAME_DEG = 1e-3, REPEAT_RATIO = 10, WIDEST_REPEAT_DEG = 0.3;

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

double sites_gap_deg(const struct sites *sites, long index)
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
    const long at = (long)index;
    return coverage_is_hole(sites_gap_deg(sites, at - 1), sites_gap_deg(sites, at), sites_gap_deg(sites, at + 1),
                            sites->step_deg);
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

size_t sites_arrange(struct sites *sites, double *scratch)
{
    sort_from(sites, 0);
    size_t gaps = 0, widest = 0;
    for (size_t i = 0; i < sites->count; i++) {
        scratch[gaps] = sites_gap_deg(sites, (long)i);
        if (scratch[gaps] >= sites_gap_deg(sites, (long)widest) - SAME_DEG)
            widest = i;
        gaps += scratch[gaps] > SAME_DEG;
    }
    if (!gaps)
        return 0;
    sites->step_deg = usual_step_deg(scratch, gaps);
    sites->closed = !sites_hole_after(sites, widest);
    sort_from(sites, sites->sites[(widest + 1) % sites->count].azimuth_deg - SAME_DEG);
    return gaps;
}

/* Leaves in leader_of the cloud by which each one's site goes. */
static void merge_repeats(struct sites *sites, double repeat_deg, size_t *leader_of)
{
    size_t kept = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct site site = sites->sites[i];
        if (!kept || site.azimuth_deg - sites->sites[kept - 1].azimuth_deg >= repeat_deg) {
            sites->sites[kept++] = site;
        } else {
            struct site *last = &sites->sites[kept - 1];
            last->takes += site.takes;
            last->azimuth_deg += (double)site.takes / (double)last->takes * (site.azimuth_deg - last->azimuth_deg);
        }
        leader_of[site.cloud] = sites->sites[kept - 1].cloud;
    }
    sites->count = kept;
}

bool sites_number(struct sites *sites, bool merge, size_t clouds, size_t *site_of, double *scratch, struct error *err)
{
    for (size_t n = 0; n < clouds; n++)
        site_of[n] = NO_SITE;
    sites_arrange(sites, scratch);
    merge_repeats(sites, merge ? fmin(sites->step_deg / REPEAT_RATIO, WIDEST_REPEAT_DEG) : 0, site_of);
    if (sites_arrange(sites, scratch) < 3)
        return error_set(err, "the clouds lie in fewer than 3 directions; record more");
    for (size_t i = 0; i < sites->count; i++)
        scratch[sites->sites[i].cloud] = (double)i;
    for (size_t n = 0; n < clouds; n++)
        site_of[n] = site_of[n] == NO_SITE ? NO_SITE : (size_t)scratch[site_of[n]];
    return true;
}
