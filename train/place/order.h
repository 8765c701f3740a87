/* Clouds put in order along the arc by a diffusion map of their intrinsic distances, without their labels. */
#ifndef TRAIN_PLACE_ORDER_H
#define TRAIN_PLACE_ORDER_H

#include "core/model/calibration.h"
#include "train/place/sites.h"

/* Nats. Less than this is within what the clouds of a large sweep reach by chance. */
#define SEPARATION_LEAST_EVIDENCE 6

struct separation {
    float length_m, variance_m2;
    float evidence; /* nats, that the two are near each other at all */
};

/* The intrinsic distances (the review, eq. 5), which a cue measures from the clouds' sound alone. */
struct separations {
    size_t clouds;
    struct separation *pairs; /* clouds x clouds; all 0 from a cloud to itself */
    bool to_scale; /* the room rings, so that lengths are true; without that they are only roughly in proportion */
};

static inline struct separation separation_between(const struct separations *separations, size_t one, size_t other)
{
    return separations->pairs[one * separations->clouds + other];
}

struct link {
    size_t cloud;
    double along_m;
};

/* Clouds that sound connects. An unbroken sweep is one chain; a circle is cut open at its weakest place. */
struct chain {
    struct link *links; /* by rising along_m */
    size_t count;
    double round_m; /* the length all the way round if its ends meet, or else 0 */
};

struct chains {
    struct chain *chains; /* each cloud is in exactly one */
    size_t count;
};

/* forbidden is NULL, or says for each pair of clouds whether it must not be joined. */
bool chains_find(struct pool *pool, const struct separations *separations, const bool *forbidden, struct chains *chains,
                 struct error *err);

/* On a ring the place may be up to a turn past the last. */
static inline struct link chain_at(const struct chain *chain, size_t place)
{
    const size_t past = place < chain->count ? 0 : chain->count;
    return (struct link){chain->links[place - past].cloud,
                         chain->links[place - past].along_m + (past ? chain->round_m : 0)};
}

/* The diffusion map that the model keeps (the review, eqs. 1 to 3). It is made from the recordings alone, and the
 * pivots only name its places. Labels join two clouds only where sound does not, and each such link is counted. */

struct map {
    struct matrix coordinates; /* sites x MAP_COORDINATES */
    double eigenvalues[MAP_COORDINATES];
    struct scale_curve scale_curve;
    size_t labelled_links;
};

/* Of clouds along a circle. site_of gives the site of each cloud in the chains, or NO_SITE. There may be no chains. */
bool map_from_chains(struct pool *pool, const struct chains *chains, const size_t *site_of, const struct sites *sites,
                     struct map *map, struct error *err);

#endif
