/* From a store to WAV files with a manifest that import reads back, and from a model to a table of its diffusion map.
 */
#ifndef ACQUIRE_EXPORT_H
#define ACQUIRE_EXPORT_H

#include "core/model/calibration.h"
#include "core/progress.h"
#include "db/store.h"

#define EXPORT_MANIFEST "takes.csv"

/* Writes every take into the folder, which is made if need be. The manifest appears last, and never replaces one. */
bool export_takes(struct store *store, const char *folder, const struct progress *progress, size_t *count,
                  struct error *err);

/* A row for each cloud: its name, its azimuth, 1 if that is its label, and its coordinates. path is as for
 * whole_file_begin. */
bool export_map(const struct calibration *calibration, const char *path, struct error *err);

#endif
