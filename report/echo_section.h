/* The part of a calibration report that draws the room as the echo cue heard it, from above. */
#ifndef REPORT_ECHO_SECTION_H
#define REPORT_ECHO_SECTION_H

#include "core/model/model.h"
#include "report/page.h"

/* Writes nothing unless the model's echo cue knows the walls. */
void echo_report_section(struct page *page, const struct model *model);

#endif
