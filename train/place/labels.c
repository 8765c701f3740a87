#include "train/place/labels.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "train/place/constants.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    PEER_STARTS = 96, /* pivots whose gaps show what is usual */
    PEER_REACH = 4,
    FEWEST_PEERS = 5,
    FEWEST_MIRRORED = 8,      /* two swapped labels, or a short stall, make fewer look so */
    LARGEST_MIRROR_GROUP = 8, /* a square room with the microphone at its centre makes so many places sound alike */
    WIDEST_SLIP_PLACES = 12,
    PASS_WINDOW = 8, /* of so many pivots in a row, */
    PASS_VOTES = 5,  /* so many must have moved between passes */
};

/* Between the usual neighbours, in nats: for the lack of a likeness to mean something, and to prove a slip. */
static const double FINE_EVIDENCE = 3 * SEPARATION_LEAST_EVIDENCE, PROVING_EVIDENCE = 25;
static const double STRUNG_EVIDENCE = 3.5; /* chance gives single links as strong, but no long row of them */
static const double MISSING_SHARE = 0.1, WEAK_SHARE = 0.3;      /* of that evidence */
static const double NEAR_STEPS = 2.5;                           /* within which a likeness is no surprise */
static const double LEAST_SLIP_DEG = 0.75, LEAST_SLIP_M = 0.02; /* more than an arm misses its place by */
static const double WIDEST_SLIP_DEG = 45;                       /* further off, a likeness may be the room's symmetry */
static const double TORN_FACTOR = 2.5;       /* on a gap's length: half-way from a slip of one step to one of two */
static const double TWIN_FACTOR = 1.3;       /* on the evidence: clouds half a step apart reach about 2, */
static const double SAME_PLACE_FACTOR = 6;   /* and only a place recorded twice this */
static const double SLIP_SIGMAS = 0.6;       /* the sigma for each degree of a slip, which then lies within two */
static const double MOST_SLIP_SIGMA_DEG = 2; /* a wider one would leave no answer */

/* What gaps of about some width are like. */
struct usual_gap {
    double width_deg;
    double evidence; /* 0 if there are too few to tell */
    double deg_per_m;
};

struct check {
    const struct corpus *corpus;
    const struct cue_metric *metric;
    struct sites pivots;
    struct usual_gap usual; /* the last that was asked for */
    double *scratch;
};

struct gap {
    double labelled_deg, heard_deg, heard_sigma_deg;
    double evidence, usual_evidence;
};

static struct separation between(const struct check *check, long one, long other)
{
    return separation_between(&check->metric->separations, sites_at(&check->pivots, one).cloud,
                              sites_at(&check->pivots, other).cloud);
}

static double apart_deg(const struct check *check, long from, long to)
{
    return sites_at(&check->pivots, to).azimuth_deg - sites_at(&check->pivots, from).azimuth_deg;
}

static const struct corpus_cloud *cloud_at(const struct check *check, long index)
{
    return &check->corpus->clouds[sites_at(&check->pivots, index).cloud];
}

static struct usual_gap usual_gap(struct check *check, double width_deg)
{
    width_deg = fmax(width_deg, check->pivots.step_deg);
    if (fabs(width_deg - check->usual.width_deg) < width_deg / 50)
        return check->usual;
    double evidence[PEER_STARTS * PEER_REACH], deg_per_m[PEER_STARTS * PEER_REACH];
    const size_t count = check->pivots.count, starts = MIN(count, PEER_STARTS);
    size_t peers = 0;
    for (size_t start = 0; start < starts; start++)
        for (long from = (long)(start * count / starts), to = from + 1; to - from <= MIN(PEER_REACH, (long)count - 1);
             to++)
            if (fabs(log(apart_deg(check, from, to) / width_deg)) < log(1.25)) {
                evidence[peers] = between(check, from, to).evidence;
                deg_per_m[peers++] = apart_deg(check, from, to) / between(check, from, to).length_m;
            }
    return check->usual = (struct usual_gap){width_deg, peers >= FEWEST_PEERS ? quantile(evidence, peers, 0.5) : 0,
                                             quantile(deg_per_m, peers, 0.5)};
}

