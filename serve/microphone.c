#include "serve/microphone.h"

#include "core/cue.h"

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
    return result;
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
