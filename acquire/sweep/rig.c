#include "acquire/sweep/rig.h"

enum { TRIES = 3 };

bool rig_open(struct rig *rig, const struct rig_config *config, struct error *err)
{
    *rig = (struct rig){.config = *config, .attendant = config->recorder.attendant};
    rig->mic = recorder_open_device(config->mic, PCM_CAPTURE, config->channel, err);
    if (rig->mic && pcm_info(rig->mic)->mixer.gain_control == GAIN_CONTROL_STUCK_ON)
        rig->attendant->tell("The microphone's automatic gain control cannot be switched off; it may spoil takes.");
    rig->speaker = rig->mic ? recorder_open_device(config->speaker, PCM_PLAYBACK, 0, err) : NULL;
    rig->recorder = rig->speaker ? recorder_create(&config->recorder, rig->mic, rig->speaker, err) : NULL;
    rig->table = rig->recorder ? turntable_open(&config->turntable, err) : NULL;
    return rig->table;
}

enum take_verdict rig_take(struct rig *rig, struct recording *recording, struct error *err)
{
    enum take_verdict verdict = recorder_take(rig->recorder, &rig->random, recording, err);
    for (int attempt = 1; attempt < TRIES && verdict == TAKE_FLAWED; attempt++) {
        rig->attendant->tell("Retaking: %s", err->message);
        verdict = recorder_take(rig->recorder, &rig->random, recording, err);
    }
    return verdict == TAKE_FAILED || turntable_confirm(rig->table, err) ? verdict : TAKE_FAILED;
}

void rig_close(struct rig *rig)
{
    recorder_destroy(rig->recorder);
    pcm_close(rig->speaker);
    pcm_close(rig->mic);
    turntable_close(rig->table);
}
