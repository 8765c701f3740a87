#include "locate/voices.h"

#include "core/angle.h"
#include "core/signal/framer.h"
#include "core/signal/stft.h"
#include "core/suppress/stream.h"

#include <stdlib.h>

/* The classifier and the suppressor want short windows. These are cut from the middle of a long one, before it is added
 * to the next, which costs no further delay. */
enum {
    SHORT_FRAMES = 2 * (KIND_BINS - 1),
    SHORT_HOP_FRAMES = SHORT_FRAMES / 4,
    NEWEST_SHORT_START = VOICE_WINDOW_FRAMES - SHORT_FRAMES - SHORT_HOP_FRAMES,
    CLASSES = BEAMFORMER_SOURCES + 1,
};

#define HOP_S ((double)VOICE_HOP_FRAMES / CUE_RATE_HZ)
#define FIRST_LOG_ODDS (-3.5) /* of a track that is given a beam on trial */
#define POWER_MEMORY_S 0.25
#define QUIET_SHARE 0.1 /* of the loudest beam's mean power over that time */
#define KIND_MEMORY_S 30.0
#define SUPPRESSION_DB 30
#define RINGING_S 1.0 /* after its last fix, in which a source may still be sounding */
#define FADE_S 0.05
/* A first word lies in the background until its source has a beam. It has all its reverberation there, and would be
 * louder than the words that follow. */
#define BACKGROUND_GAIN 0.5F
#define UNSURE_S 0.4 /* of sounding, before which a source may yet turn out to be speech */

struct beam {
    uint32_t serial; /* of its track, or 0 */
    size_t place;    /* of that in the tracker */
    struct kind_classifier classifier;
    float power, newest_power; /* summed over POWER_MEMORY_S, and of one window */
    float gain, wanted_gain;   /* in the talker's sound */
    float window[VOICE_WINDOW_FRAMES], sum[VOICE_WINDOW_FRAMES];
};

struct voices {
    struct pool pool;
    bool audible, has_array;
    struct beamformer *beamformer;
    struct stft *long_stft, *short_stft;
    struct stream *suppressor;
    float taper[VOICE_WINDOW_FRAMES]; /* that a window has once it has been through both transforms */
    struct beam beams[CLASSES];
    float talker_sum[SHORT_FRAMES];
    float mono[VOICE_WINDOW_FRAMES];
    struct voice_hop hop;
};

struct voices *voices_create(const struct array_model *array, bool audible, struct error *err)
{
    struct voices *voices = NEW(struct voices, 1, err);
    if (!voices)
        return NULL;
    voices->audible = audible;
    const struct stream_config suppressing = {CUE_RATE_HZ, {.depth_db = SUPPRESSION_DB}, .examples = NULL};
    voices->long_stft =
        stft_new(&voices->pool, (struct stft_config){VOICE_WINDOW_FRAMES, VOICE_HOP_FRAMES, STFT_ROOT_HANN});
    voices->short_stft = stft_new(&voices->pool, (struct stft_config){SHORT_FRAMES, SHORT_HOP_FRAMES, STFT_HANN});
    if (!pool_ok(&voices->pool, err) ||
        (array && !(voices->beamformer = beamformer_create(&voices->pool, array, audible, err))) ||
        (audible && !(voices->suppressor = stream_create(&suppressing, err)))) {
        voices_destroy(voices);
        return NULL;
    }
    for (size_t n = 0; n < VOICE_WINDOW_FRAMES; n++)
        voices->mono[n] = 1;
    stft_add_inverse(voices->long_stft, stft_forward(voices->long_stft, voices->mono), voices->taper);
    return voices;
}

void voices_destroy(struct voices *voices)
{
    if (!voices)
        return;
    stream_destroy(voices->suppressor);
    pool_release(&voices->pool);
    free(voices);
}

