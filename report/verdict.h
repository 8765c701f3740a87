/* What is to be said of a model, in plain words: that it is good, or what to record again. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include "core/model/model.h"
#include "report/page.h"

enum { VERDICT_MOST_SENTENCES = 14, VERDICT_SENTENCE_BYTES = 640 };

struct verdict {
    enum page_tone tone;
    const char *headline;
    size_t count;
    char advice[VERDICT_MOST_SENTENCES][VERDICT_SENTENCE_BYTES]; /* what is not covered, and what to do */
};

/* Whether the clouds leave so much of the circle open that this was meant, and is no hole. */
bool verdict_is_arc(const struct calibration *calibration);

/* sweeps_to_join is "" unless the store has sweeps from beyond the model's directions: then it is what 'pinna use
 * sweeps' needs to join them to the model's own. */
void verdict_reach(const struct model *model, const char *sweeps_to_join, struct verdict *verdict);

/* That, and the errors of cross-validation, in a box. */
void verdict_write(struct page *page, const struct model *model, const char *sweeps_to_join);

#endif
