#include "core/suppress/recording.h"

#include "core/manifold/diffusion.h"
#include "core/manifold/kernel.h"
#include "core/manifold/neighbours.h"
#include "core/vector.h"

#include <stdlib.h>

static const size_t GRAPH_NEIGHBOURS = 6;
static const size_t SCALE_RANK = 3; /* the neighbour whose distance is an event's own scale */
static const float LEAST_GAP = 5;   /* of the exit time over the relaxation time */
static const float RELAXATIONS = 2; /* times that the walk lasts */
static const double MOST_STEPS = 32;

/* A block lasts 30 s, or less if there are many channels or the rate is high. */
enum { BLOCK_HOPS = 3760, MOST_CHANNEL_HOPS = 1 << 14, MOST_BLOCK_SAMPLES = 6 << 20 };
static const double SHORTEST_S = 0.1; /* in less, a word cannot be told from a click or a noise */

static const size_t RECOGNITION_ROWS = 48; /* in which the classifier makes up its mind about a new sound */
static const size_t MARGIN_ROWS = 32;      /* about the examples, in which the last is learnt */
static const float SURE_KIND = 0.8F;
static const size_t FEWEST_AMID_SPEECH = 3; /* events; fewer may well be the talker's own */

static bool build_map(struct pool *pool, struct event_list list, struct diffusion_map *map, struct error *err)
{
    const struct matrix patterns = {list.events->pattern, list.count, PATTERN_SIZE,
                                    sizeof(struct event) / sizeof(float)};
    struct neighbours nearest;
    struct graph graph;
    float *local = POOL_NEW(pool, float, list.count);
    if (!pool_ok(pool, err) || !nearest_among(pool, patterns, GRAPH_NEIGHBOURS, &nearest, err) ||
        !graph_from_neighbours(pool, &nearest, &graph, err))
        return false;
    scale_local(&nearest, SCALE_RANK, local);
    kernel_apply(&graph, (struct kernel){.local = local});
    return diffusion_map_build(pool, &graph, MOST_CLUSTERS, map, err);
}

/* With n kinds, eigenvalue n - 1 gives the exit time and eigenvalue n the relaxation time. */
static size_t count_kinds(const struct diffusion_map *map)
{
    double widest_gap = LEAST_GAP;
    size_t kinds = 1;
    for (size_t count = 2; count <= MIN(map->vectors.cols, map->vectors.rows / 3); count++) {
        const double exit = smaller((float)diffusion_relaxation_time(map->values[count - 2]), 1000);
        const double gap = exit / larger((float)diffusion_relaxation_time(map->values[count - 1]), 1);
        if (gap > widest_gap) {
            widest_gap = gap;
            kinds = count;
        }
    }
    return kinds;
}

/* In the leading coordinates each kind has shrunk to nearly a point, so the farthest points stand for them all. The
 * kinds are numbered in the order of their first events. */
static void assign(struct matrix points, size_t kinds, float *distances, struct event *events)
{
    for (size_t kind = 0, centre = 0; kind < kinds; kind++, centre = vector_largest(distances, points.rows))
        for (size_t i = 0; i < points.rows; i++) {
            const float distance =
                vector_squared_distance(matrix_row(points, i), matrix_row(points, centre), kinds - 1);
            if (!kind || distance < distances[i]) {
                distances[i] = distance;
                events[i].kind = kind;
            }
        }
    size_t numbers[MOST_CLUSTERS] = {0}, numbered = 0;
    for (size_t i = 0; i < points.rows; i++) {
        size_t *number = &numbers[events[i].kind];
        *number = *number ? *number : ++numbered;
        events[i].kind = *number - 1;
    }
}

static bool cluster(struct pool *pool, struct event_list list, struct error *err)
{
    struct diffusion_map map;
    if (!build_map(pool, list, &map, err))
        return false;
    const struct matrix points = matrix_new(pool, list.count, map.vectors.cols);
    float *distances = POOL_NEW(pool, float, list.count);
    if (!pool_ok(pool, err))
        return false;
    /* Enough steps to mix within a kind, and too few to leave it (the NL paper, eq. 35). */
    const size_t kinds = count_kinds(&map);
    const double steps = ceil(RELAXATIONS * diffusion_relaxation_time(map.values[kinds - 1]));
    diffusion_coordinates(map.values, fmin(fmax(steps, 1), MOST_STEPS), map.vectors, points);
    assign(points, kinds, distances, list.events);
    for (size_t i = 0; i < list.count; i++)
        memcpy(list.events[i].coordinates, matrix_row(points, i), MIN(points.cols, 2) * sizeof(float));
    return true;
}

bool events_cluster(struct event_list list, struct error *err)
{
    struct pool pool = {0};
    const bool done = list.count < 2 || cluster(&pool, list, err);
    pool_release(&pool);
    return done;
}

