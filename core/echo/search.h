/* Finds the places whose echoes best match a sound's. Use a search from one thread at a time; only create allocates.
 *
 * The room is cut into cubes, and the likeliest are cut into eight again and again. A room without walls is searched
 * only along the sweep's circle. */
#ifndef CORE_ECHO_SEARCH_H
#define CORE_ECHO_SEARCH_H

#include "core/echo/odds.h"

enum { SEARCH_MOST_FINDS = 24 };

struct find {
    struct echo_spot spot; /* its log odds are against no source in this room, and include the prior */
    double azimuth_deg;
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

/* The sound about which the calls below are made. clarity is as in struct odds. */
void echo_search_set_sound(struct echo_search *search, const struct lags *lags, float clarity);

/* The speeds of sound to try, as in a spot. */
struct stretches {
    float expected, reach;
};

/* Gives at least one find. */
void echo_search_everywhere(struct echo_search *search, struct stretches stretches, struct finds *finds);

/* Within a quarter of a metre of an earlier place, and its likeliest rivals, at a small part of the room's cost. */
void echo_search_near(struct echo_search *search, const struct echo_spot *earlier, struct finds *finds);

/* Within a swaying head's reach of an earlier place. Its log odds have no prior: they are for a source here, against
 * one in another direction or none. */
struct find echo_search_follow(struct echo_search *search, const struct echo_spot *earlier);

/* See moved.h. */
float echo_search_moved_log_odds(const struct echo_search *search, const struct find *find);

double echo_search_sigma_deg(const struct echo_search *search, const struct find *find);

/* Whether a find is near enough to an azimuth to count as the same answer. */
bool find_is_at(const struct find *find, double azimuth_deg);

/* The log odds of the best find at an azimuth or, if not there, at any other. */
float finds_best(const struct finds *finds, double azimuth_deg, bool there);

/* A wrong place can match floor, ceiling and a wall, and so have good odds against silence. But then others do too, and
 * tall peaks are left over. */
struct confidence_terms {
    float log_odds;
    float lead;        /* over the best find at any other azimuth */
    float unexplained; /* beyond what is usual in this room: see odds.h */
};

struct confidence_terms echo_search_terms(const struct echo_search *search, const struct finds *finds,
                                          const struct find *find);

/* The log odds that a find's azimuth is right, from those three. */
float echo_search_confidence(const struct echo_search *search, const struct finds *finds, const struct find *find);

#endif
