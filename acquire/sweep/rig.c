#include "acquire/sweep/rig.h"

enum { TRIES = 3 };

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
