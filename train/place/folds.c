#include "train/place/folds.h"

#include "train/place/edges.h"
#include "train/place/spans.h"

enum { MOST_ROUNDS = 10 };

/* Returns whether the span has a link to doubt. */
static bool doubt_long_links(struct separations *separations, struct span span)
{
    bool any = false;
    for (const struct link *link = span.chain->links + span.from; link < span.chain->links + span.to; link++) {
        struct separation *forth = &separations->pairs[link[0].cloud * separations->clouds + link[1].cloud];
        if (forth->length_m > EDGES_LONG_M) {
            separations->pairs[link[1].cloud * separations->clouds + link[0].cloud].doubt = ++forth->doubt;
            any = true;
        }
    }
    return any;
}

struct outcome {
    bool folded;
    size_t spanned; /* links that lie between pivots */
};

/* Makes the chains once. Labels that cannot be surveyed are left for the calibration to explain. */
static bool try_chains(struct pool *pool, const struct corpus *corpus, struct separations *separations,
                       struct outcome *outcome, struct error *err)
{
    struct survey survey = {separations, .label_deg = POOL_NEW(pool, double, corpus->cloud_count)};
    double *scratch = POOL_NEW(pool, double, corpus->cloud_count);
    struct chains chains;
    if (!pool_ok(pool, err) || !chains_find(pool, separations, &chains, err))
        return false;
    for (size_t n = 0; n < corpus->cloud_count; n++)
        survey.label_deg[n] = corpus->clouds[n].label_deg;
    struct error unexplained;
    *outcome = (struct outcome){0};
    if (!spans_survey(&survey, &chains, scratch, &unexplained))
        return true;
    for (const struct chain *chain = chains.chains; chain < chains.chains + chains.count; chain++)
        for (struct span span = span_from(&survey, chain, 0); span_exists(span); span = span_next(&survey, span)) {
            outcome->spanned += span.to - span.from;
            if (span.to - span.from > 1 && !span_agrees(&survey, span))
                outcome->folded |= doubt_long_links(separations, span);
        }
    return true;
}

bool folds_undo(const struct corpus *corpus, struct separations *separations, struct error *err)
{
    if (!separations->to_scale || corpus->set.pivots == corpus->cloud_count)
        return true;
    bool done = true;
    struct outcome outcome = {.folded = true};
    size_t first_spanned = 0;
    for (size_t round = 0; done && outcome.folded && round < MOST_ROUNDS; round++) {
        struct pool pool = {0};
        done = try_chains(&pool, corpus, separations, &outcome, err);
        first_spanned = round ? first_spanned : outcome.spanned;
        pool_release(&pool);
    }
    /* Breaking a chain also ends its disagreement, but mends nothing. */
    const bool mended = !outcome.folded && outcome.spanned >= first_spanned;
    for (size_t i = 0; !mended && i < separations->clouds * separations->clouds; i++)
        separations->pairs[i].doubt = 0;
    return done;
}
