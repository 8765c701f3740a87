#include "core/array/support.h"

#include "core/vector.h"

#include <math.h>

enum { CELL_HOPS = 8, CELL_BINS = 3, MOST_CELLS = 4096 };

/* These and the terms were set by hand, on simulated and measured rooms. Sound from everywhere seldom reaches the
 * first. The second is the weight of the votes that steady noise puts into a moment by chance. */
#define LEAST_NATS 5.0
#define STRAY_WEIGHT 1.5F

struct terms {
    float presence;       /* the chance that a source leads in a cell */
    float margin;         /* no room is perfectly diffuse, so a vote must gain this much, times ln channels, */
    float stray_margin;   /* and a stray one this much more */
    float overlap;        /* windows overlap, so this many votes count as one, */
    float saturation;     /* and this much more for each vote of the cell, since they share its echoes */
    float echo;           /* the share of a source's gain that its echoes may have in the next cell */
    float worth;          /* of a cell, so that LEAST_NATS suits both components */
    float least_of_first; /* the share of the first source's support that its echoes seldom reach */
};

static struct terms terms_of(const struct vote_support *support)
{
    static const struct terms steady = {
        .presence = 0.5F, .margin = 0.15F, .overlap = 2, .saturation = 0.5F, .worth = 0.23F, .least_of_first = 0.2F};
    static const struct terms changing = {.presence = 0.1F,
                                          .margin = 0.08F,
                                          .stray_margin = 0.6F,
                                          .overlap = 3,
                                          .saturation = 0.02F,
                                          .echo = 0.5F,
                                          .worth = 1,
                                          .least_of_first = 0.03F};
    return support->component == COMPONENT_STEADY ? steady : changing;
}

bool support_create(struct pool *pool, const struct ballot *ballot, size_t most_votes, enum component component,
                    struct vote_support *support, struct error *err)
{
    *support = (struct vote_support){
        .ballot = ballot,
        .component = component,
        .cell_of_seat = POOL_NEW(pool, uint32_t, ballot_most_seats(most_votes)),
        .weight = POOL_NEW(pool, float, MOST_CELLS),
        .bar = POOL_NEW(pool, float, MOST_CELLS),
        .gain = POOL_NEW(pool, float, MOST_CELLS),
        .scratch = POOL_NEW(pool, float, ballot_most_seats(most_votes)),
    };
    return pool_ok(pool, err);
}

static void sum_by_cell(const struct vote_support *support, const float *values, float *sums)
{
    memset(sums, 0, support->cells * sizeof *sums);
    for (size_t seat = 0; seat < ballot_seats(support->ballot); seat++)
        sums[support->cell_of_seat[seat]] += values[seat];
}

void support_start(struct vote_support *support)
{
    const struct ballot *ballot = support->ballot;
    const uint64_t hops = ballot->end_hop - ballot->first_hop, cell_hops = MAX(CELL_HOPS, hops / MOST_CELLS + 1);
    const bool by_band = support->component == COMPONENT_STEADY;
    support->cells = by_band ? ARRAY_BINS / CELL_BINS : hops / cell_hops + 1;
    for (size_t seat = 0; seat < ballot_seats(ballot); seat++) {
        const struct vote *vote = ballot->votes[seat];
        support->cell_of_seat[seat] = 0;
        if (vote)
            support->cell_of_seat[seat] = by_band ? vote->bin / CELL_BINS : (vote->hop - ballot->first_hop) / cell_hops;
    }
    sum_by_cell(support, ballot->weight, support->weight);
    const struct terms terms = terms_of(support);
    const float margin = terms.margin * logf((float)ballot->model->channels);
    for (size_t cell = 0; cell < support->cells; cell++)
        support->bar[cell] =
            margin * support->weight[cell] + terms.stray_margin * smaller(support->weight[cell], STRAY_WEIGHT);
}

/* In a cell that a source leads, half the votes are its own. */
VECTORISED static void find_gains(struct vote_support *support, const float *odds)
{
    const struct ballot *ballot = support->ballot;
    const size_t seats = ballot_seats(ballot);
#pragma omp simd
    for (size_t seat = 0; seat < seats; seat++)
        support->scratch[seat] = ballot->weight[seat] * quick_log(0.5F + 0.5F * odds[seat] / ballot->background[seat]);
    sum_by_cell(support, support->scratch, support->gain);
}

double support_weigh(struct vote_support *support, const float *odds)
{
    const struct terms terms = terms_of(support);
    double sum = 0;
    find_gains(support, odds);
    for (size_t cell = 0; cell < support->cells; cell++) {
        const float nats =
            (support->gain[cell] - support->bar[cell]) / (terms.overlap + terms.saturation * support->weight[cell]);
        sum += larger(nats - 80, 0) + quick_log(1 - terms.presence + terms.presence * quick_exp(smaller(nats, 80)));
    }
    return terms.worth * sum;
}

void support_accept(struct vote_support *support, const float *odds)
{
    const float echo = terms_of(support).echo;
    find_gains(support, odds);
    for (size_t cell = 0; cell < support->cells; cell++)
        support->bar[cell] =
            larger(support->bar[cell], larger(support->gain[cell], cell ? echo * support->gain[cell - 1] : 0));
}

double support_least(const struct vote_support *support, double first_nats)
{
    return LEAST_NATS + terms_of(support).least_of_first * first_nats;
}
