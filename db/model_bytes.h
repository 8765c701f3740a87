/* The bytes of stored models: their checksums, and their upgrade from the form of store version 1. For db/ only. */
#ifndef DB_MODEL_BYTES_H
#define DB_MODEL_BYTES_H

#include "db/sql.h"

int64_t model_bytes_checksum(const void *bytes, size_t size);

/* Gives today's form, whichever is stored, for the caller to free. Fails if the bytes do not match the checksum. */
void *model_bytes_load(struct store *store, int64_t id, int64_t checksum, size_t *size, struct error *err);

/* Stores every model in today's form. A damaged one stays as it is, to be named when it is used. */
bool model_bytes_upgrade_all(struct store *store, struct error *err);

#endif