/* Turns each row's summary into the memory of what follows it. Silence leaves that as it was. */
static void look_back(float (*memories)[SUMMARY_SIZE], size_t rows)
{
    struct network_future future = {0};
    for (size_t row = rows; row-- > 0;) {
        if (vector_sum(memories[row], SUMMARY_SIZE) > 0)
            network_foresee(memories[row], &future);
        memcpy(memories[row], future.hidden, sizeof future.hidden);
    }
}

/* The stream will then know what follows each row of the block, and predict each transient from later ones too. */
static void scout_block(struct stream *scout, struct sound block, float *spare, float (*memories)[SUMMARY_SIZE],
                        struct stream *stream)
{
    const size_t channels = (size_t)block.channels, hop = framing_for(block.rate_hz).hop, rows = block.frames / hop;
    for (size_t row = 0; row < rows; row++) {
        stream_process_hop(scout, block.samples + row * hop * channels, spare);
        for (size_t c = 0; c < channels; c++)
            memcpy(memories[c * rows + row], stream_separator(scout, c)->encoding.summary, sizeof *memories);
    }
    for (size_t c = 0; c < channels; c++) {
        struct separator *separator = stream_separator(stream, c);
        separator->futures = memories + c * rows;
        look_back(separator->futures, rows);
        repeats_copy(&separator->repeats, &stream_separator(scout, c)->repeats);
        separator->repeats.learning = LEARN_NOTHING;
    }
}

bool cleaner_open(struct cleaner *cleaner, const struct stream_config *config, bool causal, struct error *err)
{
    *cleaner = (struct cleaner){framing_for(config->rate_hz), .channels = config->channels};
    const size_t hop_samples = cleaner->framing.hop * cleaner->channels;
    const size_t most_hops = MIN(MOST_CHANNEL_HOPS / cleaner->channels, MOST_BLOCK_SAMPLES / hop_samples);
    const size_t hops = cleaner->block_hops = causal ? 1 : MIN(BLOCK_HOPS, most_hops);
    cleaner->original = matrix_new(&cleaner->pool, STREAM_DELAY_HOPS + hops, hop_samples);
    cleaner->cleaned = matrix_new(&cleaner->pool, hops, hop_samples);
    cleaner->memories = pool_new(&cleaner->pool, hops * cleaner->channels, sizeof *cleaner->memories);
    return pool_ok(&cleaner->pool, err) && (cleaner->stream = stream_create(config, err)) &&
           (causal || (cleaner->scout = stream_create(config, err)));
}

void cleaner_close(struct cleaner *cleaner)
{
    stream_destroy(cleaner->stream);
    stream_destroy(cleaner->scout);
    pool_release(&cleaner->pool);
}

struct sound cleaner_next_block(struct cleaner *cleaner)
{
    const struct matrix original = cleaner->original;
    if (cleaner->hops_done)
        memmove(original.data, matrix_row(original, cleaner->block_hops),
                STREAM_DELAY_HOPS * original.cols * sizeof(float));
    return (struct sound){matrix_row(original, STREAM_DELAY_HOPS),
                          cleaner->ended ? 0 : cleaner->block_hops * cleaner->framing.hop, cleaner->framing.rate_hz,
                          (int)cleaner->channels};
}

/* After the end of the input its last sample is held, since a fall from a constant offset would be a click. */
static void take_block(struct cleaner *cleaner, size_t frames)
{
    const size_t channels = cleaner->channels, room = cleaner->block_hops * cleaner->framing.hop;
    const size_t held = MIN(room, frames + (STREAM_DELAY_HOPS + 1) * cleaner->framing.hop);
    float *block = matrix_row(cleaner->original, STREAM_DELAY_HOPS);
    for (float *sample = block + frames * channels; sample < block + held * channels; sample++)
        *sample = *(sample - channels);
    cleaner->frames_read += frames;
    cleaner->ended = frames < room;
    if (cleaner->ended && (double)cleaner->frames_read < SHORTEST_S * cleaner->framing.rate_hz)
        stream_set(cleaner->stream, (struct suppress_settings){.depth_db = 0});
}

struct cleaned_block cleaner_clean(struct cleaner *cleaner, size_t frames, void (*after_hop)(void *), void *context)
{
    take_block(cleaner, frames);
    const size_t hop = cleaner->framing.hop, hops_due = (cleaner->frames_read + hop - 1) / hop + STREAM_DELAY_HOPS;
    const size_t hops = MIN(cleaner->block_hops, hops_due - cleaner->hops_done);
    const struct matrix block = matrix_rows(cleaner->original, STREAM_DELAY_HOPS, hops);
    if (cleaner->scout)
        scout_block(cleaner->scout,
                    (struct sound){block.data, hops * hop, cleaner->framing.rate_hz, (int)cleaner->channels},
                    cleaner->cleaned.data, cleaner->memories, cleaner->stream);
    for (size_t i = 0; i < hops; i++) {
        stream_process_hop(cleaner->stream, matrix_row(block, i), matrix_row(cleaner->cleaned, i));
        if (after_hop)
            after_hop(context);
    }
    const size_t early = MIN(hops, STREAM_DELAY_HOPS - MIN(cleaner->hops_done, STREAM_DELAY_HOPS));
    const size_t given = MIN((hops - early) * hop, cleaner->frames_read - cleaner->frames_given);
    cleaner->hops_done += hops;
    cleaner->frames_given += given;
    return (struct cleaned_block){matrix_row(cleaner->original, early), matrix_row(cleaner->cleaned, early), given};
}

