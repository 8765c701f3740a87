/* The terms of the echo cue's confidence for sounds in one room. confidence.py, beside this, is the way to call it.
 *
 * Standard input is raw floats: for each sound its azimuth, its length and its samples. The first STOPS sounds are a
 * sweep. For each later one it prints 1 if the room has walls, the azimuth found, and its terms.
 * Usage: terms STOPS WALLS   where WALLS is 0 to keep the mirrors loose */
#include "core/echo/search.h"
#include "train/echo/survey.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static bool hear_next(struct echo_listener *listener, double *azimuth_deg, struct lags *lags)
{
    static float samples[10 * 16000];
    float head[2];
    if (fread(head, sizeof head, 1, stdin) != 1)
        return false;
    const size_t frames = (size_t)head[1];
    struct echo_sum sum = {.windows = 0};
    if (frames > sizeof samples / sizeof *samples || fread(samples, sizeof *samples, frames, stdin) != frames)
        errx(1, "a sound is too long, or cut short");
    *azimuth_deg = head[0];
    echo_listener_restart(listener);
    echo_listener_feed(listener, samples, frames, &sum);
    return echo_listener_lags(listener, &sum, 8000, lags);
}

int main(int count, char **arguments)
{
    static struct lags lags[ECHO_MOST_ROWS], left[ECHO_MOST_ROWS];
    static struct echo_sweep sweep = {.circle_count = 1};
    static struct echo_room room;
    const size_t stops = count == 3 ? strtoul(arguments[1], NULL, 10) : 0;
    if (stops < SURVEY_LEAST_ROWS || stops > ECHO_MOST_ROWS)
        errx(2, "usage: terms STOPS WALLS");
    static struct pool pool;
    struct error error;
    struct echo_listener *listener = echo_listener_new(&pool, false);
    double azimuth_deg;
    for (size_t r = 0; !pool.failed && r < stops && hear_next(listener, &azimuth_deg, &lags[r]); r++)
        sweep.rows[sweep.count++] = (struct echo_row){&lags[r], &left[r], azimuth_deg, 0, {0}};
    if (sweep.count < stops || !survey_room(&sweep, *arguments[2] == '1', &room, &error))
        errx(1, "the sweep could not be surveyed");
    room.usual_unexplained = echo_usual_unexplained(&sweep, lags, &room);
    struct echo_search *search = echo_search_new(&pool, &room);
    while (search && hear_next(listener, &azimuth_deg, lags)) {
        echo_search_set_sound(search, lags);
        const struct find find = echo_search_everywhere(search, 0, true);
        printf("%d %g", echo_room_has_walls(&room), find.azimuth_deg);
        for (size_t t = 0; t < ECHO_TERMS; t++)
            printf(" %g", find.terms[t]);
        putchar('\n');
    }
    return pool.failed;
}
