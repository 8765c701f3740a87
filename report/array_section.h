/* The calibration report's section on the array cue: in which directions the device is sharp, and where it is weak. */
#ifndef REPORT_ARRAY_SECTION_H
#define REPORT_ARRAY_SECTION_H

#include "core/model/model.h"
#include "report/page.h"

void array_report_section(struct page *page, const struct model *model);

#endif