static struct gap gap_between(struct check *check, long from, long to)
{
    const struct separation heard = between(check, from, to);
    const struct usual_gap usual = usual_gap(check, apart_deg(check, from, to));
    return (struct gap){apart_deg(check, from, to), usual.deg_per_m * heard.length_m,
                        usual.deg_per_m * (LEAST_SLIP_M / 2 + sqrtf(heard.variance_m2)), heard.evidence,
                        usual.evidence};
}

/* Of the pivots that are labelled further than this from one, the most like it; or itself, if none is like it at all.
 */
static long rival_beyond(const struct check *check, long index, double near_deg)
{
    long rival = index;
    for (long other = 0; other < (long)check->pivots.count; other++)
        if (between(check, index, other).evidence > between(check, index, rival).evidence &&
            fabs(angle_turn(0, apart_deg(check, index, other))) > near_deg)
            rival = other;
    return rival;
}

static long rival_of(const struct check *check, long index)
{
    return rival_beyond(check, index, fmax(NEAR_STEPS * check->pivots.step_deg, LEAST_SLIP_DEG));
}

static double rival_evidence(const struct check *check, long index)
{
    return between(check, index, rival_of(check, index)).evidence;
}

/* How far an angle is from a multiple of 90 degrees. */
static double off_square_deg(double angle_deg)
{
    return fabs(remainder(angle_deg, 90));
}

/* With the microphone on a room's plane of symmetry, mirror images sound like one place, which would pass for every
 * fault below. But their labels add up to the same angle, or differ by right angles, as wrong labels would not. */
