#include "acquire/sweep/rig.h"

#include "core/memory.h"
#include "sound/resample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SILENCE_FRAMES = 1024, BACKGROUND_FRAMES = 3200, QUIET_FRAMES = 4000, MOST_CLIPPED = 2, TRIES = 3 };
enum { UNSEEN_FRAMES = 768 }; /* at either end of a stretch, where no window of the gauge has its middle */

static const double BLOCK_S = 0.02;
static const double USUAL_LATENCY_S = 0.1, LATEST_S = (double)PROBE_LATEST_FRAMES / PROBE_RATE_HZ;
static const double QUIET_S = (double)QUIET_FRAMES / PROBE_RATE_HZ;
static const float CLIPPED = 0.999F;

static size_t frames_in(double seconds, int rate_hz)
{
    return (size_t)lround(seconds * rate_hz);
}

static double probe_seconds(size_t frames)
{
    return (double)frames / PROBE_RATE_HZ;
}

struct pcm *rig_open_device(const char *name, enum pcm_direction direction, uint64_t channels, struct error *err)
{
    return pcm_open(
        &(struct pcm_config){name, direction, PROBE_RATE_HZ, .several = direction == PCM_CAPTURE, .chosen = channels},
        err);
}

bool rig_prepare(struct rig *rig, struct error *err)
{
    const struct pcm_info *mic = pcm_info(rig->mic);
    const double longest_s =
        QUIET_S + LATEST_S + probe_seconds(PROBE_FILL_FRAMES + PROBE_TAIL_FRAMES) + rig->config.seconds + 2 * BLOCK_S;
    rig->heard = (struct sound){.rate_hz = mic->rate_hz, .channels = mic->channels};
    rig->heard.samples = NEW(float, frames_in(longest_s, mic->rate_hz) * (size_t)mic->channels, err);
    rig->reference = NEW(float, frames_in(longest_s + BLOCK_S, PROBE_RATE_HZ), err);
    rig->kept = rig->config.channels ? channel_layout_all(mic->channels).kept : 0;
    rig->probe = probe_create(rig->config.seconds, err);
    return rig->heard.samples && rig->reference && rig->probe;
}

bool rig_open(struct rig *rig, struct error *err)
{
    const struct rig_config *config = &rig->config;
    rig->mic = rig_open_device(config->mic, PCM_CAPTURE, config->channels, err);
    if (rig->mic && pcm_info(rig->mic)->mixer.gain_control == GAIN_CONTROL_STUCK_ON)
        rig->attendant->tell("The microphone's automatic gain control cannot be switched off; it may spoil takes.");
    rig->speaker = rig->mic ? rig_open_device(config->speaker, PCM_PLAYBACK, 0, err) : NULL;
    return rig->speaker && rig_prepare(rig, err) &&
           turntable_open(&rig->table, &config->turntable, rig->attendant, err);
}

bool rig_join(struct rig *rig, const struct session *session, struct error *err)
{
    rig->random.state = (uint64_t)session->sweep_id << 32 | session->takes; /* so that no probe is repeated */
    const struct channel_layout read = pcm_info(rig->mic)->layout, stored = session->layout;
    const bool same_device = read.offered == stored.offered, free_choice = !rig->config.channels;
    if (!stored.offered)
        return true;
    rig->single = channel_layout_count(stored) == 1;
    if (same_device && free_choice)
        rig->kept = stored.kept;
    char texts[2][CHANNEL_TEXT_BYTES];
    return (free_choice ? same_device || rig->single : channel_layouts_agree(read, stored)) ||
           error_set(err,
                     "sweep %lld is unfinished; resume it with its own --channel, or add --new: it holds %s, not %s",
                     (long long)session->sweep_id, channel_layout_text(stored, texts[0]),
                     channel_layout_text(read, texts[1]));
}

/* Fills the loudspeaker's buffer from silence, the probe, and silence without end. */
static enum pcm_result keep_playing(struct rig *rig, struct error *err)
{
    static const float silence[SILENCE_FRAMES];
    const size_t start = frames_in(rig->config.settle_s, rig->played.rate_hz), end = start + rig->played.frames;
    enum pcm_result result = PCM_OK;
    for (size_t room = pcm_ready_frames(rig->speaker), count; room && result == PCM_OK; room -= count) {
        const size_t at = rig->queued;
        const bool sounding = at >= start && at < end;
        count = MIN(room, sounding ? end - at : at < start ? MIN(start - at, SILENCE_FRAMES) : SILENCE_FRAMES);
        result = pcm_write(rig->speaker, sounding ? rig->played.samples + (at - start) : silence, count, err);
        rig->queued += count;
    }
    return result;
}

