#include "cli/attendant.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/store_command.h"
#include "cli/suppress_options.h"
#include "db/transients.h"
#include "report/page.h"
#include "report/suppression.h"

#include <stdlib.h>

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

static bool fetch_examples(const struct suppress_call *asked, struct job *job, struct error *err)
{
    const char *path = asked->examples_path, *name = asked->transients_name;
    job->examples_name = path ? path : name;
    if (path && !sound_file_read(path, CHANNEL_LIVE, LIMIT_EXAMPLE_SECONDS, &job->examples, err))
        return false;
    if (!name)
        return true;
    if (path && !check_examples(job, err))
        return false;
    struct store *store = store_open(asked->store_path, path ? STORE_CREATE : STORE_READ, err);
    const bool done = store && (path ? transients_keep(store, name, job->examples, err)
                                     : transients_load(store, name, &job->examples, err));
    store_close(store);
    if (done && path)
        console_say("They are kept in %s as '%s'.", asked->store_path, name);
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
    struct suppress_call asked;
    if (!suppress_call_read(call, &asked, &err))
        return console_wrong_call(&err);
    const bool done =
        fetch_examples(&asked, &asked.job, &err) && (!asked.job.input || suppress(asked.job, asked.report_path, &err));
    free(asked.job.examples.samples);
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
    .options = suppress_options,
    .run = run,
};
