#include "train/place/labels.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "train/place/delay_jumps.h"
#include "train/place/slips.h"

#include <stdlib.h>

enum {
    FEWEST_PIVOTS = 5,
    FEWEST_MIRRORED = 8,      /* two swapped labels, or a short stall, make fewer look so */
    LARGEST_MIRROR_GROUP = 8, /* a square room with the microphone at its centre makes so many places sound alike */
};

static const double STRUNG_EVIDENCE = 3.5; /* chance gives single links as strong, but no long row of them */

/* How far an angle is from a multiple of 90 degrees. */
static double off_square_deg(double angle_deg)
{
    return fabs(remainder(angle_deg, 90));
}

/* With the microphone on a room's plane of symmetry, mirror images sound like one place, which would pass for every
 * fault below. But their labels add up to the same angle, or differ by right angles, as wrong labels would not. */
static bool room_is_symmetric(struct pivot_row *row)
{
    const double tolerance_deg = fmin(1.1 * row->pivots.step_deg, 4.5);
    const double least_evidence = fmax(row_usual_gap(row, 0).evidence, SEPARATION_LEAST_EVIDENCE);
    double *sums_deg = row->scratch;
    size_t mirrored = 0, turned = 0, most_agreeing = 0;
    for (long i = 0; i < (long)row->pivots.count; i++) {
        const long rival = row_rival(row, i);
        if (row_separation(row, i, rival).evidence < least_evidence)
            continue;
        if (fabs(row_apart_deg(row, i, rival)) > 45 && off_square_deg(row_apart_deg(row, i, rival)) < tolerance_deg / 2)
            turned++;
        else
            sums_deg[mirrored++] = row->pivots.sites[i].azimuth_deg + row->pivots.sites[rival].azimuth_deg;
    }
    for (size_t i = 0; i < mirrored; i++) {
        size_t agreeing = 0;
        for (size_t j = 0; j < mirrored; j++)
            agreeing += off_square_deg(sums_deg[i] - sums_deg[j]) < tolerance_deg;
        most_agreeing = MAX(most_agreeing, agreeing);
    }
    return turned + most_agreeing >= MAX(0.7 * (double)(turned + mirrored), FEWEST_MIRRORED);
}

/* Joins each pivot to the two that sound most like it, and counts the pivots in groups that no symmetry explains. */
static bool count_strung_pivots(struct pool *pool, const struct pivot_row *row, size_t *strung, struct error *err)
{
    const size_t count = row->pivots.count;
    struct edge *edges = POOL_NEW(pool, struct edge, 2 * count);
    size_t *sizes = POOL_NEW(pool, size_t, count), edge_count = 0;
    struct neighbours alike;
    if (!neighbours_start(pool, count, 2, &alike, err))
        return false;
    for (uint32_t one = 0; one < count; one++) {
        for (uint32_t other = 0; other < count; other++)
            if (other != one)
                neighbours_offer(&alike, one, (struct neighbour){other, -row_separation(row, one, other).evidence});
        for (const struct neighbour *near = neighbours_row(&alike, one); near < neighbours_row(&alike, one + 1); near++)
            if (-near->squared_distance >= STRUNG_EVIDENCE)
                edges[edge_count++] = (struct edge){one, near->index, 0};
    }
    struct graph graph;
    struct components groups;
    if (!graph_from_edges(pool, count, edges, edge_count, &graph, err) || !graph_components(pool, &graph, &groups, err))
        return false;
    for (size_t i = 0; i < count; i++)
        sizes[groups.of_node[i]]++;
    *strung = 0;
    for (size_t g = 0; g < groups.count; g++)
        *strung += sizes[g] > MIN(LARGEST_MIRROR_GROUP, MAX(count - 1, FEWEST_PIVOTS - 1)) ? sizes[g] : 0;
    return true;
}

/* How many pivots sound more like one than its labelled neighbour does: 1 at most if the labels are right, and half of
 * them all if they are random. */
static double neighbours_rank(const struct pivot_row *row)
{
    const long count = (long)row->pivots.count;
    for (long one = 0; one + 1 < count; one++) {
        const float bar = row_separation(row, one, one + 1).evidence;
        row->scratch[one] = 0;
        for (long other = 0; other < count; other++)
            row->scratch[one] += other != one && row_separation(row, one, other).evidence > bar;
    }
    return quantile(row->scratch, (size_t)count - 1, 0.5);
}

static bool refuse_disorder(const char *finding, struct error *err)
{
    return error_set(
        err,
        "the labels do not belong to these takes: %s. Check that the azimuth column was not sorted on its "
        "own, and that the files are not in text order (1, 10, 100, 2) against labels in number order. "
        "If the labels are right, move the microphone off the room's middle, where mirror images sound alike",
        finding);
}

/* The pivots that surely lie next to another, but not by their labels. */
static size_t count_displaced_pivots(const struct pivot_row *row)
{
    const double near_deg = fmax(1.5 * row->pivots.step_deg, LEAST_SLIP_DEG);
    const long count = (long)row->pivots.count;
    size_t displaced = 0;
    for (long one = 0; row->metric->separations.to_scale && one < count; one++) {
        const long other = row_rival_beyond(row, one, -1);
        displaced += row_separation(row, one, other).evidence >= SEPARATION_LEAST_EVIDENCE && labs(other - one) > 1 &&
                     fabs(angle_turn(0, row_apart_deg(row, one, other))) > near_deg;
    }
    return displaced;
}

