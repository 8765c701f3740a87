/* Manifests: the tables that say which sound was recorded where. docs/import.md describes them. */
#ifndef ACQUIRE_MANIFEST_H
#define ACQUIRE_MANIFEST_H

#include "core/memory.h"
#include "db/takes.h"
#include "sound/sound_file.h"
#include "table/table.h"

#include <stdio.h>

/* Of a source from the microphone. */
#define MANIFEST_NEAREST_M 0.01
#define MANIFEST_FARTHEST_M 100.

struct manifest_row {
    size_t line;
    const char *file;                              /* as in the manifest, with forward slashes */
    struct file_excerpt excerpt;                   /* its path is from the working folder */
    struct sound response;                         /* in place of the excerpt, in a row from a SOFA file */
    float *delay_frames;                           /* of each channel of that response */
    const char *cloud;                             /* NULL if not given */
    double azimuth_deg, distance_m, elevation_deg; /* NaN if not given */
    int part;                                      /* an export of several sweeps numbers them; otherwise 0 */
    size_t cloud_rows;                             /* how many rows its cloud has, once clouds are formed */
};

struct manifest {
    const char *name, *row_word; /* for messages, as in "takes.csv" and "line" */
    struct manifest_row *rows;
    size_t count, room;
    char ignored_columns[TABLE_UNREAD_BYTES]; /* their names, or "" */
    struct pool pool;
};

/* Reads and checks every row, but opens no sound file. Borrows path. Release the manifest also after a failure. */
bool manifest_read(const char *path, struct manifest *manifest, struct error *err);
void manifest_release(struct manifest *manifest);

bool manifest_append(struct manifest *manifest, struct manifest_row row, struct error *err);

/* Whether start_s or end_s cuts the row's sound from its file. */
bool manifest_row_is_slice(const struct manifest_row *row);

/* Puts the row's place in the manifest before the message, and returns false. */
bool manifest_blame(const struct manifest *manifest, const struct manifest_row *row, struct error *err);

/* The columns that are written only where some row needs them. */
struct manifest_extras {
    bool distance, elevation, sweep;
    bool end; /* so that a slice is imported as a slice again */
};

/* No cell is written that a spreadsheet would run as a formula. The stream keeps any failure. */
void manifest_write_header(FILE *stream, struct manifest_extras extras);
void manifest_write_row(FILE *stream, struct manifest_extras extras, const char *file, const struct take *take);

/* Names each row's cloud after its place if it has no name, gives all rows of a cloud the labels that any of them has,
 * and sorts the rows by part and then for reading. Afterwards only an azimuth can be NaN; the other labels are as in
 * struct take. Refuses a cloud with two places, and a part with more than most_clouds. */
bool manifest_form_clouds(struct manifest *manifest, size_t most_clouds, struct error *err);

/* A row that is alone in its cloud where most are not, and so is perhaps mistyped; or NULL. */
const struct manifest_row *manifest_lone_row(const struct manifest *manifest);

#endif
