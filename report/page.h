/* One self-contained HTML file. Every text that is passed in stays text, whatever it holds.
 * Failures are remembered until page_finish, so that the calls between need no checks. */
#ifndef REPORT_PAGE_H
#define REPORT_PAGE_H

#include "core/memory.h"
#include "file/whole_file.h"

struct page {
    struct whole_file file;
    struct pool pool;      /* for what goes on the page; page_finish frees it */
    size_t columns, cells; /* of the table that is being written */
};

enum page_tone { TONE_GOOD, TONE_DOUBTFUL, TONE_BAD };

extern const struct file_kind page_kind;

/* path is as for whole_file_begin. After success, page_finish must follow. */
bool page_begin(struct page *page, const char *path, const char *title, const char *subtitle, struct error *err);

/* Puts the file in place, or leaves what was there and returns false. */
bool page_finish(struct page *page, struct error *err);

void page_heading(struct page *page, const char *text);
void page_paragraph(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);

/* A box with a headline. Paragraphs go into it until it is ended. */
void page_verdict_begin(struct page *page, enum page_tone tone, const char *headline);
void page_verdict_end(struct page *page);

/* A tile with a figure and its label. Tiles in a row stand side by side, as do plots. */
void page_fact(struct page *page, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);

/* headers ends with NULL. The cells follow row by row; a name is one that may break anywhere, to leave the others room.
 */
void page_table_begin(struct page *page, const char *const *headers);
void page_table_cell(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);
void page_table_name(struct page *page, const char *text);
void page_table_end(struct page *page);

/* For plots. Markup is written as it is, and so must never hold a user's text. A text may be NULL. */
void page_markup(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);
void page_text(struct page *page, const char *markup_before, const char *text, const char *markup_after);

#endif
