/* Trained models, which to the store are bytes. One of them is current. */
#ifndef DB_MODELS_H
#define DB_MODELS_H

#include "db/sweeps.h"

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

#endif