/* Plays and records until heard is that long. A block is read before the first is played, so no sound comes early. */
static enum take_verdict listen_until(struct rig *rig, double seconds, struct error *err)
{
    struct sound *heard = &rig->heard;
    enum pcm_result result = PCM_OK;
    for (size_t wanted = frames_in(seconds, heard->rate_hz); heard->frames < wanted && result == PCM_OK;) {
        if (!attendant_lets_go_on(rig->attendant, err))
            return TAKE_FAILED;
        const size_t count = MIN(wanted - heard->frames, frames_in(BLOCK_S, heard->rate_hz));
        result = pcm_read(rig->mic, heard->samples + sound_sample_count(*heard), count, err);
        heard->frames += count;
        result = result == PCM_OK ? keep_playing(rig, err) : result;
    }
    return result == PCM_OK ? TAKE_GOOD : result == PCM_GAP ? TAKE_FLAWED : TAKE_FAILED;
}

static enum take_verdict settle(struct rig *rig, struct error *err)
{
    enum take_verdict verdict = TAKE_GOOD;
    rig->heard.frames = rig->queued = 0;
    double left_s = rig->config.settle_s - QUIET_S;
    while (left_s > 0 && verdict == TAKE_GOOD) {
        verdict = listen_until(rig, fmin(left_s, LATEST_S), err);
        rig->heard.frames = 0;
        left_s -= LATEST_S;
    }
    return verdict;
}

/* Listens for as long as the probe takes at the given latency, and converts all that has been heard. */
static enum take_verdict hear(struct rig *rig, double latency_s, struct error *err)
{
    const size_t before = rig->heard.frames;
    const enum take_verdict verdict = listen_until(rig, QUIET_S + latency_s + probe_seconds(rig->probe_frames), err);
    if (verdict != TAKE_GOOD || rig->heard.frames == before)
        return verdict;
    free(rig->analysed.samples);
    rig->analysed.samples = NULL;
    return resample(rig->heard, PROBE_RATE_HZ, &rig->analysed, err) ? TAKE_GOOD : TAKE_FAILED;
}

static bool find(struct rig *rig, struct channel_survey *survey)
{
    *survey = channel_survey_make(rig->probe, rig->analysed, QUIET_FRAMES, rig->kept, rig->reference);
    const uint64_t first = survey->hearing & -survey->hearing;
    if (rig->single && survey->hearing != first)
        *survey = channel_survey_make(rig->probe, rig->analysed, QUIET_FRAMES, first, rig->reference);
    return survey->hearing;
}

