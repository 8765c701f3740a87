#include "sound/pcm.h"

#include "core/clock.h"
#include "core/memory.h"
#include "sound/pcm_setup.h"
#include "sound/sound_server.h"

#include <math.h>

enum { BLOCK_FRAMES = 1024, WAIT_MS = 100 };
static const double STUCK_S = 2;

/* Slots move on in pairs. Under 500 Hz each pair of capsules hears much the same as the next, and unlike a pair of
 * slots that is empty or carries the playback. */
enum { ROTATING_SLOTS = 8, SLOT_PAIRS = ROTATING_SLOTS / 2, LOW_NOTE_FRAMES = 16 };
static const double PLAIN_CORRELATION = 0.3;

struct rotation {
    size_t slots; /* by which the device has moved them on */
    double power[SLOT_PAIRS],
        with_next[SLOT_PAIRS]; /* sums of each pair's low notes, times its own and the next pair's */
};

struct pcm {
    snd_pcm_t *handle;
    struct pcm_info info;
    char title[160]; /* for messages */
    bool capture;
    bool stale; /* it has run on unread */
    struct rotation rotation;
    struct server_watch *watch; /* behind a sound server */
    uint64_t kept;
    struct channel_levels levels; /* no channels unless the live one is being sought */
    bool heard_any;
    float *interleaved;
    unsigned char *bytes;
    struct pool pool;
};

struct pcm *pcm_open(const struct pcm_config *config, struct error *err)
{
    struct pcm *pcm = NEW(struct pcm, 1, err);
    if (!pcm)
        return NULL;
    pcm->capture = config->direction == PCM_CAPTURE;
    snprintf(pcm->title, sizeof pcm->title, "%s '%s'", pcm->capture ? "microphone" : "loudspeaker", config->name);
    if (pcm_setup(config, &pcm->handle, &pcm->info, err)) {
        const size_t samples = BLOCK_FRAMES * (size_t)pcm->info.layout.offered;
        pcm->kept = pcm->info.layout.kept;
        pcm->levels.channels = !config->several && config->channel == CHANNEL_LIVE ? pcm->info.layout.offered : 0;
        pcm->interleaved = POOL_NEW(&pcm->pool, float, samples);
        pcm->bytes = POOL_NEW(&pcm->pool, unsigned char, samples *SAMPLE_MOST_BYTES);
        const bool watched = pcm->info.server && pcm->info.server_source >= 0;
        if (pool_ok(&pcm->pool, err) && (!watched || (pcm->watch = server_watch_start(pcm->info.server_source, err))))
            return pcm;
    }
    error_prefix(err, "%s", pcm->title);
    pcm_close(pcm);
    return NULL;
}

const struct pcm_info *pcm_info(const struct pcm *pcm)
{
    return &pcm->info;
}

bool pcm_check_raw(const struct pcm_info *info, struct error *err)
{
    const struct array_preset *board = info->board;
    char name[DEVICE_NAME_BYTES];
    if (info->server && (info->remixed || (board && board->channels != info->layout.offered)))
        return error_set(err, "%s remixes the channels of '%s'; go round it with --mic %s", info->server, info->card,
                         board && devices_find_board(name) ? name : "and the hw: name that 'pinna doctor' lists");
    if (board && board->channels != info->layout.offered)
        return error_set(err, "the %s gives %d channel%s, not %d: %s", board->title, info->layout.offered,
                         info->layout.offered == 1 ? "" : "s", board->channels,
                         board->cure ? board->cure : "use the hw: name that 'pinna doctor' lists");
    return true;
}

/* Preparing anew also ends a suspend, where snd_pcm_recover would sleep until the device resumes. */
static int restart(struct pcm *pcm)
{
    pcm->info.restarts++;
    snd_pcm_drop(pcm->handle);
    return snd_pcm_prepare(pcm->handle);
}

static void skip_to_now(struct pcm *pcm)
{
    const snd_pcm_sframes_t frames = snd_pcm_avail(pcm->handle);
    if (frames < 0 || (frames > 0 && snd_pcm_forward(pcm->handle, (snd_pcm_uframes_t)frames) < 0))
        restart(pcm); /* a fault shows in the next transfer */
    pcm->stale = false;
}

