#include "train/place/pivot_row.h"

#include "core/angle.h"
#include "core/quantile.h"

enum { PEER_STARTS = 96, PEER_REACH = 4, FEWEST_PEERS = 5 }; /* the pairs of pivots that show what is usual */

static const double NEAR_STEPS = 2.5; /* within which a likeness is no surprise */
static const double PLACING_ERROR_M = 0.01;

struct separation row_separation(const struct pivot_row *row, long one, long other)
{
    return separation_between(&row->metric->separations, sites_at(&row->pivots, one).cloud,
                              sites_at(&row->pivots, other).cloud);
}

double row_apart_deg(const struct pivot_row *row, long from, long to)
{
    return sites_at(&row->pivots, to).azimuth_deg - sites_at(&row->pivots, from).azimuth_deg;
}

const struct corpus_cloud *row_cloud(const struct pivot_row *row, long index)
{
    return &row->corpus->clouds[sites_at(&row->pivots, index).cloud];
}

struct usual_gap row_usual_gap(struct pivot_row *row, double width_deg)
{
    width_deg = fmax(width_deg, row->pivots.step_deg);
    if (fabs(width_deg - row->usual.width_deg) < width_deg / 50)
        return row->usual;
    double evidence[PEER_STARTS * PEER_REACH], deg_per_m[PEER_STARTS * PEER_REACH];
    const size_t count = row->pivots.count, starts = MIN(count, PEER_STARTS);
    size_t peers = 0;
    for (size_t start = 0; start < starts; start++)
        for (long from = (long)(start * count / starts), to = from + 1; to - from <= MIN(PEER_REACH, (long)count - 1);
             to++)
            if (fabs(log(row_apart_deg(row, from, to) / width_deg)) < log(1.25)) {
                evidence[peers] = row_separation(row, from, to).evidence;
                deg_per_m[peers++] = row_apart_deg(row, from, to) / row_separation(row, from, to).length_m;
            }
    return row->usual = (struct usual_gap){width_deg, peers >= FEWEST_PEERS ? quantile(evidence, peers, 0.5) : 0,
                                           quantile(deg_per_m, peers, 0.5)};
}

struct gap row_gap(struct pivot_row *row, long from, long to)
{
    const struct separation heard = row_separation(row, from, to);
    const struct usual_gap usual = row_usual_gap(row, row_apart_deg(row, from, to));
    return (struct gap){row_apart_deg(row, from, to), usual.deg_per_m * heard.length_m,
                        usual.deg_per_m * (PLACING_ERROR_M + sqrtf(heard.variance_m2)), heard.evidence, usual.evidence};
}

long row_rival_beyond(const struct pivot_row *row, long index, double near_deg)
{
    long rival = index;
    for (long other = 0; other < (long)row->pivots.count; other++)
        if (row_separation(row, index, other).evidence > row_separation(row, index, rival).evidence &&
            fabs(angle_turn(0, row_apart_deg(row, index, other))) > near_deg)
            rival = other;
    return rival;
}

long row_rival(const struct pivot_row *row, long index)
{
    return row_rival_beyond(row, index, fmax(NEAR_STEPS * row->pivots.step_deg, LEAST_SLIP_DEG));
}

double row_rival_evidence(const struct pivot_row *row, long index)
{
    return row_separation(row, index, row_rival(row, index)).evidence;
}
