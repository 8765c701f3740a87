/* The store's tables, and the steps from each version to the next. For db/ only. */
#ifndef DB_SCHEMA_H
#define DB_SCHEMA_H

#include "db/store.h"

enum schema_state { SCHEMA_BLANK, SCHEMA_OLDER, SCHEMA_CURRENT };

/* Only reads. Fails on another program's database, and on a store from a newer pinna. */
bool schema_inspect(struct store *store, enum schema_state *state, struct error *err);

/* Brings a blank or older store to this version, in one transaction. */
bool schema_migrate(struct store *store, struct error *err);

#endif
