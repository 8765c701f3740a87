#include "cli/shared_options.h"

#include "core/limits.h"
#include "locate/models.h"

#include "sound/channel.h"

const struct option_spec db_option = {"db", OPTION_TEXT, "FILE", "The store of takes and models", .required = true};
const struct option_spec json_option = {"json", OPTION_FLAG, .help = "Print JSON in place of a table"};
const struct option_spec offset_option = {
    "offset", OPTION_NUMBER,  "DEGREES",     "Where the labels' zero lies in the robot's frame",
    "0",      .lowest = -360, .highest = 360};
const struct option_spec clockwise_option = {"clockwise", OPTION_FLAG,
                                             .help = "The labels grow clockwise; report counter-clockwise angles"};
const struct option_spec ignore_option = {
    "ignore", OPTION_LIST, "FROM:TO",
    .help = "Leave out sources from FROM up to TO degrees in the robot's frame, such as its own fan. May be repeated"};
const struct option_spec channel_option = {
    "channel", OPTION_CHANNELS, "LIST",
    .help = "The channels to use, counted from 0, such as 1 or 0,2-4 (default: every live, distinct one)"};
const struct option_spec mic_option = {"mic", OPTION_TEXT, "PCM", "The microphone, as 'pinna doctor' names it",
                                       .preset = "default"};
const struct option_spec speaker_option = {"speaker", OPTION_TEXT, "PCM", "The loudspeaker, as 'pinna doctor' names it",
                                           .preset = "default"};

const struct option_spec model_db_option = {"db", OPTION_TEXT, "FILE", .help = "The store whose current model to use"};
const struct option_spec array_option = {
    "array", OPTION_TEXT, "NAME|FILE.csv",
    .help = "The microphone array, which then needs no calibration: a name that 'pinna doctor --arrays' lists, or a "
            "table with the columns channel, x_m, y_m and z_m"};
const struct option_spec playback_option = {
    "playback",  OPTION_INTEGER,
    "N",         "The channel that carries what the robot itself plays, which is then cancelled",
    .lowest = 0, .highest = LIMIT_CHANNELS - 1};

const char *call_model_store(const struct call *call)
{
    const bool only_array_is_typed =
        call_rank(call, &array_option) == RANK_COMMAND_LINE && call_rank(call, &model_db_option) < RANK_COMMAND_LINE;
    return only_array_is_typed ? NULL : call_text(call, &model_db_option);
}

bool call_names_model(const struct call *call, struct error *err)
{
    return call_text(call, &model_db_option) || call_text(call, &array_option) ||
           error_set(err, "--db FILE is required, or --array for a microphone array without a calibration");
}

struct model *call_model(const struct call *call, struct error *err)
{
    return model_choose(call_model_store(call), call_text(call, &array_option), err);
}

bool call_engine_settings(const struct call *call, struct engine_settings *settings, struct error *err)
{
    struct frame *frame = &settings->frame;
    const double playback = call_number(call, &playback_option);
    settings->playback = isnan(playback) ? NO_PLAYBACK : (int)playback;
    *frame = (struct frame){call_number(call, &offset_option), .clockwise = call_flag(call, &clockwise_option)};
    for (size_t i = 0; call_item(call, &ignore_option, i); i++)
        if (!frame_add_ignored(frame, call_item(call, &ignore_option, i), err))
            return error_prefix(err, "--ignore");
    return true;
}

uint64_t call_channels(const struct call *call)
{
    const char *list = call_text(call, &channel_option);
    uint64_t channels;
    return list && channel_list_read(list, &channels) ? channels : 0;
}
