/* The report on a calibration: a verdict, the plots behind it, and the suspects. */
#ifndef REPORT_CALIBRATION_H
#define REPORT_CALIBRATION_H

#include "core/model/model.h"

/* store_path is only named on the page. */
bool calibration_report_write(const struct model *model, const char *store_path, const char *path, struct error *err);

#endif
