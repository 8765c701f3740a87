/* Copying a store while it may be in use. */
#ifndef DB_BACKUP_H
#define DB_BACKUP_H

#include "db/store.h"

/* The copy is one file, and appears whole or not at all. A damaged store is refused. With replace, it may
 * take the place of another store, but of no other file. An older store that cannot be written is copied as it is, and
 * must then be closed. */
bool backup_write(struct store *store, const char *path, bool replace, struct error *err);

#endif