/* Whether frames that have just been read may have been overwritten before that. */
static bool was_overtaken(const struct pcm *pcm, snd_pcm_sframes_t frames)
{
    return pcm->info.run_on_frames &&
           frames + snd_pcm_avail_update(pcm->handle) >= (snd_pcm_sframes_t)pcm->info.run_on_frames;
}

static enum pcm_result recover(struct pcm *pcm, int status, struct error *err)
{
    if ((status == -EPIPE || status == -ESTRPIPE) && restart(pcm) >= 0) {
        error_set(err, "%s: %s", pcm->title, status == -ESTRPIPE ? "suspended" : pcm->capture ? "overrun" : "underrun");
        return PCM_GAP;
    }
    error_set(err, "%s: unplugged or broken (%s)", pcm->title, snd_strerror(status));
    return PCM_LOST;
}

/* Between the device and pcm->bytes. Only time spent waiting counts as stuck, so that a pause of ours does not. */
static enum pcm_result transfer(struct pcm *pcm, size_t frames, struct error *err)
{
    double waited_s = 0;
    for (size_t done = 0; done < frames;) {
        unsigned char *bytes = pcm->bytes + snd_pcm_frames_to_bytes(pcm->handle, (snd_pcm_sframes_t)done);
        const snd_pcm_sframes_t count = pcm->capture ? snd_pcm_readi(pcm->handle, bytes, frames - done)
                                                     : snd_pcm_writei(pcm->handle, bytes, frames - done);
        if (count > 0 && was_overtaken(pcm, count)) {
            pcm->stale = true;
            error_set(err, "%s: overrun", pcm->title);
            return PCM_GAP;
        }
        if (count > 0) {
            done += (size_t)count;
            waited_s = 0;
        } else if (count < 0 && count != -EAGAIN && count != -EINTR) {
            return recover(pcm, (int)count, err);
        } else if (waited_s > STUCK_S) {
            error_set(err, "%s: no sound has passed for %g s", pcm->title, STUCK_S);
            return PCM_LOST;
        } else {
            const double start_s = clock_now_s();
            snd_pcm_wait(pcm->handle, WAIT_MS); /* a fault shows in the next try */
            waited_s += fmin(clock_now_s() - start_s, WAIT_MS / 1000.);
        }
    }
    return PCM_OK;
}

/* Returns false if the sound now comes from another channel than before. */
static bool follow_live_channel(struct pcm *pcm, size_t frames)
{
    const uint64_t before = pcm->kept;
    const bool first = !pcm->heard_any;
    channel_levels_add(&pcm->levels, pcm->interleaved, frames);
    pcm->kept = UINT64_C(1) << channel_levels_first_live(&pcm->levels);
    pcm->heard_any = true;
    return first || pcm->kept == before;
}

/* The difference of two sums is deaf to an offset. */
static void hear_rotation(struct rotation *rotation, const float *samples, size_t frames)
{
    for (size_t at = 0; at + 2 * LOW_NOTE_FRAMES <= frames; at += 2 * LOW_NOTE_FRAMES) {
        float low[SLOT_PAIRS] = {0};
        for (size_t i = at * ROTATING_SLOTS; i < (at + LOW_NOTE_FRAMES) * ROTATING_SLOTS; i++)
            low[i / 2 % SLOT_PAIRS] += samples[i] - samples[i + LOW_NOTE_FRAMES * ROTATING_SLOTS];
        for (size_t pair = 0; pair < SLOT_PAIRS; pair++) {
            rotation->power[pair] += low[pair] * low[pair];
            rotation->with_next[pair] += low[pair] * low[(pair + 1) % SLOT_PAIRS];
        }
    }
}

static void rotate_back(float *samples, size_t frames, size_t slots)
{
    for (float *frame = samples; slots && frame < samples + frames * ROTATING_SLOTS; frame += ROTATING_SLOTS) {
        float before[ROTATING_SLOTS];
        memcpy(before, frame, sizeof before);
        for (size_t slot = 0; slot < ROTATING_SLOTS; slot++)
            frame[slot] = before[(slot + slots) % ROTATING_SLOTS];
    }
}

static double correlation_with_next(const struct rotation *rotation, size_t pair)
{
    return rotation->with_next[pair] / sqrt(rotation->power[pair] * rotation->power[(pair + 1) % SLOT_PAIRS] + 1e-30);
}