static bool room_is_symmetric(struct check *check)
{
    const double tolerance_deg = fmin(1.1 * check->pivots.step_deg, 4.5);
    const double least_evidence = fmax(usual_gap(check, 0).evidence, SEPARATION_LEAST_EVIDENCE);
    double *sums_deg = check->scratch;
    size_t mirrored = 0, turned = 0, most_agreeing = 0;
    for (long i = 0; i < (long)check->pivots.count; i++) {
        const long rival = rival_of(check, i);
        if (between(check, i, rival).evidence < least_evidence)
            continue;
        if (fabs(apart_deg(check, i, rival)) > 45 && off_square_deg(apart_deg(check, i, rival)) < tolerance_deg / 2)
            turned++;
        else
            sums_deg[mirrored++] = check->pivots.sites[i].azimuth_deg + check->pivots.sites[rival].azimuth_deg;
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
static bool count_strung_pivots(struct pool *pool, const struct check *check, size_t *strung, struct error *err)
{
    const size_t count = check->pivots.count;
    struct edge *edges = POOL_NEW(pool, struct edge, 2 * count);
    size_t *sizes = POOL_NEW(pool, size_t, count), edge_count = 0;
    struct neighbours alike;
    if (!neighbours_start(pool, count, 2, &alike, err))
        return false;
    for (uint32_t one = 0; one < count; one++) {
        for (uint32_t other = 0; other < count; other++)
            if (other != one)
                neighbours_offer(&alike, one, (struct neighbour){other, -between(check, one, other).evidence});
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
        *strung += sizes[g] > MIN(LARGEST_MIRROR_GROUP, MAX(count - 1, FEWEST_PEERS - 1)) ? sizes[g] : 0;
    return true;
}

/* How many pivots sound more like one than its labelled neighbour does: 1 at most if the labels are right, and half of
 * them all if they are random. */
static double neighbours_rank(const struct check *check)
{
    const long count = (long)check->pivots.count;
    for (long one = 0; one + 1 < count; one++) {
        const float bar = between(check, one, one + 1).evidence;
        check->scratch[one] = 0;
        for (long other = 0; other < count; other++)
            check->scratch[one] += other != one && between(check, one, other).evidence > bar;
    }
    return quantile(check->scratch, (size_t)count - 1, 0.5);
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
static size_t count_displaced_pivots(const struct check *check)
{
    const double near_deg = fmax(1.5 * check->pivots.step_deg, LEAST_SLIP_DEG);
    const long count = (long)check->pivots.count;
    size_t displaced = 0;
    for (long one = 0; check->metric->separations.to_scale && one < count; one++) {
        const long other = rival_beyond(check, one, -1);
        displaced += between(check, one, other).evidence >= SEPARATION_LEAST_EVIDENCE && labs(other - one) > 1 &&
                     fabs(angle_turn(0, apart_deg(check, one, other))) > near_deg;
    }
    return displaced;
}

static bool check_order(struct pool *pool, const struct check *check, struct error *err)
{
    const size_t count = check->pivots.count;
    size_t strung = 0;
    if (neighbours_rank(check) > fmax((double)count / 6, 1) && !count_strung_pivots(pool, check, &strung, err))
        return false;
    return 2 * MAX(strung, count_displaced_pivots(check)) <= count ||
           refuse_disorder("by their sound the clouds lie in a row, but not in the order of their azimuths", err);
}

/* It is unlike its neighbours where all others are like theirs, or is far more like some other pivot. */
static bool is_stranger(struct check *check, long index)
{
    double standard = 0, likeness = -INFINITY;
    for (long from = index - 1; from <= index; from++) {
        const struct gap gap = gap_between(check, from, from + 1);
        standard = fmax(standard, gap.usual_evidence);
        likeness = fmax(likeness, gap.evidence);
    }
    if (!check->metric->separations.to_scale) /* in a head's shadow, no neighbours are alike */
        standard = fmin(standard, fmaxf(between(check, index - 2, index - 1).evidence,
                                        between(check, index + 1, index + 2).evidence));
    if (standard < SEPARATION_LEAST_EVIDENCE || likeness >= WEAK_SHARE * standard)
        return false;
    if (check->metric->separations.to_scale && standard >= FINE_EVIDENCE && likeness < MISSING_SHARE * standard)
        return true;
    const double rival = rival_evidence(check, index);
    return rival >= fmax(standard / 2, SEPARATION_LEAST_EVIDENCE) && likeness < WEAK_SHARE / 2 * rival;
}

/* A stranger has a wrong label, or heard something else, such as a fan while the loudspeaker was off. A few are slips
 * of the pen. More that belong elsewhere have a common cause, which may have shifted the other labels too. */
static bool set_strangers_aside(struct check *check, double *label_deg, struct error *err)
{
    struct sites *pivots = &check->pivots;
    size_t misplaced = 0, kept = 0;
    long example = 0;
    for (long i = 0; i < (long)pivots->count; i++)
        if (is_stranger(check, i)) {
            label_deg[pivots->sites[i].cloud] = NAN;
            if (rival_evidence(check, i) >= usual_gap(check, 0).evidence / 2 && !misplaced++)
                example = i;
        }
    if (misplaced > MAX(pivots->count / 20, 3)) {
        struct error finding;
        (void)error_set(&finding, "%zu clouds sound like other directions than their own, such as %s at %g degrees",
                        misplaced, cloud_at(check, example)->name, cloud_at(check, example)->label_deg);
        return refuse_disorder(finding.message, err);
    }
    for (size_t i = 0; i < pivots->count; i++)
        if (!isnan(label_deg[pivots->sites[i].cloud]))
            pivots->sites[kept++] = pivots->sites[i];
    pivots->count = kept;
    return true;
}

static bool is_torn(struct check *check, long from)
{
    const struct gap gap = gap_between(check, from, from + 1);
    if (gap.usual_evidence < SEPARATION_LEAST_EVIDENCE || gap.evidence >= WEAK_SHARE * gap.usual_evidence)
        return false;
    if (check->metric->separations.to_scale && gap.usual_evidence >= PROVING_EVIDENCE)
        return gap.heard_deg >= TORN_FACTOR * fmax(gap.labelled_deg, check->pivots.step_deg) ||
               gap.evidence < MISSING_SHARE / 2 * gap.usual_evidence;
    const double rivals = fmin(rival_evidence(check, from), rival_evidence(check, from + 1));
    return rivals >= fmax(gap.usual_evidence / 2, 2 * SEPARATION_LEAST_EVIDENCE) &&
           gap.evidence < MISSING_SHARE * fmin(rivals, gap.usual_evidence);
}

/* Two pivots that are labelled steps apart, and sound more alike than neighbours do. */
static bool are_twins(struct check *check, long one, long other)
{
    const double evidence = between(check, one, other).evidence, degrees = apart_deg(check, one, other);
    return evidence >= FINE_EVIDENCE && degrees >= fmax(1.8 * check->pivots.step_deg, LEAST_SLIP_DEG) &&
           degrees <= WIDEST_SLIP_DEG &&
           evidence >
               TWIN_FACTOR * fmaxf(between(check, one - 1, one).evidence, between(check, other, other + 1).evidence) &&
           evidence > TWIN_FACTOR * usual_gap(check, 0).evidence;
}

static bool refuse_slip(const struct check *check, long one, long other, const char *sound, struct error *err)
{
    const struct corpus_cloud *from = cloud_at(check, one), *to = cloud_at(check, other);
    return error_set(err,
                     "clouds %s and %s are labelled %g and %g degrees, but %s, so the labels on one side of them are "
                     "wrong. Either the turntable slipped or the microphone moved there, or the files are not in the "
                     "order of their labels (as text, 10 comes before 2). Record the sweep again, or mend the labels; "
                     "if you know which side is right, remove the other with 'pinna drop'",
                     from->name, to->name, from->label_deg, to->label_deg, sound);
}

/* A table that stalls records some places twice. Mirror images run the other way, and so make no two twins in a row. */
static bool check_overlaps(struct check *check, struct error *err)
{
    const long count = (long)check->pivots.count;
    for (long i = 0; check->metric->separations.to_scale && i < count; i++)
        if (apart_deg(check, i, i + 1) > fmax(0.8 * check->pivots.step_deg, MOST_SLIP_SIGMA_DEG / SLIP_SIGMAS) &&
            apart_deg(check, i, i + 1) <= WIDEST_SLIP_DEG &&
            between(check, i, i + 1).evidence >
                SAME_PLACE_FACTOR * fmax(usual_gap(check, 0).evidence, PROVING_EVIDENCE))
            return refuse_slip(check, i, i + 1, "sound like one place", err);
    for (long places = 2; places <= MIN(WIDEST_SLIP_PLACES, count / 2); places++)
        for (long i = 0; i < count; i++)
            if (are_twins(check, i, i + places) && are_twins(check, i + 1, i + 1 + places))
                return refuse_slip(check, i, i + places, "sound like one place", err);
    return true;
}

static bool check_tears(struct check *check, struct error *err)
{
    for (long i = 0; i < (long)check->pivots.count; i++)
        if (is_torn(check, i))
            return refuse_slip(check, i, i + 1, "do not sound like neighbours", err);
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
static long moved_to(const struct check *check, long index)
{
    const struct cue_metric *metric = check->metric;
    const size_t first = end_take(check->corpus, cloud_at(check, index), false);
    const size_t last = end_take(check->corpus, cloud_at(check, index), true);
    float least = 0.85F * metric->between_takes(metric->context, first, last);
    const long reach = least > 0.85F ? MIN(WIDEST_SLIP_PLACES, (long)check->pivots.count / 2) : 0;
    long nearest = index;
    for (long other = index - reach; other <= index + reach; other++) {
        const double degrees = fabs(apart_deg(check, index, other));
        if (degrees < LEAST_SLIP_DEG || degrees > WIDEST_SLIP_DEG)
            continue;
        const float distance =
            metric->between_takes(metric->context, first, end_take(check->corpus, cloud_at(check, other), true));
        if (distance < least) {
            least = distance;
            nearest = other;
        }
    }
    return nearest;
}

/* A slip lasts, so the later passes agree with each other and outvote the first, which was right. */
static bool check_passes(const struct check *check, struct error *err)
{
    double *moved_places = check->scratch;
    for (long i = 0; i < (long)check->pivots.count; i++) {
        const long now = moved_to(check, i);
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
                fabs(apart_deg(check, i, now)),
                check->corpus->takes[end_take(check->corpus, cloud_at(check, i), false)].id,
                cloud_at(check, i)->label_deg,
                check->corpus->takes[end_take(check->corpus, cloud_at(check, now), true)].id,
                cloud_at(check, now)->label_deg);
    }
    return true;
}

/* Gaps that sound about a step too long or too short. Many of them are the room's doing. One or two that are far
 * outside what rooms do are a slip, and since either side may be the wrong one, every azimuth is less sure. */
static double name_small_slips(struct check *check, struct suspects *suspects)
{
    const double step_deg = check->pivots.step_deg;
    size_t count = 0;
    double slip_deg = 0;
    for (long i = 0; check->metric->separations.to_scale && i < (long)check->pivots.count; i++) {
        const struct gap gap = gap_between(check, i, i + 1);
        const double excess_deg = gap.heard_deg - gap.labelled_deg,
                     excess_steps = excess_deg / fmax(gap.labelled_deg, step_deg);
        if (gap.usual_evidence < PROVING_EVIDENCE || fabs(excess_deg) < 2 * gap.heard_sigma_deg ||
            (excess_steps > -GAP_MOST_SHORTFALL && excess_steps < GAP_MOST_EXCESS))
            continue;
        const struct corpus_cloud *from = cloud_at(check, i), *to = cloud_at(check, i + 1);
        suspects_add(suspects, SUSPECT_PIVOT, to->id,
                     "Pivots %s and %s, labelled %g and %g degrees, sound %.1f degrees apart. If the turntable slipped "
                     "there, the clouds on one side are wrong by the difference: record the sweep again.",
                     from->name, to->name, from->label_deg, to->label_deg, gap.heard_deg);
        slip_deg = fmax(slip_deg, fabs(excess_deg));
        count++;
    }
    return count <= 2 && SLIP_SIGMAS * slip_deg <= MOST_SLIP_SIGMA_DEG ? SLIP_SIGMAS * slip_deg : 0;
}

bool labels_check(const struct corpus *corpus, const struct cue_metric *metric, struct suspects *suspects,
                  double *label_deg, double *slip_sigma_deg, struct error *err)
{
    struct pool pool = {0};
    struct check check = {corpus, metric, .pivots.sites = POOL_NEW(&pool, struct site, corpus->cloud_count),
                          .scratch = POOL_NEW(&pool, double, corpus->cloud_count)};
    bool sound = pool_ok(&pool, err);
    for (size_t n = 0; sound && n < corpus->cloud_count; n++)
        if (!isnan(label_deg[n]))
            check.pivots.sites[check.pivots.count++] = (struct site){n, .azimuth_deg = label_deg[n]};
    struct error too_few;
    *slip_sigma_deg = 0;
    if (sound && check.pivots.count >= FEWEST_PEERS && sites_arrange(&check.pivots, check.scratch, &too_few) &&
        !room_is_symmetric(&check)) {
        sound = check_order(&pool, &check, err) && check_passes(&check, err) && check_overlaps(&check, err) &&
                set_strangers_aside(&check, label_deg, err) && check_tears(&check, err);
        *slip_sigma_deg = sound ? name_small_slips(&check, suspects) : 0;
    }
    pool_release(&pool);
    return sound;
}
