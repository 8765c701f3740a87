/* Finds the places whose echoes best match a sound's. Use a search from one thread at a time; only create allocates.
 *
 * The room is cut into cubes, and the likeliest are cut into eight again and again. The sweep's circle is searched as
 * well, on its own: loose mirrors hold there, and a source is more often there than at any other place. */
#ifndef CORE_ECHO_SEARCH_H
#define CORE_ECHO_SEARCH_H

#include "core/echo/odds.h"

enum { SEARCH_MOST_FINDS = 64 };

struct find {
    struct spot spot; /* its log odds are against no source in this room, and include the prior */
    double azimuth_deg;
    bool on_circle;
};

struct finds {
    struct find items[SEARCH_MOST_FINDS]; /* the best first */
    size_t count;
};

struct echo_search;

struct echo_search *echo_search_create(struct error *err);
void echo_search_destroy(struct echo_search *search);

/* The room is borrowed until the next one is set. */
void echo_search_set_room(struct echo_search *search, const struct echo_room *room);

/* The sound about which the calls below are made. */
void echo_search_set_sound(struct echo_search *search, const struct lags *lags);

/* The speeds of sound to try, as in a spot. */
struct stretches {
    float expected, reach;
};

/* Each of these adds to finds, which start from {0}. The last two add nothing unless the room reaches off its circle.
 */
void echo_search_circle(struct echo_search *search, struct stretches stretches, struct finds *finds);
void echo_search_room(struct echo_search *search, struct stretches stretches, struct finds *finds);
/* Within a quarter of a metre of an earlier place, and its likeliest rivals, at a small part of the room's cost. */
void echo_search_near(struct echo_search *search, const struct spot *earlier, struct finds *finds);

double echo_search_sigma_deg(const struct echo_search *search, const struct find *find);

/* Whether a find is near enough to an azimuth to count as the same answer. */
bool find_is_at(const struct find *find, double azimuth_deg);

/* The log odds of the best find at an azimuth or, if not there, at any other. */
float finds_best(const struct finds *finds, double azimuth_deg, bool there);

/* The log odds that a find's azimuth is right. A wrong place can match floor, ceiling and a wall, and so have good
 * odds against silence; but then others do too. So this weighs a find's own odds with its lead over its rivals. */
float finds_confidence(const struct finds *finds, const struct find *find);

#endif
