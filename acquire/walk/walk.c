#include "acquire/walk/walk.h"

#include "acquire/walk/speech_catcher.h"
#include "core/cue.h"
#include "core/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    PIVOT_SECONDS = 3,
    FEWEST_PIVOTS = 3,     /* two would not tell which way round the angles grow */
    PIVOT_PATIENCE_S = 30, /* for going there and starting to talk */
    ENDING_SILENCE_S = 15,
    LOOK_EVERY_S = 10, /* of speech, as are the next five */
    SHORTEST_WALK_S = 90,
    SHORTEST_KNOWN_WALK_S = 30, /* of an array whose places are known */
    LONGEST_WALK_S = 600,
    THIN_SECTOR_S = 4,
    THIN_KNOWN_SECTOR_S = 1,
    UNTIMED_PAUSE_S = 60, /* stands for the time that passes at a question, or between two runs */
};
static const double BUFFER_S = 4; /* the microphone runs on while a take is written and the directions are counted */

static const struct direction {
    double azimuth_deg;
    const char *words;
} DIRECTIONS[] = {{0, "in front of the microphone"}, {90, "to its left"}, {180, "behind it"}, {270, "to its right"}};

struct walk_dialogue {
    struct pcm *mic;
    bool keep_all;
    struct session *session;
    const struct model *array;
    walk_counter *count;
    struct speech_catcher *catcher;
    double time_s; /* at which the next second starts */
    size_t pivot_takes;
    bool has_pivot[COUNT_OF(DIRECTIONS)];
};

struct pcm *walk_open_microphone(const char *name, uint64_t channels, struct error *err)
{
    const struct pcm_config config = {
        name, PCM_CAPTURE, CUE_RATE_HZ, .buffer_s = BUFFER_S, .several = true, .chosen = channels};
    struct pcm *mic = pcm_open(&config, err);
    if (!mic || pcm_info(mic)->channels > 1)
        return mic;
    error_set(err, "a walk needs two or more channels, and microphone '%s' gives one; calibrate it with a sweep", name);
    pcm_close(mic);
    return NULL;
}

static bool settle_layout(const struct walk_dialogue *walk, struct sound sound, struct channel_layout *layout,
                          struct error *err)
{
    const struct channel_layout read = pcm_info(walk->mic)->layout;
    char text[CHANNEL_TEXT_BYTES];
    *layout = walk->session->layout;
    if (layout->offered)
        return true;
    *layout = walk->keep_all ? read : channel_layout_part(read, channel_live_layout(sound).kept);
    if (channel_layout_count(*layout) == 1)
        return error_set(err,
                         "a walk needs two or more channels, and those of microphone '%s' are dead or copies of one; "
                         "calibrate it with a sweep",
                         walk->session->mic_name);
    walk->session->attendant->tell("Recording %s", channel_layout_text(*layout, text));
    return true;
}

/* Stores the next second with speech as the take. *stored is false if none came in time. */
static bool store_speech(struct walk_dialogue *walk, struct take take, int patience_s, bool *stored, struct error *err)
{
    struct caught_second second = {0};
    for (int waited_s = 0; !second.has_speech && waited_s < patience_s; waited_s++)
        if (speech_catcher_next(walk->catcher, &second, err))
            take.start_s = walk->time_s++;
        else
            return false;
    *stored = second.has_speech;
    if (!*stored)
        return true;
    if (!settle_layout(walk, second.sound, &take.layout, err))
        return false;
    const uint64_t places = channel_layout_places(pcm_info(walk->mic)->layout, take.layout.kept);
    take.kind = TAKE_SLICE;
    take.sound = sound_keep_channels(second.sound, places, second.sound.samples);
    return session_add(walk->session, take, err);
}

