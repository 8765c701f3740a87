#include "locate/attention.h"

#include "core/cue.h"

#include <math.h>

#define STEP_S ((double)CUE_STEP_FRAMES / CUE_RATE_HZ)
#define SPEAKING_PROBABILITY 0.6
#define CLAIM_S 0.1 /* of speech, with which someone takes the floor */
#define CLAIM_LOG_ODDS 7
#define LATELY_S 1.5
#define MOST_DOUBT_S 0.8 /* that is added to this for a source which has been something else until now */
#define PAUSE_S 0.25     /* of the talker's, in which someone else may take the floor */
#define TURN_GAP_S 3.0   /* a longer pause ends a turn */
#define RUN_ON_S 2.5     /* into someone's turn, after which a newcomer may break in */
#define BREAK_IN_S 0.25  /* of speech, which is more than a word thrown in */
#define OVERLAP_MEMORY_S 20.0
#define PATIENCE 2.0           /* for each second that a voice has talked over the talker, it waits so much longer */
#define LONGEST_WAIT_S 10.0    /* of a voice that was running on before the talker came */
#define PEER_WAIT_S 1.0        /* of any other */
#define LONGEST_SILENCE_S 60.0 /* after which there is nobody to face */

const struct track *attention_talker(const struct attention *attention, const struct tracker *tracker)
{
    for (const struct track *track = tracker->tracks; attention->talker && track < tracker->tracks + MOST_TRACKS;
         track++)
        if (track->serial == attention->talker)
            return track;
    return NULL;
}

bool attention_is_speaking(const struct attention *attention, const struct tracker *tracker, const struct track *track)
{
    return attention->speakers[track - tracker->tracks].is_speaking;
}

static const struct speaker *talking_speaker(const struct attention *attention, const struct tracker *tracker)
{
    const struct track *talker = attention_talker(attention, tracker);
    return talker ? &attention->speakers[talker - tracker->tracks] : NULL;
}

/* Someone who has only thrown in a word does not keep the floor for long. */
static bool floor_is_open(const struct speaker *talker, const struct speaker *other, double now_s)
{
    if (!talker)
        return true;
    const double wait_s = fmin(PATIENCE * fmin(other->overlap_s, talker->turn_s + CLAIM_S * 5),
                               talker->began_s > other->began_s + RUN_ON_S ? LONGEST_WAIT_S : PEER_WAIT_S);
    const bool has_overlapped = other->overlap_s > BREAK_IN_S;
    return now_s - talker->spoke_s > (has_overlapped ? PAUSE_S + wait_s : STEP_S / 2) ||
           (other->began_s > talker->began_s + RUN_ON_S && other->turn_s >= BREAK_IN_S);
}

bool attention_is_open_to(const struct attention *attention, const struct tracker *tracker, const struct track *track,
                          double now_s)
{
    const struct speaker *speaker = &attention->speakers[track - tracker->tracks];
    return track->serial == attention->talker ||
           floor_is_open(talking_speaker(attention, tracker),
                         speaker->serial == track->serial ? speaker : &(struct speaker){0}, now_s);
}

static void listen(struct speaker *speaker, const struct track *track, double now_s)
{
    if (speaker->serial != track->serial)
        *speaker = (struct speaker){track->serial, .spoke_s = -INFINITY};
    speaker->is_speaking = track_is_sounding(track, now_s) && track->speech > SPEAKING_PROBABILITY;
    speaker->lately_s = speaker->lately_s * (1 - STEP_S / LATELY_S) + STEP_S * speaker->is_speaking;
    speaker->overlap_s *= 1 - STEP_S / OVERLAP_MEMORY_S;
    if (!speaker->is_speaking)
        return;
    if (now_s - speaker->spoke_s > TURN_GAP_S) {
        speaker->began_s = now_s;
        speaker->turn_s = 0;
    }
    speaker->turn_s += STEP_S;
    speaker->spoke_s = now_s;
}

/* A talker counts as speaking for a while after their last word, when a quick answer has begun already. So it was an
 * overlap only if they are heard again. */
static void count_overlap(struct speaker *speaker, bool talker_speaks, bool talker_is_heard)
{
    speaker->unproven_s = talker_speaks ? speaker->unproven_s + STEP_S * speaker->is_speaking : 0;
    if (!talker_is_heard)
        return;
    speaker->overlap_s += speaker->unproven_s;
    speaker->unproven_s = 0;
}

static bool claims_floor(const struct speaker *speaker, const struct track *track)
{
    const double otherwise_s = track->kind_s[KIND_TRANSIENT] + track->kind_s[KIND_STEADY] - track->kind_s[KIND_SPEECH];
    return speaker->is_speaking && track->log_odds > CLAIM_LOG_ODDS &&
           speaker->lately_s >= CLAIM_S + fmin(fmax(otherwise_s - BREAK_IN_S, 0) / 2, MOST_DOUBT_S);
}

void attention_update(struct attention *attention, const struct tracker *tracker, uint32_t eligible, double now_s)
{
    for (size_t i = 0; i < MOST_TRACKS; i++)
        listen(&attention->speakers[i], &tracker->tracks[i], now_s);
    const struct track *faced = attention_talker(attention, tracker);
    struct speaker *talker = faced ? &attention->speakers[faced - tracker->tracks] : NULL, *next = NULL;
    const bool was_mistaken =
        talker && !talker->is_speaking && track_kind(faced) != KIND_SPEECH && talker->turn_s < RUN_ON_S;
    if (talker && (was_mistaken || now_s - talker->spoke_s > LONGEST_SILENCE_S ||
                   !(eligible >> (talker - attention->speakers) & 1)))
        talker = NULL;
    for (size_t i = 0; i < MOST_TRACKS; i++) {
        struct speaker *speaker = &attention->speakers[i];
        if (speaker == talker || !(eligible >> i & 1))
            continue;
        count_overlap(speaker, talker && talker->is_speaking, talker && faced->heard_s == now_s);
        if (claims_floor(speaker, &tracker->tracks[i]) && floor_is_open(talker, speaker, now_s) &&
            (!next || speaker->overlap_s < next->overlap_s))
            next = speaker;
    }
    if (next && talker && talker->is_speaking)
        talker->overlap_s += talker->turn_s / 4; /* it is talking over the newcomer, and must not take the floor back */
    attention->talker = next ? next->serial : talker ? talker->serial : 0;
}
