#include "core/suppress/detect/catalogue.h"

#include "core/vector.h"

#include <math.h>

static const float SAME_KIND = 0.12F; /* the squared distance between two means of unit vectors */

/* Returns false if the kind has no event. */
static bool mean_shape(struct findings findings, size_t kind, float *mean)
{
    size_t members = 0;
    memset(mean, 0, SHAPE_SIZE * sizeof *mean);
    for (size_t i = 0; i < findings.count; i++)
        if (findings.list[i].event.frames && findings.list[i].event.kind == kind) {
            vector_add(mean, 1, findings.list[i].pattern, SHAPE_SIZE);
            members++;
        }
    vector_scale(mean, 1 / (float)MAX(members, 1), SHAPE_SIZE);
    return members > 0;
}

/* Only the first entries are looked at, since the block's graph has told its own kinds apart already. */
static size_t look_up(struct catalogue *catalogue, size_t entries, const float *shape)
{
    size_t nearest = 0;
    float least = INFINITY;
    for (size_t entry = 0; entry < entries; entry++) {
        const float distance = vector_squared_distance(catalogue->patterns[entry], shape, SHAPE_SIZE);
        nearest = distance < least ? entry : nearest;
        least = smaller(distance, least);
    }
    if (least < SAME_KIND || catalogue->count == CATALOGUE_SIZE)
        return nearest;
    memcpy(catalogue->patterns[catalogue->count], shape, SHAPE_SIZE * sizeof *shape);
    return catalogue->count++;
}

void catalogue_number(struct catalogue *catalogue, struct findings findings)
{
    const size_t known = catalogue->count;
    size_t numbers[MOST_KINDS] = {0};
    float mean[SHAPE_SIZE];
    for (size_t kind = 0; kind < MOST_KINDS && mean_shape(findings, kind, mean); kind++)
        numbers[kind] = look_up(catalogue, known, mean);
    for (size_t i = 0; i < findings.count; i++)
        findings.list[i].event.kind = numbers[findings.list[i].event.kind];
}
