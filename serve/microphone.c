#include "serve/microphone.h"

#include "core/clock.h"
#include "core/cue.h"

static const double CONFIRM_EVERY_S = 3;

static const struct pcm_info *open_card(struct source *source, struct error *err)
{
    struct microphone *microphone = (struct microphone *)source;
    microphone->pcm = pcm_open(&microphone->config, err);
    return microphone->pcm ? pcm_info(microphone->pcm) : NULL;
}

static enum pcm_result read_card(struct source *source, float *samples, size_t frames, struct timespec *time,
                                 struct error *err)
{
    struct microphone *microphone = (struct microphone *)source;
    const enum pcm_result result = pcm_read(microphone->pcm, samples, frames, err);
    *time = pcm_capture_time(microphone->pcm);
    if (result != PCM_OK || clock_now_s() - microphone->confirmed_s < CONFIRM_EVERY_S)
        return result;
    microphone->confirmed_s = clock_now_s();
    return pcm_confirm_source(microphone->pcm, err) ? PCM_OK : PCM_LOST;
}

static void close_card(struct source *source)
{
    pcm_close(((struct microphone *)source)->pcm);
}

struct microphone microphone_named(const char *name, uint64_t channels)
{
    return (struct microphone){
        .source = {open_card, read_card, close_card},
        .config = {
            .name = name, .direction = PCM_CAPTURE, .rate_hz = CUE_RATE_HZ, .several = true, .chosen = channels}};
}
