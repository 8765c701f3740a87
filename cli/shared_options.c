#include "cli/shared_options.h"

#include "sound/channel.h"

const struct option_spec db_option = {"db", OPTION_TEXT, "FILE", "The store of takes and models", .required = true};
const struct option_spec json_option = {"json", OPTION_FLAG, .help = "Print JSON in place of a table"};
const struct option_spec offset_option = {
    "offset", OPTION_NUMBER,  "DEGREES",     "Where the labels' zero lies in the robot's frame",
    "0",      .lowest = -360, .highest = 360};
const struct option_spec clockwise_option = {"clockwise", OPTION_FLAG,
                                             .help = "The labels grow clockwise; report counter-clockwise angles"};
const struct option_spec channel_option = {
    "channel", OPTION_INTEGER, "N", "The microphone's channel, counted from 0 (default: the first that is not dead)",
    .highest = LIMIT_CHANNELS - 1};
const struct option_spec mic_option = {"mic", OPTION_TEXT, "PCM", "The microphone, as 'pinna doctor' names it",
                                       .preset = "default"};
const struct option_spec speaker_option = {"speaker", OPTION_TEXT, "PCM", "The loudspeaker, as 'pinna doctor' names it",
                                           .preset = "default"};

int call_channel(const struct call *call)
{
    return call_text(call, &channel_option) ? (int)call_number(call, &channel_option) : CHANNEL_LIVE;
}
