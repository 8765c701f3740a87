/* The store: one SQLite file with the sweeps, their clouds and takes, and every trained model.
 * Use a store from one thread at a time; several processes may have it open. Every message names the file. */
#ifndef DB_STORE_H
#define DB_STORE_H

#include "core/error.h"

#include <stdint.h>

enum store_access {
    STORE_READ,   /* also works on a write-protected file or folder */
    STORE_WRITE,  /* the store must exist */
    STORE_CREATE, /* it is made if need be */
    STORE_FILL,   /* the same, for one large transaction: a new store gets it written once, not by way of the log,
                   * and is removed again if nothing was stored */
};

struct store;

/* Another program's database, or a store from a newer pinna, is refused untouched. An older store is upgraded,
 * whole or not at all; one that cannot be written is read as it is. */
struct store *store_open(const char *path, enum store_access access, struct error *err);
void store_close(struct store *store);

const char *store_path(const struct store *store);

/* Reads between begin and end see one state of the store, and changes take effect together. Pairs nest, and each
 * function of db/ that makes several changes uses one. store_end commits if succeeded, and otherwise undoes the
 * changes and keeps the cause in err; it returns whether all went well. */
bool store_begin_reading(struct store *store, struct error *err);
bool store_begin_writing(struct store *store, struct error *err);
bool store_end(struct store *store, bool succeeded, struct error *err);

/* Whether a log or journal lies beside the path, which SQLite would apply to any file put there. */
bool store_has_log(const char *path);

/* Reserves the store for one sweep until it is closed. Fails at once if another process has reserved it. */
bool store_claim(struct store *store, struct error *err);

/* For a service that follows the store without holding it open, so that a new one can be copied over it: whether it
 * may have changed since the call that last updated *stamp, which starts as 0. Opens and writes nothing. */
bool store_may_have_changed(const char *path, uint64_t *stamp);

#endif
