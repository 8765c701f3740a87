/* The report on a calibration: a verdict, the plots behind it, and the suspects. */
#ifndef REPORT_CALIBRATION_H
#define REPORT_CALIBRATION_H

#include "core/model/model.h"
#include "db/models.h"
#include "report/page.h"

bool calibration_report_write(const struct model *model, const char *store_path, const struct model_origin *origin,
                              const char *path, struct error *err);

/* Sections of that page. The echo cue's is left out unless the cue knows the walls. */
void array_report_section(struct page *page, const struct model *model);
void echo_report_section(struct page *page, const struct model *model);

#endif
