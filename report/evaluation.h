/* The page of `pinna evaluate`. */
#ifndef REPORT_EVALUATION_H
#define REPORT_EVALUATION_H

#include "evaluate/evaluation.h"

/* path is as for whole_file_begin. */
bool evaluation_report_write(const struct evaluation *evaluation, const char *manifest_name, const char *path,
                             struct error *err);

#endif
