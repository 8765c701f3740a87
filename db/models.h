/* Trained models, which to the store are bytes. One of them is current. */
#ifndef DB_MODELS_H
#define DB_MODELS_H

#include "core/model/model.h"
#include "db/sql.h"
#include "db/store.h"
#include "db/sweeps.h"

#include <stddef.h>

/* Stores every model in today's form. A damaged one stays as it is, to be named when it is used. */
bool models_upgrade_all(struct store *store, struct error *err);

/* Stores a model and makes it current, in one transaction. error_deg is its cross-validated error, or NaN. */
bool models_add(struct store *store, const void *bytes, size_t size, const struct training_set *set, double error_deg,
                int64_t *id, struct error *err);

struct stored_model {
    int64_t id;           /* 0 if the store has no model */
    int64_t checksum;     /* tells apart the models of two stores that have the same id */
    char microphone[256]; /* that it was calibrated with, or "" */
};

/* Cheap: it does not read the model's bytes. */
bool models_current(struct store *store, struct stored_model *model, struct error *err);

/* The current model's bytes, for the caller to free. Fails if there is none, or if they do not match the checksum. */
void *models_load_current(struct store *store, struct stored_model *model, size_t *size, struct error *err);

/* Makes a model current, unless it is damaged. */
bool models_use(struct store *store, int64_t id, struct error *err);

/* Fails on the first model that does not match its checksum. */
bool models_check_all(struct store *store, struct error *err);

/* When and from what a model was trained, and whether the store still holds the same takes. */
struct model_origin {
    char trained[32];     /* the date and time, in UTC */
    char microphone[256]; /* "" if not known */
    size_t takes;
    bool outdated; /* training would now use other takes */
    /* As in "1 2": the model's sweeps, and the earlier ones of the same channels that have labels outside its arc. ""
     * if there are no such. */
    char sweeps_to_join[160];
};

bool model_origin_read(struct store *store, const struct model *model, struct model_origin *origin, struct error *err);

#endif