/* What the microphone hears while a question is open is thrown away. */
static bool ask(struct walk_dialogue *walk, const char *question, bool *skipped, struct error *err)
{
    char answer[16] = "";
    pcm_stop(walk->mic);
    walk->time_s += UNTIMED_PAUSE_S;
    const bool answered = walk->session->attendant->ask(question, answer, sizeof answer, err);
    *skipped = strcasecmp(answer, "skip") == 0;
    return answered;
}

static bool count_passes(const struct walk_dialogue *walk, double azimuth_deg, int *passes, struct error *err)
{
    *passes = 0;
    for (bool has = true; has; *passes += has)
        if (!session_has(walk->session, (struct take){.azimuth_deg = azimuth_deg, .pass = *passes + 1}, &has, err))
            return false;
    return true;
}

static bool record_pivot(struct walk_dialogue *walk, struct direction direction, int *passes, struct error *err)
{
    const struct attendant *attendant = walk->session->attendant;
    char question[200];
    snprintf(question, sizeof question,
             "Press Enter, go quietly to the spot %s (%g degrees), and talk from there. Or type 'skip':",
             direction.words, direction.azimuth_deg);
    for (bool stored = false, skipped = false; *passes < PIVOT_SECONDS; *passes += stored) {
        if (!stored && !ask(walk, question, &skipped, err))
            return false;
        if (skipped)
            return true;
        const struct take take = {.azimuth_deg = direction.azimuth_deg, .pass = *passes + 1};
        if (!store_speech(walk, take, PIVOT_PATIENCE_S, &stored, err))
            return false;
        if (!stored)
            attendant->tell("No speech was heard; talk louder, and see that the microphone is not muted");
    }
    attendant->tell("\aThat is enough from there");
    return true;
}

static bool record_pivots(struct walk_dialogue *walk, struct error *err)
{
    int passes[COUNT_OF(DIRECTIONS)];
    for (size_t i = 0; i < COUNT_OF(DIRECTIONS); i++) {
        if (!count_passes(walk, DIRECTIONS[i].azimuth_deg, &passes[i], err))
            return false;
        walk->pivot_takes += (size_t)passes[i];
    }
    const bool has_walked = walk->session->takes > walk->pivot_takes;
    if (!walk->session->takes)
        walk->session->attendant->tell(
            "Choose four spots 1 to 2 m from the microphone: in front of it, to its own left, behind it and to its "
            "right. Every angle is measured from these, so line them up well. Nobody else should talk meanwhile.");
    size_t pivots = walk->pivot_takes = 0;
    for (size_t i = 0; i < COUNT_OF(DIRECTIONS); i++) {
        if (!has_walked && passes[i] < PIVOT_SECONDS && !record_pivot(walk, DIRECTIONS[i], &passes[i], err))
            return false;
        pivots += walk->has_pivot[i] = passes[i];
        walk->pivot_takes += (size_t)passes[i];
    }
    return pivots >= FEWEST_PIVOTS || error_set(err, "a walk needs at least %d of the four spots", FEWEST_PIVOTS);
}

/* Nobody is sent to where a spot had to be skipped. */
static bool is_within_reach(const struct walk_dialogue *walk, size_t sector)
{
    const size_t per_quarter = WALK_SECTORS / COUNT_OF(DIRECTIONS);
    return walk->has_pivot[sector / per_quarter] &&
           walk->has_pivot[(sector + per_quarter - 1) / per_quarter % COUNT_OF(DIRECTIONS)];
}

static size_t walked_s(const struct walk_dialogue *walk)
{
    return walk->session->takes - walk->pivot_takes;
}

