/* The report on a run of the suppressor: spectrograms before and after, and the onsets' map (the review, Fig. 5). */
#ifndef REPORT_SUPPRESSION_H
#define REPORT_SUPPRESSION_H

#include "suppress/job.h"

bool suppression_report(const char *path, const char *input_name, const struct portrait *portrait,
                        const struct event_tally *tally, struct error *err);

#endif
