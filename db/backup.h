/* Copying a store while it may be in use. */
#ifndef DB_BACKUP_H
#define DB_BACKUP_H

#include "db/store.h"

/* The copy is one file, and appears whole or not at all. A damaged store is refused. A file that is at the
 * path already is kept, unless replace is set. */
bool backup_write(struct store *store, const char *path, bool replace, struct error *err);

#endif
