/* The search, coarse to fine, for the directions and the speed of sound that best explain a sound.
 * Use a search from one thread at a time; only search_new allocates. */
#ifndef CORE_RIPPLE_SEARCH_H
#define CORE_RIPPLE_SEARCH_H

#include "core/ripple/match.h"

enum { SEARCH_MOST_MATCHES = 4 };

/* The most evidence first, and those that come anywhere near it. */
struct matches {
    struct match each[SEARCH_MOST_MATCHES];
    size_t count;
};

/* How far to look from the stretch at which a sound has been read. */
enum stretching {
    STRETCH_KNOWN,
    STRETCH_NEAR,
    STRETCH_ANY, /* if nothing convincing lies near it */
};

struct search;

/* Borrows the model, whose classes must not change while the search lives. Ask pool_ok before using it. */
struct search *search_new(struct pool *pool, const struct ripple_model *model);

/* Finds at least one match, and leaves the sound read at their stretch. */
void search_everywhere(struct search *search, struct observation *observation, enum stretching stretching,
                       struct matches *matches);

/* The best match within reach_deg of a class, or at least within its own peak. */
struct match search_near(struct search *search, const struct observation *observation, size_t class_index,
                         double reach_deg);

/* After search_everywhere: the best match that is not the peak at a class, which is what a source in an uncalibrated
 * direction can attain. It has no evidence if there is no other peak. */
struct match search_rival(struct search *search, const struct observation *observation, size_t class_index);

/* In a room with echoes: drops the best match's rivals that are sources in their own right, and returns the angle to
 * its twin (see twin_find in search.c), or 0 if it has none. */
double search_weigh_others(struct search *search, const struct observation *observation, struct matches *matches);

#endif