void voices_restart(struct voices *voices, uint32_t capsules)
{
    voices->has_array = capsules;
    if (capsules)
        beamformer_restart(voices->beamformer, capsules);
    memset(voices->beams, 0, sizeof voices->beams);
    memset(voices->mono, 0, sizeof voices->mono);
    memset(voices->talker_sum, 0, sizeof voices->talker_sum);
    voices->beams[BEAMFORMER_BACKGROUND].wanted_gain = BACKGROUND_GAIN;
}

/* Sources that sound come first, and believed ones before those on trial. */
static double claim_of(const struct track *track, const struct attention *attention, double now_s)
{
    if (!track->serial || (!track->id && track->log_odds < FIRST_LOG_ODDS))
        return 0;
    const double claim = track->serial == attention->talker ? 8 : track->id ? 4 : 1;
    return claim / (1 + fmax(now_s - track->sounding_until_s, 0));
}

static struct beam *beam_of(struct voices *voices, uint32_t serial)
{
    for (struct beam *beam = voices->beams; beam < voices->beams + BEAMFORMER_SOURCES; beam++)
        if (beam->serial == serial)
            return beam;
    return NULL;
}

/* Returns a mask of the beams that have a new track. */
static uint32_t assign_beams(struct voices *voices, const struct tracker *tracker, const struct attention *attention,
                             double now_s)
{
    double claims[BEAMFORMER_SOURCES];
    uint32_t renewed = 0;
    for (size_t k = 0; k < BEAMFORMER_SOURCES; k++) {
        struct beam *beam = &voices->beams[k];
        const struct track *track = &tracker->tracks[beam->place];
        claims[k] = beam->serial && track->serial == beam->serial ? claim_of(track, attention, now_s) : 0;
        if (beam->serial && claims[k] == 0 && voices->has_array)
            beamformer_remove(voices->beamformer, k);
        beam->serial = claims[k] > 0 ? beam->serial : 0;
    }
    for (size_t place = 0; place < MOST_TRACKS; place++) {
        const struct track *track = &tracker->tracks[place];
        const double claim = claim_of(track, attention, now_s);
        size_t weakest = 0;
        for (size_t k = 1; k < BEAMFORMER_SOURCES; k++)
            weakest = claims[k] < claims[weakest] ? k : weakest;
        if (claim <= claims[weakest] || !track_is_sounding(track, now_s) || beam_of(voices, track->serial))
            continue;
        voices->beams[weakest] = (struct beam){track->serial, .place = place};
        claims[weakest] = claim;
        renewed |= 1U << weakest;
    }
    return renewed;
}

static void aim(struct voices *voices, size_t k, const struct track *track, double yaw_deg, double now_s, bool is_new)
{
    const double azimuth_deg =
        motion_predict_mean(&track->motion, now_s).azimuth_deg - (track->on_device ? 0 : yaw_deg);
    const double level = isnan(track->traits.level_part) ? 1 : track->traits.level_part;
    const float s[3] = {(float)(level * cos(azimuth_deg * RAD_PER_DEG)),
                        (float)(level * sin(azimuth_deg * RAD_PER_DEG)),
                        isnan(track->traits.up_part) ? 0 : (float)track->traits.up_part};
    beamformer_place(voices->beamformer, k, s, is_new);
}

/* A talker counts as speaking for a while after their last word, and a quick answer would lose its first. So when
 * their beam falls quiet, the floor is judged as if they had been silent for a step. */
static double quiet_for_s(struct voices *voices, const struct track *talker)
{
    const struct beam *beam = talker ? beam_of(voices, talker->serial) : NULL;
    float loudest = 0;
    for (size_t k = 0; k < BEAMFORMER_SOURCES; k++)
        loudest = larger(voices->beams[k].serial ? voices->beams[k].power : 0, loudest);
    const bool is_quiet = beam && beam->newest_power < QUIET_SHARE * loudest * HOP_S / POWER_MEMORY_S;
    return is_quiet ? (double)CUE_STEP_FRAMES / CUE_RATE_HZ : 0;
}

