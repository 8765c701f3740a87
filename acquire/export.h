/* From a store to WAV files and a manifest that import reads back. */
#ifndef ACQUIRE_EXPORT_H
#define ACQUIRE_EXPORT_H

#include "core/progress.h"
#include "db/store.h"

#define EXPORT_MANIFEST "takes.csv"

/* Writes every take into the folder, which is made if need be. The manifest appears last, and never replaces one. */
bool export_takes(struct store *store, const char *folder, const struct progress *progress, size_t *count,
                  struct error *err);

#endif