/* Returns whether no direction is thin. */
static bool tell_what_is_thin(const struct walk_dialogue *walk)
{
    const struct attendant *attendant = walk->session->attendant;
    size_t seconds[WALK_SECTORS];
    struct error too_early;
    if (!walk->count(walk->session->store, walk->array, seconds, &too_early)) {
        attendant->tell("%zu s of speech; too little to tell the directions apart yet", walked_s(walk));
        return false;
    }
    char thin[WALK_SECTORS * sizeof ", 330"] = "";
    for (size_t sector = 0; sector < WALK_SECTORS; sector++)
        if (seconds[sector] < (walk->array ? THIN_KNOWN_SECTOR_S : THIN_SECTOR_S) && is_within_reach(walk, sector))
            sprintf(thin + strlen(thin), "%s%zu", *thin ? ", " : "", sector * 360 / WALK_SECTORS);
    if (*thin)
        attendant->tell("%zu s of speech; still thin near %s degrees", walked_s(walk), thin);
    else
        attendant->tell("%zu s of speech; no direction is thin", walked_s(walk));
    return !*thin;
}

/* The pivots are enough to show a line. */
static const char *choose_route(const struct walk_dialogue *walk)
{
    size_t seconds[WALK_SECTORS];
    struct error too_early;
    if (!walk->count(walk->session->store, walk->array, seconds, &too_early) || seconds[WALK_SECTORS / 2] != SIZE_MAX)
        return "Now walk slowly round the microphone and keep talking, about a minute for each round.";
    return seconds[0] != SIZE_MAX
               ? "The capsules lie on a line, whose two sides sound alike, so only its front is calibrated. Now walk "
                 "slowly to and fro in front of it, from its left to its right, and keep talking."
               : "The capsules lie on a line, whose two sides sound alike, so only its left is calibrated. Now walk "
                 "slowly to and fro on its left, from the front to the back, and keep talking.";
}

static bool record_walk(struct walk_dialogue *walk, struct error *err)
{
    char question[300];
    snprintf(question, sizeof question,
             "%s To end early, be silent for a while. Press Enter to start:", choose_route(walk));
    bool skipped, talking = true, enough = false;
    if (!ask(walk, question, &skipped, err))
        return false;
    while (!skipped && talking && !enough && walked_s(walk) < LONGEST_WALK_S) {
        char name[32]; /* new even if clouds have been dropped, as takes never share a number */
        snprintf(name, sizeof name, "walk%05lld", (long long)walk->session->last_take_id + 1);
        if (!store_speech(walk, (struct take){.cloud = name, .azimuth_deg = NAN}, ENDING_SILENCE_S, &talking, err))
            return false;
        if (!talking || walked_s(walk) % LOOK_EVERY_S == 0)
            enough =
                tell_what_is_thin(walk) && walked_s(walk) >= (walk->array ? SHORTEST_KNOWN_WALK_S : SHORTEST_WALK_S);
    }
    walk->session->attendant->tell("\aThe walk has ended");
    return walked_s(walk) || error_set(err, "no speech was heard during the walk");
}

static bool note_time(void *context, const struct take *take, struct error *err)
{
    (void)err;
    ((struct walk_dialogue *)context)->time_s = take->start_s;
    return true;
}

static bool resume(struct walk_dialogue *walk, struct error *err)
{
    const struct session *session = walk->session;
    const struct channel_layout read = pcm_info(walk->mic)->layout, stored = session->layout;
    char texts[2][CHANNEL_TEXT_BYTES];
    if (read.offered != stored.offered || (walk->keep_all && read.kept != stored.kept))
        return error_set(err, "the walk that is unfinished holds %s, not %s; give its own --channel, or add --new",
                         channel_layout_text(stored, texts[0]), channel_layout_text(read, texts[1]));
    return takes_visit_ends(session->store, session->sweep_id, note_time, walk, err);
}

bool walk_run(struct pcm *mic, bool keep_all, struct session *session, const struct model *array, walk_counter *count,
              struct error *err)
{
    struct walk_dialogue walk = {mic,   keep_all, session,
                                 array, count,    .catcher = speech_catcher_create(mic, session->attendant, err)};
    const bool walked = walk.catcher && (!session->layout.offered || resume(&walk, err)) && record_pivots(&walk, err) &&
                        record_walk(&walk, err);
    speech_catcher_destroy(walk.catcher);
    return walked;
}
