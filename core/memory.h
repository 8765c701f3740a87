/* Checked allocation, singly or in a pool that is freed at once. */
#ifndef CORE_MEMORY_H
#define CORE_MEMORY_H

#include "core/error.h"

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* count zeroed items, to be given to free(). A count of zero succeeds. Returns NULL and fills err on failure. */
void *memory_new(size_t count, size_t item_bytes, struct error *err);
#define NEW(type, count, err) ((type *)memory_new(count, sizeof(type), err))

/* Like realloc: on failure it returns NULL, fills err and leaves items as they were. New items are not zeroed. */
void *memory_resize(void *items, size_t count, size_t item_bytes, struct error *err);

/* Arrays that live and die together. Start from {0}, take what is needed, then ask pool_ok once before using any. */
struct pool {
    struct pool_block *newest;
    bool failed;
};

/* count zeroed items, or NULL, which the pool remembers. */
void *pool_new(struct pool *pool, size_t count, size_t item_bytes);
#define POOL_NEW(pool, type, count) ((type *)pool_new(pool, count, sizeof(type)))

/* The same for one item that will hold what the pool cannot free. release is called on it before it is freed. */
void *pool_new_owner(struct pool *pool, size_t bytes, void (*release)(void *owner));

/* A copy of text, or NULL, which the pool remembers. */
char *pool_copy_text(struct pool *pool, const char *text);

/* Whether every allocation so far succeeded. Fills err if not. */
bool pool_ok(const struct pool *pool, struct error *err);

/* Frees all arrays and leaves the pool empty. */
void pool_release(struct pool *pool);

#endif
