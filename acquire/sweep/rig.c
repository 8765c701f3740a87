#include "acquire/sweep/rig.h"

#include "core/memory.h"
#include "sound/resample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SILENCE_FRAMES = 1024, BACKGROUND_FRAMES = 3200, QUIET_FRAMES = 4000, MOST_CLIPPED = 2 };
enum { UNSEEN_FRAMES = 768 }; /* at either end of a stretch, where no window of the gauge has its middle */

static const double BLOCK_S = 0.02;
static const double USUAL_LATENCY_S = 0.1, LATEST_S = (double)PROBE_LATEST_FRAMES / PROBE_RATE_HZ;
static const double QUIET_S = (double)QUIET_FRAMES / PROBE_RATE_HZ;
static const float CLIPPED = 0.999F;

enum { TRIES = 3 };

struct recorder {
    struct recorder_config config;
    struct pcm *mic, *speaker;
    struct probe *probe;
    struct gauge *gauge;
    size_t probe_frames;        /* at PROBE_RATE_HZ */
    struct sound played;        /* the probe at the loudspeaker's rate */
    size_t lead_frames, queued; /* the silence before it, and all that the loudspeaker has been given */
    struct sound heard;         /* from QUIET_S before the probe is due */
    struct sound analysed;      /* the same at PROBE_RATE_HZ */
    float *reference;           /* one channel of that */
    uint64_t kept;              /* of heard's channels; 0 until the first good take has settled it */
    bool on_board_clock;        /* the probe is played as fast as a board's own clock is said to run */
    bool has_taken;
    bool single; /* it is to settle on the first that hears */
};

static size_t frames_in(double seconds, int rate_hz)
{
    return (size_t)lround(seconds * rate_hz);
}

static double probe_seconds(size_t frames)
{
    return (double)frames / PROBE_RATE_HZ;
}

struct pcm *recorder_open_device(const char *name, enum pcm_direction direction, uint64_t channels, struct error *err)
{
    return pcm_open(
        &(struct pcm_config){name, direction, PROBE_RATE_HZ, .several = direction == PCM_CAPTURE, .chosen = channels},
        err);
}

struct recorder *recorder_create(const struct recorder_config *config, struct pcm *mic, struct pcm *speaker,
                                 struct error *err)
{
    struct recorder *recorder = NEW(struct recorder, 1, err);
    if (!recorder)
        return NULL;
    *recorder = (struct recorder){.config = *config, .mic = mic, .speaker = speaker};
    recorder->config.settle_s = fmax(config->settle_s, QUIET_S);
    recorder->lead_frames = frames_in(recorder->config.settle_s, pcm_info(speaker)->rate_hz);
    const double longest_s =
        QUIET_S + LATEST_S + probe_seconds(PROBE_FILL_FRAMES + PROBE_TAIL_FRAMES) + config->seconds + 2 * BLOCK_S;
    recorder->heard.rate_hz = pcm_info(mic)->rate_hz;
    recorder->heard.channels = pcm_info(mic)->channels;
    recorder->heard.samples =
        NEW(float, frames_in(longest_s, recorder->heard.rate_hz) * (size_t)recorder->heard.channels, err);
    recorder->reference = NEW(float, frames_in(longest_s + BLOCK_S, PROBE_RATE_HZ), err);
    recorder->kept = config->channels ? channel_layout_all(recorder->heard.channels).kept : 0;
    recorder->probe = probe_create(config->seconds, err);
    recorder->gauge = gauge_create(err);
    if (recorder->heard.samples && recorder->reference && recorder->probe && recorder->gauge)
        return recorder;
    recorder_destroy(recorder);
    return NULL;
}

bool recorder_keep_to(struct recorder *recorder, struct channel_layout layout, struct error *err)
{
    const struct channel_layout read = pcm_info(recorder->mic)->layout;
    const bool same_device = read.offered == layout.offered, free_choice = !recorder->config.channels;
    recorder->single = channel_layout_count(layout) == 1;
    if (same_device && free_choice)
        recorder->kept = layout.kept;
    char texts[2][CHANNEL_TEXT_BYTES];
    return (free_choice ? same_device || recorder->single : channel_layouts_agree(read, layout)) ||
           error_set(err, "it holds %s, not %s", channel_layout_text(layout, texts[0]),
                     channel_layout_text(read, texts[1]));
}

static enum take_verdict verdict_of(enum pcm_result result)
{
    return result == PCM_OK ? TAKE_GOOD : result == PCM_GAP ? TAKE_FLAWED : TAKE_FAILED;
}

