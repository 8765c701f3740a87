#include "acquire/sweep/recorder.h"

#include "acquire/sweep/probe.h"
#include "core/memory.h"
#include "sound/resample.h"

#include <math.h>
#include <stdlib.h>

enum { SILENCE_FRAMES = 1024, BACKGROUND_FRAMES = 3200, QUIET_FRAMES = 4000, MOST_CLIPPED = 2 };
enum { UNSEEN_FRAMES = 768 }; /* at either end of a stretch, where no window of the gauge has its middle */

static const double BLOCK_S = 0.02;
static const double USUAL_LATENCY_S = 0.1, LATEST_S = (double)PROBE_LATEST_FRAMES / PROBE_RATE_HZ;
static const double QUIET_S = (double)QUIET_FRAMES / PROBE_RATE_HZ;
static const float CLIPPED = 0.999F;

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
};

static size_t frames_in(double seconds, int rate_hz)
{
    return (size_t)lround(seconds * rate_hz);
}

static double probe_seconds(size_t frames)
{
    return (double)frames / PROBE_RATE_HZ;
}

struct pcm *recorder_open_device(const char *name, enum pcm_direction direction, int channel, struct error *err)
{
    return pcm_open(&(struct pcm_config){name, direction, PROBE_RATE_HZ, .channel = channel}, err);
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
    recorder->heard.channels = 1;
    recorder->heard.samples = NEW(float, frames_in(longest_s, recorder->heard.rate_hz), err);
    recorder->probe = probe_create(config->seconds, err);
    recorder->gauge = gauge_create(err);
    if (recorder->heard.samples && recorder->probe && recorder->gauge)
        return recorder;
    recorder_destroy(recorder);
    return NULL;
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
        result = pcm_read(recorder->mic, heard->samples + heard->frames, count, err);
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

static bool find(struct recorder *recorder, size_t *delay)
{
    return probe_find(recorder->probe, recorder->analysed.samples + QUIET_FRAMES,
                      recorder->analysed.frames - QUIET_FRAMES, delay);
}

/* Records no longer than the latency makes necessary. */
static enum take_verdict capture(struct recorder *recorder, size_t *delay, bool *found, struct error *err)
{
    enum take_verdict verdict = settle(recorder, err);
    verdict = verdict == TAKE_GOOD ? hear(recorder, USUAL_LATENCY_S, err) : verdict;
    *found = verdict == TAKE_GOOD && find(recorder, delay);
    if (verdict == TAKE_GOOD && !*found) {
        verdict = hear(recorder, LATEST_S, err);
        *found = verdict == TAKE_GOOD && find(recorder, delay);
    }
    return *found ? hear(recorder, probe_seconds(*delay) + BLOCK_S, err) : verdict;
}

static bool clips(struct sound sound)
{
    size_t count = 0;
    for (size_t n = 0; n < sound.frames; n++)
        count += fabsf(sound.samples[n]) >= CLIPPED;
    return count > MOST_CLIPPED;
}

/* Some drivers fill in for a lost packet with zeros, or with the last sample. A packet is a millisecond. */
static bool stalls(struct sound sound)
{
    const size_t packet = MAX(frames_in(0.001, sound.rate_hz), 16);
    size_t run = 1;
    for (size_t n = 1; n < sound.frames && run < packet; n++)
        run = sound.samples[n] == sound.samples[n - 1] ? run + 1 : 1;
    return run == packet;
}

static bool check(struct recorder *recorder, size_t delay, struct recording *recording, struct error *err)
{
    const struct sound heard = recorder->heard;
    const float *arrival = recorder->analysed.samples + QUIET_FRAMES + delay, *steady = arrival + PROBE_FILL_FRAMES;
    const size_t frames = frames_in(recorder->config.seconds, PROBE_RATE_HZ);
    const size_t start = frames_in(probe_seconds(QUIET_FRAMES + delay + PROBE_FILL_FRAMES), heard.rate_hz);
    recording->sound =
        (struct sound){heard.samples + start, frames_in(recorder->config.seconds, heard.rate_hz), heard.rate_hz, 1};
    recording->latency_s = probe_seconds(delay);
    recording->level_dbfs = gauge_level_dbfs(recorder->gauge, steady, frames);
    recording->ripple = gauge_ripple(recorder->gauge, steady, frames);
    const double snr_db = recording->level_dbfs - recording->background_dbfs;
    if (clips(recording->sound))
        return error_set(err, "the microphone clips; lower its gain, the volume or --level");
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

enum take_verdict recorder_take(struct recorder *recorder, struct random *random, struct recording *recording,
                                struct error *err)
{
    *recording = (struct recording){.level_dbfs = NAN, .background_dbfs = NAN, .latency_s = NAN};
    const struct sound probe = probe_draw(recorder->probe, random, recorder->config.level_dbfs);
    recorder->probe_frames = probe.frames;
    if (!resample(probe, pcm_info(recorder->speaker)->rate_hz, &recorder->played, err))
        return TAKE_FAILED;
    size_t delay = 0;
    bool found;
    const enum take_verdict verdict = capture(recorder, &delay, &found, err);
    pcm_stop(recorder->speaker);
    pcm_stop(recorder->mic);
    free(recorder->played.samples);
    if (verdict != TAKE_GOOD)
        return verdict;
    recording->background_dbfs =
        gauge_level_dbfs(recorder->gauge, recorder->analysed.samples + (found ? delay : 0), BACKGROUND_FRAMES);
    if (!found)
        error_set(
            err, "the probe was not heard; check the loudspeaker's power, cable and volume, and that nothing is muted");
    return found && check(recorder, delay, recording, err) ? TAKE_GOOD : TAKE_FLAWED;
}

bool recorder_ripple_of(struct recorder *recorder, struct sound sound, struct ripple *ripple, struct error *err)
{
    struct sound converted;
    if (!resample(sound, PROBE_RATE_HZ, &converted, err))
        return false;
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
    free(recorder->analysed.samples);
    free(recorder);
}