/* Records no longer than the latency makes necessary. */
static enum take_verdict capture(struct rig *rig, struct channel_survey *survey, struct error *err)
{
    enum take_verdict verdict = settle(rig, err);
    verdict = verdict == TAKE_GOOD ? hear(rig, USUAL_LATENCY_S, err) : verdict;
    if (verdict == TAKE_GOOD && !find(rig, survey))
        verdict = hear(rig, LATEST_S, err);
    if (verdict == TAKE_GOOD && (survey->hearing || find(rig, survey)))
        verdict = hear(rig, probe_seconds(survey->arrival) + BLOCK_S, err);
    if (verdict == TAKE_GOOD)
        sound_keep_channels(rig->analysed, UINT64_C(1) << survey->reference, rig->reference);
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

/* Cuts the take out of what was heard, in place, and returns which of its channels it has. */
static uint64_t cut(struct rig *rig, struct recording *recording)
{
    struct sound steady = rig->heard;
    const size_t start = QUIET_FRAMES + recording->survey.arrival + PROBE_FILL_FRAMES;
    steady.samples += frames_in(probe_seconds(start), steady.rate_hz) * (size_t)steady.channels;
    steady.frames = frames_in(rig->config.seconds, steady.rate_hz);
    const uint64_t hearing = recording->survey.hearing, distinct = hearing & channel_live_layout(steady).kept;
    const uint64_t kept = rig->kept ? rig->kept : distinct ? distinct : hearing;
    recording->sound = sound_keep_channels(steady, kept, steady.samples);
    recording->layout = channel_layout_part(pcm_info(rig->mic)->layout, kept);
    return kept;
}

static bool check(struct rig *rig, struct recording *recording, struct error *err)
{
    const size_t delay = recording->survey.arrival, frames = frames_in(rig->config.seconds, PROBE_RATE_HZ);
    const float *arrival = rig->reference + QUIET_FRAMES + delay, *steady = arrival + PROBE_FILL_FRAMES;
    recording->latency_s = probe_seconds(delay);
    recording->level_dbfs = gauge_level_dbfs(rig->probe, steady, frames);
    const double snr_db = recording->level_dbfs - recording->background_dbfs;
    const int clipping = find_clipping(recording->sound);
    if (clipping >= 0)
        return error_set(err, "the microphone clips; lower its gain, the volume or --level (channel %d)",
                         channel_layout_channel(recording->layout, clipping));
    if (!gauge_is_steady(rig->probe, steady - UNSEEN_FRAMES, frames + 2 * UNSEEN_FRAMES))
        return error_set(err, "a knock or a dropout disturbed the probe");
    if (snr_db < rig->config.least_snr_db)
        return error_set(err,
                         "too much background: the probe is %.0f dB above it and needs %g; quieten the room, or "
                         "raise the volume or --level",
                         snr_db, rig->config.least_snr_db);
    return (!stalls(recording->sound) && probe_is_unbroken(rig->probe, arrival)) ||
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
static int probe_rate_hz(struct rig *rig)
{
    const struct array_preset *board = pcm_info(rig->mic)->board;
    rig->on_board_clock ^= !rig->has_taken;
    return board && board->true_rate_hz && rig->on_board_clock ? board->true_rate_hz : PROBE_RATE_HZ;
}

enum take_verdict rig_try_take(struct rig *rig, struct error *err)
{
    struct recording *recording = &rig->recording;
    *recording = (struct recording){.level_dbfs = NAN, .background_dbfs = NAN, .latency_s = NAN};
    struct sound probe = probe_draw(rig->probe, &rig->random, rig->config.level_dbfs);
    probe.rate_hz = probe_rate_hz(rig);
    rig->probe_frames = probe.frames;
    if (!resample(probe, pcm_info(rig->speaker)->rate_hz, &rig->played, err))
        return TAKE_FAILED;
    const enum take_verdict verdict = capture(rig, &recording->survey, err);
    pcm_stop(rig->speaker);
    pcm_stop(rig->mic);
    free(rig->played.samples);
    if (verdict != TAKE_GOOD)
        return verdict;
    if (!pcm_confirm_source(rig->mic, err))
        return TAKE_FAILED;
    if (!pcm_undo_rotation(rig->mic)) {
        error_set(err, "the card started with its channels rotated, which is undone from now on");
        return TAKE_FLAWED;
    }
    recording->background_dbfs =
        gauge_level_dbfs(rig->probe, rig->reference + recording->survey.arrival, BACKGROUND_FRAMES);
    if (!recording->survey.hearing) {
        explain_unheard(&recording->survey, err);
        return TAKE_FLAWED;
    }
    const uint64_t kept = cut(rig, recording);
    if (!check(rig, recording, err))
        return TAKE_FLAWED;
    rig->kept = kept;
    rig->has_taken = true;
    return TAKE_GOOD;
}

/* A take is kept though one of its channels is deaf: training finds out which channels to trust. */
static void tell_of_channels(struct rig *rig, bool is_first)
{
    const struct recording *recording = &rig->recording;
    const struct channel_layout read = pcm_info(rig->mic)->layout;
    const uint64_t deaf = recording->layout.kept & ~channel_layout_part(read, recording->survey.hearing).kept;
    char text[CHANNEL_SURVEY_TEXT_BYTES];
    if (is_first && read.offered > 1)
        rig->attendant->tell("Recording %s", channel_survey_text(&recording->survey, read, recording->layout, text));
    if (deaf & ~rig->deaf)
        rig->attendant->tell("Channel %s does not hear the probe; check its capsule", channel_list_text(deaf, text));
    rig->deaf |= deaf;
}

enum take_verdict rig_take(struct rig *rig, struct error *err)
{
    const bool is_first = !rig->has_taken;
    enum take_verdict verdict = rig_try_take(rig, err);
    for (int attempt = 1; attempt < TRIES && verdict == TAKE_FLAWED; attempt++) {
        rig->attendant->tell("Retaking: %s", err->message);
        verdict = rig_try_take(rig, err);
    }
    if (verdict == TAKE_GOOD)
        tell_of_channels(rig, is_first);
    return verdict == TAKE_FAILED || turntable_confirm(&rig->table, err) ? verdict : TAKE_FAILED;
}

bool rig_store(const struct rig *rig, struct session *session, struct take take, struct error *err)
{
    take.distance_m = rig->config.arm_m;
    take.layout = rig->recording.layout;
    take.sound = rig->recording.sound;
    return session_add(session, take, err);
}

void rig_close(struct rig *rig)
{
    probe_destroy(rig->probe);
    free(rig->heard.samples);
    free(rig->reference);
    free(rig->analysed.samples);
    pcm_close(rig->speaker);
    pcm_close(rig->mic);
    turntable_close(&rig->table);
}
