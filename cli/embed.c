#include "cli/blas.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "core/embed/embedding.h"
#include "core/limits.h"
#include "core/text.h"
#include "report/embedding.h"
#include "report/page.h"
#include "table/points.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct option_spec dimensions_option = {
    "dimensions", OPTION_INTEGER, "N", "Coordinates for each point; 0 for those before the spectral gap",
    "10",         .highest = 200};
static const struct option_spec neighbours_option = {
    "neighbours", OPTION_INTEGER,
    "N",          "Nearest neighbours that each point is joined to (default: 32; fewer in a small table)",
    .lowest = 2,  .highest = 10000};
static const struct option_spec scale_option = {
    "scale",          OPTION_NUMBER,   "S", "The kernel is exp(-distance^2 / S) (default: from the log-sum curve)",
    .lowest = 1e-200, .highest = 1e200};
static const struct option_spec alpha_option = {
    "alpha", OPTION_NUMBER, "A", "Density normalisation, from 0 (none) to 1 (default: 1, or 0 for --filter nonlocal)",
    .highest = 1};
static const struct option_spec time_option = {
    "time", OPTION_NUMBER, "T", "Diffusion time; 0 gives the bare eigenvectors (default: from the spectral gap)",
    .highest = 1e12};
static const struct option_spec cloud_option = {"cloud", OPTION_TEXT, "COLUMN",
                                                .help = "The column that names each point's cloud (default: cloud)"};
static const struct option_spec ignore_option = {"ignore", OPTION_LIST, "COLUMN",
                                                 .help = "Leave a column out; may be repeated", .needs_section = true};
static const struct option_spec header_option = {"header", OPTION_FLAG,
                                                 .help = "The first row is a header, although it holds numbers"};
static const struct option_spec metric_option = {
    "metric", OPTION_TEXT, "NAME",
    .help = "euclidean, mahalanobis, pseudo-inverse or local-pca (default: mahalanobis if there are clouds)"};
static const struct option_spec rank_option = {
    "rank",      OPTION_INTEGER,
    "N",         "Directions kept of each cloud by pseudo-inverse and local-pca (default: from their variances)",
    .lowest = 1, .highest = LIMIT_COLUMNS};
static const struct option_spec extend_option = {"extend", OPTION_TEXT, "NEW.csv",
                                                 .help = "Print the result for these points, on the map of POINTS.csv"};
static const struct option_spec filter_option = {
    "filter", OPTION_TEXT, "NAME", "Print filtered points in place of coordinates: nonlocal, diffusion or graph",
    .preset = "none"};
static const struct option_spec steps_option = {
    "steps", OPTION_INTEGER, "N", "Steps of the nonlocal and diffusion filters", "3", .lowest = 1, .highest = 100000};

static const struct option_spec report_option = {"report", OPTION_TEXT, "FILE.html",
                                                 .help = "Write a page that shows the map"};

enum filter { FILTER_NONE, FILTER_NONLOCAL, FILTER_DIFFUSION, FILTER_GRAPH };
static const char *const FILTERS[] = {"none", "nonlocal", "diffusion", "graph"};
static const char *const METRICS[] = {"euclidean", "mahalanobis", "pseudo-inverse", "local-pca"};

struct embed_job {
    const struct call *call;
    struct pool pool;
    size_t filter, metric;
    struct point_table table, subject; /* the subject is the table itself, or the new points */
    struct embedding embedding;
};

/* Leaves index as it is if the option was not given. */
static bool choose(const struct call *call, const struct option_spec *spec, const char *const names[static 4],
                   size_t *index, struct error *err)
{
    const char *text = call_text(call, spec);
    for (size_t i = 0; text && i < 4; i++)
        if (strcasecmp(text, names[i]) == 0) {
            *index = i;
            return true;
        }
    return !text || error_set(err, "--%s is '%s'; it must be %s, %s, %s or %s", spec->name, text, names[0], names[1],
                              names[2], names[3]);
}

static bool joins_clouds(const struct embed_job *job)
{
    return job->metric == METRIC_MAHALANOBIS || job->metric == METRIC_PSEUDO_INVERSE;
}

