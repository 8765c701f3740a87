#include "report/page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* A report is known by this opening, so it must stay as it is. */
static const char HEAD[] = "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
                           "style-src 'unsafe-inline'\">\n<link rel=\"icon\" href=\"data:,\">\n";

const struct file_kind page_kind = {"a pinna report", .openings = {HEAD}};

/* Browsers that force a dark look leave drawings as they are, so those have colours that show on light and dark alike.
 */
static const char STYLE[] =
    "html{color-scheme:only light;--ink:#1d2733;--paper:#fff;--muted:#566272;--grid:#8892a030;--rule:#aab3bf}\n"
    "@media screen and (prefers-color-scheme:dark){circle[fill]{stroke:#68727e;stroke-width:.5}"
    "html{color-scheme:dark;--ink:#e6eaf0;--paper:#161b22;--muted:#a5b0be;--rule:#5c6775}}\n"
    "@media (forced-colors:active){text{fill:CanvasText}.key i{forced-color-adjust:none}}\n"
    "body{max-width:62rem;margin:2.2rem auto;padding:0 1.2rem;font:15px/1.5 system-ui,sans-serif;color:var(--ink);"
    "background:var(--paper);overflow-wrap:anywhere;print-color-adjust:exact;-webkit-print-color-adjust:exact}\n"
    "main{display:flex;flex-wrap:wrap;gap:1.1rem 1.6rem}\n"
    "main>*{flex:0 0 100%;box-sizing:border-box;margin:0;min-width:0}\n"
    "h1{font-size:1.7rem;line-height:1.2;margin:0}\n"
    "h2{font-size:1.2rem;margin-top:.9rem;border-bottom:1px solid var(--rule);break-after:avoid}\n"
    "header p{margin:.2rem 0 1.2rem}\n"
    "header p,figcaption,.fact span,th{color:var(--muted)}\n"
    ".verdict{padding:.8rem 1.1rem;border-left:6px solid;border-radius:4px}\n"
    ".verdict>strong{font-size:1.25rem}.verdict p{margin:.3rem 0 0}\n"
    ".good{border-color:#1c8554;background:#1c855420}.doubtful{border-color:#c98200;background:#c9820020}"
    ".bad{border-color:#c0392b;background:#c0392b20}\n"
    ".fact{flex:1 0 auto}.fact b{display:block;font-size:1.35rem}.fact span{font-size:.85rem}\n"
    "figure{flex:0 0 calc(50% - .8rem);break-inside:avoid}figure.wide{flex-basis:100%}\n"
    "h3{font-size:1rem;margin:0}figcaption{font-size:.85rem}\n"
    ".key{font-size:.8rem;margin-right:.9rem;display:inline-block}"
    ".key i{display:inline-block;width:.7em;height:.7em;margin-right:.35em;border-radius:50%}\n"
    ".plot>svg{display:block;width:100%;font-size:12px;fill:#6e7885}svg{overflow:visible}\n"
    "text{dominant-baseline:central}path{vector-effect:non-scaling-stroke}\n"
    "line{stroke:var(--grid)}.frame{stroke:var(--rule);fill:none}image{image-rendering:pixelated}\n"
    ".table{overflow-x:auto}tr{break-inside:avoid}\n"
    "table{border-collapse:collapse;font-size:.9rem;font-variant-numeric:tabular-nums;overflow-wrap:normal}\n"
    "th,td{text-align:left;vertical-align:top;padding:.3rem .9rem .3rem 0;border-bottom:1px solid var(--grid)}\n"
    "td.long{overflow-wrap:anywhere;min-width:5em}\n"
    "@media screen and (max-width:56rem){figure{flex-basis:100%}figure:not(.wide){max-width:34rem}}\n"
    "@media screen and (max-width:34rem){body{padding:0 .8rem}.spare{display:none}image{image-rendering:auto}"
    "table{font-size:.82rem}th,td{padding-right:.4rem}th{font-weight:400}table:has(.long){width:100%}"
    "table:has(.long) tr{display:flex;flex-wrap:wrap;border-bottom:1px solid var(--grid)}"
    "table:has(.long) tr>*{flex:0 0 20%;box-sizing:border-box;border:0}table:has(.long) "
    "tr>:is(:first-child,.long){flex-basis:100%}}\n"
    "@media print{body{margin:0;padding:0;font-size:10pt}html{font-size:10pt}}\n";

void page_markup(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(page->file.stream, format, arguments);
    va_end(arguments);
}

void page_text(struct page *page, const char *markup_before, const char *text, const char *markup_after)
{
    fputs(markup_before, page->file.stream);
    for (; text && *text; text++)
        if (strchr("<>&\"'", *text))
            page_markup(page, "&#%d;", *text);
        else
            fputc(*text, page->file.stream);
    fputs(markup_after, page->file.stream);
}

PRINTF_LIKE(4, 0)
static void enclose_formatted(struct page *page, const char *before, const char *after, const char *format,
                              va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        page->pool.failed = true;
        return;
    }
    page_text(page, before, text, after);
    free(text);
}

bool page_begin(struct page *page, const char *path, const char *title, const char *subtitle, struct error *err)
{
    *page = (struct page){0};
    if (!whole_file_begin(&page->file, path, &page_kind, err))
        return false;
    page_markup(page, "%s<style>\n%s</style>\n", HEAD, STYLE);
    page_text(page, "<title>", title, "</title>\n");
    page_text(page, "<header><h1>", title, "</h1>");
    page_text(page, "<p>", subtitle, "</p></header>\n<main>\n");
    return true;
}

bool page_finish(struct page *page, struct error *err)
{
    page_markup(page, "</main>\n</html>\n");
    const bool written = pool_ok(&page->pool, err) && whole_file_commit(&page->file, err);
    whole_file_abandon(&page->file);
    pool_release(&page->pool);
    return written;
}

void page_heading(struct page *page, const char *text)
{
    page_text(page, "<h2>", text, "</h2>\n");
}

void page_paragraph(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enclose_formatted(page, "<p>", "</p>\n", format, arguments);
    va_end(arguments);
}

void page_verdict_begin(struct page *page, enum page_tone tone, const char *headline)
{
    static const char *const classes[] = {[TONE_GOOD] = "good", [TONE_DOUBTFUL] = "doubtful", [TONE_BAD] = "bad"};
    page_markup(page, "<section class=\"verdict %s\">", classes[tone]);
    page_text(page, "<strong>", headline, "</strong>\n");
}

void page_verdict_end(struct page *page)
{
    page_markup(page, "</section>\n");
}

void page_fact(struct page *page, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enclose_formatted(page, "<div class=\"fact\"><b>", "</b>", format, arguments);
    va_end(arguments);
    page_text(page, "<span>", label, "</span></div>\n");
}

void page_table_begin(struct page *page, const char *const *headers)
{
    page_markup(page, "<div class=\"table\"><table><thead><tr>");
    for (page->cells = page->columns = 0; headers[page->columns]; page->columns++)
        page_text(page, "<th>", headers[page->columns], "</th>");
    page_markup(page, "</thead><tbody>");
}

static void begin_cell(struct page *page)
{
    if (page->cells++ % page->columns == 0)
        page_markup(page, "\n<tr>");
}

void page_table_cell(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    begin_cell(page);
    enclose_formatted(page, "<td>", "</td>", format, arguments);
    va_end(arguments);
}

void page_table_name(struct page *page, const char *text)
{
    begin_cell(page);
    page_text(page, "<td class=\"long\">", text, "</td>");
}

void page_table_end(struct page *page)
{
    page_markup(page, "</tbody></table></div>\n");
}
