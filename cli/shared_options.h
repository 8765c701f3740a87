/* Options that mean the same to several commands. */
#ifndef CLI_SHARED_OPTIONS_H
#define CLI_SHARED_OPTIONS_H

#include "cli/command.h"
#include "locate/frame.h"

#include <stdint.h>

extern const struct option_spec db_option;
extern const struct option_spec json_option;
extern const struct option_spec offset_option;
extern const struct option_spec clockwise_option;
extern const struct option_spec ignore_option;
extern const struct option_spec channel_option;
extern const struct option_spec mic_option;
extern const struct option_spec speaker_option;

/* The set of channels that the call chose, or 0 if it chose none. */
uint64_t call_channels(const struct call *call);

/* From --offset, --clockwise and --ignore. */
bool call_frame(const struct call *call, struct frame *frame, struct error *err);

#endif
