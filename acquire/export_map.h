/* A model's diffusion map as a table. */
#ifndef ACQUIRE_EXPORT_MAP_H
#define ACQUIRE_EXPORT_MAP_H

#include "core/model/calibration.h"

/* A row for each cloud: its name, its azimuth, 1 if that is its label, and its coordinates. path is as for
 * whole_file_begin. */
bool export_map(const struct calibration *calibration, const char *path, struct error *err);

#endif
