#include "cli/commands.h"
#include "cli/console.h"
#include "cli/live.h"
#include "serve/output/address.h"

static const struct option_spec yaw_port_option = {
    "yaw", OPTION_TEXT, "[HOST:]PORT",
    .help =
        "Take the microphone's turn, counter-clockwise, as lines such as {\"yaw_deg\":12.5} by TCP or UDP. Azimuths "
        "are then in the fixed frame"};
static const struct option_spec orient_option = {
    "orient", OPTION_FLAG,
    .help = "For a board whose channels may start turned half round: take the first talker after this start to be in "
            "front"};

static bool check_serve(const struct call *call, struct error *err)
{
    const char *yaw_address = call_text(call, &yaw_port_option);
    struct address address;
    if (call_text(call, &replay_option) && call_rank(call, &live_mic_option) == RANK_COMMAND_LINE)
        return error_set(err, "--replay takes the place of --mic; give only one of them");
    return (!call_text(call, &replay_option) || call_names_model(call, err)) &&
           (!yaw_address || address_parse(&address, yaw_address, ADDRESS_PORT_REQUIRED, err)) &&
           live_check(call, true, err);
}

static enum status serve(const struct call *call)
{
    struct error err;
    struct live_sources sources;
    if (!check_serve(call, &err))
        return console_wrong_call(&err);
    const bool replays = call_text(call, &replay_option);
    const struct service_config config = {replays ? call_model_store(call) : call_text(call, &model_db_option),
                                          call_text(call, &array_option),
                                          call_text(call, &yaw_port_option),
                                          .settings.turns = call_text(call, &yaw_port_option),
                                          .half_turn = call_flag(call, &orient_option) ? HALF_TURN_BY_FIRST_TALKER
                                                       : replays                       ? HALF_TURN_AS_HEARD
                                                                                       : HALF_TURN_DOUBTED,
                                          .source = live_source(call, &sources, &err)};
    const enum status status = config.source ? live_run(call, config) : console_fail(&err);
    replay_end(&sources.replay);
    return status;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Locate live sound, and give a line of JSON for each estimate",
    .details =
        "The model is the store's, or else that of --array, or else that of a board that pinna recognises. The lines "
        "go to standard output unless --listen, --udp, --mqtt or a socket unit gives them another "
        "place. HOST is 127.0.0.1 if left out; listen on 0.0.0.0 for other machines. A missing microphone, model "
        "or broker is reported and waited for, and a newly trained model is taken up while running.",
    .options = (const struct option_spec *const[]){MODEL_OPTIONS, &live_mic_option, &replay_option, &channel_option,
                                                   &yaw_port_option, &orient_option, LIVE_OPTIONS, NULL},
    .run = serve,
};
