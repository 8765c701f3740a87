/* Options that mean the same to several commands. */
#ifndef CLI_SHARED_OPTIONS_H
#define CLI_SHARED_OPTIONS_H

#include "cli/command.h"
#include "locate/engine.h"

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

/* For the commands that locate. A store's model comes before an array's, unless only the array is on the command line.
 */
extern const struct option_spec model_db_option, array_option, playback_option;
#define MODEL_OPTIONS &model_db_option, &array_option
#define ENGINE_OPTIONS &playback_option, &offset_option, &clockwise_option, &ignore_option

/* NULL if no store is to be used. */
const char *call_model_store(const struct call *call);
bool call_names_model(const struct call *call, struct error *err);
struct model *call_model(const struct call *call, struct error *err);

/* Sets the frame and the playback channel. */
bool call_engine_settings(const struct call *call, struct engine_settings *settings, struct error *err);

#endif
