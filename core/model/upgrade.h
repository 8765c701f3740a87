/* The models of store version 1, which held the ripple cue and nothing else. */
#ifndef CORE_MODEL_UPGRADE_H
#define CORE_MODEL_UPGRADE_H

#include "core/model/model.h"

bool model_needs_upgrade(const void *bytes, size_t size);

/* A model that gives the same azimuths. bytes are aligned as by malloc, and are not changed. */
struct model *model_upgrade(void *bytes, size_t size, struct error *err);

#endif
