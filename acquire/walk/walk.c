#include "acquire/walk/walk.h"

#include "core/cue.h"
#include "core/memory.h"
#include "core/vector.h"
#include "locate/activity.h"
#include "sound/resample.h"
#include "train/array/trainer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    BLOCKS = 20, /* in a second; a halt is looked for after each */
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
    struct session *session;
    const struct model *array;
    bool keep_all; /* of the channels that are read */
    struct pcm *mic;
    struct sound second;
    float *mixed; /* its channels' sum */
    struct resampler resampler;
    struct activity activity;
    struct pool pool;
    double time_s; /* at which the next second starts */
    size_t pivot_takes;
    bool has_pivot[COUNT_OF(DIRECTIONS)];
};

static bool open_microphone(struct walk_dialogue *walk, uint64_t channels, struct error *err)
{
    const char *name = walk->session->mic_name;
    const struct pcm_config config = {
        name, PCM_CAPTURE, CUE_RATE_HZ, .buffer_s = BUFFER_S, .several = true, .chosen = channels};
    if (!(walk->mic = pcm_open(&config, err)))
        return false;
    const struct pcm_info *info = pcm_info(walk->mic);
    if (info->channels == 1)
        return error_set(
            err, "a walk needs two or more channels, and microphone '%s' gives one; calibrate it with a sweep", name);
    if (!resampler_open(&walk->resampler, info->rate_hz, CUE_RATE_HZ, 1, (size_t)info->rate_hz, err) ||
        !activity_create(&walk->pool, &walk->activity, err))
        return false;
    activity_restart(&walk->activity);
    walk->second = (struct sound){NULL, (size_t)info->rate_hz, info->rate_hz, info->channels};
    walk->second.samples = POOL_NEW(&walk->pool, float, sound_sample_count(walk->second));
    walk->mixed = POOL_NEW(&walk->pool, float, walk->second.frames);
    return pool_ok(&walk->pool, err);
}

static enum pcm_result read_second(struct walk_dialogue *walk, struct error *err)
{
    const struct sound second = walk->second;
    enum pcm_result result = PCM_OK;
    for (size_t block = 0; block < BLOCKS && result == PCM_OK; block++) {
        const size_t start = second.frames * block / BLOCKS, end = second.frames * (block + 1) / BLOCKS;
        result = attendant_lets_go_on(walk->session->attendant, err)
                     ? pcm_read(walk->mic, second.samples + start * (size_t)second.channels, end - start, err)
                     : PCM_LOST;
    }
    return result == PCM_OK && !pcm_confirm_source(walk->mic, err) ? PCM_LOST : result;
}

/* A second with a gap in it, or rotated channels, has no speech. */
static bool hear_second(struct walk_dialogue *walk, bool *has_speech, struct error *err)
{
    const size_t frames = walk->second.frames, channels = (size_t)walk->second.channels;
    const enum pcm_result result = read_second(walk, err);
    *has_speech = false;
    if (result != PCM_OK)
        return result == PCM_GAP;
    for (size_t n = 0; n < frames; n++)
        walk->mixed[n] = vector_sum(walk->second.samples + n * channels, channels);
    struct sound heard;
    if (!resampler_convert(&walk->resampler, walk->mixed, frames, &heard, err))
        return false;
    activity_hear(&walk->activity, heard.samples, heard.frames);
    *has_speech =
        pcm_undo_rotation(walk->mic) && activity_kind(&walk->activity, 1, (double[SOURCE_KINDS]){0}) == KIND_SPEECH;
    return true;
}

static bool settle_layout(const struct walk_dialogue *walk, struct channel_layout *layout, struct error *err)
{
    const struct channel_layout read = pcm_info(walk->mic)->layout;
    char text[CHANNEL_TEXT_BYTES];
    *layout = walk->session->layout;
    if (layout->offered)
        return true;
    *layout = walk->keep_all ? read : channel_layout_part(read, channel_live_layout(walk->second).kept);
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
    *stored = false;
    for (int waited_s = 0; !*stored && waited_s < patience_s; waited_s++) {
        take.start_s = walk->time_s++;
        if (!hear_second(walk, stored, err))
            return false;
    }
    if (!*stored)
        return true;
    if (!settle_layout(walk, &take.layout, err))
        return false;
    const uint64_t places = channel_layout_places(pcm_info(walk->mic)->layout, take.layout.kept);
    take.kind = TAKE_SLICE;
    take.sound = sound_keep_channels(walk->second, places, walk->second.samples);
    return session_add(walk->session, take, err);
}