static void tell_of_columns(const struct point_table *table)
{
    for (size_t i = 0; i < table->dropped_count; i++)
        if (text_is_printable(table->dropped[i]))
            console_say("column '%s' only counts the rows, and is left out", table->dropped[i]);
    if (table->counter)
        console_say("column %zu counts the rows; if that is not data, give --ignore %zu", table->counter,
                    table->counter);
}

static bool read_tables(struct embed_job *job, struct error *err)
{
    const struct call *call = job->call;
    const char **ignored = POOL_NEW(&job->pool, const char *, call->setting_count + COUNT_OF(job->table.dropped) + 1);
    struct column_choice choice = {call_text(call, &cloud_option), ignored, .header = call_flag(call, &header_option)};
    if (!pool_ok(&job->pool, err))
        return false;
    while ((ignored[choice.ignored_count] = call_item(call, &ignore_option, choice.ignored_count)))
        choice.ignored_count++;
    if (!points_read(&job->pool, call->operands[0], &choice, NULL, &job->table, err))
        return false;
    tell_of_columns(&job->table);
    if (!call_text(call, &metric_option) && job->table.set.cloud_count)
        job->metric = METRIC_MAHALANOBIS;
    if (!joins_clouds(job) && !point_set_merge_equal(&job->pool, &job->table.set, err))
        return false;
    job->subject = job->table;
    for (size_t i = 0; i < job->table.dropped_count; i++)
        ignored[choice.ignored_count++] = job->table.dropped[i];
    choice.lenient = true; /* new points need no cloud or label */
    const char *new_path = call_text(call, &extend_option);
    return !new_path || points_read(&job->pool, new_path, &choice, &job->table, &job->subject, err);
}

/* What a squared distance in the set stands for in the file. The Mahalanobis distance has no unit. */
static double squared_unit(const struct embed_job *job)
{
    return joins_clouds(job) ? 1 : pow(job->table.unit, 2);
}

static bool build_graph(struct embed_job *job, struct error *err)
{
    const struct call *call = job->call;
    const double alpha = call_number(call, &alpha_option);
    const struct embedding_config config = {
        .metric = (enum metric_kind)job->metric,
        .rank = (size_t)fmax(call_number(call, &rank_option), 0),
        .neighbours = (size_t)fmax(call_number(call, &neighbours_option), 0),
        .scale = call_number(call, &scale_option) / squared_unit(job),
        .alpha = isnan(alpha) ? job->filter != FILTER_NONLOCAL : alpha,
        .dimensions = (size_t)call_number(call, &dimensions_option),
        .time = call_number(call, &time_option),
    };
    const size_t nodes = job->table.set.points.rows, rows = MAX(nodes, job->subject.set.points.rows);
    if ((double)rows * (double)MIN(MAX(config.neighbours, config.dimensions), nodes) > LIMIT_NUMBERS)
        return error_set(err, "%zu points can have at most %zu neighbours and dimensions", rows, LIMIT_NUMBERS / rows);
    if (!embedding_build_graph(&job->pool, &job->table.set, &config, &job->embedding, err))
        return error_prefix(err, "%s", table_name(call->operands[0]));
    const struct embedding_config *chosen = &job->embedding.config;
    console_say("%zu points in %zu columns; %s metric, %zu neighbours, scale %.4g, alpha %g", nodes,
                job->table.set.points.cols, METRICS[job->metric], chosen->neighbours, chosen->scale * squared_unit(job),
                chosen->alpha);
    if (job->table.set.merged)
        console_say("%zu more rows repeat a point, and get its result", job->table.set.merged);
    if (chosen->rank)
        console_say("%zu clouds, of rank %zu", job->table.set.cloud_count, chosen->rank);
    return true;
}

static bool place_points(struct embed_job *job, struct matrix *psi, struct error *err)
{
    struct embedding *embedding = &job->embedding;
    size_t strays;
    if (!embedding_build_map(&job->pool, embedding, err) ||
        !embedding_extend(&job->pool, embedding, job->subject.set.points, psi, &strays, err))
        return error_prefix(err, "%s", table_name(job->call->operands[0]));
    char values[256] = "";
    for (size_t j = 0, length = 0; j < MIN(embedding->map.vectors.cols, 10); j++)
        length += (size_t)snprintf(values + length, sizeof values - length, " %.9g", embedding->map.values[j]);
    console_say("eigenvalues%s\nspectral gap after %zu; time %.9g", values, embedding->gap, embedding->config.time);
    if (embedding->void_dimensions)
        console_say("the eigenvalues after the first %zu are zero or negative, so the last %zu coordinates are 0",
                    embedding->config.dimensions, embedding->void_dimensions);
    if (strays)
        console_say("%zu of the points lie far from all that made the map; their results mean little", strays);
    return true;
}

