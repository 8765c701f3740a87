/* When and from what a model was trained, and whether the store still holds the same takes. */
#ifndef DB_MODEL_ORIGIN_H
#define DB_MODEL_ORIGIN_H

#include "db/store.h"

#include <stddef.h>

struct model_origin {
    char trained[32];     /* the date and time, in UTC */
    char microphone[256]; /* "" if not known */
    size_t takes;
    bool outdated; /* training would now use other takes */
};

bool model_origin_read(struct store *store, int64_t model_id, struct model_origin *origin, struct error *err);

#endif
