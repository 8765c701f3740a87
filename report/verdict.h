/* What cross-validation says of a calibration, in plain words: that it is good, or what to record again. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include "core/model/calibration.h"
#include "report/page.h"

void verdict_write(struct page *page, const struct calibration *calibration);

#endif