static bool check_order(struct pool *pool, const struct pivot_row *row, struct error *err)
{
    const size_t count = row->pivots.count;
    size_t strung = 0;
    if (neighbours_rank(row) > fmax((double)count / 6, 1) && !count_strung_pivots(pool, row, &strung, err))
        return false;
    return 2 * MAX(strung, count_displaced_pivots(row)) <= count ||
           refuse_disorder("by their sound the clouds lie in a row, but not in the order of their azimuths", err);
}

/* It is unlike its neighbours where all others are like theirs, or is far more like some other pivot. */
static bool is_stranger(struct pivot_row *row, long index)
{
    double standard = 0, likeness = -INFINITY;
    for (long from = index - 1; from <= index; from++) {
        const struct gap gap = row_gap(row, from, from + 1);
        standard = fmax(standard, gap.usual_evidence);
        if (!sites_hole_after(&row->pivots, (size_t)(from + (long)row->pivots.count) % row->pivots.count))
            likeness = fmax(likeness, gap.evidence);
    }
    if (!row->metric->separations.to_scale) /* in a head's shadow, no neighbours are alike */
        standard = fmin(standard, fmaxf(row_separation(row, index - 2, index - 1).evidence,
                                        row_separation(row, index + 1, index + 2).evidence));
    if (standard < SEPARATION_LEAST_EVIDENCE || isinf(likeness) || likeness >= WEAK_SHARE * standard)
        return false;
    if (row->metric->separations.to_scale && standard >= FINE_EVIDENCE && likeness < MISSING_SHARE * standard)
        return true;
    const double rival = row_rival_evidence(row, index);
    return rival >= fmax(standard / 2, SEPARATION_LEAST_EVIDENCE) && likeness < WEAK_SHARE / 2 * rival;
}

/* A stranger has a wrong label, or heard something else, such as a fan while the loudspeaker was off. A few are slips
 * of the pen. More that belong elsewhere have a common cause, which may have shifted the other labels too. */
static bool set_strangers_aside(struct pivot_row *row, double *label_deg, struct error *err)
{
    struct sites *pivots = &row->pivots;
    size_t misplaced = 0, kept = 0;
    long example = 0;
    for (long i = 0; i < (long)pivots->count; i++)
        if (is_stranger(row, i)) {
            label_deg[pivots->sites[i].cloud] = NAN;
            if (row_rival_evidence(row, i) >= row_usual_gap(row, 0).evidence / 2 && !misplaced++)
                example = i;
        }
    if (misplaced > MAX(pivots->count / 20, 3)) {
        struct error finding;
        (void)error_set(&finding, "%zu clouds sound like other directions than their own, such as %s at %g degrees",
                        misplaced, row_cloud(row, example)->name, row_cloud(row, example)->label_deg);
        return refuse_disorder(finding.message, err);
    }
    for (size_t i = 0; i < pivots->count; i++)
        if (!isnan(label_deg[pivots->sites[i].cloud]))
            pivots->sites[kept++] = pivots->sites[i];
    pivots->count = kept;
    return true;
}

static bool labels_repeat(const struct pivot_row *row)
{
    size_t repeats = 0;
    for (long i = 0; i < (long)row->pivots.count; i++)
        repeats += row_apart_deg(row, i, i + 1) < row->pivots.step_deg / 10;
    return 3 * repeats > row->pivots.count;
}

bool labels_check(const struct corpus *corpus, const struct cue_metric *metric, struct suspects *suspects,
                  double *label_deg, double *slip_sigma_deg, struct error *err)
{
    struct pool pool = {0};
    struct pivot_row row = {corpus, metric, .pivots.sites = POOL_NEW(&pool, struct site, corpus->cloud_count),
                            .scratch = POOL_NEW(&pool, double, corpus->cloud_count)};
    bool sound = pool_ok(&pool, err);
    for (size_t n = 0; sound && n < corpus->cloud_count; n++)
        if (!isnan(label_deg[n]))
            row.pivots.sites[row.pivots.count++] = (struct site){n, .azimuth_deg = label_deg[n]};
    struct error too_few;
    *slip_sigma_deg = 0;
    const bool in_a_row =
        sound && row.pivots.count >= FEWEST_PIVOTS && sites_arrange(&row.pivots, row.scratch, &too_few);
    sound = sound && (!in_a_row || delay_jumps_check(&row, metric->delays_s, err));
    if (sound && in_a_row && metric->separations.clouds && !room_is_symmetric(&row)) {
        sound = check_order(&pool, &row, err) && slips_check_passes(&row, err) && slips_check_overlaps(&row, err) &&
                set_strangers_aside(&row, label_deg, err) && slips_check_tears(&row, err);
        *slip_sigma_deg = sound ? slips_name_small(&row, suspects) : 0;
    }
    if (!sound && in_a_row && labels_repeat(&row))
        (void)error_prefix(err, "many clouds share an azimuth. If they are from several heights or distances, give "
                                "elevation_deg or distance_m in the manifest. If not");
    pool_release(&pool);
    return sound;
}
