#include "core/suppress/estimate/examples.h"

#include "core/manifold/extension.h"
#include "core/manifold/filter.h"
#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

static const size_t ATOMS = 20;
static const size_t ATOM_ROWS = 6;
static const size_t DIRECTIONS = 3;        /* of a kind's local PCA model */
static const float LEAST_ENERGY = 0.02F;   /* of an event, relative to the third loudest */
static const float LEAST_LOUDNESS = 0.07F; /* of a row to learn from, relative to the loudest */
static const float AFFINITY_SCALE = 0.05F; /* a squared distance between attacks, as is the next */
static const float LEAST_MISFIT = 0.01F;   /* no closer match counts for more */

/* Keeps the onsets that are not much fainter than the loudest few. */
static void keep_events(struct survey *survey)
{
    float loudest[3] = {0};
    for (size_t i = 0; i < survey->onset_count; i++) {
        float energy = survey->onsets[i].energy;
        for (size_t rank = 0; rank < COUNT_OF(loudest); rank++) {
            const float displaced = smaller(loudest[rank], energy);
            loudest[rank] = larger(loudest[rank], energy);
            energy = displaced;
        }
    }
    const float least = LEAST_ENERGY * larger(loudest[2], 0.1F * loudest[0]);
    size_t kept = 0;
    for (size_t i = 0; i < survey->onset_count; i++)
        if (survey->onsets[i].energy >= least)
            survey->onsets[kept++] = survey->onsets[i];
    survey->onset_count = kept;
}

static float over_the_floor(const struct survey *survey, size_t row)
{
    return row_total(survey->observed, row) - row_total(survey->stationary, row) / STATIONARY_SHARE;
}

/* From the rows that are loud, or next to one that is. */
static bool learn_atoms(struct examples *examples, struct error *err)
{
    const struct survey *survey = &examples->survey;
    const size_t rows = survey->observed.rows, bands = survey->observed.cols, reach = 2;
    struct pool scratch = {0};
    const struct matrix loudness = matrix_new(&scratch, rows, bands), stationary = matrix_new(&scratch, rows, bands);
    examples->atoms = atoms_new(&examples->pool, ATOMS, ATOM_ROWS, bands);
    bool ok = pool_ok(&scratch, err) && pool_ok(&examples->pool, err);
    float loudest = 0;
    for (size_t row = 0; row < rows; row++)
        loudest = larger(loudest, over_the_floor(survey, row));
    size_t kept = 0;
    for (size_t row = reach, next = 0; ok && row + reach < rows; row++)
        if (over_the_floor(survey, row) >= LEAST_LOUDNESS * loudest)
            for (next = MAX(next, row - reach); next <= row + reach; next++, kept++) {
                memcpy(matrix_row(loudness, kept), matrix_row(survey->observed, next), bands * sizeof(float));
                memcpy(matrix_row(stationary, kept), matrix_row(survey->stationary, next), bands * sizeof(float));
            }
    kept = MAX(kept, ATOM_ROWS);
    ok = ok && atoms_learn(examples->atoms, matrix_rows(loudness, 0, kept), matrix_rows(stationary, 0, kept), err);
    pool_release(&scratch);
    return ok;
}

static bool learn_local_models(struct examples *examples, struct error *err)
{
    const struct matrix attacks = examples->attacks, members = matrix_new(&examples->pool, attacks.rows, attacks.cols);
    bool ok = pool_ok(&examples->pool, err);
    for (size_t kind = 0; ok && kind < examples->kinds.count; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < attacks.rows; i++)
            if (examples->kinds.of_event[i] == kind)
                memcpy(matrix_row(members, count++), matrix_row(attacks, i), attacks.cols * sizeof(float));
        ok = cloud_fit(&examples->pool, matrix_rows(members, 0, count), DIRECTIONS, &examples->models[kind], err);
    }
    return ok;
}

static bool learn_map(struct examples *examples, struct error *err)
{
    struct pool *pool = &examples->pool;
    const struct survey *survey = &examples->survey;
    examples->attacks = onset_attacks(survey->onsets, survey->onset_count);
    if (!event_graph_build(pool, examples->attacks, KIND_NEIGHBOURS, &examples->events, err) ||
        !kinds_find(pool, &examples->events, &examples->kinds, err))
        return false;
    examples->dictionary = matrix_new(pool, examples->events.map.vectors.cols + 1, ATTACK_SIZE);
    examples->log_affinity = POOL_NEW(pool, float, survey->onset_count);
    if (!pool_ok(pool, err))
        return false;
    filter_graph_learn(&examples->events.map, examples->attacks, examples->dictionary);
    return learn_local_models(examples, err);
}

static bool learn(struct examples *examples, struct sound sound, struct error *err)
{
    struct enhancer *enhancer = enhancer_create(sound.rate_hz, NOISE_STRICT, err);
    const bool surveyed =
        enhancer && survey_sound(&examples->pool, enhancer, sound, MARGIN_SILENT, &examples->survey, err);
    enhancer_destroy(enhancer);
    if (!surveyed)
        return false;
    keep_events(&examples->survey);
    if (!examples->survey.onset_count)
        return error_set(err, "there is no transient in it to learn from");
    return learn_atoms(examples, err) && learn_map(examples, err);
}

struct examples *examples_learn(struct sound sound, struct error *err)
{
    struct examples *examples = NEW(struct examples, 1, err);
    if (examples && learn(examples, sound, err))
        return examples;
    examples_destroy(examples);
    return NULL;
}

void examples_destroy(struct examples *examples)
{
    if (!examples)
        return;
    pool_release(&examples->pool);
    free(examples);
}

/* The squared distance to an event is that within its kind's model (eq. 7) plus that to the model (eq. 6). */
static size_t measure_affinities(struct examples *examples, const float *attack)
{
    float to_model[MOST_KINDS], projected[ATTACK_SIZE];
    for (size_t kind = 0; kind < examples->kinds.count; kind++) {
        cloud_project(&examples->models[kind], attack, projected);
        to_model[kind] = vector_squared_distance(attack, projected, ATTACK_SIZE);
    }
    size_t nearest = 0;
    for (size_t i = 0; i < examples->attacks.rows; i++) {
        const size_t kind = examples->kinds.of_event[i];
        const float within = cloud_squared_distance(&examples->models[kind], attack, matrix_row(examples->attacks, i));
        examples->log_affinity[i] = -(to_model[kind] + within) / AFFINITY_SCALE;
        if (examples->log_affinity[i] > examples->log_affinity[nearest])
            nearest = i;
    }
    return nearest;
}

struct likeness examples_compare(struct examples *examples, const struct onset *onset)
{
    const struct diffusion_map *map = &examples->events.map;
    const size_t nearest = measure_affinities(examples, onset->attack);
    float psi[MAP_DIMENSIONS], filtered[ATTACK_SIZE];
    extension_extend(map->vectors, map->values, (struct class_set){.count = map->vectors.rows}, examples->log_affinity,
                     psi);
    filter_graph_apply(examples->dictionary, matrix_view(psi, 1, map->vectors.cols),
                       matrix_view(filtered, 1, ATTACK_SIZE));
    const float misfit = vector_squared_distance(onset->attack, filtered, ATTACK_SIZE);
    return (struct likeness){logf(misfit + LEAST_MISFIT), examples->kinds.of_event[nearest]};
}
