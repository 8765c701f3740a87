/* Looking into a store, taking things out of it, and copying it while it may be in use. */
#ifndef DB_UPKEEP_H
#define DB_UPKEEP_H

#include "db/store.h"

#include <cjson/cJSON.h>

enum stored_kind { STORED_SWEEP, STORED_CLOUD, STORED_TAKE, STORED_MODEL, STORED_TRANSIENT, STORED_KINDS };

/* "sweep" and so on. */
const char *upkeep_kind_name(enum stored_kind kind);

struct store_counts {
    size_t sweeps; /* that have takes */
    size_t takes, models;
    size_t clouds_with_distance, clouds_with_elevation, slices;
};

bool upkeep_count(struct store *store, struct store_counts *counts, struct error *err);

/* Adds an array named "sweeps" and so on to the object, with a flat object for each thing of the kind. */
bool upkeep_list(struct store *store, enum stored_kind kind, cJSON *object, struct error *err);

/* The cloud of that name among the sweeps that training uses. Fails if there are none or several. */
bool upkeep_find_cloud(struct store *store, const char *name, int64_t *id, struct error *err);

/* Removes a thing with all that it holds, and a cloud that is left without takes. Models keep working without their
 * takes. The current model is refused while there are others, since one of them must take its place. */
bool upkeep_drop(struct store *store, enum stored_kind kind, int64_t id, struct error *err);

/* Gives the room of what was dropped back to the disk. */
bool upkeep_shrink(struct store *store, struct error *err);

/* The copy is one file, and appears whole or not at all. A damaged store is refused. With replace, it may
 * take the place of another store, but of no other file. An older store that cannot be written is copied as it is, and
 * must then be closed. */
bool backup_write(struct store *store, const char *path, bool replace, struct error *err);

#endif
