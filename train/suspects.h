/* The takes, pivots and clouds that the trainer doubts, each with a sentence for the user. */
#ifndef TRAIN_SUSPECTS_H
#define TRAIN_SUSPECTS_H

#include "core/model/calibration.h"
#include "train/corpus.h"

struct suspect {
    struct suspect *next;
    enum suspect_kind kind;
    int64_t id;
    const char *sentence;
};

/* Start from {pool}. Running out of memory is left for pool_ok to tell. */
struct suspects {
    struct pool *pool;
    struct suspect *first, *last;
    size_t count, text_bytes;
};

void suspects_add(struct suspects *suspects, enum suspect_kind kind, int64_t id, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* fault is what the take is, as in "is silent". */
void suspects_add_take(struct suspects *suspects, const struct corpus_cloud *cloud, const struct corpus_take *take,
                       const char *fault);

#endif
