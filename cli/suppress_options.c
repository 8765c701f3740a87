#include "cli/suppress_options.h"

#include "cli/shared_options.h"

#include <math.h>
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

const struct option_spec *const suppress_options[] = {
    &examples_option, &transients_option, &store_option,      &stream_option, &transients_only_option,
    &depth_option,    &events_option,     &residual_option,   &report_option, &rate_option,
    &channel_option,  &duration_option,   &stationary_option, &graph_option,  NULL};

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

static bool check_files(const struct suppress_call *asked, struct error *err)
{
    const struct result_names *names = &asked->job.names;
    const struct named_file files[] = {{"IN", asked->job.input, false},
                                       {"OUT", names->cleaned, true},
                                       {"--examples", asked->examples_path, false},
                                       {"--db", asked->store_path, false},
                                       {"--residual", names->residual, true},
                                       {"--events", names->events, true},
                                       {"--report", asked->report_path, true}};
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

bool suppress_call_read(const struct call *call, struct suppress_call *asked, struct error *err)
{
    *asked = (struct suppress_call){.examples_path = call_text(call, &examples_option),
                                    .transients_name = call_text(call, &transients_option),
                                    .store_path = call_text(call, &store_option),
                                    .report_path = call_text(call, &report_option)};
    if (asked->transients_name && !asked->store_path)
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
        asked->job = read_job(call);
    else if (call->operand_count || !asked->examples_path || !asked->transients_name)
        return error_set(err, "suppress needs IN and OUT");
    return check_files(asked, err);
}
