/* The report on a calibration: a verdict, the plots behind it, and the suspects. */
#ifndef REPORT_CALIBRATION_H
#define REPORT_CALIBRATION_H

#include "core/model/model.h"
#include "report/page.h"

/* What the page says of where the model came from. */
struct report_source {
    const char *store_path;
    const char *trained;    /* a date and time in UTC */
    const char *microphone; /* "" if not known */
    size_t takes;
    bool outdated;              /* the store's takes have changed since */
    const char *sweeps_to_join; /* as for verdict_reach */
};

bool calibration_report_write(const struct model *model, const struct report_source *source, const char *path,
                              struct error *err);

/* Sections of that page. The echo cue's is left out unless the cue knows the walls. */
void array_report_section(struct page *page, const struct model *model);
void echo_report_section(struct page *page, const struct model *model);

#endif
