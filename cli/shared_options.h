/* Options that mean the same to several commands. */
#ifndef CLI_SHARED_OPTIONS_H
#define CLI_SHARED_OPTIONS_H

#include "cli/command.h"

extern const struct option_spec db_option;
extern const struct option_spec json_option;
extern const struct option_spec offset_option;
extern const struct option_spec clockwise_option;
extern const struct option_spec channel_option;
extern const struct option_spec mic_option;
extern const struct option_spec speaker_option;

/* The channel that the call chose, or CHANNEL_LIVE. */
int call_channel(const struct call *call);

#endif