void voices_follow(struct voices *voices, const struct tracker *tracker, const struct attention *attention,
                   uint32_t audible_tracks, double yaw_deg, double now_s)
{
    const uint32_t renewed = assign_beams(voices, tracker, attention, now_s);
    const struct track *talker = attention_talker(attention, tracker);
    const double quiet_s = quiet_for_s(voices, talker);
    const bool is_awaited = !talker || !track_is_sounding(talker, now_s);
    for (size_t k = 0; k < BEAMFORMER_SOURCES; k++) {
        struct beam *beam = &voices->beams[k];
        const struct track *track = &tracker->tracks[beam->place];
        beam->wanted_gain = 0;
        if (!beam->serial)
            continue;
        if (voices->has_array)
            aim(voices, k, track, yaw_deg, now_s, renewed >> k & 1);
        const bool may_be_speech =
            track_kind(track) == KIND_SPEECH ||
            (!track_is_steady(track) && track->kind_s[KIND_TRANSIENT] + track->kind_s[KIND_STEADY] < UNSURE_S);
        beam->wanted_gain = track == talker || (may_be_speech && (!track->id || audible_tracks >> beam->place & 1) &&
                                                attention_is_open_to(attention, tracker, track, now_s + quiet_s));
    }
    voices->beams[BEAMFORMER_BACKGROUND].wanted_gain = is_awaited ? BACKGROUND_GAIN : 0;
}

/* One of the short windows within a long one. */
VECTORISED static const float complex *short_spectrum(struct voices *voices, const float *window, size_t start)
{
    float samples[SHORT_FRAMES];
    for (size_t n = 0; n < SHORT_FRAMES; n++)
        samples[n] = window[start + n] / voices->taper[start + n];
    return stft_forward(voices->short_stft, samples);
}

static void classify(struct voices *voices, struct beam *beam, size_t start, struct track *track, double now_s,
                     bool whole)
{
    const float *parts = (const float *)short_spectrum(voices, beam->window, start);
    float power[KIND_BINS], probability[SOURCE_KINDS];
    for (size_t k = 0; k < KIND_BINS; k++)
        power[k] = parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1];
    kind_classify(&beam->classifier, power, probability);
    /* The beam of a steady source has some of a talker's sound too, but the onsets of that come from elsewhere. */
    const float steady = (float)track_steady_probability(track);
    vector_scale(probability, 1 - steady, SOURCE_KINDS);
    probability[KIND_STEADY] += steady;
    track->speech = probability[KIND_SPEECH];
    for (size_t kind = 0; kind < SOURCE_KINDS && track_is_sounding(track, now_s); kind++)
        track->kind_s[kind] += HOP_S * (probability[kind] - (whole ? 0 : track->kind_s[kind] / KIND_MEMORY_S));
}

/* Completes a hop of a sum of windows, and makes room for the next. */
static void take_hop(float *sum, size_t window_frames, size_t hop_frames, float *hop)
{
    memcpy(hop, sum, hop_frames * sizeof *hop);
    slide(sum, window_frames, hop_frames);
}

/* The short windows start a hop into the long one, and the suppressor's delay is that hop. */
static void clean_talker(struct voices *voices, const float *window)
{
    for (size_t hop = 0; hop < VOICE_HOP_FRAMES / SHORT_HOP_FRAMES; hop++) {
        const size_t start = NEWEST_SHORT_START - (1 - hop) * SHORT_HOP_FRAMES;
        float complex spectrum[KIND_BINS];
        stream_process_spectrum(voices->suppressor, short_spectrum(voices, window, start), spectrum);
        stft_add_inverse(voices->short_stft, spectrum, voices->talker_sum);
        take_hop(voices->talker_sum, SHORT_FRAMES, SHORT_HOP_FRAMES, voices->hop.talker + hop * SHORT_HOP_FRAMES);
    }
}

