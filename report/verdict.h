/* What cross-validation says of a calibration, in plain words: that it is good, or what to record again. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include "core/ripple/model.h"
#include "report/page.h"

void verdict_write(struct page *page, const struct model *model);

#endif