/* The first pair of capsules is the one that is like the next pair and unlike the one before. */
bool pcm_undo_rotation(struct pcm *pcm)
{
    const size_t before = pcm->rotation.slots;
    size_t slots = before;
    double most = PLAIN_CORRELATION;
    for (size_t pair = 0; pair < SLOT_PAIRS; pair++) {
        const double contrast = correlation_with_next(&pcm->rotation, pair) -
                                correlation_with_next(&pcm->rotation, (pair + SLOT_PAIRS - 1) % SLOT_PAIRS);
        slots = contrast > most ? 2 * pair : slots;
        most = fmax(contrast, most);
    }
    pcm->rotation = (struct rotation){.slots = slots};
    return slots == before;
}

static bool report_source_left(const struct pcm *pcm, struct error *err)
{
    return error_set(err, "%s: %s no longer records '%s'; it may have been unplugged", pcm->title, pcm->info.server,
                     pcm->info.card);
}

enum pcm_result pcm_read(struct pcm *pcm, float *samples, size_t frames, struct error *err)
{
    if (pcm->watch && server_watch_has_left(pcm->watch)) {
        report_source_left(pcm, err);
        return PCM_LOST;
    }
    if (pcm->stale)
        skip_to_now(pcm);
    for (size_t done = 0, count; done < frames; done += count) {
        count = MIN(frames - done, BLOCK_FRAMES);
        const enum pcm_result result = transfer(pcm, count, err);
        if (result != PCM_OK)
            return result;
        const struct sound all = {pcm->interleaved, count, pcm->info.rate_hz, pcm->info.layout.offered};
        samples_decode(pcm->info.encoding, pcm->bytes, all.samples, sound_sample_count(all));
        if (pcm->info.board && pcm->info.board->may_rotate && all.channels == ROTATING_SLOTS) {
            hear_rotation(&pcm->rotation, all.samples, count);
            rotate_back(all.samples, count, pcm->rotation.slots);
        }
        if (pcm->levels.channels && !follow_live_channel(pcm, count)) {
            error_set(err, "%s: the sound moved to channel %d", pcm->title, channel_levels_first_live(&pcm->levels));
            return PCM_GAP;
        }
        sound_keep_channels(all, pcm->kept, samples + done * (size_t)pcm->info.channels);
    }
    return PCM_OK;
}

enum pcm_result pcm_write(struct pcm *pcm, const float *samples, size_t frames, struct error *err)
{
    const size_t channels = (size_t)pcm->info.layout.offered;
    enum pcm_result result = PCM_OK;
    for (size_t done = 0, count; done < frames && result == PCM_OK; done += count) {
        count = MIN(frames - done, BLOCK_FRAMES);
        for (size_t i = 0; i < count * channels; i++)
            pcm->interleaved[i] = samples[done + i / channels];
        samples_encode(pcm->info.encoding, pcm->interleaved, pcm->bytes, count * channels);
        result = transfer(pcm, count, err);
    }
    return result;
}

bool pcm_confirm_source(const struct pcm *pcm, struct error *err)
{
    return !pcm->watch || !sound_server_has_left(pcm->info.server_source) || report_source_left(pcm, err);
}

size_t pcm_ready_frames(struct pcm *pcm)
{
    const snd_pcm_sframes_t frames = snd_pcm_avail(pcm->handle);
    return frames < 0 ? 1 : (size_t)frames;
}

struct timespec pcm_capture_time(struct pcm *pcm)
{
    snd_pcm_sframes_t delay_frames;
    if (snd_pcm_delay(pcm->handle, &delay_frames) < 0)
        delay_frames = 0;
    return clock_add(clock_date(), -(double)delay_frames / pcm->info.rate_hz);
}

void pcm_stop(struct pcm *pcm)
{
    pcm->stale = pcm->info.run_on_frames;
    if (!pcm->stale)
        restart(pcm); /* a fault shows in the next transfer */
}

void pcm_close(struct pcm *pcm)
{
    if (!pcm)
        return;
    server_watch_stop(pcm->watch);
    if (pcm->handle)
        snd_pcm_close(pcm->handle);
    pool_release(&pcm->pool);
    free(pcm);
}
