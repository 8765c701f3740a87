/* The report on pinna embed: the map from several sides, and its eigenvalues. */
#ifndef REPORT_EMBEDDING_H
#define REPORT_EMBEDDING_H

#include "core/embed/embedding.h"

struct embedding_report {
    const char *table_name, *metric;
    const struct embedding *embedding;
    double scale;                   /* in the table's units */
    const struct point_set *points; /* those to show, */
    struct matrix psi;              /* with a row for each */
    bool extended;                  /* they are new points, to be shown over the map's own */
};

bool embedding_report_write(const struct embedding_report *report, const char *path, struct error *err);

#endif
