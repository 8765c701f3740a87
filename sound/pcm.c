#include "sound/pcm.h"

#include "core/clock.h"
#include "core/memory.h"
#include "sound/pcm_setup.h"
#include "sound/sound_server.h"

#include <math.h>

enum { BLOCK_FRAMES = 1024, WAIT_MS = 100 };
static const double STUCK_S = 2;

struct pcm {
    snd_pcm_t *handle;
    snd_pcm_format_t format;
    struct pcm_info info;
    char title[160]; /* for messages */
    bool capture;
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
    if (pcm_setup(config, &pcm->handle, &pcm->format, &pcm->info, err)) {
        const size_t samples = BLOCK_FRAMES * (size_t)pcm->info.layout.offered;
        pcm->kept = pcm->info.layout.kept;
        pcm->levels.channels = !config->several && config->channel == CHANNEL_LIVE ? pcm->info.layout.offered : 0;
        pcm->interleaved = POOL_NEW(&pcm->pool, float, samples);
        pcm->bytes = POOL_NEW(&pcm->pool, unsigned char, samples *PCM_MOST_SAMPLE_BYTES);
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
    snd_pcm_drop(pcm->handle);
    return snd_pcm_prepare(pcm->handle);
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
    for (size_t done = 0, count; done < frames; done += count) {
        count = MIN(frames - done, BLOCK_FRAMES);
        const enum pcm_result result = transfer(pcm, count, err);
        if (result != PCM_OK)
            return result;
        const struct sound all = {pcm->interleaved, count, pcm->info.rate_hz, pcm->info.layout.offered};
        pcm_format_decode(pcm->format, pcm->bytes, all.samples, sound_sample_count(all));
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
        pcm_format_encode(pcm->format, pcm->interleaved, pcm->bytes, count * channels);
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