static bool write_report(const struct embed_job *job, struct matrix psi, struct error *err)
{
    const char *path = call_text(job->call, &report_option);
    const struct point_table *table = &job->table;
    const struct embedding_report report = {.table_name = table_name(job->call->operands[0]),
                                            .embedding = &job->embedding,
                                            .metric = METRICS[job->metric],
                                            .scale = job->embedding.config.scale * squared_unit(job),
                                            .points = &job->subject.set,
                                            .psi = psi,
                                            .extended = job->subject.set.points.data != table->set.points.data};
    return !path || embedding_report_write(&report, path, err);
}

static bool print_result(struct embed_job *job, struct error *err)
{
    const struct embedding *embedding = &job->embedding;
    const struct matrix points = job->subject.set.points;
    const size_t steps = (size_t)call_number(job->call, &steps_option);
    struct matrix psi = {0};
    if ((job->filter != FILTER_NONLOCAL || call_text(job->call, &report_option)) &&
        (!place_points(job, &psi, err) || !write_report(job, psi, err)))
        return false;
    if (job->filter == FILTER_NONE || job->filter == FILTER_DIFFUSION)
        diffusion_coordinates(embedding->map.values, embedding->config.time, psi, psi);
    if (job->filter == FILTER_NONE) {
        points_write_coordinates(stdout, &job->subject, psi, psi.cols + embedding->void_dimensions);
        return true;
    }
    if (job->filter == FILTER_NONLOCAL && joins_clouds(job))
        return error_set(err, "under the Mahalanobis distance the walk is on clouds, not points; use another filter");
    const bool ok = job->filter == FILTER_NONLOCAL ? filter_nonlocal(&embedding->graph, steps, points, err)
                    : job->filter == FILTER_GRAPH
                        ? filter_graph(&embedding->map, embedding->space.nodes, psi, points, err)
                        : filter_diffusion(psi, embedding->config.neighbours, steps, points, err);
    if (ok)
        points_write(stdout, &job->subject, points);
    return ok;
}

static enum status run(const struct call *call)
{
    struct embed_job job = {.call = call};
    struct error err;
    if (!choose(call, &filter_option, FILTERS, &job.filter, &err) ||
        !choose(call, &metric_option, METRICS, &job.metric, &err))
        return console_wrong_call(&err);
    if (call_text(call, &extend_option) && job.filter != FILTER_NONE && job.filter != FILTER_GRAPH) {
        error_set(&err, "only --filter graph can be extended to new points");
        return console_wrong_call(&err);
    }
    const char *report_path = call_text(call, &report_option);
    if (report_path && strcmp(report_path, "-") == 0) {
        error_set(&err, "--report needs a file, since the result goes to standard output");
        return console_wrong_call(&err);
    }
    blas_use_all_cores();
    const bool ok = (!report_path || guard_output(report_path, &page_kind, &err)) && read_tables(&job, &err) &&
                    build_graph(&job, &err) && print_result(&job, &err);
    pool_release(&job.pool);
    return ok ? STATUS_OK : console_fail(&err);
}

const struct command embed_command = {
    .name = "embed",
    .operands = "POINTS.csv",
    .summary = "Print the diffusion coordinates of any table of points",
    .details = "POINTS.csv has a row per point; - is standard input. The result is CSV with the same rows, under a "
               "header if the table had one. A COLUMN is a name from the header or a number from 1.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&dimensions_option, &neighbours_option, &scale_option, &alpha_option,
                                                   &time_option, &cloud_option, &ignore_option, &header_option,
                                                   &metric_option, &rank_option, &extend_option, &filter_option,
                                                   &steps_option, &report_option, NULL},
    .run = run,
};
