#include "core/suppress/detect/catalogue.h"

#include "core/suppress/detect/kinds.h"
#include "core/vector.h"

static const float SAME_KIND = 0.3F; /* the squared distance between two means of unit vectors */

/* Returns false if the kind has no event. */
static bool mean_pattern(const struct event *events, size_t count, size_t kind, float *mean)
{
    size_t members = 0;
    memset(mean, 0, PATTERN_SIZE * sizeof *mean);
    for (size_t i = 0; i < count; i++)
        if (events[i].kind == kind) {
            vector_add(mean, 1, events[i].pattern, PATTERN_SIZE);
            members++;
        }
    vector_scale(mean, 1 / (float)MAX(members, 1), PATTERN_SIZE);
    return members > 0;
}

/* Only the first entries are looked at, since the events' graph has told their own kinds apart already. */
static size_t look_up(struct catalogue *catalogue, size_t entries, const float *pattern)
{
    size_t nearest = 0;
    float least = INFINITY;
    for (size_t entry = 0; entry < entries; entry++) {
        const float distance = vector_squared_distance(catalogue->patterns[entry], pattern, PATTERN_SIZE);
        nearest = distance < least ? entry : nearest;
        least = smaller(distance, least);
    }
    if (least < SAME_KIND || catalogue->closed || catalogue->count == CATALOGUE_SIZE)
        return nearest;
    memcpy(catalogue->patterns[catalogue->count], pattern, PATTERN_SIZE * sizeof *pattern);
    return catalogue->count++;
}

void catalogue_number(struct catalogue *catalogue, struct event *events, size_t count)
{
    const size_t known = catalogue->count;
    size_t numbers[MOST_KINDS] = {0};
    float mean[PATTERN_SIZE];
    for (size_t kind = 0; kind < MOST_KINDS && mean_pattern(events, count, kind, mean); kind++)
        numbers[kind] = look_up(catalogue, known, mean);
    for (size_t i = 0; i < count; i++)
        events[i].kind = numbers[events[i].kind];
}
