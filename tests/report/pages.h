/* For tests that write page.html in a scratch folder. */
#ifndef TESTS_REPORT_PAGES_H
#define TESTS_REPORT_PAGES_H

#include "report/page.h"
#include "tests/scratch.h"

/* Valid until the next call. */
static inline const char *finished_text(struct page *page)
{
    static char text[1 << 18];
    struct error err;
    assert_ok(page_finish(page, &err), &err);
    FILE *file = fopen("page.html", "r");
    assert_that(file, "no page");
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    assert_true(feof(file));
    fclose(file);
    return text;
}

#endif