/* Fills the loudspeaker's buffer from silence, the probe, and silence without end. */
static enum pcm_result keep_playing(struct recorder *recorder, struct error *err)
{
    static const float silence[SILENCE_FRAMES];
    const size_t start = recorder->lead_frames, end = start + recorder->played.frames;
    enum pcm_result result = PCM_OK;
    for (size_t room = pcm_ready_frames(recorder->speaker), count; room && result == PCM_OK; room -= count) {
        const size_t at = recorder->queued;
        const bool sounding = at >= start && at < end;
        count = MIN(room, sounding ? end - at : at < start ? MIN(start - at, SILENCE_FRAMES) : SILENCE_FRAMES);
        result = pcm_write(recorder->speaker, sounding ? recorder->played.samples + (at - start) : silence, count, err);
        recorder->queued += count;
    }
    return result;
}

/* Plays and records until heard is that long. A block is read before the first is played, so no sound comes early. */
static enum take_verdict listen_until(struct recorder *recorder, double seconds, struct error *err)
{
    struct sound *heard = &recorder->heard;
    enum pcm_result result = PCM_OK;
    for (size_t wanted = frames_in(seconds, heard->rate_hz); heard->frames < wanted && result == PCM_OK;) {
        if (!attendant_lets_go_on(recorder->config.attendant, err))
            return TAKE_FAILED;
        const size_t count = MIN(wanted - heard->frames, frames_in(BLOCK_S, heard->rate_hz));
        result = pcm_read(recorder->mic, heard->samples + sound_sample_count(*heard), count, err);
        heard->frames += count;
        result = result == PCM_OK ? keep_playing(recorder, err) : result;
    }
    return verdict_of(result);
}

static enum take_verdict settle(struct recorder *recorder, struct error *err)
{
    enum take_verdict verdict = TAKE_GOOD;
    recorder->heard.frames = recorder->queued = 0;
    double left_s = recorder->config.settle_s - QUIET_S;
    while (left_s > 0 && verdict == TAKE_GOOD) {
        verdict = listen_until(recorder, fmin(left_s, LATEST_S), err);
        recorder->heard.frames = 0;
        left_s -= LATEST_S;
    }
    return verdict;
}

/* Listens for as long as the probe takes at the given latency, and converts all that has been heard. */
static enum take_verdict hear(struct recorder *recorder, double latency_s, struct error *err)
{
    const size_t before = recorder->heard.frames;
    const enum take_verdict verdict =
        listen_until(recorder, QUIET_S + latency_s + probe_seconds(recorder->probe_frames), err);
    if (verdict != TAKE_GOOD || recorder->heard.frames == before)
        return verdict;
    free(recorder->analysed.samples);
    recorder->analysed.samples = NULL;
    return resample(recorder->heard, PROBE_RATE_HZ, &recorder->analysed, err) ? TAKE_GOOD : TAKE_FAILED;
}

static bool find(struct recorder *recorder, struct channel_survey *survey)
{
    *survey =
        channel_survey_make(recorder->probe, recorder->analysed, QUIET_FRAMES, recorder->kept, recorder->reference);
    const uint64_t first = survey->hearing & -survey->hearing;
    if (recorder->single && survey->hearing != first)
        *survey = channel_survey_make(recorder->probe, recorder->analysed, QUIET_FRAMES, first, recorder->reference);
    return survey->hearing;
}

/* Records no longer than the latency makes necessary. */
static enum take_verdict capture(struct recorder *recorder, struct channel_survey *survey, struct error *err)
{
    enum take_verdict verdict = settle(recorder, err);
    verdict = verdict == TAKE_GOOD ? hear(recorder, USUAL_LATENCY_S, err) : verdict;
    if (verdict == TAKE_GOOD && !find(recorder, survey))
        verdict = hear(recorder, LATEST_S, err);
    if (verdict == TAKE_GOOD && (survey->hearing || find(recorder, survey)))
        verdict = hear(recorder, probe_seconds(survey->arrival) + BLOCK_S, err);
    if (verdict == TAKE_GOOD)
        sound_keep_channels(recorder->analysed, UINT64_C(1) << survey->reference, recorder->reference);
    return verdict;
}

/* The first channel that does, or -1. */
static int find_clipping(struct sound sound)
{
    for (int channel = 0; channel < sound.channels; channel++) {
        size_t count = 0;
        for (size_t i = (size_t)channel; i < sound_sample_count(sound); i += (size_t)sound.channels)
            count += fabsf(sound.samples[i]) >= CLIPPED;
        if (count > MOST_CLIPPED)
            return channel;
    }
    return -1;
}

