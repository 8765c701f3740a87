/* Examples of transients, kept under a name. The store holds their sound, from which the suppressor learns anew in a
 * moment, at whatever rate it needs. */
#ifndef DB_TRANSIENTS_H
#define DB_TRANSIENTS_H

#include "core/sound.h"
#include "db/store.h"

/* Fails if the name is taken by another sound. */
bool transients_keep(struct store *store, const char *name, struct sound sound, struct error *err);

/* The caller frees sound->samples, also after a failure. */
bool transients_load(struct store *store, const char *name, struct sound *sound, struct error *err);

/* Fails on the first that does not match its checksum. */
bool transients_check_all(struct store *store, struct error *err);

#endif
