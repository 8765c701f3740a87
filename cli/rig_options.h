/* The options that describe the rig, to acquire and to doctor. */
#ifndef CLI_RIG_OPTIONS_H
#define CLI_RIG_OPTIONS_H

#include "acquire/sweep/rig.h"
#include "cli/shared_options.h"

extern const struct option_spec level_option, seconds_option, settle_option, least_snr_option;
extern const struct option_spec turntable_option, baud_option, units_option, turn_speed_option, patience_option;

#define RIG_OPTIONS                                                                                                    \
    &mic_option, &channel_option, &speaker_option, &level_option, &seconds_option, &settle_option, &least_snr_option,  \
        &turntable_option, &baud_option, &units_option, &turn_speed_option, &patience_option

/* A failure is a wrong call. */
bool rig_options_read(const struct call *call, struct rig_config *config, struct error *err);

#endif
