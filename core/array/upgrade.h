/* The array parts of store version 2, which kept a delay and a colour for each channel at every five degrees. */
#ifndef CORE_ARRAY_UPGRADE_H
#define CORE_ARRAY_UPGRADE_H

#include "core/model/model.h"

/* A model that gives the same azimuths: this one, or another that takes its place. On failure it is destroyed. */
struct model *array_upgrade(struct model *model, struct error *err);

#endif
