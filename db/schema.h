/* The store's tables, and the steps from each version to the next. For db/ only. */
#ifndef DB_SCHEMA_H
#define DB_SCHEMA_H

#include "db/sql.h"

enum schema_state { SCHEMA_BLANK, SCHEMA_OLDER, SCHEMA_CURRENT };

/* Gives the connection the SQL functions normal_name(text), after core/name.h, and channel_list(mask). */
bool schema_define_functions(struct store *store, struct error *err);

/* Only reads. Fails on another program's database, and on a store from a newer pinna. */
bool schema_inspect(struct store *store, enum schema_state *state, struct error *err);

/* Brings a blank or older store, with its models, to this version. Only within a writing transaction. */
bool schema_migrate(struct store *store, struct error *err);

/* Has this connection see an older store as if it had been migrated, without writing to it. */
bool schema_present_as_current(struct store *store, struct error *err);

/* Ends that, for SQLite cannot copy a store while views hide its tables. */
bool schema_present_as_stored(struct store *store, struct error *err);

#endif
