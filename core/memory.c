#include "core/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct pool_block {
    struct pool_block *older;
    void (*release)(void *items);
    max_align_t items[];
};

static void *checked(void *items, struct error *err)
{
    if (!items)
        error_set(err, "out of memory");
    return items;
}

void *memory_new(size_t count, size_t item_bytes, struct error *err)
{
    return checked(calloc(MAX(count, 1), item_bytes), err);
}

void *memory_resize(void *items, size_t count, size_t item_bytes, struct error *err)
{
    return checked(reallocarray(items, MAX(count, 1), item_bytes), err);
}

void *pool_new(struct pool *pool, size_t count, size_t item_bytes)
{
    const bool fits = count <= (SIZE_MAX - sizeof(struct pool_block)) / item_bytes;
    struct pool_block *block = fits ? calloc(1, sizeof *block + count * item_bytes) : NULL;
    if (!block) {
        pool->failed = true;
        return NULL;
    }
    block->older = pool->newest;
    pool->newest = block;
    return block->items;
}

void *pool_new_owner(struct pool *pool, size_t bytes, void (*release)(void *owner))
{
    void *owner = pool_new(pool, 1, bytes);
    if (owner)
        pool->newest->release = release;
    return owner;
}

char *pool_copy_text(struct pool *pool, const char *text)
{
    const size_t bytes = strlen(text) + 1;
    char *copy = pool_new(pool, bytes, 1);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

bool pool_ok(const struct pool *pool, struct error *err)
{
    return !pool->failed || error_set(err, "out of memory");
}

void pool_release(struct pool *pool)
{
    for (struct pool_block *block = pool->newest, *older; block; block = older) {
        older = block->older;
        if (block->release)
            block->release(block->items);
        free(block);
    }
    *pool = (struct pool){0};
}
