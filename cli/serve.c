#include "cli/commands.h"
#include "cli/live.h"
#include "serve/microphone.h"

static enum status run(const struct call *call)
{
    struct microphone microphone = microphone_named(call_text(call, &mic_option), call_channels(call));
    return live_run(call, call_text(call, &db_option), &microphone.source);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Locate live sound, and give a line of JSON for each estimate",
    .details =
        "The lines go to standard output unless --listen, --udp, --mqtt or a socket unit gives them another "
        "place. HOST is 127.0.0.1 if left out; listen on 0.0.0.0 for other machines. A missing microphone, model "
        "or broker is reported and waited for, and a newly trained model is taken up while running.",
    .options = (const struct option_spec *const[]){&db_option, &mic_option, &channel_option, LIVE_OPTIONS, NULL},
    .run = run,
};