/* Some drivers fill in for a lost packet with zeros, or with the last sample. A packet is a millisecond. */
static bool stalls(struct sound sound)
{
    const size_t packet = MAX(frames_in(0.001, sound.rate_hz), 16);
    const size_t channels = (size_t)sound.channels;
    size_t run = 1;
    for (size_t i = channels; i < sound_sample_count(sound) && run < packet; i += channels)
        run = memcmp(sound.samples + i, sound.samples + i - channels, channels * sizeof(float)) == 0 ? run + 1 : 1;
    return run == packet;
}

static uint64_t choose_channels(const struct recorder *recorder, struct sound steady,
                                const struct channel_survey *survey)
{
    const uint64_t distinct = survey->hearing & channel_live_layout(steady).kept;
    return recorder->kept ? recorder->kept : distinct ? distinct : survey->hearing;
}

/* Cuts the take out of what was heard, in place, and returns which of its channels it has. */
static uint64_t cut(struct recorder *recorder, struct recording *recording)
{
    struct sound steady = recorder->heard;
    const size_t start = QUIET_FRAMES + recording->survey.arrival + PROBE_FILL_FRAMES;
    steady.samples += frames_in(probe_seconds(start), steady.rate_hz) * (size_t)steady.channels;
    steady.frames = frames_in(recorder->config.seconds, steady.rate_hz);
    const uint64_t kept = choose_channels(recorder, steady, &recording->survey);
    recording->sound = sound_keep_channels(steady, kept, steady.samples);
    recording->layout = channel_layout_part(pcm_info(recorder->mic)->layout, kept);
    return kept;
}

static bool check(struct recorder *recorder, struct recording *recording, struct error *err)
{
    const size_t delay = recording->survey.arrival, frames = frames_in(recorder->config.seconds, PROBE_RATE_HZ);
    const float *arrival = recorder->reference + QUIET_FRAMES + delay, *steady = arrival + PROBE_FILL_FRAMES;
    recording->latency_s = probe_seconds(delay);
    recording->level_dbfs = gauge_level_dbfs(recorder->gauge, steady, frames);
    recording->ripple = gauge_ripple(recorder->gauge, steady, frames);
    const double snr_db = recording->level_dbfs - recording->background_dbfs;
    const int clipping = find_clipping(recording->sound);
    if (clipping >= 0)
        return error_set(err, "the microphone clips; lower its gain, the volume or --level (channel %d)",
                         channel_layout_channel(recording->layout, clipping));
    if (!gauge_is_steady(recorder->gauge, steady - UNSEEN_FRAMES, frames + 2 * UNSEEN_FRAMES))
        return error_set(err, "a knock or a dropout disturbed the probe");
    if (snr_db < recorder->config.least_snr_db)
        return error_set(err,
                         "too much background: the probe is %.0f dB above it and needs %g; quieten the room, or "
                         "raise the volume or --level",
                         snr_db, recorder->config.least_snr_db);
    return (!stalls(recording->sound) && probe_is_unbroken(recorder->probe, arrival)) ||
           error_set(err, "samples went missing; try another USB port, without a hub");
}

static void explain_unheard(const struct channel_survey *survey, struct error *err)
{
    error_set(err,
              "the probe was not heard; %scheck the loudspeaker's power, cable and volume, and that nothing is muted",
              survey->playback ? "only the loudspeaker's own signal came back, as from a monitor or a loopback. See "
                                 "that --mic names a microphone, "
                               : "");
}

/* A microphone whose clock is far off hears the probe as it was drawn only if it is played as much too fast. Until a
 * take is good, what is said of a board's clock is tried in turn with the usual one. */
static int probe_rate_hz(struct recorder *recorder)
{
    const struct array_preset *board = pcm_info(recorder->mic)->board;
    recorder->on_board_clock ^= !recorder->has_taken;
    return board && board->true_rate_hz && recorder->on_board_clock ? board->true_rate_hz : PROBE_RATE_HZ;
}

enum take_verdict recorder_take(struct recorder *recorder, struct random *random, struct recording *recording,
                                struct error *err)
{
    *recording = (struct recording){.level_dbfs = NAN, .background_dbfs = NAN, .latency_s = NAN};
    struct sound probe = probe_draw(recorder->probe, random, recorder->config.level_dbfs);
    probe.rate_hz = probe_rate_hz(recorder);
    recorder->probe_frames = probe.frames;
    if (!resample(probe, pcm_info(recorder->speaker)->rate_hz, &recorder->played, err))
        return TAKE_FAILED;
    const enum take_verdict verdict = capture(recorder, &recording->survey, err);
    pcm_stop(recorder->speaker);
    pcm_stop(recorder->mic);
    free(recorder->played.samples);
    if (verdict != TAKE_GOOD)
        return verdict;
    if (!pcm_confirm_source(recorder->mic, err))
        return TAKE_FAILED;
    if (!pcm_undo_rotation(recorder->mic)) {
        error_set(err, "the card started with its channels rotated, which is undone from now on");
        return TAKE_FLAWED;
    }
    recording->background_dbfs =
        gauge_level_dbfs(recorder->gauge, recorder->reference + recording->survey.arrival, BACKGROUND_FRAMES);
    if (!recording->survey.hearing) {
        explain_unheard(&recording->survey, err);
        return TAKE_FLAWED;
    }
    const uint64_t kept = cut(recorder, recording);
    if (!check(recorder, recording, err))
        return TAKE_FLAWED;
    recorder->kept = kept;
    recorder->has_taken = true;
    return TAKE_GOOD;
}

