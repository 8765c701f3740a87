#include "cli/attendant.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"
#include "db/transients.h"
#include "file/whole_file.h"
#include "report/page.h"
#include "report/suppression.h"
#include "suppress/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define QUOTED(text) #text
#define TEXT_OF(number) QUOTED(number)

static const struct option_spec examples_option = {"examples", OPTION_TEXT, "SOUND",
                                                   .help = "A recording of the transients alone, to learn from"};
static const struct option_spec transients_option = {
    "transients", OPTION_TEXT, "NAME",
    .help = "Use the examples that the store has under this name; with --examples, keep those under it"};
static const struct option_spec store_option = {"db", OPTION_TEXT, "FILE", .help = "The store, for --transients"};
static const struct option_spec stream_option = {"stream", OPTION_FLAG, .help = "Work causally, with 48 ms of delay"};
static const struct option_spec transients_only_option = {"transients-only", OPTION_FLAG,
                                                          .help = "Leave steady sound and held notes alone"};
static const struct option_spec depth_option = {"depth",
                                                OPTION_NUMBER,
                                                "DB",
                                                "How far unwanted sound is turned down, at most",
                                                TEXT_OF(SUPPRESS_DEFAULT_DEPTH_DB),
                                                .lowest = 0,
                                                .highest = SUPPRESS_MOST_DEPTH_DB};
static const struct option_spec events_option = {
    "events", OPTION_TEXT, "FILE", .help = "Write each transient's time, length and cluster as JSON lines"};
static const struct option_spec residual_option = {"residual", OPTION_TEXT, "SOUND", .help = "Write what was removed"};
static const struct option_spec report_option = {
    "report", OPTION_TEXT, "FILE.html", .help = "Write spectrograms before and after, and the map of the transients"};
static const struct option_spec rate_option = {"capture-rate",
                                               OPTION_INTEGER,
                                               "HZ",
                                               "The rate to ask of a microphone",
                                               "48000",
                                               .lowest = LIMIT_LOWEST_RATE_HZ,
                                               .highest = LIMIT_HIGHEST_RATE_HZ};
static const struct option_spec duration_option = {
    "duration",      OPTION_NUMBER, "SECONDS", "Stop a microphone after this long (default: on Ctrl-C)",
    .lowest = 0.001, .highest = 1e9};
static const struct option_spec stationary_option = {
    "stationary-only", OPTION_FLAG, .help = "For comparison: OM-LSA with MCRA alone, which leaves transients in"};
static const struct option_spec graph_option = {
    "graph", OPTION_FLAG, .help = "Use the diffusion filters; --no-graph is for comparison", .preset = "yes"};

struct named_file {
    const char *role, *name;
    bool written;
};

static bool collide(struct named_file a, struct named_file b)
{
    if (!a.name || !b.name || device_named(a.name) || device_named(b.name))
        return false;
    if (strcmp(a.name, "-") == 0 || strcmp(b.name, "-") == 0)
        return strcmp(a.name, b.name) == 0 && a.written == b.written;
    struct stat first, second;
    const bool same = stat(a.name, &first) == 0 && stat(b.name, &second) == 0
                          ? S_ISREG(first.st_mode) && file_is_same(&first, &second)
                          : strcmp(a.name, b.name) == 0;
    return same && (a.written || b.written);
}

static bool check_files(const struct call *call, const struct job *job, struct error *err)
{
    const struct named_file files[] = {{"IN", job->input, false},
                                       {"OUT", job->names.cleaned, true},
                                       {"--examples", call_text(call, &examples_option), false},
                                       {"--db", call_text(call, &store_option), false},
                                       {"--residual", job->names.residual, true},
                                       {"--events", job->names.events, true},
                                       {"--report", call_text(call, &report_option), true}};
    for (size_t second = 2; second < COUNT_OF(files); second++) /* IN may be OUT */
        for (size_t first = 0; first < second; first++)
            if (collide(files[first], files[second]))
                return error_set(err, "%s and %s are both %s", files[first].role, files[second].role,
                                 files[second].name);
    return true;
}

static struct suppress_settings read_settings(const struct call *call)
{
    const enum suppress_method method = call_flag(call, &stationary_option) ? SUPPRESS_STATIONARY_ONLY
                                        : call_flag(call, &graph_option)    ? SUPPRESS_ALL
                                                                            : SUPPRESS_WITHOUT_GRAPH;
    return (struct suppress_settings){method, call_flag(call, &transients_only_option),
                                      (float)call_number(call, &depth_option)};
}

static struct job read_job(const struct call *call)
{
    const char *input = call->operands[0], *output = call->operands[1];
    const bool timed = device_named(input) && call_text(call, &duration_option);
    return (struct job){.input = input,
                        .names = {output, call_text(call, &residual_option), call_text(call, &events_option)},
                        .settings = read_settings(call),
                        .stream = call_flag(call, &stream_option) || device_named(input) || device_named(output),
                        .capture_rate_hz = (int)call_number(call, &rate_option),
                        .capture_channel = call_channels(call) ? __builtin_ctzll(call_channels(call)) : CHANNEL_LIVE,
                        .most_seconds = timed ? call_number(call, &duration_option) : INFINITY};
}

