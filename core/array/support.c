#include "core/array/support.h"

#include "core/vector.h"

#include <math.h>

enum { MOST_CELLS = 4096 };
#define CELL_HOPS 8U
#define CELL_BINS 3U

#define LEAST_NATS 5 /* that sound from everywhere seldom reaches */

#define MARGIN 0.1F
#define STEADY_MARGIN 0.F

/* Set by hand, on simulated and measured rooms. */
struct terms {
    float presence;       /* the chance that a source leads in a cell */
    float overlap;        /* windows overlap, so this many votes count as one, */
    float saturation;     /* and this much more for each vote of the cell, since they share its echoes */
    float echo;           /* the share of a source's gain that its echoes may have in the next cell */
    float worth;          /* of a cell, so that LEAST_NATS suits both kinds */
    float least_of_first; /* the share of the first source's support that its echoes seldom reach */
};

static struct terms terms_of(const struct support *support)
{
    return support->component == COMPONENT_STEADY ? (struct terms){0.5, 2, 0.5, 0, 0.23, 0.2}
                                                  : (struct terms){0.1, 3, 0.02, 0.5, 1, 0.03};
}

bool support_create(struct pool *pool, const struct ballot *ballot, size_t most_votes, enum component component,
                    struct support *support, struct error *err)
{
    *support = (struct support){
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

static void sum_by_cell(const struct support *support, const float *values, float *sums)
{
    memset(sums, 0, support->cells * sizeof *sums);
    for (size_t seat = 0; seat < ballot_seats(support->ballot); seat++)
        sums[support->cell_of_seat[seat]] += values[seat];
}

void support_start(struct support *support)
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
    const float margin = (by_band ? STEADY_MARGIN : MARGIN) * logf(ballot->model->channels);
    for (size_t cell = 0; cell < support->cells; cell++)
        support->bar[cell] = margin * support->weight[cell];
}

/* In a cell that a source leads, half the votes are its own. */
VECTORISED static void find_gains(struct support *support, const float *odds)
{
    const struct ballot *ballot = support->ballot;
    const size_t seats = ballot_seats(ballot);
#pragma omp simd
    for (size_t seat = 0; seat < seats; seat++)
        support->scratch[seat] = ballot->weight[seat] * quick_log(0.5F + 0.5F * odds[seat] / ballot->background[seat]);
    sum_by_cell(support, support->scratch, support->gain);
}

double support_weigh(struct support *support, const float *odds)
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

void support_accept(struct support *support, const float *odds)
{
    const float echo = terms_of(support).echo;
    find_gains(support, odds);
    for (size_t cell = 0; cell < support->cells; cell++)
        support->bar[cell] =
            larger(support->bar[cell], larger(support->gain[cell], cell ? echo * support->gain[cell - 1] : 0));
}

double support_least(const struct support *support, double first_nats)
{
    return LEAST_NATS + terms_of(support).least_of_first * first_nats;
}
