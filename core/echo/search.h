/* Finds the place whose echoes best match a sound's. Use a search from one thread at a time; only echo_search_new
 * allocates.
 *
 * The room is cut into cubes, and the likeliest are cut into eight again and again. A room without walls is searched
 * only along the sweep's circle. */
#ifndef CORE_ECHO_SEARCH_H
#define CORE_ECHO_SEARCH_H

#include "core/echo/odds.h"

/* Azimuths that are nearer than this are one answer. */
#define ECHO_SAME_ANSWER_DEG 6

/* The confidence that an answer needs, and one that no other stretch will overturn. */
enum { ECHO_LEAST_LOG_ODDS = 1, ECHO_SURE_LOG_ODDS = 5 };

/* What the confidence in a place rests on. A wrong place can match floor, ceiling and a wall, and so have good odds
 * against silence. But then others do too, tall peaks are left over, and whole classes of echoes are missing. */
enum echo_term {
    TERM_ONE,
    TERM_LOG_ODDS,
    TERM_LEAD,  /* ln(1 + nats) over the best place at any other azimuth */
    TERM_PEAKS, /* how many tall ones the sound has, beyond what is usually unexplained in this room */
    TERM_WEAKEST_GAIN,
    TERM_STRETCH, /* the log of its prior; a moved microphone can pass for warmer air */
    TERM_PLACE,   /* the log of its prior, over that of a usual place */
    TERM_FAINT_SIGMAS,
    ECHO_TERMS,
};

struct find {
    struct echo_spot spot; /* its log odds are against no source in this room, and include the prior */
    double azimuth_deg;
    float terms[ECHO_TERMS];
    float confidence; /* the log odds that the azimuth is right, by a logistic regression on the terms */
};

struct echo_search;

/* Borrows the room. Ask pool_ok before using it. */
struct echo_search *echo_search_new(struct pool *pool, const struct echo_room *room);

/* The sound about which the calls below are made. */
void echo_search_set_sound(struct echo_search *search, const struct lags *lags);

/* At the stretch that is expected and, if thorough and that leaves a doubt, at all that the air may have. */
struct find echo_search_everywhere(struct echo_search *search, float expected_stretch, bool thorough);

/* Within a quarter of a metre of an earlier place, at a small part of the room's cost. */
struct find echo_search_near(struct echo_search *search, struct echo_spot earlier);

/* Within a swaying head's reach of an earlier place. It has no terms, and its confidence has no prior: that is for a
 * source here, against one in another direction or none. */
struct find echo_search_follow(struct echo_search *search, struct echo_spot earlier);

#endif