/* The job has no input if the examples are only to be kept. */
static bool read_call(const struct call *call, struct job *job, struct error *err)
{
    if (call_text(call, &transients_option) && !call_text(call, &store_option))
        return error_set(err, "--transients needs --db, the store");
    if (call_flag(call, &stationary_option) && call_flag(call, &transients_only_option))
        return error_set(err, "--stationary-only and --transients-only leave nothing to remove");
    const bool from_microphone = call->operand_count && device_named(call->operands[0]);
    if (from_microphone && call_channels(call) & (call_channels(call) - 1))
        return error_set(err, "--channel names several channels; suppress takes one from a microphone");
    static const struct option_spec *const for_microphone[] = {&channel_option, &rate_option, &duration_option};
    const struct option_spec *misplaced = call_first_typed(call, for_microphone, COUNT_OF(for_microphone));
    if (misplaced && !from_microphone)
        return error_set(
            err, "--%s is for a microphone, such as alsa:default; a file is cleaned whole, with all its channels",
            misplaced->name);
    if (call->operand_count == 2)
        *job = read_job(call);
    else if (call->operand_count || !call_text(call, &examples_option) || !call_text(call, &transients_option))
        return error_set(err, "suppress needs IN and OUT");
    return check_files(call, job, err);
}

static void tell_of_speech(const struct job *job, double spoken_s)
{
    if (spoken_s > 0)
        console_say("Left out %.1f s of %s that sound like speech.", spoken_s, job->examples_name);
}

/* Only what can be learnt from is kept. */
static bool check_examples(const struct job *job, struct error *err)
{
    struct examples *examples = examples_learn(job->examples, err);
    if (!examples)
        return error_prefix(err, "%s", job->examples_name);
    const size_t events = examples->event_count, kinds = examples->catalogue.count;
    console_say("%s holds %zu transient%s of %zu kind%s.", job->examples_name, events, plural(events), kinds,
                plural(kinds));
    if (!job->input)
        tell_of_speech(job, examples->spoken_s);
    examples_destroy(examples);
    return true;
}

static bool fetch_examples(const struct call *call, struct job *job, struct error *err)
{
    const char *path = call_text(call, &examples_option), *name = call_text(call, &transients_option);
    job->examples_name = path ? path : name;
    if (path && !sound_file_read(path, LIMIT_EXAMPLE_SECONDS, &job->examples, err))
        return false;
    if (!name)
        return true;
    if (path && !check_examples(job, err))
        return false;
    struct store *store = store_open(call_text(call, &store_option), path ? STORE_CREATE : STORE_READ, err);
    const bool done = store && (path ? transients_keep(store, name, job->examples, err)
                                     : transients_load(store, name, &job->examples, err));
    store_close(store);
    if (done && path)
        console_say("They are kept in %s as '%s'.", call_text(call, &store_option), name);
    return done;
}

static void tell(const struct job *job, const struct event_tally *tally)
{
    const bool noise = !job->settings.transients_only;
    tell_of_speech(job, tally->spoken_examples_s);
    if (tally->transients)
        console_say("Turned down %zu transient%s of %zu kind%s%s.", tally->transients, plural(tally->transients),
                    tally->kinds, plural(tally->kinds), noise ? ", and the stationary noise" : "");
    else if (job->settings.method != SUPPRESS_STATIONARY_ONLY)
        console_say("Found no clear transient%s.", noise ? "; turned down the stationary noise" : "");
    if (*tally->not_kept)
        console_say("The output could not keep %s.", tally->not_kept);
    if (tally->gaps)
        console_say("A device lost sound %zu time%s.", tally->gaps, plural(tally->gaps));
}

/* So that a wrong name fails before the work. */
static bool can_write(const char *path, struct error *err)
{
    struct whole_file trial;
    const bool begun = whole_file_begin(&trial, path, &page_kind, err);
    whole_file_abandon(&trial);
    return begun;
}

static bool suppress(struct job job, const char *report_path, struct error *err)
{
    const bool endless = device_named(job.input);
    struct portrait portrait = {0};
    job.stop = endless ? terminal_attendant.stop : NULL;
    job.progress = &console_progress;
    job.portrait = report_path ? &portrait : NULL;
    attendant_catch_signals(endless);
    struct event_tally tally;
    bool done = (!report_path || can_write(report_path, err)) && job_run(&job, &tally, err);
    if (done)
        tell(&job, &tally);
    done = done && (!report_path || suppression_report(report_path, job.input, &portrait, &tally, err));
    pool_release(&portrait.pool);
    return done && (!tally.cut_short || error_set(err, "%s; the sound up to then was written", tally.cause.message));
}

static enum status run(const struct call *call)
{
    struct error err;
    struct job job = {0};
    if (!read_call(call, &job, &err))
        return console_wrong_call(&err);
    const bool done =
        fetch_examples(call, &job, &err) && (!job.input || suppress(job, call_text(call, &report_option), &err));
    free(job.examples.samples);
    return done ? STATUS_OK : console_fail(&err);
}

const struct command suppress_command = {
    .name = "suppress",
    .operands = "IN OUT",
    .summary = "Take clicks, knocks and clatter out of speech",
    .details =
        "IN and OUT are sound files, - for a pipe, or alsa:PCM for a sound card, which implies --stream. OUT has "
        "the rate, channels and length of IN, and may be IN. Examples of the transients help, but are not "
        "needed. With --examples and --transients, IN and OUT may be left out.",
    .most_operands = 2,
    .options = (const struct option_spec *const[]){&examples_option, &transients_option, &store_option, &stream_option,
                                                   &transients_only_option, &depth_option, &events_option,
                                                   &residual_option, &report_option, &rate_option, &channel_option,
                                                   &duration_option, &stationary_option, &graph_option, NULL},
    .run = run,
};