/* What the microphone hears while a question is open is thrown away. */
static bool await_answer(struct walk_dialogue *walk, bool *skipped, struct error *err)
{
    pcm_stop(walk->mic);
    walk->time_s += UNTIMED_PAUSE_S;
    const char *answer = walk->session->attendant->hear(err);
    *skipped = answer && strcasecmp(answer, "skip") == 0;
    return answer;
}

static bool record_pivot(struct walk_dialogue *walk, struct direction direction, int *passes, struct error *err)
{
    const struct attendant *attendant = walk->session->attendant;
    for (bool stored = false, skipped = false; *passes < PIVOT_SECONDS; *passes += stored) {
        if (!stored)
            attendant->tell("Press Enter, go quietly to the spot %s (%g degrees), and talk from there. Or type 'skip':",
                            direction.words, direction.azimuth_deg);
        if (!stored && !await_answer(walk, &skipped, err))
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
        struct take next = {.azimuth_deg = DIRECTIONS[i].azimuth_deg};
        if (!session_next_pass(walk->session, &next, err))
            return false;
        passes[i] = next.pass - 1;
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
    const size_t per_quarter = WALK_COVERAGE_SECTORS / COUNT_OF(DIRECTIONS);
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
    size_t seconds[WALK_COVERAGE_SECTORS];
    struct error too_early;
    if (!walk_coverage(walk->session->store, walk->array, seconds, &too_early)) {
        attendant->tell("%zu s of speech; too little to tell the directions apart yet", walked_s(walk));
        return false;
    }
    char thin[WALK_COVERAGE_SECTORS * sizeof ", 330"] = "";
    for (size_t sector = 0; sector < WALK_COVERAGE_SECTORS; sector++)
        if (seconds[sector] < (walk->array ? THIN_KNOWN_SECTOR_S : THIN_SECTOR_S) && is_within_reach(walk, sector))
            sprintf(thin + strlen(thin), "%s%zu", *thin ? ", " : "", sector * 360 / WALK_COVERAGE_SECTORS);
    if (*thin)
        attendant->tell("%zu s of speech; still thin near %s degrees", walked_s(walk), thin);
    else
        attendant->tell("%zu s of speech; no direction is thin", walked_s(walk));
    return !*thin;
}

/* The pivots are enough to show a line. */
static const char *choose_route(const struct walk_dialogue *walk)
{
    size_t seconds[WALK_COVERAGE_SECTORS];
    struct error too_early;
    if (!walk_coverage(walk->session->store, walk->array, seconds, &too_early) ||
        seconds[WALK_COVERAGE_SECTORS / 2] != SIZE_MAX)
        return "Now walk slowly round the microphone and keep talking, about a minute for each round.";
    return seconds[0] != SIZE_MAX
               ? "The capsules lie on a line, whose two sides sound alike, so only its front is calibrated. Now walk "
                 "slowly to and fro in front of it, from its left to its right, and keep talking."
               : "The capsules lie on a line, whose two sides sound alike, so only its left is calibrated. Now walk "
                 "slowly to and fro on its left, from the front to the back, and keep talking.";
}

static bool record_walk(struct walk_dialogue *walk, struct error *err)
{
    walk->session->attendant->tell("%s To end early, be silent for a while. Press Enter to start:", choose_route(walk));
    bool skipped, talking = true, enough = false;
    if (!await_answer(walk, &skipped, err))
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

bool walk_run(uint64_t channels, struct session *session, const struct model *array, struct error *err)
{
    struct walk_dialogue walk = {session, array, .keep_all = channels};
    const bool walked = open_microphone(&walk, channels, err) && session_begin(session, pcm_info(walk.mic), err) &&
                        (!session->layout.offered || resume(&walk, err)) && record_pivots(&walk, err) &&
                        record_walk(&walk, err);
    resampler_close(&walk.resampler);
    pool_release(&walk.pool);
    pcm_close(walk.mic);
    return walked;
}
