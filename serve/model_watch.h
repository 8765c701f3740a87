/* Finds the model to locate with: the store's current one, or else that of the array that the user named, or else that
 * of the board that is plugged in. A thread of its own does the SQL, the loading and the freeing that the audio thread
 * must not. It holds the store open only while it reads, and never writes to it. */
#ifndef SERVE_MODEL_WATCH_H
#define SERVE_MODEL_WATCH_H

#include "core/array/presets.h"
#include "db/models.h"
#include "locate/engine.h"
#include "serve/health.h"

/* A model with its engine: what is swapped as one. */
struct loaded_model {
    struct stored_model stored;       /* all zeroes unless it is the store's */
    const struct array_preset *board; /* if it was loaded because that is plugged in */
    const struct array_preset *named; /* if it was loaded by that preset's name */
    bool is_blank; /* it stands for the lack of a model, and has an engine only if the voice is wanted */
    struct model *model;
    struct engine *engine;
    struct voice_sink *voice; /* that gets the talker's sound from this engine; the audio thread sets it */
    struct error mismatch;    /* why the microphone's channels cannot be used; "" if they can */
};

struct model_watch;

struct model_watch_config {
    const char *store_path, *array_name; /* either may be NULL */
    struct engine_settings settings;
    bool with_voice;
};

/* Has looked once by the time it returns. A store that is missing or damaged is a condition, and no failure. */
struct model_watch *model_watch_start(const struct model_watch_config *config, struct health *health,
                                      struct error *err);
void model_watch_stop(struct model_watch *watch);

/* The rest is for the audio thread, and neither waits nor allocates. */

/* Each new model once, and otherwise NULL. */
struct loaded_model *model_watch_take(struct model_watch *watch);

/* Hands one back to be destroyed. Accepts NULL. */
void model_watch_retire(struct model_watch *watch, struct loaded_model *loaded);

/* Says which board is plugged in: NULL for none, or for no microphone. Unless it is sure, it is only the first of
 * several that share a name.
 */
void model_watch_tell_board(struct model_watch *watch, const struct array_preset *board, bool is_sure);

#endif
