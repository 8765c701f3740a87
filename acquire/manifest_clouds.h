/* Grouping a manifest's rows into clouds. */
#ifndef ACQUIRE_MANIFEST_CLOUDS_H
#define ACQUIRE_MANIFEST_CLOUDS_H

#include "acquire/manifest.h"

/* Names each row's cloud after its place if it has no name, gives all rows of a cloud the labels that any of them has,
 * and sorts the rows by part and then for reading. Afterwards only an azimuth can be NaN; the other labels are as in
 * struct take. Refuses a cloud with two places, and a part with more than most_clouds. */
bool manifest_form_clouds(struct manifest *manifest, size_t most_clouds, struct error *err);

/* A row that is alone in its cloud where most are not, and so is perhaps mistyped; or NULL. */
const struct manifest_row *manifest_lone_row(const struct manifest *manifest);

#endif
