/* What is to be said of a model, in plain words: that it is good, or what to record again. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include "core/model/model.h"
#include "report/page.h"

enum { VERDICT_MOST_SENTENCES = 13, VERDICT_SENTENCE_BYTES = 640 };

struct verdict {
    enum page_tone tone;
    const char *headline;
    size_t count;
    char advice[VERDICT_MOST_SENTENCES][VERDICT_SENTENCE_BYTES]; /* what is not covered, and what to do */
};

void verdict_reach(const struct model *model, struct verdict *verdict);

/* That, and the errors of cross-validation, in a box. */
void verdict_write(struct page *page, const struct model *model);

#endif