bool recorder_ripple_of(struct recorder *recorder, struct sound sound, struct gauge_ripple *ripple, struct error *err)
{
    struct sound converted;
    if (!resample(sound, PROBE_RATE_HZ, &converted, err))
        return false;
    sound_keep_channels(converted, UINT64_C(1) << channel_survey_reference(converted), converted.samples);
    *ripple = gauge_ripple(recorder->gauge, converted.samples, converted.frames);
    free(converted.samples);
    return true;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    probe_destroy(recorder->probe);
    gauge_destroy(recorder->gauge);
    free(recorder->heard.samples);
    free(recorder->reference);
    free(recorder->analysed.samples);
    free(recorder);
}

bool rig_open(struct rig *rig, const struct rig_config *config, struct error *err)
{
    *rig = (struct rig){.config = *config, .attendant = config->recorder.attendant};
    rig->mic = recorder_open_device(config->mic, PCM_CAPTURE, config->recorder.channels, err);
    if (rig->mic && pcm_info(rig->mic)->mixer.gain_control == GAIN_CONTROL_STUCK_ON)
        rig->attendant->tell("The microphone's automatic gain control cannot be switched off; it may spoil takes.");
    rig->speaker = rig->mic ? recorder_open_device(config->speaker, PCM_PLAYBACK, 0, err) : NULL;
    rig->recorder = rig->speaker ? recorder_create(&config->recorder, rig->mic, rig->speaker, err) : NULL;
    rig->table = rig->recorder ? turntable_open(&config->turntable, err) : NULL;
    return rig->table;
}

bool rig_join(struct rig *rig, const struct session *session, struct error *err)
{
    rig->random.state = (uint64_t)session->sweep_id << 32 | session->takes; /* so that no probe is repeated */
    return !session->layout.offered || recorder_keep_to(rig->recorder, session->layout, err) ||
           error_prefix(err, "sweep %lld is unfinished; resume it with its own --channel, or add --new",
                        (long long)session->sweep_id);
}

/* A take is kept though one of its channels is deaf: training finds out which channels to trust. */
static void tell_of_channels(struct rig *rig, const struct recording *recording)
{
    const struct channel_layout read = pcm_info(rig->mic)->layout;
    const uint64_t deaf = recording->layout.kept & ~channel_layout_part(read, recording->survey.hearing).kept;
    char text[CHANNEL_SURVEY_TEXT_BYTES];
    if (!rig->has_taken && read.offered > 1)
        rig->attendant->tell("Recording %s", channel_survey_text(&recording->survey, read, recording->layout, text));
    if (deaf & ~rig->deaf)
        rig->attendant->tell("Channel %s does not hear the probe; check its capsule", channel_list_text(deaf, text));
    rig->has_taken = true;
    rig->deaf |= deaf;
}

enum take_verdict rig_take(struct rig *rig, struct recording *recording, struct error *err)
{
    enum take_verdict verdict = recorder_take(rig->recorder, &rig->random, recording, err);
    for (int attempt = 1; attempt < TRIES && verdict == TAKE_FLAWED; attempt++) {
        rig->attendant->tell("Retaking: %s", err->message);
        verdict = recorder_take(rig->recorder, &rig->random, recording, err);
    }
    if (verdict == TAKE_GOOD)
        tell_of_channels(rig, recording);
    return verdict == TAKE_FAILED || turntable_confirm(rig->table, err) ? verdict : TAKE_FAILED;
}

bool rig_store(const struct rig *rig, struct session *session, struct take take, const struct recording *recording,
               struct error *err)
{
    take.distance_m = rig->config.arm_m;
    take.layout = recording->layout;
    take.sound = recording->sound;
    return session_add(session, take, err);
}

void rig_close(struct rig *rig)
{
    recorder_destroy(rig->recorder);
    pcm_close(rig->speaker);
    pcm_close(rig->mic);
    turntable_close(rig->table);
}
