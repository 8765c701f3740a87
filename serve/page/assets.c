#include "serve/page/assets.h"

#include "core/memory.h"

#include <string.h>

/* Defines name as the text of a file, which the assembler reads. make/serve.mk has the dependency. */
#define EMBED(name, file)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"serve/page/assets/" file "\"\n.byte 0\n.popsection");          \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(page_html, "index.html");
EMBED(page_css, "page.css");
EMBED(page_js, "page.js");
EMBED(compass_js, "compass.js");
EMBED(drawing_js, "drawing.js");
EMBED(history_js, "history.js");
EMBED(link_js, "link.js");
EMBED(page_icon, "icon.svg");

const struct asset *assets_find(const char *path)
{
    static const char script[] = "text/javascript; charset=utf-8";
    static const struct asset assets[] = {
        {"/", "text/html; charset=utf-8", page_html},
        {"/page.css", "text/css; charset=utf-8", page_css},
        {"/page.js", script, page_js},
        {"/compass.js", script, compass_js},
        {"/drawing.js", script, drawing_js},
        {"/history.js", script, history_js},
        {"/link.js", script, link_js},
        {"/icon.svg", "image/svg+xml", page_icon},
    };
    for (size_t i = 0; i < COUNT_OF(assets); i++)
        if (strcmp(path, assets[i].path) == 0)
            return &assets[i];
    return NULL;
}
