#include "core/embed/denoise.h"

#include "core/manifold/filter.h"

bool denoise_by_walk(const struct embedding *embedding, size_t steps, struct matrix points, struct error *err)
{
    if (space_of_clouds(&embedding->space))
        return error_set(err, "under the Mahalanobis distance the walk is on clouds, not points; use another filter");
    return filter_nonlocal(&embedding->graph, steps, points, err);
}

bool denoise_by_diffusion_distance(const struct embedding *embedding, struct matrix psi, size_t steps,
                                   struct matrix points, struct error *err)
{
    struct pool pool = {0};
    struct graph graph;
    diffusion_coordinates(embedding->map.values, embedding->config.time, psi, psi);
    const bool ok = filter_diffusion_graph(&pool, psi, embedding->config.neighbours, 0, &graph, err) &&
                    filter_nonlocal(&graph, steps, points, err);
    pool_release(&pool);
    return ok;
}

bool denoise_by_eigenvectors(const struct embedding *embedding, struct matrix psi, struct matrix points,
                             struct error *err)
{
    struct pool pool = {0};
    const struct matrix dictionary = matrix_new(&pool, psi.cols + 1, points.cols);
    const bool ok = pool_ok(&pool, err);
    if (ok) {
        filter_graph_learn(&embedding->map, embedding->space.nodes, dictionary);
        filter_graph_apply(dictionary, psi, points);
    }
    pool_release(&pool);
    return ok;
}
