/* Manifests: the tables that say which sound file was recorded where. docs/store.md describes them. */
#ifndef ACQUIRE_MANIFEST_H
#define ACQUIRE_MANIFEST_H

#include "core/memory.h"
#include "db/takes.h"

#include <stdio.h>

struct manifest_row {
    size_t line;
    const char *file;   /* as in the manifest, with forward slashes */
    const char *path;   /* from the working folder */
    const char *cloud;  /* never empty: a cloud without a name gets the one of its azimuth */
    double azimuth_deg; /* of its cloud, whichever row gave it; NaN if none did */
    int part;           /* an export of several sweeps numbers them; otherwise 0 */
};

struct manifest {
    const char *name;          /* for messages */
    struct manifest_row *rows; /* by part, then by line */
    size_t count;
    char ignored_columns[128]; /* their names, or "" */
    struct manifest_row lone;  /* alone in its cloud where most rows are not, so perhaps mistyped; or line 0 */
    struct pool pool;
};

/* Reads and checks every row, but opens no sound file. Borrows path. Release the manifest also after a failure. */
bool manifest_read(const char *path, struct manifest *manifest, struct error *err);
void manifest_release(struct manifest *manifest);

/* No cell is written that a spreadsheet would run as a formula. The stream keeps any failure. */
void manifest_write_header(FILE *stream, bool with_sweeps);
void manifest_write_row(FILE *stream, bool with_sweeps, const char *file, const struct take *take);

#endif
