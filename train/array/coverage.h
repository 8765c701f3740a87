/* Which directions a walk has covered so far. */
#ifndef TRAIN_ARRAY_COVERAGE_H
#define TRAIN_ARRAY_COVERAGE_H

#include "db/store.h"

#include <stddef.h>

enum { WALK_COVERAGE_SECTORS = 12 };

/* Counts the takes that training would use, but for the pivots', in sectors of 30 degrees about 0, 30... 330. Fails
 * while they cannot be placed. */
bool walk_coverage(struct store *store, size_t takes[WALK_COVERAGE_SECTORS], struct error *err);

#endif