bool cleaner_is_done(const struct cleaner *cleaner)
{
    return cleaner->ended && cleaner->frames_given == cleaner->frames_read;
}

/* A recording of examples, and a second hearing of it that runs RECOGNITION_ROWS ahead to tell the kinds of sound. */
struct lesson {
    struct sound sound;
    struct framing framing;
    struct stft *stft;
    float *window;
    struct separator *ahead;
    size_t rows_ahead;               /* that it has heard */
    size_t sure_until[SOURCE_KINDS]; /* the last row at which the classifier was sure of each */
    struct event_list list;
};

/* The sound begins and ends in stillness, so that a transient at its very start is seen to rise. */
static const float complex *spectrum_at(struct lesson *lesson, size_t row)
{
    const size_t start = row * lesson->framing.hop, lead = 2 * lesson->framing.window;
    for (size_t n = 0; n < lesson->framing.window; n++)
        lesson->window[n] = lesson->sound.samples[MIN(MAX(start + n, lead) - lead, lesson->sound.frames - 1)];
    return stft_forward(lesson->stft, lesson->window);
}

/* Whether the classifier is sure of a kind at the row or soon after. */
static bool is_sure_of(struct lesson *lesson, enum source_kind kind, size_t row)
{
    while (lesson->rows_ahead < row + RECOGNITION_ROWS) {
        const bool sounds = separator_describe(lesson->ahead, spectrum_at(lesson, lesson->rows_ahead++));
        for (size_t each = 0; sounds && each < SOURCE_KINDS; each++)
            if (lesson->ahead->meter.kinds[each] > SURE_KIND)
                lesson->sure_until[each] = lesson->rows_ahead;
    }
    return lesson->sure_until[kind] > row;
}

/* Where the sound is plainly of transients, the user is believed: all but the steady noise is one, however unlike those
 * that the network knows. */
static void study(struct lesson *lesson, size_t rows, struct examples *examples)
{
    struct row_verdict *verdict = &examples->separator->verdict;
    for (size_t row = 0; row < rows + MARGIN_ROWS; row++) {
        const bool spoken = is_sure_of(lesson, KIND_SPEECH, row), believed = is_sure_of(lesson, KIND_TRANSIENT, row);
        separator_judge(examples->separator, spectrum_at(lesson, row));
        for (size_t b = 0; b < BANDS; b++)
            verdict->transient[b] =
                spoken ? 0 : smaller(verdict->transient[b] + (believed ? verdict->weights[b][TAP_OWN] : 0), 1);
        examples->spoken_s += spoken && row < rows ? (double)lesson->framing.hop / lesson->sound.rate_hz : 0;
        const struct event *event = separator_learn(examples->separator);
        if (event)
            lesson->list.events[lesson->list.count++] = *event;
    }
}

static bool learn(struct pool *pool, struct lesson *lesson, struct examples *examples, struct error *err)
{
    const int rate_hz = lesson->sound.rate_hz;
    const size_t rows = lesson->sound.frames / lesson->framing.hop;
    struct event_list *list = &lesson->list;
    list->events = POOL_NEW(pool, struct event, (rows + MARGIN_ROWS) / 2); /* each needs a peak */
    lesson->window = POOL_NEW(pool, float, lesson->framing.window);
    lesson->stft = framing_stft(pool, lesson->framing.window);
    if (!pool_ok(pool, err) || !(lesson->ahead = separator_create(rate_hz, NULL, LEARN_NOTHING, err)) ||
        !(examples->separator = separator_create(rate_hz, NULL, LEARN_EXAMPLES, err)))
        return false;
    if (lesson->sound.frames)
        study(lesson, rows, examples);
    examples->event_count = list->count;
    if (examples->spoken_s > 0 && list->count < FEWEST_AMID_SPEECH)
        return error_set(err, "it holds speech, and too few transients that are clear of it");
    if (!list->count)
        return error_set(err, "there is no transient in it to learn from");
    if (!events_cluster(*list, err))
        return false;
    catalogue_number(&examples->catalogue, list->events, list->count);
    examples->catalogue.closed = true;
    return true;
}

struct examples *examples_learn(struct sound sound, struct error *err)
{
    struct pool pool = {0};
    struct lesson lesson = {sound, .framing = framing_for(sound.rate_hz)};
    struct examples *examples = NEW(struct examples, 1, err);
    const bool learnt = examples && learn(&pool, &lesson, examples, err);
    separator_destroy(lesson.ahead);
    pool_release(&pool);
    if (learnt)
        return examples;
    examples_destroy(examples);
    return NULL;
}

void examples_destroy(struct examples *examples)
{
    if (examples)
        separator_destroy(examples->separator);
    free(examples);
}
