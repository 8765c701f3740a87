#include "train/place/labels.h"

#include "core/quantile.h"
#include "train/place/edges.h"

#include <math.h>

static const double FINE_EVIDENCE = 3 * EDGES_LEAST_EVIDENCE; /* between the usual neighbours, for a gap to mean much */
static const double MISSING_SHARE = 0.1;                      /* of that evidence: no likeness to speak of */
static const double NEAR_STEPS = 1.5;

/* A slip changes a gap by both this factor and this many steps. Noise changes it by 14%, and seldom by half. */
static const double SLIP_FACTOR = 1.65, SLIP_STEPS = 0.72;
static const double LEAST_SLIP_M = 0.02; /* more than an arm misses its place by */

struct continuity {
    const struct corpus *corpus;
    const struct separations *separations;
    struct suspects *suspects;
    struct sites *sites;
    double usual_evidence, deg_per_m;
};

struct gap {
    double labelled_deg;
    struct separation separation;
    bool near;
};

static struct gap gap_after(const struct continuity *check, long index)
{
    const struct site from = sites_at(check->sites, index), to = sites_at(check->sites, index + 1);
    const double degrees = to.azimuth_deg - from.azimuth_deg;
    return (struct gap){degrees, separation_between(check->separations, from.cloud, to.cloud),
                        degrees <= NEAR_STEPS * check->sites->step_deg};
}

static bool is_missing(const struct continuity *check, struct gap gap)
{
    return gap.separation.evidence < MISSING_SHARE * check->usual_evidence;
}

/* Of the gaps that are about a step wide. */
static void find_the_usual(struct continuity *check, double *evidence, double *deg_per_m)
{
    size_t count = 0;
    for (size_t i = 0; i < check->sites->count; i++) {
        const struct gap gap = gap_after(check, (long)i);
        evidence[count] = gap.separation.evidence;
        deg_per_m[count] = gap.labelled_deg / gap.separation.length_m;
        count += gap.near && gap.labelled_deg >= check->sites->step_deg / NEAR_STEPS;
    }
    check->usual_evidence = count >= 5 ? quantile(evidence, count, 0.5) : 0;
    check->deg_per_m = quantile(deg_per_m, count, 0.5);
}

/* Such a cloud heard something else, such as a fan while the loudspeaker was off. It would become a direction. */
static void take_out_strangers(const struct continuity *check, bool *is_stranger)
{
    struct sites *sites = check->sites;
    for (size_t i = 0; i < sites->count; i++) {
        const struct gap before = gap_after(check, (long)i - 1), after = gap_after(check, (long)i);
        is_stranger[i] = (before.near || after.near) && is_missing(check, before) && is_missing(check, after);
    }
    size_t kept = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct corpus_cloud *cloud = &check->corpus->clouds[sites->sites[i].cloud];
        if (is_stranger[i])
            suspects_add(check->suspects, SUSPECT_CLOUD, cloud->id,
                         "Cloud %s sounds like neither of its neighbours, and was left out; check its label, or record "
                         "it again.",
                         cloud->name);
        else
            sites->sites[kept++] = sites->sites[i];
    }
    sites->count = kept;
}

static void name_slip(const struct continuity *check, size_t index)
{
    const struct site one = check->sites->sites[index], other = sites_at(check->sites, (long)index + 1);
    const struct corpus_cloud *from = &check->corpus->clouds[one.cloud], *to = &check->corpus->clouds[other.cloud];
    const struct gap gap = gap_after(check, (long)index);
    const double heard_deg = check->deg_per_m * gap.separation.length_m;
    const double noise_deg =
        is_missing(check, gap) ? 0 : check->deg_per_m * (LEAST_SLIP_M + 2 * sqrtf(gap.separation.variance_m2));
    if (!gap.near || isnan(from->label_deg + to->label_deg) ||
        fabs(heard_deg - gap.labelled_deg) < fmax(SLIP_STEPS * check->sites->step_deg, noise_deg) ||
        fmax(heard_deg, gap.labelled_deg) < SLIP_FACTOR * fmin(heard_deg, gap.labelled_deg))
        return;
    suspects_add(check->suspects, SUSPECT_PIVOT, to->id,
                 "Pivots %s and %s, labelled %g and %g degrees, sound %s%.1f degrees apart. If the turntable slipped "
                 "or a noise began there, the clouds on one side are wrong: record the sweep again.",
                 from->name, to->name, from->label_deg, to->label_deg, is_missing(check, gap) ? "over " : "",
                 is_missing(check, gap) ? 2 * check->sites->step_deg : heard_deg);
}

bool continuity_check(struct pool *pool, const struct corpus *corpus, const struct separations *separations,
                      struct suspects *suspects, struct sites *sites, struct error *err)
{
    double *scratch = POOL_NEW(pool, double, 2 * sites->count);
    bool *is_stranger = POOL_NEW(pool, bool, sites->count);
    if (!pool_ok(pool, err))
        return false;
    struct continuity check = {corpus, separations, suspects, .sites = sites};
    find_the_usual(&check, scratch, scratch + sites->count);
    if (separations->to_scale && check.usual_evidence >= FINE_EVIDENCE) {
        take_out_strangers(&check, is_stranger);
        if (!sites_arrange(sites, scratch, err))
            return false;
        for (size_t i = 0; i < sites->count; i++)
            name_slip(&check, i);
    }
    for (size_t i = 0; i < sites->count; i++) {
        const struct separation next = gap_after(&check, (long)i).separation;
        sites->sites[i].next_m = next.evidence >= EDGES_LEAST_EVIDENCE ? next.length_m : NAN;
    }
    return pool_ok(pool, err);
}
