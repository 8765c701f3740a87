/* Whatever table of points is accepted must, under each metric, be refused with a message or give finite numbers. */
#include "core/embed/embedding.h"
#include "table/points.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static void check_embedding(struct pool *pool, const struct point_set *set, enum metric_kind metric)
{
    const struct embedding_config config = {.metric = metric, .scale = NAN, .alpha = 1, .dimensions = 4, .time = NAN};
    struct embedding embedding;
    struct matrix psi;
    size_t strays;
    struct error err = {""};
    if (!embedding_build_graph(pool, set, &config, &embedding, &err) || !embedding_build_map(pool, &embedding, &err) ||
        !embedding_extend(pool, &embedding, set->points, &psi, &strays, &err)) {
        assert(*err.message);
        return;
    }
    diffusion_coordinates(embedding.map.values, embedding.config.time, psi, psi);
    for (size_t row = 0; row < psi.rows; row++)
        for (size_t j = 0; j < psi.cols; j++)
            assert(isfinite(matrix_row(psi, row)[j]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pool pool = {0};
    struct point_table table;
    struct error err;
    if (points_read(&pool, fuzz_file(data, size), &(struct column_choice){0}, NULL, &table, &err))
        for (enum metric_kind metric = METRIC_EUCLIDEAN; metric <= METRIC_LOCAL_PCA; metric++)
            check_embedding(&pool, &table.set, metric);
    pool_release(&pool);
    return 0;
}
