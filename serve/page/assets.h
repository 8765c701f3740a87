/* The page's files, which are built into the program. */
#ifndef SERVE_PAGE_ASSETS_H
#define SERVE_PAGE_ASSETS_H

struct asset {
    const char *path, *type, *text;
};

/* NULL if there is none at that path. */
const struct asset *assets_find(const char *path);

#endif