static void hear_array(struct voices *voices, const float *samples, struct tracker *tracker, double now_s,
                       float *talker)
{
    float total = 1e-20F;
    const size_t hops = voices->audible ? 1 : 2;
    if (!beamformer_hear(voices->beamformer, samples))
        return;
    for (size_t k = 0; k < CLASSES; k++) {
        struct beam *beam = &voices->beams[k];
        struct track *track = &tracker->tracks[beam->place];
        if (!beam->serial && k != BEAMFORMER_BACKGROUND)
            continue;
        const float complex *spectrum = beamformer_spectrum(voices->beamformer, k);
        beam->newest_power = vector_dot((const float *)spectrum, (const float *)spectrum, 2 * VOICE_BINS);
        beam->power = beam->power * (tracker->whole ? 1 : (float)(1 - (double)hops * HOP_S / POWER_MEMORY_S)) +
                      beam->newest_power;
        total += beam->power;
        const bool is_heard = beam->serial == track->serial && beam->serial && now_s - track->heard_s < RINGING_S;
        if (!is_heard && !voices->audible)
            continue;
        memset(beam->window, 0, sizeof beam->window);
        stft_add_inverse(voices->long_stft, spectrum, beam->window);
        for (size_t age = hops; is_heard && age-- > 0;)
            classify(voices, beam, NEWEST_SHORT_START - age * VOICE_HOP_FRAMES, track, now_s, tracker->whole);
        if (!voices->audible)
            continue;
        beam->gain += smaller(larger(beam->wanted_gain - beam->gain, -HOP_S / FADE_S), 1);
        vector_add(talker, beam->gain, beam->window, VOICE_WINDOW_FRAMES);
    }
    for (size_t place = 0; place < MOST_TRACKS && !tracker->whole; place++)
        tracker->tracks[place].power_share = 0;
    for (const struct beam *beam = voices->beams; beam < voices->beams + BEAMFORMER_SOURCES; beam++)
        if (beam->serial && beam->serial == tracker->tracks[beam->place].serial)
            tracker->tracks[beam->place].power_share = beam->power / total;
}

/* One microphone cannot part its sources, so each has the cleaned sound while it is heard. */
static void hear_mono(struct voices *voices, const float *samples, float *talker)
{
    memmove(voices->mono, voices->mono + VOICE_HOP_FRAMES, VOICE_LAG_FRAMES * sizeof *samples);
    memcpy(voices->mono + VOICE_LAG_FRAMES, samples, VOICE_HOP_FRAMES * sizeof *samples);
    for (size_t n = 0; n < VOICE_WINDOW_FRAMES; n++)
        talker[n] = voices->mono[n] * voices->taper[n];
}

const struct voice_hop *voices_hear(struct voices *voices, const float *samples, struct tracker *tracker, double now_s)
{
    float talker[VOICE_WINDOW_FRAMES] = {0};
    if (voices->has_array)
        hear_array(voices, samples, tracker, now_s, talker);
    else if (voices->audible)
        hear_mono(voices, samples, talker);
    if (!voices->audible)
        return NULL;
    clean_talker(voices, talker);
    for (size_t k = 0; k < BEAMFORMER_SOURCES; k++) {
        struct beam *beam = &voices->beams[k];
        const struct track *track = &tracker->tracks[beam->place];
        struct voice_of_source *voice = &voices->hop.sources[k];
        voice->serial = beam->serial == track->serial ? beam->serial : 0;
        voice->id = voice->serial ? track->id : 0;
        if (voices->has_array) {
            vector_add(beam->sum, 1, beam->window, VOICE_WINDOW_FRAMES);
            take_hop(beam->sum, VOICE_WINDOW_FRAMES, VOICE_HOP_FRAMES, voice->samples);
        } else {
            const float gain = beam->gain;
            beam->gain = now_s - track->heard_s < RINGING_S;
            for (size_t n = 0; n < VOICE_HOP_FRAMES; n++)
                voice->samples[n] = voices->hop.talker[n] * (gain + (beam->gain - gain) * (float)n / VOICE_HOP_FRAMES);
        }
    }
    return &voices->hop;
}
