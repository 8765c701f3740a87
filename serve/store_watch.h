/* Follows the store's current model from a thread of its own, which does the SQL, the loading and the freeing that the
 * audio thread must not. It holds the store open only while it reads, and never writes to it. */
#ifndef SERVE_STORE_WATCH_H
#define SERVE_STORE_WATCH_H

#include "serve/health.h"
#include "serve/loaded_model.h"

struct store_watch;

/* Has looked once by the time it returns. A store that is missing or damaged is a condition, and no failure. */
struct store_watch *store_watch_start(const char *path, const struct engine_settings *settings, struct health *health,
                                      struct error *err);

/* For the audio thread; neither waits or allocates. take gives each new model once, and otherwise NULL.
 * retire hands one back to be destroyed, and accepts NULL. */
struct loaded_model *store_watch_take(struct store_watch *watch);
void store_watch_retire(struct store_watch *watch, struct loaded_model *loaded);

void store_watch_stop(struct store_watch *watch);

#endif
